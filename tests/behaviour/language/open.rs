//! Kernels that are compiled for whatever they are called with.

use std::num::NonZero;
use std::ops::{Add, Mul};
use warpfit::prelude::*;
use warpfit_tests::device;

#[gpu_kernel]
fn scale<T: Copy + Mul<Output = T>>(factor: T, x: &mut T) {
    *x = *x * factor;
}

fn scaled<T: DeviceCopy + Mul<Output = T>>(factor: T, values: &[T]) -> Vec<T> {
    let gpu = device();
    let mut values = gpu.upload(values).unwrap();
    scale(&gpu, factor, &mut values).and_then(|()| values.to_vec()).unwrap()
}

mod private {
    use super::*;

    #[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
    struct Modular<const M: u32>(u32);

    impl<const M: u32> Mul for Modular<M> {
        type Output = Self;
        fn mul(self, other: Self) -> Self {
            Self(self.0 * other.0 % M)
        }
    }

    #[test]
    fn a_generic_caller_brings_its_own_private_type() {
        assert_eq!(scaled(Modular::<7>(3), &[Modular(5)]), [Modular(1)]);
    }
}

#[test]
fn a_kernel_is_compiled_for_the_types_that_it_is_called_with() {
    #[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
    struct Local(u8, f64);
    impl Mul for Local {
        type Output = Self;
        fn mul(self, other: Self) -> Self {
            Self(self.0 + other.0, self.1 * other.1)
        }
    }
    assert_eq!(scaled(2.5f32, &[2.0, 4.0]), [5.0, 10.0]);
    assert_eq!(scaled(Local(1, 2.0), &[Local(2, 4.0)]), [Local(3, 8.0)]);
    assert_eq!(scaled(glam::Vec2::Y, &[glam::Vec2::ONE]), [glam::Vec2::Y]);
}

#[gpu_kernel(block = N, instances(T = [u32, f32]))]
fn reversed<T: warpfit::Pod, const N: usize>(
    block: ThreadBlock,
    #[shared] stage: Shared<[T; N]>,
    #[tile(N)] values: Scatter<T>,
) {
    stage[block.rank()].set(values[block.rank()].get());
    block.sync();
    values[block.rank()].set(stage[N - 1 - block.rank()].get());
}

#[test]
fn constants_decide_blocks_tiles_and_shared_memory_beside_a_list() {
    let gpu = device();
    let mut values = gpu.upload(&Vec::from_iter(0..64u32)).unwrap();
    reversed::<_, 32>(&gpu, &mut values).unwrap();
    reversed::<_, 64>(&gpu, &mut values).unwrap();
    assert_eq!(values.to_vec().unwrap(), Vec::from_iter((32..64).chain(0..32)));
}

#[gpu_kernel]
fn apply<T: Copy>(f: impl Fn(T) -> T, x: &mut T) {
    *x = f(*x);
}

fn applied<T: DeviceCopy>(f: impl Fn(T) -> T + Copy + 'static, value: T) -> T {
    let gpu = device();
    let mut values = gpu.upload(&[value; 9]).unwrap();
    apply(&gpu, f, &mut values).and_then(|()| values.to_vec()).unwrap()[8]
}

fn doubled<T: Copy + Add<Output = T>>(x: T) -> T {
    x + x
}

#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
struct Line {
    is_steep: bool,
    slope: f64,
}

impl Line {
    const OFFSET: f64 = 0.5;

    fn mirrored(self) -> Self {
        Self { slope: -self.slope, ..self }
    }

    fn at(self, x: f64) -> f64 {
        let line = self;
        applied(gpu_fn!(|x| if line.is_steep { x * line.slope } else { x } + Self::OFFSET), x)
    }
}

