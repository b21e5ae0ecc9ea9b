//! Each warp packs what it keeps in shared memory, and writes it out as one run.

use crate::sequence::number::Number;
use crate::sequence::prefix::{Totals, before_warp};
use crate::sequence::quads::WARP_ROW;
use crate::sequence::tile::{own_quads, prefetch_tile};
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
    let (warp, rows, quads) = (block.warp(), rows::<T>(), own_quads::<T>(block));
    let packed = own_part(block, packed);
    let values = quads.read::<T, MOST_ROWS>(x, T::ZERO);
    let flags = quads.read_bytes::<MOST_ROWS>(flags).map(ones_where_set);

    // A row keeps at most 128 elements, so one scan counts four rows, with a byte for each.
    let mut of_warp = 0;
    for four in 0..rows / 4 {
        let own: u32 = (0..4).map(|row| flags[4 * four + row].count_ones() << (8 * row)).sum();
        let through = warp.inclusive_scan(own, |a, b| a + b);
        let (below, all) = (through - own, warp.shuffle(through, Warp::SIZE - 1));
        for row in 0..4 {
            let mut place = of_warp + (below >> (8 * row) & 0xff);
            for (i, value) in values[4 * four + row].into_iter().enumerate() {
                let flag = flags[4 * four + row] >> (8 * i) & 1;
                if flag != 0 {
                    // The remainder changes nothing, and spares a bounds check.
                    packed[place as usize % packed.len()].set(value);
                }
                place += flag;
            }
            of_warp += all >> (8 * row) & 0xff;
        }
    }

    let before = before_warp(
        block,
        tree,
        totals,
        of_warp as usize,
        0,
        |a, b| a + b,
        (|it| it, || block.sync()),
    );
    write_out(block, &packed[..of_warp as usize], (kept, before, count), |from, to| {
        to.set(from.get())
    });
}

/// As `select`, for any plain data, by a test of each element.
#[gpu_kernel(
    block = THREADS,
    domain = x.len().div_ceil(tile::<T>()).max(1) * THREADS,
    requires(kept.len() >= x.len(), count.len() == 1)
)]
pub(crate) fn filter<T: Copy>(
    block: ThreadBlock,
    ahead: usize,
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
    let (warp, quads, packed) = (block.warp(), own_quads::<T>(block), own_part(block, packed));
    let left = x.len().saturating_sub(quads.first).min(tile::<T>()) as u32;
    let (lower_lanes, mut of_warp) = (!(u32::MAX << warp.lane()), 0);
    for (row, quad) in quads.read::<T, MOST_ROWS>(x, any)[..quads.rows].iter().enumerate() {
        // Past the end the value is the first element, which it does no harm to test again.
        let is_kept =
            [0, 1, 2, 3].map(|i| keeps(&quad[i]) & (((row * WARP_ROW + i) as u32) < left));
        let votes = is_kept.map(|is_kept| warp.ballot(is_kept));
        let mut place =
            of_warp + votes.map(|lanes| (lanes & lower_lanes).count_ones()).iter().sum::<u32>();
        for (&value, is_kept) in quad.iter().zip(is_kept) {
            if is_kept {
                // SAFETY: no other lane has this place. The remainder only spares a bounds check.
                unsafe { packed[place as usize % packed.len()].as_ptr().write(value) };
            }
            place += u32::from(is_kept);
        }
        of_warp += votes.map(u32::count_ones).iter().sum::<u32>();
    }

    prefetch_tile(block, x, tile::<T>(), ahead);
    // A panic, here or in an earlier block, makes threads leave. The counts are then arbitrary, and
    // blocks would write over each other, so the rest leave too.
    let guard = |count| {
        assert!(warp.ballot(true) == u32::MAX);
        count
    };
    let sync = || assert!(block.count(true) == THREADS);
    let before = before_warp(block, tree, totals, of_warp as usize, 0, |a, b| a + b, (guard, sync));
    // SAFETY: those slots were all written before a barrier, and each of `kept` is one thread's.
    let copy = |from: &Slot<T>, to: &Slot<T>| unsafe { to.as_ptr().write(from.as_ptr().read()) };
    write_out(block, &packed[..of_warp as usize], (kept, before, count), copy);
}

/// Where this warp packs what it keeps.
#[inline(always)]
fn own_part<'a, T>(block: ThreadBlock, packed: Shared<'a, [T]>) -> &'a [Slot<T>] {
    let len = rows::<T>() * WARP_ROW;
    &packed.as_slots()[block.warp().index() * len..][..len]
}

/// Copies what a warp has packed to `kept`, after the `before` elements of earlier warps.
#[inline(always)]
fn write_out<T>(
    block: ThreadBlock,
    packed: &[Slot<T>],
    (kept, before, count): (Scatter<T>, usize, Scatter<usize>),
    copy: impl Fn(&Slot<T>, &Slot<T>),
) {
    let run = &kept[before..][..packed.len()];
    for step in 0..4 * rows::<T>() {
        let i = step * Warp::SIZE + block.warp().lane();
        if let (Some(from), Some(to)) = (packed.get(i), run.get(i)) {
            copy(from, to);
        }
    }
    if block.index().x + 1 == block.grid_size().x && block.rank() + 1 == THREADS {
        count[0].set(before + run.len());
    }
}

/// A word whose bytes are 1 where the flags are not zero.
#[inline(always)]
fn ones_where_set(flags: u32) -> u32 {
    (((flags & 0x7f7f_7f7f) + 0x7f7f_7f7f) | flags) >> 7 & 0x0101_0101
}
