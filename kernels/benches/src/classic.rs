//! Six classic kernels in safe Rust, against the same algorithms in `peers/classic.cu`.

use crate::harness::{Bench, Outcome, geometric_mean, ratio};
use warpfit::math::{erf, rsqrt};
use warpfit::prelude::*;

#[gpu_kernel(block = (32, 32))]
fn tiled_matmul(
    block: ThreadBlock,
    #[index] (x, y): (usize, usize),
    a: Slice2<f32>,
    b: Slice2<f32>,
    c: Option<&mut f32>,
    #[shared] left: Shared<[[f32; 32]; 32]>,
    #[shared] right: Shared<[[f32; 32]; 32]>,
) {
    let (thread, mut sum) = (block.thread(), 0.0);
    for start in (0..a.width()).step_by(32) {
        left[thread.y][thread.x].set(a.get((start + thread.x, y)).copied().unwrap_or(0.0));
        right[thread.y][thread.x].set(b.get((x, start + thread.y)).copied().unwrap_or(0.0));
        block.sync();
        for k in 0..32 {
            sum += left[thread.y][k].get() * right[k][thread.x].get();
        }
        block.sync();
    }
    if let Some(c) = c {
        *c = sum;
    }
}

#[gpu_kernel(block = (32, 8), domain = (from.width(), from.height().div_ceil(32) * 8))]
fn tiled_transpose(
    block: ThreadBlock,
    from: Slice2<f32>,
    to: Scatter2<f32>,
    #[shared] tile: Shared<[[f32; 33]; 32]>,
) {
    let (thread, x, y) = (block.thread(), block.index().x * 32, block.index().y * 32);
    for row in (0..4).map(|step| thread.y + 8 * step) {
        if let Some(&value) = from.get((x + thread.x, y + row)) {
            tile[row][thread.x].set(value);
        }
    }
    block.sync();
    for row in (0..4).map(|step| thread.y + 8 * step) {
        if let Some(out) = to.get((y + thread.x, x + row)) {
            out.set(tile[thread.x][row].get());
        }
    }
}

#[gpu_kernel(block = 256)]
fn block_reduction(
    block: ThreadBlock,
    x: Option<&f32>,
    #[per_block] out: Option<&mut f32>,
    #[shared] of_warps: Shared<[f32; 8]>,
) {
    let warp = block.warp();
    let sum = warp.sum(x.copied().unwrap_or(0.0));
    if warp.lane() == 0 {
        of_warps[warp.index()].set(sum);
    }
    block.sync();
    if warp.index() == 0 {
        let sum = warp.sum(of_warps.as_slots().get(warp.lane()).map_or(0.0, |sum| sum.get()));
        if let Some(out) = out {
            *out = sum;
        }
    }
}

