//! Neighbouring lanes of a warp that work together without the others. A whole warp is the largest such group.

use crate::Pod;
use crate::entry::Position;
use crate::words::{set_word, word, words};
use core::ops::Add;

/// Which of its group's lanes a shuffle reads from.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Lane(u32),
    Below(u32),
    Above(u32),
    Xor(u32),
}

/// The lanes of a warp that make one call together.
#[derive(Clone, Copy)]
pub(crate) struct Group {
    pub first: u32,
    pub len: u32,
}

impl Group {
    pub(crate) const WARP: Self = Self { first: 0, len: 32 };

    #[inline(always)]
    pub(crate) fn mask(self) -> u32 {
        (u32::MAX >> (32 - self.len)) << self.first
    }
}

/// The `N` neighbouring lanes that the calling thread is among, from [`Warp::split`](crate::Warp::split).
///
/// All `N` lanes must make the same calls, other than [`lane`](Self::lane) and [`index`](Self::index), in the
/// same order. The warp's other groups may be doing something else. Each call means what [`Warp`](crate::Warp)'s does, with
/// lanes counted within the group. A shuffle costs one instruction for every four bytes, and a reduction or a scan
/// costs log2 `N` shuffles.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel]
/// fn normalise_eights(block: ThreadBlock, x: Option<&mut f32>) {
///     let own = x.as_deref().copied().unwrap_or(0.0);
///     let total = block.warp().split::<8>().sum(own);
///     if let Some(x) = x {
///         *x /= total;
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Subwarp<'a, const N: usize> {
    pub(crate) at: &'a Position<'a>,
}

impl<const N: usize> Subwarp<'_, N> {
    /// This thread's number in the group.
    #[inline(always)]
    pub fn lane(self) -> usize {
        (self.at.rank() % N as u32) as usize
    }

    /// This group's number in its block.
    #[inline(always)]
    pub fn index(self) -> usize {
        (self.at.rank() / N as u32) as usize
    }

    /// Waits for the group's other lanes. What any of them wrote before it, all can read after it.
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        self.at.peers.sync_lanes(self.group());
    }

    /// The `value` that lane `lane % N` passed.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle<T: Pod>(self, value: T, lane: usize) -> T {
        self.shuffle_from(value, Source::Lane(lane as u32 % N as u32))
    }

    /// The `value` of the lane `distance % N` below this one, or its own where there is none.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_up<T: Pod>(self, value: T, distance: usize) -> T {
        self.shuffle_from(value, Source::Below(distance as u32 % N as u32))
    }

    /// The `value` of the lane `distance % N` above this one, or its own where there is none.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_down<T: Pod>(self, value: T, distance: usize) -> T {
        self.shuffle_from(value, Source::Above(distance as u32 % N as u32))
    }

    /// The `value` of lane `(self.lane() ^ mask) % N`.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_xor<T: Pod>(self, value: T, mask: usize) -> T {
        self.shuffle_from(value, Source::Xor(mask as u32 % N as u32))
    }

    /// A mask with bit `n` set where the group's lane `n` passed `true`.
    #[inline(always)]
    #[track_caller]
    pub fn ballot(self, vote: bool) -> u32 {
        let group = self.group();
        (self.at.peers.ballot(group, vote) & group.mask()) >> group.first
    }

    /// Whether any of the group's lanes passed `true`.
    #[inline(always)]
    #[track_caller]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Whether all of the group's lanes passed `true`.
    #[inline(always)]
    #[track_caller]
    pub fn all(self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// The group's values, combined in lane order by an associative operation. Every lane gets it.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<T: Pod>(self, mut value: T, combine: impl Fn(T, T) -> T) -> T {
        for step in 0..const { N.ilog2() as i32 } {
            let other = self.shuffle_xor(value, 1 << step);
            let is_lower = self.lane() & (1 << step) == 0;
            let (lower, upper) = if is_lower { (value, other) } else { (other, value) };
            value = combine(lower, upper);
        }
        value
    }

    /// The sum of the group's values. Every lane gets it.
    #[inline(always)]
    #[track_caller]
    pub fn sum<T: Pod + Add<Output = T>>(self, value: T) -> T {
        self.reduce(value, T::add)
    }

    /// The values of the group's lanes up to and including this one, combined in order.
    #[inline(always)]
    #[track_caller]
    pub fn inclusive_scan<T: Pod>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.scan_first(N, value, combine)
    }

    /// The values of the group's lanes before this one, combined in order. Its first lane gets `identity`.
    #[inline(always)]
    #[track_caller]
    pub fn exclusive_scan<T: Pod>(self, value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
        let before = self.shuffle_up(self.inclusive_scan(value, combine), 1);
        if self.lane() == 0 { identity } else { before }
    }

    /// An inclusive scan of the first `lanes` lanes. `combine` never sees the others' values.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn scan_first<T: Pod>(
        self,
        lanes: usize,
        mut value: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        for step in 0..5 {
            if 1 << step < lanes {
                let before = self.shuffle_up(value, 1 << step);
                if (1 << step..lanes).contains(&self.lane()) {
                    value = combine(before, value);
                }
            }
        }
        value
    }

    #[inline(always)]
    #[track_caller]
    fn shuffle_from<T: Pod>(self, mut value: T, source: Source) -> T {
        for index in 0..words::<T>() {
            let received = self.at.peers.shuffle(self.group(), word(&value, index), source);
            set_word(&mut value, index, received);
        }
        value
    }

    #[inline(always)]
    fn group(self) -> Group {
        Group { first: self.at.rank() & (32 - N as u32), len: N as u32 }
    }
}
