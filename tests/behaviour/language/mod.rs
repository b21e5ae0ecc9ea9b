//! Ordinary Rust, reached from kernels in every way that a crate may be put together.

mod declared;
mod generic;
mod open;
mod shapes;
mod unseen;

use shapes::{Area as _, *};
use warpfit::prelude::*;
use warpfit_tests::{assert_close, device};

/// Runs a kernel that maps each of `0..8` to a number.
fn mapped(kernel: impl Fn(&Device, &mut Buffer<u32>) -> warpfit::Result<()>) -> Vec<u32> {
    let gpu = device();
    let mut values = gpu.upload(&Vec::from_iter(0..8)).unwrap();
    kernel(&gpu, &mut values).and_then(|()| values.to_vec()).unwrap()
}

#[gpu_kernel]
fn areas(shape: &Shape, unused: &[f32], out: &mut f32) {
    *out = shape.area().unwrap_or(-1.0) + unused.len() as f32;
}

#[test]
fn enums_traits_and_options_work_beside_host_only_methods() {
    let gpu = device();
    let size = V2 { x: 2.0, y: 3.0 };
    let shapes = [
        Shape::Circle { radius: 1.0 },
        Shape::Box(size, Some(2)),
        Shape::Box(size, None),
        Shape::Nothing,
    ];
    let mut out = gpu.zeros(4).unwrap();
    areas(&gpu, &gpu.upload(&shapes).unwrap(), &gpu.zeros(0).unwrap(), &mut out).unwrap();
    assert_close(&out.to_vec().unwrap(), &[std::f32::consts::TAU, 24.0, -1.0, -1.0], 1e-6);
    assert_eq!(shapes[0].len(), 1);
    shapes[0].save(&mut tempfile::tempfile().unwrap()).unwrap();
}

#[gpu_kernel]
fn operators(offset: V2, point: &mut V2) {
    *point = *point * *point + offset + V2::default();
}

#[test]
fn operators_that_a_macro_implements_are_found() {
    let gpu = device();
    let mut points = gpu.upload(&[V2 { x: 2.0, y: 3.0 }]).unwrap();
    operators(&gpu, V2 { x: 0.5, y: -1.0 }, &mut points).unwrap();
    assert_eq!(points.to_vec().unwrap(), [V2 { x: 4.5, y: 8.0 }]);
}

const SQUARES: [u32; 8] = squares();
static DIGITS: [u32; 5] = include!("table.in");

const fn squares<const N: usize>() -> [u32; N] {
    let (mut table, mut at) = ([0; N], 0);
    while at < N {
        table[at] = (at * at) as u32;
        at += 1;
    }
    table
}

macro_rules! twice {
    ($value:expr) => {
        $crate::language::nested::double($value)
    };
}

mod nested {
    pub(super) fn double(x: u32) -> u32 {
        x * super::TWO
    }

    pub(super) const TWO: u32 = 99;
}

const TWO: u32 = 2;

#[gpu_kernel]
fn tables_closures_and_iterators(x: &mut u32) {
    let limit = *x as usize;
    let apply = |rule: &dyn Fn(u32) -> u32| {
        SQUARES.iter().take(limit).copied().filter(|square| square % 2 == 1).map(rule).sum::<u32>()
    };
    *x = apply(&|square| twice!(square))
        + DIGITS[limit % 5]
        + u32::from(DIGITS[..2] == SQUARES[limit.min(6)..][..2]);
}

#[test]
fn tables_closures_iterators_and_macros_work() {
    assert_eq!(mapped(tables_closures_and_iterators), [3, 1, 6, 3, 25, 23, 71, 74]);
    assert_eq!(nested::TWO, 99);
}

#[cfg(all(unix, test))]
const GATED: u32 = 10;
#[cfg(not(unix))]
const GATED: u32 = 20;

#[cfg(target_arch = "nvptx64")]
fn side() -> u32 {
    1
}

#[cfg(not(target_arch = "nvptx64"))]
fn side() -> u32 {
    std::process::id().min(1) + 1
}

#[gpu_kernel]
fn gated(x: &mut u32) {
    *x = GATED + side() + if cfg!(test) { 100 } else { 0 };
}

#[test]
fn a_kernel_sees_the_crates_cfg_and_the_gpus_architecture() {
    assert_eq!(mapped(gated)[0], if device().is_gpu() { 111 } else { 112 });
}

#[gpu_kernel]
fn from_library(x: &mut u32) {
    *x = warpfit_tests::in_library(*x);
}

#[test]
fn the_packages_library_is_reached_past_its_host_code() {
    assert_eq!(mapped(from_library)[3], 21);
}

struct Guard<'a>(&'a mut u32);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        *self.0 += 1000;
    }
}

#[gpu_kernel]
fn wide_integers_and_destructors(x: &mut u32) {
    let mut sorted = [*x, 5, 2];
    sorted.reverse();
    let guard = Guard(x);
    let through_floats = ((u128::from(sorted[2]) << 70) as f64 as i128 as f32) as u128;
    *guard.0 = (through_floats / 3 % 1000) as u32;
}

#[test]
fn destructors_and_128_bit_integers_work() {
    let expected: Vec<_> = (0..8u128).map(|x| 1000 + ((x << 70) / 3 % 1000) as u32).collect();
    assert_eq!(mapped(wide_integers_and_destructors), expected);
}
