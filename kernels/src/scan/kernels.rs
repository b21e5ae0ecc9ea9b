//! A block's part of a scan.

use crate::sequence::number::Number;
use crate::sequence::prefix::{Totals, before_warp};
use crate::sequence::quads::Quad;
use crate::sequence::tile::{own_quads, prefetch_tile};
use crate::sequence::tuning::scan::{MOST_ROWS, THREADS, rows, tile};
use crate::sequence::words::{pack, unless_lost, unpack};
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
    let quads = own_quads::<T>(block);
    let (values, memory) = (quads.read::<T, MOST_ROWS>(x, identity), (tree, totals, held));
    let prefetch = || prefetch_tile(block, x, tile::<T>(), ahead);
    let scanned = scan_rows(block, (kind, prefetch), values, memory, identity, combine, |it| it);
    quads.write(results, scanned);
}

/// As `scan`, for any plain data and operation.
#[gpu_kernel(
    block = THREADS,
    domain = x.len().div_ceil(tile::<[u32; WORDS]>()) * THREADS,
    requires(results.len() == x.len())
)]
pub(crate) fn scan_with<const WORDS: usize, T: Copy + 'static>(
    block: ThreadBlock,
    ahead: usize,
    x: &[T],
    results: Scatter<T>,
    identity: T,
    combine: impl Fn(T, T) -> T,
    tree: &[AtomicU64],
    #[shared] totals: Shared<Totals<[u32; WORDS]>>,
    #[shared(len = tile::<[u32; WORDS]>())] held: Shared<[[u32; WORDS]]>,
) {
    let (quads, identity) = (own_quads::<[u32; WORDS]>(block), pack::<T, WORDS>(identity));
    let values = quads.read_mapped(x, (pack::<T, WORDS>, identity), (|quad| quad, [identity; 4]));
    // A warp that panics leaves this.
    if let Some(total) = totals.as_slots().get(block.rank()) {
        total.set(identity);
    }
    block.sync();
    // SAFETY: all words here come from `pack`, by way of a guarded shuffle or of memory that is
    // read only once they are all there.
    let value = |words| unsafe { unpack::<T, WORDS>(words) };
    let combine = |earlier, later| pack(combine(value(earlier), value(later)));
    let guard = |received| unless_lost(block.warp(), received, identity);
    let start = (Kind::Inclusive, || prefetch_tile(block, x, tile::<[u32; WORDS]>(), ahead));
    let scanned = scan_rows(block, start, values, (tree, totals, held), identity, combine, guard);
    // SAFETY: each thread has quads of its own.
    unsafe { quads.write_own(results, |row| scanned(row).map(value)) };
}

/// The results for each of this thread's rows of `values`. `guard` is as for [`before_warp`].
#[inline(always)]
fn scan_rows<T: Pod>(
    block: ThreadBlock,
    (kind, before_waiting): (Kind, impl FnOnce()),
    values: [Quad<T>; MOST_ROWS],
    (tree, totals, held): (&[AtomicU64], Shared<Totals<T>>, Shared<[T]>),
    identity: T,
    combine: impl Fn(T, T) -> T + Copy,
    guard: impl Fn(T) -> T + Copy,
) -> impl Fn(usize) -> Quad<T> {
    let (warp, held) = (block.warp(), &held.as_slots()[..tile::<T>()]);
    let held = move |row: usize, i: usize| &held[(4 * row + i) * THREADS + block.rank()];

    let mut of_warp = identity;
    for (row, &[a, b, c, d]) in values[..rows::<T>()].iter().enumerate() {
        let mut through = combine(combine(a, b), combine(c, d));
        for distance in [1, 2, 4, 8, 16] {
            let earlier = guard(warp.shuffle_up(through, distance));
            if warp.lane() >= distance {
                through = combine(earlier, through);
            }
        }
        let below = guard(warp.shuffle_up(through, 1));
        let mut running = if warp.lane() == 0 { of_warp } else { combine(of_warp, below) };
        for (i, value) in [a, b, c, d].into_iter().enumerate() {
            let next = combine(running, value);
            held(row, i).set(if matches!(kind, Kind::Inclusive) { next } else { running });
            running = next;
        }
        of_warp = combine(of_warp, guard(warp.shuffle(through, Warp::SIZE - 1)));
    }

    before_waiting();
    let before =
        before_warp(block, tree, totals, of_warp, identity, combine, (guard, || block.sync()));
    move |row| core::array::from_fn(|i| combine(before, held(row, i).get()))
}
