//! The algorithms on sequences, beside CUB's.

use crate::harness::{Bench, LENS, Outcome, Times, check, scramble};
use warpfit::Pod;
use warpfit::prelude::*;
use warpfit_kernels as kernels;

/// One algorithm at one length.
struct Race<'a> {
    bench: &'a Bench,
    gpu: &'a Device,
    len: usize,
    /// For the peer, which is not charged for allocating it.
    scratch: Buffer<u8>,
}

enum Rate {
    /// Read and written for each element.
    Bytes(f64),
    Keys,
}

type Entry = (&'static str, &'static str, Rate, fn(&Race) -> Times);

const ENTRIES: &[Entry] = &[
    ("sum, `f32`", "CUB", Rate::Bytes(4.0), |race| reduce(race, "cub_sum", kernels::sum_into)),
    ("min, `f32`", "CUB", Rate::Bytes(4.0), |race| reduce(race, "cub_min", kernels::min_into)),
    ("max, `f32`", "CUB", Rate::Bytes(4.0), |race| reduce(race, "cub_max", kernels::max_into)),
    ("argmax, `f32`", "CUB", Rate::Bytes(4.0), argmax),
    ("dot, `f32`", "cuBLAS", Rate::Bytes(8.0), dot),
    ("`map_reduce`, squares of `f32`", "CUB", Rate::Bytes(4.0), |race| {
        reduce(race, "cub_squares", |gpu, x, total| {
            kernels::map_reduce_into(gpu, x, gpu_fn!(|x| x * x), 0.0, gpu_fn!(|a, b| a + b), total)
        })
    }),
    ("inclusive scan, `f32`", "CUB", Rate::Bytes(8.0), |race| {
        inclusive_scan(race, kernels::inclusive_scan)
    }),
    ("exclusive scan, `u32`", "CUB", Rate::Bytes(8.0), |race| {
        exclusive_scan(race, kernels::exclusive_scan)
    }),
    ("the same, by `define_scan!`", "CUB", Rate::Bytes(8.0), |race| exclusive_scan(race, own_scan)),
    ("inclusive `scan` by a closure, `f32`", "CUB", Rate::Bytes(8.0), |race| {
        inclusive_scan(race, |gpu, x, sums| kernels::scan(gpu, x, sums, 0.0, gpu_fn!(|a, b| a + b)))
    }),
    ("select half, `u32`", "CUB", Rate::Bytes(7.0), select),
    ("`filter` half, `u32`", "CUB", Rate::Bytes(6.0), filter),
    ("histogram, uniform bytes", "CUB", Rate::Bytes(1.0), |race| histogram(race, Bytes::Uniform)),
    ("histogram, skewed bytes", "CUB", Rate::Bytes(1.0), |race| histogram(race, Bytes::Skewed)),
    ("sort, `u32`", "CUB", Rate::Keys, |race| sort(race, "cub_sort", race.words(1)?)),
    ("sort, `f32`", "CUB", Rate::Keys, |race| sort(race, "cub_sort_floats", race.floats(1)?)),
    ("sort pairs, `u32`", "CUB", Rate::Keys, sort_pairs),
];

kernels::define_scan!(fn own_scan(u32), kind = Exclusive, identity = 0, combine = u32::wrapping_add);

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    bench.table_of_algorithms("Algorithms on sequences");
    for (name, peer, rate, compete) in ENTRIES {
        let times = LENS.iter().map(|&len| {
            let scratch = bench.gpu.allocate(10 * len + (16 << 20))?;
            compete(&Race { bench, gpu: &bench.gpu, len, scratch })
        });
        let (times, billions) = (times.collect::<Outcome<Vec<_>>>()?, LENS[3] as f64 / 1e9);
        bench.algorithm(name, peer, &times, |seconds| match rate {
            Rate::Bytes(bytes) => format!("{:.0} GB/s", billions * bytes / seconds),
            Rate::Keys => format!("{:.1} Gkeys/s", billions / seconds),
        });
    }
    Ok(())
}

type OfFloats = fn(&Device, &Buffer<f32>, &mut Buffer<f32>) -> warpfit::Result<()>;

fn reduce(race: &Race, peer: &str, reduce: OfFloats) -> Times {
    let (x, (mut ours, theirs)) = (race.floats(1)?, race.outputs(1)?);
    let call_peer = race.peer(peer, &[race.at(&x)?, race.at(&theirs)?])?;
    let times = race.bench.race(|| reduce(race.gpu, &x, &mut ours), call_peer)?;
    race.bench.check_close(
        peer,
        &ours,
        &theirs,
        if peer.starts_with("cub_m") { 0.0 } else { 1e-4 },
    )?;
    Ok(times)
}

