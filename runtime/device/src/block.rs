//! The threads that share memory and barriers.

use crate::entry::Position;
use crate::words::{set_word, word, words};
use crate::{Pod, Slot, Warp};
use core::ops::Add;

/// Words of each warp's value that one round of a block-wide operation passes.
pub(crate) const SCRATCH_WORDS: usize = 4;

/// Where warps leave their values for each other: a row for each word, a column for each warp.
pub(crate) type Scratch = [[u32; 32]; SCRATCH_WORDS];

/// A place or a size along the three axes. Axes that a kernel does not use are 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim3 {
    /// The axis along which neighbouring threads lie.
    pub x: usize,
    /// The second axis.
    pub y: usize,
    /// The third axis.
    pub z: usize,
}

impl Dim3 {
    #[inline(always)]
    const fn of([x, y, z]: [u32; 3]) -> Self {
        Self { x: x as usize, y: y as usize, z: z as usize }
    }
}

/// The calling thread's block. A parameter of this type makes a kernel cooperative.
///
/// Every thread of a cooperative kernel's blocks runs, also past the end of the domain, so its
/// elements are `Option<&T>` and `Option<&mut T>`. Its blocks are whole warps.
///
/// All the block's threads must reach the same barrier, reduction or scan.
///
/// A barrier is one instruction, which waits for the block's slowest warp. A reduction or a scan costs two barriers
/// for every 16 bytes of the value, and about ten shuffles for every four.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel(block = (32, 8))]
/// fn describe(block: ThreadBlock, #[index] _at: (usize, usize), out: Option<&mut [usize; 4]>) {
///     let row = block.index().y * block.size().y + block.thread().y;
///     let all_threads = block.grid_size().x * block.grid_size().y * block.thread_count();
///     if let Some(out) = out {
///         *out = [row, all_threads, block.rank(), block.warp().lane()];
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct ThreadBlock<'a> {
    pub(crate) at: &'a Position<'a>,
}

impl<'a> ThreadBlock<'a> {
    #[inline(always)]
    pub(crate) fn new(at: &'a Position<'a>) -> Self {
        Self { at }
    }

    /// This thread's place in the block: CUDA's `threadIdx`.
    #[inline(always)]
    pub fn thread(self) -> Dim3 {
        Dim3::of(self.at.thread)
    }

    /// The block's size: CUDA's `blockDim`.
    #[inline(always)]
    pub fn size(self) -> Dim3 {
        Dim3::of(self.at.size)
    }

    /// The block's place in the grid: CUDA's `blockIdx`.
    #[inline(always)]
    pub fn index(self) -> Dim3 {
        Dim3::of(self.at.block)
    }

    /// The grid's size in blocks: CUDA's `gridDim`.
    #[inline(always)]
    pub fn grid_size(self) -> Dim3 {
        Dim3::of(self.at.blocks)
    }

    /// This thread's number in the block, counting along x first.
    #[inline(always)]
    pub fn rank(self) -> usize {
        self.at.rank() as usize
    }

    /// The number of threads in the block.
    #[inline(always)]
    pub fn thread_count(self) -> usize {
        let [x, y, z] = self.at.size;
        (x * y * z) as usize
    }

