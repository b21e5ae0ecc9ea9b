//! The barriers of a block with roles, and what its last thread must know to end it safely.

use core::cell::UnsafeCell;

pub(crate) const MOST_STAGES: usize = 8;
/// The macro has the same limit.
const MOST_PIPELINES: usize = 6;
const MOST_WARPGROUPS: usize = 8;

/// It counts arrivals, and the bytes that they announce. When all are in, it starts its next phase.
#[repr(transparent)]
pub(crate) struct Barrier(pub UnsafeCell<u64>);

/// One to a block, in shared memory.
#[repr(C)]
pub(crate) struct Board {
    pub rings: [Ring; MOST_PIPELINES],
    /// Where the four warps of each warpgroup meet.
    pub meetings: [Barrier; MOST_WARPGROUPS],
    /// Where each warpgroup is given its turn.
    pub turns: [Barrier; MOST_WARPGROUPS],
    /// For each warpgroup, whether one of its threads has ended.
    pub has_left: [UnsafeCell<u8>; MOST_WARPGROUPS],
    /// The threads that have not ended.
    pub running: UnsafeCell<u32>,
    /// Whether a thread of the cluster has panicked.
    pub is_broken: UnsafeCell<u32>,
    /// How many of the rings are in use.
    pub pipelines: UnsafeCell<u32>,
}

/// A pipeline's barriers.
#[repr(C)]
pub(crate) struct Ring {
    pub ledger: UnsafeCell<Ledger>,
    /// Each of the cluster's producers arrives here when it has started its copies.
    pub full: [Barrier; MOST_STAGES],
    /// Each of the cluster's consumer warps arrives here when it is done with the stage.
    pub empty: [Barrier; MOST_STAGES],
}

/// How far a block's producer has come.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub(crate) struct Ledger {
    /// The stage that it fills next, plus [`MOST_STAGES`] for each time that it has filled them all.
    pub position: u32,
    pub stages: u32,
    /// The bytes that it has sent to that stage and not yet announced: in its own block, and in each other.
    pub own_bytes: u32,
    pub shared_bytes: u32,
}

const _: () = assert!(size_of::<Board>() <= 1024, "the compiler's prelude has that size");
