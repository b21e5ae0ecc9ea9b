//! Reductions that keep the elements in their order.

use crate::sequence::quads::{Quad, Quads, WARP_ROW};
use crate::sequence::tuning::reduce::{MOST_TILES, ROWS, THREADS, TILE};
use crate::sequence::words::{pack, unless_lost, unpack};
use warpfit::Pod;
use warpfit::prelude::*;

pub(super) const WARPS: usize = THREADS / 32;
/// The elements that a warp takes at a time.
pub(super) const RUN: usize = ROWS * WARP_ROW;

/// Leaves the total of each block's `tiles` in `totals`. A lone block also leaves what `finish` makes
/// of it in `result`.
#[gpu_kernel(
    block = THREADS,
    domain = totals.len() * THREADS,
    requires(result.len() == 1, tiles <= MOST_TILES, x.len() <= totals.len() * tiles * TILE)
)]
pub(super) fn map_reduce<const WORDS: usize, T: Copy, U: Copy, R>(
    block: ThreadBlock,
    tiles: usize,
    x: &[T],
    map: impl Fn(T) -> U,
    identity: U,
    combine: impl Fn(U, U) -> U,
    finish: impl Fn(U) -> R,
    totals: Scatter<[u32; WORDS]>,
    result: Scatter<R>,
    #[shared] of_runs: Shared<[[u32; WORDS]; MOST_TILES * WARPS]>,
) {
    let (warp, identity) = (block.warp(), pack::<U, WORDS>(identity));
    // The next launch unpacks it, even if this block panics.
    if block.rank() == 0 {
        totals[block.index().x].set(identity);
    }
    // SAFETY: all words here come from `pack`, by way of a guarded shuffle or of `of_runs`.
    let value = |words| unsafe { unpack::<U, WORDS>(words) };
    let combine = |earlier, later| pack(combine(value(earlier), value(later)));
    let guard = |received| unless_lost(warp, received, identity);

    let (mut run, runs) = (warp.index(), tiles * WARPS);
    while run < runs {
        let (start, map) = ((block.index().x * runs + run) * RUN, |element| pack(map(element)));
        let rows = rows_of_run(warp, (x, start, map), identity, combine, guard);
        let total = rows.into_iter().fold(identity, combine);
        if warp.lane() == 0 {
            of_runs[run % (MOST_TILES * WARPS)].set(total);
        }
        run += WARPS;
    }
    // A warp that has panicked has left some of them unwritten.
    if block.count(true) == THREADS && warp.index() == 0 {
        let of_run = |run| if run < runs { of_runs[run].get() } else { identity };
        let pair = combine(of_run(2 * warp.lane()), of_run(2 * warp.lane() + 1));
        let total = warp.reduce(pair, |lower, upper| combine(guard(lower), guard(upper)));
        if warp.lane() == 0 {
            totals[block.index().x].set(total);
            if totals.len() == 1 {
                // SAFETY: no other thread uses it.
                unsafe { result[0].as_ptr().write(finish(value(total))) };
            }
        }
    }
}

/// The total of each row in the run of `x` from `start` on, once it is mapped. Every lane gets them.
///
/// All that has come of a shuffle goes through `guard`, which the whole warp calls.
#[inline(always)]
pub(super) fn rows_of_run<T: Copy, U: Pod>(
    warp: Warp,
    (x, start, map): (&[T], usize, impl Fn(T) -> U),
    identity: U,
    combine: impl Fn(U, U) -> U + Copy,
    guard: impl Fn(U) -> U + Copy,
) -> [U; ROWS] {
    let fold = |[a, b, c, d]: Quad<U>| combine(combine(a, b), combine(c, d));
    let quads = Quads { first: start + 4 * warp.lane(), stride: WARP_ROW, rows: ROWS };
    let [a, b, c, d]: [U; ROWS] = quads.read_mapped(x, (map, identity), (fold, identity));

    // Of two lanes, the lower keeps `first` and the upper `second`, and each gets the other's part of that.
    let merge = |bit: usize, first: U, second: U| {
        let is_lower = warp.lane() & bit == 0;
        let received = guard(warp.shuffle_xor(if is_lower { second } else { first }, bit));
        let (lower, upper) = if is_lower { (first, received) } else { (received, second) };
        combine(lower, upper)
    };
    // So the rows share their shuffles, and each ends in the lane of its number.
    let mut row = merge(2, merge(1, a, b), merge(1, c, d));
    for bit in [4, 8, 16] {
        row = merge(bit, row, row);
    }
    core::array::from_fn(|lane| guard(warp.shuffle(row, lane)))
}
