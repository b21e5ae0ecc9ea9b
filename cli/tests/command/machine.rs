//! `doctor` and `cache`.

use crate::{assert_says, said, warpfit};
use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn doctor_passes_a_machine_that_builds_kernels() {
    let phrases =
        ["ok     toolchain", "ok     rust-src", "ok     cache", "driver", "ok     device"];
    assert_says(&mut warpfit(&["doctor"]), 0, &phrases);
}

#[test]
fn doctor_gives_the_remedy_for_each_fault() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    fs::write(&file, "").unwrap();
    for (variable, status, remedy) in [
        ("RUSTC", 1, "install Rust"),
        ("WARPFIT_RUST_SRC", 1, "rustup component add rust-src"),
        ("WARPFIT_CACHE_DIR", 1, "a folder that can be written"),
        ("WARPFIT_CACHE_MIB", 1, "in mebibytes"),
        ("WARPFIT_DEVICE", 1, "names no device"),
        ("WARPFIT_PTXAS", 0, "cuda-nvcc-tools"),
    ] {
        assert_says(warpfit(&["doctor"]).env(variable, &file), status, &[remedy]);
    }
}

/// `doctor`, in a folder whose programs come first on the `PATH`.
fn doctor_in(folder: &Path) -> Command {
    let mut command = warpfit(&["doctor"]);
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    command.current_dir(folder).env("PATH", path).env_remove("CUDARC_CUDA_VERSION");
    command
}

fn write_program(path: &Path, prints: &str) {
    // Through a shell, since a file that this process has open for writing cannot be run.
    let write = "printf '#!/bin/sh\\ncat \"$0.txt\"' >\"$0\" && chmod +x \"$0\"";
    assert!(Command::new("sh").args(["-c", write]).arg(path).status().unwrap().success());
    fs::write(path.with_extension("txt"), prints).unwrap();
}

#[test]
fn doctor_names_the_version_that_cudarc_builds_with() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let with = |version| {
        let mut command = doctor_in(folder);
        command.env("CUDARC_CUDA_VERSION", version);
        command
    };
    write_program(&folder.join("nvcc"), "Cuda compilation tools, release 12.4, V12.4.131");
    assert_says(&mut doctor_in(folder), 0, &["knows the `nvcc` of CUDA 12.4"]);
    write_program(&folder.join("nvcc"), "Cuda compilation tools, release 19.5, V19.5.1");
    assert_says(&mut doctor_in(folder), 1, &["CUDA 19.5", "set CUDARC_CUDA_VERSION=13000"]);
    assert_says(&mut with("13000"), 0, &["ok     cudarc"]);
    assert_says(&mut with("13.0"), 1, &["does not know CUDARC_CUDA_VERSION=13.0"]);

    let runtime = concat!(env!("CARGO_MANIFEST_DIR"), "/../runtime");
    let manifest = format!(
        "[package]\nname = 'app'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[dependencies]\n\
         warpfit = {{ path = {runtime:?} }}\n\
         cudarc = {{ version = '0.19', default-features = false, features = ['cuda-12080', 'dynamic-linking'] }}"
    );
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(format!("{runtime}/../Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    said(
        Command::new(env!("CARGO"))
            .args(["update", "--workspace", "--offline"])
            .current_dir(folder),
        0,
    );
    assert_says(&mut with("13000"), 1, &["`cuda-12080`", "CUDARC_CUDA_VERSION=12080"]);
    assert_says(&mut with("12080"), 0, &["do not start without the NVIDIA driver"]);
    assert_says(&mut doctor_in(folder), 0, &["this project turns on `cuda-12080`"]);
    fs::create_dir(folder.join(".cargo")).unwrap();
    fs::write(folder.join(".cargo/config.toml"), "env.CUDARC_CUDA_VERSION = '13000'").unwrap();
    assert_says(&mut doctor_in(folder), 1, &["is 13000", "CUDARC_CUDA_VERSION=12080"]);
}

#[test]
fn doctor_notes_a_rust_that_is_newer_than_the_tested_ones() {
    let folder = tempfile::tempdir().unwrap();
    let rustc = folder.path().join("rustc");
    write_program(
        &rustc,
        "release: 1.150.0\nhost: x86_64-unknown-linux-gnu\nLLVM version: 31.1.0\n",
    );
    // It has no `rust-src` either.
    let phrases = ["note   toolchain  this is Rust 1.150.0 with LLVM 31", "1.95"];
    assert_says(warpfit(&["doctor"]).env("RUSTC", rustc), 1, &phrases);
}

#[test]
fn the_cache_is_measured_and_only_its_own_files_are_cleaned() {
    let root = tempfile::tempdir().unwrap();
    let in_cache = |arguments| {
        let mut command = warpfit(arguments);
        command.env("WARPFIT_CACHE_DIR", root.path());
        command
    };
    let files = ["0123456789abcdef0123456789abcdef", "mine.rs"];
    let files = files.map(|name| root.path().join("kernels").join(name));
    fs::create_dir(root.path().join("kernels")).unwrap();
    files.iter().for_each(|file| fs::write(file, [0; 2048]).unwrap());

    assert_says(&mut in_cache(&["cache"]), 0, &[root.path().to_str().unwrap(), "holds 2.0 KiB"]);
    assert_says(&mut in_cache(&["cache", "clean"]), 0, &["removed 2.0 KiB"]);
    assert_eq!(files.map(|file| file.exists()), [false, true]);
    assert_says(&mut in_cache(&["cache"]), 0, &["holds 0 B"]);
}
