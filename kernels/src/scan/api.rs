//! The scans that users call.

use super::kernels::{Kind, ScanInstance, scan};
use crate::sequence::number::Number;
use crate::sequence::prefix::tree;
use crate::sequence::tuning::scan::{ahead, tile};
use warpfit::{AsView, AsViewMut, Pod, Result, Target};

/// What the scans take: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`.
#[expect(private_bounds, reason = "they seal it")]
pub trait Scannable: Pod + Number + ScanInstance {}

impl Scannable for u32 {}
impl Scannable for i32 {}
impl Scannable for u64 {}
impl Scannable for i64 {}
impl Scannable for f32 {}
impl Scannable for f64 {}

/// Sets `sums[i]` to the sum of `x[..=i]`. The two have the same length.
///
/// Integers wrap. Floats are added in a fixed order, so every run gives the same bits.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let (x, mut sums) = (gpu.upload(&[3u32, 1, 4])?, gpu.zeros(3)?);
/// warpfit_kernels::inclusive_scan(&gpu, &x, &mut sums)?;
/// assert_eq!(sums.to_vec()?, [3, 4, 8]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn inclusive_scan<T: Scannable>(
    on: &impl Target,
    x: &impl AsView<T>,
    sums: &mut impl AsViewMut<T>,
) -> Result<()> {
    let tiles = tiles::<T>(x.view().len());
    scan(on, Kind::Inclusive, ahead(on), x, sums, &mut tree::<T>(on, tiles)?)
}

/// Sets `sums[i]` to the sum of `x[..i]`, and is otherwise like [`inclusive_scan`].
pub fn exclusive_scan<T: Scannable>(
    on: &impl Target,
    x: &impl AsView<T>,
    sums: &mut impl AsViewMut<T>,
) -> Result<()> {
    let tiles = tiles::<T>(x.view().len());
    scan(on, Kind::Exclusive, ahead(on), x, sums, &mut tree::<T>(on, tiles)?)
}

/// The blocks that scan `len` elements.
pub fn tiles<T>(len: usize) -> usize {
    len.div_ceil(tile::<T>())
}
