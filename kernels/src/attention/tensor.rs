//! Attention on the warps' tensor cores, from sm_80 on.
//!
//! Each of four warps takes 32 queries. The next step's keys and values arrive while this step's are used.

use super::problem::Problem;
use super::rows::{SharedRows, pitch};
use super::softmax::{Softmax, must_follow, scale_rows};
use crate::tiles::store;
use warpfit::mma::{Half, Left, Octet, Right, Sums};
use warpfit::prelude::*;
use warpfit::{Bf16, F16, Slot};

const THREADS: usize = 128;
/// The queries that a block takes.
const QUERIES: usize = 128;

/// The keys that it takes at a time. With more, their scores and the outputs would not fit the registers.
const fn keys(head_size: usize) -> usize {
    4096 / head_size
}

/// The queries, and then two stages of keys and values.
const fn rows(head_size: usize) -> usize {
    QUERIES + 4 * keys(head_size)
}

#[gpu_kernel(
    instances(T = [F16, Bf16], SIZE = [64, 128]),
    targets(sm_80),
    block = (THREADS, 1),
    domain = (q.depth() * THREADS, q.height().div_ceil(QUERIES)),
    fast_math,
    deny(local_memory)
)]
pub(super) fn attention_tensor<T: Half, const SIZE: usize>(
    block: ThreadBlock,
    problem: Problem,
    q: Slice3<Octet<T>>,
    k: Slice3<Octet<T>>,
    v: Slice3<Octet<T>>,
    out: Scatter3<T>,
    #[shared(len = rows(SIZE) * pitch(SIZE))] memory: Shared<[Octet<T>]>,
) {
    let head = block.index().x;
    let shared_head = (head as u32 / problem.group) as usize;
    let work = Work::<T, SIZE> {
        block,
        problem,
        // Under a causal mask the last queries take longest, so those of all heads start first.
        first: (block.grid_size().y - 1 - block.index().y) * QUERIES,
        k: k.plane(shared_head),
        v: v.plane(shared_head),
        memory: &memory.as_slots()[..rows(SIZE) * pitch(SIZE)],
    };
    if const { SIZE == 64 } {
        work.attend::<4, { keys(64) / 16 }>(q.plane(head), out.plane(head));
    } else {
        work.attend::<8, { keys(128) / 16 }>(q.plane(head), out.plane(head));
    }
}

/// One block's share. Below, `TILES` is a sixteenth of `SIZE`, and `KEY_TILES` of a step's keys.
struct Work<'a, T, const SIZE: usize> {
    block: ThreadBlock<'a>,
    problem: Problem,
    /// Its first query.
    first: usize,
    k: Slice2<'a, Octet<T>>,
    v: Slice2<'a, Octet<T>>,
    memory: &'a [Slot<Octet<T>>],
}

/// What a warp has so far, for each of its two tiles of queries.
type Results<const TILES: usize> = ([Softmax; 2], [[Sums; TILES]; 2]);

#[expect(clippy::needless_range_loop, reason = "each index is a tile's place in several arrays")]
impl<'a, T: Half, const SIZE: usize> Work<'a, T, SIZE> {
    const KEYS: usize = keys(SIZE);

    /// It goes from the last keys to the first. Only the last steps need a mask.
    #[inline(always)]
    fn attend<const TILES: usize, const KEY_TILES: usize>(
        &self,
        q: Slice2<Octet<T>>,
        out: Scatter2<T>,
    ) {
        let (warp, seen_by) = (self.block.warp(), |query| self.problem.seen_by(query as u32));
        let steps = seen_by(self.first + QUERIES - 1).div_ceil(Self::KEYS as u32);
        let unmasked = seen_by(self.first) / Self::KEYS as u32;
        if let Some(last) = steps.checked_sub(1) {
            let ([keys, values], first) = (self.stage(last), last as usize * Self::KEYS);
            self.fetch(q, self.first, self.queries(), QUERIES);
            self.fetch(self.k, first, keys, Self::KEYS);
            self.fetch(self.v, first, values, Self::KEYS);
            self.block.commit_copies();
        }
        let mut results = ([Softmax::new(); 2], [[Sums::default(); TILES]; 2]);
        for step in (unmasked..steps).rev() {
            self.step::<TILES, KEY_TILES, true>(step, &mut results);
        }
        for step in (0..unmasked).rev() {
            self.step::<TILES, KEY_TILES, false>(step, &mut results);
        }
        for (down, (softmax, outputs)) in results.0.iter().zip(&mut results.1).enumerate() {
            scale_rows(outputs, Some(softmax.normaliser(warp)));
            for (across, &sums) in outputs.iter().enumerate() {
                store(warp, sums, out, (16 * across, self.query(down)));
            }
        }
    }

