//! The planner's choice of block, against an exhaustive search.

use crate::classic::{black_scholes, stencil};
use crate::harness::{Bench, Outcome, geometric_mean, ratio};
use crate::launching::saxpy;
use crate::limits::churn;
use crate::raw::RawKernel;
use warpfit::Target;
use warpfit::atomic::Ordering::Relaxed;
use warpfit::cudarc::driver::sys;
use warpfit::prelude::*;

#[gpu_kernel]
fn gather(place: &u32, table: &[f32], out: &mut f32) {
    *out = table[*place as usize % table.len()];
}

#[gpu_kernel]
fn escape_time(#[index] (x, y): (usize, usize), scale: f32, out: &mut f32) {
    let (c, mut z, mut steps) =
        ((x as f32 * scale - 2.0, y as f32 * scale - 1.5), (0.0f32, 0.0f32), 0.0);
    while steps < 100.0 && z.0 * z.0 + z.1 * z.1 < 4.0 {
        (z, steps) = ((z.0 * z.0 - z.1 * z.1 + c.0, 2.0 * z.0 * z.1 + c.1), steps + 1.0);
    }
    *out = steps;
}

#[gpu_kernel]
fn register_heavy(rounds: u32, seed: &u32, out: &mut u32) {
    *out = churn::<12>(*seed, rounds);
}

#[gpu_kernel]
fn count_bins(x: &u32, bins: &[AtomicU32]) {
    bins[*x as usize % bins.len()].fetch_add(1, Relaxed);
}

#[gpu_kernel]
fn block_scan(block: ThreadBlock, x: Option<&f32>, out: Option<&mut f32>) {
    let sum = block.inclusive_scan(x.copied().unwrap_or(0.0), |a, b| a + b);
    if let Some(out) = out {
        *out = sum;
    }
}

#[gpu_kernel]
fn box_filter(
    block: ThreadBlock,
    #[index] i: usize,
    x: &[f32],
    out: Option<&mut f32>,
    #[shared(len = block_size + 16)] near: Shared<[f32]>,
) {
    for at in (block.rank()..near.len()).step_by(block.thread_count()) {
        near[at].set(x.get(i - block.rank() + at).copied().unwrap_or(0.0));
    }
    block.sync();
    if let Some(out) = out {
        *out = near.as_slots()[block.rank()..][..16].iter().map(|value| value.get()).sum();
    }
}

#[gpu_kernel]
fn row_sums(#[row] row: &[f32], sum: &mut f32) {
    *sum = row.iter().sum();
}

#[gpu_kernel]
fn laplacian(#[index] (x, y, z): (usize, usize, usize), from: Slice3<f32>, to: &mut f32) {
    let [below, level, above] = [0, 1, 2].map(|step| from.plane(z + step).window((x, y), (3, 3)));
    *to = below[1][1] + above[1][1] + level[0][1] + level[2][1] + level[1][0] + level[1][2]
        - 6.0 * level[1][1];
}

#[gpu_kernel]
fn double_precision(x: &f32, out: &mut f32) {
    *out = (f64::from(*x).exp() + 1.0).ln() as f32;
}

/// Launches a kernel from two random buffers into a third. Their length is the cube of the number.
type Call = fn(&dyn Target, usize, &[Buffer<f32>; 2], &mut Buffer<f32>) -> warpfit::Result<()>;

fn square(edge: usize) -> (usize, usize) {
    let side = (edge * edge * edge).isqrt();
    (side, side)
}

const KERNELS: [(&str, Call); 12] = [
    ("saxpy", |on, _, [x, _], y| saxpy(on, 0.5, x, y)),
    ("saxpy, unaligned", |on, _, [x, _], y| saxpy(on, 0.5, &x.slice(1..)?, &mut y.slice_mut(1..)?)),
    ("Black-Scholes", |on, _, [a, b], out| black_scholes(on, a, b, out)),
    ("f64 softplus", |on, _, [x, _], out| double_precision(on, x, out)),
    ("random gather", |on, _, [x, table], out| gather(on, &x.view().cast()?, table, out)),
    ("atomic histogram", |on, _, [x, _], out| {
        count_bins(on, &x.view().cast()?, &mut out.slice_mut(..4099)?.cast()?)
    }),
    ("register-heavy", |on, _, [x, _], out| {
        register_heavy(on, 2, &x.view().cast()?, &mut out.view_mut().cast()?)
    }),
    ("block scan", |on, _, [x, _], out| block_scan(on, x, out)),
    ("shared-memory filter", |on, _, [x, _], out| box_filter(on, x, out)),
    ("sums of short rows", |on, _, [x, _], out| {
        row_sums(on, &x.shaped((16, x.len() / 16))?, &mut out.slice_mut(..x.len() / 16)?)
    }),
    ("2-D stencil", |on, edge, [x, _], out| {
        let (side, _) = square(edge);
        stencil(
            on,
            &x.shaped(square(edge))?,
            &mut out.shaped_mut(square(edge))?.window((0, 0), (side - 2, side - 2))?,
        )
    }),
    ("2-D escape time", |on, edge, _, out| {
        escape_time(on, 3.0 / square(edge).0 as f32, &mut out.shaped_mut(square(edge))?)
    }),
];

