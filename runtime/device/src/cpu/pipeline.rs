//! Barriers in memory and the copy engine, on the CPU. A copy is made at once, and the checker is told of it.
//!
//! All of a cluster's threads take turns on one core, so nothing here races.

use super::Peers;
use super::memory::{self, Event, Queue, note_event};
use crate::pipeline::exported::{Member, PIECE_ROW_BYTES, PIECE_ROWS};
use crate::pipeline::{Barrier, Board, Bulk, PIECE_BYTES, swizzled};
use crate::{Pod, Warp};
use std::panic::Location;

/// Bytes of shared memory that a block with roles keeps its barriers in.
pub const BOARD_BYTES: usize = size_of::<Board>();

/// What a [`Barrier`] holds here.
#[derive(Clone, Copy)]
#[repr(C)]
struct Counts {
    expected: u16,
    missing: u16,
    phase: u32,
}

#[track_caller]
pub(crate) fn note_tile_use(tile: *mut u8, element: *mut u8, is_write: bool) {
    let piece = element.addr() - (element.addr() - tile.addr()) % PIECE_BYTES;
    note_event(Event::Touch { piece, is_write });
}

pub(crate) fn publish_tile_writes() {}

pub(crate) fn finish_tile_uses() {}

fn counts(barrier: &Barrier) -> *mut Counts {
    barrier.0.get().cast()
}

/// Calls `copy` with the offsets in a piece and in the view of each element that is in both.
fn each_inside<T>(view: &Bulk<T>, at: [u32; 3], mut copy: impl FnMut(usize, usize)) {
    let ([x, y, z], [width, height, depth]) = (at.map(|at| at as usize), view.shape.extent);
    let rows = if z < depth { height.saturating_sub(y).min(PIECE_ROWS) } else { 0 };
    for row in 0..rows {
        for column in 0..width.saturating_sub(x).min(PIECE_ROW_BYTES / size_of::<T>()) {
            copy(
                swizzled(column * size_of::<T>(), row, PIECE_ROWS),
                view.shape.offset([x + column, y + row, z]),
            );
        }
    }
}

