//! Tells each warp of a launch what all the warps before it add up to, in a single pass.
//!
//! Tiles are the leaves of a tree with 32 children to a node. A node's total is published by its
//! last tile, and a tile combines the earlier siblings of each of its ancestors. The tree fixes the
//! order of operations, whichever block is quicker, and no chain of waits is longer than it is tall.
//!
//! A block waits only for blocks of lower index, which both devices start first. CUDA does not
//! promise that: see `docs/algorithms.md`.

use super::tuning::scan::WARPS;
use warpfit::atomic::{AtomicU64, Ordering::Relaxed};
use warpfit::{Pod, Shared, ThreadBlock};

/// Enough for 2^30 tiles. Each level is looked up by a warp of its own.
const LEVELS: usize = 6;
const _: () = assert!(LEVELS <= WARPS);

/// Marks a word of a total as published. Each word has its own mark, so none needs a fence.
const READY: u64 = 1 << 32;

/// A block's shared memory: the totals of its warps, then what precedes it on each level.
pub type Totals<T> = [T; WARPS + LEVELS];

/// The zeroed memory in which `tiles` tiles publish totals of type `T`. A lone tile needs none.
#[cfg(not(target_arch = "nvptx64"))]
pub fn tree<T>(on: &impl warpfit::Target, tiles: usize) -> warpfit::Result<warpfit::Buffer<u64>> {
    super::zeros(on, if tiles > 1 { 2 * tiles * size_of::<T>().div_ceil(4) } else { 0 })
}

/// The `of_warp` of all earlier warps in the launch, combined. Every thread calls it, once.
///
/// All that has come of a shuffle goes through `guard`, which a whole warp calls. `sync` is a barrier.
#[inline(always)]
pub(crate) fn before_warp<T: Pod>(
    block: ThreadBlock,
    tree: &[AtomicU64],
    totals: Shared<Totals<T>>,
    of_warp: T,
    identity: T,
    combine: impl Fn(T, T) -> T + Copy,
    (guard, sync): (impl Fn(T) -> T, impl Fn()),
) -> T {
    let (warp, tile, tiles) = (block.warp(), block.index().x as u32, block.grid_size().x as u32);
    // Each level has half the room of the one below, which is more than it needs.
    let node = |level: usize, index: u32| {
        let (first, words) = (2 * tiles - ((2 * tiles) >> level), size_of::<T>().div_ceil(4));
        &tree[(first + index) as usize * words..][..words]
    };
    if warp.lane() == 0 {
        totals[warp.index()].set(of_warp);
    }
    sync();

    let (mut in_tile, mut own) = (identity, identity);
    for other in 0..WARPS {
        if other == warp.index() {
            in_tile = own;
        }
        own = combine(own, totals[other].get());
    }
    // The first warp climbs for as long as this tile completes a node.
    let mut level = warp.index();
    let publishes = level == 0 && tile + 1 < tiles;
    while level < LEVELS {
        let index = tile >> (5 * level);
        let (place, lane) = (index % 32, warp.lane() as u32);
        if publishes && lane == 0 {
            publish(node(level, index), own);
        }
        let mut sibling = identity;
        if lane < place {
            let words = node(level, index - place + lane);
            sibling = block.wait_for(|| published(words, identity));
        }
        let guarded = |lower, upper| combine(guard(lower), guard(upper));
        let earlier = if place == 0 { identity } else { warp.reduce(sibling, guarded) };
        if level == warp.index() && lane == 0 {
            totals[WARPS + level].set(earlier);
        }
        if !publishes || place != 31 {
            break;
        }
        (own, level) = (combine(earlier, own), level + 1);
    }
    sync();
    (0..LEVELS).fold(in_tile, |later, level| combine(totals[WARPS + level].get(), later))
}

#[inline(always)]
fn publish<T: Pod>(words: &[AtomicU64], mut total: T) {
    for (word, bytes) in words.iter().zip(bytes_of(&mut total).chunks(4)) {
        let mut padded = [0; 4];
        padded[..bytes.len()].copy_from_slice(bytes);
        word.store(READY | u64::from(u32::from_ne_bytes(padded)), Relaxed);
    }
}

#[inline(always)]
fn published<T: Pod>(words: &[AtomicU64], mut total: T) -> Option<T> {
    let mut ready = READY;
    for (word, bytes) in words.iter().zip(bytes_of(&mut total).chunks_mut(4)) {
        let word = word.load(Relaxed);
        bytes.copy_from_slice(&(word as u32).to_ne_bytes()[..bytes.len()]);
        ready &= word;
    }
    (ready != 0).then_some(total)
}

#[inline(always)]
fn bytes_of<T: Pod>(value: &mut T) -> &mut [u8] {
    // SAFETY: a `Pod` has no padding, and any bytes are one.
    unsafe { core::slice::from_raw_parts_mut(core::ptr::from_mut(value).cast(), size_of::<T>()) }
}
