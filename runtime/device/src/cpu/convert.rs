//! Conversions between `f32` and IEEE half precision, in software.

pub(crate) use crate::number::software::*;

/// The value of the lowest bit of a subnormal half.
const SUBNORMAL_STEP: f32 = 1.0 / (1 << 24) as f32;
/// The difference between the two formats' exponent biases, placed as an `f32`'s exponent.
const REBIAS: u32 = (127 - 15) << 23;

pub(crate) fn f16_from_f32(value: f32) -> u16 {
    let sign = (value.to_bits() >> 16) as u16 & 0x8000;
    let magnitude = value.abs();
    if value.is_nan() {
        0x7fff
    } else if magnitude >= 65520.0 {
        sign | 0x7c00
    } else if magnitude < 1024.0 * SUBNORMAL_STEP {
        sign | (magnitude / SUBNORMAL_STEP).round_ties_even() as u16
    } else {
        let bits = magnitude.to_bits() - REBIAS;
        sign | ((bits + 0xfff + (bits >> 13 & 1)) >> 13) as u16
    }
}

pub(crate) fn f16_to_f32(bits: u16) -> f32 {
    let magnitude = match u32::from(bits & 0x7fff) {
        subnormal @ ..0x400 => subnormal as f32 * SUBNORMAL_STEP,
        normal @ ..0x7c00 => f32::from_bits((normal << 13) + REBIAS),
        0x7c00 => f32::INFINITY,
        _ => f32::NAN,
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

/// The nearest value with ten bits of fraction, with ties away from zero.
pub(crate) fn tf32_from_f32(bits: u32) -> u32 {
    if f32::from_bits(bits).is_nan() { f32::NAN.to_bits() } else { (bits + 0x1000) & !0x1fff }
}
