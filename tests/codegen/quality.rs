//! Wide accesses, address spaces, launch bounds and float options.

use crate::Ptx;
use warpfit::prelude::*;

#[gpu_kernel]
fn saxpy(a: f32, x: &f32, y: &mut f32) {
    *y += a * x;
}

#[test]
fn the_wide_entry_moves_16_bytes_and_reads_inputs_through_the_cache() {
    let ptx = Ptx::of(|on, cpu| saxpy(on, 1.0, &cpu.zeros(4)?, &mut cpu.zeros(4)?));
    ptx.entry("saxpy_wide").assert_counts(&[
        ("ld.global.nc.v4", 1),
        ("ld.global.v4", 1),
        ("st.global.v4", 1),
        (".local", 0),
    ]);
    ptx.assert_counts(&[(".version 6.0", 1), (".target sm_70", 1), (".func", 0)]);
}

#[gpu_kernel]
fn widen(x: &u8, y: &mut f32) {
    *y = f32::from(*x);
}

#[test]
fn mixed_sizes_move_in_one_access_each_and_an_output_is_not_read() {
    let ptx = Ptx::of(|on, cpu| widen(on, &cpu.zeros(4)?, &mut cpu.zeros(4)?));
    ptx.entry("widen_wide").assert_counts(&[
        ("ld.global.nc.b32", 1),
        ("st.global.v4", 1),
        ("ld.global.v", 0),
    ]);
}

#[gpu_kernel]
fn dot(#[index] (x, y): (usize, usize), a: Slice2<f32>, b: Slice2<f32>, out: &mut f32) {
    *out = a.row(y).iter().zip(b.column(x)).map(|(a, b)| a * b).sum();
}

#[test]
fn a_row_and_a_column_are_checked_once_ahead_of_the_loop() {
    let ptx = Ptx::of(|on, cpu| {
        dot(
            on,
            &cpu.zeros(1)?.shaped((1, 1))?,
            &cpu.zeros(1)?.shaped((1, 1))?,
            &mut cpu.zeros(1)?.shaped_mut((1, 1))?,
        )
    });
    if !cfg!(debug_assertions) {
        ptx.entry("dot").assert_counts(&[("call", 2)]);
    }
    assert!(ptx.entry("dot").count("call") <= 4 && ptx.count("fma.rn.f32") > 0, "{}", ptx.0);
}

#[gpu_kernel(block = (32, 4))]
fn bounded(block: ThreadBlock, out: Option<&mut u32>, #[shared] tile: Shared<[[u32; 32]; 4]>) {
    let thread = block.thread();
    tile[thread.y][thread.x].set(1);
    block.sync();
    if let Some(out) = out {
        *out = tile[thread.y ^ 1][thread.x].get();
    }
}

#[test]
fn a_declared_block_is_a_launch_bound_and_removes_bounds_checks() {
    let ptx = Ptx::of(|on, cpu| bounded(on, &mut cpu.zeros(1)?.shaped_mut((1, 1))?));
    ptx.assert_counts(&[(".reqntid 32, 4, 1", 1), ("call", 0)]);
}

#[gpu_kernel(no_fma)]
fn unfused(x: &f32, y: &mut f32) {
    *y += x * x;
}

#[gpu_kernel(fast_math)]
fn rough(x: &mut f32) {
    *x = x.sin() / x.sqrt();
}

#[test]
fn the_float_options_choose_the_instructions() {
    let exact = Ptx::of(|on, cpu| unfused(on, &cpu.zeros(1)?, &mut cpu.zeros(1)?));
    exact.entry("unfused").assert_counts(&[("fma", 0), ("mul.rn.f32", 1), ("add.rn.f32", 1)]);
    let fast = Ptx::of(|on, cpu| rough(on, &mut cpu.zeros(1)?));
    fast.entry("rough").assert_counts(&[("sin.approx", 1), ("div.rn", 0), ("sqrt.rn", 0)]);
    assert!(fast.0.contains("sqrt.approx.ftz.f32"), "{}", fast.0);
}

#[gpu_kernel(block = 32, deny(local_memory))]
fn iterating(
    block: ThreadBlock,
    rounds: u32,
    out: Option<&mut u32>,
    #[shared] tile: Shared<[u32; 96]>,
) {
    let mut state = [0u32; 96];
    for _ in 0..rounds {
        tile[block.rank()].set(state[0]);
        block.sync();
        for (own, other) in state.iter_mut().zip(tile.as_slots().iter().map(|slot| slot.get())) {
            *own = own.rotate_left(3) ^ other;
        }
    }
    if let Some(out) = out {
        *out = state.iter().fold(0, |all, own| all ^ own);
    }
}

