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
    let fetch = |in_a, in_b| (square(a, in_a), spread(SMALL, b, in_b));
    let corner = origin(SMALL, block);
    let sums = multiply::<_, 1, 1, _, _>(SMALL, block, corner, [a.width(); 2], tiles, fetch);
    store(SMALL, block, corner, sums, c, finish);
}

/// `WHOLE` is for factors that [`has_whole_steps`] accepts, and looks for no edges.
#[gpu_kernel(
    instances(WHOLE = [false, true]),
    block = (LARGE.threads(), 1),
    domain = (c.width().div_ceil(LARGE.side) * LARGE.threads(), c.height().div_ceil(LARGE.side)),
    requires(a.width() == b.height(), c.height() == a.height(), c.width() == b.width()),
    deny(local_memory)
)]
pub(super) fn matmul_large<const WHOLE: bool>(
    block: ThreadBlock,
    one: f32,
    a: Slice2<f32>,
    b: Slice2<f32>,
    c: Scatter2<f32>,
    #[shared] tiles: Shared<Stages<f32, { LARGE.depth }, { line(LARGE) }>>,
) {
    large::<WHOLE>(block, one, [a, b], c, tiles, |sum, _| sum);
}

#[gpu_kernel(
    instances(WHOLE = [false, true]),
    block = (LARGE.threads(), 1, 1),
    domain = (c.width().div_ceil(LARGE.side) * LARGE.threads(), c.height().div_ceil(LARGE.side), c.depth())
)]
pub(super) fn batch_large<const WHOLE: bool>(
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
    large::<WHOLE>(
        block,
        one,
        [plane(a, z), plane(b, z)],
        c.plane(z),
        tiles,
        finishing(c.shape(), z, bias, epilogue),
    );
}

#[inline(always)]
fn large<const WHOLE: bool>(
    block: ThreadBlock,
    one: f32,
    [a, b]: [Slice2<f32>; 2],
    c: Scatter2<f32>,
    tiles: Shared<Stages<f32, { LARGE.depth }, { line(LARGE) }>>,
    finish: impl Fn(f32, Place) -> f32,
) {
    // The host passes `one`, so that no compiler knows this. The inner loop then stays a loop, in which `ptxas`
    // finds registers with few bank conflicts.
    let lengths = [a.width(), (one * LARGE.depth as f32) as usize];
    let (mut left, mut top) = origin(LARGE, block);
    let mut sums = if WHOLE {
        // A tile that would pass an edge moves back, and overlaps the one before it.
        (left, top) = (left.min(b.width() - LARGE.side), top.min(a.height() - LARGE.side));
        let [a, b] = [a, b].map(|factor| factor.cast().expect("its rows are whole quads"));
        multiply::<_, 4, 2, _, _>(
            LARGE,
            block,
            (left, top),
            lengths,
            tiles,
            #[inline(always)]
            |in_a, in_b| (whole_square(a, in_a), whole_spread(b, in_b)),
        )
    } else {
        multiply::<_, 4, 2, _, _>(
            LARGE,
            block,
            (left, top),
            lengths,
            tiles,
            #[inline(always)]
            |in_a, in_b| (square(a, in_a), spread(LARGE, b, in_b)),
        )
    };
    // Stored as they are, the sums would sit in the same register banks as their factors.
    for sum in sums.as_flattened_mut().as_flattened_mut().as_flattened_mut() {
        *sum *= one;
    }
    store(LARGE, block, (left, top), sums, c, finish);
}

