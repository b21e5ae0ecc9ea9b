//! How the threads of a block with roles end, by a return or a panic.
//!
//! A block must keep its shared memory while a copy or another block may still touch it. But a thread that
//! stayed for that would hold up others at their barriers. So each ends at once, except the block's last.

use super::Peers;
use super::pipeline::{address, in_block};
use crate::pipeline::{Ledger, MOST_STAGES, Ring};
use core::arch::asm;

#[inline(always)]
pub(super) fn leave(is_broken: bool) -> ! {
    let (peers, [x, y, z], [width, height, _]) =
        (Peers::new(), super::thread_index(), super::block_size());
    let (board, rank) =
        (peers.board(), x.wrapping_add(width.wrapping_mul(y.wrapping_add(height.wrapping_mul(z)))));
    let (own, blocks): (u32, u32);
    peers.wait_for_stores::<0>();
    // SAFETY: the board is set up before any of the kernel's own code runs, and every block of the cluster
    // keeps its own until the last barrier here.
    unsafe {
        asm!("mov.u32 {}, %cluster_ctarank; mov.u32 {}, %cluster_nctarank;", out(reg32) own, out(reg32) blocks, options(pure, nomem));
        each_below(if is_broken { blocks } else { 0 }, |block| {
            asm!("st.relaxed.cluster.shared::cluster.u32 [{}], 1;", in(reg32) in_block(board.is_broken.get(), block));
        });
        board.has_left[rank as usize / 128 % 8].get().write_volatile(1);
        asm!(
            "{{ .reg .b32 before; .reg .pred others; atom.acq_rel.cta.shared.add.u32 before, [{}], -1;",
            "setp.ne.u32 others, before, 1; @others exit; }}",
            in(reg32) address(board.running.get()),
        );
        if blocks > 1 {
            // Only each block's last thread is left, and those that have ended count as there.
            asm!("barrier.cluster.arrive; barrier.cluster.wait;");
        }
        each_below(board.pipelines.get().read(), |ring| {
            drain(board.rings.get_unchecked(ring as usize), own, blocks)
        });
        if blocks > 1 {
            // The others may still be reading this block's ledgers. This thread has used all that it read.
            asm!("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
        }
        asm!("exit;", options(noreturn))
    }
}

/// Waits for every copy into a ring's stages. All producers have stopped, some perhaps in mid-stage or
/// behind the others, so it first arrives in their place.
#[inline(always)]
fn drain(ring: &Ring, own: u32, blocks: u32) {
    const LAP: u32 = MOST_STAGES as u32;
    let peers = Peers::new();
    // How often a producer at this position has arrived at a stage.
    let arrivals =
        |position: u32, stage: u32| position.wrapping_add(LAP - 1).wrapping_sub(stage) / LAP;
    let (mut furthest, mut stages) = (ledger(ring, own).position, 0);
    each_below(blocks, |block| {
        let ledger = ledger(ring, block);
        let reached = ledger.position.wrapping_add(u32::from(ledger.own_bytes != 0));
        furthest = if reached.wrapping_sub(furthest) as i32 > 0 { reached } else { furthest };
        stages = stages.max(ledger.stages);
    });
    each_below(blocks, |block| {
        let Ledger { position, own_bytes, shared_bytes, .. } = ledger(ring, block);
        each_below(if position == furthest { 0 } else { stages }, |stage| {
            if arrivals(position, stage) != arrivals(furthest, stage) {
                let sent = if block == own { own_bytes } else { shared_bytes };
                let bytes = if position % LAP == stage { sent } else { 0 };
                peers.announce(&ring.full[stage as usize % MOST_STAGES], None, bytes);
            }
        });
    });
    each_below(stages, |stage| {
        let last_phase = arrivals(furthest, stage).wrapping_sub(1);
        while !peers.has_passed(&ring.full[stage as usize % MOST_STAGES], last_phase & 1) {}
    });
}

#[inline(always)]
fn ledger(ring: &Ring, block: u32) -> Ledger {
    let (position, stages, own_bytes, shared_bytes);
    // SAFETY: that block is still there, and its producer has ended.
    unsafe {
        asm!(
            "ld.shared::cluster.v4.u32 {{{}, {}, {}, {}}}, [{}];",
            out(reg32) position, out(reg32) stages, out(reg32) own_bytes, out(reg32) shared_bytes,
            in(reg32) in_block(ring.ledger.get(), block),
        );
    }
    Ledger { position, stages, own_bytes, shared_bytes }
}

/// A loop that stays rolled, so that it fits the producer's few registers.
#[inline(always)]
fn each_below(end: u32, mut work: impl FnMut(u32)) {
    let mut at = 0;
    while at < end {
        // SAFETY: it is a hint.
        unsafe { asm!(".pragma \"nounroll\";") };
        work(at);
        // SAFETY: it reads and writes a register.
        unsafe { asm!("add.u32 {0}, {0}, 1;", inout(reg32) at, options(pure, nomem)) };
    }
}
