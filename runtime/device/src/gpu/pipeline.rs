//! The instructions for barriers in memory, the copy engine, and the hand-over of registers.

use super::{Peers, memory, panic};
use crate::Warp;
use crate::pipeline::exported::Member;
use crate::pipeline::{Barrier, Board, Bulk, Ledger, MOST_STAGES, swizzled};
use crate::subwarp::{Group, Source};
use core::arch::asm;

/// The address of one of the maps that the compiler adds to the entry's parameters.
#[inline(always)]
pub fn tensor_map<const NUMBER: usize>() -> usize {
    let address: usize;
    // SAFETY: it computes an address, and hints that the copy engine is going to read it.
    unsafe {
        asm!("mov.b64 {0}, __warpfit_map_{1}; cvta.param.u64 {0}, {0};", out(reg64) address, const NUMBER, options(nomem));
        if super::thread_index() == [0; 3] {
            asm!("prefetch.tensormap [{}];", in(reg64) address, options(nomem));
        }
    }
    address
}

/// Tells the compiler that the kernel's own loads or stores use a tile.
#[inline(always)]
pub(crate) fn note_tile_use(_tile: *mut u8, _element: *mut u8, _is_write: bool) {
    // SAFETY: the compiler drops the line.
    unsafe { asm!("__warpfit_uses_a_tile;", options(nomem)) }
}

/// Orders such loads and stores ahead of what the copy engine and the tensor cores do next.
#[inline(always)]
pub(crate) fn finish_tile_uses() {
    // SAFETY: the compiler makes it a fence, which changes no memory, or drops it if the kernel has none.
    unsafe { asm!("__warpfit_tile_fence;") }
}

/// Lets this thread's products end before it reports a panic. `ptxas` gives their registers to that call, and a
/// wait for them would hang if the warp's other lanes went on.
#[inline(always)]
#[expect(named_asm_labels, reason = "braces give it a scope of its own")]
pub(super) fn outlast_products() {
    /// The longest instruction takes 128, and the tensor cores queue only a few.
    const CYCLES: u32 = 1 << 16;
    // SAFETY: it only waits.
    unsafe {
        asm!(
            "{{ .reg .b32 start, spent; .reg .pred early; mov.u32 start, %clock;",
            "again: mov.u32 spent, %clock; sub.u32 spent, spent, start; setp.lt.u32 early, spent, {}; @early bra again; }}",
            const CYCLES,
        );
    }
}

/// The copy engine and the tensor cores see this thread's writes only after it.
#[inline(always)]
pub(crate) fn publish_tile_writes() {
    // SAFETY: a fence changes no memory.
    unsafe { asm!("fence.proxy.async.shared::cta;") }
}

#[inline(always)]
pub(super) fn address<T>(place: *const T) -> u32 {
    memory::address_in_shared(place.cast())
}

/// The same place in another block of the cluster.
#[inline(always)]
pub(super) fn in_block<T>(place: *const T, block: u32) -> u32 {
    let theirs;
    // SAFETY: it only computes an address.
    unsafe {
        asm!("mapa.shared::cluster.u32 {}, {}, {};", out(reg32) theirs, in(reg32) address(place), in(reg32) block, options(pure, nomem));
    }
    theirs
}

#[inline(always)]
fn initialise(barrier: &Barrier, arrivals: u32) {
    // SAFETY: nothing uses the barrier yet.
    unsafe {
        asm!("mbarrier.init.shared::cta.b64 [{}], {};", in(reg32) address(barrier), in(reg32) arrivals)
    }
}

