//! `wgmma`, the product of a whole warpgroup.

use super::Peers;
use super::pipeline::address;
use crate::mma::{Format, Half, Sums};
use crate::pipeline::exported::PIECE_ROW_BYTES;
use crate::pipeline::{LeftStep, Operand, Warpgroup, swizzled};
use core::arch::asm;

/// The upper word of every descriptor: eight rows take 1024 bytes, and are swizzled in 128.
const LAYOUT: u32 = (8 * PIECE_ROW_BYTES as u32 / 16) | 1 << 30;

/// The lower word of a step's descriptor: where it starts, and how far on its next 64 columns are.
#[inline(always)]
fn descriptor(Operand { start, rows, rows_are_shared, depth }: Operand) -> u32 {
    let (offset, next_columns) = match rows_are_shared {
        true => (swizzled(2 * depth, 0, rows), 16),
        false => (swizzled(0, depth, rows), rows * PIECE_ROW_BYTES),
    };
    let in_units = (address(start) & 0x3ffff) / 16;
    in_units.wrapping_add(((offset / 16) | ((next_columns / 16) << 16)) as u32)
}

/// One instruction, whose sums are element 0 of `$sums` and those that are listed.
macro_rules! wgmma {
    ($width:literal, $format:literal, $sums:ident $adds:ident $left:ident $right:ident, $($at:literal)*) => {
        match $left {
            LeftStep::InMemory(left) => asm!(
                "{{ .reg .pred adds; .reg .b64 left, right; setp.ne.u32 adds, {adds}, 0;",
                "mov.b64 left, {{{left}, {layout}}}; mov.b64 right, {{{right}, {layout}}};",
                concat!(
                    "wgmma.mma_async.sync.aligned.m64n", $width, "k16.f32", $format, $format,
                    " {{{0}", $(", {", $at, "}",)* "}}, left, right, adds, 1, 1, {left_turned}, {right_turned}; }}"
                ),
                inout(reg32) *$sums, $(inout(reg32) *$sums.add($at),)*
                adds = in(reg32) u32::from($adds), layout = const LAYOUT,
                left = in(reg32) descriptor(left), right = in(reg32) descriptor($right),
                left_turned = const LEFT_TURNED, right_turned = const RIGHT_TURNED,
            ),
            LeftStep::InRegisters([a, b, c, d]) => asm!(
                "{{ .reg .pred adds; .reg .b64 right; setp.ne.u32 adds, {adds}, 0; mov.b64 right, {{{right}, {layout}}};",
                concat!(
                    "wgmma.mma_async.sync.aligned.m64n", $width, "k16.f32", $format, $format,
                    " {{{0}", $(", {", $at, "}",)* "}}, {{{a}, {b}, {c}, {d}}}, right, adds, 1, 1, {right_turned}; }}"
                ),
                inout(reg32) *$sums, $(inout(reg32) *$sums.add($at),)*
                adds = in(reg32) u32::from($adds), layout = const LAYOUT,
                a = in(reg32) a, b = in(reg32) b, c = in(reg32) c, d = in(reg32) d,
                right = in(reg32) descriptor($right), right_turned = const RIGHT_TURNED,
            ),
        }
    };
    ($width:literal, $($rest:tt)*) => {
        if const { matches!(T::TENSOR_FORMAT, Format::Bf16) } {
            wgmma!($width, ".bf16", $($rest)*)
        } else {
            wgmma!($width, ".f16", $($rest)*)
        }
    };
}

/// A factor is turned if its tile's rows run across the axis that both share.
///
/// # Safety
///
/// As for [`Peers::multiply`].
#[inline(always)]
#[rustfmt::skip]
unsafe fn step<T: Half, const N: usize, const LEFT_TURNED: u8, const RIGHT_TURNED: u8>(
    sums: &mut [Sums; N],
    adds: bool,
    left: LeftStep,
    right: Operand,
) {
    let sums = sums.as_mut_ptr().cast::<f32>();
    // SAFETY: by this function's contract, and there are eight floats for each 16 columns.
    unsafe {
        if const { N == 4 } {
            wgmma!(64, sums adds left right,
                1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
        } else if const { N == 8 } {
            wgmma!(128, sums adds left right,
                1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
                32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59
                60 61 62 63)
        } else if const { N == 16 } {
            wgmma!(256, sums adds left right,
                1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
                32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59
                60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87
                88 89 90 91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111
                112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127)
        }
    }
}

impl Peers<'_> {
    /// Lets the tensor cores take the sums, as all earlier code has left them.
    #[inline(always)]
    pub(crate) fn begin_product<const N: usize>(self, sums: &mut [Sums; N]) {
        self.settle(sums);
        // SAFETY: it only orders, and the whole warpgroup has just met.
        unsafe { asm!("wgmma.fence.sync.aligned;") }
    }

    /// Starts one step of a product, whose result replaces the sums unless it `adds`.
    ///
    /// # Safety
    ///
    /// Both factors have that step, the whole warpgroup is here, and nothing looks at the sums before a wait.
    #[inline(always)]
    pub(crate) unsafe fn multiply<T: Half, const N: usize>(
        self,
        _: Warpgroup,
        sums: &mut [Sums; N],
        adds: bool,
        left: LeftStep,
        right: Operand,
    ) {
        let is_left_turned =
            matches!(left, LeftStep::InMemory(Operand { rows_are_shared: false, .. }));
        // SAFETY: by this function's contract.
        unsafe {
            match (is_left_turned, !right.rows_are_shared) {
                (false, false) => step::<T, N, 0, 0>(sums, adds, left, right),
                (false, true) => step::<T, N, 0, 1>(sums, adds, left, right),
                (true, false) => step::<T, N, 1, 0>(sums, adds, left, right),
                (true, true) => step::<T, N, 1, 1>(sums, adds, left, right),
            }
        }
    }

    #[inline(always)]
    pub(crate) fn commit_product(self) {
        // SAFETY: it only counts products.
        unsafe { asm!("wgmma.commit_group.sync.aligned;") }
    }

    #[inline(always)]
    pub(crate) fn wait_for_products<const PENDING: usize>(self) {
        // SAFETY: it only waits.
        unsafe { asm!("wgmma.wait_group.sync.aligned {};", const PENDING) }
    }

    /// `ptxas` moves a wait as early as it can, ahead of the work that was meant to overlap the product. It
    /// stops at a loop, even one like this that never repeats: a kernel with tiles has shared memory.
    #[inline(always)]
    #[expect(named_asm_labels, reason = "braces give it a scope of its own")]
    pub(crate) fn keep_next_wait_here(self) {
        // SAFETY: it changes nothing.
        unsafe {
            asm!(
                "{{ .reg .pred never; .reg .b32 bytes; mov.u32 bytes, %dynamic_smem_size; setp.eq.u32 never, bytes, 0;",
                "again: @never nanosleep.u32 0; @never bra.uni again; }}",
            );
        }
    }

    /// Keeps LLVM from moving arithmetic on the sums across this point.
    #[inline(always)]
    pub(crate) fn settle<const N: usize>(self, sums: &mut [Sums; N]) {
        for Sums([[a, b, c, d], [e, f, g, h]]) in sums {
            // SAFETY: it is no instruction.
            unsafe {
                asm!(
                    "// {} {} {} {} {} {} {} {}",
                    inout(reg32) * a,
                    inout(reg32) * b,
                    inout(reg32) * c,
                    inout(reg32) * d,
                    inout(reg32) * e,
                    inout(reg32) * f,
                    inout(reg32) * g,
                    inout(reg32) * h,
                );
            }
        }
    }
}
