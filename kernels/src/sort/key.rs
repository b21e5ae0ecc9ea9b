//! Keys as unsigned integers.

use warpfit::Pod;

/// What a key's bits are XORed with to sort as an unsigned integer, by whether its top bit is set.
#[derive(Clone, Copy, warpfit::DeviceCopy)]
pub(crate) struct Flip {
    pub if_set: u64,
    pub if_clear: u64,
}

impl Flip {
    pub(crate) const NONE: Self = Self { if_set: 0, if_clear: 0 };

    /// Every flip but `NONE` inverts the top bit.
    pub(crate) fn inverse(self) -> Self {
        Self { if_set: self.if_clear, if_clear: self.if_set }
    }
}

pub(crate) trait Bits: Pod {
    const DIGITS: usize = size_of::<Self>();
    const LAST: Self;

    fn digit(self, pass: usize) -> usize;
    fn flipped(self, flip: Flip) -> Self;
}

macro_rules! bits {
    ($($bits:ty)*) => {$(
        impl Bits for $bits {
            const LAST: Self = Self::MAX;

            #[inline(always)]
            fn digit(self, pass: usize) -> usize {
                (self >> (8 * pass as u32)) as u8 as usize
            }

            #[inline(always)]
            fn flipped(self, flip: Flip) -> Self {
                self ^ if self.cast_signed() < 0 { flip.if_set as Self } else { flip.if_clear as Self }
            }
        }
    )*};
}
bits!(u32 u64);

/// A key that carries its value.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct Joined {
    pub key: u32,
    pub value: u32,
}

// SAFETY: it is two numbers, with no padding.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl bytemuck::Zeroable for Joined {}
// SAFETY: as above.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl Pod for Joined {}

impl Bits for Joined {
    const DIGITS: usize = u32::DIGITS;
    const LAST: Self = Self { key: u32::LAST, value: 0 };

    #[inline(always)]
    fn digit(self, pass: usize) -> usize {
        self.key.digit(pass)
    }

    #[inline(always)]
    fn flipped(self, flip: Flip) -> Self {
        Self { key: self.key.flipped(flip), ..self }
    }
}
