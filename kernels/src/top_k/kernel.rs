//! Finds a segment's `k`-th greatest element bit by bit, and keeps those that reach it.

use warpfit::prelude::*;
use warpfit::{Bf16, F16, Pod};

const THREADS: usize = 512;
/// The neighbouring elements that a thread holds.
const OWN: usize = 16;
pub(super) const SEGMENT: usize = THREADS * OWN;
pub(super) const MOST_KEPT: usize = 1024;

pub(crate) trait Ranked: Pod + Default {
    /// A number that has the same order.
    fn rank(self) -> u32;
}

macro_rules! ranked {
    ($($element:ty: $rank:expr;)*) => {$(
        impl Ranked for $element {
            #[inline(always)]
            fn rank(self) -> u32 {
                $rank(self)
            }
        }
    )*};
}
ranked! {
    u32: u32::from;
    i32: |x: i32| x.cast_unsigned() ^ 1 << 31;
    f32: |x: f32| of_float(x.to_bits());
    F16: |x: F16| of_float(u32::from(x.to_bits()) << 16) >> 16;
    Bf16: |x: Bf16| of_float(u32::from(x.to_bits()) << 16) >> 16;
}

#[inline(always)]
fn of_float(bits: u32) -> u32 {
    if bits.cast_signed() < 0 { !bits } else { bits | 1 << 31 }
}

/// Writes what it keeps of each segment after that of the one before, in the row's order. A row of one
/// segment is sorted instead. Where `x` holds the results of an earlier launch, `origins` holds their indices.
#[gpu_kernel(
    block = (THREADS, 1),
    // With one block on a multiprocessor, it takes a quarter longer.
    min_blocks = 2,
    domain = (x.width().div_ceil(SEGMENT) * THREADS, x.height()),
    instances(T = [u32, i32, f32, F16, Bf16])
)]
pub(super) fn top_k<T: Ranked>(
    block: ThreadBlock,
    k: usize,
    x: Slice2<T>,
    origins: Slice2<u32>,
    values: Scatter2<T>,
    indices: Scatter2<u32>,
    #[shared] kept: Shared<[[u32; 2]; MOST_KEPT]>,
) {
    let (segment, row) = (block.index().x, block.index().y);
    let (start, x) = (segment * SEGMENT, x.row(row));
    let (first, wanted) = (start + block.rank() * OWN, k.min(x.len() - start) as u32);
    // What lies past the end has the least rank and comes last, so it is never kept.
    let own = x.get(first..).unwrap_or_default();
    let ranks: [u32; OWN] = core::array::from_fn(|at| own.get(at).map_or(0, |x| x.rank()));

    let mut least = 0;
    for bit in (0..8 * size_of::<T>()).rev() {
        let tried = least | 1 << bit;
        let reaching = block.sum(count(&ranks, |rank| rank >= tried));
        least = if reaching >= wanted { tried } else { least };
        if reaching == wanted {
            break;
        }
    }

    let counts = [count(&ranks, |rank| rank > least), count(&ranks, |rank| rank == least)];
    let ([mut above, mut level], [all_above, _]) =
        block.exclusive_scan_and_total(counts, [0; 2], |[a, b], [c, d]| [a + c, b + d]);
    let ties = wanted - all_above;
    for (at, rank) in ranks.into_iter().enumerate() {
        if rank > least || (rank == least && level < ties) {
            kept[(above + level.min(ties)) as usize].set([rank, (first + at) as u32]);
        }
        (above, level) = (above + u32::from(rank > least), level + u32::from(rank == least));
    }
    block.sync();

    let kept = &kept.as_slots()[..wanted as usize];
    for at in (block.rank()..kept.len()).step_by(THREADS) {
        let [rank, from] = kept[at].get();
        let comes_before =
            |[other, theirs]: [u32; 2]| other > rank || (other == rank && theirs < from);
        let to = match x.len() {
            ..=SEGMENT => kept.iter().filter(|other| comes_before(other.get())).count(),
            _ => segment * k + at,
        };
        values[(to, row)].set(x[from as usize]);
        indices[(to, row)].set(origins.get((from as usize, row)).copied().unwrap_or(from));
    }
}

#[inline(always)]
fn count(ranks: &[u32; OWN], test: impl Fn(u32) -> bool) -> u32 {
    ranks.iter().map(|&rank| u32::from(test(rank))).sum()
}
