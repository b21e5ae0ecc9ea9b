//! What the checker reports of pipelines. This kernel never meets a GPU.

use warpfit::error::HazardKind::{self, Deadlock, InUse, NotArrived, UnwrittenRead};
use warpfit::mma::{Octet, Sums};
use warpfit::pipeline::{Pipeline, Roles, Sink2, Source2, Tile};
use warpfit::prelude::*;
use warpfit::{Error, F16, Result};

type Square = Tile<F16, 64, 64>;

#[derive(Clone, Copy, DeviceCopy, PartialEq)]
enum Mistake {
    None,
    ReadsAhead,
    ReleasesEarly,
    KeepsAStage,
    FillsTooFew,
    RewritesAStoredTile,
    StoresNothing,
    LoadsElsewhere,
    LoadsTwice,
    LoadsUnaligned,
    LosesAWarp,
}

#[gpu_kernel(targets(sm_90a), block = 256, domain = 256)]
fn mistaken(
    #[roles] roles: Roles,
    mistake: Mistake,
    #[bulk] from: Source2<F16>,
    #[bulk] to: Sink2<F16>,
    #[shared] stages: Pipeline<[Square; 1]>,
    #[shared] output: &Square,
) {
    let is = |own| mistake == own;
    roles.split(
        |mut producer| {
            for _ in 0..if is(Mistake::FillsTooFew) { 1 } else { 2 } {
                let stage = stages.acquire(&mut producer);
                let tile = if is(Mistake::LoadsElsewhere) { output } else { &*stage };
                for _ in 0..if is(Mistake::LoadsTwice) { 2 } else { 1 } {
                    stage.load(tile, from, (usize::from(is(Mistake::LoadsUnaligned)), 0));
                }
                if is(Mistake::ReadsAhead) {
                    stage.get((0, 0));
                }
            }
        },
        |group| {
            for _ in 0..2 {
                let stage = stages.wait(group);
                if is(Mistake::LosesAWarp) && group.rank() >= 96 {
                    return;
                }
                let product = group.product(&*stage, &*stage);
                let sums =
                    if is(Mistake::ReleasesEarly) { [Sums::default(); 4] } else { product.wait() };
                if is(Mistake::KeepsAStage) {
                    std::mem::forget(stage);
                }
                if !is(Mistake::RewritesAStoredTile) {
                    group.wait_for_stores::<0>();
                }
                if !is(Mistake::StoresNothing) {
                    output.set_sums(group, &sums);
                }
                to.store(group, output, (0, 0));
            }
        },
    );
}

fn run(cpu: &Device, mistake: Mistake) -> Result<()> {
    let (from, mut to) = (cpu.zeros(8)?, cpu.zeros(8)?);
    mistaken(cpu, mistake, &from.shaped((8, 1))?, &mut to.shaped_mut((8, 1))?)
        .and_then(|()| cpu.sync())
}

/// Fails unless the hazard is of this kind, at a line that has these words.
#[track_caller]
fn assert_hazard(outcome: Result<()>, kind: HazardKind, words: &str) {
    let Err(Error::Hazard(hazard)) = outcome else {
        panic!("expected a hazard, and got {outcome:?}")
    };
    assert_eq!((hazard.kind, &*hazard.location.file), (kind, file!()), "{hazard}");
    let line = include_str!("mistakes.rs").lines().nth(hazard.location.line as usize - 1).unwrap();
    assert!(line.contains(words), "{hazard}");
}

#[test]
fn a_tile_that_is_used_too_soon_is_reported() -> Result<()> {
    let cpu = Device::cpu_checked()?;
    assert_hazard(run(&cpu, Mistake::ReadsAhead), NotArrived, "stage.get");
    assert_hazard(run(&cpu, Mistake::ReleasesEarly), InUse, "stage.load");
    assert_hazard(run(&cpu, Mistake::RewritesAStoredTile), InUse, "set_sums");
    assert_hazard(run(&cpu, Mistake::StoresNothing), UnwrittenRead, "to.store");
    run(&cpu, Mistake::None)
}

#[test]
fn both_cpu_devices_report_a_deadlock() -> Result<()> {
    for cpu in [Device::cpu()?, Device::cpu_checked()?] {
        assert_hazard(run(&cpu, Mistake::KeepsAStage), Deadlock, "stages.");
        assert_hazard(run(&cpu, Mistake::FillsTooFew), Deadlock, "stages.wait");
    }
    Ok(())
}

#[test]
fn what_would_be_undefined_is_a_panic() -> Result<()> {
    let cpu = Device::cpu()?;
    for (mistake, words) in [
        (Mistake::LoadsElsewhere, "through the stage that it is in"),
        (Mistake::LoadsTwice, "more is loaded than the stage holds"),
        (Mistake::LoadsUnaligned, "a multiple of 16 bytes along x"),
        (Mistake::LosesAWarp, "some have ended"),
    ] {
        let error = run(&cpu, mistake).unwrap_err();
        assert!(matches!(error, Error::Panic(_)) && error.to_string().contains(words), "{error}");
    }
    Ok(())
}

#[gpu_kernel(targets(sm_80), block = 32, domain = 32)]
fn copy_in(
    block: ThreadBlock,
    commits: bool,
    waits: bool,
    from: &[Octet<F16>],
    #[shared] near: Shared<[Octet<F16>; 32]>,
) {
    block.start_copy(&from[0], &near[block.rank()]);
    if commits {
        block.commit_copies();
    }
    if waits {
        block.wait_for_copies::<0>();
    }
    block.sync();
    near[block.rank() ^ 1].get();
}

#[test]
fn a_forgotten_wait_for_copies_is_reported() -> Result<()> {
    let cpu = Device::cpu_checked()?;
    let from = cpu.zeros(1)?;
    assert_hazard(copy_in(&cpu, true, false, &from), NotArrived, "^ 1].get()");
    assert_hazard(copy_in(&cpu, false, true, &from), NotArrived, "^ 1].get()");
    copy_in(&cpu, true, true, &from)
}
