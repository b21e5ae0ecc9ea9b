//! One program written with Warpfit and with CubeCL, from `../cubecl/`.

use crate::harness::{Bench, Outcome, check, median, ratio};
use std::process::{Command, Stdio};

const PROGRAMS: [&str; 2] = ["with-warpfit", "with-cubecl"];
const STARTS: usize = 5;

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    if !PROGRAMS.iter().all(|program| bench.peers.join(program).exists()) {
        bench.note("CubeCL was not measured: `scripts/bench-cubecl` adds it to the bundle.");
        return Ok(());
    }
    bench.table("Beside CubeCL", &["", "Warpfit", "CubeCL", "Speed"]);
    let ([our_large, our_small, our_call], [large, small, call]) =
        (seconds(bench, PROGRAMS[0], "steady")?, seconds(bench, PROGRAMS[1], "steady")?);
    let mut firsts = [Vec::new(), Vec::new()];
    for turn in 0..2 * STARTS {
        firsts[turn % 2].extend(seconds::<1>(bench, PROGRAMS[turn % 2], "first")?);
    }

    let mut row = |name: &str, [ours, theirs]: [f64; 2], show: fn(f64) -> String| {
        bench.row(&[&name, &show(ours), &show(theirs), &ratio(theirs / ours)]);
    };
    let microseconds = |time| format!("{:.2} µs", time * 1e6);
    row("saxpy on 2^28 floats", [our_large, large], |time| {
        format!("{:.0} GB/s", 12.0 * f64::from(1 << 28) / time / 1e9)
    });
    row("A small launch, until it has run", [our_small, small], microseconds);
    row("The same, until its call returns", [our_call, call], microseconds);
    row("From `main` to the first result", firsts.map(median), |time| format!("{time:.2} s"));
    Ok(())
}

fn seconds<const N: usize>(bench: &Bench, program: &str, what: &str) -> Outcome<[f64; N]> {
    let mut command = Command::new(bench.peers.join(program));
    // As on a user's first run, when the driver has compiled nothing yet.
    command.arg(what).env("CUDA_CACHE_DISABLE", "1").stderr(Stdio::inherit());
    let output = command.output()?;
    check(program, output.status.success())?;
    let text = String::from_utf8(output.stdout)?;
    let times = text.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    Ok(times[..].try_into()?)
}
