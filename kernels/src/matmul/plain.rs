//! The product in ordinary arithmetic. Each thread keeps squares of 4 by 4 sums in registers, and
//! fetches the next step's factors while it works on this one's.

use super::epilogue::{self, finishing, plane};
use super::tuning::Plain;
use crate::float::{Float, Real};
use core::array::from_fn;
use core::mem::replace;
use warpfit::prelude::*;
use warpfit::{Bf16, F16};

const SMALL: Plain = Plain::SMALL;
const LARGE: Plain = Plain::LARGE;

#[gpu_kernel(
    instances(T = [f32, f64, F16, Bf16]),
    block = (SMALL.threads(), 1),
    domain = (c.width().div_ceil(SMALL.side) * SMALL.threads(), c.height().div_ceil(SMALL.side)),
    requires(a.width() == b.height(), c.height() == a.height(), c.width() == b.width()),
    deny(local_memory)
)]
pub(super) fn matmul_small<T: Float>(
    block: ThreadBlock,
    a: Slice2<T>,
    b: Slice2<T>,
    c: Scatter2<T>,
    #[shared] tiles: Shared<Stages<<T as Float>::Wide, { SMALL.depth }, { line(SMALL) }>>,
) {
    small(block, a, b, c, tiles, |sum, _| sum);
}

#[gpu_kernel(
    block = (SMALL.threads(), 1, 1),
    domain = (c.width().div_ceil(SMALL.side) * SMALL.threads(), c.height().div_ceil(SMALL.side), c.depth())
)]
pub(super) fn batch_small<T: Float<Wide = R>, R: Real>(
    block: ThreadBlock,
    a: Slice3<T>,
    b: Slice3<T>,
    c: Scatter3<T>,
    bias: &[T],
    epilogue: impl Fn(R, epilogue::Place) -> R,
    #[shared] tiles: Shared<Stages<R, { SMALL.depth }, { line(SMALL) }>>,
) {
    let z = block.index().z;
    small(
        block,
        plane(a, z),
        plane(b, z),
        c.plane(z),
        tiles,
        finishing(c.shape(), z, bias, epilogue),
    );
}

#[inline(always)]
fn small<T: Float>(
    block: ThreadBlock,
    a: Slice2<T>,
    b: Slice2<T>,
    c: Scatter2<T>,
    tiles: Shared<Stages<T::Wide, { SMALL.depth }, { line(SMALL) }>>,
    finish: impl Fn(T::Wide, Place) -> T::Wide,
) {
    let fetch = |in_a, in_b| (square(a, in_a), square(b, in_b));
    store(
        SMALL,
        block,
        multiply::<_, 1, 1, _, _>(SMALL, block, a.width(), tiles, fetch),
        c,
        finish,
    );
}

#[gpu_kernel(
    block = (LARGE.threads(), 1),
    domain = (c.width().div_ceil(LARGE.side) * LARGE.threads(), c.height().div_ceil(LARGE.side)),
    requires(a.width() == b.height(), c.height() == a.height(), c.width() == b.width()),
    deny(local_memory)
)]
pub(super) fn matmul_large(
    block: ThreadBlock,
    one: f32,
    a: Slice2<f32>,
    b: Slice2<f32>,
    c: Scatter2<f32>,
    #[shared] tiles: Shared<Stages<f32, { LARGE.depth }, { line(LARGE) }>>,
) {
    large(block, one, [a, b], c, tiles, |sum, _| sum);
}

#[gpu_kernel(
    block = (LARGE.threads(), 1, 1),
    domain = (c.width().div_ceil(LARGE.side) * LARGE.threads(), c.height().div_ceil(LARGE.side), c.depth())
)]
pub(super) fn batch_large(
    block: ThreadBlock,
    one: f32,
    a: Slice3<f32>,
    b: Slice3<f32>,
    c: Scatter3<f32>,
    bias: &[f32],
    epilogue: impl Fn(f32, epilogue::Place) -> f32,
    #[shared] tiles: Shared<Stages<f32, { LARGE.depth }, { line(LARGE) }>>,
) {
    let z = block.index().z;
    large(
        block,
        one,
        [plane(a, z), plane(b, z)],
        c.plane(z),
        tiles,
        finishing(c.shape(), z, bias, epilogue),
    );
}