fn argmax(race: &Race) -> Times {
    let (x, value, (mut ours, theirs)) = (race.floats(1)?, race.floats(2)?, race.outputs(1)?);
    let call_peer =
        race.peer("cub_argmax", &[race.at(&x)?, race.at(&value)?, race.at(&theirs)?])?;
    let times = race.bench.race(|| kernels::argmax_into(race.gpu, &x, &mut ours), call_peer)?;
    race.check_same("argmax", &ours, &theirs).and(Ok(times))
}

fn dot(race: &Race) -> Times {
    let (x, y, (mut ours, theirs)) = (race.floats(1)?, race.floats(2)?, race.outputs(1)?);
    let call_peer = race.peer("cublas_dot", &[race.at(&x)?, race.at(&y)?, race.at(&theirs)?])?;
    let times = race.bench.race(|| kernels::dot_into(race.gpu, &x, &y, &mut ours), call_peer)?;
    race.bench.check_close("dot", &ours, &theirs, 1e-3).and(Ok(times))
}

fn inclusive_scan(race: &Race, scan: OfFloats) -> Times {
    let (mut x, (mut ours, theirs)) = (race.floats(1)?, race.outputs(race.len)?);
    // Sums of -1, 0 and 1 are exact in any order.
    gpu_map!(race.gpu, |x: &mut f32| *x = x.round())?;
    let call_peer = race.peer("cub_inclusive_scan", &[race.at(&x)?, race.at(&theirs)?])?;
    let times = race.bench.race(|| scan(race.gpu, &x, &mut ours), call_peer)?;
    race.bench.check_close("inclusive scan", &ours, &theirs, 0.0).and(Ok(times))
}

type Scan = fn(&Device, &Buffer<u32>, &mut Buffer<u32>) -> warpfit::Result<()>;

fn exclusive_scan(race: &Race, scan: Scan) -> Times {
    let (x, (mut ours, theirs)) = (race.words(1)?, race.outputs(race.len)?);
    let call_peer = race.peer("cub_exclusive_scan", &[race.at(&x)?, race.at(&theirs)?])?;
    let times = race.bench.race(|| scan(race.gpu, &x, &mut ours), call_peer)?;
    race.check_same("exclusive scan", &ours, &theirs).and(Ok(times))
}

fn select(race: &Race) -> Times {
    let (x, flags) = (race.words(1)?, race.bytes(Bytes::Flags)?);
    let ((mut ours, theirs), (mut count, their_count)) =
        (race.outputs(race.len)?, race.outputs(1)?);
    let select = || kernels::select_into(race.gpu, &x, &flags, &mut ours, &mut count);
    let buffers = [race.at(&x)?, race.at(&flags)?, race.at(&theirs)?, race.at(&their_count)?];
    let times = race.bench.race(select, race.peer("cub_select", &buffers)?)?;
    race.check_same("select's count", &count, &their_count)?;
    race.check_same("select", &ours, &theirs).and(Ok(times))
}

fn filter(race: &Race) -> Times {
    let (x, limit) = (race.words(1)?, 1 << 31);
    let ((mut ours, theirs), (mut count, their_count)) =
        (race.outputs(race.len)?, race.outputs(1)?);
    let filter =
        || kernels::filter_into(race.gpu, &x, gpu_fn!(|x| *x < limit), &mut ours, &mut count);
    let buffers = [race.at(&x)?, race.at(&theirs)?, race.at(&their_count)?];
    let times = race.bench.race(filter, race.peer("cub_filter", &buffers)?)?;
    race.check_same("filter's count", &count, &their_count)?;
    race.check_same("filter", &ours, &theirs).and(Ok(times))
}

fn histogram(race: &Race, kind: Bytes) -> Times {
    let (bytes, mut ours, theirs) =
        (race.bytes(kind)?, race.gpu.zeros(256)?, race.gpu.zeros::<u32>(256)?);
    let call_peer = race.peer("cub_histogram", &[race.at(&bytes)?, race.at(&theirs)?])?;
    let times = race.bench.race(|| kernels::histogram(race.gpu, &bytes, &mut ours), call_peer)?;
    check("histogram", theirs.to_vec()?.into_iter().map(u64::from).eq(ours.to_vec()?))
        .and(Ok(times))
}

fn sort<K: kernels::Sortable>(race: &Race, peer: &str, keys: Buffer<K>) -> Times {
    let (mut ours, theirs) = race.outputs(race.len)?;
    let call_peer = race.peer(peer, &[race.at(&keys)?, race.at(&theirs)?])?;
    let times = race.in_place(&keys, &mut ours, |keys| kernels::sort(race.gpu, keys), call_peer)?;
    race.check_same(peer, &ours, &theirs).and(Ok(times))
}

