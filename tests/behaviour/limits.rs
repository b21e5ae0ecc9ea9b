//! Clusters, persistent grids, limits on registers, and large parameters.

use warpfit::error::Resource;
use warpfit::plan::GpuModel;
use warpfit::prelude::*;
use warpfit::{Error, Result};
use warpfit_tests::device;

#[gpu_kernel(targets(sm_90), block = 64, cluster = 4, min_blocks = 2, max_registers = 40)]
fn in_clusters(block: ThreadBlock, blocks: Option<&mut usize>) {
    if let Some(blocks) = blocks {
        *blocks = block.grid_size().x;
    }
}

#[test]
fn a_grid_is_whole_clusters() -> Result<()> {
    let gpu = device();
    let mut blocks = gpu.zeros(5 * 64)?;
    in_clusters(&gpu, &mut blocks)?;
    assert_eq!(blocks.to_vec()?, [8; 5 * 64]);
    let Err(Error::Refused(refusal)) = launch!(in_clusters(&gpu, &mut blocks), grid = 10) else {
        panic!("it was launched")
    };
    assert_eq!((refusal.resource, refusal.need, refusal.limit), (Resource::WholeClusters, 10, 4));
    Ok(())
}

#[gpu_kernel(block = 32, persistent, domain = x.len())]
fn stepping(block: ThreadBlock, x: Scatter<u32>) {
    let (first, threads) = (block.index().x * 32 + block.rank(), block.grid_size().x * 32);
    x.iter().skip(first).step_by(threads).for_each(|x| x.set(x.get() + 1));
}

#[test]
fn a_persistent_grid_has_only_the_blocks_that_run_at_once() -> Result<()> {
    let gpu = device();
    let mut x = gpu.zeros(if gpu.is_gpu() { 1_000_003 } else { 1003 })?;
    stepping(&gpu, &mut x)?;
    assert!(x.to_vec()?.iter().all(|&x| x == 1));

    let t4 = Device::cpu_like(GpuModel::T4)?;
    let report = t4.explain(|on| stepping(on, &mut t4.zeros(1_000_000)?))?;
    assert_eq!(report.config.grid[0], report.occupancy.blocks * t4.multiprocessors());
    Ok(())
}

const ENTRIES: usize = 8000;

#[gpu_kernel]
fn look_up(table: [u32; ENTRIES], last: u8, x: &mut u32) {
    *x = table[*x as usize] + u32::from(last);
}

#[test]
fn parameters_may_take_nearly_32_kib() -> Result<()> {
    let gpu = device();
    let (table, mut x) = (std::array::from_fn(|at| 2 * at as u32), gpu.upload(&[0, 1999, 3990])?);
    look_up(&gpu, table, 1, &mut x)?;
    look_up(&gpu, table, 2, &mut x)?;
    assert_eq!(x.to_vec()?, [4, 8000, 15_964]);
    Ok(())
}