const VOLUME: (&str, Call) = ("3-D Laplacian", |on, edge, [x, _], out| {
    laplacian(
        on,
        &x.shaped([edge; 3])?,
        &mut out.shaped_mut([edge; 3])?.window([0; 3], [edge - 2; 3])?,
    )
});

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    let columns = [
        "Kernel",
        "Items",
        "Best block",
        "µs",
        "Default block",
        "Default",
        "Tuned",
        "`cuOccupancyMaxPotentialBlockSize`",
    ];
    bench.table("The planner, as a share of the best block's speed", &columns);
    let mut shares = [const { Vec::new() }; 3];
    for (name, call) in KERNELS.into_iter().chain([VOLUME]) {
        // Each cube is a square too.
        for edge in [36, 100, 400] {
            for (all, share) in shares.iter_mut().zip(measure(bench, name, edge, call)?) {
                all.push(share);
            }
        }
    }
    let [default, tuned, bare] = shares.each_ref().map(|shares| ratio(geometric_mean(shares)));
    bench.row(&[&"Geometric mean", &"", &"", &"", &"", &default, &tuned, &bare]);
    let [default, tuned, bare] = shares.map(|shares| ratio(shares.into_iter().fold(1.0, f64::min)));
    bench.row(&[&"Worst", &"", &"", &"", &"", &default, &tuned, &bare]);
    Ok(())
}

fn measure(bench: &mut Bench, name: &str, edge: usize, call: Call) -> Outcome<[f64; 3]> {
    let (gpu, len) = (bench.gpu.clone(), edge * edge * edge);
    let (inputs, mut out) = ([bench.random(1, len)?, bench.random(2, len)?], bench.gpu.zeros(len)?);
    let default = gpu.explain(|on| call(on, edge, &inputs, &mut out))?;
    launch!(call(&gpu, edge, &inputs, &mut out), tune)?;
    // As a graph, so that the time is the GPU's and not the host's.
    let repeats = if len > 10_000_000 { 2 } else { 40 };
    let mut time = |block: Option<[usize; 3]>| -> Outcome<f64> {
        let graph = gpu.record(|on| {
            warpfit::__private::start_in_order(on);
            (0..repeats).try_for_each(|_| match block {
                Some(block) => launch!(call(on, edge, &inputs, &mut out), block = block),
                None => launch!(call(on, edge, &inputs, &mut out), tune),
            })
        });
        graph.map_or(Ok(f64::INFINITY), |graph| {
            Ok(bench.time(|| Ok(graph.launch(&gpu)?))? / f64::from(repeats))
        })
    };
    let axes = default.domain.iter().filter(|&&len| len > 1).count();
    let mut searched = Vec::new();
    for block in blocks(axes) {
        searched.push((time(Some(block))?, block));
    }
    // The fastest of many is lucky too, so the leaders are timed afresh, beside the three choices.
    searched.sort_by(|a, b| a.0.total_cmp(&b.0));
    let bare = bare_choice(&gpu, &default)?;
    let times = [
        time(Some(default.config.block))?,
        time(None)?,
        time(Some(if axes == 1 { [bare, 1, 1] } else { [32, bare / 32, 1] }))?,
    ];
    let mut best = (f64::INFINITY, searched[0].1);
    for &(_, block) in &searched[..3] {
        best = Some((time(Some(block))?, block)).filter(|again| again.0 < best.0).unwrap_or(best);
    }
    let shares = times.map(|time| (best.0 / time).min(1.0));
    let ([default_share, tuned, bare], shape) =
        (shares.map(ratio), |block: [usize; 3]| format!("{:?}", &block[..axes]));
    bench.row(&[
        &name,
        &len,
        &shape(best.1),
        &format!("{:.1}", best.0 * 1e6),
        &shape(default.config.block),
        &default_share,
        &tuned,
        &bare,
    ]);
    Ok(shares)
}

/// Every multiple of 32 threads. With several axes, every shape in powers of two.
fn blocks(axes: usize) -> Vec<[usize; 3]> {
    let powers = |is_used: bool| (0..if is_used { 11 } else { 1 }).map(|bits| 1usize << bits);
    let shapes = powers(true)
        .flat_map(|x| powers(true).flat_map(move |y| powers(axes == 3).map(move |z| [x, y, z])));
    match axes {
        1 => (1..=32).map(|warps| [32 * warps, 1, 1]).collect(),
        _ => shapes.filter(|&[x, y, z]| x >= 8 && (32..=1024).contains(&(x * y * z))).collect(),
    }
}

fn bare_choice(gpu: &Device, report: &warpfit::Report) -> Outcome<usize> {
    let (function, mut grid, mut block) = (RawKernel::of(gpu, report)?.function, 0, 0);
    // SAFETY: the function is loaded, and two numbers are written.
    unsafe {
        sys::cuOccupancyMaxPotentialBlockSize(
            &mut grid,
            &mut block,
            function,
            None,
            report.config.shared_bytes,
            0,
        )
    }
    .result()?;
    Ok(block as usize)
}
