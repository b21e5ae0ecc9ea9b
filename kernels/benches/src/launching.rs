//! The front page's kernel, and what a launch costs the host.

use crate::harness::{Bench, Outcome, check, median, ratio};
use crate::raw::RawKernel;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use warpfit::prelude::*;

#[gpu_kernel]
pub(crate) fn saxpy(a: f32, x: &f32, y: &mut f32) {
    *y += a * x;
}

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it hands every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    bench.table("Launching", &["", "Warpfit", "Peer", "Ratio"]);
    bandwidth(bench)?;
    overhead(bench)
}

fn bandwidth(bench: &mut Bench) -> Outcome {
    const LEN: usize = 1 << 28;
    let (x, mut ours, theirs) =
        (bench.random(1, LEN)?, bench.random(2, LEN)?, bench.random(2, LEN)?);
    let arguments = [bench.address(&x)?, bench.address(&theirs)?, LEN as u64];
    let (mut our_times, mut best) = (Vec::new(), (f64::MAX, 0));
    for threads in [64, 128, 256, 512, 1024] {
        // SAFETY: both buffers have that length.
        let peer = unsafe { bench.peer("saxpy", &[&arguments[..], &[threads]].concat()) }?;
        let [our_time, time] = bench.race(|| saxpy(&bench.gpu, 2.0, &x, &mut ours), peer)?;
        our_times.push(our_time);
        best = if time < best.0 { (time, threads) } else { best };
    }
    bench.check_close("saxpy", &ours, &theirs, 0.0)?;
    check(
        "the wide entry",
        bench.gpu.explain(|on| saxpy(on, 2.0, &x, &mut ours))?.wide_items == Some(4),
    )?;
    let (time, rate) =
        (median(our_times), |time: f64| format!("{:.0} GB/s", 12.0 * LEN as f64 / time / 1e9));
    let name = format!("saxpy, 2^28 floats, against scalar CUDA C at its best block ({})", best.1);
    bench.row(&[&name, &rate(time), &rate(best.0), &ratio(best.0 / time)]);
    Ok(())
}

/// Batches are short enough for the driver's queue, so that the GPU's pace does not show.
fn overhead(bench: &mut Bench) -> Outcome {
    const BATCH: usize = 200;
    const BATCHES: usize = 1000;
    let gpu = bench.gpu.clone();
    let (x, mut y) = (gpu.filled(256, 1.0)?, gpu.zeros(256)?);
    let report = gpu.explain(|on| saxpy(on, 1.0, &x, &mut y))?;
    let (mut raw, block) =
        (RawKernel::of(&gpu, &report)?, report.config.block.map(|threads| threads as u32));
    for (parameter, word) in
        [(0, 256), (1, 1f32.to_bits().into()), (2, bench.address(&x)?), (4, bench.address(&y)?)]
    {
        raw.set(parameter, word);
    }
    let (mut times, mut allocations) = ([Vec::new(), Vec::new()], 0);
    for batch in 0..2 * BATCHES {
        gpu.sync()?;
        let (allocated, began) = (ALLOCATIONS.load(Ordering::Relaxed), Instant::now());
        for _ in 0..BATCH {
            match batch % 2 {
                0 => saxpy(&gpu, 1.0, &x, &mut y)?,
                // SAFETY: the parameters are those of the checked launch.
                _ => unsafe { raw.launch([1; 3], block, 0) }.result()?,
            }
        }
        let (time, allocated) = (began.elapsed(), ALLOCATIONS.load(Ordering::Relaxed) - allocated);
        allocations += allocated;
        times[batch % 2].push(time.as_secs_f64() / BATCH as f64 * 1e6);
    }
    check("every launch ran", y.to_vec()? == [(2 * BATCHES * BATCH) as f32; 256])?;
    let [ours, theirs] = times.map(median);
    let name =
        format!("Host time of a launch, against `cuLaunchKernel` ({allocations} heap allocations)");
    bench.row(&[
        &name,
        &format!("{ours:.3} µs"),
        &format!("{theirs:.3} µs"),
        &ratio(ours / theirs),
    ]);
    Ok(())
}
