//! The reductions that users call.

use super::kernels::{self, ArgmaxInstance, DotInstance, Operation, ReduceInstance};
use super::ordered;
use super::stored::Stored;
use crate::sequence::tuning::reduce::{MOST_BLOCKS, MOST_TILES, ONE_BLOCK, TILE};
use crate::sequence::words::{pack, unpack, with_words};
use warpfit::{
    AsView, AsViewMut, Bf16, Buffer, F16, Pod, Result, Stream, Target, View, ViewMut, gpu_fn,
};

/// What [`sum`] and the other reductions take: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`, and [`F16`] and
/// [`Bf16`], which are summed in `f32` and rounded once.
#[expect(private_bounds, reason = "they seal it")]
pub trait Reducible: Pod + PartialOrd + Reduced {}

trait Kernels: Stored + ReduceInstance + DotInstance + ArgmaxInstance {}

impl<T: Stored + ReduceInstance + DotInstance + ArgmaxInstance> Kernels for T {}

trait Reduced: Kernels + Stored<Wide: Kernels + Stored<Wide = <Self as Stored>::Wide>> {
    /// Leaves in `result` the total that `reduce` writes.
    fn finish(
        on: &impl Target,
        result: ViewMut<Self>,
        reduce: impl FnOnce(ViewMut<Self::Wide>) -> Result<()>,
    ) -> Result<()>;
}

macro_rules! reducible {
    ($($number:ty)*; $($half:ty)*) => {
        $(impl Reducible for $number {}

        impl Reduced for $number {
            fn finish(_: &impl Target, result: ViewMut<Self>, reduce: impl FnOnce(ViewMut<Self>) -> Result<()>) -> Result<()> {
                reduce(result)
            }
        })*

        $(impl Reducible for $half {}

        impl Reduced for $half {
            fn finish(on: &impl Target, mut result: ViewMut<Self>, reduce: impl FnOnce(ViewMut<f32>) -> Result<()>) -> Result<()> {
                let mut total = on.device().allocate(1)?;
                reduce(total.view_mut())?;
                kernels::narrow(on, &total, &mut result)
            }
        })*
    };
}
reducible!(u32 i32 u64 i64 f32 f64; F16 Bf16);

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
    by_operation(on, Operation::Sum, x.view(), result.view_mut())
}

/// Leaves the [`min`] in the one element of `result`, and does not wait for it. That of no
/// elements is the greatest integer, or NaN.
pub fn min_into<T: Reducible>(
    on: &impl Target,
    x: &impl AsView<T>,
    result: &mut impl AsViewMut<T>,
) -> Result<()> {
    by_operation(on, Operation::Min, x.view(), result.view_mut())
}

/// Leaves the [`max`] in the one element of `result`, and does not wait for it. That of no
/// elements is the least integer, or NaN.
pub fn max_into<T: Reducible>(
    on: &impl Target,
    x: &impl AsView<T>,
    result: &mut impl AsViewMut<T>,
) -> Result<()> {
    by_operation(on, Operation::Max, x.view(), result.view_mut())
}

/// Leaves the [`argmax`] in the one element of `result`, and does not wait for it. An empty `x` is
/// an error.
pub fn argmax_into<T: Reducible>(
    on: &impl Target,
    x: &impl AsView<T>,
    result: &mut impl AsViewMut<usize>,
) -> Result<()> {
    let (share, blocks) = shares(x.view().len());
    let (none, mut value) = (on.device().allocate(0)?, on.device().allocate::<T::Wide>(1)?);
    if blocks == 1 {
        return kernels::argmax(on, share, x, &none, &mut value, result);
    }
    let (mut values, mut origins) =
        (on.device().allocate::<T::Wide>(blocks)?, on.device().allocate(blocks)?);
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
    in_two_stages(on, Operation::Sum, x.view().len(), result.view_mut(), |share, mut totals| {
        kernels::dot(on, share, x, y, &mut totals)
    })
}

/// The elements, combined in their order. That of no elements is `identity`.
///
/// `combine` is associative, and need not commute. Elements are grouped in a way that depends on
/// their number alone. They are any plain data of up to 48 bytes.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let x = gpu.upload(&[3u32, 5, 6])?;
/// assert_eq!(warpfit_kernels::reduce(&gpu, &x, 0, warpfit::gpu_fn!(|a, b| a | b))?, 7);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn reduce<T: Copy + 'static>(
    stream: &Stream,
    x: &impl AsView<T>,
    identity: T,
    combine: impl Fn(T, T) -> T + Copy + 'static,
) -> Result<T> {
    map_reduce(stream, x, core::convert::identity, identity, combine)
}

