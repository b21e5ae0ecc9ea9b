//! Attention of one new token of each sequence, over keys and values that lie in pages.
//!
//! The query heads that share keys are the rows of one tile. Runs of 16 tokens are dealt out in turn to the
//! warps of one or more blocks, and each warp fetches its own. Where there are several blocks, a second
//! kernel merges what they have found.

use super::rows::{SharedRows, pitch};
use super::softmax::{Softmax, scale_rows};
use warpfit::mma::{Half, Left, Octet, Packet, Right, Sums};
use warpfit::prelude::*;
use warpfit::{Bf16, F16, Pair, Slot};

pub(super) const WARPS: usize = 8;
const THREADS: usize = 32 * WARPS;
/// The tokens in a run, and the most query heads that a block takes.
pub(super) const RUN: usize = 16;
/// The queries, then for each warp a run of keys and one of values. Each is fetched while the other is in use.
const ROWS: usize = RUN + WARPS * 2 * RUN;

#[derive(Clone, Copy, DeviceCopy)]
pub(super) struct Decoding {
    /// Query heads to each head of keys and values.
    pub group: u32,
    pub runs_per_page: u32,
    /// The blocks that share a sequence's tokens.
    pub splits: u32,
    /// The factor of the scores, times log2(e).
    pub scale: f32,
}

/// `keys` and `values` have a plane for each head. Blocks that read the same tokens start together.
///
/// A row of `partial` is a head's outputs from one split, then the log2 of its total weight, and three spare.
#[gpu_kernel(
    instances(T = [F16, Bf16], SIZE = [64, 128]),
    targets(sm_80),
    block = (THREADS, 1, 1),
    domain = (keys.depth() * (sizes.group as usize).div_ceil(RUN) * THREADS, sizes.splits as usize, q.depth()),
    fast_math,
    deny(local_memory)
)]
pub(super) fn decode<T: Half, const SIZE: usize>(
    block: ThreadBlock,
    sizes: Decoding,
    q: Slice3<Octet<T>>,
    keys: Slice3<Octet<T>>,
    values: Slice3<Octet<T>>,
    pages: Slice2<u32>,
    lengths: &[u32],
    out: Scatter3<Pair<T>>,
    partial: Scatter3<f32>,
    #[shared(len = ROWS * pitch(SIZE))] memory: Shared<[Octet<T>]>,
    #[shared] shares: Shared<Shares>,
    #[shared] weights: Shared<Weights>,
) {
    let (sequence, tiles) = (block.index().z, sizes.group.div_ceil(RUN as u32));
    let (pages, len) = (pages.row(sequence), lengths[sequence]);
    let (shared_head, tile) =
        ((block.index().x as u32 / tiles) as usize, (block.index().x as u32 % tiles) as usize);
    let first_head = shared_head * sizes.group as usize + tile * RUN;
    let heads = (sizes.group as usize - tile * RUN).min(RUN);
    let [keys, values] =
        [keys, values].map(|all| all.plane(shared_head).window((0, 0), (SIZE / 8, keys.height())));
    let cache = Cache { sizes, keys, values, pages, len };
    let queries = q.plane(sequence).window((0, first_head), (SIZE / 8, heads));
    let (merger, split) = (Merger { block, heads, shares, weights }, block.index().y);
    let store = |row: usize, pair: usize, outputs: [f32; 2], log_of_weight: f32| {
        if sizes.splits == 1 {
            out[(pair, first_head + row, sequence)].set(Pair::from_f32(outputs));
        } else {
            let own = partial.plane(sequence * q.height() + first_head + row);
            own.set_run((2 * pair, split), outputs);
            if pair == 0 {
                own[(SIZE, split)].set(log_of_weight);
            }
        }
    };
    if const { SIZE == 64 } {
        merger.merge(cache.attend::<SIZE, 4>(block, queries, memory.as_slots()), store);
    } else {
        merger.merge(cache.attend::<SIZE, 8>(block, queries, memory.as_slots()), store);
    }
}

/// One head of one sequence.
struct Cache<'a, T> {
    sizes: Decoding,
    keys: Slice2<'a, Octet<T>>,
    values: Slice2<'a, Octet<T>>,
    pages: &'a [u32],
    len: u32,
}

