//! A number for each row of some sums, as a softmax needs.

use super::Sums;
use super::sums::origin;
use crate::Warp;

/// This lane's part of 16 numbers, one for each row of a tile of [`Sums`].
///
/// ```
/// # use warpfit::{F16, Warp, mma::{Left, Rows, Sums}};
/// /// The softmax of each row, ready to be the left factor of the next product.
/// fn softmax(warp: Warp, scores: Sums) -> Left<F16> {
///     let weights = scores.zip_rows(Rows::max_of(warp, &[scores]), |score, most| (score - most).exp());
///     let shares = Rows::sum_of(warp, &[weights]).map(f32::recip);
///     weights.zip_rows(shares, |weight, share| weight * share).to_left()
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Rows(pub(super) [f32; 2]);

impl Rows {
    /// The same number for every row.
    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self([value; 2])
    }

    /// The greatest of each row, across tiles that lie side by side. It takes four shuffles.
    #[inline(always)]
    #[track_caller]
    pub fn max_of<const N: usize>(warp: Warp, tiles: &[Sums; N]) -> Self {
        Self::parts_of(tiles, f32::max).joined(warp, f32::max)
    }

    /// The sum of each row, across tiles that lie side by side. It takes four shuffles.
    #[inline(always)]
    #[track_caller]
    pub fn sum_of<const N: usize>(warp: Warp, tiles: &[Sums; N]) -> Self {
        Self::parts_of(tiles, |a, b| a + b).joined(warp, |a, b| a + b)
    }

    /// Combines the sums of each row that this lane holds, with no shuffle. Several lanes share a row, so
    /// each has only a part of its number until they are [`joined`](Self::joined).
    ///
    /// A loop can add up such parts, and join them once at its end.
    ///
    /// ```
    /// # use warpfit::{mma::{Rows, Sums}, prelude::*};
    /// fn write_row_sums(warp: Warp, tiles: impl Iterator<Item = Sums>, out: Scatter<f32>) {
    ///     let add = |a, b| a + b;
    ///     let parts = tiles.fold(Rows::splat(0.0), |parts, tile| parts.zip(Rows::parts_of(&[tile], add), add));
    ///     parts.joined(warp, add).each(warp, |row, sum| out[row].set(sum));
    /// }
    /// ```
    #[inline(always)]
    pub fn parts_of<const N: usize>(tiles: &[Sums; N], combine: impl Fn(f32, f32) -> f32) -> Self {
        const { assert!(N > 0, "a row needs at least one tile") };
        let of_tile = |Sums([[a, b, c, d], [e, f, g, h]])| {
            Self([combine(combine(a, b), combine(e, f)), combine(combine(c, d), combine(g, h))])
        };
        let mut parts = of_tile(tiles[0]);
        for &tile in &tiles[1..] {
            parts = parts.zip(of_tile(tile), &combine);
        }
        parts
    }

    /// Combines the lanes' [parts](Self::parts_of) of each row. It takes four shuffles.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn joined(mut self, warp: Warp, combine: impl Fn(f32, f32) -> f32) -> Self {
        // Four neighbouring lanes share each row.
        for mask in [1, 2] {
            self = self.zip(Self(warp.shuffle_xor(self.0, mask)), &combine);
        }
        self
    }

    /// `change` of each row's number.
    #[inline(always)]
    #[must_use]
    pub fn map(self, change: impl Fn(f32) -> f32) -> Self {
        Self([change(self.0[0]), change(self.0[1])])
    }

    /// `combine` of each row's number here and in `other`.
    #[inline(always)]
    #[must_use]
    pub fn zip(self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        Self([combine(self.0[0], other.0[0]), combine(self.0[1], other.0[1])])
    }

    /// Whether any row's number passes a test. Every lane gets the same answer.
    #[inline(always)]
    #[track_caller]
    pub fn any(self, warp: Warp, test: impl Fn(f32) -> bool) -> bool {
        warp.any(test(self.0[0]) | test(self.0[1]))
    }

    /// Calls `visit` with each row and its number, in exactly one of the warp's lanes.
    #[inline(always)]
    pub fn each(self, warp: Warp, mut visit: impl FnMut(usize, f32)) {
        if let (0, y) = origin(warp) {
            visit(y, self.0[0]);
            visit(y + 8, self.0[1]);
        }
    }
}
