//! Tuning over a kernel's const arguments.

use std::hint::black_box;
use warpfit::prelude::*;
use warpfit::{Error, Result};
use warpfit_tests::device;

/// The more `ROUNDS`, the longer it takes to add the same.
#[gpu_kernel(instances(ROUNDS = [1, 20_000]))]
fn add_slowly<const ROUNDS: usize>(amount: u32, x: &mut u32, rounds: &mut usize) {
    (0..ROUNDS).for_each(|round| _ = black_box(round));
    (*x, *rounds) = (*x + amount, ROUNDS);
}

/// Run by `processes`, with the tuning file that it has chosen.
pub(crate) fn tune_and_check() -> Result<()> {
    let gpu = device();
    let (mut x, mut rounds, mut evaluated) = (gpu.zeros(32)?, gpu.zeros(32)?, 0);
    for _ in 0..2 {
        let mut amount = || {
            evaluated += 1;
            3
        };
        launch!(
            add_slowly::<ROUNDS>(&gpu, amount(), &mut x, &mut rounds),
            tune(ROUNDS = [20_000, 1])
        )?;
    }
    assert_eq!((x.to_vec()?, rounds.to_vec()?, evaluated), (vec![6; 32], vec![1; 32], 2));
    Ok(())
}

/// A function of several steps, with scratch memory, whose block may be too large for any device.
fn in_steps<const BLOCK: usize, const AMOUNT: u32>(
    on: &impl Target,
    x: &mut Buffer<u32>,
) -> Result<()> {
    let (mut copy, mut rounds) = (on.device().allocate(x.len())?, on.device().allocate(x.len())?);
    on.copy(x, &mut copy)?;
    launch!(add_slowly::<1>(on, AMOUNT, &mut copy, &mut rounds), block = BLOCK)?;
    on.copy(&copy, x)
}

#[test]
fn a_function_is_tuned_as_a_whole_and_refused_variants_are_passed_over() -> Result<()> {
    let gpu = device();
    let mut x = gpu.zeros(100)?;
    launch!(in_steps::<B, A>(&gpu, &mut x), tune(B = [2048, 32, 2 * 32], A = [5]))?;
    let graph = gpu.record(|on| launch!(in_steps::<B, 2>(on, &mut x), tune(B = [4096, 96])))?;
    graph.launch(&gpu)?;
    let refused = launch!(in_steps::<B, 1>(&gpu, &mut x), tune(B = [2048, 4096]));
    assert!(matches!(refused, Err(Error::Refused(refusal)) if refusal.need == 2048));
    assert_eq!(x.to_vec()?, [7; 100]);
    Ok(())
}
