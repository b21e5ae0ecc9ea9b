//! 16-bit floats. Each operation is rounded correctly: in hardware, or in `f32` and then once more.

use super::narrow_float;
use crate::target::convert;

#[inline(always)]
fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

narrow_float!(
    /// An IEEE 754 half-precision float, with the same bits as `half::f16`.
    ///
    /// ```
    /// let x = warpfit::F16::from_f32(2048.0) + warpfit::F16::from_f32(1.0);
    /// assert_eq!(x.to_f32(), 2048.0); // It has 11 bits of precision.
    /// ```
    F16(u16), convert::f16_from_f32, convert::f16_to_f32
);
narrow_float!(
    /// A bfloat16, which is the upper half of an `f32`, with the same bits as `half::bf16`.
    ///
    /// ```
    /// assert_eq!(warpfit::Bf16::from_f32(257.0).to_f32(), 256.0); // It has 8 bits of precision.
    /// ```
    Bf16(u16), convert::bf16_from_f32, bf16_to_f32
);
