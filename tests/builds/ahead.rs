//! Kernels that are built before rustc comes to them.

use crate::assert_has;
use crate::project::{Project, kept, manifest, succeed, warpfit};

/// Each macro holds the user's rustc until the cache shows something, if `PAUSE` is set.
const PAUSES: &str = r#"
use proc_macro::TokenStream;
use std::{env, fs, path::PathBuf, thread, time::Duration};

fn until(section: &str, holds: impl Fn(Vec<PathBuf>) -> bool) -> TokenStream {
    let folder = PathBuf::from(env::var_os("WARPFIT_CACHE_DIR").unwrap()).join(section);
    let mut tries = 0..3000;
    while env::var_os("PAUSE").is_some()
        && env::var_os("__WARPFIT_ROLE").is_none()
        && !holds(fs::read_dir(&folder).unwrap().flatten().map(|it| it.path()).collect())
    {
        tries.next().expect(section);
        thread::sleep(Duration::from_millis(20));
    }
    TokenStream::new()
}

#[proc_macro]
pub fn until_previewed(last: TokenStream) -> TokenStream {
    let is_written = |file: PathBuf| fs::metadata(file).is_ok_and(|it| it.len() > 0);
    until("scratch", |all| all.iter().any(|folder| is_written(folder.join(last.to_string()))))
}

#[proc_macro]
pub fn until_built(count: TokenStream) -> TokenStream {
    until("kernels", |all| all.len() >= count.to_string().parse().unwrap())
}
"#;

/// The third kernel's turn starts the builds of the last three.
const KERNELS: &str = "use warpfit::prelude::*;
#[gpu_kernel] fn a(x: &mut u32) { *x += 70001 }
#[gpu_kernel] fn b(x: &mut u32) { *x += 70002 }
pauses::until_previewed!(5);
#[gpu_kernel] fn c(x: &mut u32) { *x += 70003 }
pauses::until_built!(BUILT);
#[gpu_kernel(no_fma, targets(sm_80))] fn d(x: &mut u32) { *x = helper(*x) }
mod one { #[warpfit::gpu_kernel] pub fn e(x: &mut u32) { *x /= LAST } }
mod other { #[warpfit::gpu_kernel] pub fn e(x: &mut u32) { *x /= LAST } }
fn helper(x: u32) -> u32 { x ^ 70004 }
fn main() -> warpfit::Result<()> {
    let gpu = Device::best()?;
    let mut x = gpu.zeros(64)?;
    macro_rules! show { ($($kernel:path),*) => { $(println!(\"{}\", gpu.explain(|on| $kernel(on, &mut x))?.ptx);)* } }
    show!(a, b, c, d, one::e, other::e);
    Ok(())
}";

fn project(last: &str, built: usize) -> Project {
    let dependencies = format!("{}\npauses.path = 'pauses'", warpfit());
    let project = Project::with_manifest(&manifest("ahead", 2024, &dependencies));
    project.write("pauses/Cargo.toml", &manifest("pauses", 2024, "[lib]\nproc-macro = true"));
    project.write("pauses/src/lib.rs", PAUSES);
    project
        .write("src/main.rs", &KERNELS.replace("LAST", last).replace("BUILT", &built.to_string()));
    project
}

#[test]
fn later_kernels_are_built_early_and_come_out_the_same() {
    let project = project("*x + 70005", 6);
    let early = succeed(project.cargo("run --jobs 3").env("PAUSE", ""));
    (70001..=70005).for_each(|number| assert_has(&early, &number.to_string()));
    assert_eq!(["kernels", "scratch"].map(|section| project.cached(section).len()), [6, 0]);

    std::fs::remove_dir_all(kept("cache").join("kernels")).unwrap();
    project.edit("src/main.rs", "Ok(())", "Ok(()) // Built again.");
    assert_eq!(project.run("run --jobs 1"), early);
    assert_eq!(project.cached("kernels").len(), 6);
}

#[test]
fn an_early_build_that_fails_is_reported_at_its_own_kernel() {
    let project = project("*std::hint::black_box(Box::new(*x))", 4);
    let output = project.cargo("build --jobs 3").env("PAUSE", "").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    for part in ["src/main.rs:8:", "src/main.rs:9:", "due to 2 previous errors"] {
        assert_has(&said, part);
    }
}
