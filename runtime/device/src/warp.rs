//! The 32 threads that run together, and what they can pass to each other.

use crate::entry::Position;
use crate::words::{set_word, word, words};
use crate::{Pod, Subwarp};
use core::ops::Add;

/// The calling thread's warp, from [`ThreadBlock::warp`](crate::ThreadBlock::warp).
///
/// All 32 lanes must make the same calls, other than [`lane`](Self::lane) and
/// [`index`](Self::index), in the same order.
///
/// A vote is one instruction, and a shuffle is one for every four bytes. A reduction or a scan costs five shuffles.
/// None of them uses memory, or waits for other warps.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel]
/// fn running_totals(block: ThreadBlock, x: Option<&mut u32>, #[per_warp] total: Option<&mut u32>) {
///     let (warp, own) = (block.warp(), x.as_deref().copied().unwrap_or(0));
///     let (before, all) = (warp.exclusive_scan(own, 0, |a, b| a + b), warp.sum(own));
///     if let Some(x) = x {
///         *x = before;
///     }
///     if let Some(total) = total {
///         *total = all;
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Warp<'a> {
    pub(crate) at: &'a Position<'a>,
}

impl<'a> Warp<'a> {
    /// Threads in a warp.
    pub const SIZE: usize = 32;

    #[inline(always)]
    pub(crate) fn new(at: &'a Position<'a>) -> Self {
        Self { at }
    }

    /// This thread's number in the warp.
    #[inline(always)]
    pub fn lane(self) -> usize {
        (self.at.rank() % 32) as usize
    }

    /// This warp's number in its block.
    #[inline(always)]
    pub fn index(self) -> usize {
        (self.at.rank() / 32) as usize
    }

