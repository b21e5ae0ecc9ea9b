//! Whatever happens to a build or to the cache, the next build works.

use crate::project::{Project, files, kept, manifest, warpfit};
use crate::{assert_has, front_page, printing};
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::Duration;

#[test]
fn parallel_builds_share_one_sysroot() {
    let project = Project::new("parallel");
    let names = ["first", "second", "third", "fourth"];
    names.iter().for_each(|name| project.write(&format!("src/bin/{name}.rs"), &front_page()));
    project.cached("sysroots").iter().for_each(|path| fs::remove_dir_all(path).unwrap());
    project.run("build --jobs 4");
    names.iter().for_each(|name| assert_has(&project.run(&format!("run --bin {name}")), "it ran"));
    let count = |section| project.cached(section).len();
    assert_eq!(["sysroots", "kernels", "scratch"].map(count), [1, 2 * names.len(), 0]);
}

/// Kills a build as soon as a scratch folder has `file` in it.
fn kill_at(project: &Project, file: &str) {
    let mut build = project.cargo("build").process_group(0).stderr(Stdio::null()).spawn().unwrap();
    while !project.cached("scratch").iter().any(|scratch| scratch.join(file).exists()) {
        assert_eq!(build.try_wait().unwrap(), None, "the build ended without making {file}");
        std::thread::sleep(Duration::from_millis(2));
    }
    // SAFETY: the group is the build's own, and its leader has not been waited for.
    unsafe { libc::killpg(build.id() as i32, libc::SIGKILL) };
    assert_eq!(build.wait().unwrap().signal(), Some(libc::SIGKILL));
}

#[test]
fn killed_builds_leave_the_cache_usable() {
    let project = Project::new("killed");
    project.write("src/main.rs", &front_page());
    project.cached("sysroots").iter().for_each(|path| fs::remove_dir_all(path).unwrap());
    kill_at(&project, "source");
    kill_at(&project, "0/source/warpfit_slice.rs");
    assert_has(&project.run("run"), "it ran");
}

#[test]
fn damaged_entries_are_made_again() {
    let dependencies = format!("{}\nnearby.path = 'nearby'", warpfit());
    let project = Project::with_manifest(&manifest("damaged", 2024, &dependencies));
    let kernel = "use warpfit::prelude::*;\n#[gpu_kernel] fn k(x: &mut u32) { *x = nearby::f(*x) }";
    project.write("nearby/Cargo.toml", &manifest("nearby", 2024, ""));
    project.write("nearby/src/lib.rs", "#![no_std] pub fn f(x: u32) -> u32 { x ^ 70001 }");
    let build = || {
        project.write("src/main.rs", &(kernel.to_owned() + &printing("k")));
        project.run("run")
    };
    let ptx = build();
    assert_has(&ptx, "70001");

    let halve: fn(&std::path::Path) = |file| {
        let bytes = fs::read(file).unwrap();
        fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
    };
    let delete: fn(&std::path::Path) = |file| fs::remove_file(file).unwrap();
    // As a loss of power leaves it: with its length and its time.
    let blank: fn(&std::path::Path) = |file| {
        let about = fs::metadata(file).unwrap();
        let mut bytes = fs::read(file).unwrap();
        bytes[about.len() as usize / 8..].fill(0);
        fs::write(file, bytes).unwrap();
        fs::File::open(file).unwrap().set_modified(about.modified().unwrap()).unwrap();
    };
    for (section, part, damage) in [
        ("libraries", "common.bc", blank),
        ("dependencies", "libnearby", blank),
        ("dependencies", "libnearby", halve),
        ("sysroots", "libcore", delete),
    ] {
        let mut files = files(&kept("cache").join(section), &[]);
        files.retain(|file| file.file_name().unwrap().to_str().unwrap().starts_with(part));
        assert!(!files.is_empty(), "there is no {part} in {section}");
        files.iter().for_each(|file| damage(file));
        project.cached("kernels").iter().for_each(|file| halve(file));
        assert_eq!(build(), ptx, "after damage to {section}");
    }
}
