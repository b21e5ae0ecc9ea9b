//! The histograms that users call.

use super::binning::Binned;
use super::kernels::{self, HistogramBetweenInstance};
use crate::sequence::bins;
use crate::sequence::tuning::histogram::ONE_BLOCK_BYTES;
use std::ops::Range;
use warpfit::{AsView, AsViewMut, Pod, Result, Target};

/// What [`histogram_between`] takes: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`.
#[expect(private_bounds, reason = "they seal it")]
pub trait Binnable: Pod + Binned + HistogramBetweenInstance {}

impl Binnable for u32 {}
impl Binnable for i32 {}
impl Binnable for u64 {}
impl Binnable for i64 {}
impl Binnable for f32 {}
impl Binnable for f64 {}

/// Sets each of the 256 `counts` to the number of bytes that have its index as their value.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let (text, mut counts) = (gpu.upload(b"banana")?, gpu.zeros(256)?);
/// warpfit_kernels::histogram(&gpu, &text, &mut counts)?;
/// assert_eq!(counts.to_vec()?[usize::from(b'a')], 3);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn histogram(
    on: &impl Target,
    bytes: &impl AsView<u8>,
    counts: &mut impl AsViewMut<u64>,
) -> Result<()> {
    let blocks = prepare(on, bytes.view().len(), counts)?;
    kernels::histogram(on, blocks, bytes, counts)
}

/// Divides `range` into 256 equal bins, and sets each of the 256 `counts` to the number of elements
/// in its bin. Elements outside the range are not counted, nor is NaN.
///
/// The range is not empty, and its width is finite. A float within a rounding error of the edge
/// between two bins may fall in either.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let (x, mut counts) = (gpu.upload(&[0.001f32, 0.002, 0.005, 7.0])?, gpu.zeros(256)?);
/// warpfit_kernels::histogram_between(&gpu, 0.0..1.0, &x, &mut counts)?;
/// assert_eq!(counts.to_vec()?[..3], [2, 1, 0]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn histogram_between<T: Binnable>(
    on: &impl Target,
    range: Range<T>,
    x: &impl AsView<T>,
    counts: &mut impl AsViewMut<u64>,
) -> Result<()> {
    let bytes = if range.is_empty() { 0 } else { x.view().len() * size_of::<T>() };
    let blocks = prepare(on, bytes, counts)?;
    kernels::histogram_between(on, blocks, range.start, range.end, x, counts)
}

/// Chooses the number of blocks for `bytes` of input, and clears the counts if they need that.
fn prepare(on: &impl Target, bytes: usize, counts: &mut impl AsViewMut<u64>) -> Result<usize> {
    let blocks = if bytes <= ONE_BLOCK_BYTES { 1 } else { bins::blocks(on, bytes) };
    // Counts of another length are about to be refused, and stay as they are.
    if blocks > 1 && counts.view().len() == bins::BINS {
        on.fill(counts, 0)?;
    }
    Ok(blocks)
}