#[test]
fn iterators_unroll_into_registers_and_leave_no_null_checks() {
    let ptx = Ptx::of(|on, cpu| iterating(on, 1, &mut cpu.zeros(1)?));
    ptx.assert_counts(&[(".local", 0), ("selp", 0), ("setp.eq.b64", 0), ("setp.ne.b64", 0)]);
}

#[gpu_kernel]
fn softened(x: &f32, large: &mut f32, tiny: &mut f32, plain: &mut f32) {
    use warpfit::math::rsqrt;
    (*large, *tiny, *plain) = (rsqrt(x * x + 1e-6), rsqrt(x + 1e-37), rsqrt(*x));
}

#[test]
fn a_root_skips_its_test_for_subnormal_numbers_only_where_there_can_be_none() {
    let ptx = Ptx::of(|on, cpu| {
        softened(on, &cpu.zeros(1)?, &mut cpu.zeros(1)?, &mut cpu.zeros(1)?, &mut cpu.zeros(1)?)
    });
    ptx.entry("softened").assert_counts(&[("rsqrt.approx.ftz.f32", 1), ("rsqrt.approx.f32", 2)]);
}

#[gpu_kernel(block = 32, domain = 32)]
fn along_a_row(block: ThreadBlock, y: usize, from: Slice2<f32>, to: Scatter2<f32>) {
    let mut sum = 0.0;
    for start in (0..from.width()).step_by(32) {
        sum += block.warp().sum(from.get((start + block.rank(), y)).copied().unwrap_or(0.0));
    }
    for row in [block.rank(), block.rank() + 32] {
        to.get((0, row)).inspect(|out| out.set(sum));
    }
    block.sync();
}

#[test]
fn a_check_that_a_loop_does_not_change_stays_out_of_it_and_an_address_comes_before_its_check() {
    let ptx = Ptx::of(|on, cpu| {
        along_a_row(on, 0, &cpu.zeros(1)?.shaped((1, 1))?, &mut cpu.zeros(1)?.shaped_mut((1, 1))?)
    });
    let entry = ptx.entry("along_a_row");
    // An unrolled loop may have the check twice.
    assert!(matches!(entry.0.matches("{ .reg .b32 %kept").count(), 1 | 2), "{}", entry.0);
    let before_store = entry.0.rsplit_once("\n\tst.global").unwrap().0.lines().last().unwrap();
    assert!(before_store.contains("bra") || before_store.ends_with(':'), "{}", entry.0);
}

#[gpu_kernel(block = (32, 8), domain = (32, 8))]
fn four_rows(
    block: ThreadBlock,
    from: Slice2<f32>,
    #[shared] tile: Shared<[[f32; 32]; 32]>,
    out: Scatter<f32>,
) {
    let (thread, y) = (block.thread(), block.index().y * 32);
    for row in (0..4).map(|step| thread.y + 8 * step) {
        if let Some(&value) = from.get((thread.x, y + row)) {
            tile[row][thread.x].set(value);
        }
    }
    block.sync();
    out.first().inspect(|out| out.set(tile[thread.x][thread.y].get()));
}

#[test]
fn rows_copied_to_a_tile_share_a_product_and_the_test_of_their_column_and_do_not_branch() {
    let ptx = Ptx::of(|on, cpu| four_rows(on, &cpu.zeros(1)?.shaped((1, 1))?, &mut cpu.zeros(1)?));
    let entry = ptx.entry("four_rows");
    let predicated =
        entry.0.lines().filter(|line| line.starts_with("\t@") && line.contains("ld.global"));
    assert_eq!(predicated.count(), 4, "{}", entry.0);
    // One test for each row, and one for the column.
    let (before_barrier, _) = entry.0.split_once("barrier.sync").unwrap();
    Ptx(before_barrier).assert_counts(&[("mul.lo.s64", 1), ("setp.", 5)]);
}

#[gpu_kernel]
fn gated(gate: &f32, up: &f32, out: &mut f32) {
    *out = gate * up;
}

#[test]
fn the_strided_entry_moves_16_bytes_and_has_no_division_or_local_memory() {
    let ptx = Ptx::of(|on, cpu| {
        let both = cpu.zeros(32)?;
        let (gate, up) = both.shaped((16, 2))?.split_along(0, 8)?;
        gated(on, &gate, &up, &mut cpu.zeros(16)?.shaped_mut((8, 2))?)
    });
    let is_wide = |line: &&str| {
        line.contains(".global") && (line.contains(".v4.b32") || line.contains(".v2.b64"))
    };
    assert_eq!(ptx.0.lines().filter(is_wide).count(), 3, "{}", ptx.0);
    ptx.assert_counts(&[("div.", 0), ("rem.", 0), (".local", 0)]);
    assert!(ptx.resources("gated_strided").registers <= 32);
}
