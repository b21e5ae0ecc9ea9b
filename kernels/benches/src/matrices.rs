//! The algorithms on matrices and the random numbers, against `peers/matrices.cu` and `peers/rows.py`.

use crate::harness::{Bench, LENS, Outcome};
use warpfit::prelude::*;
use warpfit::{Bf16, F16, Pod};
use warpfit_kernels::{
    MatmulElement, Philox, fill_normal, fill_uniform, matmul, row_norms, row_softmax, transpose,
};

const MATMUL_SIDES: [usize; 4] = [32, 256, 2048, 4096];
const ROW_WIDTHS: [usize; 2] = [32, 4096];

/// Both times in seconds, and the bytes moved or the operations done.
struct Measured {
    ours: f64,
    theirs: f64,
    work: usize,
}

type Unit = (&'static str, f64);
const BYTES: Unit = ("GB/s", 1e9);
const OPERATIONS: Unit = ("TFLOP/s", 1e12);

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    let row_times = time_rows_in_python(bench)?;
    bench.table_of_algorithms("Matrices and random numbers");
    compare(bench, "transpose", "device copy", BYTES, LENS, transposition)?;
    for (name, algorithm) in [("norms", norms as RowAlgorithm), ("softmax", softmax)] {
        for width in ROW_WIDTHS {
            let fastest = |len| fastest_peer(&row_times, name, row_shape(width, len));
            let (title, peer) = (format!("row {name}, {width} wide"), fastest(LENS[3])?.0);
            compare(bench, &title, peer, BYTES, LENS, |bench, len| {
                let (ours, work) = algorithm(bench, &bench.random(1, len)?, row_shape(width, len))?;
                Ok(Measured { ours, theirs: fastest(len)?.1, work })
            })?;
        }
    }
    products(bench, "f32", 1e-3, |x| x, |x| x)?;
    products(bench, "f16", 2e-3, F16::from_f32, F16::to_f32)?;
    products(bench, "bf16", 2e-2, Bf16::from_f32, Bf16::to_f32)?;
    compare(bench, "uniform", "cuRAND Philox", BYTES, LENS, random::<false>)?;
    compare(bench, "normal", "cuRAND Philox", BYTES, LENS, random::<true>)?;
    bench.note(
        "Sizes count elements, which are `f32` unless named; for matmul they stand for 32, 256, 2048 \
         and 4096 cubed. Ratios are the peer's time over ours. Rows meet the faster of PyTorch and \
         Triton at each size, called from Python, and the one named is the faster at 2^28.",
    );
    Ok(())
}

fn compare(
    bench: &mut Bench,
    name: &str,
    peer: &str,
    (unit, scale): Unit,
    sizes: [usize; 4],
    measure: impl Fn(&Bench, usize) -> Outcome<Measured>,
) -> Outcome {
    let all = sizes.iter().map(|&size| measure(bench, size)).collect::<Outcome<Vec<_>>>()?;
    let times = Vec::from_iter(all.iter().map(|measured| [measured.ours, measured.theirs]));
    let rate = |time: f64| format!("{:.0} {unit}", all[3].work as f64 / time / scale);
    bench.algorithm(name, peer, &times, rate);
    Ok(())
}

#[gpu_kernel]
fn plain_transpose(#[index] (x, y): (usize, usize), from: Slice2<f32>, to: &mut f32) {
    *to = from[x][y];
}

fn transposition(bench: &Bench, len: usize) -> Outcome<Measured> {
    let (gpu, square) = (&bench.gpu, (len.isqrt(), len.isqrt()));
    let (from, mut to, mut other) = (bench.random(1, len)?, gpu.zeros(len)?, gpu.zeros(len)?);
    let arguments = [bench.address(&from)?, bench.address(&other)?, 4 * len as u64];
    // SAFETY: both buffers have that many bytes.
    let peer = unsafe { bench.peer("copy_matrix", &arguments) }?;
    let [ours, theirs] =
        bench.race(|| transpose(gpu, &from.shaped(square)?, &mut to.shaped_mut(square)?), peer)?;
    plain_transpose(gpu, &from.shaped(square)?, &mut other.shaped_mut(square)?)?;
    bench.check_close("transpose", &to, &other, 0.0)?;
    Ok(Measured { ours, theirs, work: 8 * len })
}

/// Gives its time, and the bytes that it moves.
type RowAlgorithm = fn(&Bench, &Buffer<f32>, (usize, usize)) -> Outcome<(f64, usize)>;

fn row_shape(width: usize, len: usize) -> (usize, usize) {
    (width.min(len), len.div_ceil(width))
}

fn time_rows_in_python(bench: &Bench) -> Outcome<String> {
    let shapes = ROW_WIDTHS.iter().flat_map(|&width| LENS.map(|len| row_shape(width, len)));
    bench.python("rows.py", shapes.map(|(width, height)| format!("{width}x{height}")))
}

