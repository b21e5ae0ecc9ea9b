//! Floats of 8 and 16 bits, alone and in pairs.

mod half;
mod pair;
mod quarter;
pub(crate) mod software;

pub use half::{Bf16, F16};
pub use pair::Pair;
pub use quarter::{F8E4M3, F8E5M2};

/// Defines a float that is stored as `$bits` and computed as an `f32`.
macro_rules! narrow_float {
    ($(#[$doc:meta])* $name:ident($bits:ident), $narrow:path, $widen:path) => {
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Default)]
        pub struct $name($bits);

        // SAFETY: it is an integer, and zero is a value.
        #[cfg(not(target_arch = "nvptx64"))]
        unsafe impl bytemuck::Zeroable for $name {}

        // SAFETY: it is an integer, and every bit pattern is a value.
        #[cfg(not(target_arch = "nvptx64"))]
        unsafe impl bytemuck::Pod for $name {}

        impl $name {
            /// The nearest value, with ties to even.
            #[inline(always)]
            pub fn from_f32(value: f32) -> Self {
                Self($narrow(value))
            }

            /// The same value as an `f32`.
            #[inline(always)]
            pub fn to_f32(self) -> f32 {
                $widen(self.0)
            }

            /// The value with these bits.
            #[inline(always)]
            pub const fn from_bits(bits: $bits) -> Self {
                Self(bits)
            }

            /// The value's bits.
            #[inline(always)]
            pub const fn to_bits(self) -> $bits {
                self.0
            }

            /// The value without its sign.
            #[inline(always)]
            pub const fn abs(self) -> Self {
                Self(self.0 & $bits::MAX >> 1)
            }
        }

        impl From<$name> for f32 {
            #[inline(always)]
            fn from(value: $name) -> f32 {
                value.to_f32()
            }
        }

        impl core::ops::Neg for $name {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self(self.0 ^ !($bits::MAX >> 1))
            }
        }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        narrow_float!(@formats $name: Debug Display);
        narrow_float!(@operators $name:
            Add add AddAssign add_assign by add, Sub sub SubAssign sub_assign by subtract,
            Mul mul MulAssign mul_assign by multiply, Div div DivAssign div_assign);
    };
    (@formats $name:ident: $($format:ident)*) => {$(
        impl core::fmt::$format for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::$format::fmt(&self.to_f32(), f)
            }
        }
    )*};
    (@operators $name:ident: $($op:ident $method:ident $assign:ident $assign_method:ident $(by $native:ident)?),*) => {$(
        impl core::ops::$op for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // In a wide entry, `ptxas` joins two of these into one instruction.
                $(
                    #[cfg(target_arch = "nvptx64")]
                    if let Some(bits) = crate::target::convert::$native(<Self as crate::mma::Element>::TENSOR_FORMAT, self.0 as _, other.0 as _) {
                        return Self(bits as _);
                    }
                )?
                Self::from_f32(core::ops::$op::$method(self.to_f32(), other.to_f32()))
            }
        }

        impl core::ops::$assign for $name {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = core::ops::$op::$method(*self, other);
            }
        }
    )*};
}
use narrow_float;