/// Whether both factors are whole, aligned quads, and the axis that they share is whole steps.
#[cfg(not(target_arch = "nvptx64"))]
pub(super) fn has_whole_steps(factors @ [a, b]: [View<f32, 3>; 2]) -> bool {
    a.shape()[0].is_multiple_of(LARGE.depth)
        && a.shape()[1].min(b.shape()[0]) >= LARGE.side
        && factors.iter().all(|factor| factor.cast::<Quad<f32>>().is_ok())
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

/// `fetch` gives the [`square`] at a place in `a`, and the [`spread`] at one in `b`. A step uses at least
/// its first `reach` places, and past those it has only zeros.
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
    (left, top): Place,
    [depth, reach]: [usize; 2],
    tiles: Shared<Stages<R, DEPTH, LINE>>,
    fetch: impl Fn(Place, Place) -> (Square<R>, Square<R>),
) -> Sums<R, ACROSS, DOWN> {
    let (rank, side) = (block.rank(), tile.side / 4);
    let slot = |stage: usize, k: usize, quad| &tiles[stage][k][quad];
    let (a_k, a_quad) = (rank % (tile.depth / 4) * 4, rank / (tile.depth / 4));
    let (b_k, b_quad) = (rank / (side / 4), rank % (side / 4));
    let (a_y, b_x) = (top + 4 * a_quad, left + 4 * b_quad);
    let stash = |stage, (of_a, of_b): (Square<R>, Square<R>)| {
        for k in 0..4 {
            slot(stage, a_k + k, a_quad).set(Quad(from_fn(|y| of_a[y][k])));
            slot(stage, b_k, side + b_quad + k * side / 4).set(Quad(of_b[k]));
        }
    };
    let read = |stage, k| -> ([_; DOWN], [_; ACROSS]) {
        (
            from_fn(|down| slot(stage, k, own_quad(tile, block, (0, down)).1).get().0),
            from_fn(|across| slot(stage, k, side + own_quad(tile, block, (across, 0)).0).get().0),
        )
    };

    let mut sums = [[[[R::default(); 4]; ACROSS]; 4]; DOWN];
    let Some(last_start) = depth.checked_sub(1).map(|last| last / DEPTH * DEPTH) else {
        return sums;
    };
    // At the end it fetches the last step again, which is cheaper than a branch.
    let fetch = |start: usize| {
        let start = start.min(last_start);
        fetch((start + a_k, a_y), (b_x, start + b_k))
    };
    let looped = (reach.clamp(tile.unrolled + 1, DEPTH) - 1) / tile.unrolled * tile.unrolled;
    stash(0, fetch(0));
    let mut fetched = fetch(DEPTH);
    block.sync();
    let (mut next, mut stage, mut start) = (read(0, 0), 0, 0);
    while start <= last_start {
        let mut done = 0;
        while done < looped as u32 {
            for k in 1..tile.unrolled + 1 {
                add_products(&mut sums, replace(&mut next, read(stage, done as usize + k)));
            }
            done += tile.unrolled as u32;
        }
        for k in 1..tile.unrolled {
            add_products(&mut sums, replace(&mut next, read(stage, looped + k)));
        }
        (stage, start) = (stage ^ 1, start + DEPTH);
        stash(stage, fetched);
        block.sync();
        fetched = fetch(start + DEPTH);
        add_products(&mut sums, replace(&mut next, read(stage, 0)));
    }
    sums
}

#[inline(always)]
fn add_products<R: Real, const ACROSS: usize, const DOWN: usize>(
    sums: &mut Sums<R, ACROSS, DOWN>,
    (column, row): ([[R; 4]; DOWN], [[R; 4]; ACROSS]),
) {
    let (column, row) = (column.as_flattened(), row.as_flattened());
    // Back and forth along the rows, each product shares a factor with the last, and reads one register fewer.
    for y in 0..4 * DOWN {
        for x in 0..4 * ACROSS {
            let x = if y % 2 == 0 { x } else { 4 * ACROSS - 1 - x };
            let sum = &mut sums[y / 4][y % 4][x / 4][x % 4];
            *sum = *sum + column[y] * row[x];
        }
    }
}

#[inline(always)]
fn store<T: Float, const ACROSS: usize, const DOWN: usize>(
    tile: Plain,
    block: ThreadBlock,
    (left, top): Place,
    sums: Sums<T::Wide, ACROSS, DOWN>,
    c: Scatter2<T>,
    finish: impl Fn(T::Wide, Place) -> T::Wide,
) {
    let (own_left, own_top) = origin(tile, block);
    for (row, sums) in sums.as_flattened().iter().enumerate() {
        for (across, sums) in sums.iter().enumerate() {
            let (x, y) = own_quad(tile, block, (across, row / 4));
            let (x, y) = (left + 4 * x, top + 4 * y + row % 4);
            if (x >= own_left) & (y >= own_top) {
                c.set_run::<4>((x, y), from_fn(|at| T::narrow(finish(sums[at], (x + at, y)))));
            }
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

/// Four quads of one row, a quarter of the tile apart. It has zeros past the matrix's edges.
#[inline(always)]
fn spread<T: Float>(tile: Plain, matrix: Slice2<T>, (x, y): Place) -> Square<T::Wide> {
    let mut quads = Square::default();
    for (across, quad) in quads.iter_mut().enumerate() {
        *quad = matrix.get_run((x + across * tile.side / 4, y), T::default()).map(T::widen);
    }
    quads
}

#[inline(always)]
fn whole_spread(matrix: Slice2<Quad<f32>>, (x, y): Place) -> Square<f32> {
    const APART: usize = LARGE.side / 16;
    let quads = &matrix[y][x / 4..][..3 * APART + 1];
    from_fn(|across| quads[across * APART].0)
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
