//! The tensor cores' instructions.

use super::{Peers, memory};
use crate::Slot;
use crate::mma::Format;
use core::arch::asm;

/// The four `$sums`, after an instruction of this shape and these types has added to them.
macro_rules! multiplied {
    ($form:literal, $left:ident, $right:ident, $sums:ident) => {{
        let [mut a, mut b, mut c, mut d] = $sums;
        // SAFETY: it reads and writes registers only.
        unsafe {
            asm!(
                concat!(
                    "mma.sync.aligned.", $form,
                    " {{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"
                ),
                inout(reg32) a, inout(reg32) b, inout(reg32) c, inout(reg32) d,
                in(reg32) $left[0], in(reg32) $left[1], in(reg32) $left[2], in(reg32) $left[3],
                in(reg32) $right[0], in(reg32) $right[1],
                options(nomem),
            )
        };
        [a, b, c, d]
    }};
}

impl Peers<'_> {
    #[inline(always)]
    #[track_caller]
    pub(crate) fn load_tile<P, const TRANSPOSED: bool>(self, piece: &Slot<P>) -> [u32; 4] {
        const { assert!(size_of::<P>() == 16 && align_of::<P>() == 16) };
        let Some(address) = memory::shared_address(piece) else {
            panic!("a tile must be loaded from shared memory")
        };
        let (a, b, c, d);
        macro_rules! load {
            ($order:literal) => {
                // SAFETY: it reads each lane's slot, which is aligned and in shared memory.
                unsafe {
                    asm!(
                        concat!("ldmatrix.sync.aligned.m8n8.x4", $order, ".shared.b16 {{{}, {}, {}, {}}}, [{}];"),
                        out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d,
                        in(reg32) address,
                    )
                }
            };
        }
        if TRANSPOSED {
            load!(".trans")
        } else {
            load!("")
        }
        [a, b, c, d]
    }

    #[inline(always)]
    pub(crate) fn multiply_add(
        self,
        format: Format,
        left: [u32; 4],
        right: [u32; 2],
        sums: [f32; 4],
    ) -> [f32; 4] {
        match format {
            Format::F16 => multiplied!("m16n8k16.row.col.f32.f16.f16.f32", left, right, sums),
            Format::Bf16 => multiplied!("m16n8k16.row.col.f32.bf16.bf16.f32", left, right, sums),
            Format::Tf32 => multiplied!("m16n8k8.row.col.f32.tf32.tf32.f32", left, right, sums),
            Format::E4m3 => multiplied!("m16n8k32.row.col.f32.e4m3.e4m3.f32", left, right, sums),
            Format::E5m2 => multiplied!("m16n8k32.row.col.f32.e5m2.e5m2.f32", left, right, sums),
            Format::I8 => unreachable!(),
        }
    }

    #[inline(always)]
    pub(crate) fn multiply_add_bytes(
        self,
        left: [u32; 4],
        right: [u32; 2],
        sums: [i32; 4],
    ) -> [i32; 4] {
        multiplied!("m16n8k32.row.col.s32.s8.s8.s32", left, right, sums)
    }
}
