//! Attention in Hopper's pipelines.
//!
//! Each of two consumers takes 64 queries. While one works out its weights, the other's products run, and
//! so does its own product of the last weights and their values.

use super::problem::Problem;
use super::softmax::{Softmax, scale_rows, to_left};
use warpfit::mma::{Half, Sums};
use warpfit::pipeline::{Pipeline, Producer, Roles, Sink3, Source3, Tile, Warpgroup};
use warpfit::prelude::*;
use warpfit::{Bf16, F16};

const THREADS: usize = 3 * Warpgroup::SIZE;
/// The queries that a block takes at a time, and the keys.
const QUERIES: usize = 128;
const KEYS: usize = 128;

/// A tile for each consumer.
type Queries<T, const SIZE: usize> = [Tile<T, SIZE, 64>; 2];

macro_rules! kernels {
    ($($name:ident: $size:literal;)*) => {$(
        #[gpu_kernel(
            instances(T = [F16, Bf16]),
            targets(sm_90a),
            block = THREADS,
            persistent,
            domain = q.height().div_ceil(2 * QUERIES) * q.depth() * THREADS,
            fast_math,
            deny(local_memory)
        )]
        pub(super) fn $name<T: Half>(
            block: ThreadBlock,
            #[roles] roles: Roles,
            problem: Problem,
            #[bulk] q: Source3<T>,
            #[bulk] k: Source3<T>,
            #[bulk] v: Source3<T>,
            #[bulk] out: Sink3<T>,
            #[shared] queries: Pipeline<[Queries<T, $size>; 1]>,
            #[shared] keys: Pipeline<[Tile<T, $size, KEYS>; 2]>,
            #[shared] values: Pipeline<[Tile<T, $size, KEYS>; 2]>,
            #[shared] outputs: &Queries<T, $size>,
        ) {
            let work = Work { problem, queries: &queries, keys: &keys, values: &values };
            let jobs = || jobs(block, problem, q.shape()[2] as u32);
            roles.split(
                |mut producer| {
                    for job in jobs() {
                        work.fetch(&mut producer, job, [q, k, v]);
                    }
                },
                |group| {
                    let own = &outputs[group.index() % 2];
                    for job in jobs() {
                        work.attend::<{ $size / 16 }>(group, job, own);
                        out.store(group, own, (0, job.first as usize + 64 * group.index(), job.head as usize));
                    }
                },
            );
        }
    )*};
}
kernels! {
    hopper_64: 64;
    hopper_128: 128;
}

/// A tile of queries.
#[derive(Clone, Copy)]
struct Job {
    first: u32,
    head: u32,
    /// The last tile of keys that any of them sees. It is done first, since only the last ones need a mask.
    last_step: u32,
}

/// A block takes tiles in pairs, from both ends of a head. Under a causal mask all pairs take the same time.
#[inline(always)]
fn jobs(block: ThreadBlock, problem: Problem, heads: u32) -> impl Iterator<Item = Job> {
    let tiles = problem.queries.div_ceil(QUERIES as u32);
    let (pairs, mut pair, mut is_second) = (tiles.div_ceil(2), block.index().x as u32, false);
    core::iter::from_fn(move || {
        let (head, early) = (Some(pair / pairs).filter(|&head| head < heads)?, pair % pairs);
        let late = tiles - 1 - early;
        let first = if is_second { early } else { late } * QUERIES as u32;
        is_second = !is_second && early != late;
        pair += if is_second { 0 } else { block.grid_size().x as u32 };
        let last_step = problem.seen_by(first + QUERIES as u32 - 1).saturating_sub(1) / KEYS as u32;
        Some(Job { first, head, last_step })
    })
}

struct Work<'a, T, const SIZE: usize> {
    problem: Problem,
    queries: &'a Pipeline<'a, [Queries<T, SIZE>; 1]>,
    keys: &'a Pipeline<'a, [Tile<T, SIZE, KEYS>; 2]>,
    values: &'a Pipeline<'a, [Tile<T, SIZE, KEYS>; 2]>,
}

impl<T: Half, const SIZE: usize> Work<'_, T, SIZE> {
    /// In the order of use: each tile of keys comes before the values of the one before it.
    #[inline(always)]
    fn fetch(&self, producer: &mut Producer, job: Job, [q, k, v]: [Source3<T>; 3]) {
        let shared_head = (job.head / self.problem.group) as usize;
        let fill = |producer: &mut Producer,
                    stages: &Pipeline<[Tile<T, SIZE, KEYS>; 2]>,
                    from,
                    step: u32| {
            let stage = stages.acquire(producer);
            stage.load(&stage, from, (0, step as usize * KEYS, shared_head));
        };
        fill(producer, self.keys, k, job.last_step);
        let stage = self.queries.acquire(producer);
        for (tile, first) in stage.iter().zip([job.first, job.first + 64]) {
            stage.load(tile, q, (0, first as usize, job.head as usize));
        }
        drop(stage);
        for step in (0..job.last_step).rev() {
            fill(producer, self.keys, k, step);
            fill(producer, self.values, v, step + 1);
        }
        fill(producer, self.values, v, 0);
    }

    /// Leaves a consumer's outputs in its tile. `TILES` is a sixteenth of `SIZE`.
    #[inline(always)]
    fn attend<const TILES: usize>(&self, group: Warpgroup, job: Job, to: &Tile<T, SIZE, 64>) {
        let (warp, problem, mut softmax) = (group.warp(), self.problem, Softmax::new());
        let query = job.first + (64 * group.index() + group.first_row()) as u32;
        let mut weigh = |mut scores: [Sums; KEYS / 16], step: u32| {
            problem.mask(warp, &mut scores, (step * KEYS as u32, query));
            (softmax.advance(warp, problem.scale, &mut scores), scores)
        };

        let queries = self.queries.wait(group);
        let own = &queries[group.index() % 2];
        let keys = self.keys.wait(group);
        let scores = group.in_turn(|| group.product(own, keys.transposed())).wait();
        drop(keys);
        let mut weights = to_left::<T, _>(&weigh(scores, job.last_step).1);
        let mut outputs = [Sums::default(); TILES];
        for step in (0..job.last_step).rev() {
            let (keys, values) = (self.keys.wait(group), self.values.wait(group));
            let (scores, earlier) = group.in_turn(|| {
                (
                    group.product(own, keys.transposed()),
                    group.add_product(outputs, &weights, &*values),
                )
            });
            let scores = scores.wait();
            drop(keys);
            let (factor, new_weights) = weigh(scores, step);
            outputs = earlier.wait();
            drop(values);
            scale_rows(&mut outputs, factor);
            weights = to_left(&new_weights);
        }
        drop(queries);
        let values = self.values.wait(group);
        outputs = group.add_product(outputs, &weights, &*values).wait();
        drop(values);

        scale_rows(&mut outputs, Some(softmax.normaliser(warp)));
        group.wait_for_stores::<0>();
        to.set_sums(group, &outputs);
    }
}
