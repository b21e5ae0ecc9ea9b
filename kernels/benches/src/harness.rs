//! Timing, peers, random data, and the tables.

use std::fmt::Display;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use warpfit::Pod;
use warpfit::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use warpfit::cudarc::driver::{CudaEvent, DevicePtr};
use warpfit::prelude::*;

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// There are as many runs as fill `LEAST_SECONDS`, within these limits.
const RUNS: usize = 15;
const MOST_RUNS: usize = 201;
const LEAST_SECONDS: f64 = 0.02;
/// Shorter work starts on an idle GPU, so that its time always includes the host's part. In a
/// queue, that would show or not as the host happened to keep up.
const SHORT_SECONDS: f64 = 1e-4;

/// The sizes at which algorithms are measured.
pub(crate) const LENS: [usize; 4] = [1 << 10, 1 << 16, 1 << 22, 1 << 28];

/// Our seconds, and the peer's.
pub(crate) type Times = Outcome<[f64; 2]>;

pub(crate) struct Bench {
    pub gpu: Device,
    pub peers: PathBuf,
    pub out: PathBuf,
    library: libloading::Library,
    report: String,
    /// For the chart.
    speeds: Vec<(String, f64)>,
}

impl Bench {
    pub(crate) fn new(peers: PathBuf, out: PathBuf) -> Outcome<Self> {
        // SAFETY: it is the library that `peers/Makefile` builds.
        let library = unsafe { libloading::Library::new(peers.join("libpeers.so")) }?;
        let mut bench = Self {
            gpu: Device::cuda(0)?,
            peers,
            out,
            library,
            report: String::new(),
            speeds: Vec::new(),
        };
        bench.note(format!("Measured on {}.", bench.gpu));
        Ok(bench)
    }

