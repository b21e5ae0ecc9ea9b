//! The selection that users call.

use super::kernels::{self, SelectInstance};
use crate::sequence::number::Number;
use crate::sequence::prefix::tree;
use crate::sequence::tuning::scan::{ahead, tile};
use crate::sequence::words::MOST_BYTES;
use warpfit::{AsView, AsViewMut, Pod, Result, Stream, Target};

/// What [`select`] takes: `u32`, `i32`, `u64`, `i64`, `usize`, `f32` and `f64`.
#[expect(private_bounds, reason = "it seals it")]
pub trait Selectable: Pod + Moved {}

/// Elements are only moved, so types of one size share a kernel.
trait Moved {
    type Bits: Number + SelectInstance;
}

macro_rules! selectable {
    ($($element:ty: $bits:ty),*) => {$(
        impl Selectable for $element {}

        impl Moved for $element {
            type Bits = $bits;
        }
    )*};
}
selectable!(u32: u32, i32: u32, f32: u32, u64: u64, i64: u64, usize: u64, f64: u64);

/// Copies the elements whose flag is not zero to the front of `kept`, in order, and counts them.
///
/// There is a flag for each element, and `kept` has room for them all. The rest of it is left alone.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let (x, flags) = (gpu.upload(&[3, 1, 4, 1])?, gpu.upload(&[1, 0, 1, 0])?);
/// let mut kept = gpu.zeros::<i32>(4)?;
/// let count = warpfit_kernels::select(&gpu, &x, &flags, &mut kept)?;
/// assert_eq!(kept.slice(..count)?.to_vec()?, [3, 4]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn select<T: Selectable>(
    stream: &Stream,
    x: &impl AsView<T>,
    flags: &impl AsView<u8>,
    kept: &mut impl AsViewMut<T>,
) -> Result<usize> {
    let mut count = stream.allocate(1)?;
    select_into(stream, x, flags, kept, &mut count)?;
    Ok(count.to_vec()?[0])
}

/// As [`select`], but leaves the count in the one element of `count`, and does not wait for it.
pub fn select_into<T: Selectable>(
    on: &impl Target,
    x: &impl AsView<T>,
    flags: &impl AsView<u8>,
    kept: &mut impl AsViewMut<T>,
    count: &mut impl AsViewMut<usize>,
) -> Result<()> {
    let (x, mut kept) = (x.view().cast::<T::Bits>()?, kept.view_mut().cast()?);
    let mut tree = tree::<usize>(on, x.len().div_ceil(tile::<T>()))?;
    kernels::select(on, &x, flags, &mut kept, count, &mut tree)
}

/// Copies the elements that `keeps` passes to the front of `kept`, in order, and counts them.
///
/// `kept` has room for them all, and the rest of it is left alone. Elements are any plain data of
/// up to 48 bytes.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let (x, mut kept, limit) = (gpu.upload(&[3, 1, 4, 1])?, gpu.zeros(4)?, 2);
/// let count = warpfit_kernels::filter(&gpu, &x, warpfit::gpu_fn!(|x| *x > limit), &mut kept)?;
/// assert_eq!(kept.slice(..count)?.to_vec()?, [3, 4]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn filter<T: Copy + 'static>(
    stream: &Stream,
    x: &impl AsView<T>,
    keeps: impl Fn(&T) -> bool + Copy + 'static,
    kept: &mut impl AsViewMut<T>,
) -> Result<usize> {
    let mut count = stream.allocate(1)?;
    filter_into(stream, x, keeps, kept, &mut count)?;
    Ok(count.to_vec()?[0])
}

/// As [`filter`], but leaves the count in the one element of `count`, and does not wait for it.
pub fn filter_into<T: Copy + 'static>(
    on: &impl Target,
    x: &impl AsView<T>,
    keeps: impl Fn(&T) -> bool + Copy + 'static,
    kept: &mut impl AsViewMut<T>,
    count: &mut impl AsViewMut<usize>,
) -> Result<()> {
    const { assert!(size_of::<T>() <= MOST_BYTES, "an element that is filtered has at most 48 bytes") };
    let mut tree = tree::<usize>(on, x.view().len().div_ceil(tile::<T>()))?;
    kernels::filter(on, ahead(on), x, keeps, kept, count, &mut tree)
}