impl<'a> Peers<'a> {
    pub(crate) fn board(self) -> &'a Board {
        // SAFETY: `Scheduler` promises the memory, and a board is made of cells.
        unsafe { &*self.scheduler().board().cast() }
    }

    /// The same place in another block of the cluster.
    fn in_block<T>(self, place: &T, block: u32) -> &'a T {
        let place = self.scheduler().in_block(std::ptr::from_ref(place).addr(), block as usize);
        // SAFETY: all blocks' memory is laid out alike, and only cells are reached so.
        unsafe { &*place.cast() }
    }

    /// The cluster's first thread to run does it for all its blocks.
    pub(crate) fn set_up(self, member: &Member, pipelines: u32) {
        // SAFETY: these are the cluster's own cells, and no other thread is running.
        unsafe {
            if *self.board().running.get() == member.threads() {
                return;
            }
            for board in (0..member.cluster).map(|block| self.in_block(self.board(), block)) {
                let expect = |barriers: &[Barrier], arrivals: u32| {
                    let fresh =
                        Counts { expected: arrivals as u16, missing: arrivals as u16, phase: 0 };
                    barriers.iter().for_each(|barrier| *counts(barrier) = fresh);
                };
                for ring in &board.rings {
                    expect(&ring.full, member.cluster);
                    expect(&ring.empty, member.consumer_warps());
                }
                expect(&board.meetings, 4);
                expect(&board.turns, 4);
                board.has_left.iter().for_each(|flag| *flag.get() = 0);
                (*board.is_broken.get(), *board.pipelines.get()) = (0, pipelines);
                *board.running.get() = member.threads();
            }
        }
    }

    pub(crate) fn leave(self, member: &Member) {
        // SAFETY: it is the block's own cell.
        unsafe { *self.board().has_left[member.at.rank() as usize / 128].get() = 1 };
    }

    /// A panic ends the whole launch here.
    pub(crate) fn give_up_if_broken(self) {}

    #[track_caller]
    pub(crate) fn stall(self, is_first: bool) {
        self.scheduler().stall(is_first, Location::caller());
    }

    pub(crate) fn uniform(self, value: u32) -> u32 {
        value
    }

    pub(crate) fn is_elected(self, member: &Member) -> bool {
        member.at.rank() == 0
    }

    pub(crate) fn give_registers(self) {}

    pub(crate) fn take_registers(self) {}

    pub(crate) fn has_passed(self, barrier: &Barrier, parity: u32) -> bool {
        // SAFETY: `set_up` has written it.
        let has_passed = unsafe { *counts(barrier) }.phase & 1 != parity;
        if has_passed {
            note_event(Event::Pass { barrier: counts(barrier).addr() });
        }
        has_passed
    }

    pub(crate) fn arrive_if(self, arrives: bool, barrier: &Barrier) {
        // SAFETY: `set_up` has written it, and no other thread is running.
        let Some(own) = arrives.then(|| unsafe { &mut *counts(barrier) }) else { return };
        own.missing -= 1;
        let is_last = own.missing == 0;
        if is_last {
            (own.missing, own.phase) = (own.expected, own.phase.wrapping_add(1));
        }
        note_event(Event::Arrive { barrier: counts(barrier).addr(), is_last });
    }

    pub(crate) fn arrive_in_block_if(self, arrives: bool, barrier: &Barrier, block: u32) {
        if arrives {
            self.arrive_if(true, self.in_block(barrier, block));
        }
    }

    pub(crate) fn announce(self, barrier: &Barrier, block: Option<u32>, _bytes: u32) {
        self.arrive_if(true, block.map_or(barrier, |block| self.in_block(barrier, block)));
    }

    /// # Safety
    ///
    /// `piece` is one of a tile's.
    #[track_caller]
    pub(crate) unsafe fn load_piece<T: Pod>(
        self,
        from: &Bulk<T>,
        at: [u32; 3],
        piece: *mut u8,
        full: &Barrier,
        blocks: u32,
    ) {
        for block in 0..blocks {
            let (piece, full) = match blocks {
                1 => (piece, full),
                _ => (
                    self.scheduler().in_block(piece.addr(), block as usize),
                    self.in_block(full, block),
                ),
            };
            note_event(Event::Load { piece: piece.addr(), barrier: counts(full).addr() });
            // SAFETY: each element is in both, and nothing writes the view during the launch.
            unsafe {
                piece.write_bytes(0, PIECE_BYTES);
                each_inside(from, at, |own, theirs| {
                    *piece.add(own).cast() = *from.data.add(theirs)
                });
            }
        }
    }

    /// # Safety
    ///
    /// `piece` is one of a tile's.
    #[track_caller]
    pub(crate) unsafe fn store_piece<T: Pod>(self, piece: *mut u8, to: &Bulk<T>, at: [u32; 3]) {
        note_event(Event::Read { piece: piece.addr(), by: Queue::Stores });
        let mut elements = Vec::new();
        each_inside(to, at, |own, theirs| elements.push((own, theirs)));
        for (own, theirs) in elements {
            // SAFETY: each element is in both, and the view is written only as slots are.
            unsafe { memory::write_slot(to.data.add(theirs), *piece.add(own).cast()) };
        }
    }

    pub(crate) fn commit_stores(self) {
        note_event(Event::Commit(Queue::Stores));
    }

    pub(crate) fn wait_for_stores<const PENDING: usize>(self) {
        note_event(Event::Wait { queue: Queue::Stores, pending: PENDING });
    }

    /// # Safety
    ///
    /// The 16 by 16 halves from `(x, y)` on are in the tile, which has 64 rows.
    #[track_caller]
    pub(crate) unsafe fn set_square(
        self,
        tile: *mut u8,
        warp: Warp,
        (x, y): (usize, usize),
        words: [u32; 4],
    ) {
        for (at, word) in words.into_iter().enumerate() {
            let (x, y) = (x + warp.lane() % 4 * 2 + at / 2 * 8, y + warp.lane() / 4 + at % 2 * 8);
            for (x, half) in (x..).zip(bytemuck::cast::<_, [u16; 2]>(word)) {
                let element = tile.wrapping_add(swizzled(2 * x, y, 64));
                note_tile_use(tile, element, true);
                // SAFETY: by this function's contract.
                unsafe { memory::write_slot(element.cast(), half) };
            }
        }
    }
}