#[inline(always)]
fn large(
    block: ThreadBlock,
    one: f32,
    [a, b]: [Slice2<f32>; 2],
    c: Scatter2<f32>,
    tiles: Shared<Stages<f32, { LARGE.depth }, { line(LARGE) }>>,
    finish: impl Fn(f32, Place) -> f32,
) {
    let (left, top) = origin(LARGE, block);
    let is_whole = left + LARGE.side <= b.width()
        && top + LARGE.side <= a.height()
        && a.width().is_multiple_of(LARGE.depth);
    let depth = a.width();
    // Two copies of the loop, so that the usual case has no edges to look for.
    let mut sums = match (a.cast(), b.cast()) {
        (Some(a), Some(b)) if is_whole && depth > 0 => multiply::<_, 4, 2, _, _>(
            LARGE,
            block,
            depth,
            tiles,
            #[inline(always)]
            |in_a, in_b| (whole_square(a, in_a), whole_square(b, in_b)),
        ),
        _ => multiply::<_, 4, 2, _, _>(
            LARGE,
            block,
            depth,
            tiles,
            #[inline(always)]
            |in_a, in_b| (square(a, in_a), square(b, in_b)),
        ),
    };
    // Stored as they are, the sums would sit in the same register banks as their factors. The host
    // passes `one`, so that the product stays.
    for sum in sums.as_flattened_mut().as_flattened_mut().as_flattened_mut() {
        *sum *= one;
    }
    store(LARGE, block, sums, c, finish);
}

/// Shared memory has a line for each place along the shared axis, in two stages. A line holds a
/// column of `a`, a row of `b`, and a gap that spreads the lines over the banks.
const fn line(tile: Plain) -> usize {
    2 * tile.side / 4 + 1
}

type Stages<R, const DEPTH: usize, const LINE: usize> = [[[Quad<R>; LINE]; DEPTH]; 2];

type Place = (usize, usize);
type Square<R> = [[R; 4]; 4];
/// A thread has `ACROSS` by `DOWN` squares, between which lie those of the other threads.
type Sums<R, const ACROSS: usize, const DOWN: usize> = [[[[R; 4]; ACROSS]; 4]; DOWN];

/// `fetch` gives the squares at a place in each factor.
#[inline(always)]
fn multiply<
    R: Real,
    const ACROSS: usize,
    const DOWN: usize,
    const DEPTH: usize,
    const LINE: usize,
>(
    tile: Plain,
    block: ThreadBlock,
    depth: usize,
    tiles: Shared<Stages<R, DEPTH, LINE>>,
    fetch: impl Fn(Place, Place) -> (Square<R>, Square<R>),
) -> Sums<R, ACROSS, DOWN> {
    let (rank, side, (left, top)) = (block.rank(), tile.side / 4, origin(tile, block));
    let slot = |stage: usize, k: usize, quad| &tiles[stage][k][quad];
    let (a_k, a_quad) = (rank % (tile.depth / 4) * 4, rank / (tile.depth / 4));
    let (b_k, b_quad) = (rank / side * 4, rank % side);
    let (a_y, b_x) = (top + 4 * a_quad, left + 4 * b_quad);
    let stash = |stage, (of_a, of_b): (Square<R>, Square<R>)| {
        for k in 0..4 {
            slot(stage, a_k + k, a_quad).set(Quad(from_fn(|y| of_a[y][k])));
            slot(stage, b_k + k, side + b_quad).set(Quad(of_b[k]));
        }
    };
    let read = |stage, k| -> ([_; DOWN], [_; ACROSS]) {
        (
            from_fn(|down| slot(stage, k, own_quad(tile, block, (0, down)).1).get().0),
            from_fn(|across| slot(stage, k, side + own_quad(tile, block, (across, 0)).0).get().0),
        )
    };

    let (mut sums, steps) = ([[[[R::default(); 4]; ACROSS]; 4]; DOWN], depth.div_ceil(tile.depth));
    stash(0, fetch((a_k, a_y), (b_x, b_k)));
    block.sync();
    let mut next = read(0, 0);
    for step in 0..steps {
        // At the end it fetches the last step again, which is cheaper than a branch.
        let (stage, start) = (step % 2, (step + 1).min(steps - 1) * tile.depth);
        let fetched = fetch((start + a_k, a_y), (b_x, start + b_k));
        // With a length known only now this stays a loop, which keeps the fetch ahead of it.
        let last = ((depth - step * DEPTH).min(DEPTH) - 1) / Plain::UNROLLED;
        for turn in 0..last {
            for k in 1..Plain::UNROLLED + 1 {
                add_products(
                    &mut sums,
                    replace(&mut next, read(stage, (turn * Plain::UNROLLED + k) % DEPTH)),
                );
            }
        }
        for k in 1..Plain::UNROLLED {
            add_products(
                &mut sums,
                replace(&mut next, read(stage, (last * Plain::UNROLLED + k) % DEPTH)),
            );
        }
        stash(1 - stage, fetched);
        block.sync();
        add_products(&mut sums, replace(&mut next, read(1 - stage, 0)));
    }
    sums
}

