//! The shared memory of a cluster's blocks, which is one allocation so that each can reach the others'.

use std::cell::UnsafeCell;
use std::ops::Range;
use warpfit_device::__private::{BOARD_BYTES, SCRATCH_BYTES};

/// A piece of it, with the most alignment that the macro allows.
#[repr(C, align(1024))]
struct Line(UnsafeCell<[u8; 1024]>);

/// Each block's memory starts with its board, then its scratch, and then what the launch declares.
const SCRATCH: usize = BOARD_BYTES;
const DECLARED: usize = (SCRATCH + SCRATCH_BYTES).next_multiple_of(size_of::<Line>());

pub(super) struct ClusterMemory {
    lines: Box<[Line]>,
    block_bytes: usize,
}

/// Where one block's memory is.
#[derive(Clone, Copy)]
pub(super) struct BlockMemory {
    cluster: *mut u8,
    own: *mut u8,
    bytes: usize,
}

impl ClusterMemory {
    pub(super) fn new(blocks: usize, declared_bytes: usize) -> Self {
        let block_bytes = (DECLARED + declared_bytes).next_multiple_of(size_of::<Line>());
        // All ones is NaN and a huge index, so that reading what was never written tends to show.
        let lines =
            (0..blocks * block_bytes / size_of::<Line>()).map(|_| Line([0xff; 1024].into()));
        Self { lines: lines.collect(), block_bytes }
    }

    /// That of the block with this number in the cluster.
    pub(super) fn block(&self, number: usize) -> BlockMemory {
        let (cluster, bytes) = (self.lines.as_ptr().cast::<u8>().cast_mut(), self.block_bytes);
        BlockMemory { cluster, own: cluster.wrapping_add(number * bytes), bytes }
    }
}

impl BlockMemory {
    pub(super) fn board(self) -> *mut u8 {
        self.own
    }

    pub(super) fn scratch(self) -> *mut u8 {
        self.own.wrapping_add(SCRATCH)
    }

    pub(super) fn declared(self) -> *mut u8 {
        self.own.wrapping_add(DECLARED)
    }

    pub(super) fn addresses(self) -> Range<usize> {
        self.own.addr()..self.own.addr() + self.bytes
    }

    /// For one of its own addresses, the same place in another block's memory.
    pub(super) fn in_block(self, address: usize, block: usize) -> *mut u8 {
        self.cluster.wrapping_add(block * self.bytes + (address - self.own.addr()))
    }
}
