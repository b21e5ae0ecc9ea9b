//! The function that users call.

use super::kernel::{self, MOST_KEPT, Ranked, SEGMENT, TopKInstance};
use crate::refusal::unfit;
use warpfit::{AsView, AsViewMut, Bf16, F16, Pod, Result, Target, View, ViewMut};

/// What [`top_k`] takes: `u32`, `i32`, `f32`, [`F16`] and [`Bf16`].
#[expect(private_bounds, reason = "they seal it")]
pub trait TopKElement: Pod + Ranked + TopKInstance {}

impl TopKElement for u32 {}
impl TopKElement for i32 {}
impl TopKElement for f32 {}
impl TopKElement for F16 {}
impl TopKElement for Bf16 {}

/// Writes the `k` greatest elements of each row of `x`, the greatest first, and where in the row each is.
///
/// `k` is the width of `values` and of `indices`, and at most 1024. Of equal elements, the earlier comes
/// first. Floats take the order of `total_cmp`.
///
/// ```
/// # let gpu = warpfit::Device::best()?;
/// let (x, two) = (gpu.upload(&[0.5f32, 3.0, -1.0, 2.0])?, (2, 1));
/// let (mut values, mut indices) = (gpu.zeros(2)?, gpu.zeros(2)?);
/// let mut best = (values.shaped_mut(two)?, indices.shaped_mut(two)?);
/// warpfit_kernels::top_k(&gpu, &x.shaped((4, 1))?, &mut best.0, &mut best.1)?;
/// assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![3.0, 2.0], vec![1, 3]));
/// # Ok::<(), warpfit::Error>(())
/// ```
///
/// # Errors
///
/// If the shapes do not fit, or a row has fewer than `k` elements or more than 2^32.
pub fn top_k<T: TopKElement>(
    on: &impl Target,
    x: &impl AsView<T, 2>,
    values: &mut impl AsViewMut<T, 2>,
    indices: &mut impl AsViewMut<u32, 2>,
) -> Result<()> {
    let (x, values, indices) = (x.view(), values.view_mut(), indices.view_mut());
    let ([width, rows], [k, height]) = (x.shape(), values.shape());
    let rule = if height != rows || indices.shape() != values.shape() {
        "`values` and `indices` must have the same shape, and a row for each of `x`"
    } else if k > width.min(MOST_KEPT) {
        "`values` must be no wider than `x`, nor than 1024"
    } else if width > 1 << 32 {
        "a row must have at most 2^32 elements"
    } else if values.is_empty() {
        return Ok(());
    } else {
        return narrow_down(on, x, on.device().allocate(0)?.shaped((0, 0))?, values, indices);
    };
    let shapes = [
        ("x", x.in_3d().shape()),
        ("values", values.in_3d().shape()),
        ("indices", indices.in_3d().shape()),
    ];
    Err(unfit("top_k", rule, &shapes))
}

fn narrow_down<T: TopKElement>(
    on: &impl Target,
    x: View<T, 2>,
    origins: View<u32, 2>,
    mut values: ViewMut<T, 2>,
    mut indices: ViewMut<u32, 2>,
) -> Result<()> {
    let ([width, rows], [k, _]) = (x.shape(), values.shape());
    if width <= SEGMENT {
        return kernel::top_k(on, k, &x, &origins, &mut values, &mut indices);
    }
    let shape = (width / SEGMENT * k + k.min(width % SEGMENT), rows);
    let (mut kept, mut from) =
        (on.device().allocate(shape.0 * rows)?, on.device().allocate(shape.0 * rows)?);
    kernel::top_k(on, k, &x, &origins, &mut kept.shaped_mut(shape)?, &mut from.shaped_mut(shape)?)?;
    narrow_down(on, kept.shaped(shape)?, from.shaped(shape)?, values, indices)
}
