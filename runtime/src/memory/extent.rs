//! Sizes and coordinates as a caller writes them.

/// Sizes or coordinates along `D` axes, x first: a `usize`, or a tuple or array of them.
#[diagnostic::on_unimplemented(
    message = "expected a `usize` for each axis, found `{Self}`",
    label = "not `usize`s, or not one for each axis",
    note = "give a `usize` for one axis, `(width, height)` for two, or `(width, height, depth)` for three"
)]
pub trait Extent<const D: usize>: sealed::Sealed {
    #[doc(hidden)]
    fn axes(self) -> [usize; D];

    /// The three axes of a launch, with `rest` for those that it lacks.
    #[doc(hidden)]
    #[inline]
    fn padded(self, rest: usize) -> [usize; 3]
    where
        Self: Sized,
    {
        const { assert!(D <= 3, "a launch has at most three axes") };
        let axes = self.axes();
        std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(rest))
    }
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! extents {
    ($($axes:literal: $($kind:ty),*;)*) => {$($(
        impl sealed::Sealed for $kind {}

        #[diagnostic::do_not_recommend]
        impl Extent<$axes> for $kind {
            #[inline]
            fn axes(self) -> [usize; $axes] {
                self.into()
            }
        }
    )*)*};
}
extents! {
    1: [usize; 1];
    2: [usize; 2], (usize, usize);
    3: [usize; 3], (usize, usize, usize);
    4: [usize; 4], (usize, usize, usize, usize);
    5: [usize; 5], (usize, usize, usize, usize, usize);
    6: [usize; 6], (usize, usize, usize, usize, usize, usize);
}

impl sealed::Sealed for usize {}

#[diagnostic::do_not_recommend]
impl Extent<1> for usize {
    #[inline]
    fn axes(self) -> [usize; 1] {
        [self]
    }
}

/// An array's shape, whose axes it turns round.
#[cfg(feature = "ndarray")]
#[diagnostic::do_not_recommend]
impl<const D: usize> Extent<D> for ndarray::Dim<[usize; D]>
where
    Self: ndarray::Dimension,
    [usize; D]: Extent<D>,
{
    fn axes(self) -> [usize; D] {
        std::array::from_fn(|axis| self[D - 1 - axis])
    }
}

#[cfg(feature = "ndarray")]
impl<const D: usize> sealed::Sealed for ndarray::Dim<[usize; D]> {}
