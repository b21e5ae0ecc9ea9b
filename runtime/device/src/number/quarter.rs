//! 8-bit floats, as the Open Compute Project defines them.

use super::narrow_float;
use crate::target::convert;

narrow_float!(
    /// An 8-bit float with four bits of exponent and three of fraction. It has no infinity: all that
    /// lies past ±448 becomes that.
    F8E4M3(u8), convert::e4m3_from_f32, convert::e4m3_to_f32
);
narrow_float!(
    /// An 8-bit float with five bits of exponent and two of fraction. All that lies past ±57,344
    /// becomes that, so only `from_bits` makes an infinity.
    F8E5M2(u8), convert::e5m2_from_f32, convert::e5m2_to_f32
);
