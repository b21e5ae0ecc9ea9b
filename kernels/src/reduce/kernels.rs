//! Reductions whose operation commutes, so that threads may take interleaved elements.

use super::stored::Stored;
use crate::sequence::number::Number;
use crate::sequence::quads::Quad;
use crate::sequence::tuning::reduce::{ROWS, THREADS, TILE};
use core::array::from_fn;
use warpfit::mma::Half;
use warpfit::prelude::*;
use warpfit::{Bf16, F16, Pair};

/// How far apart a thread's quads lie.
const STRIDE: usize = 4 * THREADS;

#[derive(Clone, Copy, DeviceCopy)]
pub(crate) enum Operation {
    Sum,
    Min,
    Max,
}

#[gpu_kernel(
    block = THREADS,
    domain = x.len().div_ceil(share).max(1) * THREADS,
    instances(T = [u32, i32, u64, i64, f32, f64, F16, Bf16])
)]
pub(crate) fn reduce<T: Stored>(
    block: ThreadBlock,
    operation: Operation,
    share: usize,
    x: &[T],
    #[per_block] result: Option<&mut T::Wide>,
) {
    let total = match operation {
        Operation::Sum => fold(block, share, x, T::Wide::ZERO, T::Wide::plus),
        Operation::Min => fold(block, share, x, T::Wide::TOP, T::Wide::lesser),
        Operation::Max => fold(block, share, x, T::Wide::BOTTOM, T::Wide::greater),
    };
    if let Some(result) = result {
        *result = total;
    }
}

#[gpu_kernel(
    block = THREADS,
    domain = x.len().div_ceil(share).max(1) * THREADS,
    requires(x.len() == y.len()),
    instances(T = [u32, i32, u64, i64, f32, f64, F16, Bf16])
)]
pub(crate) fn dot<T: Stored>(
    block: ThreadBlock,
    share: usize,
    x: &[T],
    y: &[T],
    #[per_block] result: Option<&mut T::Wide>,
) {
    let mut total = T::Wide::ZERO;
    for first in tiles(block, share, x.len()) {
        let (x, y) = (read(first, x, T::Wide::ZERO), read(first, y, T::Wide::ZERO));
        let pairs = x.as_flattened().iter().zip(y.as_flattened());
        total = total.plus(pairs.fold(T::Wide::ZERO, |sum, (x, y)| sum.plus(x.times(*y))));
    }
    let total = block.reduce(total, T::Wide::plus);
    if let Some(result) = result {
        *result = total;
    }
}

/// Where `x` holds the results of an earlier launch, `origins` holds their indices.
#[gpu_kernel(
    block = THREADS,
    domain = x.len().div_ceil(share) * THREADS,
    requires(!x.is_empty()),
    instances(T = [u32, i32, u64, i64, f32, f64, F16, Bf16])
)]
pub(crate) fn argmax<T: Stored>(
    block: ThreadBlock,
    share: usize,
    x: &[T],
    origins: &[usize],
    #[per_block] value: Option<&mut T::Wide>,
    #[per_block] result: Option<&mut usize>,
) {
    // If nothing exceeds `BOTTOM`, the first element is as great as any.
    let (mut best, mut index) = (T::Wide::BOTTOM, 0);
    for first in tiles(block, share, x.len()) {
        let values = read(first, x, T::Wide::BOTTOM);
        let values = values.as_flattened();
        let greatest = values.iter().copied().fold(T::Wide::BOTTOM, T::Wide::greater);
        if greatest.exceeds(best) {
            let offset = values.iter().enumerate().rfold(0, |later, (i, value)| {
                if *value == greatest { (i / 4 * STRIDE + i % 4) as u32 } else { later }
            });
            (best, index) = (greatest, first + offset as usize);
        }
    }
    let greatest = block.reduce(best, T::Wide::greater);
    let index = block.reduce(if greatest.exceeds(best) { usize::MAX } else { index }, usize::min);
    if let (Some(value), Some(result)) = (value, result) {
        (*value, *result) = (greatest, origins.get(index).copied().unwrap_or(index));
    }
}

#[gpu_kernel(instances(T = [F16, Bf16]))]
pub(crate) fn narrow<T: Half>(total: &f32, result: &mut T) {
    *result = Pair::from_f32([*total; 2]).0[0];
}

/// A thread's quads, from element `first` on. Elements past the end are `fill`.
#[inline(always)]
fn read<T: Stored>(first: usize, from: &[T], fill: T::Wide) -> [Quad<T::Wide>; ROWS] {
    let (rest, fill) = (from.get(first..).unwrap_or_default(), T::constant(fill));
    let is_aligned = rest.as_ptr().addr().is_multiple_of(size_of::<Quad<T>>().min(16));
    // One test for all the quads, so that no load waits for another.
    let stored: [Quad<T>; ROWS] = match rest.get(..(ROWS - 1) * STRIDE + 4) {
        Some(whole) if is_aligned => {
            from_fn(|row| Slice2::from(whole).get_run((row * STRIDE, 0), fill))
        }
        _ => from_fn(|row| from_fn(|at| rest.get(row * STRIDE + at).copied().unwrap_or(fill))),
    };
    from_fn(|row| from_fn(|at| stored[row][at].widen()))
}

#[inline(always)]
fn fold<T: Stored>(
    block: ThreadBlock,
    share: usize,
    x: &[T],
    identity: T::Wide,
    combine: impl Fn(T::Wide, T::Wide) -> T::Wide + Copy,
) -> T::Wide {
    let mut total = identity;
    for first in tiles(block, share, x.len()) {
        let values = read(first, x, identity);
        total = combine(total, values.as_flattened().iter().copied().fold(identity, combine));
    }
    block.reduce(total, combine)
}

/// This thread's first element in each tile of its block's share.
#[inline(always)]
fn tiles(block: ThreadBlock, share: usize, len: usize) -> impl Iterator<Item = usize> {
    let start = block.index().x * share;
    let first = start + 4 * block.rank();
    (0..share.min(len - start).div_ceil(TILE)).map(move |tile| first + tile * TILE)
}