fn sort_pairs(race: &Race) -> Times {
    let (keys, values) = (race.words(1)?, race.words(2)?);
    let (mut our_keys, their_keys) = race.outputs(race.len)?;
    let (mut our_values, their_values) = race.outputs(race.len)?;
    let sort = |keys: &mut _| kernels::sort_pairs(race.gpu, keys, &mut our_values);
    let buffers = [&keys, &their_keys, &values, &their_values].map(|buffer| race.at(buffer));
    let buffers = buffers.into_iter().collect::<Outcome<Vec<_>>>()?;
    let times =
        race.in_place(&keys, &mut our_keys, sort, race.peer("cub_sort_pairs", &buffers)?)?;
    race.gpu.copy(&keys, &mut our_keys)?;
    race.gpu.copy(&values, &mut our_values)?;
    kernels::sort_pairs(race.gpu, &mut our_keys, &mut our_values)?;
    race.check_same("sorted keys", &our_keys, &their_keys)?;
    race.check_same("sorted values", &our_values, &their_values).and(Ok(times))
}

#[derive(Clone, Copy, DeviceCopy)]
enum Bytes {
    Uniform,
    /// Each value is half as common as the one before.
    Skewed,
    Flags,
}

impl<'a> Race<'a> {
    fn floats(&self, seed: u64) -> Outcome<Buffer<f32>> {
        self.bench.random(seed, self.len)
    }

    fn words(&self, seed: u64) -> Outcome<Buffer<u32>> {
        #[gpu_kernel]
        fn draw(#[index] i: usize, seed: u64, word: &mut u32) {
            *word = scramble((seed << 40) + i as u64) as u32;
        }
        let mut words = self.gpu.allocate(self.len)?;
        draw(self.gpu, seed, &mut words)?;
        Ok(words)
    }

    fn bytes(&self, kind: Bytes) -> Outcome<Buffer<u8>> {
        #[gpu_kernel]
        fn narrow(kind: Bytes, word: &u32, byte: &mut u8) {
            *byte = match kind {
                Bytes::Uniform => *word,
                Bytes::Skewed => word.leading_zeros(),
                Bytes::Flags => word & 1,
            } as u8;
        }
        let mut bytes = self.gpu.allocate(self.len)?;
        narrow(self.gpu, kind, &self.words(3)?, &mut bytes)?;
        Ok(bytes)
    }

    fn outputs<T: Pod>(&self, len: usize) -> Outcome<(Buffer<T>, Buffer<T>)> {
        Ok((self.gpu.zeros(len)?, self.gpu.zeros(len)?))
    }

    fn at<T: Pod>(&self, buffer: &Buffer<T>) -> Outcome<u64> {
        self.bench.address(buffer)
    }

    fn peer(&self, name: &str, buffers: &[u64]) -> Outcome<impl Fn() -> Outcome + use<'a>> {
        let common = [self.len as u64, self.at(&self.scratch)?, self.scratch.len() as u64];
        let arguments = [&common, buffers].concat();
        // SAFETY: each caller lists the buffers that its peer takes, at this length.
        unsafe { self.bench.peer(name, &arguments) }
    }

    /// As `Bench::race`, for work that must have its input put back, untimed, before each run.
    fn in_place<T: Pod>(
        &self,
        input: &Buffer<T>,
        place: &mut Buffer<T>,
        mut ours: impl FnMut(&mut Buffer<T>) -> warpfit::Result<()>,
        theirs: impl Fn() -> Outcome,
    ) -> Times {
        // The peer follows a copy too, so that both find the GPU and its cache alike.
        let mut spare = self.gpu.allocate(input.len())?;
        self.bench.in_turn(|side| {
            self.gpu.copy(input, if side == 0 { &mut *place } else { &mut spare })?;
            self.bench.between_events(|| if side == 0 { Ok(ours(place)?) } else { theirs() })
        })
    }

    fn check_same<T: Pod>(&self, what: &str, a: &impl AsView<T>, b: &impl AsView<T>) -> Outcome {
        #[gpu_kernel]
        fn compare(a: &u32, b: &u32, differ: &[AtomicU32]) {
            if a != b {
                differ[0].store(1, warpfit::atomic::Ordering::Relaxed);
            }
        }
        let mut differ = self.gpu.zeros(1)?;
        compare(self.gpu, &a.view().cast()?, &b.view().cast()?, &mut differ)?;
        check(what, differ.to_vec()? == [0])
    }
}
