//! What the compiler puts in place of the `half` crate's conversions and arithmetic, which are software.

use crate::{Bf16, F16};

macro_rules! in_hardware {
    ($($half:ident: $from:ident $to:ident, $($operation:ident $operator:tt),*;)*) => {$(
        #[unsafe(no_mangle)]
        fn $from(value: f32) -> u16 {
            $half::from_f32(value).to_bits()
        }

        #[unsafe(no_mangle)]
        fn $to(bits: u16) -> f32 {
            $half::from_bits(bits).to_f32()
        }

        $(#[unsafe(no_mangle)]
        fn $operation(a: u16, b: u16) -> u16 {
            ($half::from_bits(a) $operator $half::from_bits(b)).to_bits()
        })*
    )*};
}
in_hardware! {
    F16: __warpfit_f32_to_f16 __warpfit_f16_to_f32, __warpfit_add_f16 +, __warpfit_sub_f16 -, __warpfit_mul_f16 *;
    Bf16: __warpfit_f32_to_bf16 __warpfit_bf16_to_f32, __warpfit_add_bf16 +, __warpfit_sub_bf16 -, __warpfit_mul_bf16 *;
}
