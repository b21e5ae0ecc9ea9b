//! The sort's launches. Where there are no values, they are an empty buffer of `()`.

use super::key::{Bits, Flip, Joined};
use super::pass::Pass;
use super::tile::{Counters, Tile};
use crate::sequence::bins::{self, BINS, Bins};
use crate::sequence::quads::Quads;
use crate::sequence::tuning::histogram;
use crate::sequence::tuning::sort::{FEW_ITEMS, JOINED_TILE, ONE_BLOCK, THREADS, items, tile};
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

/// Moves the elements into the order of one digit.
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
    let (whole, start) = (tile::<K, V>(), block.index().x * tile::<K, V>());
    let from = (&keys[start..], values.get(start..).unwrap_or_default());
    let (len, near) = (from.0.len().min(whole), first(whole, near_keys, near_values));
    let pass = Pass { block, number: pass, flip, len, scratch, counters, shifts, near };
    pass.arrange(Tile::read(block, items::<K, V>(), from, (|key| *key, |value| *value)));
    pass.write(|place, key, at| {
        put(to_keys, place, key);
        if Tile::<K, V>::HAS_VALUES {
            put(to_values, place, near.1[at].get());
        }
    });
}

/// As `sort_by_digit`, for keys and values of four bytes. The first pass reads them and the last one writes
/// them. In between they go `from` one buffer `to` another, joined, so that one access moves both.
#[gpu_kernel(
    block = THREADS,
    domain = keys.len().div_ceil(JOINED_TILE) * THREADS,
    min_blocks = 2,
    targets(sm_90),
    instances(PASS = [0, 1, 2, 3])
)]
pub(crate) fn sort_joined_by_digit<const PASS: usize>(
    block: ThreadBlock,
    flip: Flip,
    keys: Scatter<u32>,
    values: Scatter<u32>,
    from: &[Joined],
    to: Scatter<Joined>,
    scratch: &[AtomicU64],
    #[shared] counters: Shared<Counters>,
    #[shared] shifts: Shared<[usize; BINS]>,
    #[shared(len = JOINED_TILE)] near: Shared<[Joined]>,
) {
    let (start, items) = (block.index().x * JOINED_TILE, JOINED_TILE / THREADS);
    let tile = if PASS == 0 {
        let from = (&keys[start..], &values[start..]);
        Tile::read(block, items, from, (Slot::get, Slot::get)).joined()
    } else {
        Tile::read(block, items, (&from[start..], &[(); 0]), (|pair| *pair, |()| ()))
    };
    let (len, near) =
        ((keys.len() - start).min(JOINED_TILE), (&near.as_slots()[..JOINED_TILE], &[][..]));
    let pass = Pass { block, number: PASS, flip, len, scratch, counters, shifts, near };
    pass.arrange(tile);
    if PASS + 1 == Joined::DIGITS {
        pass.write(|place, Joined { key, value }, _| {
            put(keys, place, key);
            put(values, place, value);
        });
    } else {
        pass.write(|place, pair, _| put(to, place, pair));
    }
}

/// Unlike a panic, a store that is skipped needs no branch. None is.
#[inline(always)]
fn put<T: Pod>(to: Scatter<T>, place: usize, element: T) {
    if let Some(slot) = to.get(place) {
        slot.set(element);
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
