//! The public function, and the choice of a kernel.

use super::plain::{matmul_large, matmul_small};
use super::tensor::matmul_tensor;
use super::tuning::{MULTIPROCESSORS_PER_LARGE_TILE, Plain, ROOMY_GPUS, TENSOR, Tensor};
use warpfit::{AsView, AsViewMut, Bf16, F16, Pod, Result, Target, View, ViewMut};

/// Writes the matrix product of `a` and `b` to `c`.
///
/// It is fastest where every row starts at a multiple of 16 bytes.
///
/// ```
/// # let gpu = warpfit::Device::best()?;
/// let (a, b) = (gpu.upload(&[1.0f32, 2.0, 3.0, 4.0])?, gpu.upload(&[10.0, 1.0])?);
/// let mut c = gpu.zeros(2)?;
/// warpfit_kernels::matmul(&gpu, &a.shaped((2, 2))?, &b.shaped((1, 2))?, &mut c.shaped_mut((1, 2))?)?;
/// assert_eq!(c.to_vec()?, [12.0, 34.0]);
/// # Ok::<(), warpfit::Error>(())
/// ```
///
/// # Errors
///
/// Unless `a` is as wide as `b` is high, and `c` has the height of `a` and the width of `b`.
pub fn matmul<T: MatmulElement>(
    on: &impl Target,
    a: &impl AsView<T, 2>,
    b: &impl AsView<T, 2>,
    c: &mut impl AsViewMut<T, 2>,
) -> Result<()> {
    T::multiply(on, a.view(), b.view(), c.view_mut())
}

/// What [`matmul`] takes: `f32`, `f64`, and [`F16`] and [`Bf16`], which are summed in `f32` and use
/// the tensor cores from sm_80 on.
pub trait MatmulElement: Pod + sealed::Multiply {}

impl MatmulElement for f32 {}
impl MatmulElement for f64 {}

mod sealed {
    use super::{Result, Target, View, ViewMut};

    pub trait Multiply: Sized {
        fn multiply(
            on: &impl Target,
            a: View<Self, 2>,
            b: View<Self, 2>,
            c: ViewMut<Self, 2>,
        ) -> Result<()>;
    }
}

impl sealed::Multiply for f32 {
    fn multiply(
        on: &impl Target,
        a: View<f32, 2>,
        b: View<f32, 2>,
        mut c: ViewMut<f32, 2>,
    ) -> Result<()> {
        if suits_large_tiles(on, c.shape(), [Plain::LARGE.side; 2]) {
            matmul_large(on, 1.0, &a, &b, &mut c)
        } else {
            matmul_small(on, &a, &b, &mut c)
        }
    }
}

impl sealed::Multiply for f64 {
    fn multiply(
        on: &impl Target,
        a: View<f64, 2>,
        b: View<f64, 2>,
        mut c: ViewMut<f64, 2>,
    ) -> Result<()> {
        matmul_small(on, &a, &b, &mut c)
    }
}

macro_rules! halves {
    ($($half:ty)*) => {$(
        impl MatmulElement for $half {}

        impl sealed::Multiply for $half {
            fn multiply(on: &impl Target, a: View<Self, 2>, b: View<Self, 2>, mut c: ViewMut<Self, 2>) -> Result<()> {
                let (capability, large) = (on.device().capability(), TENSOR[1]);
                if capability < Tensor::OLDEST_GPU {
                    matmul_small(on, &a, &b, &mut c)
                } else if !suits_large_tiles(on, c.shape(), [large.width, large.height]) {
                    matmul_tensor::<Self, 0>(on, &a, &b, &mut c)
                } else if ROOMY_GPUS.contains(&capability) {
                    matmul_tensor::<Self, 2>(on, &a, &b, &mut c)
                } else {
                    matmul_tensor::<Self, 1>(on, &a, &b, &mut c)
                }
            }
        }
    )*};
}
halves!(F16 Bf16);

fn suits_large_tiles(on: &impl Target, [width, height]: [usize; 2], tile: [usize; 2]) -> bool {
    let whole_tiles = (width / tile[0]) * (height / tile[1]);
    whole_tiles > on.device().multiprocessors() / MULTIPROCESSORS_PER_LARGE_TILE
}
