//! What a language model's step needs beside its products, against `peers/attention.py`.

use crate::halves::{random, widened};
use crate::harness::{Bench, Outcome, check, ratio, scramble};
use warpfit::{Bf16, Recorder};
use warpfit_kernels::{Mask, PagedCache, attention, decode_attention, sum_into, top_k};

// The peer has the same sizes.
const SIZE: usize = 128;
const HEADS: usize = 32;
const TOKENS: usize = 8192;
/// In decoding.
const SHARED_HEADS: usize = 8;
const PAGE: usize = 16;
/// The calls in a graph. Its replays are timed, so that neither side pays for its host's part.
const CALLS: usize = 10;
/// Rows of each result that are checked in `f64`.
const SAMPLES: u64 = 24;
/// That of uniform numbers whose variance is one.
const LIMIT: f32 = 1.732;

type Entry = (&'static str, &'static str, fn(&Bench) -> Outcome<f64>);

const ENTRIES: [Entry; 6] = [
    ("Causal attention, 8,192 tokens", "cuDNN", |bench| causal(bench, 0)),
    // The copy engine cannot write such an output.
    ("The same with `mma` alone", "flash", |bench| causal(bench, 4)),
    ("Decoding, 32 sequences of 4,096", "cuDNN-32x4096", |bench| decoding(bench, 32, 4096)),
    ("Decoding, 1 sequence of 8,192", "cuDNN-1x8192", |bench| decoding(bench, 1, 8192)),
    ("`top_k`, 50 of each of 32 rows of 128,256 `f32`s", "topk", greatest),
    ("`sum` of 2^28 `Bf16`s", "sum", total),
];

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    let printed = bench.python("attention.py", std::iter::empty())?;
    bench.table("Attention", &["Work", "PyTorch's peer", "Warpfit, µs", "Peer, µs", "Speed"]);
    for (name, peer, measure) in ENTRIES {
        let theirs = printed
            .lines()
            .find_map(|line| line.strip_prefix(peer)?.strip_prefix(' ')?.parse::<f64>().ok());
        let (ours, theirs) =
            (measure(bench)?, theirs.ok_or(format!("attention.py did not time {peer}"))?);
        let [our_time, their_time] = [ours, theirs].map(|time| format!("{:.1}", time * 1e6));
        bench.row(&[
            &name,
            &peer.split('-').next().unwrap_or(peer),
            &our_time,
            &their_time,
            &ratio(theirs / ours),
        ]);
    }
    Ok(())
}

pub(crate) fn time(
    bench: &Bench,
    mut call: impl FnMut(&Recorder) -> warpfit::Result<()>,
) -> Outcome<f64> {
    let graph = bench.gpu.record(|on| (0..CALLS).try_for_each(|_| call(on)))?;
    Ok(bench.time(|| Ok(graph.launch(&bench.gpu)?))? / CALLS as f64)
}

fn scale() -> f32 {
    (SIZE as f32).sqrt().recip()
}

/// Fails unless one row of the output is right. `seen` gives where each of its keys starts.
fn check_row(
    [q, k, v, out]: &[Vec<Bf16>; 4],
    row: usize,
    seen: impl Iterator<Item = usize>,
) -> Outcome {
    let (mut total, mut sums) = (0.0, [0.0; SIZE]);
    for start in seen {
        let score: f64 =
            (0..SIZE).map(|x| widened(q[row * SIZE + x]) * widened(k[start + x])).sum();
        let weight = (score * f64::from(scale())).exp();
        total += weight;
        (0..SIZE).for_each(|x| sums[x] += weight * widened(v[start + x]));
    }
    let length = |of: &dyn Fn(usize) -> f64| (0..SIZE).map(|x| of(x).powi(2)).sum::<f64>().sqrt();
    let error = length(&|x| widened(out[row * SIZE + x]) - sums[x] / total);
    check("attention", error <= 0.01 * length(&|x| sums[x] / total))
}

