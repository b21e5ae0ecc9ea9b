//! Attention on the warps' tensor cores, from sm_80 on.
//!
//! Each of four warps takes 32 queries. Values arrive while the scores are computed, and the next keys while
//! the values are used.

use super::problem::Problem;
use super::rows::{SharedRows, pitch};
use super::softmax::{Softmax, scale_rows};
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

#[gpu_kernel(
    instances(T = [F16, Bf16], SIZE = [64, 128]),
    targets(sm_80),
    block = (THREADS, 1),
    domain = (q.height().div_ceil(QUERIES) * THREADS, q.depth()),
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
    #[shared(len = (QUERIES + 2 * keys(SIZE)) * pitch(SIZE))] memory: Shared<[Octet<T>]>,
) {
    let head = block.index().y;
    let shared_head = (head as u32 / problem.group) as usize;
    let views = [q.plane(head), k.plane(shared_head), v.plane(shared_head)];
    if const { SIZE == 64 } {
        attend::<T, SIZE, 4, { keys(64) }, { keys(64) / 16 }>(
            block,
            problem,
            views,
            out.plane(head),
            memory.as_slots(),
        );
    } else {
        attend::<T, SIZE, 8, { keys(128) }, { keys(128) / 16 }>(
            block,
            problem,
            views,
            out.plane(head),
            memory.as_slots(),
        );
    }
}

/// `TILES` is a sixteenth of `SIZE`, and `KEY_TILES` of `KEYS`.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "each index is a tile's place in several arrays")]
fn attend<
    T: Half,
    const SIZE: usize,
    const TILES: usize,
    const KEYS: usize,
    const KEY_TILES: usize,
>(
    block: ThreadBlock,
    problem: Problem,
    [q, k, v]: [Slice2<Octet<T>>; 3],
    out: Scatter2<T>,
    memory: &[Slot<Octet<T>>],
) {
    let (warp, rows) =
        (block.warp(), |first, count| SharedRows::<T, SIZE>::of(memory, first, count));
    let (queries, keys, values) =
        (rows(0, QUERIES), rows(QUERIES, KEYS), rows(QUERIES + KEYS, KEYS));
    // Under a causal mask the last queries take longest, so they start first.
    let first = (block.grid_size().x - 1 - block.index().x) * QUERIES;
    let own = first + 32 * warp.index();
    let steps = problem.seen_by((first + QUERIES - 1) as u32).div_ceil(KEYS as u32) as usize;

    let (mut softmax, mut outputs) = ([Softmax::new(); 2], [[Sums::default(); TILES]; 2]);
    if steps > 0 {
        fetch::<T, SIZE, QUERIES>(block, q, first, queries);
        fetch::<T, SIZE, KEYS>(block, k, (steps - 1) * KEYS, keys);
    }
    for step in (0..steps).rev() {
        block.wait_for_copies::<0>();
        block.sync();
        fetch::<T, SIZE, KEYS>(block, v, step * KEYS, values);
        let mut scores = [[Sums::default(); KEY_TILES]; 2];
        for depth in 0..TILES {
            let left =
                |down| Left::load(warp, queries.tile(warp, (depth, 2 * warp.index() + down)));
            let left = [left(0), left(1)];
            for across in 0..KEY_TILES {
                let right = keys.transposed(warp, (depth, across));
                scores[0][across].add_product(warp, left[0], right);
                scores[1][across].add_product(warp, left[1], right);
            }
        }

        block.wait_for_copies::<0>();
        block.sync();
        if step > 0 {
            fetch::<T, SIZE, KEYS>(block, k, (step - 1) * KEYS, keys);
        }
        for down in 0..2 {
            problem.mask(warp, &mut scores[down], ((step * KEYS) as u32, (own + 16 * down) as u32));
        }
        let factors = [
            softmax[0].weigh(warp, problem.scale, &mut scores[0]),
            softmax[1].weigh(warp, problem.scale, &mut scores[1]),
        ];
        scale_rows(&mut outputs[0], factors[0]);
        scale_rows(&mut outputs[1], factors[1]);
        for depth in 0..KEY_TILES {
            let left = [scores[0][depth].to_left(), scores[1][depth].to_left()];
            for across in 0..TILES {
                let right = Right::load(warp, values.tile(warp, (across, depth)));
                outputs[0][across].add_product(warp, left[0], right);
                outputs[1][across].add_product(warp, left[1], right);
            }
        }
    }

    for (down, (outputs, softmax)) in outputs.iter_mut().zip(softmax).enumerate() {
        scale_rows(outputs, Some(softmax.normaliser()));
        for (across, &sums) in outputs.iter().enumerate() {
            store(warp, sums, out, (16 * across, own + 16 * down));
        }
    }
}

/// Starts to copy `COUNT` rows, from the `first` on. The last row stands in for any past the end: its
/// weight there is zero, and it holds no NaN that the result would not have anyway.
#[inline(always)]
fn fetch<T: Half, const SIZE: usize, const COUNT: usize>(
    block: ThreadBlock,
    from: Slice2<Octet<T>>,
    first: usize,
    to: SharedRows<T, SIZE>,
) {
    // Eight threads share a row, so each has few rows whose addresses it must work out.
    let (x, y) = (block.rank() % 8, block.rank() / 8);
    let Some(last) = from.height().checked_sub(1) else { return };
    let from = from.window((0, 0), (SIZE / 8, from.height()));
    for row in (0..COUNT * 8 / THREADS).map(|turn| y + turn * (THREADS / 8)) {
        for x in (0..SIZE / 64).map(|turn| x + 8 * turn) {
            block.start_copy(&from[(first + row).min(last)][x], to.octet(x, row));
        }
    }
    block.commit_copies();
}
