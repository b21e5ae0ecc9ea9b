//! Generic kernels.

use std::ops::{Add, Mul};
use warpfit::Pod;
use warpfit::prelude::*;
use warpfit_tests::device;

#[gpu_kernel(instances(T = [f32, f64, u8]))]
fn scale<T: Pod + Mul<Output = T>>(factor: T, x: &mut T) {
    *x = *x * factor;
}

#[gpu_kernel(instances(T = [u32, i64], N = [2, 3]))]
fn window_sum<T, const N: usize>(#[index] i: usize, x: &[T], out: &mut T)
where
    T: Pod + Add<Output = T>,
{
    *out = x[i..i + N].iter().copied().reduce(T::add).unwrap();
}

#[gpu_kernel(instances(THREADS = [32, 64]), block = THREADS)]
fn block_size<const THREADS: usize>(block: ThreadBlock, out: Option<&mut usize>) {
    if let Some(out) = out {
        *out = block.thread_count() + THREADS;
    }
}

fn scaled<T: Pod + Mul<Output = T> + ScaleInstance>(values: &[T], factor: T) -> Vec<T> {
    let gpu = device();
    let mut x = gpu.upload(values).unwrap();
    scale(&gpu, factor, &mut x).and_then(|()| x.to_vec()).unwrap()
}

#[test]
fn generic_host_code_calls_each_instance() {
    assert_eq!(scaled(&[1.5f32; 9], 2.0), [3.0; 9]);
    assert_eq!(scaled(&[1.5f64; 9], 3.0), [4.5; 9]);
    assert_eq!(scaled(&[7u8; 33], 3), [21; 33]);
}

#[test]
fn constants_choose_the_instance() {
    let gpu = device();
    let (x, mut out) = (gpu.upload(&[1i64, 2, 4, 8]).unwrap(), gpu.zeros(2).unwrap());
    window_sum::<_, 3>(&gpu, &x, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [7, 14]);
    assert_eq!(
        gpu.explain(|on| window_sum::<i64, 2>(on, &x, &mut out)).unwrap().kernel,
        "window_sum::<i64, 2>"
    );

    let mut sizes = gpu.zeros(1).unwrap();
    block_size::<64>(&gpu, &mut sizes).unwrap();
    assert_eq!(sizes.to_vec().unwrap(), [128]);
}

trait Model: DeviceCopy {
    type State: DeviceCopy;

    fn step(self, state: &mut Self::State);
}

impl Model for f32 {
    type State = f64;

    fn step(self, state: &mut f64) {
        *state += f64::from(self);
    }
}

impl Model for u8 {
    type State = [u32; 2];

    fn step(self, state: &mut [u32; 2]) {
        state[1] += u32::from(self);
    }
}

#[gpu_kernel(instances(M = [f32, u8]))]
fn advance<M>(model: M, starts: &[M::State], state: &mut M::State)
where
    M: Model,
{
    *state = starts[0];
    model.step(state);
}

#[gpu_kernel(instances(A = [f32], B = [f32]))]
fn advance_twice<A: Model, B: Model<State = A::State>>(a: A, b: B, state: &mut B::State) {
    a.step(state);
    b.step(state);
}

#[test]
fn a_signature_may_name_associated_types() {
    let gpu = device();
    let (mut level, mut pair) = (gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap());
    advance(&gpu, 0.5f32, &gpu.upload(&[2.0]).unwrap(), &mut level).unwrap();
    advance(&gpu, 3u8, &gpu.upload(&[[1, 1]]).unwrap(), &mut pair).unwrap();
    advance_twice(&gpu, 1f32, 2f32, &mut level).unwrap();
    assert_eq!((level.to_vec().unwrap(), pair.to_vec().unwrap()), (vec![5.5], vec![[1, 4]]));
}
