//! What a user sees of the back end: its stages, and its failures.

use crate::project::{Project, files, manifest, succeed, warpfit};
use crate::{assert_has, front_page, printing};
use std::process::Command;

#[track_caller]
fn one_error(cargo: &mut Command) -> String {
    let said = String::from_utf8(cargo.output().unwrap().stderr).unwrap();
    assert_has(&said, "due to 1 previous error\n");
    said
}

#[test]
fn each_instance_and_target_is_dumped_as_a_module_of_its_own() {
    let project = Project::new("dumped");
    let kernel = "#[warpfit::gpu_kernel(instances(T = [u8, f64]), targets(sm_70, sm_90))]
        pub fn clear<T: Default>(x: &mut T) { *x = T::default() }";
    project.write("src/lib.rs", kernel);
    // Neither cargo nor the cache may take it as done.
    project.run("check");
    succeed(project.cargo("check").env("WARPFIT_DUMP", project.path("dump")));
    assert!(project.path("dump/clear_u8.ll").is_file());
    let mut dumped = files(&project.path("dump"), &[]);
    dumped.retain(|file| file.extension().is_some_and(|extension| extension == "ptx"));
    let targets = |file| std::fs::read_to_string(file).unwrap().matches("\n.target ").count();
    assert_eq!(Vec::from_iter(dumped.iter().map(targets)), [1; 4]);
}

#[test]
fn a_variable_with_a_bad_value_is_named() {
    let project = Project::new("misset");
    project.write(
        "src/main.rs",
        &format!(
            "#[warpfit::gpu_kernel] fn k(x: &mut u8) {{ *x = 1 }} use warpfit::Device; {}",
            printing("k")
        ),
    );
    for (variable, value) in [("WARPFIT_DUMP", "/dev/null/dump"), ("WARPFIT_LINE_INFO", "banana")] {
        let said = one_error(project.cargo("check").env(variable, value));
        assert!(said.contains(variable) && said.contains(value), "{said}");
    }
    let mut run = project.cargo("run");
    run.envs([("WARPFIT_DEVICE", "cpu:sm_75"), ("WARPFIT_PTXAS", "/no/ptxas")]);
    let said = String::from_utf8(run.output().unwrap().stderr).unwrap();
    assert_has(&said, "WARPFIT_PTXAS is `/no/ptxas`");
}

#[test]
fn a_library_that_is_no_llvm_is_named() {
    let project = Project::new("misdirected");
    project.write("src/main.rs", &front_page());
    for (library, cause) in [("libc.so.6", "it lacks `LLVM"), ("/missing.so", "No such file")] {
        let said = one_error(project.cargo("check").env("WARPFIT_LLVM", library));
        assert_has(&said, &format!("WARPFIT_LLVM is {library}"));
        assert_has(&said, cause);
    }
}

#[test]
fn a_fault_in_llvm_shows_its_message_and_spares_the_next_kernel() {
    let dependencies = format!("{}\nclock.path = 'clock'", warpfit());
    let project = Project::with_manifest(&manifest("faulting", 2024, &dependencies));
    project.write("clock/Cargo.toml", &manifest("clock", 2024, ""));
    project.write(
        "clock/src/lib.rs",
        r#"#![cfg_attr(target_arch = "nvptx64", feature(link_llvm_intrinsics))]
        unsafe extern "C" {
            #[cfg_attr(target_arch = "nvptx64", link_name = "llvm.x86.rdtsc")]
            pub safe fn ticks() -> u64;
        }"#,
    );
    project.write(
        "src/lib.rs",
        "#[warpfit::gpu_kernel] pub fn time(x: &mut u64) { *x = clock::ticks() }
         #[warpfit::gpu_kernel] pub fn clear(x: &mut u64) { *x = 0 }",
    );
    assert_has(&one_error(&mut project.cargo("check")), "Cannot select: intrinsic %llvm.x86.rdtsc");
    assert_eq!(project.cached("kernels").len(), 1);
}
