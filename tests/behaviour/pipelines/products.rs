//! A warpgroup's products, with each kind of factor.

use warpfit::error::Resource;
use warpfit::mma::Sums;
use warpfit::pipeline::{Pipeline, Roles, Source2, Tile};
use warpfit::plan::GpuModel;
use warpfit::prelude::*;
use warpfit::{Bf16, Error, Result};
use warpfit_tests::{device, panic_of, random_integers};

type Square = Tile<Bf16, 64, 64>;
const FORMS: usize = 5;

/// Both consumers write a plane for each form. Thread `lost` panics between two products.
#[gpu_kernel(targets(sm_90a), block = 384, domain = 384, deny(local_memory, spills))]
fn multiply(
    block: ThreadBlock,
    #[roles] roles: Roles,
    lost: usize,
    #[bulk] a: Source2<Bf16>,
    #[bulk] b: Source2<Bf16>,
    c: Scatter3<f32>,
    #[shared] stages: Pipeline<[(Square, Square); 1]>,
) {
    roles.split(
        |mut producer| {
            let stage = stages.acquire(&mut producer);
            stage.load(&stage.0, a, (0, 0));
            stage.load(&stage.1, b, (0, 0));
        },
        |group| {
            let write = |form: usize, sums: [Sums; 4]| {
                let plane = c.plane(FORMS * group.index() + form);
                for (across, sums) in sums.into_iter().enumerate() {
                    for ((x, y), pair) in sums.pairs(group.warp()) {
                        plane.set_run((16 * across + x, group.first_row() + y), pair);
                    }
                }
            };
            let stage = stages.wait(group);
            let (a, b) = (&stage.0, &stage.1);
            let first = group.in_turn(|| group.product(a, b));
            assert!(block.rank() != lost, "on purpose");
            let second = group.in_turn(|| group.product(a, b.transposed()));
            let sums = first.wait();
            write(0, sums);
            write(1, second.wait());
            write(2, group.product(a.transposed(), b).wait());
            write(3, group.add_product(sums, a.transposed(), b.transposed()).wait());
            write(4, group.product(&sums.map(Sums::to_left), b).wait());
        },
    );
}

fn run(gpu: &Device, lost: usize) -> Result<()> {
    // These are small enough for every sum to be exact, also as a `Bf16`.
    let [a, b] = [1, 2].map(|seed| random_integers(seed, 64 * 64, 3));
    let upload =
        |x: &[u32]| gpu.upload(&Vec::from_iter(x.iter().map(|&x| Bf16::from_f32(x as f32))));
    let (left, right, mut c) = (upload(&a)?, upload(&b)?, gpu.zeros(64 * 64 * 2 * FORMS)?);
    multiply(
        gpu,
        lost,
        &left.shaped((64, 64))?,
        &right.shaped((64, 64))?,
        &mut c.shaped_mut((64, 64, 2 * FORMS))?,
    )?;
    let found = c.to_vec()?;

    let turned = |x: &[u32]| Vec::from_iter((0..64 * 64).map(|at| x[at % 64 * 64 + at / 64]));
    let times = |a: &[u32], b: &[u32]| -> Vec<u32> {
        (0..64 * 64)
            .map(|at| (0..64).map(|k| a[at / 64 * 64 + k] * b[k * 64 + at % 64]).sum())
            .collect()
    };
    let plain = times(&a, &b);
    let added = plain.iter().zip(times(&turned(&a), &turned(&b))).map(|(a, b)| a + b).collect();
    let expected =
        [plain.clone(), times(&a, &turned(&b)), times(&turned(&a), &b), added, times(&plain, &b)];
    for (plane, found) in found.chunks(64 * 64).enumerate() {
        assert!(
            found.iter().copied().eq(expected[plane % FORMS].iter().map(|&sum| sum as f32)),
            "plane {plane}"
        );
    }
    Ok(())
}

#[test]
fn each_kind_of_factor_is_multiplied() -> Result<()> {
    run(&device(), usize::MAX)
}

#[test]
fn the_checker_accepts_that() -> Result<()> {
    run(&Device::cpu_checked()?, usize::MAX)
}

#[test]
fn a_thread_lost_on_purpose_between_products_leaves_the_device_usable() -> Result<()> {
    let gpu = device();
    for lost in [128, 200, 383] {
        assert_eq!(panic_of(&gpu, run(&gpu, lost)).thread, [lost, 0, 0]);
    }
    run(&gpu, usize::MAX)
}

#[test]
fn a_later_generation_refuses_hoppers_own_instructions() -> Result<()> {
    let error =
        run(&Device::cpu_like(GpuModel::with_capability(100).unwrap())?, usize::MAX).unwrap_err();
    assert!(
        matches!(&error, Error::Refused(refusal) if refusal.resource == Resource::Architecture)
    );
    assert!(error.to_string().contains("which only sm_90 runs, and this is sm_100"), "{error}");
    Ok(())
}
