//! The product of 16-bit floats on the tensor cores. Copies into shared memory run several steps
//! ahead, and loads from it one tile ahead.

use super::epilogue::{Place, finishing, plane};
use super::tuning::{MOST_PER_WARP, TENSOR, Tensor};
use crate::float::Float;
use warpfit::mma::{Half, Left, Octet, Right, Sums};
use warpfit::prelude::*;
use warpfit::{Bf16, F16, Slot};

#[gpu_kernel(
    instances(T = [F16, Bf16], TILE = [0, 1, 2]),
    targets(sm_80),
    block = (TENSOR[TILE].threads(), 1),
    domain = (
        c.width().div_ceil(TENSOR[TILE].width) * TENSOR[TILE].threads(),
        c.height().div_ceil(TENSOR[TILE].height)
    ),
    requires(a.width() == b.height(), c.height() == a.height(), c.width() == b.width()),
    deny(local_memory)
)]
pub(super) fn matmul_tensor<T: Half + Float<Wide = f32>, const TILE: usize>(
    block: ThreadBlock,
    a: Slice2<T>,
    b: Slice2<T>,
    c: Scatter2<T>,
    #[shared(len = TENSOR[TILE].stages * stage_len(TENSOR[TILE]))] stages: Shared<[Octet<T>]>,
) {
    product::<T, TILE>(block, a, b, c, stages, |sum, _| sum);
}

#[gpu_kernel(
    targets(sm_80),
    block = (TENSOR[TILE].threads(), 1, 1),
    domain = (
        c.width().div_ceil(TENSOR[TILE].width) * TENSOR[TILE].threads(),
        c.height().div_ceil(TENSOR[TILE].height),
        c.depth()
    )
)]
pub(super) fn batch_tensor<T: Half + Float<Wide = f32>, const TILE: usize>(
    block: ThreadBlock,
    a: Slice3<T>,
    b: Slice3<T>,
    c: Scatter3<T>,
    bias: &[T],
    epilogue: impl Fn(f32, Place) -> f32,
    #[shared(len = TENSOR[TILE].stages * stage_len(TENSOR[TILE]))] stages: Shared<[Octet<T>]>,
) {
    let z = block.index().z;
    product::<T, TILE>(
        block,
        plane(a, z),
        plane(b, z),
        c.plane(z),
        stages,
        finishing(c.shape(), z, bias, epilogue),
    );
}

#[inline(always)]
fn product<T: Half + Float<Wide = f32>, const TILE: usize>(
    block: ThreadBlock,
    a: Slice2<T>,
    b: Slice2<T>,
    c: Scatter2<T>,
    stages: Shared<[Octet<T>]>,
    finish: impl Fn(f32, (usize, usize)) -> f32,
) {
    let tile = const { TENSOR[TILE] };
    let stages = &stages.as_slots()[..tile.stages * stage_len(tile)];
    let (left, top) = (block.index().x * tile.width, block.index().y * tile.height);
    let (of_a, of_b) = ((tile.depth, tile.height), (tile.width, tile.depth));
    let (in_a, in_b) = (|x, y| a_index(tile, x, y), |x, y| b_index(tile, x, y));
    let steps = a.width().div_ceil(tile.depth);
    let is_whole = left + tile.width <= b.width()
        && top + tile.height <= a.height()
        && a.width().is_multiple_of(tile.depth);

    // Two copies of the loop, so that the edges cost the usual case no registers.
    let sums = match (a.cast::<Octet<T>>(), b.cast::<Octet<T>>()) {
        (Some(a), Some(b)) if is_whole => {
            let a = a.window((0, top), (a.width(), tile.height));
            let b = b.window((left / 8, 0), (tile.width / 8, b.height()));
            multiply::<T, TILE>(
                block,
                stages,
                steps,
                #[inline(always)]
                |k, stage, part| {
                    let a = a.window((k / 8, 0), (tile.depth / 8, tile.height));
                    let b = b.window((0, k), (tile.width / 8, tile.depth));
                    part.each(block, of_a, |x, y| block.start_copy(&a[y][x], &stage[in_a(x, y)]));
                    part.each(block, of_b, |x, y| block.start_copy(&b[y][x], &stage[in_b(x, y)]));
                },
            )
        }
        _ => multiply::<T, TILE>(
            block,
            stages,
            steps,
            #[inline(always)]
            |k, stage, part| {
                part.each(block, of_a, |x, y| {
                    copy_any(block, a, (k + 8 * x, top + y), &stage[in_a(x, y)])
                });
                part.each(block, of_b, |x, y| {
                    copy_any(block, b, (left + 8 * x, k + y), &stage[in_b(x, y)])
                });
            },
        ),
    };

    let (x, y) = warp_origin(block.warp(), tile);
    for (down, sums) in sums.iter().enumerate().take(tile.per_warp) {
        for (across, &sums) in sums.iter().enumerate().take(tile.per_warp) {
            let (left, top) = (left + x + 16 * across, top + y + 16 * down);
            let sums = sums.map(block.warp(), |(x, y), sum| finish(sum, (left + x, top + y)));
            crate::tiles::store(block.warp(), sums, c, (left, top));
        }
    }
}

