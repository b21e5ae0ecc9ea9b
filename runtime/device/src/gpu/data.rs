//! Which types are plain data, in a build that has no `bytemuck` to ask.
//!
//! This is a file of its own so that the host's build never reads its unstable syntax.

use crate::DeviceCopy;
use crate::layout::{Fields, Fingerprint};

// SAFETY: values arrive only through a launch wrapper, whose bounds the host's build checked.
unsafe impl<T: Copy + 'static> DeviceCopy for T {
    default const LAYOUT: u64 = Fingerprint::of::<Self>().finish();
}

// SAFETY: as for the impl that this one specialises.
unsafe impl<T: Copy + Fields + 'static> DeviceCopy for T {
    const LAYOUT: u64 = T::LAYOUT_OF_FIELDS;
}
