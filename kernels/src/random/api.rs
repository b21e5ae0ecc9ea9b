//! The public functions.

use super::kernel::{FillRandomInstance, fill_random};
use super::{Philox, RandomElement};
use warpfit::{AsViewMut, Result, Target, ViewMut};

/// Fills `values` with [`generator.uniform(0)`](Philox::uniform), `generator.uniform(1)` and so on.
///
/// ```
/// use warpfit_kernels::{Philox, fill_uniform};
///
/// # let gpu = warpfit::Device::best()?;
/// let mut values = gpu.zeros::<f32>(8)?;
/// fill_uniform(&gpu, Philox::new(7), &mut values)?;
/// assert_eq!(values.to_vec()?[4..], Philox::new(7).uniform::<f32>(1));
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn fill_uniform<T: RandomElement>(
    on: &impl Target,
    generator: Philox,
    values: &mut impl AsViewMut<T>,
) -> Result<()> {
    fill::<T, false>(on, generator, values.view_mut())
}

/// Fills `values` with [`generator.normal(0)`](Philox::normal), `generator.normal(1)` and so on.
pub fn fill_normal<T: RandomElement>(
    on: &impl Target,
    generator: Philox,
    values: &mut impl AsViewMut<T>,
) -> Result<()> {
    fill::<T, true>(on, generator, values.view_mut())
}

fn fill<T: RandomElement, const IS_NORMAL: bool>(
    on: &impl Target,
    generator: Philox,
    values: ViewMut<T>,
) -> Result<()>
where
    f32: FillRandomInstance<IS_NORMAL>,
    f64: FillRandomInstance<IS_NORMAL>,
{
    let len = values.len();
    let row = values.shaped((len, 1))?;
    // Kernels use `RandomElement` too, so it has no method that launches.
    match size_of::<T>() {
        4 => fill_random::<f32, IS_NORMAL>(on, generator, &mut row.cast()?),
        _ => fill_random::<f64, IS_NORMAL>(on, generator, &mut row.cast()?),
    }
}
