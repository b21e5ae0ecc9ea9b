//! Prefetches, and copies into shared memory, that go on while the thread does other work.

use crate::target::memory;
use crate::{Pod, Slot, ThreadBlock};

/// Starts to bring the 128 bytes around a buffer's element into the GPU's L2 cache, for any thread
/// that reads them soon. It changes no result, and does nothing on the CPU device.
///
/// ```
/// # use warpfit::prelude::*;
/// fn hint_next_row(rows: Slice2<f32>, y: usize) {
///     rows.get((0, y + 1)).inspect(|first| warpfit::prefetch(*first));
/// }
/// ```
#[inline(always)]
pub fn prefetch<T>(element: &T) {
    memory::prefetch(core::ptr::from_ref(element).cast());
}

/// A kernel that uses these needs `targets(sm_80)` or newer.
impl ThreadBlock<'_> {
    /// Starts to copy a value into a slot, which holds arbitrary bytes until
    /// [`wait_for_copies`](Self::wait_for_copies) has covered the copy.
    ///
    /// A value aligned to 16 bytes goes from a buffer to shared memory without passing through
    /// registers. Any other copy is made at once. The checking device reports a use of shared memory
    /// that comes before the wait, for any value that is aligned so.
    ///
    /// Each thread makes its own copies, and waits only for those.
    ///
    /// ```
    /// # use warpfit::{mma::Packet, prelude::*};
    /// fn fetch(block: ThreadBlock, from: &[Packet<f32, 4>], near: Shared<[Packet<f32, 4>; 256]>) {
    ///     block.start_copy(&from[block.rank()], &near[block.rank()]);
    ///     block.commit_copies();
    ///     // Other work goes here.
    ///     block.wait_for_copies::<0>();
    ///     block.sync();
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn start_copy<T: Pod>(self, from: &T, to: &Slot<T>) {
        if !memory::start_copy(from, to) {
            to.set(*from);
        }
    }

    /// Makes a batch of the copies that this thread has started since the last one, even of none.
    #[inline(always)]
    pub fn commit_copies(self) {
        memory::commit_copies();
    }

    /// Waits for all but the newest `PENDING` of this thread's batches. Other threads may read
    /// what they copied after the next [`sync`](Self::sync).
    #[inline(always)]
    pub fn wait_for_copies<const PENDING: usize>(self) {
        memory::wait_for_copies::<PENDING>();
    }
}
