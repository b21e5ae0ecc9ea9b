//! All the threads of a launch, where they all run at once.

use crate::ThreadBlock;
use crate::atomic::{AtomicU32, Ordering, fence};

/// The whole launch. A parameter of this type makes it a cooperative launch, which has a barrier
/// across blocks.
///
/// The launch has no more blocks than can run at once, so a thread takes several
/// [`items`](Self::items) of the kernel's one-dimensional `domain`.
///
/// Every thread of the launch must make each [`sync`](Self::sync). That costs two of the block's barriers, and an atomic for each block.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel(domain = x.len())]
/// fn reverse(grid: ThreadGrid, x: Scatter<f32>, spare: Scatter<f32>) {
///     grid.items().for_each(|i| spare[i].set(x[i].get()));
///     grid.sync();
///     grid.items().for_each(|i| x[i].set(spare[x.len() - 1 - i].get()));
/// }
/// ```
#[derive(Clone, Copy)]
pub struct ThreadGrid<'a> {
    block: ThreadBlock<'a>,
    barrier: &'a AtomicU32,
}

impl<'a> ThreadGrid<'a> {
    #[inline(always)]
    pub(crate) fn new(block: ThreadBlock<'a>, barrier: &'a AtomicU32) -> Self {
        Self { block, barrier }
    }

    /// This thread's block.
    #[inline(always)]
    pub fn block(self) -> ThreadBlock<'a> {
        self.block
    }

    /// This thread's number in the launch.
    #[inline(always)]
    pub fn rank(self) -> usize {
        self.block.at.index[0]
    }

    /// The number of threads in the launch.
    #[inline(always)]
    pub fn thread_count(self) -> usize {
        self.block.grid_size().x * self.block.thread_count()
    }

    /// This thread's share of the domain. Each item falls to exactly one thread.
    #[inline(always)]
    pub fn items(self) -> impl Iterator<Item = usize> {
        let (mut next, stride, end) = (self.rank(), self.thread_count(), self.block.at.domain[0]);
        core::iter::from_fn(move || {
            let item = next;
            next = next.saturating_add(stride);
            (item < end).then_some(item)
        })
    }

    /// Waits for every thread of the launch. What any wrote before it, all can read after it.
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        // Arrivals add up to exactly this, so it flips with the last, and the rest is zero again.
        const PHASE: u32 = 1 << 31;
        self.block.sync();
        if self.block.rank() == 0 {
            let others = self.block.grid_size().x as u32 - 1;
            let share = if self.block.index().x == 0 { PHASE - others } else { 1 };
            fence(Ordering::Release);
            let before = self.barrier.fetch_add(share, Ordering::Relaxed);
            self.block.wait_for(|| {
                ((self.barrier.load(Ordering::Acquire) ^ before) & PHASE != 0).then_some(())
            });
        }
        self.block.sync();
    }
}