impl<T: Half> Cache<'_, T> {
    /// This warp's share. `TILES` is a sixteenth of `SIZE`.
    #[inline(always)]
    fn attend<const SIZE: usize, const TILES: usize>(
        &self,
        block: ThreadBlock,
        q: Slice2<Octet<T>>,
        memory: &[Slot<Octet<T>>],
    ) -> (Softmax, [Sums; TILES]) {
        let (warp, memory) = (block.warp(), &memory[..ROWS * pitch(SIZE)]);
        let rows = |number: usize| SharedRows::<T, SIZE>::of(memory, number * RUN, RUN);
        let [keys, values] = [1, 2].map(|part| rows(2 * warp.index() + part));
        let (mut run, stride) =
            ((block.index().y * WARPS + warp.index()) as u32, self.sizes.splits * WARPS as u32);
        let (page, mut next_page) = (self.page(run), self.page(run + stride));
        if block.rank() < RUN * SIZE / 8 {
            let (x, y) = (block.rank() % (SIZE / 8), block.rank() / (SIZE / 8));
            block.start_copy(&q[y.min(q.height() - 1)][x], rows(0).octet(x, y));
        }
        block.commit_copies();
        let slots = self.slots(run, page);
        fetch(block, self.keys, slots, keys);
        fetch(block, self.values, slots, values);
        block.wait_for_copies::<2>();
        block.sync();
        let queries: [Left<T>; TILES] =
            core::array::from_fn(|depth| Left::load(warp, rows(0).tile(warp, (depth, 0))));

        let (mut softmax, mut outputs) = (Softmax::new(), [Sums::default(); TILES]);
        while run < self.len.div_ceil(RUN as u32) {
            let next = self.slots(run + stride, next_page);
            next_page = self.page(run + 2 * stride);
            block.wait_for_copies::<1>();
            warp.sync();
            let mut scores = Sums::default();
            for (depth, &queries) in queries.iter().enumerate() {
                scores.add_product(warp, queries, keys.transposed(warp, (depth, 0)));
            }
            warp.sync();
            fetch(block, self.keys, next, keys);
            let left = self.len - run * RUN as u32;
            let mut weights =
                [scores.map(
                    warp,
                    |(x, _), score| if (x as u32) < left { score } else { f32::NEG_INFINITY },
                )];
            scale_rows(&mut outputs, softmax.advance(warp, self.sizes.scale, &mut weights));
            let weights = weights[0].to_left();
            block.wait_for_copies::<1>();
            warp.sync();
            for (across, outputs) in outputs.iter_mut().enumerate() {
                outputs.add_product(
                    warp,
                    weights,
                    Right::load(warp, values.tile(warp, (across, 0))),
                );
            }
            warp.sync();
            fetch(block, self.values, next, values);
            run += stride;
        }
        (softmax, outputs)
    }

    /// The page that a run is in. It does not go by the length, so that both are loaded at once.
    #[inline(always)]
    fn page(&self, run: u32) -> Option<u32> {
        self.pages.get((run / self.sizes.runs_per_page) as usize).copied()
    }

    /// Where a run's tokens lie, unless it is past the end.
    #[inline(always)]
    fn slots(&self, run: u32, page: Option<u32>) -> Option<Slots> {
        (run < self.len.div_ceil(RUN as u32)).then(|| {
            let page = page.expect("a sequence is longer than its row of pages");
            let each = self.sizes.runs_per_page;
            Slots {
                first: (page as usize * each as usize + (run % each) as usize) * RUN,
                last: (self.len - 1 - run * RUN as u32).min(RUN as u32 - 1),
            }
        })
    }
}

#[derive(Clone, Copy)]
struct Slots {
    first: usize,
    /// It counts from the first.
    last: u32,
}

/// Starts a group of copies. The last token stands in for those past it, whose slots may hold anything.
#[inline(always)]
fn fetch<T: Half, const SIZE: usize>(
    block: ThreadBlock,
    pool: Slice2<Octet<T>>,
    slots: Option<Slots>,
    to: SharedRows<T, SIZE>,
) {
    if let Some(Slots { first, last }) = slots {
        let (from, lane) =
            (pool.window((0, first), (SIZE / 8, last as usize + 1)), block.warp().lane());
        // Eight lanes share a token, so each has few whose addresses it must work out.
        for y in (0..RUN / 4).map(|turn| lane / 8 + 4 * turn) {
            let from = from.row((y as u32).min(last) as usize);
            for x in (0..SIZE / 64).map(|turn| lane % 8 + 8 * turn) {
                block.start_copy(&from[x], to.octet(x, y));
            }
        }
    }
    block.commit_copies();
}

/// The pairs in the larger head. A thread merges one, so a round takes several heads.
const PAIRS: usize = 64;
const ROUND: usize = THREADS / PAIRS;

