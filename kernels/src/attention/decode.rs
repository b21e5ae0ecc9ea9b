//! Attention of one new token of each sequence, over keys and values that lie in pages.
//!
//! The query heads that share keys are the rows of one tile. Runs of 16 tokens are dealt out in turn to the
//! warps of one or more blocks, and each warp fetches its own. Where there are several blocks, a second
//! kernel merges what they have found.

use super::rows::{SharedRows, pitch};
use super::softmax::{Softmax, scale_rows};
use warpfit::mma::{Half, Left, Octet, Right, Sums};
use warpfit::prelude::*;
use warpfit::{Bf16, F16, Pair, Slot};

pub(super) const WARPS: usize = 4;
const THREADS: usize = 32 * WARPS;
/// The tokens in a run, and the most query heads that a block takes.
pub(super) const RUN: usize = 16;
const STAGES: usize = 2;
/// The queries, then for each warp and stage a run of keys and one of values.
const ROWS: usize = RUN + WARPS * STAGES * 2 * RUN;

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

/// A row of `partial` is a head's outputs from one split, and then the log2 of its total weight.
#[gpu_kernel(
    instances(T = [F16, Bf16], SIZE = [64, 128]),
    targets(sm_80),
    block = (THREADS, 1, 1),
    domain = (sizes.splits as usize * THREADS, keys.height() * (sizes.group as usize).div_ceil(RUN), q.depth()),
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
    #[shared] merged: Shared<[[[f32; 2]; 68]; RUN]>,
    #[shared] of_warps: Shared<[[[f32; RUN]; WARPS]; 2]>,
) {
    let (sequence, tiles) = (block.index().z, sizes.group.div_ceil(RUN as u32));
    let (shared_head, tile) =
        ((block.index().y as u32 / tiles) as usize, (block.index().y as u32 % tiles) as usize);
    let first_head = shared_head * sizes.group as usize + tile * RUN;
    let heads = (sizes.group as usize - tile * RUN).min(RUN);
    let cache = Cache {
        sizes,
        keys,
        values,
        head: shared_head,
        pages: pages.row(sequence),
        len: lengths[sequence],
    };
    let queries = q.plane(sequence).window((0, first_head), (SIZE / 8, heads));
    let merger = Merger { block, heads, merged, of_warps };
    if const { SIZE == 64 } {
        merger.add(cache.attend::<SIZE, 4>(block, queries, memory.as_slots()));
    } else {
        merger.add(cache.attend::<SIZE, 8>(block, queries, memory.as_slots()));
    }

    for at in (block.rank()..heads * SIZE / 2).step_by(THREADS) {
        let (pair, row) = (at % (SIZE / 2), at / (SIZE / 2));
        let ((offset, total), sums) = (merger.weight(row), merged[row][pair].get());
        let outputs = sums.map(|sum| if total == 0.0 { 0.0 } else { sum / total });
        if sizes.splits == 1 {
            out[(pair, first_head + row, sequence)].set(Pair::from_f32(outputs));
        } else {
            let (own, split) =
                (partial.plane(sequence * q.height() + first_head + row), block.index().x);
            own.set_run((2 * pair, split), outputs);
            if pair == 0 {
                own[(SIZE, split)].set(offset + total.log2());
            }
        }
    }
}

/// One head of one sequence.
struct Cache<'a, T> {
    sizes: Decoding,
    keys: Slice3<'a, Octet<T>>,
    values: Slice3<'a, Octet<T>>,
    head: usize,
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
        let stage = |stage: usize| {
            [1, 2].map(|part| rows((warp.index() * STAGES + stage % STAGES) * 2 + part))
        };
        let (first, stride) =
            ((block.index().x * WARPS + warp.index()) as u32, self.sizes.splits * WARPS as u32);
        for at in (block.rank()..RUN * SIZE / 8).step_by(THREADS) {
            let (x, y) = (at % (SIZE / 8), at / (SIZE / 8));
            block.start_copy(&q[y.min(q.height() - 1)][x], rows(0).octet(x, y));
        }
        block.commit_copies();
        let starts = [self.start(first), self.start(first + stride)];
        self.fetch(block, starts[0], stage(0));
        self.fetch(block, starts[1], stage(1));
        block.wait_for_copies::<STAGES>();
        block.sync();
        let queries: [Left<T>; TILES] =
            core::array::from_fn(|depth| Left::load(warp, rows(0).tile(warp, (depth, 0))));

        let (mut softmax, mut outputs) = (Softmax::new(), [Sums::default(); TILES]);
        let (mut run, mut turn) = (first, 0);
        while run < self.len.div_ceil(RUN as u32) {
            // The page is looked up while this run is on its way.
            let (later, [keys, values]) = (self.start(run + STAGES as u32 * stride), stage(turn));
            block.wait_for_copies::<{ STAGES - 1 }>();
            warp.sync();
            let mut scores = Sums::default();
            for (depth, &queries) in queries.iter().enumerate() {
                scores.add_product(warp, queries, keys.transposed(warp, (depth, 0)));
            }
            let left = self.len - run * RUN as u32;
            let mut weights =
                [scores.map(
                    warp,
                    |(x, _), score| if (x as u32) < left { score } else { f32::NEG_INFINITY },
                )];
            scale_rows(&mut outputs, softmax.weigh(warp, self.sizes.scale, &mut weights));
            let weights = weights[0].to_left();
            for (across, outputs) in outputs.iter_mut().enumerate() {
                outputs.add_product(
                    warp,
                    weights,
                    Right::load(warp, values.tile(warp, (across, 0))),
                );
            }
            warp.sync();
            self.fetch(block, later, [keys, values]);
            (run, turn) = (run + stride, turn ^ 1);
        }
        (softmax, outputs)
    }

    /// A run's first slot in the cache, and how many of its tokens the sequence has.
    #[inline(always)]
    fn start(&self, run: u32) -> Option<(usize, usize)> {
        (run < self.len.div_ceil(RUN as u32)).then(|| {
            let each = self.sizes.runs_per_page;
            let in_cache =
                self.pages[(run / each) as usize] as usize * each as usize + (run % each) as usize;
            (in_cache * RUN, ((self.len - run * RUN as u32) as usize).min(RUN))
        })
    }

    /// The last token stands in for those past it, whose slots may hold anything.
    #[inline(always)]
    fn fetch<const SIZE: usize>(
        &self,
        block: ThreadBlock,
        start: Option<(usize, usize)>,
        [keys, values]: [SharedRows<T, SIZE>; 2],
    ) {
        if let Some((first, tokens)) = start {
            let (lane, width) = (block.warp().lane(), SIZE / 8);
            for turn in 0..RUN * width / 32 {
                let (x, y) = (lane % width, lane / width + turn * (32 / width));
                let place = (x, self.head, first + y.min(tokens - 1));
                block.start_copy(&self.keys[place], keys.octet(x, y));
                block.start_copy(&self.values[place], values.octet(x, y));
            }
        }
        block.commit_copies();
    }
}

