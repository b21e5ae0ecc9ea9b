//! Random 16-bit floats.

use crate::harness::{Bench, Outcome};
use warpfit::mma::Half;
use warpfit::prelude::*;
use warpfit::{Bf16, F16, Pair};

#[gpu_kernel(instances(T = [F16, Bf16]))]
pub(crate) fn narrow<T: Half>(factor: f32, from: &[f32; 2], to: &mut Pair<T>) {
    *to = Pair::from_f32(from.map(|x| x * factor));
}

/// An even number of them, between `-limit` and `limit`.
pub(crate) fn random<T: Half + NarrowInstance>(
    bench: &Bench,
    seed: u64,
    len: usize,
    limit: f32,
) -> Outcome<Buffer<T>> {
    let mut halves = bench.gpu.allocate(len)?;
    narrow::<T>(
        &bench.gpu,
        limit,
        &bench.random(seed, len)?.view().cast()?,
        &mut halves.view_mut().cast()?,
    )?;
    Ok(halves)
}

pub(crate) fn widened<T: Half>(x: T) -> f64 {
    Pair([x; 2]).to_f32()[0].into()
}