fn fastest_peer<'a>(
    times: &'a str,
    name: &str,
    (width, height): (usize, usize),
) -> Outcome<(&'a str, f64)> {
    let start = format!("{name} {width}x{height} ");
    let peers = times.lines().filter_map(|line| {
        let (peer, time) = line.strip_prefix(&start)?.split_once(' ')?;
        Some((peer, time.parse::<f64>().ok()?))
    });
    Ok(peers.min_by(|a, b| a.1.total_cmp(&b.1)).ok_or(format!("rows.py did not time {start}"))?)
}

#[gpu_kernel]
fn plain_norm(#[row] row: &[f32], norm: &mut f32) {
    *norm = row.iter().map(|x| x * x).sum::<f32>().sqrt();
}

fn norms(bench: &Bench, x: &Buffer<f32>, shape: (usize, usize)) -> Outcome<(f64, usize)> {
    let (gpu, x) = (&bench.gpu, x.shaped(shape)?);
    let (mut ours, mut expected) = (gpu.zeros(shape.1)?, gpu.zeros(shape.1)?);
    let time = bench.time(|| Ok(row_norms(gpu, &x, &mut ours)?))?;
    plain_norm(gpu, &x, &mut expected)?;
    bench.check_close("row norms", &ours, &expected, 1e-4)?;
    Ok((time, 4 * (x.len() + shape.1)))
}

/// Turns a softmax back into its argument, whose size suits the check's tolerance.
#[gpu_kernel]
fn undo_softmax(#[row] row: &[f32], #[row] shares: &mut [f32]) {
    let sum: f32 = row.iter().map(|x| x.exp()).sum();
    shares.iter_mut().for_each(|share| *share = (*share * sum).ln());
}

fn softmax(bench: &Bench, x: &Buffer<f32>, shape: (usize, usize)) -> Outcome<(f64, usize)> {
    let (gpu, mut shares) = (&bench.gpu, bench.gpu.zeros(x.len())?);
    let (from, mut to) = (x.shaped(shape)?, shares.shaped_mut(shape)?);
    let time = bench.time(|| Ok(row_softmax(gpu, &from, &mut to)?))?;
    undo_softmax(gpu, &from, &mut to)?;
    bench.check_close("row softmax", &shares, x, 1e-4)?;
    Ok((time, 8 * x.len()))
}

fn products<T: MatmulElement>(
    bench: &mut Bench,
    name: &str,
    tolerance: f32,
    narrow: fn(f32) -> T,
    widen: fn(T) -> f32,
) -> Outcome {
    compare(bench, &format!("matmul, {name}"), "cuBLAS", OPERATIONS, MATMUL_SIDES, |bench, side| {
        let (gpu, len, square) = (&bench.gpu, side * side, (side, side));
        let factor = |seed| converted(&bench.random(seed, len)?, narrow);
        let (a, b, mut c, other) = (factor(1)?, factor(2)?, gpu.zeros(len)?, gpu.zeros(len)?);
        let addresses = [bench.address(&a)?, bench.address(&b)?, bench.address(&other)?];
        let arguments = [addresses, [side as u64; 3]].concat();
        let peer = format!("matmul_{name}");
        // SAFETY: the three buffers are squares of that side and type.
        let call_peer = unsafe { bench.peer(&peer, &arguments) }?;
        let multiply =
            || matmul(gpu, &a.shaped(square)?, &b.shaped(square)?, &mut c.shaped_mut(square)?);
        let [ours, theirs] = bench.race(multiply, call_peer)?;
        bench.check_close(&peer, &converted(&c, widen)?, &converted(&other, widen)?, tolerance)?;
        Ok(Measured { ours, theirs, work: 2 * len * side })
    })
}

fn converted<T: Pod, U: Pod>(from: &Buffer<T>, convert: fn(T) -> U) -> Outcome<Buffer<U>> {
    Ok(from.device().upload(&from.to_vec()?.into_iter().map(convert).collect::<Vec<_>>())?)
}

#[gpu_kernel]
fn plain_random(#[index] i: usize, is_normal: bool, generator: Philox, four: &mut [f32; 4]) {
    *four = if is_normal { generator.normal(i as u64) } else { generator.uniform(i as u64) };
}

fn random<const IS_NORMAL: bool>(bench: &Bench, len: usize) -> Outcome<Measured> {
    let (gpu, generator) = (&bench.gpu, Philox::new(1));
    let (mut values, mut other) = (gpu.zeros::<f32>(len)?, gpu.zeros::<f32>(len)?);
    let (peer, fill): (_, fn(&Device, Philox, &mut Buffer<f32>) -> _) =
        if IS_NORMAL { ("fill_normal", fill_normal) } else { ("fill_uniform", fill_uniform) };
    let arguments = [bench.address(&other)?, len as u64];
    // SAFETY: the buffer has that many floats.
    let call_peer = unsafe { bench.peer(peer, &arguments) }?;
    let [ours, theirs] = bench.race(|| fill(gpu, generator, &mut values), call_peer)?;
    plain_random(gpu, IS_NORMAL, generator, &mut other.view_mut().cast()?)?;
    bench.check_close(peer, &values, &other, 1e-5)?;
    Ok(Measured { ours, theirs, work: 4 * len })
}