    #[inline(always)]
    fn step<const TILES: usize, const KEY_TILES: usize, const MASKS: bool>(
        &self,
        step: u32,
        (softmax, outputs): &mut Results<TILES>,
    ) {
        let (block, warp, scale) = (self.block, self.block.warp(), self.problem.scale);
        block.wait_for_copies::<0>();
        block.sync();
        if let Some(next) = step.checked_sub(1) {
            let whole = |of: Slice2<'a, _>| {
                of.window((0, next as usize * Self::KEYS), (SIZE / 8, Self::KEYS))
            };
            let [keys, values] = self.stage(next);
            self.fetch(whole(self.k), 0, keys, Self::KEYS);
            self.fetch(whole(self.v), 0, values, Self::KEYS);
        }
        block.commit_copies();

        let [keys, values] = self.stage(step);
        let mut scores = [[Sums::default(); KEY_TILES]; 2];
        for depth in 0..TILES {
            let left = |down| {
                Left::load(warp, self.queries().tile(warp, (depth, 2 * warp.index() + down)))
            };
            let left = [left(0), left(1)];
            for across in 0..KEY_TILES {
                let right = keys.transposed(warp, (depth, across));
                scores[0][across].add_product(warp, left[0], right);
                scores[1][across].add_product(warp, left[1], right);
            }
        }
        for down in 0..if MASKS { 2 } else { 0 } {
            self.problem.mask(
                warp,
                &mut scores[down],
                (step * Self::KEYS as u32, self.query(down) as u32),
            );
        }
        let growth = softmax[0].growth(scale, &scores[0]);
        if must_follow(warp, growth.zip(softmax[1].growth(scale, &scores[1]), f32::max)) {
            scale_rows(&mut outputs[0], Some(softmax[0].follow(warp, scale, &scores[0])));
            scale_rows(&mut outputs[1], Some(softmax[1].follow(warp, scale, &scores[1])));
        }
        softmax[0].weigh(scale, &mut scores[0]);
        softmax[1].weigh(scale, &mut scores[1]);
        for depth in 0..KEY_TILES {
            let left = [scores[0][depth].to_left(), scores[1][depth].to_left()];
            for across in 0..TILES {
                let right = Right::load(warp, values.tile(warp, (across, depth)));
                outputs[0][across].add_product(warp, left[0], right);
                outputs[1][across].add_product(warp, left[1], right);
            }
        }
    }

    /// The first query of one of this warp's tiles.
    #[inline(always)]
    fn query(&self, down: usize) -> usize {
        self.first + 32 * self.block.warp().index() + 16 * down
    }

    #[inline(always)]
    fn queries(&self) -> SharedRows<'a, T, SIZE> {
        SharedRows::of(self.memory, 0, QUERIES)
    }

    /// Where a step's keys and values are.
    #[inline(always)]
    fn stage(&self, step: u32) -> [SharedRows<'a, T, SIZE>; 2] {
        let rows = |first| SharedRows::of(self.memory, first, Self::KEYS);
        let first = QUERIES + step as usize % 2 * 2 * Self::KEYS;
        [rows(first), rows(first + Self::KEYS)]
    }

    /// Starts to copy `count` rows, from the `first` on. The last row stands in for any past the end: its
    /// weight there is zero, and it holds no NaN that the result would not have anyway.
    #[inline(always)]
    fn fetch(&self, from: Slice2<Octet<T>>, first: usize, to: SharedRows<T, SIZE>, count: usize) {
        // Eight threads share a row, so each has few rows whose addresses it must work out.
        let (x, y) = (self.block.rank() % 8, self.block.rank() / 8);
        let Some(last) = from.height().checked_sub(1) else { return };
        let from = from.window((0, 0), (SIZE / 8, from.height()));
        for row in (0..count * 8 / THREADS).map(|turn| y + turn * (THREADS / 8)) {
            for x in (0..SIZE / 64).map(|turn| x + 8 * turn) {
                self.block.start_copy(&from[(first + row).min(last)][x], to.octet(x, row));
            }
        }
    }
}
