//! What the algorithms on sequences have in common.

// Each family uses a part of it.
#![cfg_attr(
    not(all(feature = "reduce", feature = "scan", feature = "select", feature = "sort")),
    allow(dead_code, unreachable_pub, unused_macros, unused_imports)
)]

pub(crate) mod bins;
pub(crate) mod number;
pub(crate) mod prefix;
pub(crate) mod quads;
pub(crate) mod tile;
pub(crate) mod tuning;
pub(crate) mod words;

/// Scratch memory that is cleared by `on`, so that a graph clears it on each replay.
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) fn zeros(
    on: &impl warpfit::Target,
    len: usize,
) -> warpfit::Result<warpfit::Buffer<u64>> {
    let mut zeros = on.device().allocate(len)?;
    if len > 0 {
        on.fill(&mut zeros, 0)?;
    }
    Ok(zeros)
}
