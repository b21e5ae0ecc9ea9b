//! Sizes and coordinates as a caller writes them.

/// Sizes or coordinates along `D` axes, x first: a `usize`, or a tuple or array of them.
#[diagnostic::on_unimplemented(
    message = "expected a `usize` for each axis, found `{Self}`",
    label = "not `usize`s, or not one for each axis",
    note = "give a `usize` for one axis, `(width, height)` for two, or `(width, height, depth)` for three"
)]
pub trait Extent<const D: usize>: sealed::Sealed {
    /// The three axes, with `rest` for those that it lacks.
    #[doc(hidden)]
    fn padded(self, rest: usize) -> [usize; 3];
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! extents {
    ($($axes:literal $kind:ty: |$value:pat_param, $rest:pat_param| $padded:expr;)*) => {$(
        impl sealed::Sealed for $kind {}

        #[diagnostic::do_not_recommend]
        impl Extent<$axes> for $kind {
            #[inline]
            fn padded(self, $rest: usize) -> [usize; 3] {
                let $value = self;
                $padded
            }
        }
    )*};
}
extents! {
    1 usize: |x, rest| [x, rest, rest];
    1 [usize; 1]: |[x], rest| [x, rest, rest];
    2 (usize, usize): |(x, y), rest| [x, y, rest];
    2 [usize; 2]: |[x, y], rest| [x, y, rest];
    3 (usize, usize, usize): |(x, y, z), _| [x, y, z];
    3 [usize; 3]: |all, _| all;
}
