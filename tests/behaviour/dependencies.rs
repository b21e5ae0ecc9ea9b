//! Other crates in kernels.

use glam::{Quat, Vec3, Vec4};
use half::{bf16, f16};
use num_complex::Complex32;
use rand_core::{Rng, SeedableRng};
use warpfit::prelude::*;
use warpfit_tests::{assert_close, device};

fn turned(point: Vec3, angle: f32) -> Vec4 {
    (Quat::from_rotation_z(angle) * point).normalize().extend(point.length())
}

#[gpu_kernel]
fn turn(angle: f32, point: &Vec3, out: &mut Vec4) {
    *out = turned(*point, angle);
}

#[test]
fn glam_types_are_arguments_and_do_their_maths() {
    let (gpu, point) = (device(), Vec3::new(3.0, 0.0, 4.0));
    let mut out = gpu.zeros(5).unwrap();
    turn(&gpu, 1.0, &gpu.filled(5, point).unwrap(), &mut out).unwrap();
    assert_close(&out.to_vec().unwrap()[4].to_array(), &turned(point, 1.0).to_array(), 1e-6);
}

#[gpu_kernel]
fn rotate(z: &mut Complex32) {
    *z = (*z * Complex32::i()).exp() + z.norm();
}

#[test]
fn complex_numbers_work() {
    let gpu = device();
    let mut z = gpu.upload(&[Complex32::new(std::f32::consts::PI, 0.0)]).unwrap();
    rotate(&gpu, &mut z).unwrap();
    let found = z.to_vec().unwrap()[0];
    assert_close(&[found.re, found.im], &[std::f32::consts::PI - 1.0, 0.0], 1e-6);
}

#[gpu_kernel]
fn halves(x: &f16, y: &mut bf16) {
    *y = bf16::from_f32((*x * *x).to_f32()) + *y;
}

#[test]
fn the_half_crate_works() {
    let gpu = device();
    let mut y = gpu.filled(9, bf16::ONE).unwrap();
    halves(&gpu, &gpu.filled(9, f16::from_f32(1.5)).unwrap(), &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [bf16::from_f32(3.25); 9]);
}

fn every_operation(a: u16, b: u16) -> [f32; 10] {
    let (x, y, p, q) =
        (f16::from_bits(a), f16::from_bits(b), bf16::from_bits(a), bf16::from_bits(b));
    let wide = f32::from_bits(u32::from(a) << 16 | u32::from(b));
    let [a, b, c, d, e] = [x + y, x - y, x * y, x / y, f16::from_f32(wide)].map(f16::to_f32);
    let [f, g, h, i, j] = [p + q, p - q, p * q, p / q, bf16::from_f32(wide)].map(bf16::to_f32);
    [a, b, c, d, e, f, g, h, i, j]
}

#[gpu_kernel]
fn with_halves(#[index] a: usize, b: &u16, results: &mut [f32; 10]) {
    *results = every_operation(a as u16, *b);
}

#[test]
fn the_half_crates_operations_are_the_gpus_own_and_give_the_hosts_bits() {
    let gpu = device();
    let others = Vec::from_iter(
        warpfit_tests::random_integers(1, 1 << 16, 1 << 16).into_iter().map(|b| b as u16),
    );
    let (b, mut results) = (gpu.upload(&others).unwrap(), gpu.zeros(others.len()).unwrap());
    let ptx = Device::cpu()
        .and_then(|cpu| cpu.explain(|on| with_halves(on, &cpu.zeros(1)?, &mut cpu.zeros(1)?)))
        .unwrap()
        .ptx;
    for instruction in [
        "add.rn.f16",
        "mul.rn.f16",
        "cvt.rn.f16.f32",
        "cvt.f32.f16",
        "fma.rn.bf16",
        "cvt.rn.bf16.f32",
    ] {
        assert!(ptx.contains(instruction), "{instruction} in {ptx}");
    }
    with_halves(&gpu, &b, &mut results).unwrap();
    let bits = |results: [f32; 10]| results.map(|x| (!x.is_nan()).then(|| x.to_bits()));
    for (a, (found, b)) in results.to_vec().unwrap().into_iter().zip(others).enumerate() {
        assert_eq!(bits(found), bits(every_operation(a as u16, b)), "{a:#x} and {b:#x}");
    }
}

fn draw(seed: u64) -> u64 {
    rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(seed).next_u64()
}

#[gpu_kernel]
fn random(#[index] i: usize, out: &mut u64) {
    *out = draw(i as u64);
}

#[test]
fn traits_from_a_crate_that_is_only_imported_are_found() {
    let gpu = device();
    let mut out = gpu.zeros(100).unwrap();
    random(&gpu, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..100).map(draw)));
}

#[gpu_kernel]
fn area(x: &mut f32) {
    *x = geometry::triangle_area(*x, if geometry::IS_GPU_BUILD { 4.0 } else { 2.0 });
}

#[test]
fn a_path_dependency_has_the_features_that_the_metadata_gives_it() {
    let gpu = device();
    let mut x = gpu.upload(&[3.0]).unwrap();
    area(&gpu, &mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [if gpu.is_gpu() { 6.0 } else { 3.0 }]);
}
