//! What a back end is told of a texture.

use warpfit_device::__private::{Channel, Sampling};

pub(crate) struct TextureLayout {
    /// A multiple of [`Self::ALIGNMENT`].
    pub address: u64,
    pub width: usize,
    pub height: usize,
    /// A multiple of [`Self::ROW_ALIGNMENT`].
    pub row_bytes: usize,
    pub channel: Channel,
    pub channels: usize,
    pub sampling: Sampling,
}

/// These hold on every GPU from sm_60 on.
impl TextureLayout {
    pub(crate) const ALIGNMENT: usize = 512;
    pub(crate) const ROW_ALIGNMENT: usize = 32;
    pub(crate) const LONGEST_AXIS: usize = 65_000;
}
