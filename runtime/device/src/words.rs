//! A value as the 32-bit words that lanes pass to each other.

use crate::Pod;
use core::mem::MaybeUninit;

/// How many 32-bit words hold a `T`.
#[inline(always)]
pub(crate) const fn words<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// Word `index` of `value`, filled up with zeros where the value ends inside it.
#[inline(always)]
pub(crate) fn word<T: Pod>(value: &T, index: usize) -> u32 {
    let mut word = MaybeUninit::new(0u32);
    let (start, len) = word_bytes::<T>(index);
    // SAFETY: the bytes lie within both, and a `Pod` has no padding.
    unsafe {
        let bytes = core::ptr::from_ref(value).cast::<u8>().add(start);
        bytes.copy_to_nonoverlapping(word.as_mut_ptr().cast(), len);
        word.assume_init()
    }
}

/// Replaces word `index` of `value`.
#[inline(always)]
pub(crate) fn set_word<T: Pod>(value: &mut T, index: usize, word: u32) {
    let (start, len) = word_bytes::<T>(index);
    // SAFETY: the bytes lie within both, and any bytes are a `Pod`.
    unsafe {
        let bytes = core::ptr::from_mut(value).cast::<u8>().add(start);
        bytes.copy_from_nonoverlapping((&raw const word).cast(), len);
    }
}

#[inline(always)]
fn word_bytes<T>(index: usize) -> (usize, usize) {
    let start = (index * 4).min(size_of::<T>());
    (start, (size_of::<T>() - start).min(4))
}
