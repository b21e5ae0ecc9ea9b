//! Barriers and warp instructions.
//!
//! All are the forms that stay defined when threads arrive apart, or have exited.

use crate::block::Scratch;
use crate::subwarp::{Group, Source};
use crate::{Reduction, Slot};
use core::arch::asm;
use core::marker::PhantomData;

/// How a thread reaches the others in its block. On a GPU that takes no state.
#[derive(Clone, Copy)]
pub struct Peers<'a>(PhantomData<&'a Slot<u8>>);

impl<'a> Peers<'a> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub(crate) fn shared_memory(self) -> *mut u8 {
        unsafe extern "C" {
            safe fn __warpfit_dynamic_shared() -> *mut u8;
        }
        __warpfit_dynamic_shared()
    }

    #[inline(always)]
    pub(crate) fn scratch(self) -> &'a Slot<Scratch> {
        const { assert!(size_of::<Scratch>() == 512, "the compiler's prelude has that size") };
        unsafe extern "C" {
            safe fn __warpfit_scratch() -> *const Slot<Scratch>;
        }
        // SAFETY: it is the block's own memory, and a `Slot` may be unwritten.
        unsafe { &*__warpfit_scratch() }
    }

    #[inline(always)]
    pub(crate) fn sync_block(self) {
        // SAFETY: a barrier changes no memory.
        unsafe { asm!("barrier.sync 0;") }
    }

    #[inline(always)]
    pub(crate) fn count(self, vote: bool) -> u32 {
        let count;
        // SAFETY: a barrier changes no memory.
        unsafe {
            asm!(
                "{{ .reg .pred vote; setp.ne.u32 vote, {1}, 0; barrier.red.popc.u32 {0}, 0, vote; }}",
                out(reg32) count,
                in(reg32) u32::from(vote),
            );
        }
        count
    }

    #[inline(always)]
    pub(crate) fn sync_warp(self) {
        // SAFETY: a barrier changes no memory.
        unsafe { asm!("bar.warp.sync -1;") }
    }

    #[inline(always)]
    pub(crate) fn sync_lanes(self, group: Group) {
        if group.len == 32 {
            return self.sync_warp();
        }
        // SAFETY: a barrier changes no memory.
        unsafe { asm!("bar.warp.sync {};", in(reg32) group.mask()) }
    }

    #[inline(always)]
    pub(crate) fn shuffle(self, group: Group, word: u32, source: Source) -> u32 {
        let received;
        macro_rules! shuffle {
            ($mode:literal, $operand:expr, $clamp:literal) => {
                // SAFETY: it reads a register, and at worst an arbitrary one.
                unsafe {
                    if group.len == 32 {
                        asm!(
                            concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, ", $clamp, ", -1;"),
                            out(reg32) received,
                            in(reg32) word,
                            in(reg32) $operand,
                            options(nomem),
                        )
                    } else {
                        // The clamp's second byte has the bits of a lane's number that tell the groups apart.
                        asm!(
                            concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, {}, {};"),
                            out(reg32) received,
                            in(reg32) word,
                            in(reg32) $operand,
                            in(reg32) (32 - group.len) << 8 | $clamp,
                            in(reg32) group.mask(),
                            options(nomem),
                        )
                    }
                }
            };
        }
        match source {
            Source::Lane(lane) => shuffle!("idx", lane, 31),
            Source::Below(distance) => shuffle!("up", distance, 0),
            Source::Above(distance) => shuffle!("down", distance, 31),
            Source::Xor(mask) => shuffle!("bfly", mask, 31),
        }
        received
    }

    #[inline(always)]
    pub(crate) fn ballot(self, group: Group, vote: bool) -> u32 {
        unsafe extern "C" {
            safe fn __warpfit_ballot(lanes: u32, vote: bool) -> u32;
        }
        __warpfit_ballot(group.mask(), vote)
    }

    /// `None` where the target has no instruction for it.
    #[inline(always)]
    pub(crate) fn reduce(self, word: u32, reduction: Reduction, is_signed: bool) -> Option<u32> {
        if !super::has_sm_80() {
            return None;
        }
        let result;
        macro_rules! reduce {
            ($operation:literal) => {
                // SAFETY: it reads registers only.
                unsafe {
                    asm!(concat!("redux.sync.", $operation, " {}, {}, -1;"), out(reg32) result, in(reg32) word, options(nomem))
                }
            };
        }
        match reduction {
            Reduction::WrappingSum => reduce!("add.u32"),
            Reduction::Min if is_signed => reduce!("min.s32"),
            Reduction::Max if is_signed => reduce!("max.s32"),
            Reduction::Min => reduce!("min.u32"),
            Reduction::Max => reduce!("max.u32"),
            Reduction::And => reduce!("and.b32"),
            Reduction::Or => reduce!("or.b32"),
            Reduction::Xor => reduce!("xor.b32"),
        }
        Some(result)
    }

    #[inline(always)]
    pub(crate) fn match_any(self, word: u32) -> u32 {
        let lanes;
        // SAFETY: it reads registers only.
        unsafe {
            asm!("match.any.sync.b32 {}, {}, -1;", out(reg32) lanes, in(reg32) word, options(nomem));
        }
        lanes
    }

    /// A vote on each bit, which unlike `match` takes no longer where the lanes differ.
    #[inline(always)]
    pub(crate) fn match_byte(self, byte: u32) -> u32 {
        let mut lanes = u32::MAX;
        for bit in 0..8 {
            let agree: u32;
            // SAFETY: it reads registers only.
            unsafe {
                // Written with `ballot`, each bit is tested twice: five instructions, not three.
                // The byte goes in halves, or ptxas fills every predicate from it at once, and then
                // may fail to allocate them (C7600).
                asm!(
                    "{{ .reg .pred set; shr.u32 {0}, {1}, {2}; and.b32 {0}, {0}, {3};",
                    "setp.ne.u32 set, {0}, 0;",
                    "vote.sync.ballot.b32 {0}, set, -1; @!set not.b32 {0}, {0}; }}",
                    out(reg32) agree,
                    in(reg32) byte,
                    in(reg32) bit & 4u32,
                    in(reg32) 1u32 << (bit % 4),
                    options(nomem),
                );
            }
            lanes &= agree;
        }
        lanes
    }

    /// Ends the thread if another has panicked. Looking costs a load, so it is done now and then.
    #[inline(always)]
    pub(crate) fn pause(self, tries: u32) {
        if tries.is_multiple_of(256) && super::panic::has_faulted() {
            super::panic::exit();
        }
    }
}
