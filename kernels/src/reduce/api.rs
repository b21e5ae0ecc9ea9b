//! The reductions that users call.

use super::kernels::{self, ArgmaxInstance, DotInstance, Operation, ReduceInstance};
use crate::sequence::number::Number;
use crate::sequence::tuning::reduce::{MOST_BLOCKS, ONE_BLOCK, TILE};
use warpfit::{AsView, AsViewMut, Buffer, Pod, Result, Stream, Target, View, ViewMut};

/// What [`sum`] and the other reductions take: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`.
#[expect(private_bounds, reason = "they seal it")]
pub trait Reducible: Pod + Number + ReduceInstance + DotInstance + ArgmaxInstance {}

impl Reducible for u32 {}
impl Reducible for i32 {}
impl Reducible for u64 {}
impl Reducible for i64 {}
impl Reducible for f32 {}
impl Reducible for f64 {}

/// The sum of the elements.
///
/// Integers wrap. Floats are added in an order that depends on the length alone, so every run
/// gives the same bits.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let x = gpu.upload(&[1.5f32, 2.0, 4.0])?;
/// assert_eq!(warpfit_kernels::sum(&gpu, &x)?, 7.5);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn sum<T: Reducible>(stream: &Stream, x: &impl AsView<T>) -> Result<T> {
    download(stream, |result| sum_into(stream, x, result))
}

/// The least element, or `None` if there is none. It is NaN only if they all are.
pub fn min<T: Reducible>(stream: &Stream, x: &impl AsView<T>) -> Result<Option<T>> {
    (!x.view().is_empty()).then(|| download(stream, |least| min_into(stream, x, least))).transpose()
}

/// The greatest element, or `None` if there is none. It is NaN only if they all are.
pub fn max<T: Reducible>(stream: &Stream, x: &impl AsView<T>) -> Result<Option<T>> {
    (!x.view().is_empty()).then(|| download(stream, |most| max_into(stream, x, most))).transpose()
}

/// The index of the first element that is the [`max`], or `None` if there is none.
pub fn argmax<T: Reducible>(stream: &Stream, x: &impl AsView<T>) -> Result<Option<usize>> {
    (!x.view().is_empty()).then(|| download(stream, |at| argmax_into(stream, x, at))).transpose()
}

/// The [`sum`] of the products of two sequences of the same length.
pub fn dot<T: Reducible>(stream: &Stream, x: &impl AsView<T>, y: &impl AsView<T>) -> Result<T> {
    download(stream, |result| dot_into(stream, x, y, result))
}

/// Leaves the [`sum`] in the one element of `result`, and does not wait for it.
pub fn sum_into<T: Reducible>(
    on: &impl Target,
    x: &impl AsView<T>,
    result: &mut impl AsViewMut<T>,
) -> Result<()> {
    reduce(on, Operation::Sum, x.view(), result.view_mut())
}

/// Leaves the [`min`] in the one element of `result`, and does not wait for it. That of no
/// elements is the greatest integer, or NaN.
pub fn min_into<T: Reducible>(
    on: &impl Target,
    x: &impl AsView<T>,
    result: &mut impl AsViewMut<T>,
) -> Result<()> {
    reduce(on, Operation::Min, x.view(), result.view_mut())
}

/// Leaves the [`max`] in the one element of `result`, and does not wait for it. That of no
/// elements is the least integer, or NaN.
pub fn max_into<T: Reducible>(
    on: &impl Target,
    x: &impl AsView<T>,
    result: &mut impl AsViewMut<T>,
) -> Result<()> {
    reduce(on, Operation::Max, x.view(), result.view_mut())
}

/// Leaves the [`argmax`] in the one element of `result`, and does not wait for it. An empty `x` is
/// an error.
pub fn argmax_into<T: Reducible>(
    on: &impl Target,
    x: &impl AsView<T>,
    result: &mut impl AsViewMut<usize>,
) -> Result<()> {
    let (share, blocks) = shares(x.view().len());
    let (none, mut value) = (on.device().allocate(0)?, on.device().allocate::<T>(1)?);
    if blocks == 1 {
        return kernels::argmax(on, share, x, &none, &mut value, result);
    }
    let (mut values, mut origins) = (on.device().allocate(blocks)?, on.device().allocate(blocks)?);
    kernels::argmax(on, share, x, &none, &mut values, &mut origins)?;
    kernels::argmax(on, ONE_BLOCK, &values, &origins, &mut value, result)
}

/// Leaves the [`dot`] product in the one element of `result`, and does not wait for it.
pub fn dot_into<T: Reducible>(
    on: &impl Target,
    x: &impl AsView<T>,
    y: &impl AsView<T>,
    result: &mut impl AsViewMut<T>,
) -> Result<()> {
    let (share, blocks) = shares(x.view().len());
    if blocks == 1 {
        return kernels::dot(on, share, x, y, result);
    }
    let mut partial = on.device().allocate(blocks)?;
    kernels::dot(on, share, x, y, &mut partial)?;
    sum_into(on, &partial, result)
}

fn reduce<T: Reducible>(
    on: &impl Target,
    operation: Operation,
    x: View<T>,
    result: ViewMut<T>,
) -> Result<()> {
    in_stages(on, x, result, |share, x, mut result| {
        kernels::reduce(on, operation, share, &x, &mut result)
    })
}

/// Reduces `x` with a kernel that leaves one result for each `share` elements.
pub fn in_stages<T: Pod>(
    on: &impl Target,
    x: View<T>,
    result: ViewMut<T>,
    launch: impl Fn(usize, View<T>, ViewMut<T>) -> Result<()>,
) -> Result<()> {
    let (share, blocks) = shares(x.len());
    if blocks == 1 {
        return launch(share, x, result);
    }
    let mut partial = on.device().allocate(blocks)?;
    launch(share, x, partial.view_mut())?;
    launch(shares(blocks).0, partial.view(), result)
}

/// The one element that `work` writes.
pub fn download<T: Pod>(
    stream: &Stream,
    work: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Result<T> {
    let mut result = stream.allocate(1)?;
    work(&mut result)?;
    Ok(result.to_vec()?[0])
}

/// The elements that each block takes, which are whole tiles, and the number of blocks.
fn shares(len: usize) -> (usize, usize) {
    let blocks = if len <= ONE_BLOCK { 1 } else { MOST_BLOCKS };
    let share = len.div_ceil(blocks).max(1).next_multiple_of(TILE);
    (share, len.div_ceil(share).max(1))
}
