//! `inspect`, on the kernels in this test program.

use crate::{assert_says, said, warpfit};
use serde_json::{Value, json};
use std::process::Command;
use tempfile::NamedTempFile;
use warpfit::prelude::*;

#[gpu_kernel]
fn saxpy(a: f32, x: &f32, y: &mut f32) {
    *y += a * x;
}

#[gpu_kernel(targets(sm_61, sm_80), block = 96)]
fn two_targets(x: &mut u32) {
    *x = 1;
}

#[gpu_kernel(targets(sm_90))]
fn with_a_stack(picks: &[u32], x: &mut u32) {
    let mut counts = [0u32; 64];
    picks.iter().for_each(|&pick| counts[pick as usize % 64] ^= pick);
    *x = counts[*x as usize % 64];
}

fn inspect(arguments: &[&str]) -> Command {
    let mut command = warpfit(&["inspect"]);
    command.arg(std::env::current_exe().unwrap()).args(arguments);
    command
}

/// A copy of this program, changed from the start of `saxpy`'s module on.
fn changed(change: impl Fn(&mut Vec<u8>, usize)) -> NamedTempFile {
    let mut bytes = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let header = format!("{} saxpy\n.version", std::hint::black_box(1));
    let at = memchr::memmem::find(&bytes, header.as_bytes()).unwrap();
    change(&mut bytes, at);
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

// This also keeps the linker from dropping the kernels.
#[test]
fn the_ptx_is_what_a_launch_would_load() {
    let gpu = Device::cpu().unwrap();
    let (x, mut y) = (gpu.zeros(8).unwrap(), gpu.zeros(8).unwrap());
    let (picks, mut out) = (gpu.zeros(8).unwrap(), gpu.zeros(8).unwrap());
    let printed = said(&mut inspect(&["--ptx"]), 0);
    for report in [
        gpu.explain(|on| saxpy(on, 2.0, &x, &mut y)),
        gpu.explain(|on| two_targets(on, &mut out)),
        gpu.explain(|on| with_a_stack(on, &picks, &mut out)),
    ] {
        let lines: Vec<_> = report.unwrap().ptx.lines().collect();
        assert!(printed.contains(&lines[1..lines.len() - 1].join("\n")));
    }
}

#[test]
fn the_table_has_each_entry_and_generation() {
    let phrases = ["entry saxpy\n", "entry saxpy_wide\n", "sm_120", "100% at 1024 threads"];
    assert_says(&mut inspect(&["--kernel", "saxpy"]), 0, &phrases);
    let phrases =
        ["older than the kernel's target", "module for sm_80", "not counted", "2 modules"];
    assert_says(inspect(&["--kernel", "two"]).env("WARPFIT_PTXAS", "/no/ptxas"), 0, &phrases);
}

#[test]
fn json_has_the_figures() {
    let printed = said(&mut inspect(&["--json", "--kernel", "two"]), 0);
    let printed: Value = serde_json::from_str(&printed).unwrap();
    let module = &printed["modules"][0];
    assert_eq!([&module["kernel"], &module["target"]], [&json!("two_targets"), &json!(61)]);
    let generations = module["entries"][0]["generations"].as_array().unwrap();
    let on = |sm: u32| &generations.iter().find(|gpu| gpu["capability"] == sm).unwrap()["usage"];
    assert!(on(60).is_null() && on(80).is_null() && on(75)["registers"].as_u64() > Some(0));
    // A T4 holds 32 warps, so ten blocks of three.
    assert_eq!([&on(75)["largest_block"], &on(75)["occupancy"]], [&json!(96), &json!(30.0 / 32.0)]);
}

#[test]
fn a_program_from_before_summaries_is_read_alike() {
    let [with, without] = [b'w', b'-'].map(|letter| {
        let copy = changed(|bytes, _| {
            let summaries = Vec::from_iter(memchr::memmem::find_iter(bytes, b"warpfit-summary ["));
            assert!(summaries.len() >= 4);
            summaries.into_iter().for_each(|at| bytes[at] = letter);
        });
        let path = copy.path().to_str().unwrap();
        said(warpfit(&["inspect", "--json", path]).env("WARPFIT_PTXAS", "/no/ptxas"), 0)
            .replace(path, "")
    });
    assert_eq!(with, without);
}

#[test]
fn a_required_generation_gates() {
    assert_says(&mut inspect(&["-q", "--require", "sm_90"]), 0, &["4 modules"]);
    assert_says(
        &mut inspect(&["-q", "--require", "sm_61,sm_90", "--kernel", "two"]),
        0,
        &["2 modules"],
    );
    let phrases = ["1 failure", "`with_a_stack`", "needs sm_90", "targets(sm_75)"];
    assert_says(&mut inspect(&["-q", "--require", "sm_75"]), 1, &phrases);
    assert_says(&mut inspect(&["--require", "sm_13"]), 2, &["the generations are sm_60"]);
}

#[test]
fn denied_local_memory_gates() {
    let deny = |what| inspect(&["-q", "--require", "sm_90", "--deny", what]);
    assert_says(&mut deny("spills"), 0, &["4 modules"]);
    assert_says(&mut deny("local-memory"), 1, &["`with_a_stack` has 256 bytes of local memory"]);
    assert_says(deny("spills").env("WARPFIT_PTXAS", "/no/ptxas"), 2, &["cannot run `/no/ptxas`"]);
}

#[test]
fn each_module_is_assembled_once_for_each_generation_that_it_allows() {
    let copy = changed(|_, _| {});
    let mut command = inspect(&["-q", "--assemble", "sm_75,sm_120"]);
    assert_says(command.arg(copy.path()), 0, &["4 modules, 6 runs of the assembler"]);
}

#[test]
fn bad_ptx_fails_every_check_that_reads_it() {
    let copy = changed(|bytes, start| {
        let at = start + memchr::memmem::find(&bytes[start..], b"fma.rn").unwrap();
        bytes[at] = b'x';
    });
    let check =
        |option| warpfit(&["inspect", "-q", option, "sm_90", copy.path().to_str().unwrap()]);
    assert_says(&mut check("--assemble"), 1, &["`saxpy`", "does not assemble for sm_90", "xma"]);
    assert_says(&mut check("--require"), 1, &["`saxpy`", "refused by the ptxas"]);
}

#[test]
fn a_file_that_is_not_such_a_program_is_told_apart() {
    let (cut, newer) =
        (changed(|bytes, at| bytes.truncate(at + 200)), changed(|bytes, at| bytes[at] = b'2'));
    let (empty, without) = (NamedTempFile::new().unwrap(), env!("CARGO_BIN_EXE_warpfit"));
    for (file, message) in [
        (cut.path(), "is damaged"),
        (newer.path(), "newer Warpfit"),
        (empty.path(), "is not a Linux program"),
        ("Cargo.toml".as_ref(), "is not a Linux program"),
        ("src".as_ref(), "is not a Linux program"),
        ("missing".as_ref(), "cannot read missing"),
        (without.as_ref(), "holds no Warpfit kernels"),
    ] {
        assert_says(warpfit(&["inspect"]).arg(file), 2, &[message]);
    }
    assert_says(&mut inspect(&["-q", "--skip-empty", without]), 0, &["4 modules"]);
    assert_says(&mut warpfit(&["inspect", "--skip-empty", without]), 2, &["none of the programs"]);
    assert_says(&mut inspect(&["--kernel", "absent"]), 2, &["no kernel has `absent`"]);
}
