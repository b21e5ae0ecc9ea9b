//! Cargo's other commands, and a machine that is not set up.

use crate::project::{Project, checkout, kept, manifest, succeed, warpfit};
use crate::{assert_has, front_page};
use std::process::Command;

/// Clean under every lint, so that a warning can only be about the expansion.
const LIBRARY: &str = "
//! Kernels.
#![forbid(unsafe_code)]
#![warn(missing_docs, unreachable_pub, unused_qualifications, rust_2018_idioms)]
use warpfit::prelude::*;

/// A gain.
#[derive(Clone, Copy, DeviceCopy)]
pub struct Gain {
    factor: f32,
}

/// Scales each element.
///
/// # Errors
///
/// If the launch is refused.
#[gpu_kernel(requires(src.len() == dst.len()))]
pub fn scale(#[index] i: usize, gain: Gain, src: &[f32], dst: &mut f32) {
    *dst = gain.factor * src[i];
}

/// Doubles each element.
///
/// # Errors
///
/// If the launch is refused.
#[gpu_kernel(instances(T = [f32, u32]))]
pub fn double<T: Copy + core::ops::Add<Output = T>>(x: &mut T) {
    *x = *x + *x;
}

/// Reverses each block.
///
/// # Errors
///
/// If the launch is refused.
#[gpu_kernel(block = 64)]
pub fn reverse(block: ThreadBlock<'_>, x: Option<&mut u32>, #[shared] tile: Shared<'_, [u32; 64]>) {
    tile[block.rank()].set(x.as_deref().copied().unwrap_or(0));
    block.sync();
    if let Some(x) = x {
        *x = tile[63 - block.rank()].get();
    }
}
";

#[test]
fn check_and_clippy_compile_the_kernels_and_find_no_fault() {
    let project = Project::new("linted");
    project.write("src/lib.rs", LIBRARY);
    project.run("check");
    assert_eq!(project.cached("kernels").len(), 3);
    project.run("clippy -- -D warnings -D clippy::pedantic");
    project.write("src/main.rs", &front_page());
    project.run("clippy -- -D warnings");
}

fn without_rust_src(project: &Project, arguments: &str) -> Command {
    let mut cargo = project.cargo(arguments);
    cargo
        .env("WARPFIT_RUST_SRC", project.path("src"))
        .env("WARPFIT_CACHE_DIR", project.path("cache"));
    cargo
}

#[test]
fn missing_rust_src_is_one_error_with_the_remedy() {
    let project = Project::new("sourceless");
    project.write("src/main.rs", &front_page());
    let output = without_rust_src(&project, "build").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_has(&said, "due to 1 previous error\n");
    assert_has(&said, "rustup component add rust-src");
    assert_has(&project.run("run"), "it ran");
}

#[test]
fn documentation_shows_the_wrapper_and_needs_no_rust_src() {
    let project = Project::new("manual");
    project.write("src/lib.rs", LIBRARY);
    succeed(without_rust_src(&project, "doc --no-deps").env("RUSTDOCFLAGS", "-Dwarnings"));
    let page = std::fs::read_to_string(kept("target/doc/manual/fn.scale.html")).unwrap();
    assert_has(&page, "Scales each element.");
    assert_has(&page, "AsElementsMut");
}

#[test]
fn a_check_needs_no_rust_src_and_compiles_neither_a_dependencys_kernels_nor_any_for_docs() {
    let project = Project::with_manifest(&manifest(
        "checked",
        2024,
        &format!("{}\nown.path = 'own'", warpfit()),
    ));
    project.write("own/Cargo.toml", &manifest("own", 2024, &warpfit()));
    project.write("own/src/lib.rs", LIBRARY);
    project.write("src/lib.rs", LIBRARY);
    project.write("src/bin/program.rs", "fn main() {}");
    project.run("doc --no-deps");
    project.run("check --bin program");
    assert_eq!(project.cached("kernels").len(), 0);
    project.write("src/bin/program.rs", &front_page());
    succeed(&mut without_rust_src(&project, "check"));
}

#[test]
fn where_no_ptx_can_be_made_kernels_run_on_the_cpu_and_a_gpu_says_why_not() {
    let project = Project::new("portable");
    for file in ["src/lib.rs", "src/main.rs"] {
        let fixture = checkout().join("tests/fixtures/portable").join(file);
        project.write(file, &std::fs::read_to_string(fixture).unwrap());
    }
    let mut cargo = without_rust_src(&project, "run");
    let said = succeed(cargo.env("__WARPFIT_PLATFORM", "macos").env_remove("WARPFIT_DEVICE"));
    for part in [
        "0 kernels have PTX",
        "best device is CPU",
        "it was built on macos",
        "only on the thread that recorded it",
    ] {
        assert_has(&said, part);
    }
}

/// The number of bytes depends on the version of `ptxas`, so this is no snapshot.
#[test]
fn spills_can_be_denied() {
    let project = Project::new("spills");
    project.write(
        "src/lib.rs",
        "
use warpfit::prelude::*;

#[gpu_kernel(block = 32, domain = 32, max_registers = 24, deny(spills))]
fn reverse(block: ThreadBlock, x: Scatter<[u32; 64]>) {
    let own = x[block.rank()].get();
    block.sync();
    x[31 - block.rank()].set(own);
}
",
    );
    let ptxas = std::env::var_os("WARPFIT_PTXAS").map(|path| ("WARPFIT_PTXAS", path));
    let output = project.cargo("check").envs(ptxas).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success(), "{said}");
    assert_has(&said, "`reverse` spills ");
    assert_has(&said, "bytes a thread on sm_70, which it denies");
}
