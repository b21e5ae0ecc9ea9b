//! Writes random kernels, runs them on a GPU and on the host, and shrinks those that differ.
//!
//! `scripts/fuzz` runs it, and `docs/testing.md` describes it.

mod case;
mod expression;
mod generate;
mod kernel;
mod programs;
mod shrink;
mod types;

use case::{Finding, Name};
use kernel::RandomKernel;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: scripts/fuzz COMMAND
  run SEED EXPRESSIONS            builds, runs and shrinks, on a machine with Rust and a GPU
  build SEED EXPRESSIONS FOLDER   builds programs for a GPU elsewhere to run
  show LOG                        shows the smallest kernels that differ, from what the programs printed
  shrink LOG FOLDER               builds smaller ones
  again LOG FOLDER                builds the same ones, to try a fix";

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    command(&Vec::from_iter(arguments.iter().map(String::as_str))).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn command(arguments: &[&str]) -> Outcome<ExitCode> {
    let batch = |seed: &str, expressions: &str| -> Outcome<_> {
        let (seed, expressions) = seed.parse().ok().zip(expressions.parse().ok()).ok_or(USAGE)?;
        Ok(case::batch(seed, expressions))
    };
    let findings = |log: &str| -> Outcome<_> {
        let log = std::fs::read(log).map_err(|error| format!("cannot read {log}: {error}"))?;
        Ok(Finding::smallest_in(&String::from_utf8_lossy(&log)))
    };
    let (cases, folder) = match *arguments {
        ["run", seed, expressions] => return Ok(show(&run(batch(seed, expressions)?)?)),
        ["show", log] => return Ok(show(&findings(log)?)),
        ["build", seed, expressions, folder] => (batch(seed, expressions)?, folder),
        ["shrink", log, folder] => {
            (findings(log)?.iter().flat_map(Finding::candidates).collect(), folder)
        }
        ["again", log, folder] => {
            (findings(log)?.into_iter().map(|found| (found.name, found.kernel)).collect(), folder)
        }
        _ => return Err(USAGE.into()),
    };
    build(&cases, folder.as_ref()).map(|_| ExitCode::SUCCESS)
}

fn work_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target").join("fuzz")
}

fn build(cases: &[(Name, RandomKernel)], folder: &Path) -> Outcome<Vec<PathBuf>> {
    let expressions: usize = cases.iter().map(|(_, kernel)| kernel.outputs.len()).sum();
    eprintln!("Building {expressions} expressions in {} kernels", cases.len());
    programs::build(cases, &work_folder(), folder)
}

fn run(cases: Vec<(Name, RandomKernel)>) -> Outcome<Vec<Finding>> {
    // Before a long build.
    warpfit::Device::cuda(0)?;
    let try_all = |cases: &[_]| programs::run(&build(cases, &work_folder().join("programs"))?);
    let mut log = try_all(&cases)?;
    let mut findings = Finding::smallest_in(&log);
    eprintln!("{} kernels differ", findings.len());
    while !findings.is_empty() {
        let more = try_all(&Vec::from_iter(findings.iter().flat_map(Finding::candidates)))?;
        findings = Finding::smallest_in(&more);
        log += &more;
    }
    Ok(Finding::smallest_in(&log))
}

fn show(findings: &[Finding]) -> ExitCode {
    findings.iter().for_each(|finding| println!("{}\n{}", finding.line, finding.kernel.source()));
    if findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