#[inline(always)]
fn add_products<R: Real, const ACROSS: usize, const DOWN: usize>(
    sums: &mut Sums<R, ACROSS, DOWN>,
    (column, row): ([[R; 4]; DOWN], [[R; 4]; ACROSS]),
) {
    let (column, row) = (column.as_flattened(), row.as_flattened());
    // Column by column is the order in which `ptxas` finds the fewest bank conflicts.
    for x in 0..4 * ACROSS {
        for y in 0..4 * DOWN {
            let sum = &mut sums[y / 4][y % 4][x / 4][x % 4];
            *sum = *sum + column[y] * row[x];
        }
    }
}

#[inline(always)]
fn store<T: Float, const ACROSS: usize, const DOWN: usize>(
    tile: Plain,
    block: ThreadBlock,
    sums: Sums<T::Wide, ACROSS, DOWN>,
    c: Scatter2<T>,
    finish: impl Fn(T::Wide, Place) -> T::Wide,
) {
    let (left, top) = origin(tile, block);
    for (row, sums) in sums.as_flattened().iter().enumerate() {
        for (across, sums) in sums.iter().enumerate() {
            let (x, y) = own_quad(tile, block, (across, row / 4));
            let (x, y) = (left + 4 * x, top + 4 * y + row % 4);
            c.set_run::<4>((x, y), from_fn(|at| T::narrow(finish(sums[at], (x + at, y)))));
        }
    }
}

#[inline(always)]
fn origin(tile: Plain, block: ThreadBlock) -> Place {
    (block.index().x * tile.side, block.index().y * tile.side)
}

/// Where one of this thread's squares lies in the tile, counted in squares.
#[inline(always)]
fn own_quad(tile: Plain, block: ThreadBlock, (across, down): Place) -> Place {
    let (columns, rows) = (Plain::COLUMNS, tile.threads() / Plain::COLUMNS);
    (block.rank() % columns + across * columns, block.rank() / columns + down * rows)
}

/// It has zeros past the matrix's edges.
#[inline(always)]
fn square<T: Float>(matrix: Slice2<T>, (x, y): Place) -> Square<T::Wide> {
    let mut rows = Square::default();
    for (down, row) in rows.iter_mut().enumerate() {
        *row = matrix.get_run((x, y + down), T::default()).map(T::widen);
    }
    rows
}

#[inline(always)]
fn whole_square(matrix: Slice2<Quad<f32>>, (x, y): Place) -> Square<f32> {
    let quads = matrix.window((x / 4, y), (1, 4));
    from_fn(|down| quads[down][0].0)
}

/// Four floats that move to and from shared memory together.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Quad<T>([T; 4]);

// SAFETY: a `Real` is a `Pod` of four or eight bytes, so four of them leave no padding.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<T: Real> bytemuck::Zeroable for Quad<T> {}

// SAFETY: as for `Zeroable`.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<T: Real> bytemuck::Pod for Quad<T> {}
