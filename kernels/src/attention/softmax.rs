//! A softmax of 16 rows that sees their scores a few tiles at a time.

use warpfit::Warp;
use warpfit::mma::{Half, Left, Rows, Sums};

/// The offset follows a row's maximum only once that has grown by this many powers of two. Weights then
/// reach 256 at most, and the outputs seldom need to be scaled again.
const SLACK: f32 = 8.0;

#[derive(Clone, Copy)]
pub(super) struct Softmax {
    /// A weight is two to the power of its scaled score, less this.
    pub offset: Rows,
    /// Of the weights so far.
    pub total: Rows,
}

impl Softmax {
    #[inline(always)]
    pub(super) fn new() -> Self {
        // It is finite, so that a row whose scores are all hidden gets weights of zero and no NaN.
        Self { offset: Rows::splat(f32::MIN), total: Rows::splat(0.0) }
    }

    /// Turns scores into weights. If the offset has moved, it gives the factor for the outputs so far.
    #[inline(always)]
    pub(super) fn weigh<const N: usize>(
        &mut self,
        warp: Warp,
        scale: f32,
        scores: &mut [Sums; N],
    ) -> Option<Rows> {
        let greatest = Rows::max_of(warp, scores).map(|score| score * scale);
        let moves =
            greatest.zip(self.offset, |new, old| new - old).any(warp, |growth| growth > SLACK);
        let offset = self.offset.zip(greatest, |old, new| if moves { old.max(new) } else { old });
        let factor = self.offset.zip(offset, |old, new| (old - new).exp2());
        for tile in scores.iter_mut() {
            *tile = tile.zip_rows(offset, |score, offset| score.mul_add(scale, -offset).exp2());
        }
        let earlier = self.total.zip(factor, |total, factor| total * factor);
        *self = Self { offset, total: earlier.zip(Rows::sum_of(warp, scores), |a, b| a + b) };
        moves.then_some(factor)
    }

    /// The factor that makes outputs final. A row that has seen no key stays zero.
    #[inline(always)]
    pub(super) fn normaliser(self) -> Rows {
        self.total.map(|total| if total == 0.0 { 0.0 } else { total.recip() })
    }
}

#[inline(always)]
pub(super) fn scale_rows<const N: usize>(outputs: &mut [Sums; N], factor: Option<Rows>) {
    if let Some(factor) = factor {
        for tile in outputs {
            *tile = tile.zip_rows(factor, |sum, factor| sum * factor);
        }
    }
}

#[inline(always)]
pub(super) fn to_left<T: Half, const N: usize>(weights: &[Sums; N]) -> [Left<T>; N] {
    core::array::from_fn(|at| weights[at].to_left())
}
