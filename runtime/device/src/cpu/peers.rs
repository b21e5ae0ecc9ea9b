//! Barriers and warp instructions, in terms of the runtime's scheduler.

use crate::Slot;
use crate::block::Scratch;
use crate::subwarp::{Group, Source};
use std::panic::Location;

/// Bytes of shared memory that block-wide reductions and scans use.
pub const SCRATCH_BYTES: usize = size_of::<Scratch>();

/// What each lane passed to a warp operation, if it took part.
pub type Lanes = [Option<u32>; 32];

/// Which warp operation a lane is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WarpCall {
    /// One that orders memory.
    Sync,
    /// A shuffle, vote or match.
    Exchange,
}

/// The runtime's handle to one thread of a block.
///
/// # Safety
///
/// The memory that it gives belongs to the block, is initialised, and outlives the handle.
pub unsafe trait Scheduler {
    /// Waits for the block, and counts the votes.
    fn barrier(&self, vote: bool, at: &'static Location<'static>) -> u32;
    /// Waits for this thread's group of so many `lanes`. Returns its lane in the warp, and what each lane passed.
    fn exchange(
        &self,
        call: WarpCall,
        lanes: u32,
        word: u32,
        at: &'static Location<'static>,
    ) -> (usize, Lanes);
    /// Lets the other threads run, after `tries` polls that failed.
    fn pause(&self, tries: u32, at: &'static Location<'static>);
    /// The same, for a wait that only a thread of this cluster can end.
    fn stall(&self, is_first: bool, at: &'static Location<'static>);
    /// The memory that the launch's regions lie in.
    fn shared_memory(&self) -> *mut u8;
    /// [`SCRATCH_BYTES`] more, aligned for `u32`.
    fn scratch(&self) -> *mut u8;
    /// [`BOARD_BYTES`](super::pipeline::BOARD_BYTES) more, aligned to 16, whose bits all start set.
    fn board(&self) -> *mut u8;
    /// For an address in any of those, the same place in this block of the cluster.
    fn in_block(&self, address: usize, block: usize) -> *mut u8;
}

/// How a thread reaches the others in its block. Only cooperative kernels have a scheduler.
#[derive(Clone, Copy)]
pub struct Peers<'a>(pub Option<&'a dyn Scheduler>);

impl<'a> Peers<'a> {
    pub(super) fn scheduler(self) -> &'a dyn Scheduler {
        self.0.expect("only a cooperative kernel can reach its block")
    }

    pub(crate) fn shared_memory(self) -> *mut u8 {
        self.scheduler().shared_memory()
    }

    pub(crate) fn scratch(self) -> &'a Slot<Scratch> {
        // SAFETY: `Scheduler` promises the memory, and a `Slot` is laid out as its contents.
        unsafe { &*self.scheduler().scratch().cast() }
    }

    #[track_caller]
    pub(crate) fn sync_block(self) {
        self.count(false);
    }

    #[track_caller]
    pub(crate) fn count(self, vote: bool) -> u32 {
        self.scheduler().barrier(vote, Location::caller())
    }

    #[track_caller]
    pub(crate) fn sync_warp(self) {
        self.sync_lanes(Group::WARP);
    }

    #[track_caller]
    pub(crate) fn sync_lanes(self, group: Group) {
        self.scheduler().exchange(WarpCall::Sync, group.len, 0, Location::caller());
    }

    #[track_caller]
    pub(crate) fn shuffle(self, group: Group, word: u32, source: Source) -> u32 {
        let (lane, lanes) = self.exchange(group, word);
        let (first, len) = (group.first as usize, group.len as usize);
        let from = match source {
            Source::Lane(from) => from as usize,
            Source::Below(distance) => (lane - first).wrapping_sub(distance as usize),
            Source::Above(distance) => lane - first + distance as usize,
            Source::Xor(mask) => (lane - first) ^ mask as usize,
        };
        lanes[first..][..len].get(from).copied().flatten().unwrap_or(word)
    }

    /// The bits of other groups' lanes are arbitrary.
    #[track_caller]
    pub(crate) fn ballot(self, group: Group, vote: bool) -> u32 {
        lanes_with(1, self.exchange(group, u32::from(vote)).1)
    }

    #[track_caller]
    pub(crate) fn match_any(self, word: u32) -> u32 {
        lanes_with(word, self.exchange(Group::WARP, word).1)
    }

    #[track_caller]
    pub(crate) fn pause(self, tries: u32) {
        self.scheduler().pause(tries, Location::caller());
    }

    #[track_caller]
    pub(super) fn exchange(self, group: Group, word: u32) -> (usize, Lanes) {
        self.scheduler().exchange(WarpCall::Exchange, group.len, word, Location::caller())
    }
}

fn lanes_with(word: u32, lanes: Lanes) -> u32 {
    lanes.iter().rev().fold(0, |mask, &lane| mask << 1 | u32::from(lane == Some(word)))
}
