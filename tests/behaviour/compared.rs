//! `WARPFIT_DEVICE=cuda:compared`. A `cfg` stands in for a fault that makes the GPU's answer differ.

use warpfit::atomic::Ordering;
use warpfit::error::Difference;
use warpfit::prelude::*;
use warpfit::{Error, Result};

const IS_GPU: bool = cfg!(target_arch = "nvptx64");

/// Runs the test again in a process that has the variable, and gives what that printed.
fn compared(test: impl FnOnce(Device) -> Result<()>) -> Option<String> {
    const AGAIN: &str = "COMPARED_TEST";
    if std::env::var_os(AGAIN).is_some() {
        test(Device::best().unwrap()).unwrap();
        return None;
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact", "--nocapture", "--ignored"])
        .envs([(AGAIN, "1"), ("WARPFIT_DEVICE", "cuda:compared")])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
    Some(said)
}

#[track_caller]
fn difference(launched: Result<()>) -> Difference {
    match launched {
        Err(Error::Difference(difference)) => *difference,
        other => panic!("expected a difference, and got {other:?}"),
    }
}

#[derive(Clone, Copy, DeviceCopy)]
struct Particle {
    kind: u8,
    mass: Option<f64>,
    place: glam::Vec2,
}

#[gpu_kernel]
fn drift(#[index] (x, y): (usize, usize), error: f64, particle: &mut Particle) {
    particle.place.x = (particle.place.x + x as f32).sin() * 1.1 + 0.3;
    particle.mass = Some(if IS_GPU && (x, y) == (2, 1) { 2.0 + error } else { 2.0 });
}

#[test]
#[ignore = "needs a GPU"]
fn a_difference_past_rounding_is_an_error_with_both_values() {
    compared(|gpu| {
        let mut particles =
            gpu.upload(&[Particle { kind: 3, mass: None, place: glam::Vec2::ONE }; 20])?;
        let mut drift_by =
            |error| drift(&gpu, error, &mut particles.shaped_mut((5, 4))?.window((1, 1), (4, 3))?);
        drift_by(1e-12)?;
        let found = difference(drift_by(0.5));
        assert_eq!(
            (found.kernel, found.argument, found.index, found.count),
            ("drift", Some("particle"), [2, 1, 0], 1)
        );
        assert!(
            found.on_gpu.starts_with("Particle { kind: 3, mass: Some(2.5), place: Vec2("),
            "{found}"
        );
        assert!(
            found.on_cpu.contains("Some(2.0)") && found.to_string().contains("`particle[2, 1]`"),
            "{found}"
        );
        drift_by(0.0)
    });
}

#[gpu_kernel(block = 64)]
fn sum_chunks(block: ThreadBlock, #[chunk(len = 3)] values: Option<&mut [u32]>) {
    let sum = block.sum(values.as_deref().unwrap_or_default().iter().sum::<u32>());
    values
        .into_iter()
        .for_each(|values| values[values.len() - 1] = sum + u32::from(IS_GPU && sum > 1000));
}

#[test]
#[ignore = "needs a GPU"]
fn each_launch_of_a_graph_is_compared() {
    compared(|gpu| {
        let mut values = gpu.filled(100, 1)?;
        let graph = gpu.record(|on| (0..2).try_for_each(|_| sum_chunks(on, &mut values)))?;
        let found = difference(graph.launch(&gpu));
        assert_eq!(
            (found.index[0], found.count, &*found.on_gpu, &*found.on_cpu),
            (2, 34, "3467", "3466")
        );
        Ok(())
    });
}

#[gpu_kernel]
fn fail_on(gpu: bool, cpu: bool, _x: &mut u8) {
    assert!(!if IS_GPU { gpu } else { cpu }, "here");
}

#[test]
#[ignore = "needs a GPU"]
fn a_panic_on_one_device_alone_is_a_difference() {
    compared(|gpu| {
        let mut x = gpu.zeros(1)?;
        assert!(matches!(fail_on(&gpu, true, true, &mut x), Err(Error::Panic(_))));
        assert!(difference(fail_on(&gpu, true, false, &mut x)).on_gpu.ends_with(": here"));
        assert_eq!(difference(fail_on(&gpu, false, true, &mut x)).on_gpu, "no panic");
        fail_on(&gpu, false, false, &mut x)
    });
}

#[gpu_kernel]
fn append(x: &u32, len: &[AtomicU32], list: Scatter<u32>) {
    list[len[0].fetch_add(1, Ordering::Relaxed) as usize].set(*x);
}

#[gpu_kernel]
fn only_on_gpu(x: &mut u32) {
    gpu_println!("printed once");
    *x = if IS_GPU { 1 } else { unimplemented!() };
}

#[test]
#[ignore = "needs a GPU"]
fn what_cannot_be_compared_is_skipped_and_said_once() {
    let said = compared(|gpu| {
        let (x, mut list) = (gpu.upload(&Vec::from_iter(0..100_000))?, gpu.zeros(100_000)?);
        (0..2).try_for_each(|_| append(&gpu, &x, &mut gpu.zeros(1)?, &mut list))?;
        only_on_gpu(&gpu, &mut gpu.zeros(1)?)
    });
    if let Some(said) = said {
        for line in [
            "`list` of kernel `append` is not compared",
            "`only_on_gpu` is not compared",
            "printed once",
        ] {
            assert_eq!(said.matches(line).count(), 1, "{line}: {said}");
        }
    }
}
