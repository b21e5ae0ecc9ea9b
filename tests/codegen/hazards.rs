//! The ways in which rustc's and LLVM's own output goes wrong on a GPU.

use crate::Ptx;
use warpfit::atomic::Ordering;
use warpfit::prelude::*;

#[gpu_kernel]
fn barrier_between_branches(block: ThreadBlock, limit: usize, out: Scatter<u32>, x: Option<&u32>) {
    let is_low = block.rank() < limit;
    let mut value = 0;
    if is_low {
        value = out[0].get();
    }
    block.sync();
    value = block.warp().shuffle_xor(value, 1);
    if is_low {
        out[1].set(value ^ x.unwrap_or(&0));
    }
}

#[inline(never)]
fn own_barrier() {
    // SAFETY: a barrier changes no memory.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!("bar.sync 0;");
    }
}

#[gpu_kernel]
fn helper_between_branches(limit: &usize, out: Scatter<u32>) {
    let is_low = *limit < 7;
    if is_low {
        out[0].set(1);
    }
    own_barrier();
    if is_low {
        out[1].set(2);
    }
}

#[test]
fn a_barrier_is_not_copied_into_the_branches_around_it() {
    let inline =
        Ptx::of(|on, cpu| barrier_between_branches(on, 0, &mut cpu.zeros(2)?, &cpu.zeros(1)?));
    inline.assert_counts(&[("barrier.sync", 1), ("shfl.sync", 1)]);
    let called = Ptx::of(|on, cpu| helper_between_branches(on, &cpu.zeros(1)?, &mut cpu.zeros(2)?));
    assert_eq!(
        called.entry("helper_between_branches").0.matches("own_barrier").count(),
        1,
        "{}",
        called.0
    );
}

#[gpu_kernel(block = 32, domain = 32)]
fn staged(
    block: ThreadBlock,
    #[shared] fixed: Shared<[f32; 32]>,
    #[shared(len = 32)] sized: Shared<[f32]>,
) {
    fixed[block.rank()].set(1.0);
    block.sync();
    sized[block.rank()].set(fixed[block.rank() ^ 1].get());
    sized[0].fetch_add(1.0);
}

#[test]
fn shared_memory_is_in_its_own_address_space() {
    let ptx = Ptx::of(|on, _| staged(on));
    ptx.entry("staged").assert_counts(&[
        ("st.shared", 2),
        ("ld.shared", 1),
        ("atom.shared.add.f32", 1),
        ("ld.b32", 0),
        ("st.b32", 0),
    ]);
}

#[gpu_kernel]
fn may_panic(from: &u32, table: &[u32], out: &mut u8) {
    assert!(*from != 4, "not {from}");
    assert_eq!(table[1..*from as usize].len(), 2);
    *out = u8::try_from(table[*from as usize] / table.get(9).expect("empty")).unwrap();
}

#[test]
fn panics_need_no_stack_and_do_not_trap() {
    let ptx = Ptx::of(|on, cpu| may_panic(on, &cpu.zeros(1)?, &cpu.zeros(1)?, &mut cpu.zeros(1)?));
    assert!(ptx.0.contains("{101, 109, 112, 116, 121}"), "the text of `expect` is lost");
    let resources = ptx.resources("may_panic");
    assert!(resources.local_bytes == 0 && resources.registers <= 32, "{resources:?}");
    assert!(
        ptx.count("exit") > 0 && ptx.count("trap") == 0 && !ptx.0.contains("4core3fmt"),
        "{}",
        ptx.0
    );
}

#[test]
fn the_texts_of_a_panic_are_copied_by_loops_that_stay_rolled() {
    let ptx = Ptx::of(|on, cpu| may_panic(on, &cpu.zeros(1)?, &cpu.zeros(1)?, &mut cpu.zeros(1)?));
    ptx.assert_counts(&[("st.volatile.b8", 2), (".pragma \"nounroll\"", 2)]);
}

#[gpu_kernel]
fn scaled_gather(#[index] i: usize, a: f32, x: &[f32], y: &mut f32) {
    *y += a * x[i];
}

#[test]
fn products_are_fused_and_a_slice_stays_in_global_memory() {
    let ptx = Ptx::of(|on, cpu| scaled_gather(on, 1.0, &cpu.zeros(1)?, &mut cpu.zeros(1)?));
    ptx.entry("scaled_gather").assert_counts(&[
        ("fma.rn.f32", 1),
        ("ld.global.nc.b32", 1),
        ("ld.b32", 0),
    ]);
}

#[gpu_kernel(deny(local_memory, f64))]
fn transcendental(x: &mut f32) {
    *x = x.sin()
        + x.cos()
        + x.tan()
        + x.exp()
        + x.ln()
        + x.tanh()
        + x.powf(*x)
        + warpfit::math::erf(*x);
}

