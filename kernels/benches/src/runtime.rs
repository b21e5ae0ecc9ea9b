//! Memory under pressure, long loops, and opening a GPU that is full.

use crate::harness::{Bench, Outcome, check, median, ratio};
use std::time::Instant;
use warpfit::Target;
use warpfit::cudarc::driver::sys;
use warpfit::prelude::*;

/// The argument with which the program only opens the GPU.
pub(crate) const OPEN_ONLY: &str = "--open-only";

const MIB: usize = 1 << 20;

#[gpu_kernel]
fn add_one(x: &mut u32) {
    *x += 1;
}

#[gpu_kernel]
fn find_others(tag: u32, x: &u32, wrong: &[AtomicU32]) {
    if *x != tag {
        wrong[0].store(1, warpfit::atomic::Ordering::Relaxed);
    }
}

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    bench.table("The runtime", &["", "Warpfit", "Peer"]);
    cached_allocation(bench)?;
    long_loops(bench)?;
    every_second_one_freed(bench)?;
    random_allocations(bench)?;
    full_device(bench)
}

/// Makes buffers of 2^`least` to 2^`most` bytes until one fails, and drops every second one. Gives the
/// rest, and 90% of the bytes that were dropped.
fn fill_and_thin_out<T>(
    (least, most): (f64, f64),
    mut allocate: impl FnMut(usize, u32) -> Option<T>,
) -> (Vec<(u32, T)>, usize) {
    let mut random = fastrand::Rng::with_seed(3);
    let next = |tag| {
        let bytes = (least + (most - least) * random.f64()).exp2() as usize;
        Some((tag, bytes, allocate(bytes, tag)?))
    };
    let (live, dropped): (Vec<_>, Vec<_>) =
        (0..).map_while(next).partition(|(tag, ..)| tag % 2 == 0);
    let freed: usize = dropped.iter().map(|(_, bytes, _)| bytes).sum();
    (live.into_iter().map(|(tag, _, buffer)| (tag, buffer)).collect(), freed / 10 * 9)
}

fn every_second_one_freed(bench: &mut Bench) -> Outcome {
    let (gpu, stream) = (bench.gpu.clone(), bench.gpu.cuda_stream()?);
    let mut wrong = gpu.zeros(1)?;
    find_others(&gpu, 0, &gpu.zeros(1)?, &mut wrong)?;
    gpu.trim()?;
    // One buffer takes most of the card, so that filling the rest is quick.
    let _ballast =
        gpu.allocate::<u8>((gpu.memory_stats()?.free as usize).saturating_sub(8192 * MIB))?;
    for (name, sizes) in [
        ("1 MiB", (20.0, 20.0)),
        ("4 KiB to 1 MiB", (12.0, 20.0)),
        ("4 KiB to 16 MiB", (12.0, 24.0)),
        ("2 MiB", (21.0, 21.0)),
        ("256 MiB", (28.0, 28.0)),
    ] {
        let (ours, request) =
            fill_and_thin_out(sizes, |bytes, tag| gpu.filled(bytes / 4, tag).ok());
        let began = Instant::now();
        let large = gpu.allocate::<u8>(request)?;
        let our_result = format!("succeeds in {:.0?}", began.elapsed());
        ours.iter().try_for_each(|(tag, buffer)| find_others(&gpu, *tag, buffer, &mut wrong))?;
        check("the moved buffers' contents", wrong.to_vec()? == [0])?;
        drop((ours, large));
        gpu.trim()?;

        // SAFETY: nothing reads the memory.
        let allocate = |bytes| unsafe { stream.alloc::<u8>(bytes) }.ok();
        let (theirs, request) = fill_and_thin_out(sizes, |bytes, _| allocate(bytes));
        stream.synchronize()?;
        let their_result =
            if allocate(request).is_some() { "cudarc succeeds" } else { "cudarc fails" };
        drop(theirs);
        stream.synchronize()?;
        let name =
            format!("Fill 8 GiB with buffers of {name}, free every second, ask for 90% of that");
        bench.row(&[&name, &our_result, &their_result]);
    }
    Ok(())
}

fn random_allocations(bench: &mut Bench) -> Outcome {
    const COUNT: u32 = 100_000;
    let (gpu, mut random) = (bench.gpu.clone(), fastrand::Rng::with_seed(1));
    gpu.trim()?;
    let (budget, mut wrong) = (gpu.memory_stats()?.free as usize / 100 * 85, gpu.zeros(1)?);
    let (mut live, mut live_bytes, began) = (Vec::<(u32, Buffer<u32>)>::new(), 0, Instant::now());
    for tag in 0..COUNT {
        let len = (256.0 * (20.0 * random.f64()).exp2()) as usize;
        while live_bytes + 4 * len > budget {
            let (tag, buffer) = live.swap_remove(random.usize(..live.len()));
            find_others(&gpu, tag, &buffer, &mut wrong)?;
            live_bytes -= 4 * buffer.len();
        }
        live.push((tag, gpu.filled(len, tag)?));
        live_bytes += 4 * len;
    }
    live.into_iter().try_for_each(|(tag, buffer)| find_others(&gpu, tag, &buffer, &mut wrong))?;
    check("the buffers' contents", wrong.to_vec()? == [0])?;
    let name = format!("{COUNT} allocations of 1 KiB to 1 GiB, up to {} GiB live", budget >> 30);
    bench.row(&[&name, &format!("no failure, contents intact, in {:.0?}", began.elapsed()), &""]);
    Ok(())
}

