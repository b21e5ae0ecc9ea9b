//! Element kernels over strided views, and launches on memory that has been imported.

use crate::attention::time;
use crate::halves::random;
use crate::harness::{Bench, Outcome, check, median, ratio};
use crate::launching::saxpy;
use std::time::Instant;
use warpfit::Bf16;
use warpfit::cudarc::driver::CudaContext;
use warpfit::prelude::*;

#[gpu_kernel(fast_math)]
fn swiglu(gate: &Bf16, up: &Bf16, out: &mut Bf16) {
    let gate = gate.to_f32();
    *out = Bf16::from_f32(gate / (1.0 + (-gate).exp()) * up.to_f32());
}

#[gpu_kernel]
fn add(a: &Bf16, b: &Bf16, sum: &mut Bf16) {
    *sum = *a + *b;
}

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    bench.table("Strides and imports", &["Work", "Peer", "Warpfit, µs", "Peer, µs", "Ratio"]);
    let row = |bench: &mut Bench, work: &str, peer: &str, [ours, theirs]: [f64; 2], figure: f64| {
        bench.row(&[
            &work,
            &peer,
            &format!("{:.2}", ours * 1e6),
            &format!("{:.2}", theirs * 1e6),
            &ratio(figure),
        ]);
    };
    let times = windows(bench)?;
    row(
        bench,
        "Speed of SwiGLU on two windows of 4,096 x 14,336",
        "The same on two buffers",
        times,
        times[1] / times[0],
    );
    let times = transposed(bench)?;
    row(
        bench,
        "Speed of a transposed plus a broadcast operand",
        "PyTorch",
        times,
        times[1] / times[0],
    );
    for (is_tracked, work) in [
        (false, "Host time to import two slices and launch"),
        (true, "The same, where cudarc tracks events"),
    ] {
        let times = imported(bench, is_tracked)?;
        row(bench, work, "A launch on buffers", times, times[0] / times[1]);
    }
    Ok(())
}

fn windows(bench: &Bench) -> Outcome<[f64; 2]> {
    let (gpu, shape @ (width, height)) = (&bench.gpu, (14_336, 4096));
    let both = random::<Bf16>(bench, 1, 2 * width * height, 4.0)?;
    let (gate, up) = both.shaped((2 * width, height))?.split_along(0, width)?;
    let (own_gate, own_up) = (gpu.transfer(&gate)?, gpu.transfer(&up)?);
    let (mut ours, mut theirs) = (gpu.zeros(width * height)?, gpu.zeros(width * height)?);
    let times = [
        time(bench, |on| swiglu(on, &gate, &up, &mut ours.shaped_mut(shape)?))?,
        time(bench, |on| swiglu(on, &own_gate, &own_up, &mut theirs))?,
    ];
    check("SwiGLU", ours.to_vec()? == theirs.to_vec()?).map(|()| times)
}

fn transposed(bench: &Bench) -> Outcome<[f64; 2]> {
    let shape @ (size, heads, tokens) = (128, 32, 8192);
    let printed = bench.python("strides.py", std::iter::empty())?;
    let theirs = printed.trim().strip_prefix("add ").ok_or("strides.py timed nothing")?.parse()?;
    let len = size * heads * tokens;
    let (x, bias, mut sum) =
        (random(bench, 1, len, 1.0)?, random(bench, 2, size * heads, 1.0)?, bench.gpu.zeros(len)?);
    let turned = x.shaped((size, tokens, heads))?.permute([0, 2, 1])?;
    let repeated = bias.shaped((size, heads))?.broadcast(shape)?;
    let ours = time(bench, |on| add(on, &turned, &repeated, &mut sum.shaped_mut(shape)?))?;
    let (x, bias) = (x.to_vec()?, bias.to_vec()?);
    let expected = |at: usize| {
        x[at % size + size * (at / size / heads + tokens * (at / size % heads))]
            + bias[at % bias.len()]
    };
    check("the sum", sum.to_vec()?.into_iter().eq((0..len).map(expected))).map(|()| [ours, theirs])
}

/// As the launching suite times a launch. With events, cudarc orders each slice between its streams.
fn imported(bench: &Bench, is_tracked: bool) -> Outcome<[f64; 2]> {
    const BATCH: usize = 200;
    const BATCHES: usize = 300;
    let context = CudaContext::new(0)?;
    if !is_tracked {
        // SAFETY: each slice is used on one stream.
        unsafe { context.disable_event_tracking() };
    }
    let theirs = context.new_stream()?;
    let (adopted, own) = (bench.gpu.adopt_stream(theirs.clone())?, bench.gpu.stream()?);
    let (their_x, mut their_y) =
        (theirs.clone_htod(&[1.0f32; 256])?, theirs.alloc_zeros::<f32>(256)?);
    let (x, mut y, mut times) = (own.filled(256, 1.0)?, own.zeros(256)?, [Vec::new(), Vec::new()]);
    for batch in 0..2 * BATCHES {
        bench.gpu.sync()?;
        let began = Instant::now();
        for _ in 0..BATCH {
            match batch % 2 {
                0 => adopted.importing(|import| {
                    saxpy(
                        &adopted,
                        1.0,
                        &import.view(&their_x)?,
                        &mut import.view_mut(&mut their_y)?,
                    )
                })?,
                _ => saxpy(&own, 1.0, &x, &mut y)?,
            }
        }
        times[batch % 2].push(began.elapsed().as_secs_f64() / BATCH as f64);
    }
    let all = [(BATCHES * BATCH) as f32; 256];
    check("every launch ran", theirs.clone_dtoh(&their_y)? == all && y.to_vec()? == all)
        .map(|()| times.map(median))
}