#[test]
fn common_functions_need_no_stack_and_nothing_is_left_undefined() {
    let ptx = Ptx::of(|on, cpu| transcendental(on, &mut cpu.zeros(1)?));
    assert_eq!((ptx.resources("transcendental").local_bytes, ptx.count(".extern")), (0, 0));
}

#[gpu_kernel]
fn remainder(x: &mut f32) {
    *x %= 3.0;
}

#[test]
fn a_remainder_is_not_a_rounded_division() {
    Ptx::of(|on, cpu| remainder(on, &mut cpu.zeros(1)?)).assert_counts(&[("cvt.rzi.f32.f32", 0)]);
}

#[gpu_kernel(domain = 1, targets(sm_61, sm_70))]
fn ordered(words: &[AtomicU32]) {
    let [first, second] = words else { return };
    first.fetch_max(1, Ordering::SeqCst);
    second.store(first.fetch_add(1, Ordering::Relaxed), Ordering::Release);
}

#[test]
fn an_ordered_atomic_has_its_fences() {
    let steps = |ptx: &'static str| {
        let instructions = ptx.lines().filter_map(|line| line.split_whitespace().next());
        instructions
            .filter(|step| {
                ["fence", "membar", "atom", "st."].iter().any(|start| step.starts_with(start))
            })
            .map(|step| step.trim_end_matches(';'))
            .collect::<Vec<_>>()
    };
    let new = steps(Ptx::of(|on, cpu| ordered(on, &mut cpu.zeros(2)?)).0);
    assert_eq!(
        new,
        [
            "fence.sc.gpu",
            "atom.global.max.u32",
            "fence.acq_rel.gpu",
            "atom.global.add.u32",
            "st.release.gpu.global.b32"
        ]
    );
    let pascal = Device::cpu_like(warpfit::plan::GpuModel::GTX_1050_TI).unwrap();
    let old = pascal.explain(|on| ordered(on, &mut pascal.zeros(2)?)).unwrap().ptx;
    // LLVM 23 spells out the scope that an atomic has by default.
    let old = steps(old.replace("atom.gpu.", "atom.").leak());
    assert_eq!(
        old,
        [
            "membar.gl",
            "atom.global.max.u32",
            "membar.gl",
            "atom.global.add.u32",
            "membar.gl",
            "st.volatile.global.b32"
        ]
    );
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, u32)]
#[allow(dead_code)] // Only the stores matter.
enum Letter {
    Known(char),
    Code(u32),
    Missing,
}

#[gpu_kernel(block = 32)]
fn write_then_panic(limit: u32, letter: &mut Letter) {
    *letter = Letter::Code(7_000_007);
    assert!(limit > 3);
    *letter = Letter::Missing;
}

#[test]
fn an_enum_is_written_whole_ahead_of_a_panic() {
    let letters = [Letter::Known('a'), Letter::Code(1)];
    let ptx = Ptx::of(|on, cpu| write_then_panic(on, 0, &mut cpu.upload(&letters)?))
        .entry("write_then_panic");
    // The first tag, its payload, and the second tag.
    ptx.assert_counts(&[("st.global", 3)]);
}

/// Named like a number, and not one.
#[allow(non_camel_case_types)]
type u4 = Letter;

#[gpu_kernel(block = 32)]
fn write_alias_then_panic(limit: u32, letter: &mut u4) {
    *letter = Letter::Code(7_000_007);
    assert!(limit > 3);
    *letter = Letter::Missing;
}

#[test]
fn an_enum_is_written_whole_whatever_it_is_called() {
    let ptx =
        Ptx::of(|on, cpu| write_alias_then_panic(on, 0, &mut cpu.upload(&[Letter::Missing])?));
    ptx.entry("write_alias_then_panic").assert_counts(&[("st.global", 3)]);
}

#[gpu_kernel(block = 64, domain = 64)]
fn wait_and_count(block: ThreadBlock, votes: Scatter<usize>) {
    block.sync();
    votes[0].set(block.count(true));
}

#[test]
fn a_kernel_that_counts_has_no_other_kind_of_barrier() {
    let ptx = Ptx::of(|on, cpu| wait_and_count(on, &mut cpu.zeros(1)?)).0;
    assert_eq!([ptx.matches("barrier.red").count(), ptx.matches("barrier.").count()], [2, 2]);
}

#[gpu_kernel]
fn count_somewhere(bin: &usize, counts: &[AtomicU32]) {
    counts.get(*bin).unwrap_or(&AtomicU32::new(0)).fetch_add(1, Ordering::Relaxed);
}

#[test]
fn an_atomic_that_may_be_local_asks_where_it_is() {
    let ptx = Ptx::of(|on, cpu| count_somewhere(on, &cpu.zeros(1)?, &mut cpu.zeros(1)?));
    ptx.entry("count_somewhere").assert_counts(&[("isspacep.local", 1), ("atom.", 1)]);
}