    /// This thread's warp.
    #[inline(always)]
    pub fn warp(self) -> Warp<'a> {
        Warp::new(self.at)
    }

    /// Waits for the whole block. What any thread wrote before it, all can read after it.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// fn from_neighbour(block: ThreadBlock, near: Shared<[f32; 256]>, own: f32) -> f32 {
    ///     near[block.rank()].set(own);
    ///     block.sync();
    ///     near[(block.rank() + 1) % 256].get()
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        self.at.peers.sync_block();
    }

    /// A [`sync`](Self::sync) that also counts the threads that passed `true`.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// fn share_of_positives(block: ThreadBlock, x: f32) -> Option<f32> {
    ///     if block.any(x.is_nan()) || block.all(x == 0.0) {
    ///         return None;
    ///     }
    ///     Some(block.count(x > 0.0) as f32 / block.thread_count() as f32)
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn count(self, vote: bool) -> usize {
        self.at.peers.count(vote) as usize
    }

    /// A [`sync`](Self::sync) that also says whether any thread passed `true`.
    #[inline(always)]
    #[track_caller]
    pub fn any(self, vote: bool) -> bool {
        self.count(vote) != 0
    }

    /// A [`sync`](Self::sync) that also says whether every thread passed `true`.
    #[inline(always)]
    #[track_caller]
    pub fn all(self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// Calls `poll` until it gives a value, for waiting on another thread's atomic write.
    ///
    /// Unlike a plain loop, it ends the thread if the writer has panicked, and lets the CPU device
    /// run the block's other threads. Wait only on this block or on one that has already started.
    /// Before sm_70, do not wait on a lane of the same warp.
    ///
    /// Any thread may call it alone.
    ///
    /// ```
    /// # use warpfit::{atomic::Ordering, prelude::*};
    /// fn when_ready(block: ThreadBlock, flag: &AtomicU32) -> u32 {
    ///     block.wait_for(|| Some(flag.load(Ordering::Acquire)).filter(|&value| value != 0))
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn wait_for<T>(self, mut poll: impl FnMut() -> Option<T>) -> T {
        let mut tries = 0u32;
        loop {
            if let Some(value) = poll() {
                return value;
            }
            tries = tries.wrapping_add(1);
            self.at.peers.pause(tries);
        }
    }

    /// All threads' values, combined in rank order by an associative operation. Every thread gets
    /// it. It includes a [`sync`](Self::sync), as the scans do.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// fn softmax(block: ThreadBlock, x: f32) -> f32 {
    ///     let weight = (x - block.reduce(x, f32::max)).exp();
    ///     weight / block.sum(weight)
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn reduce<T: Pod>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        let of_warp = self.warp().reduce(value, &combine);
        self.warp().shuffle(self.scan_warps(of_warp, &combine), self.warps() - 1)
    }

    /// The sum of all threads' values. Every thread gets it.
    #[inline(always)]
    #[track_caller]
    pub fn sum<T: Pod + Add<Output = T>>(self, value: T) -> T {
        self.reduce(value, T::add)
    }

    /// The values of the threads up to and including this one, combined in rank order.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// /// Where this thread's `len` items go, if all threads' items are put in a row.
    /// fn place(block: ThreadBlock, len: u32) -> std::ops::Range<u32> {
    ///     let end = block.inclusive_scan(len, |a, b| a + b);
    ///     end - len..end
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn inclusive_scan<T: Pod>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        let warp = self.warp();
        let in_warp = warp.inclusive_scan(value, &combine);
        let earlier =
            warp.shuffle(self.scan_warps(in_warp, &combine), warp.index().wrapping_sub(1));
        if warp.index() == 0 { in_warp } else { combine(earlier, in_warp) }
    }

    /// The values of the threads before this one, combined in rank order. The first thread gets
    /// `identity`.
    #[inline(always)]
    #[track_caller]
    pub fn exclusive_scan<T: Pod>(self, value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
        self.scan_apart(value, identity, combine).0
    }

    /// The [`exclusive_scan`](Self::exclusive_scan), and all the threads' values combined.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// /// This thread's place among those that keep their item, and how many do.
    /// fn compacted(block: ThreadBlock, keeps: bool) -> (u32, u32) {
    ///     block.exclusive_scan_and_total(u32::from(keeps), 0, |a, b| a + b)
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn exclusive_scan_and_total<T: Pod>(
        self,
        value: T,
        identity: T,
        combine: impl Fn(T, T) -> T,
    ) -> (T, T) {
        let (prefix, of_warps) = self.scan_apart(value, identity, combine);
        (prefix, self.warp().shuffle(of_warps, self.warps() - 1))
    }

    /// The exclusive scan, and what [`scan_warps`](Self::scan_warps) gave this lane.
    #[inline(always)]
    #[track_caller]
    fn scan_apart<T: Pod>(self, value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
        let warp = self.warp();
        let in_warp = warp.inclusive_scan(value, &combine);
        let of_warps = self.scan_warps(in_warp, &combine);
        let earlier_warps = warp.shuffle(of_warps, warp.index().wrapping_sub(1));
        let earlier_lanes = warp.shuffle_up(in_warp, 1);
        let prefix = match (warp.index(), warp.lane()) {
            (0, 0) => identity,
            (0, _) => earlier_lanes,
            (_, 0) => earlier_warps,
            _ => combine(earlier_warps, earlier_lanes),
        };
        (prefix, of_warps)
    }

    #[inline(always)]
    fn warps(self) -> usize {
        self.thread_count() / Warp::SIZE
    }

    /// Takes each warp's value from its last lane. Lane `n` of every warp gets warps `0..=n`
    /// combined.
    #[inline(always)]
    #[track_caller]
    fn scan_warps<T: Pod>(self, mut value: T, combine: impl Fn(T, T) -> T) -> T {
        let (warp, own) = (self.warp(), value);
        let scratch: &Slot<Scratch> = self.at.peers.scratch();
        for round in 0..words::<T>().div_ceil(SCRATCH_WORDS) {
            let first = round * SCRATCH_WORDS;
            let rows = (words::<T>() - first).min(SCRATCH_WORDS);
            // An earlier round's readers may still be at work.
            self.sync();
            if warp.lane() == Warp::SIZE - 1 {
                for row in 0..rows {
                    scratch[row][warp.index() % 32].set(word(&own, first + row));
                }
            }
            self.sync();
            if warp.lane() < self.warps() {
                for row in 0..rows {
                    set_word(&mut value, first + row, scratch[row][warp.lane()].get());
                }
            }
        }
        warp.whole().scan_first(self.warps(), value, combine)
    }
}