/// Each warp's pairs of outputs, for a round's heads. The spare ones spread the rows over the banks.
type Shares = [[[[f32; 2]; PAIRS + 4]; ROUND]; WARPS];
/// Each warp's offsets, and its totals.
type Weights = [[[f32; RUN]; WARPS]; 2];

/// Adds up the outputs of a block's warps.
struct Merger<'a> {
    block: ThreadBlock<'a>,
    heads: usize,
    shares: Shared<'a, Shares>,
    weights: Shared<'a, Weights>,
}

impl Merger<'_> {
    /// `store` takes a head's row, the number of a pair, its outputs, and the log2 of the head's weight.
    #[inline(always)]
    fn merge<const TILES: usize>(
        &self,
        (softmax, outputs): (Softmax, [Sums; TILES]),
        store: impl Fn(usize, usize, [f32; 2], f32),
    ) {
        let (warp, own) = (self.block.warp(), self.block.warp().index());
        softmax.offset.each(warp, |row, offset| self.weights[0][own][row].set(offset));
        softmax.total(warp).each(warp, |row, total| self.weights[1][own][row].set(total));
        for round in 0..self.heads.div_ceil(ROUND) {
            if round > 0 {
                self.block.sync();
            }
            for (across, sums) in outputs.iter().enumerate() {
                for ((x, row), sums) in sums.pairs(warp) {
                    if row / ROUND == round {
                        self.shares[own][row % ROUND][8 * across + x / 2].set(sums);
                    }
                }
            }
            self.block.sync();
            let (place, pair) = (self.block.rank() / PAIRS, self.block.rank() % PAIRS);
            let row = round * ROUND + place;
            if row < self.heads && pair < 8 * TILES {
                let (factors, log_of_weight) = self.factors(row);
                let mut sums = [0.0; 2];
                for (other, factor) in factors.into_iter().enumerate() {
                    let [a, b] = self.shares[other][place][pair].get();
                    sums = [sums[0] + a * factor, sums[1] + b * factor];
                }
                store(row, pair, sums, log_of_weight);
            }
        }
    }

    /// The factor of each warp's outputs for a head, and the log2 of that head's weight.
    #[inline(always)]
    fn factors(&self, row: usize) -> ([f32; WARPS], f32) {
        let of = |part: usize, warp: usize| self.weights[part][warp][row].get();
        let offset = (0..WARPS).fold(f32::MIN, |most, warp| most.max(of(0, warp)));
        let factors: [f32; WARPS] = core::array::from_fn(|warp| (of(0, warp) - offset).exp2());
        let total: f32 = (0..WARPS).map(|warp| of(1, warp) * factors[warp]).sum();
        let normaliser = if total == 0.0 { 0.0 } else { total.recip() };
        (factors.map(|factor| factor * normaliser), offset + total.log2())
    }
}

/// The most blocks that share a sequence's tokens: one for each lane of the warp that merges them.
pub(super) const MOST_SPLITS: usize = 32;

/// A warp takes two pairs of a head's outputs, and each of its lanes one split's.
#[gpu_kernel(
    instances(T = [F16, Bf16]),
    targets(sm_80),
    block = (256, 1, 1),
    domain = (out.width() / 2 * Warp::SIZE, out.height(), out.depth()),
    requires(partial.height() <= MOST_SPLITS),
    fast_math
)]
pub(super) fn merge_splits<T: Half>(
    block: ThreadBlock,
    #[index] (x, head, sequence): (usize, usize, usize),
    partial: Slice3<Packet<f32, 4>>,
    out: Scatter3<Pair<T>>,
) {
    let (warp, quad) = (block.warp(), x / Warp::SIZE);
    let own = partial.plane(sequence * out.height() + head);
    let log = own.get((out.width() / 2, warp.lane())).map_or(f32::NEG_INFINITY, |last| last.0[0]);
    let part = own.get((quad, warp.lane())).map_or([0.0; 4], |part| part.0);
    let weight = (log - warp.reduce(log, f32::max).max(f32::MIN)).exp2();
    let total = warp.sum(weight);
    let [a, b, c, d] = part.map(|part| warp.sum(weight * part));
    if warp.lane() < 2 {
        let sums = if warp.lane() == 0 { [a, b] } else { [c, d] };
        let outputs = sums.map(|sum| if total == 0.0 { 0.0 } else { sum / total });
        out[(2 * quad + warp.lane(), head, sequence)].set(Pair::from_f32(outputs));
    }
}
