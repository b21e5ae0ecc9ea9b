//! That tables, textures, reductions and atomics use the hardware that they are for.

use crate::Ptx;
use warpfit::atomic::Ordering::{Relaxed, Release};
use warpfit::atomic::{AtomicBf16, AtomicF16, Scope};
use warpfit::prelude::*;
use warpfit::texture::{Edge, Filter, Sampler};
use warpfit::{Bf16, F16, Reduction};

#[gpu_kernel(deny(local_memory))]
fn shade(#[constant] palette: &[f32; 256], #[texture] image: Sampler<f32>, x: &mut f32) {
    *x = palette[image.sample(*x, 0.5) as u8 as usize];
}

#[test]
fn a_table_is_read_where_it_is_and_a_sample_is_one_instruction() {
    let ptx = Ptx::of(|on, cpu| {
        let mut x = cpu.zeros(4)?;
        let image = cpu.texture(&x.shaped((2, 2))?, Filter::Linear, Edge::Clamp)?;
        shade(on, &[0.0; 256], &image, &mut x)
    });
    let entry = ptx.entry("shade");
    entry.assert_counts(&[("tex.2d.", 1), ("ld.const", 0), ("ld.b32", 0), ("cvta.param", 0)]);
    assert!(
        entry.0.lines().any(|line| line.contains("ld.param.b32") && line.contains("[%rd")),
        "{}",
        entry.0
    );
    assert_eq!(ptx.resources("shade_wide").local_bytes, 0);
}

#[gpu_kernel(targets(sm_90), domain = 32)]
fn tally(block: ThreadBlock, counts: Scatter<u32>, halves: &[AtomicF16], brains: &[AtomicBf16]) {
    let most = block.warp().reduce_by(counts[block.rank()].get(), Reduction::Max);
    counts[0].atomic_in(Scope::Block).fetch_add(block.warp().split::<4>().sum(most), Release);
    halves[0].fetch_add(F16::from_bits(1), Relaxed);
    brains[0].fetch_add(Bf16::from_bits(1), Relaxed);
}

#[test]
fn a_reduction_and_each_kind_of_atomic_is_one_instruction() {
    let ptx =
        Ptx::of(|on, cpu| tally(on, &mut cpu.zeros(32)?, &mut cpu.zeros(1)?, &mut cpu.zeros(1)?));
    ptx.entry("tally").assert_counts(&[
        ("redux.sync.max.u32", 1),
        ("shfl.", 2),
        ("fence.", 1),
        ("fence.acq_rel.cta", 1),
        ("atom.", 3),
        ("atom.relaxed.cta.add.u32", 1),
        ("atom.add.noftz.", 2),
    ]);
}