#[test]
fn a_closure_captures_plain_data() {
    let (small, (wide, table), step) =
        (3u8, (1u64 << 40, [10, 20]), (NonZero::<u8>::MIN, Some(2u16)));
    let add = gpu_fn!(|x: u64| {
        let small = u64::from(small) + u64::from(step.0.get());
        step.1.map_or(0, u64::from) + doubled(x) + small + wide + table[x as usize]
    });
    assert_eq!(applied(add, 1), add(1));
    assert_eq!(add(1), 28 + wide);
    assert_eq!(Line { is_steep: true, slope: 3.0 }.at(2.0), 6.5);
}

#[test]
fn a_function_is_passed_by_its_name() {
    fn local(x: u8) -> u8 {
        !x
    }
    assert_eq!((applied(local, 1), applied(doubled, 4i16), applied(f32::abs, -2.0)), (254, 8, 2.0));
    assert_eq!(applied(Line::mirrored, Line { is_steep: true, slope: 1.0 }).slope, -1.0);
}

trait Root: DeviceCopy + Add<Output = Self> {
    /// Not what the type's own method of this name does.
    fn sqrt(self) -> Self;
}

impl Root for f32 {
    fn sqrt(self) -> Self {
        -self
    }
}

fn twice_then<T: Root, F>(f: F, offset: T, value: T) -> T
where
    F: Fn(T) -> T + Copy + 'static,
{
    let inner = gpu_fn!(|x: T| f(f(x)));
    applied(gpu_fn!(|x| inner(x).sqrt() + offset), value)
}

#[test]
fn a_closure_in_generic_code_means_what_it_does_there() {
    let step = 1.5;
    assert_eq!(twice_then(gpu_fn!(|x| x + step), 10.0f32, 1.0), 6.0);
}

fn shifted<T: DeviceCopy + Add<Output = T>, const N: usize>(offset: T, values: [T; N]) -> Vec<T> {
    let gpu = device();
    let mut x = gpu.upload(&values).unwrap();
    gpu_map!(&gpu, |#[index] i: usize, x: &mut T| if i + 1 < N {
        *x = *x + offset
    })
    .unwrap();
    x.to_vec().unwrap()
}

#[test]
fn the_inline_form_captures_in_generic_code_too() {
    assert_eq!(shifted(5u8, [1, 2]), [6, 2]);
    assert_eq!(shifted(0.5, [1.0, 2.0, 3.0]), [1.5, 2.5, 3.0]);
}

#[test]
fn a_closure_is_inlined_and_keeps_the_wide_entry() {
    let (gpu, scale, offset) = (device(), 2.0, 1.0);
    let mut x = gpu.filled(1024, 3.0).unwrap();
    let report = gpu.explain(|on| gpu_map!(on, |x: &mut f32| *x = *x * scale + offset)).unwrap();
    assert!(!report.ptx.contains("call") && report.ptx.contains("ld.global.v4"), "{}", report.ptx);
}

#[test]
fn a_panic_in_a_closure_has_the_closures_line() {
    let gpu = device();
    let (table, mut x) = ([1, 2], gpu.upload(&[2usize]).unwrap());
    let (launched, line) = (apply(&gpu, gpu_fn!(|x: usize| table[x]), &mut x), line!());
    let error = launched.and_then(|()| gpu.sync()).unwrap_err().to_string();
    assert!(error.contains(&format!("open.rs:{line}")), "{error}");
}

#[gpu_kernel]
fn first_steep(lines: &[Line; 2], found: &mut (u8, Option<Line>)) {
    *found = (found.0 + 1, lines.iter().copied().find(|line| line.is_steep));
}

#[test]
fn elements_may_be_tuples_options_and_arrays_of_derived_types() {
    let gpu = device();
    let [flat, steep] = [false, true].map(|is_steep| Line { is_steep, slope: 2.0 });
    let lines = gpu.upload_composite(&[[flat, steep], [flat, flat]]).unwrap();
    let mut found = gpu.upload_composite(&[(1, None), (2, Some(flat))]).unwrap();
    first_steep(&gpu, &lines, &mut found).unwrap();
    apply(&gpu, gpu_fn!(|(count, line)| (count * 2, line)), &mut found).unwrap();
    assert_eq!(found.to_vec().unwrap(), [(4, Some(steep)), (6, None)]);
}
