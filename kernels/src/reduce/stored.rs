//! The types that are reduced, and those that their totals are kept in meanwhile.

use crate::sequence::number::Number;
use warpfit::{Bf16, F16, Pod};

pub(crate) trait Stored: Pod + PartialOrd {
    type Wide: Number;

    fn widen(self) -> Self::Wide;
    /// One of `Number`'s constants as it is stored.
    fn constant(wide: Self::Wide) -> Self;
}

impl<T: Number> Stored for T {
    type Wide = T;

    #[inline(always)]
    fn widen(self) -> T {
        self
    }

    #[inline(always)]
    fn constant(wide: T) -> T {
        wide
    }
}

macro_rules! halves {
    ($($half:ident)*) => {$(
        impl Stored for $half {
            type Wide = f32;

            #[inline(always)]
            fn widen(self) -> f32 {
                self.to_f32()
            }

            #[inline(always)]
            fn constant(wide: f32) -> Self {
                Self::from_bits(if wide.is_nan() { 0x7fff } else { 0 })
            }
        }
    )*};
}
halves!(F16 Bf16);
