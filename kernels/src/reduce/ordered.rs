//! Reductions that keep the elements in their order.

use crate::sequence::quads::{Quad, Quads, WARP_ROW};
use crate::sequence::tuning::reduce::{ROWS, THREADS};
use crate::sequence::words::{pack, unless_lost, unpack};
use warpfit::Pod;
use warpfit::prelude::*;

const WARPS: usize = THREADS / 32;

/// Leaves what `finish` makes of each block's total.
#[gpu_kernel(block = THREADS, domain = x.len().div_ceil(share).max(1) * THREADS)]
pub(super) fn map_reduce<const WORDS: usize, T: Copy, U: Copy, R>(
    block: ThreadBlock,
    share: usize,
    x: &[T],
    map: impl Fn(T) -> U,
    identity: U,
    combine: impl Fn(U, U) -> U,
    finish: impl Fn(U) -> R,
    #[per_block] mut result: Option<&mut R>,
    #[shared] totals: Shared<[[u32; WORDS]; WARPS]>,
) {
    // A thread that panics leaves these.
    if let Some(result) = result.as_deref_mut() {
        // SAFETY: it is a reference. A plain store could be left out, since another follows.
        unsafe { core::ptr::write_volatile(result, finish(identity)) };
    }
    let (warp, identity) = (block.warp(), pack::<U, WORDS>(identity));
    if warp.lane() == 0 {
        totals[warp.index()].set(identity);
    }
    // SAFETY: all words here come from `pack`, by way of `totals` or of a guarded shuffle.
    let value = |words| unsafe { unpack::<U, WORDS>(words) };
    let combine = |earlier, later| pack(combine(value(earlier), value(later)));
    let guard = |received| unless_lost(warp, received, identity);
    let total = of_warp(block, share, (x, |element| pack(map(element))), identity, combine, guard);
    if warp.lane() == 0 {
        totals[warp.index()].set(total);
    }
    block.sync();
    if let Some(result) = result {
        *result = finish(value(
            totals.as_slots().iter().map(|total| total.get()).fold(identity, combine),
        ));
    }
}

/// This warp's part of its block's `share` of `x`, mapped and combined. Every lane gets it.
///
/// All that has come of a shuffle goes through `guard`, which the whole warp calls.
#[inline(always)]
pub(super) fn of_warp<T: Copy, U: Pod>(
    block: ThreadBlock,
    share: usize,
    (x, map): (&[T], impl Fn(T) -> U + Copy),
    identity: U,
    combine: impl Fn(U, U) -> U + Copy,
    guard: impl Fn(U) -> U + Copy,
) -> U {
    let (warp, len) = (block.warp(), share / WARPS);
    let start = block.index().x * share + warp.index() * len;
    // Of two lanes, the lower keeps `first` and the upper `second`, and each gets the other's part of that.
    let merge = |bit: usize, first: U, second: U| {
        let is_lower = warp.lane() & bit == 0;
        let received = guard(warp.shuffle_xor(if is_lower { second } else { first }, bit));
        let (lower, upper) = if is_lower { (first, received) } else { (received, second) };
        combine(lower, upper)
    };
    let mut total = identity;
    for step in 0..len.min(x.len().saturating_sub(start)).div_ceil(ROWS * WARP_ROW) {
        let first = start + step * ROWS * WARP_ROW + 4 * warp.lane();
        let fold = |[a, b, c, d]: Quad<U>| combine(combine(a, b), combine(c, d));
        let quads = Quads { first, stride: WARP_ROW, rows: ROWS };
        let [a, b, c, d]: [U; ROWS] = quads.read_mapped(x, (map, identity), (fold, identity));
        // The rows share their shuffles, and each ends in the lane of its number.
        let mut row = merge(2, merge(1, a, b), merge(1, c, d));
        for bit in [4, 8, 16] {
            row = merge(bit, row, row);
        }
        for lane in 0..ROWS {
            total = combine(total, guard(warp.shuffle(row, lane)));
        }
    }
    total
}
