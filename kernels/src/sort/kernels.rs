//! The sort's launches. Where there are no values, they are an empty buffer of `()`.

use super::key::{Bits, Flip};
use super::look_back::Chain;
use super::tile::{Counters, Tile};
use crate::sequence::bins::{self, BINS, Bins};
use crate::sequence::quads::Quads;
use crate::sequence::tuning::histogram;
use crate::sequence::tuning::sort::{FEW_ITEMS, ONE_BLOCK, THREADS, items, tile};
use warpfit::atomic::Ordering::Relaxed;
use warpfit::prelude::*;
use warpfit::{Pod, Slot};

/// Adds to `counts` how many keys have each digit in each pass.
#[gpu_kernel(
    block = histogram::THREADS,
    domain = blocks * histogram::THREADS,
    instances(K = [u32, u64])
)]
pub(crate) fn count_digits<K: Bits>(
    block: ThreadBlock,
    blocks: usize,
    flip: Flip,
    keys: &[K],
    counts: &[AtomicU64],
    #[shared] bins: Shared<Bins>,
) {
    use histogram::{ROWS, THREADS};
    bins::clear(block, bins);
    let lane = block.warp().lane();
    // A column belongs to one pass. Lanes take the passes in different orders, and so never meet.
    let count = |key: K| {
        for step in 0..K::DIGITS {
            let column = lane ^ step;
            bins[key.flipped(flip).digit(column % K::DIGITS)][column].fetch_add(1);
        }
    };
    let (tile, mut start) = (4 * ROWS * THREADS, block.index().x * 4 * ROWS * THREADS);
    while start + tile <= keys.len() {
        let quads = Quads { first: start + 4 * block.rank(), stride: 4 * THREADS, rows: ROWS };
        for quad in quads.read::<K, ROWS>(keys, K::LAST) {
            quad.into_iter().for_each(count);
        }
        start += blocks * tile;
    }
    keys.iter().skip(start + block.rank()).step_by(THREADS).copied().for_each(count);
    block.sync();

    for i in (block.rank()..K::DIGITS * BINS).step_by(THREADS) {
        counts[i].fetch_add(bins::total(bins, i % BINS, i / BINS, K::DIGITS), Relaxed);
    }
}

/// Moves the elements into the order of one digit. `scratch` holds what `count_digits` found, and
/// then the tiles' words. Keys are flipped from the first pass to the last.
#[gpu_kernel(
    block = THREADS,
    domain = keys.len().div_ceil(tile::<K, V>()) * THREADS,
    instances(K = [u32, u64], V = [(), u32, u64])
)]
pub(crate) fn sort_by_digit<K: Bits, V: Pod + Default>(
    block: ThreadBlock,
    pass: usize,
    flip: Flip,
    keys: &[K],
    values: &[V],
    to_keys: Scatter<K>,
    to_values: Scatter<V>,
    scratch: &[AtomicU64],
    #[shared] counters: Shared<Counters>,
    #[shared] shifts: Shared<[usize; BINS]>,
    #[shared(len = tile::<K, V>())] near_keys: Shared<[K]>,
    #[shared(len = tile::<K, V>())] near_values: Shared<[V]>,
) {
    let (index, digit, whole) = (block.index().x, block.rank(), tile::<K, V>());
    let (near_keys, near_values) = first(whole, near_keys, near_values);
    let from = (&keys[index * whole..], values.get(index * whole..).unwrap_or_default());
    let len = from.0.len().min(whole);
    let mut tile = Tile::read(block, items::<K, V>(), from, (|key| *key, |value| *value));
    if pass == 0 {
        tile.flip(flip, len);
    }

    // The last tile counts its padding too, but no tile comes after it to be misled.
    let count = tile.count(pass, counters);
    let (counts, words) = scratch.split_at(K::DIGITS * BINS);
    let chain = Chain { words, digit, pass };
    let mut start = 0;
    if index == 0 {
        let of_all = if digit < BINS { counts[pass * BINS + digit].load(Relaxed) } else { 0 };
        start = block.exclusive_scan(of_all, 0, |a, b| a + b);
        if digit < BINS {
            chain.publish_end(index, start + u64::from(count));
        }
    } else if digit < BINS {
        chain.publish_count(index, count.into());
    }
    let near_start = tile.arrange(pass, count, counters, (near_keys, near_values));
    if digit < BINS {
        if index != 0 {
            start = chain.start(block, index);
            chain.publish_end(index, start + u64::from(count));
        }
        shifts[digit].set((start as usize).wrapping_sub(near_start as usize));
    }
    block.sync();

    let flip = if pass + 1 == K::DIGITS { flip.inverse() } else { Flip::NONE };
    let write = |near: usize| {
        let key = near_keys[near].get();
        let place = shifts[key.digit(pass)].get().wrapping_add(near);
        // Unlike a panic, a store that is skipped needs no branch. None is.
        if let Some(slot) = to_keys.get(place) {
            slot.set(key.flipped(flip));
        }
        if let (true, Some(slot)) = (Tile::<K, V>::HAS_VALUES, to_values.get(place)) {
            slot.set(near_values[near].get());
        }
    };
    if len == whole {
        (0..items::<K, V>()).for_each(|item| write(item * THREADS + block.rank()));
    } else {
        (block.rank()..len).step_by(THREADS).for_each(write);
    }
}

/// The whole sort, in place, for at most `ONE_BLOCK` elements.
#[gpu_kernel(block = THREADS, domain = THREADS, instances(K = [u32, u64], V = [(), u32, u64]))]
pub(crate) fn sort_few<K: Bits, V: Pod + Default>(
    block: ThreadBlock,
    flip: Flip,
    keys: Scatter<K>,
    values: Scatter<V>,
    #[shared] counters: Shared<Counters>,
    #[shared(len = ONE_BLOCK)] near_keys: Shared<[K]>,
    #[shared(len = ONE_BLOCK)] near_values: Shared<[V]>,
) {
    let near = first(ONE_BLOCK, near_keys, near_values);
    let mut tile = Tile::read(block, FEW_ITEMS, (keys, values), (Slot::get, Slot::get));
    tile.flip(flip, keys.len());
    for pass in 0..K::DIGITS {
        tile.arrange(pass, tile.count(pass, counters), counters, near);
        block.sync();
        tile = Tile::read(block, FEW_ITEMS, near, (Slot::get, Slot::get));
    }
    for i in (block.rank()..keys.len()).step_by(THREADS) {
        keys[i].set(near.0[i].get().flipped(flip.inverse()));
        if Tile::<K, V>::HAS_VALUES {
            values[i].set(near.1[i].get());
        }
    }
}

/// Shared memory at a length that the compiler knows. That of `()` is empty.
#[inline(always)]
fn first<'a, K, V>(
    len: usize,
    keys: Shared<'a, [K]>,
    values: Shared<'a, [V]>,
) -> (&'a [Slot<K>], &'a [Slot<V>]) {
    (&keys.as_slots()[..len], &values.as_slots()[..if size_of::<V>() == 0 { 0 } else { len }])
}
