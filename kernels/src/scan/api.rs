//! The scans that users call.

use super::kernels::{self, Kind, ScanInstance};
use crate::sequence::number::Number;
use crate::sequence::prefix::tree;
use crate::sequence::tuning::scan::{ahead, tile};
use crate::sequence::words::with_words;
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
    kernels::scan(on, Kind::Inclusive, ahead(on), x, sums, &mut tree::<T>(on, tiles)?)
}

/// Sets `sums[i]` to the sum of `x[..i]`, and is otherwise like [`inclusive_scan`].
pub fn exclusive_scan<T: Scannable>(
    on: &impl Target,
    x: &impl AsView<T>,
    sums: &mut impl AsViewMut<T>,
) -> Result<()> {
    let tiles = tiles::<T>(x.view().len());
    kernels::scan(on, Kind::Exclusive, ahead(on), x, sums, &mut tree::<T>(on, tiles)?)
}

/// Sets `results[i]` to the elements `x[..=i]`, combined in their order. The two have the same length.
///
/// `combine` is associative, and need not commute. Elements are grouped in the same way on every
/// run. They are any plain data of up to 48 bytes.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let (x, mut filled) = (gpu.upload(&[7, 0, 0, 2, 0])?, gpu.zeros(5)?);
/// let latest = warpfit::gpu_fn!(|earlier, later| if later == 0 { earlier } else { later });
/// warpfit_kernels::scan(&gpu, &x, &mut filled, 0, latest)?;
/// assert_eq!(filled.to_vec()?, [7, 7, 7, 2, 2]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn scan<T: Copy + 'static>(
    on: &impl Target,
    x: &impl AsView<T>,
    results: &mut impl AsViewMut<T>,
    identity: T,
    combine: impl Fn(T, T) -> T + Copy + 'static,
) -> Result<()> {
    with_words!(WORDS for T => {
        let mut tree = tree::<[u32; WORDS]>(on, tiles::<[u32; WORDS]>(x.view().len()))?;
        kernels::scan_with::<WORDS, _, _>(on, ahead(on), x, results, identity, combine, &mut tree)
    })
}

/// The blocks that scan `len` elements.
pub fn tiles<T>(len: usize) -> usize {
    len.div_ceil(tile::<T>())
}
