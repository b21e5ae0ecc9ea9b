//! Two 16-bit floats in one register.

use crate::mma::Half;
use core::ops;

/// Two [`F16`](crate::F16)s or [`Bf16`](crate::Bf16)s, which a GPU converts, adds, subtracts or
/// multiplies in one instruction. Each result is the one that the numbers would give alone.
///
/// ```
/// use warpfit::{F16, Pair};
///
/// let pair = Pair::<F16>::from_f32([1.5, -2.0]);
/// assert_eq!((pair * pair).to_f32(), [2.25, 4.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(4))]
pub struct Pair<T>(pub [T; 2]);

// SAFETY: it is two `Pod`s of two bytes, which leave no padding.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<T: Half> bytemuck::Zeroable for Pair<T> {}

// SAFETY: as for `Zeroable`.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<T: Half> bytemuck::Pod for Pair<T> {}

impl<T: Half> Pair<T> {
    /// The nearest values, with ties to even.
    #[inline(always)]
    pub fn from_f32([first, second]: [f32; 2]) -> Self {
        #[cfg(target_arch = "nvptx64")]
        if let Some(word) = crate::target::convert::pair_from_f32(T::TENSOR_FORMAT, first, second) {
            return Self::of_word(word);
        }
        Self([T::narrow_to_half(first), T::narrow_to_half(second)])
    }

    /// The same values as `f32`s.
    #[inline(always)]
    pub fn to_f32(self) -> [f32; 2] {
        [self.0[0].widen_half(), self.0[1].widen_half()]
    }

    #[inline(always)]
    pub(crate) fn word(self) -> u32 {
        // SAFETY: it is four bytes of numbers.
        unsafe { core::mem::transmute_copy(&self) }
    }

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    fn of_word(word: u32) -> Self {
        // SAFETY: any four bytes are two such numbers.
        unsafe { core::mem::transmute_copy(&word) }
    }
}

macro_rules! operators {
    ($($op:ident $method:ident $assign:ident $assign_method:ident $packed:ident),*) => {$(
        impl<T: Half> ops::$op for Pair<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                if let Some(word) = crate::target::convert::$packed(T::TENSOR_FORMAT, self.word(), other.word()) {
                    return Self::of_word(word);
                }
                let ([a, b], [c, d]) = (self.to_f32(), other.to_f32());
                Self::from_f32([ops::$op::$method(a, c), ops::$op::$method(b, d)])
            }
        }

        impl<T: Half> ops::$assign for Pair<T> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = ops::$op::$method(*self, other);
            }
        }
    )*};
}
operators!(
    Add add AddAssign add_assign add_pairs,
    Sub sub SubAssign sub_assign subtract_pairs,
    Mul mul MulAssign mul_assign multiply_pairs
);