fn causal(bench: &Bench, offset: usize) -> Outcome<f64> {
    let (shape, len) = ((SIZE, TOKENS, HEADS), SIZE * TOKENS * HEADS);
    let [q, k, v] = [1, 2, 3].map(|seed| random::<Bf16>(bench, seed, len, LIMIT));
    let (q, k, v, mut out) = (q?, k?, v?, bench.gpu.zeros(offset + len)?);
    let time = time(bench, |on| {
        let mut out = out.slice_mut(offset..)?.shaped(shape)?;
        attention(
            on,
            Mask::Causal,
            scale(),
            &q.shaped(shape)?,
            &k.shaped(shape)?,
            &v.shaped(shape)?,
            &mut out,
        )
    })?;
    let all = [q.to_vec()?, k.to_vec()?, v.to_vec()?, out.slice(offset..)?.to_vec()?];
    for row in (0..SAMPLES).map(|sample| scramble(sample) as usize % (TOKENS * HEADS)) {
        check_row(&all, row, (row - row % TOKENS..=row).map(|key| key * SIZE))?;
    }
    Ok(time)
}

/// The pages lie in a random order. The peer has none.
fn decoding(bench: &Bench, sequences: usize, tokens: usize) -> Outcome<f64> {
    let (gpu, of_q, of_pool) =
        (&bench.gpu, (SIZE, HEADS, sequences), (SIZE, SHARED_HEADS, sequences * tokens));
    let mut order = Vec::from_iter(0..(sequences * tokens / PAGE) as u32);
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let (pages, lengths) = (gpu.upload(&order)?, gpu.filled(sequences, tokens as u32)?);
    let [q, k, v] = [(1, of_q), (2, of_pool), (3, of_pool)]
        .map(|(seed, (x, y, z))| random::<Bf16>(bench, seed, x * y * z, LIMIT));
    let (q, k, v, mut out) = (q?, k?, v?, gpu.zeros(SIZE * HEADS * sequences)?);
    let cache = PagedCache {
        keys: k.shaped(of_pool)?,
        values: v.shaped(of_pool)?,
        page_size: PAGE,
        pages: pages.shaped((tokens / PAGE, sequences))?,
        lengths: lengths.view(),
    };
    let time = time(bench, |on| {
        decode_attention(on, scale(), &q.shaped(of_q)?, cache, &mut out.shaped_mut(of_q)?)
    })?;
    let all = [q.to_vec()?, k.to_vec()?, v.to_vec()?, out.to_vec()?];
    for row in (0..SAMPLES).map(|sample| scramble(sample) as usize % (HEADS * sequences)) {
        let slots = (0..tokens).map(|token| {
            order[(row / HEADS * tokens + token) / PAGE] as usize * PAGE + token % PAGE
        });
        check_row(
            &all,
            row,
            slots.map(|slot| (slot * SHARED_HEADS + row % HEADS / (HEADS / SHARED_HEADS)) * SIZE),
        )?;
    }
    Ok(time)
}

fn greatest(bench: &Bench) -> Outcome<f64> {
    let (width, rows, k) = (128_256, 32, 50);
    let (x, mut values, mut indices) =
        (bench.random(1, width * rows)?, bench.gpu.zeros(k * rows)?, bench.gpu.zeros(k * rows)?);
    let time = time(bench, |on| {
        top_k(
            on,
            &x.shaped((width, rows))?,
            &mut values.shaped_mut((k, rows))?,
            &mut indices.shaped_mut((k, rows))?,
        )
    })?;
    for (row, found) in x.to_vec()?.chunks_mut(width).zip(values.to_vec()?.chunks(k)) {
        row.sort_unstable_by(|a, b| b.total_cmp(a));
        check("top_k", row[..k] == *found)?;
    }
    Ok(time)
}

fn total(bench: &Bench) -> Outcome<f64> {
    let (x, mut total) = (random::<Bf16>(bench, 1, 1 << 28, 1.0)?, bench.gpu.zeros(1)?);
    let time = time(bench, |on| sum_into(on, &x, &mut total))?;
    let exact: f64 = x.to_vec()?.into_iter().map(widened).sum();
    check("sum", (widened(total.to_vec()?[0]) / exact - 1.0).abs() < 8e-3)?;
    Ok(time)
}
