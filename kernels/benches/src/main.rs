//! Measures Warpfit beside its peers on a GPU, checks every result, and writes the tables.
//!
//! `scripts/bundle` builds it, and `bundle/run bench [SUITE...]` runs it.

mod accuracy;
mod attention;
mod chart;
mod classic;
mod cubecl;
mod halves;
mod harness;
mod launching;
mod limits;
mod matrices;
mod planner;
mod products;
mod raw;
mod runtime;
mod sequences;
mod strides;

use harness::{Bench, Outcome};
use std::path::PathBuf;
use std::process::ExitCode;

type Suite = (&'static str, fn(&mut Bench) -> Outcome);

const SUITES: &[Suite] = &[
    ("launching", launching::run),
    ("classic", classic::run),
    ("matrices", matrices::run),
    ("products", products::run),
    ("attention", attention::run),
    ("strides", strides::run),
    ("accuracy", accuracy::run),
    ("limits", limits::run),
    ("planner", planner::run),
    ("runtime", runtime::run),
    ("sequences", sequences::run),
    ("cubecl", cubecl::run),
];

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Outcome {
    let (mut peers, mut out, mut chosen) = (PathBuf::from("peers"), PathBuf::from("."), Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match (&*argument, SUITES.iter().find(|suite| suite.0 == argument)) {
            ("--peers", _) => peers = arguments.next().ok_or("--peers takes a folder")?.into(),
            ("--out", _) => out = arguments.next().ok_or("--out takes a folder")?.into(),
            (runtime::OPEN_ONLY, _) => return Ok(warpfit::Device::cuda(0).map(drop)?),
            (_, Some(suite)) => chosen.push(*suite),
            _ => {
                let names: Vec<_> = SUITES.iter().map(|suite| suite.0).collect();
                return Err(format!(
                    "usage: warpfit-bench [--peers DIR] [--out DIR] [{}]...",
                    names.join("|")
                )
                .into());
            }
        }
    }
    let mut bench = Bench::new(peers, out)?;
    let mut failed = Vec::new();
    for (name, suite) in if chosen.is_empty() { SUITES } else { &chosen } {
        let began = std::time::Instant::now();
        if let Err(error) = suite(&mut bench).and_then(|()| Ok(bench.gpu.trim()?)) {
            bench.note(format!("**{name} failed:** {error}"));
            failed.push(*name);
        }
        eprintln!("({name} took {:.0?})", began.elapsed());
        bench.save()?;
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", ")).into()) }
}
