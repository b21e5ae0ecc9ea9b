//! 8-bit floats, as the Open Compute Project defines them.

use super::narrow_float;
use crate::target::convert;

narrow_float!(
    /// An 8-bit float with four bits of exponent and three of fraction. It has no infinity: all that
    /// lies past ±448 becomes that.
    ///
    /// ```
    /// assert_eq!(warpfit::F8E4M3::from_f32(1000.0).to_f32(), 448.0);
    /// ```
    F8E4M3(u8), convert::e4m3_from_f32, convert::e4m3_to_f32
);
narrow_float!(
    /// An 8-bit float with five bits of exponent and two of fraction. All that lies past ±57,344
    /// becomes that, so only `from_bits` makes an infinity.
    ///
    /// ```
    /// assert_eq!(warpfit::F8E5M2::from_f32(1000.0).to_f32(), 1024.0);
    /// ```
    F8E5M2(u8), convert::e5m2_from_f32, convert::e5m2_to_f32
);
