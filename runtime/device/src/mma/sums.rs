//! The sums of products, which are the tensor cores' accumulators.

use super::element::sealed::Float;
use super::{Half, Left, Right, Rows};
use crate::{Pair, Warp};
use core::marker::PhantomData;

/// Pairs of neighbours in a row, each after the `(x, y)` of its first.
type Pairs<T> = [((usize, usize), [T; 2]); 4];

/// This lane's part of a tile of `f32` sums. The default is zero.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Sums(pub(crate) [[f32; 4]; 2]);

impl Sums {
    /// Adds the matrix product of two tiles.
    #[inline(always)]
    #[track_caller]
    pub fn add_product<T: Float>(&mut self, warp: Warp, left: Left<T>, right: Right<T>) {
        let ([a, b, c, d], peers) = (right.0, warp.at.peers);
        self.0[0] = peers.multiply_add(T::TENSOR_FORMAT, left.0, [a, b], self.0[0]);
        self.0[1] = peers.multiply_add(T::TENSOR_FORMAT, left.0, [c, d], self.0[1]);
    }

    /// The sums that this lane holds: pairs of neighbours in a row, each after the `(x, y)` of its
    /// first in the tile.
    #[inline(always)]
    pub fn pairs(self, warp: Warp) -> Pairs<f32> {
        pairs(warp, self.0)
    }

    /// The tile with `change` applied to each sum, which is given after its `(x, y)` in the tile.
    ///
    /// ```
    /// # use warpfit::{Warp, mma::Sums};
    /// fn causal(warp: Warp, scores: Sums) -> Sums {
    ///     scores.map(warp, |(x, y), score| if x > y { f32::NEG_INFINITY } else { score })
    /// }
    /// ```
    #[inline(always)]
    #[must_use]
    pub fn map(self, warp: Warp, change: impl Fn((usize, usize), f32) -> f32) -> Self {
        let (left, top) = origin(warp);
        self.changed(|(x, row), sum| change((left + x, top + 8 * row), sum))
    }

    /// The tile with each sum replaced by `change` of it and its row's number.
    #[inline(always)]
    #[must_use]
    pub fn zip_rows(self, rows: Rows, change: impl Fn(f32, f32) -> f32) -> Self {
        self.changed(|(_, row), sum| change(sum, rows.0[row]))
    }

    /// The sums rounded to halves, as the left factor of another product. Nothing moves between lanes.
    #[inline(always)]
    pub fn to_left<T: Half>(self) -> Left<T> {
        let ([[a, b, c, d], [e, f, g, h]], word) =
            (self.0, |pair| Pair::<T>::from_f32(pair).word());
        Left([word([a, b]), word([c, d]), word([e, f]), word([g, h])], PhantomData)
    }

    /// `change` is told how far right of the lane's first each sum is, and in which of its two rows.
    #[inline(always)]
    fn changed(mut self, change: impl Fn((usize, usize), f32) -> f32) -> Self {
        for at in 0..8 {
            let sum = &mut self.0[at / 4][at % 4];
            *sum = change((at / 4 * 8 + at % 2, at / 2 % 2), *sum);
        }
        self
    }
}

/// This lane's part of a tile of `i32` sums, which wrap. The default is zero.
///
/// ```
/// # use warpfit::{mma::{IntSums, Left, Packet, Right}, prelude::*};
/// /// Each has 16 rows of 32 bytes. Those of `b` are the right factor's columns.
/// type Near<'a> = Shared<'a, [[Packet<i8, 16>; 2]; 16]>;
///
/// fn add_product(warp: Warp, sums: &mut IntSums, a: Near, b: Near) {
///     let left = Left::load_packet(warp, &a[warp.lane() % 16][warp.lane() / 16]);
///     sums.add_product(warp, left, Right::load_transposed(warp, |(x, y)| &b[y][x]));
/// }
/// ```
#[derive(Clone, Copy, Default)]
pub struct IntSums([[i32; 4]; 2]);

impl IntSums {
    /// Adds the matrix product of two tiles.
    #[inline(always)]
    #[track_caller]
    pub fn add_product(&mut self, warp: Warp, left: Left<i8>, right: Right<i8>) {
        let ([a, b, c, d], peers) = (right.0, warp.at.peers);
        self.0[0] = peers.multiply_add_bytes(left.0, [a, b], self.0[0]);
        self.0[1] = peers.multiply_add_bytes(left.0, [c, d], self.0[1]);
    }

    /// As [`Sums::pairs`].
    #[inline(always)]
    pub fn pairs(self, warp: Warp) -> Pairs<i32> {
        pairs(warp, self.0)
    }
}

/// Where this lane's first sum lies in the tile.
#[inline(always)]
pub(super) fn origin(warp: Warp) -> (usize, usize) {
    (warp.lane() % 4 * 2, warp.lane() / 4)
}

#[inline(always)]
fn pairs<T>(warp: Warp, [[a, b, c, d], [e, f, g, h]]: [[T; 4]; 2]) -> Pairs<T> {
    let (x, y) = origin(warp);
    [((x, y), [a, b]), ((x + 8, y), [e, f]), ((x, y + 8), [c, d]), ((x + 8, y + 8), [g, h])]
}