    /// Something that calls a function of the peers' library, on the default stream.
    ///
    /// # Safety
    ///
    /// The arguments are what it takes, and the memory that they name outlives its work.
    pub(crate) unsafe fn peer(
        &self,
        name: &str,
        arguments: &[u64],
    ) -> Outcome<impl Fn() -> Outcome + use<'_>> {
        let (stream, name, arguments) =
            (self.gpu.cuda_stream()?.cu_stream(), name.to_owned(), arguments.to_vec());
        // SAFETY: every peer has this signature.
        let function = unsafe {
            self.library.get::<unsafe extern "C" fn(*mut (), *const u64) -> i32>(&*name)
        }?;
        // SAFETY: by this function's contract.
        Ok(move || match unsafe { function(stream.cast(), arguments.as_ptr()) } {
            0 => Ok(()),
            code => Err(format!("the peer `{name}` failed with code {code}").into()),
        })
    }

    /// What one of the peers' scripts prints.
    pub(crate) fn python(
        &self,
        script: &str,
        arguments: impl Iterator<Item = String>,
    ) -> Outcome<String> {
        let mut python = Command::new("python3");
        let output = python
            .arg(self.peers.join(script))
            .args(arguments)
            .stderr(Stdio::inherit())
            .output()?;
        check(script, output.status.success())?;
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Where a view lies, for a peer that runs on the default stream.
    pub(crate) fn address<T: Pod>(&self, view: &impl AsView<T>) -> Outcome<u64> {
        let stream = self.gpu.cuda_stream()?;
        Ok(self.gpu.export(view)?.device_ptr(&stream).0)
    }

    /// The device's time for `work` in seconds.
    pub(crate) fn time(&self, mut work: impl FnMut() -> Outcome) -> Outcome<f64> {
        self.in_turn(|_| self.between_events(&mut work)).map(|[time]| time)
    }

    pub(crate) fn race(
        &self,
        mut ours: impl FnMut() -> warpfit::Result<()>,
        theirs: impl Fn() -> Outcome,
    ) -> Times {
        self.in_turn(|side| self.between_events(|| if side == 0 { Ok(ours()?) } else { theirs() }))
    }

    /// The median seconds of each side, after four runs to warm up. The sides take turns.
    pub(crate) fn in_turn<const SIDES: usize>(
        &self,
        mut run: impl FnMut(usize) -> Outcome<[CudaEvent; 2]>,
    ) -> Outcome<[f64; SIDES]> {
        let mut measure = |count: usize, is_short: bool| -> Outcome<Vec<f64>> {
            let events = (0..count * SIDES).map(|turn| {
                if is_short {
                    self.gpu.sync()?;
                }
                run(turn % SIDES)
            });
            let events = events.collect::<Outcome<Vec<_>>>()?;
            self.gpu.sync()?;
            events.iter().map(|[start, end]| Ok(f64::from(start.elapsed_ms(end)?) / 1e3)).collect()
        };
        measure(1, false)?;
        let rough = measure(3, true)?.into_iter().fold(f64::MAX, f64::min);
        let runs = ((LEAST_SECONDS / rough) as usize).clamp(RUNS, MOST_RUNS) | 1;
        let times = measure(runs, rough < SHORT_SECONDS)?;
        Ok(std::array::from_fn(|side| {
            median(times[side..].iter().step_by(SIDES).copied().collect())
        }))
    }

    /// Plain events, as the peers in Python use. Warpfit's own also wake a sleeping thread.
    pub(crate) fn between_events(&self, work: impl FnOnce() -> Outcome) -> Outcome<[CudaEvent; 2]> {
        let stream = self.gpu.cuda_stream()?;
        let event = || stream.context().new_event(Some(CU_EVENT_DEFAULT));
        let [start, end] = [event()?, event()?];
        start.record(&stream)?;
        work()?;
        end.record(&stream)?;
        Ok([start, end])
    }

    /// Floats between -1 and 1.
    pub(crate) fn random(&self, seed: u64, len: usize) -> Outcome<Buffer<f32>> {
        let mut values = self.gpu.allocate(len)?;
        randomise(&self.gpu, seed, &mut values)?;
        Ok(values)
    }

    /// Fails unless all values are within `tolerance` of each other, or that share of the larger.
    pub(crate) fn check_close(
        &self,
        what: &str,
        ours: &impl AsView<f32>,
        theirs: &impl AsView<f32>,
        tolerance: f32,
    ) -> Outcome {
        let mut wrong = self.gpu.zeros(1)?;
        count_apart(&self.gpu, tolerance, ours, theirs, &mut wrong)?;
        check(what, wrong.to_vec()? == [0])
    }

    pub(crate) fn note(&mut self, text: impl Display) {
        self.line(format!("\n{text}"));
    }

    pub(crate) fn table(&mut self, title: &str, columns: &[&str]) {
        self.note(format!(
            "### {title}\n\n| {} |\n{}|",
            columns.join(" | "),
            "|---".repeat(columns.len())
        ));
    }

    pub(crate) fn row(&mut self, cells: &[&dyn Display]) {
        self.line(format!(
            "| {} |",
            cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | ")
        ));
    }

    pub(crate) fn table_of_algorithms(&mut self, title: &str) {
        let sizes = ["2^10", "2^16", "2^22", "2^28", "Warpfit at 2^28", "Peer at 2^28"];
        self.table(title, &[&["Algorithm", "Peer"], &sizes[..]].concat());
    }

    /// A row of that table, from both sides' times at each size. `rate` words one at the largest.
    pub(crate) fn algorithm(
        &mut self,
        name: &str,
        peer: &str,
        times: &[[f64; 2]],
        rate: impl Fn(f64) -> String,
    ) {
        let [a, b, c, d] = std::array::from_fn(|at| ratio(times[at][1] / times[at][0]));
        let [ours, theirs] = times[3];
        self.row(&[&name, &peer, &a, &b, &c, &d, &rate(ours), &rate(theirs)]);
        self.speeds.push((format!("{name} ({peer})"), theirs / ours));
    }

    fn line(&mut self, line: String) {
        println!("{line}");
        self.report += &(line + "\n");
    }

    pub(crate) fn save(&self) -> Outcome {
        if !self.speeds.is_empty() {
            std::fs::write(self.out.join("algorithms.svg"), crate::chart::bars(&self.speeds))?;
        }
        Ok(std::fs::write(self.out.join("benchmarks.md"), &self.report)?)
    }
}

pub(crate) fn check(what: &str, is_right: bool) -> Outcome {
    if is_right { Ok(()) } else { Err(format!("wrong result: {what}").into()) }
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub(crate) fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

pub(crate) fn ratio(value: f64) -> String {
    format!("{value:.3}x")
}

/// The finishing step of SplitMix64.
pub(crate) fn scramble(seed: u64) -> u64 {
    let bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[gpu_kernel]
fn randomise(#[index] i: usize, seed: u64, x: &mut f32) {
    *x = scramble((seed << 40).wrapping_add(i as u64)) as i32 as f32 / (1u32 << 31) as f32;
}

#[gpu_kernel]
fn count_apart(tolerance: f32, a: &f32, b: &f32, wrong: &[AtomicU32]) {
    let is_close = (a - b).abs() <= tolerance * a.abs().max(b.abs()).max(1.0);
    if !is_close {
        wrong[0].store(1, warpfit::atomic::Ordering::Relaxed);
    }
}