    /// This thread's group, if the warp is split into groups of `N` neighbouring lanes. `N` is 2, 4, 8 or 16.
    #[inline(always)]
    pub fn split<const N: usize>(self) -> Subwarp<'a, N> {
        const {
            assert!(matches!(N, 2 | 4 | 8 | 16), "a warp splits into groups of 2, 4, 8 or 16 lanes")
        };
        Subwarp { at: self.at }
    }

    /// Waits for the other lanes. What any lane wrote before it, all can read after it.
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        self.whole().sync();
    }

    /// The `value` that lane `lane % 32` passed.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// fn neighbours(warp: Warp, x: f32) -> [f32; 4] {
    ///     let (first, partner) = (warp.shuffle(x, 0), warp.shuffle_xor(x, 1));
    ///     [first, partner, warp.shuffle_up(x, 1), warp.shuffle_down(x, 1)]
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn shuffle<T: Pod>(self, value: T, lane: usize) -> T {
        self.whole().shuffle(value, lane)
    }

    /// The `value` of the lane `distance % 32` below this one, or its own where there is none.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_up<T: Pod>(self, value: T, distance: usize) -> T {
        self.whole().shuffle_up(value, distance)
    }

    /// The `value` of the lane `distance % 32` above this one, or its own where there is none.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_down<T: Pod>(self, value: T, distance: usize) -> T {
        self.whole().shuffle_down(value, distance)
    }

    /// The `value` of lane `(self.lane() ^ mask) % 32`.
    #[inline(always)]
    #[track_caller]
    pub fn shuffle_xor<T: Pod>(self, value: T, mask: usize) -> T {
        self.whole().shuffle_xor(value, mask)
    }

    /// A mask with bit `n` set where lane `n` passed `true`.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// fn first_nan(warp: Warp, x: f32) -> Option<u32> {
    ///     warp.any(x.is_nan()).then(|| warp.ballot(x.is_nan()).trailing_zeros())
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn ballot(self, vote: bool) -> u32 {
        self.whole().ballot(vote)
    }

    /// Whether any lane passed `true`.
    #[inline(always)]
    #[track_caller]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Whether every lane passed `true`.
    #[inline(always)]
    #[track_caller]
    pub fn all(self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// A mask of the lanes whose `value` has the same bytes as this lane's.
    ///
    /// It takes longer the more the values differ, and needs sm_70.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// /// One lane adds for all those that have the same key.
    /// fn count(warp: Warp, key: u32, counts: Scatter<u32>) {
    ///     let alike = warp.match_any(key);
    ///     if alike.trailing_zeros() as usize == warp.lane() {
    ///         counts[key as usize].fetch_add(alike.count_ones());
    ///     }
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn match_any<T: Pod>(self, value: T) -> u32 {
        #[cfg(target_arch = "nvptx64")]
        if size_of::<T>() == 1 {
            return self.at.peers.match_byte(word(&value, 0));
        }
        let mut lanes = u32::MAX;
        for index in 0..words::<T>() {
            lanes &= self.at.peers.match_any(word(&value, index));
        }
        lanes
    }

    /// Whether every lane's `value` has the same bytes.
    #[inline(always)]
    #[track_caller]
    pub fn match_all<T: Pod>(self, value: T) -> bool {
        self.match_any(value) == u32::MAX
    }

    /// All lanes' values, combined in lane order by an associative operation. Every lane gets it.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<T: Pod>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.whole().reduce(value, combine)
    }

    /// All lanes' `u32`s or `i32`s, combined. Every lane gets it.
    ///
    /// From sm_80 on that is one instruction, where [`reduce`](Self::reduce) takes five shuffles.
    ///
    /// ```
    /// # use warpfit::{Reduction, prelude::*};
    /// #[gpu_kernel]
    /// fn peaks(block: ThreadBlock, x: Option<&i32>, #[per_warp] peak: Option<&mut i32>) {
    ///     let greatest = block.warp().reduce_by(x.copied().unwrap_or(i32::MIN), Reduction::Max);
    ///     if let Some(peak) = peak {
    ///         *peak = greatest;
    ///     }
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    #[expect(private_bounds, reason = "the description lists the types")]
    pub fn reduce_by<T: Word>(self, value: T, reduction: Reduction) -> T {
        let with_bits = |bits| {
            let mut result = value;
            set_word(&mut result, 0, bits);
            result
        };
        #[cfg(target_arch = "nvptx64")]
        if let Some(bits) = self.at.peers.reduce(word(&value, 0), reduction, T::IS_SIGNED) {
            return with_bits(bits);
        }
        self.reduce(value, |a, b| match reduction {
            Reduction::Min => a.min(b),
            Reduction::Max => a.max(b),
            Reduction::WrappingSum => with_bits(word(&a, 0).wrapping_add(word(&b, 0))),
            Reduction::And => with_bits(word(&a, 0) & word(&b, 0)),
            Reduction::Or => with_bits(word(&a, 0) | word(&b, 0)),
            Reduction::Xor => with_bits(word(&a, 0) ^ word(&b, 0)),
        })
    }

    /// The sum of all lanes' values. Every lane gets it.
    #[inline(always)]
    #[track_caller]
    pub fn sum<T: Pod + Add<Output = T>>(self, value: T) -> T {
        self.reduce(value, T::add)
    }

    /// The values of the lanes up to and including this one, combined in order.
    #[inline(always)]
    #[track_caller]
    pub fn inclusive_scan<T: Pod>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.whole().inclusive_scan(value, combine)
    }

    /// The values of the lanes before this one, combined in order. Lane 0 gets `identity`.
    #[inline(always)]
    #[track_caller]
    pub fn exclusive_scan<T: Pod>(self, value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
        self.whole().exclusive_scan(value, identity, combine)
    }

    #[inline(always)]
    pub(crate) fn whole(self) -> Subwarp<'a, 32> {
        Subwarp { at: self.at }
    }
}

/// How [`Warp::reduce_by`] combines integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum, which wraps round.
    WrappingSum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The bits that all have set.
    And,
    /// The bits that any has set.
    Or,
    /// The bits that an odd number have set.
    Xor,
}

#[diagnostic::on_unimplemented(
    message = "a GPU has no instruction that reduces `{Self}`",
    note = "`reduce_by` takes `u32` and `i32`, and `reduce` takes any plain data"
)]
trait Word: Pod + Ord {
    #[cfg(target_arch = "nvptx64")]
    const IS_SIGNED: bool;
}

impl Word for u32 {
    #[cfg(target_arch = "nvptx64")]
    const IS_SIGNED: bool = false;
}

impl Word for i32 {
    #[cfg(target_arch = "nvptx64")]
    const IS_SIGNED: bool = true;
}