/// This warp's sums. `fetch` starts to fill part of a stage, from a place along the shared axis.
#[inline(always)]
fn multiply<T: Half, const TILE: usize>(
    block: ThreadBlock,
    stages: &[Slot<Octet<T>>],
    steps: usize,
    fetch: impl Fn(usize, &[Slot<Octet<T>>], Part),
) -> [[Sums; MOST_PER_WARP]; MOST_PER_WARP] {
    let (tile, warp) = (const { TENSOR[TILE] }, block.warp());
    let stage =
        |number: usize| &stages[number.min(tile.stages - 1) * stage_len(tile)..][..stage_len(tile)];
    let ((x, y), half, row) = (warp_origin(warp, tile), warp.lane() / 16, warp.lane() % 16);
    let load = |number, slice: usize| {
        let of_a = a_index(tile, 2 * slice + half, y + row);
        // It is never more. Saying so takes the bounds checks out of the loop.
        let of_b = b_index(tile, x / 8 + half, row).min(b_index(
            tile,
            tile.width / 8 + 1 - 2 * tile.per_warp,
            15,
        ));
        let (of_b, stage) = (of_b + 16 * slice * (tile.width / 8 + 1), stage(number));
        let mut factors = [None; MOST_PER_WARP];
        for (at, pair) in factors.iter_mut().enumerate().take(tile.per_warp) {
            let left = Left::load(warp, &stage[of_a + at * 2 * tile.depth]);
            *pair = Some((left, Right::load(warp, &stage[of_b + 2 * at])));
        }
        factors
    };

    let mut sums = [[Sums::default(); MOST_PER_WARP]; MOST_PER_WARP];
    let Some(last) = steps.checked_sub(1) else { return sums };
    // Past the end it fetches the last step again, which is cheaper than a branch.
    let start = |step: usize| step.min(last) * tile.depth;
    for step in 0..tile.stages - 1 {
        fetch(start(step), stage(step), Part { number: 0, of: 1 });
        block.commit_copies();
    }
    await_stage(block, tile);
    let (mut next, mut current, mut spent, slices) =
        (load(0, 0), 0, tile.stages - 1, tile.depth / 16);
    for step in 0..steps {
        for slice in 0..slices {
            let factors = next;
            if slice + 1 < slices {
                // The spent stage was last read ahead of a barrier.
                fetch(
                    start(step + tile.stages - 1),
                    stage(spent),
                    Part { number: slice, of: slices - 1 },
                );
                next = load(current, slice + 1);
            } else {
                block.commit_copies();
                await_stage(block, tile);
                (spent, current) =
                    (current, if current + 1 < tile.stages { current + 1 } else { 0 });
                next = load(current, 0);
            }
            for (down, sums) in sums.iter_mut().enumerate() {
                for (across, sums) in sums.iter_mut().enumerate() {
                    if let (Some((left, _)), Some((_, right))) = (factors[down], factors[across]) {
                        sums.add_product(warp, left, right);
                    }
                }
            }
        }
    }
    block.wait_for_copies::<0>();
    sums
}

/// Where a warp's square starts in its block's part of the result.
#[inline(always)]
fn warp_origin(warp: Warp, tile: Tensor) -> (usize, usize) {
    let (side, columns) = (16 * tile.per_warp, tile.width / (16 * tile.per_warp));
    (warp.index() % columns * side, warp.index() / columns * side)
}

/// A stage holds a step's part of `a`, then of `b`.
const fn stage_len(tile: Tensor) -> usize {
    b_index(tile, 0, tile.depth)
}

/// Rows of `a` are short, so their octets are shuffled to put any eight rows' in different banks.
const fn a_index(tile: Tensor, octet: usize, row: usize) -> usize {
    let width = tile.depth / 8;
    row * width + (octet ^ (row * width / 8 % width))
}

/// A gap after each row of `b` does the same.
const fn b_index(tile: Tensor, octet: usize, row: usize) -> usize {
    tile.height * tile.depth / 8 + row * (tile.width / 8 + 1) + octet
}

/// Waits until the oldest stage that is on its way has arrived for the whole block.
#[inline(always)]
fn await_stage(block: ThreadBlock, tile: Tensor) {
    match tile.stages {
        4.. => block.wait_for_copies::<2>(),
        3 => block.wait_for_copies::<1>(),
        _ => block.wait_for_copies::<0>(),
    }
    block.sync();
}

/// One of the parts in which a thread starts its copies, so that the tensor cores stay busy.
#[derive(Clone, Copy)]
struct Part {
    number: usize,
    of: usize,
}

impl Part {
    /// Calls `copy` with each octet and row of a window that is in this thread's part.
    #[inline(always)]
    fn each(
        self,
        block: ThreadBlock,
        (width, height): (usize, usize),
        copy: impl Fn(usize, usize),
    ) {
        let (rank, width) = (block.rank(), width / 8);
        let rows = block.thread_count() / width;
        for turn in 0..height / rows {
            if turn % self.of == self.number {
                copy(rank % width, rank / width + turn * rows);
            }
        }
    }
}

/// Starts to copy an octet of any alignment, with zeros past the matrix's edges.
#[inline(always)]
fn copy_any<T: Half>(
    block: ThreadBlock,
    matrix: Slice2<T>,
    (x, y): (usize, usize),
    to: &Slot<Octet<T>>,
) {
    match matrix.cast::<Octet<T>>().map(|octets| octets.get((x / 8, y))) {
        Some(Some(octet)) => block.start_copy(octet, to),
        Some(None) => to.set(Octet::default()),
        None => to.set(Octet(matrix.get_run((x, y), T::default()))),
    }
}