/// Adds up the outputs of a block's warps.
struct Merger<'a> {
    block: ThreadBlock<'a>,
    heads: usize,
    /// Pairs of each head's outputs. The spare ones spread the rows over the banks.
    merged: Shared<'a, [[[f32; 2]; 68]; RUN]>,
    /// Each warp's offsets, and its totals.
    of_warps: Shared<'a, [[[f32; RUN]; WARPS]; 2]>,
}

impl Merger<'_> {
    /// The warps take turns, so that the order of the sums never changes.
    #[inline(always)]
    fn add<const TILES: usize>(&self, (softmax, outputs): (Softmax, [Sums; TILES])) {
        let (warp, own) = (self.block.warp(), self.block.warp().index());
        softmax.offset.each(warp, |row, offset| self.of_warps[0][own][row].set(offset));
        softmax.total.each(warp, |row, total| self.of_warps[1][own][row].set(total));
        self.block.sync();
        let factor = Sums::default().map(warp, |(_, row), _| {
            (self.of_warps[0][own][row].get() - self.weight(row).0).exp2()
        });
        for turn in 0..WARPS {
            if turn == own {
                for (across, sums) in outputs.iter().enumerate() {
                    for (((x, row), sums), (_, [factor, _])) in
                        sums.pairs(warp).into_iter().zip(factor.pairs(warp))
                    {
                        let slot = &self.merged[row][8 * across + x / 2];
                        if row < self.heads {
                            let [a, b] = if turn == 0 { [0.0; 2] } else { slot.get() };
                            slot.set([a + sums[0] * factor, b + sums[1] * factor]);
                        }
                    }
                }
            }
            self.block.sync();
        }
    }

    /// A head's offset for the whole block, and its total weight with that.
    #[inline(always)]
    fn weight(&self, row: usize) -> (f32, f32) {
        let of = |part: usize, warp: usize| self.of_warps[part][warp][row].get();
        let offset = (0..WARPS).fold(f32::MIN, |most, warp| most.max(of(0, warp)));
        (offset, (0..WARPS).map(|warp| of(1, warp) * (of(0, warp) - offset).exp2()).sum())
    }
}

/// The most blocks that share a sequence's tokens: one for each lane of the warp that merges them.
pub(super) const MOST_SPLITS: usize = 32;

/// A warp takes 32 pairs of a head's outputs.
#[gpu_kernel(
    instances(T = [F16, Bf16]),
    targets(sm_80),
    block = (32, 1, 1),
    domain = out.shape(),
    requires(partial.height() <= MOST_SPLITS),
    fast_math
)]
pub(super) fn merge_splits<T: Half>(
    block: ThreadBlock,
    #[index] (x, head, sequence): (usize, usize, usize),
    partial: Slice3<f32>,
    out: Scatter3<Pair<T>>,
) {
    let (warp, own) = (block.warp(), partial.plane(sequence * out.height() + head));
    // All the loads come first, so that they take the time of one.
    let log = own.get((2 * out.width(), warp.lane())).copied().unwrap_or(f32::NEG_INFINITY);
    let own = own.cast::<[f32; 2]>().expect("its rows are whole pairs");
    let mut parts = [[0.0; 2]; MOST_SPLITS];
    for (split, part) in parts.iter_mut().enumerate() {
        *part = own.get((x, split)).copied().unwrap_or_default();
    }
    let weight = (log - warp.reduce(log, f32::max).max(f32::MIN)).exp2();
    let (total, mut sums) = (warp.sum(weight), [0.0; 2]);
    for (split, [a, b]) in parts.into_iter().enumerate() {
        let weight = warp.shuffle(weight, split);
        sums = [sums[0] + weight * a, sums[1] + weight * b];
    }
    out[(x, head, sequence)]
        .set(Pair::from_f32(sums.map(|sum| if total == 0.0 { 0.0 } else { sum / total })));
}
