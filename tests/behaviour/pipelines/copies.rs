//! Tiles through a cluster's pipeline, and a panic at each point of the way.

use warpfit::pipeline::{Pipeline, Roles, Sink3, Source2, Tile};
use warpfit::prelude::*;
use warpfit::{Error, Result};
use warpfit_tests::{device, panic_of};

type Square = Tile<u32, 64, 64>;
const PLANES: usize = 4;

/// Where a thread panics.
#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
enum Point {
    Nowhere,
    BeforeTheSplit,
    BeforeAStage,
    InMidStage,
    HoldingAStage,
    AfterAStore,
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Fault {
    point: Point,
    block: usize,
    step: usize,
    /// A bit for each thread of a warp, in the last warp alone or in all.
    lanes: u32,
    is_in_all_warps: bool,
}

const NO_FAULT: Fault =
    Fault { point: Point::Nowhere, block: 0, step: 0, lanes: 0, is_in_all_warps: false };

/// Each of a cluster's four consumers writes a plane: twice each element, plus the plane's number.
#[gpu_kernel(targets(sm_90, sm_90a), block = 384, cluster = 2, domain = from.shape()[0].div_ceil(64) * 2 * 384)]
fn relay(
    block: ThreadBlock,
    #[roles] roles: Roles,
    fault: Fault,
    #[bulk] from: Source2<u32>,
    #[bulk] to: Sink3<u32>,
    #[shared] stages: Pipeline<[(Square, Square); 2]>,
    #[shared] outputs: &[Square; 2],
) {
    let (x, steps) = (block.index().x / 2 * 64, from.shape()[1].div_ceil(64));
    let pass = |point, step, is_producer: bool| {
        let is_chosen = fault.lanes >> block.warp().lane() & 1 == 1
            && (fault.is_in_all_warps || block.rank() >= 352);
        let is_here = (point, block.index().x, step) == (fault.point, fault.block, fault.step);
        assert!(!(is_here && (is_producer || is_chosen)), "on purpose");
    };
    pass(Point::BeforeTheSplit, 0, false);
    roles.split(
        |mut producer| {
            for step in 0..steps {
                pass(Point::BeforeAStage, step, true);
                let stage = stages.acquire(&mut producer);
                stage.load_for_cluster(&stage.0, from, (x, 64 * step));
                pass(Point::InMidStage, step, true);
                stage.load(&stage.1, from, (x, 64 * step));
            }
        },
        |group| {
            let (own, plane) = (&outputs[group.index()], block.index().x % 2 * 2 + group.index());
            for step in 0..steps {
                let stage = stages.wait(group);
                pass(Point::HoldingAStage, step, false);
                group.wait_for_stores::<0>();
                for place in (group.rank()..64 * 64).step_by(128).map(|at| (at % 64, at / 64)) {
                    own.set(place, stage.0.get(place) + stage.1.get(place) + plane as u32);
                }
                drop(stage);
                to.store(group, own, (x, 64 * step, plane));
                pass(Point::AfterAStore, step, false);
            }
        },
    );
}

/// The view lies inside a larger buffer, and ends in the middle of a tile both ways.
fn run(gpu: &Device, fault: Fault, (width, height): (usize, usize)) -> Result<()> {
    let (pitch, len) = (width + 4, (width + 4) * height);
    let (from, mut to) =
        (gpu.upload(&Vec::from_iter(0..len as u32))?, gpu.filled(len * PLANES, 7)?);
    let mut planes =
        to.shaped_mut((pitch, height, PLANES))?.window((4, 0, 0), (width, height, PLANES))?;
    relay(
        gpu,
        fault,
        &from.shaped((pitch, height))?.window((4, 0), (width, height))?,
        &mut planes,
    )?;
    let expected = (0..len * PLANES)
        .map(|at| if at % pitch < 4 { 7 } else { (at % len * 2 + at / len) as u32 });
    assert!(to.to_vec()?.into_iter().eq(expected), "{width} by {height}");
    Ok(())
}

#[test]
fn tiles_pass_through_a_cluster_and_stop_at_the_views_edges() -> Result<()> {
    let gpu = device();
    run(&gpu, NO_FAULT, (4, 1))?;
    run(&gpu, NO_FAULT, if gpu.is_gpu() { (20_004, 1001) } else { (68, 301) })
}

#[test]
fn the_checker_accepts_that() -> Result<()> {
    run(&Device::cpu_checked()?, NO_FAULT, (8, 200))
}

#[test]
fn a_panic_on_purpose_in_any_role_is_an_error_and_leaves_the_device_usable() -> Result<()> {
    use Point::*;
    let gpu = device();
    let (size, steps) =
        if gpu.is_gpu() { ((1000, 600), &[0, 1, 4, 9][..]) } else { ((4, 130), &[2][..]) };
    for point in [BeforeTheSplit, BeforeAStage, InMidStage, HoldingAStage, AfterAStore] {
        for (block, lanes, is_in_all_warps) in
            [(0, 1, false), (1, 1 << 9, true), (1, u32::MAX, false), (0, u32::MAX, true)]
        {
            for step in steps.iter().map(|&step| if point == BeforeTheSplit { 0 } else { step }) {
                let fault = Fault { point, block, step, lanes, is_in_all_warps };
                let panic = panic_of(&gpu, run(&gpu, fault, size));
                assert!(
                    panic.to_string().contains("on purpose") && panic.block[0] == block,
                    "{fault:?}: {panic}"
                );
            }
        }
    }
    run(&gpu, NO_FAULT, size)
}

#[test]
fn a_replay_moves_the_data_of_its_time() -> Result<()> {
    let gpu = device();
    let (mut from, mut to) = (gpu.zeros(4)?, gpu.zeros(4 * PLANES)?);
    let graph = gpu.record(|on| {
        relay(on, NO_FAULT, &from.shaped((4, 1))?, &mut to.shaped_mut((4, 1, PLANES))?)
    })?;
    from.copy_from(&[1, 2, 3, 4])?;
    graph.launch(&gpu)?;
    assert_eq!(to.to_vec()?[12..], [5, 7, 9, 11]);
    Ok(())
}

#[test]
fn views_that_the_copy_engine_cannot_take_are_refused() -> Result<()> {
    let gpu = device();
    let (from, mut to) = (gpu.zeros(24)?, gpu.zeros(24)?);
    for (pitch, x, written, words) in [
        (6, 0, (4, 2, 1), "`from` in tiles: each row must start at a multiple of 16 bytes"),
        (8, 1, (4, 2, 1), "starts 4 bytes past"),
        (
            8,
            0,
            (3, 1, 1),
            "`to` in tiles: each row that is written must be a multiple of 16 bytes long",
        ),
        (8, 0, (4, 0, 1), "each axis must have from 1 to 2^30 elements"),
    ] {
        let from = from.shaped((pitch, 24 / pitch))?.window((x, 0), (4, 2))?;
        let error = relay(
            &gpu,
            NO_FAULT,
            &from,
            &mut to.shaped_mut((8, 3, 1))?.window((0, 0, 0), written)?,
        )
        .unwrap_err();
        assert!(
            matches!(error, Error::BadView { .. }) && error.to_string().contains(words),
            "{error}"
        );
    }
    Ok(())
}
