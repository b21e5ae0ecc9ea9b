//! Builds kernels into programs, as a user's packages would be built, and runs them.

use crate::Outcome;
use crate::case::Name;
use crate::kernel::RandomKernel;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Small programs build side by side, and a GPU machine runs them so too.
const KERNELS_IN_A_PROGRAM: usize = 80;

const IMPORTS: &str = "use std::num::NonZero;
use std::sync::atomic::{self, Ordering::*};
use warpfit::{Bf16, F16, prelude::*};
";

/// The programs' host code is not optimised, so the reference shares no optimiser with the GPU's
/// code. Overflow checks change that code, so one of the two packages has them.
const WORKSPACE: &str = "[workspace]
members = ['checked', 'unchecked']
resolver = '3'
[profile.dev]
debug = false
incremental = false
panic = 'abort'
strip = true
[profile.dev.build-override]
opt-level = 1
[profile.dev.package.unchecked]
debug-assertions = false
overflow-checks = false
[profile.dev.package.warpfit-fuzz]
opt-level = 2
";

/// Builds in `work`, and adds the programs to `out`.
pub(crate) fn build(
    cases: &[(Name, RandomKernel)],
    work: &Path,
    out: &Path,
) -> Outcome<Vec<PathBuf>> {
    let (fuzz, mut programs) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    fs::create_dir_all(work)?;
    fs::write(work.join("Cargo.toml"), WORKSPACE)?;
    fs::copy(fuzz.with_file_name("Cargo.lock"), work.join("Cargo.lock"))?;
    for (package, is_checked) in [("checked", true), ("unchecked", false)] {
        let sources = work.join(package).join("src/bin");
        let _ = fs::remove_dir_all(&sources);
        fs::create_dir_all(&sources)?;
        fs::write(sources.with_file_name("lib.rs"), "")?;
        let manifest = format!(
            "[package]\nname = '{package}'\nedition = '2024'\n\
             [dependencies]\nwarpfit.path = {:?}\nwarpfit-fuzz.path = {fuzz:?}\n",
            fuzz.with_file_name("runtime")
        );
        fs::write(work.join(package).join("Cargo.toml"), manifest)?;
        let own =
            Vec::from_iter(cases.iter().filter(|(name, _)| (name.number % 4 == 0) == is_checked));
        for (number, cases) in own.chunks(KERNELS_IN_A_PROGRAM).enumerate() {
            let name = format!("{package}-{number}");
            fs::write(sources.join(&name).with_extension("rs"), program(cases))?;
            programs.push(name);
        }
    }
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--quiet", "--offline", "--keep-going", "--target-dir", "target"]);
    if !cargo.current_dir(work).status()?.success() {
        return Err(format!("the kernels in {} do not build", work.display()).into());
    }
    fs::create_dir_all(out)?;
    let copy = |name: &String| {
        fs::copy(work.join("target/debug").join(name), out.join(name))?;
        Ok(out.join(name))
    };
    programs.iter().map(copy).collect()
}

fn program(cases: &[&(Name, RandomKernel)]) -> String {
    let module = |(at, (name, kernel)): (usize, &&(Name, RandomKernel))| {
        format!(
            "mod case{at} {{\n{IMPORTS}{}{}}}\n",
            kernel.source(),
            kernel.trial(&name.to_string())
        )
    };
    let modules: String = cases.iter().enumerate().map(module).collect();
    let list: String = (0..cases.len()).map(|at| format!("case{at}::CASE, ")).collect();
    format!(
        "#![allow(warnings, arithmetic_overflow, unconditional_panic)]\n{modules}\
         fn main() -> std::process::ExitCode {{ warpfit_fuzz::run(&[{list}]) }}\n"
    )
}

/// What the programs print. One that does not get to its end is an error.
pub(crate) fn run(programs: &[PathBuf]) -> Outcome<String> {
    let mut log = String::new();
    for together in programs.chunks(std::thread::available_parallelism()?.get()) {
        let started =
            together.iter().map(|program| Command::new(program).stdout(Stdio::piped()).spawn());
        for (program, child) in together.iter().zip(Vec::from_iter(started)) {
            let output = child?.wait_with_output()?;
            log += &String::from_utf8_lossy(&output.stdout);
            if !matches!(output.status.code(), Some(0 | 1)) {
                return Err(format!("{log}{} failed ({})", program.display(), output.status).into());
            }
        }
    }
    Ok(log)
}
