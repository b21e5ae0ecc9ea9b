//! Conversions for the CPU, and for GPUs that lack the instruction. They give the hardware's bits.

#[inline(always)]
pub(crate) fn bf16_from_f32(value: f32) -> u16 {
    let bits = value.to_bits();
    if value.is_nan() { 0x7fff } else { ((bits + 0x7fff + (bits >> 16 & 1)) >> 16) as u16 }
}

#[inline(always)]
pub(crate) fn e4m3_from_f32(value: f32) -> u8 {
    quarter_from_f32(value, 3, 7, 448.0)
}

#[inline(always)]
pub(crate) fn e5m2_from_f32(value: f32) -> u8 {
    quarter_from_f32(value, 2, 15, 57_344.0)
}

#[inline(always)]
fn quarter_from_f32(value: f32, fraction_bits: u32, bias: u32, largest: f32) -> u8 {
    if value.is_nan() {
        return 0x7f;
    }
    let (sign, dropped) = ((value.to_bits() >> 24) as u8 & 0x80, 23 - fraction_bits);
    let magnitude = (value.to_bits() & 0x7fff_ffff).min(largest.to_bits());
    let rebias = (127 - bias) << 23;
    if magnitude < rebias + (1 << 23) {
        // The last bit of this number is worth that of a subnormal, so the sum is rounded to those.
        let rounder = rebias + ((1 + dropped) << 23);
        sign | ((f32::from_bits(magnitude) + f32::from_bits(rounder)).to_bits() - rounder) as u8
    } else {
        let bits = magnitude - rebias;
        sign | ((bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped) as u8
    }
}

/// Its bits, moved into an `F16`'s places, stand for 1/256 of its value.
#[inline(always)]
pub(crate) fn e4m3_to_f32(bits: u8) -> f32 {
    let (sign, magnitude) = (u16::from(bits & 0x80), u16::from(bits & 0x7f));
    let half = if magnitude == 0x7f { 0x7fff } else { sign << 8 | magnitude << 7 };
    crate::target::convert::f16_to_f32(half) * 256.0
}

/// It is the upper half of an `F16`.
#[inline(always)]
pub(crate) fn e5m2_to_f32(bits: u8) -> f32 {
    crate::target::convert::f16_to_f32(u16::from(bits) << 8)
}
