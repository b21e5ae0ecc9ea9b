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
    /// This lane's parts of the weights so far.
    parts: Rows,
}

impl Softmax {
    #[inline(always)]
    pub(super) fn new() -> Self {
        // It is finite, so that a row whose scores are all hidden gets weights of zero and no NaN.
        Self { offset: Rows::splat(f32::MIN), parts: Rows::splat(0.0) }
    }

    /// Turns scores into weights. If the offset has moved, it gives the factor for the outputs so far.
    #[inline(always)]
    pub(super) fn advance<const N: usize>(
        &mut self,
        warp: Warp,
        scale: f32,
        scores: &mut [Sums; N],
    ) -> Option<Rows> {
        let mut factor = None;
        if must_follow(warp, self.growth(scale, scores)) {
            factor = Some(self.follow(warp, scale, scores));
        }
        self.weigh(scale, scores);
        factor
    }

    /// How far this lane's scaled scores are above the offset.
    #[inline(always)]
    pub(super) fn growth<const N: usize>(&self, scale: f32, scores: &[Sums; N]) -> Rows {
        Rows::parts_of(scores, f32::max)
            .zip(self.offset, |score, offset| score.mul_add(scale, -offset))
    }

    /// Moves the offset up to these scores, and gives the factor for the outputs so far.
    #[inline(always)]
    pub(super) fn follow<const N: usize>(
        &mut self,
        warp: Warp,
        scale: f32,
        scores: &[Sums; N],
    ) -> Rows {
        let offset = self.offset.zip(Rows::max_of(warp, scores), |old, new| old.max(new * scale));
        let factor = self.offset.zip(offset, |old, new| (old - new).exp2());
        *self = Self { offset, parts: self.parts.zip(factor, |part, factor| part * factor) };
        factor
    }

    /// Turns scores into weights, by the offset as it is.
    #[inline(always)]
    pub(super) fn weigh<const N: usize>(&mut self, scale: f32, scores: &mut [Sums; N]) {
        for tile in scores.iter_mut() {
            *tile =
                tile.zip_rows(self.offset, |score, offset| score.mul_add(scale, -offset).exp2());
        }
        self.parts = self.parts.zip(Rows::parts_of(scores, |a, b| a + b), |a, b| a + b);
    }

    /// Of the weights so far.
    #[inline(always)]
    pub(super) fn total(self, warp: Warp) -> Rows {
        self.parts.joined(warp, |a, b| a + b)
    }

    /// The factor that makes outputs final. A row that has seen no key stays zero.
    #[inline(always)]
    pub(super) fn normaliser(self, warp: Warp) -> Rows {
        self.total(warp).map(|total| if total == 0.0 { 0.0 } else { total.recip() })
    }
}

/// Whether any lane's [`Softmax::growth`] is too much.
#[inline(always)]
pub(super) fn must_follow(warp: Warp, growth: Rows) -> bool {
    growth.any(warp, |growth| growth > SLACK)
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
