//! Carries any plain value between threads, as words.
//!
//! Shuffles and shared memory take only `Pod` types. A user's type may have padding, and bytes that are
//! not valid for it, so words become a value again only if [`pack`] has made them.

use core::mem::MaybeUninit;
use warpfit::Warp;

/// The largest value that a block's shared memory has room for.
pub(crate) const MOST_BYTES: usize = 48;

/// Evaluates `$code` with a constant `$words` of words that hold a `$value`. Only that case is compiled.
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! with_words {
    ($words:ident for $value:ty => $code:expr) => {{
        const {
            assert!(
                size_of::<$value>() <= $crate::sequence::words::MOST_BYTES,
                "a value that is combined has at most 48 bytes"
            )
        };
        with_words!(@ $words, $value, $code, 1 2 3 4 6 8 12)
    }};
    (@ $words:ident, $value:ty, $code:expr, $($count:literal)*) => {
        $(if const { size_of::<$value>() <= 4 * $count } {
            const $words: usize = $count;
            $code
        } else)* {
            unreachable!()
        }
    };
}
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) use with_words;

#[inline(always)]
pub(crate) fn pack<T: Copy, const WORDS: usize>(value: T) -> [u32; WORDS] {
    assert!(size_of::<T>() <= 4 * WORDS);
    let mut words = MaybeUninit::<[u32; WORDS]>::zeroed();
    // SAFETY: the words have room for it.
    unsafe { words.as_mut_ptr().cast::<T>().write_unaligned(value) };
    // SAFETY: a GPU's slot gives arbitrary bytes for any that are unwritten, such as padding.
    #[cfg(target_arch = "nvptx64")]
    return unsafe { (*words.as_mut_ptr().cast::<warpfit::Slot<[u32; WORDS]>>()).get() };
    // SAFETY: for all that the compiler knows, the assembly has written the padding.
    #[cfg(not(target_arch = "nvptx64"))]
    unsafe {
        core::arch::asm!("/* {} */", in(reg) words.as_mut_ptr(), options(nostack, preserves_flags));
        words.assume_init()
    }
}

/// # Safety
///
/// [`pack`] has made the words of a `T`.
#[inline(always)]
pub(crate) unsafe fn unpack<T: Copy, const WORDS: usize>(words: [u32; WORDS]) -> T {
    // SAFETY: by this function's contract.
    unsafe { words.as_ptr().cast::<T>().read_unaligned() }
}

/// What a shuffle has `received`, unless a lane has panicked and left, and so sent arbitrary words.
/// The whole warp calls it.
#[inline(always)]
pub(crate) fn unless_lost<C>(warp: Warp, received: C, otherwise: C) -> C {
    if warp.ballot(true) == u32::MAX { received } else { otherwise }
}
