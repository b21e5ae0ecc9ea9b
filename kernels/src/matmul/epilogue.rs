//! What happens to each sum before it is rounded and stored.

use crate::float::Float;
use warpfit::Slice3;

/// An element's `(x, y, z)` in the result.
pub(super) type Place = (usize, usize, usize);

/// Adds the column's bias and calls the user's function, for sums at `(x, y)` of plane `z`. A tile's sums past
/// the result's edges are left alone.
#[inline(always)]
pub(super) fn finishing<T: Float>(
    [width, height, _]: [usize; 3],
    z: usize,
    bias: &[T],
    epilogue: impl Fn(T::Wide, Place) -> T::Wide,
) -> impl Fn(T::Wide, (usize, usize)) -> T::Wide {
    move |sum, (x, y)| {
        let sum = bias.get(x).map_or(sum, |bias| sum + bias.widen());
        if (x < width) & (y < height) { epilogue(sum, (x, y, z)) } else { sum }
    }
}

/// A factor's plane for product `z` of a batch. One with a single plane serves them all.
#[inline(always)]
pub(super) fn plane<T>(factor: Slice3<T>, z: usize) -> warpfit::Slice2<T> {
    factor.plane(if factor.depth() == 1 { 0 } else { z })
}
