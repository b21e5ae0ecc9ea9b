//! Which keys each query sees.

use warpfit::mma::Sums;
use warpfit::{DeviceCopy, Warp};

/// The sizes of one call. Tokens are counted in 32 bits, which the host has checked.
#[derive(Clone, Copy, DeviceCopy)]
pub(super) struct Problem {
    pub queries: u32,
    pub keys: u32,
    /// Query heads to each head of keys and values.
    pub group: u32,
    /// Query `n` sees the keys below `n + reach`, which may be negative or past the last.
    pub reach: i32,
    /// The factor of the scores, times log2(e).
    pub scale: f32,
}

impl Problem {
    /// How many keys a query sees. They are always the first ones.
    #[inline(always)]
    pub(super) fn seen_by(self, query: u32) -> u32 {
        (query as i32).saturating_add(self.reach).min(self.keys as i32).max(0) as u32
    }

    /// Hides the keys that each row does not see, in scores that start at this key and this query.
    #[inline(always)]
    pub(super) fn mask<const N: usize>(
        self,
        warp: Warp,
        scores: &mut [Sums; N],
        (key, query): (u32, u32),
    ) {
        if key + 16 * N as u32 <= self.seen_by(query) {
            return;
        }
        for (at, tile) in scores.iter_mut().enumerate() {
            *tile = tile.map(warp, |(x, y), score| {
                let seen = self.seen_by(query + y as u32) as i32 - key as i32;
                if ((16 * at + x) as i32) < seen { score } else { f32::NEG_INFINITY }
            });
        }
    }
}
