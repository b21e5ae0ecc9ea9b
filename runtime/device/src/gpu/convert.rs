//! Narrow floats in hardware, where the target has the instruction.

use super::{has_sm_80, has_sm_89};
use crate::mma::Format;
use crate::number::software;
pub(crate) use crate::number::software::e5m2_to_f32;
use core::arch::asm;

/// The result of some text whose first operand is of that `$class`.
macro_rules! computed {
    ($class:ident, $text:expr, $($inputs:tt)*) => {{
        let result;
        // SAFETY: it reads and writes registers only.
        unsafe { asm!($text, out($class) result, $($inputs)*, options(pure, nomem)) };
        result
    }};
}

#[inline(always)]
pub(crate) fn f16_from_f32(value: f32) -> u16 {
    computed!(reg16, "cvt.rn.f16.f32 {}, {};", in(reg32) value)
}

#[inline(always)]
pub(crate) fn f16_to_f32(bits: u16) -> f32 {
    computed!(reg32, "cvt.f32.f16 {}, {};", in(reg16) bits)
}

#[inline(always)]
pub(crate) fn bf16_from_f32(value: f32) -> u16 {
    match has_sm_80() {
        true => computed!(reg16, "cvt.rn.bf16.f32 {}, {};", in(reg32) value),
        false => software::bf16_from_f32(value),
    }
}

#[inline(always)]
pub(crate) fn e4m3_from_f32(value: f32) -> u8 {
    if !has_sm_89() {
        return software::e4m3_from_f32(value);
    }
    let both: u16 = computed!(reg16, "cvt.rn.satfinite.e4m3x2.f32 {0}, {1}, {1};", in(reg32) value);
    both as u8
}

#[inline(always)]
pub(crate) fn e5m2_from_f32(value: f32) -> u8 {
    if !has_sm_89() {
        return software::e5m2_from_f32(value);
    }
    let both: u16 = computed!(reg16, "cvt.rn.satfinite.e5m2x2.f32 {0}, {1}, {1};", in(reg32) value);
    both as u8
}

#[inline(always)]
pub(crate) fn e4m3_to_f32(bits: u8) -> f32 {
    if !has_sm_89() {
        return software::e4m3_to_f32(bits);
    }
    let both: u32 = computed!(reg32, "cvt.rn.f16x2.e4m3x2 {}, {};", in(reg16) u16::from(bits));
    f16_to_f32(both as u16)
}

/// The nearest value with ten bits of fraction, with ties away from zero.
#[inline(always)]
pub(crate) fn tf32_from_f32(bits: u32) -> u32 {
    computed!(reg32, "cvt.rna.tf32.f32 {}, {};", in(reg32) bits)
}

#[inline(always)]
pub(crate) fn pair_from_f32(format: Format, first: f32, second: f32) -> Option<u32> {
    has_sm_80().then(|| match format {
        Format::Bf16 => {
            computed!(reg32, "cvt.rn.bf16x2.f32 {}, {}, {};", in(reg32) second, in(reg32) first)
        }
        _ => computed!(reg32, "cvt.rn.f16x2.f32 {}, {}, {};", in(reg32) second, in(reg32) first),
    })
}

/// Each works on one half or on a pair. sm_80 has only a fused multiply and add for bfloat16, so each operation
/// is given a constant too.
macro_rules! operations {
    ($($name:ident $of_pairs:ident: $of_f16:literal, $operands:literal with $constant:literal;)*) => {$(
        operations!(@ $name u16 reg16 "": $of_f16, $operands, $constant);
        operations!(@ $of_pairs u32 reg32 "x2": $of_f16, $operands, $constant << 16 | $constant);
    )*};
    (@ $name:ident $bits:ident $class:ident $width:literal: $of_f16:literal, $operands:literal, $constant:expr) => {
        #[inline(always)]
        pub(crate) fn $name(format: Format, a: $bits, b: $bits) -> Option<$bits> {
            let constant: $bits = $constant;
            match format {
                Format::F16 => Some(computed!($class, concat!($of_f16, $width, " {}, {}, {};"), in($class) a, in($class) b)),
                Format::Bf16 if has_sm_80() => Some(computed!(
                    $class, concat!("fma.rn.bf16", $width, $operands), in($class) a, in($class) b, in($class) constant
                )),
                _ => None,
            }
        }
    };
}
operations! {
    add add_pairs: "add.rn.f16", " {0}, {2}, {3}, {1};" with 0x3f80;
    subtract subtract_pairs: "sub.rn.f16", " {0}, {2}, {3}, {1};" with 0xbf80;
    multiply multiply_pairs: "mul.rn.f16", " {0}, {1}, {2}, {3};" with 0x8000;
}
