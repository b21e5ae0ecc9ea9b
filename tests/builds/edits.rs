//! A kernel is never stale, and is compiled again only when it must be.

use crate::project::{Project, manifest, warpfit};
use crate::{assert_has, front_page, printing};
use std::os::unix::fs::MetadataExt;

const KERNEL: &str = r#"
use warpfit::prelude::*;

mod helpers;
#[cfg(target_arch = "nvptx64")]
mod on_gpu;
#[cfg(not(target_arch = "nvptx64"))]
mod on_gpu {
    pub fn term() -> u32 { 0 }
}

const CONSTANT: u32 = 30001;
const INCLUDED: u32 = match u32::from_str_radix(include_str!("number.txt"), 10) {
    Ok(number) => number,
    Err(_) => 0,
};

#[gpu_kernel]
fn terms(x: &mut [u32; 6]) {
    let terms = [10001, helpers::term(), CONSTANT, INCLUDED, on_gpu::term(), nearby::term()];
    x.iter_mut().zip(terms).for_each(|(x, term)| *x ^= term);
}
"#;

#[test]
fn editing_anything_that_a_kernel_reaches_changes_its_ptx() {
    let dependencies = format!("{}\nnearby.path = 'near by'", warpfit());
    let project = Project::with_manifest(&manifest("edited", 2024, &dependencies));
    project.write("src/main.rs", &(KERNEL.to_owned() + &printing("terms")));
    project.write("src/helpers.rs", "pub fn term() -> u32 { 20001 }");
    project.write("src/number.txt", "40001");
    project.write("src/on_gpu.rs", "pub fn term() -> u32 { 50001 }");
    project.write("near by/Cargo.toml", &manifest("nearby", 2024, ""));
    project.write("near by/src/lib.rs", "#![no_std] pub fn term() -> u32 { 60001 }");
    let mut ptx = project.run("run");
    for (file, old, new) in [
        ("src/main.rs", "10001", "10002"),
        ("src/helpers.rs", "20001", "20002"),
        ("src/main.rs", "30001", "30002"),
        ("src/number.txt", "40001", "40002"),
        ("src/on_gpu.rs", "50001", "50002"),
        ("near by/src/lib.rs", "60001", "60002"),
    ] {
        assert_has(&ptx, old);
        project.edit(file, old, new);
        ptx = project.run("run");
        assert_has(&ptx, new);
        assert!(!ptx.contains(old), "{file} is stale");
    }
}

/// The lines of the user's file at which the runs of the kernels' line maps start.
fn mapped_lines(project: &Project) -> Vec<u32> {
    let expanded: String = project.run("rustc -- -Zunpretty=expanded").split_whitespace().collect();
    let runs = expanded.split("file:\"src/main.rs\",line:").skip(1);
    runs.filter_map(|rest| rest.split_once("u32")?.0.parse().ok()).collect()
}

#[test]
fn editing_or_moving_host_code_compiles_no_kernel_and_moves_the_line_map() {
    let project = Project::new("hosted");
    let entries = || {
        let paths = project.cached("kernels");
        paths.iter().map(|path| path.metadata().unwrap().ino()).collect::<Vec<_>>()
    };
    project.write("src/main.rs", &front_page());
    project.run("run");
    let (compiled, lines) = (entries(), mapped_lines(&project));
    assert!(compiled.len() == 2 && !lines.is_empty());

    project.edit("src/main.rs", "\"it ran\"", "\"{}\", greeting()");
    project.edit(
        "src/main.rs",
        "use warpfit",
        "fn greeting() -> String {\n\"hello\".into()\n}\nuse warpfit",
    );
    assert_has(&project.run("run"), "hello");
    assert_eq!(mapped_lines(&project), Vec::from_iter(lines.iter().map(|line| line + 3)));
    assert_eq!(entries(), compiled);

    project.edit("src/main.rs", "/ 3.0", "/ 5.0");
    project.run("run");
    assert_eq!(entries().len(), 3);
}

const WITH_FOREIGN_DESTRUCTOR: &str = "
use warpfit::prelude::*;

struct Guard<'a>(&'a mut u32);
nearby::write_on_drop!(Guard);

#[gpu_kernel]
fn guarded(x: &mut u32) {
    let _guard = Guard(x);
}
";

const WITH_FEATURE: &str = r#"
#![no_std]
pub const VALUE: u32 = if cfg!(feature = "precise") { 70002 } else { 70001 };

#[macro_export]
macro_rules! write_on_drop {
    ($name:ident) => { impl Drop for $name<'_> { fn drop(&mut self) { *self.0 = $crate::VALUE } } };
}
"#;

#[test]
fn a_feature_that_the_package_forwards_reaches_its_dependency() {
    let rest =
        format!("{}\nnearby.path = 'nearby'\n[features]\nexact = ['nearby/precise']", warpfit());
    let project = Project::with_manifest(&manifest("forwarding", 2024, &rest));
    project.write("src/main.rs", &(WITH_FOREIGN_DESTRUCTOR.to_owned() + &printing("guarded")));
    project.write("nearby/Cargo.toml", &manifest("nearby", 2024, "[features]\nprecise = []"));
    project.write("nearby/src/lib.rs", WITH_FEATURE);
    assert_has(&project.run("run"), "70001");
    assert_has(&project.run("run --features exact"), "70002");
}
