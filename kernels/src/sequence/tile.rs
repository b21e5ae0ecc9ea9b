//! A block's tile in a scan or a selection.

use super::quads::{Quads, WARP_ROW};
use super::tuning::scan::{THREADS, rows, tile};
use warpfit::ThreadBlock;

#[inline(always)]
pub(crate) fn own_quads<T>(block: ThreadBlock) -> Quads {
    let (warp, rows) = (block.warp(), rows::<T>());
    let first = block.index().x * tile::<T>() + warp.index() * rows * WARP_ROW + 4 * warp.lane();
    Quads { first, stride: WARP_ROW, rows }
}

/// A tile waits for the slowest load of all those before it, so it pays to have them in the cache.
#[inline(always)]
pub(crate) fn prefetch_tile<T>(block: ThreadBlock, x: &[T], tile: usize, ahead: usize) {
    let own = block.index().x * tile + block.rank() * (tile / THREADS);
    if let Some(later) = x.get(own + ahead / size_of::<T>().max(1)).filter(|_| ahead > 0) {
        warpfit::prefetch(later);
    }
}