fn cached_allocation(bench: &mut Bench) -> Outcome {
    const BATCH: u32 = 1000;
    let (gpu, stream) = (bench.gpu.clone(), bench.gpu.cuda_stream()?.cu_stream());
    let time = |once: &dyn Fn() -> Outcome| -> Outcome<f64> {
        let batch = |_| {
            let began = Instant::now();
            (0..BATCH)
                .try_for_each(|_| once())
                .map(|()| began.elapsed().as_secs_f64() * 1e9 / f64::from(BATCH))
        };
        Ok(median((0..101).map(batch).collect::<Outcome<_>>()?))
    };
    let ours = time(&|| Ok(gpu.allocate::<u8>(4 * MIB).map(drop)?))?;
    let theirs = time(&|| {
        let mut address = 0;
        // SAFETY: the stream is alive, and the block is freed once.
        Ok(unsafe {
            sys::cuMemAllocAsync(&mut address, 4 * MIB, stream)
                .result()
                .and_then(|()| sys::cuMemFreeAsync(address, stream).result())
        }?)
    })?;
    let name = "A cached allocation and its free, against `cuMemAllocAsync` and `cuMemFreeAsync`";
    bench.row(&[
        &name,
        &format!("{ours:.0} ns, {} as fast", ratio(theirs / ours)),
        &format!("{theirs:.0} ns"),
    ]);
    Ok(gpu.sync()?)
}

fn resident_bytes() -> Outcome<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}

fn long_loops(bench: &mut Bench) -> Outcome {
    const STEPS: u32 = 100_000;
    const WARM_UP: u32 = 1000;
    let gpu = bench.gpu.clone();
    let mut x = gpu.zeros(1024)?;
    let step = |on: &dyn Target, x: &mut Buffer<u32>| (0..30).try_for_each(|_| add_one(on, x));
    let graph = gpu.record(|on| step(on, &mut x))?;
    let mut measure = |name: &str,
                       steps: u32,
                       step: &dyn Fn(&mut Buffer<u32>) -> warpfit::Result<()>|
     -> Outcome<f64> {
        gpu.fill(&mut x, 0)?;
        (0..WARM_UP).try_for_each(|_| step(&mut x))?;
        gpu.sync()?;
        let (before, began) = (resident_bytes()?, Instant::now());
        (0..steps).try_for_each(|_| step(&mut x))?;
        let growth = (resident_bytes()? - before) / MIB as f64;
        check(name, x.to_vec()? == [30 * (WARM_UP + steps); 1024])?;
        let time = began.elapsed().as_secs_f64() * 1e6 / f64::from(steps);
        bench.row(&[
            &format!("30 kernels, {steps} steps, {name}"),
            &format!("{time:.1} µs a step; host memory grows {growth:.2} MiB"),
            &"",
        ]);
        Ok(time)
    };
    let plain = measure("plain launches", STEPS, &|x| step(&gpu, x))?;
    measure("with an event for each launch", STEPS, &|x| {
        (0..30).try_for_each(|_| add_one(&gpu, x).and_then(|()| gpu.event().map(drop)))
    })?;
    let replayed = measure("as a graph", 10 * STEPS, &|_| graph.launch(&gpu))?;
    bench.row(&[
        &"The graph against plain launches",
        &format!("{} as fast", ratio(plain / replayed)),
        &"",
    ]);
    Ok(())
}

fn full_device(bench: &mut Bench) -> Outcome {
    let open = || std::process::Command::new(std::env::current_exe()?).arg(OPEN_ONLY).output();
    let fill = |bytes| Vec::from_iter(std::iter::from_fn(|| bench.gpu.allocate::<u8>(bytes).ok()));
    let held = [1024 * MIB, 16 * MIB].map(fill);
    let said = String::from_utf8(open()?.stderr)?;
    drop(held);
    bench.gpu.trim()?;
    bench.row(&[
        &"Opening the GPU while another process holds its memory",
        &said.trim().replace("\n ", ";"),
        &"",
    ]);
    check("the error for a full GPU", said.contains("too little free memory for a context"))?;
    check("opening it once the memory is freed", open()?.status.success())?;
    bench.row(&[&"Opening it once that is freed", &"succeeds", &""]);
    Ok(())
}
