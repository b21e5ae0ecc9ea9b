//! What the runtime hands a kernel's CPU entry.

use crate::entry::Position;
use std::mem::MaybeUninit;

/// An entry's parameters, packed as the driver gets them for a GPU.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a [MaybeUninit<u8>]);

impl Arguments<'_> {
    /// The parameter that starts at `offset`.
    ///
    /// # Safety
    ///
    /// It is a `T`, which is plain data.
    #[inline]
    pub unsafe fn at<T>(self, offset: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe { self.0[offset..][..size_of::<T>()].as_ptr().cast::<T>().read_unaligned() }
    }
}

/// A run of neighbouring items along x.
pub struct Work<'a> {
    /// The first item. After a panic, the item that panicked.
    pub at: Position<'a>,
    /// How many.
    pub items: usize,
}

impl Work<'_> {
    /// Calls `item` for each.
    #[inline(always)]
    pub fn run(&mut self, item: impl Fn(&Position)) {
        /// Keeps the index in a register, so that the loop can be vectorised.
        struct Progress<'a>(usize, &'a mut usize);
        impl Drop for Progress<'_> {
            fn drop(&mut self) {
                *self.1 = self.0;
            }
        }

        let mut at = self.at;
        let end = at.index[0] + self.items;
        let mut progress = Progress(at.index[0], &mut self.at.index[0]);
        while progress.0 < end {
            at.index[0] = progress.0;
            item(&at);
            progress.0 += 1;
        }
    }
}
