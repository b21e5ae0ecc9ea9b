//! The public function.

use super::kernel;
use warpfit::{AsView, AsViewMut, Bf16, F16, Pod, Result, Target, View, ViewMut};

/// Writes the rows of `from` as the columns of `to`.
///
/// ```
/// # let gpu = warpfit::Device::best()?;
/// let (from, mut to) = (gpu.upload(&[1, 2, 3, 4, 5, 6])?, gpu.zeros(6)?);
/// warpfit_kernels::transpose(&gpu, &from.shaped((3, 2))?, &mut to.shaped_mut((2, 3))?)?;
/// assert_eq!(to.to_vec()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), warpfit::Error>(())
/// ```
///
/// # Errors
///
/// If `to` is not as wide as `from` is high, and as high as it is wide.
pub fn transpose<T: TransposeElement>(
    on: &impl Target,
    from: &impl AsView<T, 2>,
    to: &mut impl AsViewMut<T, 2>,
) -> Result<()> {
    T::transpose(on, from.view(), to.view_mut())
}

/// What [`transpose`] takes: the integers and floats of up to 64 bits.
pub trait TransposeElement: Pod + sealed::Transpose {}

mod sealed {
    use super::{Result, Target, View, ViewMut};

    pub trait Transpose: Sized {
        fn transpose(on: &impl Target, from: View<Self, 2>, to: ViewMut<Self, 2>) -> Result<()>;
    }
}

macro_rules! moved_as {
    ($($bits:ty: $($element:ty)*;)*) => {$($(
        impl TransposeElement for $element {}

        impl sealed::Transpose for $element {
            fn transpose(on: &impl Target, from: View<Self, 2>, to: ViewMut<Self, 2>) -> Result<()> {
                kernel::transpose::<$bits>(on, &from.cast()?, &mut to.cast()?)
            }
        }
    )*)*};
}
moved_as! {
    u8: u8 i8;
    u16: u16 i16 F16 Bf16;
    u32: u32 i32 f32;
    u64: u64 i64 usize isize f64;
}