impl<'a> Peers<'a> {
    #[inline(always)]
    pub(crate) fn board(self) -> &'a Board {
        unsafe extern "C" {
            safe fn __warpfit_board() -> *const u8;
        }
        // SAFETY: it is the block's own memory, and is made of cells.
        unsafe { &*__warpfit_board().cast() }
    }

    #[inline(always)]
    pub(crate) fn set_up(self, member: &Member, pipelines: u32) {
        let (board, rank) = (self.board(), member.at.rank() as usize);
        // A warp initialises its lanes' barriers one after another, so each of the first eight takes a few.
        let warp = self.uniform(member.at.rank() / 32) as usize;
        if warp < MOST_STAGES && self.is_elected(member) {
            for ring in board.rings.iter().take(pipelines as usize) {
                initialise(&ring.full[warp], member.cluster);
                initialise(&ring.empty[warp], member.consumer_warps());
            }
            initialise(&board.meetings[warp], 4);
            initialise(&board.turns[warp], 4);
        }
        // SAFETY: one thread writes each field, ahead of the barrier.
        unsafe {
            if let Some(ring) = board.rings.get(rank) {
                ring.ledger.get().write(Ledger::default());
            }
            if let Some(has_left) = board.has_left.get(rank) {
                has_left.get().write(0);
            }
            if rank == 0 {
                board.running.get().write(member.threads());
                board.is_broken.get().write(0);
                board.pipelines.get().write(pipelines);
            }
            asm!("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;");
            match member.cluster {
                1 => self.sync_block(),
                _ => asm!("barrier.cluster.arrive; barrier.cluster.wait;"),
            }
        }
    }

    #[inline(always)]
    pub(crate) fn leave(self, _: &Member) {
        super::leave::leave(false)
    }

    #[inline(always)]
    pub(crate) fn give_up_if_broken(self) {
        // SAFETY: it is a flag in the block's own memory.
        if unsafe { self.board().is_broken.get().read_volatile() } != 0 {
            panic::give_up();
        }
    }

    /// The test of a barrier has already waited a while.
    #[inline(always)]
    pub(crate) fn stall(self, _is_first: bool) {}

    /// The same number, which all lanes have, in a form that `ptxas` can keep once for the warp.
    #[inline(always)]
    pub(crate) fn uniform(self, value: u32) -> u32 {
        self.shuffle(Group::WARP, value, Source::Lane(0))
    }

    /// True in one lane. `ptxas` knows that of this instruction, and needs no loop over lanes for a copy.
    #[inline(always)]
    pub(crate) fn is_elected(self, _: &Member) -> bool {
        let is_elected: u32;
        // SAFETY: it writes a register, and all lanes have just met.
        unsafe {
            asm!("{{ .reg .pred one; elect.sync _|one, -1; selp.u32 {}, 1, 0, one; }}", out(reg32) is_elected, options(nomem));
        }
        is_elected != 0
    }

    #[inline(always)]
    pub(crate) fn give_registers(self) {
        // SAFETY: the whole warpgroup is here. The compiler fills the number in, or drops the line.
        unsafe { asm!("setmaxnreg.dec.sync.aligned.u32 __warpfit_producer_registers;") }
    }

    #[inline(always)]
    pub(crate) fn take_registers(self) {
        // SAFETY: as in `give_registers`.
        unsafe { asm!("setmaxnreg.inc.sync.aligned.u32 __warpfit_consumer_registers;") }
    }

    #[inline(always)]
    pub(crate) fn has_passed(self, barrier: &Barrier, parity: u32) -> bool {
        let has_passed: u32;
        // SAFETY: it only waits, for a barrier that `set_up` has initialised.
        unsafe {
            asm!(
                "{{ .reg .pred over; mbarrier.try_wait.parity.shared::cta.b64 over, [{1}], {2}; selp.u32 {0}, 1, 0, over; }}",
                out(reg32) has_passed, in(reg32) address(barrier), in(reg32) parity,
            );
        }
        has_passed != 0
    }

    #[inline(always)]
    pub(crate) fn arrive_if(self, arrives: bool, barrier: &Barrier) {
        // SAFETY: the barrier is initialised, and one that expects no bytes cannot count too many arrivals.
        unsafe {
            asm!(
                "{{ .reg .pred own; setp.ne.u32 own, {}, 0; @own mbarrier.arrive.shared::cta.b64 _, [{}]; }}",
                in(reg32) u32::from(arrives), in(reg32) address(barrier),
            );
        }
    }

    #[inline(always)]
    pub(crate) fn arrive_in_block_if(self, arrives: bool, barrier: &Barrier, block: u32) {
        // SAFETY: as in `arrive_if`. No block ends before all of its cluster's threads are done.
        unsafe {
            asm!(
                "{{ .reg .pred own; .reg .b32 theirs; setp.ne.u32 own, {}, 0; @own mapa.shared::cluster.u32 theirs, {}, {};",
                "@own mbarrier.arrive.shared::cluster.b64 _, [theirs]; }}",
                in(reg32) u32::from(arrives), in(reg32) address(barrier), in(reg32) block,
            );
        }
    }

    /// Arrives at a stage's `full` barrier, in this block or another, and has it wait for so many bytes too.
    #[inline(always)]
    pub(crate) fn announce(self, barrier: &Barrier, block: Option<u32>, bytes: u32) {
        // SAFETY: each producer does this once in a phase, for the bytes that it has sent there.
        unsafe {
            match block {
                None => {
                    asm!("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};", in(reg32) address(barrier), in(reg32) bytes)
                }
                Some(block) => {
                    asm!("mbarrier.arrive.expect_tx.shared::cluster.b64 _, [{}], {};", in(reg32) in_block(barrier, block), in(reg32) bytes)
                }
            }
        }
    }

    /// Starts to copy a piece into this block, or into each of the cluster's `blocks`.
    ///
    /// # Safety
    ///
    /// `piece` is one of a tile's, `x` is a multiple of 16 bytes, and its bytes are going to be announced.
    #[inline(always)]
    pub(crate) unsafe fn load_piece<T>(
        self,
        from: &Bulk<T>,
        [x, y, z]: [u32; 3],
        piece: *mut u8,
        full: &Barrier,
        blocks: u32,
    ) {
        macro_rules! load {
            ($form:literal, $mask:literal $(, $lanes:expr)?) => {
                asm!(
                    concat!(
                        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes", $form,
                        " [{}], [{}, {{{}, {}, {}}}], [{}]", $mask, ";"
                    ),
                    in(reg32) address(piece), in(reg64) from.map, in(reg32) x, in(reg32) y, in(reg32) z,
                    in(reg32) address(full), $(in(reg16) $lanes)?
                )
            };
        }
        // SAFETY: by this function's contract. The engine reads nothing outside the map's view.
        unsafe {
            match blocks {
                1 => load!("", ""),
                _ => load!(".multicast::cluster", ", {}", (1u16 << blocks) - 1),
            }
        }
    }

    /// # Safety
    ///
    /// `piece` is one of a tile's, and `x` is a multiple of 16 bytes.
    #[inline(always)]
    pub(crate) unsafe fn store_piece<T>(self, piece: *mut u8, to: &Bulk<T>, [x, y, z]: [u32; 3]) {
        // SAFETY: by this function's contract. The engine writes nothing outside the map's view, and a
        // thread waits for its stores before it ends.
        unsafe {
            asm!(
                "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [{}, {{{}, {}, {}}}], [{}];",
                in(reg64) to.map, in(reg32) x, in(reg32) y, in(reg32) z, in(reg32) address(piece),
            );
        }
    }

    #[inline(always)]
    pub(crate) fn commit_stores(self) {
        // SAFETY: it only counts copies.
        unsafe { asm!("cp.async.bulk.commit_group;") }
    }

    #[inline(always)]
    pub(crate) fn wait_for_stores<const PENDING: usize>(self) {
        // SAFETY: it only waits.
        unsafe { asm!("cp.async.bulk.wait_group.read {};", const PENDING) }
    }

    /// Writes a warp's 16 by 16 halves to `(x, y)` of a tile of 64 rows.
    ///
    /// # Safety
    ///
    /// They are in the tile, and `x` is a multiple of 16.
    #[inline(always)]
    pub(crate) unsafe fn set_square(
        self,
        tile: *mut u8,
        warp: Warp,
        (x, y): (usize, usize),
        [a, b, c, d]: [u32; 4],
    ) {
        let offset = swizzled(2 * x + warp.lane() / 16 * 16, y + warp.lane() % 16, 64);
        // SAFETY: by this function's contract, each lane names 16 aligned bytes of the tile.
        unsafe {
            asm!(
                "stmatrix.sync.aligned.m8n8.x4.shared.b16 [{}], {{{}, {}, {}, {}}};",
                in(reg32) address(tile).wrapping_add(offset as u32),
                in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d,
            );
        }
    }
}
