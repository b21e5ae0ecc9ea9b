//! The products that users call.

use super::choice::{Batch, Multiply};
use super::hopper::Transposed;
use crate::refusal::unfit;
use warpfit::{AsView, AsViewMut, Bf16, F16, Pod, Result, Target, View};

/// Writes the matrix product of `a` and `b` to `c`.
///
/// It is fastest where every row starts at a multiple of 16 bytes. [`Matmul`] has transposed factors,
/// batches and an epilogue.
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
pub trait MatmulElement: Pod + Multiply {}

impl MatmulElement for f32 {}
impl MatmulElement for f64 {}
impl MatmulElement for F16 {}
impl MatmulElement for Bf16 {}

/// A [`matmul`] with transposed factors, a batch, a bias or an epilogue. It is compiled with the crate
/// that calls it.
///
/// ```
/// # use warpfit::gpu_fn;
/// # let gpu = warpfit::Device::best()?;
/// // A linear layer, whose weights have a row for each output.
/// let (x, weights) = (gpu.upload(&[1.0f32, 2.0])?, gpu.upload(&[3.0, 4.0, -3.0, 1.0])?);
/// let (bias, mut y) = (gpu.upload(&[0.5, 0.5])?, gpu.zeros(2)?);
/// warpfit_kernels::Matmul::new(&x.shaped((2, 1))?, &weights.shaped((2, 2))?)
///     .transpose_b()
///     .bias(&bias)
///     .run(&gpu, &mut y.shaped_mut((2, 1))?, gpu_fn!(|sum: f32, _| sum.max(0.0)))?;
/// assert_eq!(y.to_vec()?, [11.5, 0.0]);
/// # Ok::<(), warpfit::Error>(())
/// ```
#[must_use = "nothing is multiplied before `run`"]
pub struct Matmul<'a, T> {
    a: View<'a, T, 3>,
    b: View<'a, T, 3>,
    transposed: Transposed,
    bias: Option<View<'a, T>>,
}

impl<'a, T: MatmulElement> Matmul<'a, T> {
    /// The product of `a` and `b`. A 3-D factor has a plane for each product of a batch. A factor with one
    /// plane serves them all.
    pub fn new<const A: usize, const B: usize>(
        a: &'a impl AsView<T, A>,
        b: &'a impl AsView<T, B>,
    ) -> Self {
        Self {
            a: a.view().in_3d(),
            b: b.view().in_3d(),
            transposed: Transposed::default(),
            bias: None,
        }
    }

    /// Takes the rows of `a` as its columns.
    pub fn transpose_a(self) -> Self {
        Self { transposed: Transposed { a: true, ..self.transposed }, ..self }
    }

    /// Takes the rows of `b` as its columns.
    pub fn transpose_b(self) -> Self {
        Self { transposed: Transposed { b: true, ..self.transposed }, ..self }
    }

    /// Adds this to each row of the product, before the epilogue.
    pub fn bias(self, bias: &'a impl AsView<T>) -> Self {
        Self { bias: Some(bias.view()), ..self }
    }

    /// Sets each element of `c` to `epilogue` of its sum and its `(x, y, z)`, rounded once.
    ///
    /// The sum is an `f64` for `f64`, and otherwise an `f32`.
    ///
    /// # Errors
    ///
    /// If the shapes do not fit each other.
    pub fn run<const D: usize>(
        self,
        on: &impl Target,
        c: &mut impl AsViewMut<T, D>,
        epilogue: impl Fn(T::Sum, (usize, usize, usize)) -> T::Sum + Copy + 'static,
    ) -> Result<()> {
        let (Self { a, b, transposed, bias }, c) = (self, c.view_mut().in_3d());
        let upright = |[x, y, z]: [usize; 3], is_transposed| {
            if is_transposed { [y, x, z] } else { [x, y, z] }
        };
        let shapes = [
            ("a", upright(a.shape(), transposed.a)),
            ("b", upright(b.shape(), transposed.b)),
            ("c", c.shape()),
        ];
        let [[k, m, of_a], [n, depth, of_b], [width, height, batch]] =
            shapes.map(|(_, shape)| shape);
        if (k, n, m) != (depth, width, height) {
            let rule = "once transposed, `a` must be as wide as `b` is high, and `c` have the height of `a` and the width of `b`";
            return Err(unfit("Matmul", rule, &shapes));
        } else if ![of_a, of_b].iter().all(|&planes| planes == 1 || planes == batch) {
            return Err(unfit(
                "Matmul",
                "each factor must have one plane, or as many as `c`",
                &shapes,
            ));
        } else if let Some(bias) = bias.filter(|bias| bias.len() != width) {
            let shapes = [("bias", bias.in_3d().shape()), shapes[2]];
            return Err(unfit(
                "Matmul",
                "`bias` must have an element for each column of `c`",
                &shapes,
            ));
        }
        let none = on.device().allocate(0)?;
        T::multiply_batch(
            on,
            Batch { transposed, a, b, c, bias: bias.unwrap_or(none.view()) },
            epilogue,
        )
    }
}
