//! Narrow floats in hardware, and pipelines that `ptxas` leaves as they are written.

use crate::Ptx;
use warpfit::mma::Sums;
use warpfit::pipeline::{Pipeline, Roles, Sink2, Source2, Tile};
use warpfit::prelude::*;
use warpfit::{Bf16, F8E4M3, F16, Pair};

#[gpu_kernel]
fn narrow(x: &f32, pair: &mut Pair<Bf16>, quarter: &mut F8E4M3) {
    *pair += Pair::from_f32([*x, 1.0]);
    *quarter = F8E4M3::from_f32(*x);
}

#[test]
fn a_kernel_with_narrow_floats_gets_an_image_that_has_their_instructions() {
    let ptx = Ptx::of(|on, cpu| narrow(on, &cpu.zeros(1)?, &mut cpu.zeros(1)?, &mut cpu.zeros(1)?));
    ptx.assert_counts(&[(".target sm_89", 1), (".version 8.1", 1)]);
    ptx.entry("narrow").assert_counts(&[
        ("cvt.rn.bf16x2.f32", 1),
        ("fma.rn.bf16x2", 1),
        ("cvt.rn.satfinite.e4m3x2", 1),
    ]);
}

#[gpu_kernel]
fn of_halves(a: &F16, b: &mut F16, c: &mut Bf16) {
    (*b, *c) = (*b * *a - *a, *c + *c);
}

#[test]
fn a_wide_entry_keeps_halves_narrow_so_that_ptxas_pairs_them() {
    let ptx =
        Ptx::of(|on, cpu| of_halves(on, &cpu.zeros(1)?, &mut cpu.zeros(1)?, &mut cpu.zeros(1)?));
    ptx.entry("of_halves_wide").assert_counts(&[
        ("cvt.f32", 0),
        ("mul.rn.f16", 9),
        ("sub.rn.f16", 9),
        ("fma.rn.bf16", 9),
    ]);
}

type Square = Tile<Bf16, 64, 64>;

#[gpu_kernel(targets(sm_90a), block = 384, cluster = 2, domain = 768, deny(local_memory, spills))]
fn squares(
    #[roles] roles: Roles,
    steps: usize,
    #[bulk] from: Source2<Bf16>,
    #[bulk] to: Sink2<Bf16>,
    #[shared] stages: Pipeline<[Square; 3]>,
    #[shared] output: &Square,
) {
    roles.split(
        |mut producer| {
            for step in 0..steps {
                let stage = stages.acquire(&mut producer);
                stage.load_for_cluster(&stage, from, (0, step));
            }
        },
        |group| {
            let sums: [Sums; 4] = stages
                .add_products(group, Default::default(), steps, |tile| (tile.into(), tile.into()));
            output.set_sums(group, &sums);
            to.store(group, output, (0, 0));
        },
    );
}

#[test]
fn a_pipeline_has_its_maps_and_hands_its_registers_over() {
    let ptx = Ptx::of(|on, cpu| {
        squares(on, 1, &cpu.zeros(8)?.shaped((8, 1))?, &mut cpu.zeros(8)?.shaped_mut((8, 1))?)
    });
    ptx.assert_counts(&[
        (".target sm_90a", 1),
        (".param .align 64 .b8", 2),
        (".reqnctapercluster 2, 1, 1", 1),
        (".maxnreg 168", 1),
        ("setmaxnreg.dec.sync.aligned.u32 40;", 1),
        ("setmaxnreg.inc.sync.aligned.u32 232;", 1),
    ]);
    // Only after the barriers are set up, and after `set_sums`.
    assert_eq!(ptx.0.matches("fence.proxy.async").count(), 2);
    assert_eq!(ptx.0.matches("mov.u32 start, %clock").count(), ptx.0.matches("call.uni").count());
    let file = tempfile::Builder::new().suffix(".ptx").tempfile().unwrap();
    std::fs::write(&file, ptx.0).unwrap();
    let mut ptxas =
        std::process::Command::new(std::env::var_os("WARPFIT_PTXAS").unwrap_or("ptxas".into()));
    let said = ptxas
        .args(["-v", "-arch=sm_90a", "-o", "/dev/null"])
        .arg(file.path())
        .output()
        .unwrap()
        .stderr;
    // That is how it numbers a product that it has serialised, a wait that it has added, or a hand-over that it has ignored.
    let said = String::from_utf8_lossy(&said);
    assert!(said.contains("Used 168 registers") && !said.contains("(C75"), "{said}");
}

#[gpu_kernel(targets(sm_90), block = 256, domain = 256)]
fn corner(
    #[roles] roles: Roles,
    #[bulk] from: Source2<Bf16>,
    to: Scatter<Bf16>,
    #[shared] stages: Pipeline<[Square; 1]>,
) {
    roles.split(
        |mut producer| {
            let stage = stages.acquire(&mut producer);
            stage.load(&stage, from, (0, 0));
        },
        |group| to[0].set(stages.wait(group).get((0, 0))),
    );
}

#[test]
fn a_stage_that_was_read_by_loads_is_fenced_before_its_release() {
    let ptx = Ptx::of(|on, cpu| corner(on, &cpu.zeros(8)?.shaped((8, 1))?, &mut cpu.zeros(1)?));
    let places = ["ld.shared.b16", "fence.proxy.async", "mbarrier.arrive.shared"]
        .map(|text| ptx.0.rfind(text));
    assert!(places[0].is_some() && places.is_sorted(), "{}", ptx.0);
}

#[gpu_kernel(block = 64, domain = 64, ptx = 8.4, min_blocks = 4)]
fn by_lane(block: ThreadBlock, out: Scatter<u32>, #[shared] table: Shared<[u32; 16 * 17]>) {
    let lane = block.warp().lane();
    table[lane % 16 * 17 + lane / 16].set(1);
    block.sync();
    out.iter().take(1).for_each(|out| out.set(table[0].get()));
}

#[test]
fn options_reach_the_module_and_a_lanes_remainder_needs_no_bounds_check() {
    let ptx = Ptx::of(|on, cpu| by_lane(on, &mut cpu.zeros(1)?));
    ptx.assert_counts(&[(".version 8.4", 1), (".minnctapersm 4", 1), ("call", 0)]);
}
