//! A kernel that builds is the program that the host runs.

use crate::project::{Project, manifest, warpfit};
use crate::{assert_has, printing};

const OVERRIDDEN: &str = "
use warpfit::prelude::*;

trait Weight {
    fn weight(&self) -> u32 { 1 }
}
impl<T: warpfit::Pod> Weight for T {}

#[derive(Clone, Copy)]
enum Heavy { Lead }
impl Weight for Heavy {
    fn weight(&self) -> u32 { 2 }
}

#[gpu_kernel]
fn weigh(x: &mut u32) {
    *x = Heavy::Lead.weight();
}
";

#[test]
fn another_function_on_the_gpu_is_an_error_that_names_both() {
    let project = Project::new("overridden");
    project.write("src/main.rs", &(OVERRIDDEN.to_owned() + &printing("weigh")));
    let (said, passed) = project.said("build");
    assert!(!passed, "{said}");
    assert_has(&said, "the host runs `Heavy::weight` at src/main.rs:12, and a GPU would run");
    assert_has(&said, "at src/main.rs:5");

    // No impl overlaps now, and the method is behind `Deref` on the host alone.
    let behind = "impl std::ops::Deref for Heavy { type Target = Inner; fn deref(&self) -> &Inner { &Inner } }
        struct Inner; impl Inner {";
    project.edit("src/main.rs", "impl Weight for Heavy {", behind);
    let (said, passed) = project.said("build");
    assert!(!passed, "{said}");
    assert_has(&said, "kernel `weigh` would not run the same code on a GPU");
}

#[test]
fn a_cfg_that_does_not_name_the_gpu_is_warned_of() {
    let project = Project::new("unasked");
    let code = r#"use warpfit::prelude::*;
        #[cfg(target_os = "linux")] const A: u32 = 1;
        #[cfg(not(target_os = "linux"))] const A: u32 = 2;
        const B: bool = cfg!(target_arch = "nvptx64") || cfg!(unix);
        #[gpu_kernel] fn k(x: &mut u32) { *x = A + B as u32 + cfg!(target_os = "linux") as u32 }"#;
    project.write("src/main.rs", &(code.to_owned() + &printing("k")));
    let (said, passed) = project.said("build");
    let lines = said.split("because of the `cfg` at src/main.rs:").skip(1).map(|rest| &rest[..1]);
    assert!(passed && lines.eq(["2", "3", "5"]), "{said}");
}

#[test]
fn an_edit_that_leaves_the_slice_as_it_was_is_noticed() {
    let dependencies = format!("{}\nnearby.path = 'nearby'", warpfit());
    let project = Project::with_manifest(&manifest("noticed", 2024, &dependencies));
    let nearby = "#[macro_export] macro_rules! on_drop {
        ($name:ident, $value:expr) => { impl Drop for $name<'_> { fn drop(&mut self) { *self.0 = $value } } };
    }";
    project.write("nearby/Cargo.toml", &manifest("nearby", 2024, ""));
    project.write("nearby/src/lib.rs", nearby);
    let code = "use warpfit::prelude::*;
        struct Guard<'a>(&'a mut u32);
        fn elsewhere() { /* here */ }
        #[gpu_kernel] fn k(x: &mut u32) { *x = 70001; Guard(x); }";
    project.write("src/main.rs", &(code.to_owned() + &printing("k")));
    assert_has(&project.run("run"), "70001");
    project.edit("src/main.rs", "/* here */", "nearby::on_drop!(Guard, 70002);");
    assert_has(&project.run("run"), "70002");
    project.edit("src/main.rs", "70002", "70003");
    assert_has(&project.run("run"), "70003");
}

const LIBRARY: &str = r#"
pub const NAME: &str = env!("CARGO_CRATE_NAME");
pub static TABLE: [u32; 2] = [70000, 1];
macro_rules! define { ($($word:tt)*) => { $($word)* () -> u32 { TABLE[0] + NAME.len() as u32 } }; }
macro_rules! relay { ($keyword:tt, $name:ident) => { define!(pub $keyword $name); }; }
relay!(fn, hidden);

pub fn doubled<T: std::ops::Add<Output = T> + Copy>(x: T) -> T { x + x }
pub struct Scale;
mod apart {
    impl crate::Scale { #[inline(never)] pub fn of(x: u32) -> u32 { crate::doubled(x) } }
}
#[inline]
pub fn amount() -> u32 { Scale::of(hidden()) }
pub fn on_host() -> std::io::Result<()> { std::fs::write("a", "b") }
"#;

#[test]
fn the_packages_library_is_proved_too() {
    let project = Project::new("lent");
    project.write("src/lib.rs", LIBRARY);
    let kernel = "use warpfit::prelude::*;\n#[gpu_kernel] fn k(x: &mut u32) { *x = lent::doubled(lent::amount()) }";
    project.write("src/bin/a_longer_name.rs", &(kernel.to_owned() + &printing("k")));
    assert_has(&project.run("run"), "280016");
    // The library's metadata then has optimised code.
    let optimised =
        "[profile.dev.package.lent]\nopt-level = 3\nincremental = false\n[dependencies]";
    project.edit("Cargo.toml", "[dependencies]", optimised);
    assert_has(&project.run("run"), "280016");
}

#[test]
fn a_helper_that_each_call_of_a_macro_declares_anew_is_named() {
    let project = Project::new("templated");
    let code = "macro_rules! doubler {
            ($name:ident: $number:ty) => {
                pub fn $name() {
                    fn twice(x: $number) -> $number { x + x }
                    #[warpfit::gpu_kernel] fn double(x: &mut $number) { *x = twice(*x) }
                }
            };
        }
        doubler!(of_floats: f32);
        doubler!(of_bytes: u8);";
    project.write("src/lib.rs", code);
    let (said, passed) = project.said("build");
    assert!(!passed, "{said}");
    assert_has(&said, "the text of `twice` depends on a macro's input");
}