/// `to` is the inside of an image the size of `from`.
#[gpu_kernel]
pub(crate) fn stencil(#[index] place: (usize, usize), from: Slice2<f32>, to: &mut f32) {
    let around = from.window(place, (3, 3));
    *to = 0.2 * (around[0][1] + around[1][0] + around[1][1] + around[1][2] + around[2][1]);
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
struct Body([f32; 4]);

// SAFETY: it is four floats, with no padding.
unsafe impl bytemuck::Zeroable for Body {}
// SAFETY: as for `Zeroable`.
unsafe impl bytemuck::Pod for Body {}

#[gpu_kernel(block = 256)]
fn n_body(
    block: ThreadBlock,
    #[index] i: usize,
    bodies: &[Body],
    out: Option<&mut Body>,
    #[shared] tile: Shared<[Body; 256]>,
) {
    let (Body(own), mut pull) = (bodies.get(i).copied().unwrap_or_default(), [0.0; 4]);
    for start in (0..bodies.len()).step_by(256) {
        tile[block.rank()].set(bodies.get(start + block.rank()).copied().unwrap_or_default());
        block.sync();
        for Body(other) in tile.as_slots().iter().map(|other| other.get()) {
            let [x, y, z] = [other[0] - own[0], other[1] - own[1], other[2] - own[2]];
            let inverse = rsqrt(x * x + y * y + z * z + 0.01);
            let strength = other[3] * inverse * inverse * inverse;
            pull = [pull[0] + x * strength, pull[1] + y * strength, pull[2] + z * strength, 0.0];
        }
        block.sync();
    }
    if let Some(out) = out {
        *out = Body(pull);
    }
}

#[gpu_kernel]
pub(crate) fn black_scholes(a: &f32, b: &f32, call: &mut f32) {
    let (rate, volatility, strike) = (0.02, 0.3, 2.0);
    let (price, years) = (a + 2.0, b + 1.5);
    let spread = volatility * years.sqrt();
    let d = ((price / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
    let normal = |x: f32| 0.5 + 0.5 * erf(x * std::f32::consts::FRAC_1_SQRT_2);
    *call = price * normal(d) - strike * (-rate * years).exp() * normal(d - spread);
}

type Work<'a> = &'a dyn Fn(&Device, &[Buffer<f32>], &mut Buffer<f32>) -> warpfit::Result<()>;

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    const SIDE: usize = 16_384;
    const SQUARE: (usize, usize) = (SIDE, SIDE);
    bench.table(
        "Safe Rust against nvcc -O3",
        &["Kernel", "Size", "Warpfit, ms", "nvcc, ms", "Speed"],
    );
    let speeds = [
        compare(bench, "tiled_matmul", 4096, &[1 << 24; 3], &|gpu, inputs, c| {
            tiled_matmul(
                gpu,
                &inputs[0].shaped((4096, 4096))?,
                &inputs[1].shaped((4096, 4096))?,
                &mut c.shaped_mut((4096, 4096))?,
            )
        })?,
        compare(bench, "tiled_transpose", SIDE, &[SIDE * SIDE; 2], &|gpu, from, to| {
            tiled_transpose(gpu, &from[0].shaped(SQUARE)?, &mut to.shaped_mut(SQUARE)?)
        })?,
        compare(bench, "block_reduction", 1 << 28, &[1 << 28, 1 << 20], &|gpu, x, sums| {
            block_reduction(gpu, &x[0], sums)
        })?,
        compare(bench, "stencil", SIDE, &[SIDE * SIDE; 2], &|gpu, from, to| {
            stencil(
                gpu,
                &from[0].shaped(SQUARE)?,
                &mut to.shaped_mut(SQUARE)?.window((1, 1), (SIDE - 2, SIDE - 2))?,
            )
        })?,
        compare(bench, "n_body", 135_168, &[4 * 135_168; 2], &|gpu, bodies, pulls| {
            n_body(gpu, &bodies[0].view().cast()?, &mut pulls.view_mut().cast()?)
        })?,
        compare(bench, "black_scholes", 1 << 27, &[1 << 27; 3], &|gpu, inputs, calls| {
            black_scholes(gpu, &inputs[0], &inputs[1], calls)
        })?,
    ];
    bench.row(&[&"Geometric mean", &"", &"", &"", &ratio(geometric_mean(&speeds))]);
    Ok(())
}

/// `lens` are those of the inputs, then that of the output.
fn compare(bench: &mut Bench, name: &str, size: usize, lens: &[usize], work: Work) -> Outcome<f64> {
    let (&out_len, lens) = lens.split_last().ok_or("no output")?;
    let inputs =
        (1..).zip(lens).map(|(seed, &len)| bench.random(seed, len)).collect::<Outcome<Vec<_>>>()?;
    let (mut ours, theirs) = (bench.gpu.filled(out_len, 7.0)?, bench.gpu.filled(out_len, 7.0)?);
    let mut arguments = inputs
        .iter()
        .chain([&theirs])
        .map(|buffer| bench.address(buffer))
        .collect::<Outcome<Vec<_>>>()?;
    arguments.push(size as u64);
    // SAFETY: the buffers have the lengths that go with the size.
    let peer = unsafe { bench.peer(name, &arguments) }?;
    let [our_time, their_time] = bench.race(|| work(&bench.gpu, &inputs, &mut ours), peer)?;
    bench.check_close(name, &ours, &theirs, if name == "n_body" { 0.02 } else { 1e-4 })?;
    bench.row(&[
        &name,
        &size,
        &format!("{:.3}", our_time * 1e3),
        &format!("{:.3}", their_time * 1e3),
        &ratio(their_time / our_time),
    ]);
    Ok(their_time / our_time)
}
