//! Each warp packs what it keeps in shared memory, and writes it out as one run.

use crate::sequence::number::Number;
use crate::sequence::prefix::{Totals, before_warp};
use crate::sequence::quads::{Quad, Quads, WARP_ROW};
use crate::sequence::tuning::scan::{MOST_ROWS, THREADS, rows, tile};
use warpfit::Slot;
use warpfit::prelude::*;

#[gpu_kernel(
    block = THREADS,
    domain = x.len().div_ceil(tile::<T>()).max(1) * THREADS,
    requires(flags.len() == x.len(), kept.len() >= x.len(), count.len() == 1),
    instances(T = [u32, u64])
)]
pub(crate) fn select<T: Number>(
    block: ThreadBlock,
    x: &[T],
    flags: &[u8],
    kept: Scatter<T>,
    count: Scatter<usize>,
    tree: &[AtomicU64],
    #[shared] totals: Shared<Totals<usize>>,
    #[shared(len = tile::<T>())] packed: Shared<[T]>,
) {
    let quads = own_quads::<T>(block);
    let values = quads.read::<T, MOST_ROWS>(x, T::ZERO);
    let flags = quads.read_bytes::<MOST_ROWS>(flags).map(ones_where_set);
    compact(block, (values, flags), (kept, count), (tree, totals, packed), Slot::get, Slot::set);
}

/// As `select`, for any plain data, by a test of each element.
#[gpu_kernel(
    block = THREADS,
    domain = x.len().div_ceil(tile::<T>()).max(1) * THREADS,
    requires(kept.len() >= x.len(), count.len() == 1)
)]
pub(crate) fn filter<T: Copy>(
    block: ThreadBlock,
    x: &[T],
    keeps: impl Fn(&T) -> bool,
    kept: Scatter<T>,
    count: Scatter<usize>,
    tree: &[AtomicU64],
    #[shared] totals: Shared<Totals<usize>>,
    #[shared(len = tile::<T>())] packed: Shared<[T]>,
) {
    let Some(&any) = x.first() else {
        if block.rank() == 0 {
            count[0].set(0);
        }
        return;
    };
    let quads = own_quads::<T>(block);
    let values = quads.read::<T, MOST_ROWS>(x, any);
    let left = x.len().saturating_sub(quads.first).min(tile::<T>()) as u32;
    let mut flags = [0; MOST_ROWS];
    for (row, quad) in values[..quads.rows].iter().enumerate() {
        for (i, value) in quad.iter().enumerate() {
            // Past the end the value is the first element, which it does no harm to test again.
            flags[row] |=
                u32::from(keeps(value) & (((row * WARP_ROW + i) as u32) < left)) << (8 * i);
        }
    }
    // If a test has panicked, the counts would be arbitrary, and so would what is read from `packed`.
    if block.count(true) != THREADS {
        return;
    }
    // SAFETY: `compact` gives each slot to one thread to write, and reads only those that are written.
    let (get, set) = (
        |slot: &Slot<T>| unsafe { slot.as_ptr().read() },
        |slot: &Slot<T>, value| unsafe { slot.as_ptr().write(value) },
    );
    compact(block, (values, flags), (kept, count), (tree, totals, packed), get, set);
}

#[inline(always)]
fn own_quads<T>(block: ThreadBlock) -> Quads {
    let (warp, rows) = (block.warp(), rows::<T>());
    let first = block.index().x * tile::<T>() + warp.index() * rows * WARP_ROW + 4 * warp.lane();
    Quads { first, stride: WARP_ROW, rows }
}

/// Writes out the values whose byte in their row's flags is 1. Every thread calls it.
#[inline(always)]
fn compact<T: Copy>(
    block: ThreadBlock,
    (values, flags): ([Quad<T>; MOST_ROWS], [u32; MOST_ROWS]),
    (kept, count): (Scatter<T>, Scatter<usize>),
    (tree, totals, packed): (&[AtomicU64], Shared<Totals<usize>>, Shared<[T]>),
    get: impl Fn(&Slot<T>) -> T,
    set: impl Fn(&Slot<T>, T),
) {
    let (warp, rows) = (block.warp(), rows::<T>());
    let packed = &packed.as_slots()[warp.index() * rows * WARP_ROW..][..rows * WARP_ROW];

    // A row keeps at most 128 elements, so one scan counts four rows, with a byte for each.
    let mut of_warp = 0;
    for four in 0..rows.div_ceil(4) {
        let own: u32 = (0..4).map(|row| flags[4 * four + row].count_ones() << (8 * row)).sum();
        let through = warp.inclusive_scan(own, |a, b| a + b);
        let (below, all) = (through - own, warp.shuffle(through, Warp::SIZE - 1));
        for row in 0..(rows - 4 * four).min(4) {
            let mut place = of_warp + (below >> (8 * row) & 0xff);
            for (i, value) in values[4 * four + row].into_iter().enumerate() {
                let flag = flags[4 * four + row] >> (8 * i) & 1;
                if flag != 0 {
                    // The remainder changes nothing, and spares a bounds check.
                    set(&packed[place as usize % packed.len()], value);
                }
                place += flag;
            }
            of_warp += all >> (8 * row) & 0xff;
        }
    }

    let of_warp = of_warp as usize;
    let before = before_warp(block, tree, totals, of_warp, 0, |a, b| a + b, |it| it);
    let run = &kept[before..][..of_warp];
    for step in 0..4 * rows {
        let i = step * Warp::SIZE + warp.lane();
        if let Some(slot) = run.get(i) {
            set(slot, get(&packed[i]));
        }
    }
    if block.index().x + 1 == block.grid_size().x && block.rank() + 1 == THREADS {
        count[0].set(before + of_warp);
    }
}

/// A word whose bytes are 1 where the flags are not zero.
#[inline(always)]
fn ones_where_set(flags: u32) -> u32 {
    (((flags & 0x7f7f_7f7f) + 0x7f7f_7f7f) | flags) >> 7 & 0x0101_0101
}