/// As [`reduce`], of what `map` makes of each element. Those values are never stored.
///
/// ```
/// # use warpfit::gpu_fn;
/// let gpu = warpfit::Device::best()?;
/// let (x, limit) = (gpu.upload(&[0.5f32, 3.0, 4.0])?, 1.0);
/// let above = gpu_fn!(|x: f32| if x > limit { (1u32, x) } else { (0, 0.0) });
/// let both = gpu_fn!(|a: (u32, f32), b: (u32, f32)| (a.0 + b.0, a.1 + b.1));
/// assert_eq!(warpfit_kernels::map_reduce(&gpu, &x, above, (0, 0.0), both)?, (2, 7.0));
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn map_reduce<T: Copy + 'static, U: Copy + 'static>(
    stream: &Stream,
    x: &impl AsView<T>,
    map: impl Fn(T) -> U + Copy + 'static,
    identity: U,
    combine: impl Fn(U, U) -> U + Copy + 'static,
) -> Result<U> {
    with_words!(WORDS for U => {
        let words = download(stream, |result| {
            let (operation, finish) = ((map, identity, combine), packer::<U, WORDS>());
            in_order::<WORDS, _, _, _>(stream, x.view(), operation, finish, result.view_mut())
        })?;
        // SAFETY: the launch has succeeded, so these are what `finish` has packed.
        Ok(unsafe { unpack(words) })
    })
}

/// As [`map_reduce`], but leaves the total in the one element of `result`, and does not wait for it.
pub fn map_reduce_into<T: Copy + 'static, U: Copy + 'static>(
    on: &impl Target,
    x: &impl AsView<T>,
    map: impl Fn(T) -> U + Copy + 'static,
    identity: U,
    combine: impl Fn(U, U) -> U + Copy + 'static,
    result: &mut impl AsViewMut<U>,
) -> Result<()> {
    let (operation, finish) = ((map, identity, combine), core::convert::identity);
    with_words!(WORDS for U => in_order::<WORDS, _, _, _>(on, x.view(), operation, finish, result.view_mut()))
}

fn packer<U: Copy + 'static, const WORDS: usize>() -> impl Fn(U) -> [u32; WORDS] + Copy + 'static {
    gpu_fn!(|total: U| pack::<U, WORDS>(total))
}

fn in_order<const WORDS: usize, T: Copy + 'static, U: Copy + 'static, R: Copy + 'static>(
    on: &impl Target,
    x: View<T>,
    (map, identity, combine): (
        impl Fn(T) -> U + Copy + 'static,
        U,
        impl Fn(U, U) -> U + Copy + 'static,
    ),
    finish: impl Fn(U) -> R + Copy + 'static,
    mut result: ViewMut<R>,
) -> Result<()> {
    let (tiles, mut totals) = tiles_and_totals(on, x.len())?;
    ordered::map_reduce::<WORDS, _, _, _, _, _, _>(
        on,
        tiles,
        &x,
        map,
        identity,
        combine,
        finish,
        &mut totals,
        &mut result,
    )?;
    // SAFETY: it is given only the blocks' totals, all of which each launch writes.
    let map = gpu_fn!(|words: [u32; WORDS]| unsafe { unpack::<U, WORDS>(words) });
    while totals.len() > 1 {
        let (tiles, mut next) = tiles_and_totals(on, totals.len())?;
        ordered::map_reduce::<WORDS, _, _, _, _, _, _>(
            on,
            tiles,
            &totals,
            map,
            identity,
            combine,
            finish,
            &mut next,
            &mut result,
        )?;
        totals = next;
    }
    Ok(())
}

/// The tiles that each block takes of `len` elements, and room for each block's total.
fn tiles_and_totals<T: Pod>(on: &impl Target, len: usize) -> Result<(usize, Buffer<T>)> {
    let blocks = if len <= MOST_TILES * TILE { 1 } else { MOST_BLOCKS };
    let tiles = len.div_ceil(blocks * TILE).clamp(1, MOST_TILES);
    Ok((tiles, on.device().allocate(len.div_ceil(tiles * TILE).max(1))?))
}

fn by_operation<T: Reducible>(
    on: &impl Target,
    operation: Operation,
    x: View<T>,
    result: ViewMut<T>,
) -> Result<()> {
    in_two_stages(on, operation, x.len(), result, |share, mut totals| {
        kernels::reduce(on, operation, share, &x, &mut totals)
    })
}

/// `first` leaves a total for each `share` of `len` elements, and `operation` combines those.
fn in_two_stages<T: Reducible>(
    on: &impl Target,
    operation: Operation,
    len: usize,
    result: ViewMut<T>,
    first: impl FnOnce(usize, ViewMut<T::Wide>) -> Result<()>,
) -> Result<()> {
    T::finish(on, result, |mut total| {
        let (share, blocks) = shares(len);
        if blocks == 1 {
            return first(share, total);
        }
        let mut partial = on.device().allocate(blocks)?;
        first(share, partial.view_mut())?;
        kernels::reduce::<T::Wide>(on, operation, shares(blocks).0, &partial, &mut total)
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
