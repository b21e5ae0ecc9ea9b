//! A block's part of a scan.

use crate::sequence::number::Number;
use crate::sequence::prefix::{Totals, before_warp};
use crate::sequence::quads::{Quads, WARP_ROW};
use crate::sequence::tuning::scan::{MOST_ROWS, THREADS, rows, tile};
use warpfit::Pod;
use warpfit::prelude::*;

/// Whether an element's result includes the element.
#[derive(Clone, Copy, DeviceCopy)]
pub enum Kind {
    /// It does.
    Inclusive,
    /// It does not.
    Exclusive,
}

#[gpu_kernel(
    block = THREADS,
    domain = x.len().div_ceil(tile::<T>()) * THREADS,
    requires(sums.len() == x.len()),
    instances(T = [u32, i32, u64, i64, f32, f64])
)]
pub(crate) fn scan<T: Number>(
    block: ThreadBlock,
    kind: Kind,
    ahead: usize,
    x: &[T],
    sums: Scatter<T>,
    tree: &[AtomicU64],
    #[shared] totals: Shared<Totals<T>>,
    #[shared(len = tile::<T>())] held: Shared<[T]>,
) {
    scan_tile(block, (kind, ahead), (x, sums), (tree, totals, held), T::ZERO, T::plus);
}

/// Scans this block's tile of `x`. Every thread calls it.
///
/// The tile waits for the earlier ones in `held`, not in registers, so that more blocks fit.
#[inline(always)]
pub fn scan_tile<T: Pod>(
    block: ThreadBlock,
    (kind, ahead): (Kind, usize),
    (x, results): (&[T], Scatter<T>),
    (tree, totals, held): (&[AtomicU64], Shared<Totals<T>>, Shared<[T]>),
    identity: T,
    combine: impl Fn(T, T) -> T + Copy,
) {
    let (warp, rows) = (block.warp(), rows::<T>());
    let first = block.index().x * tile::<T>() + warp.index() * rows * WARP_ROW + 4 * warp.lane();
    let quads = Quads { first, stride: WARP_ROW, rows };
    let held = &held.as_slots()[..tile::<T>()];
    let held = |row: usize, i: usize| &held[(4 * row + i) * THREADS + block.rank()];

    let mut of_warp = identity;
    for (row, &[a, b, c, d]) in quads.read::<T, MOST_ROWS>(x, identity)[..rows].iter().enumerate() {
        let through = warp.inclusive_scan(combine(combine(a, b), combine(c, d)), combine);
        let below = warp.shuffle_up(through, 1);
        let mut running = if warp.lane() == 0 { of_warp } else { combine(of_warp, below) };
        for (i, value) in [a, b, c, d].into_iter().enumerate() {
            let next = combine(running, value);
            held(row, i).set(if matches!(kind, Kind::Inclusive) { next } else { running });
            running = next;
        }
        of_warp = combine(of_warp, warp.shuffle(through, Warp::SIZE - 1));
    }

    prefetch_tile(block, x, ahead);
    let before = before_warp(block, tree, totals, of_warp, identity, combine);
    quads.write(results, |row| core::array::from_fn(|i| combine(before, held(row, i).get())));
}

/// A tile waits for the slowest load of all those before it, so it pays to have them in the cache.
#[inline(always)]
fn prefetch_tile<T>(block: ThreadBlock, x: &[T], ahead: usize) {
    let own = block.index().x * tile::<T>() + block.rank() * (tile::<T>() / THREADS);
    if let Some(later) = x.get(own + ahead / size_of::<T>().max(1)).filter(|_| ahead > 0) {
        warpfit::prefetch(later);
    }
}
