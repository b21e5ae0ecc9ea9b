//! A block's counters for 256 bins.

use super::tuning::histogram::THREADS;
use warpfit::{Shared, ThreadBlock};

pub(crate) const BINS: usize = 256;

/// Each bin has a counter in every bank of shared memory. Lanes that keep to different columns
/// never conflict, however skewed the data is.
pub(crate) type Bins = [[u32; 32]; BINS];

/// Blocks for `bytes` of input: enough to fill the device, and for no counter to overflow.
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) fn blocks(on: &impl warpfit::Target, bytes: usize) -> usize {
    use super::tuning::histogram::{BLOCKS_PER_MULTIPROCESSOR, TILE_BYTES};
    let to_fill = on.device().multiprocessors() * BLOCKS_PER_MULTIPROCESSOR;
    bytes.div_ceil(TILE_BYTES).min(to_fill).max(bytes.div_ceil(1 << 31))
}

/// Every thread calls it. It ends with a barrier.
#[inline(always)]
pub(crate) fn clear(block: ThreadBlock, bins: Shared<Bins>) {
    let warp = block.warp();
    for round in 0..BINS / (THREADS / 32) {
        bins[round * (THREADS / 32) + warp.index()][warp.lane()].set(0);
    }
    block.sync();
}

/// The sum of those columns of a bin that are `group` modulo `groups`.
#[inline(always)]
pub(crate) fn total(bins: Shared<Bins>, bin: usize, group: usize, groups: usize) -> u64 {
    // Neighbouring bins start in different banks.
    let column = |step: usize| ((bin + step) * groups + group) % 32;
    (0..32 / groups).map(|step| bins[bin][column(step)].get()).sum::<u32>().into()
}
