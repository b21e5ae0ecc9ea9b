//! A dependency is built for the GPU as it is for the host, or the build says that it is not.

use crate::project::{Project, manifest, warpfit};
use crate::{assert_has, printing};

const NEARBY: &str = r#"
pub const TERMS: [u32; 3] = [
    if cfg!(feature = "by-target") { 10002 } else { 10001 },
    if cfg!(flagged) { 20002 } else { 20001 },
    if cfg!(feature = "io") { 30002 } else { 30001 },
];
pub use below::TERM;

pub fn wrapped(x: u32) -> u32 {
    x + 4_000_000_000
}

#[cfg(feature = "io")]
pub fn save() -> std::io::Result<()> {
    std::fs::write("a", "b")
}
"#;

const KERNEL: &str = "
use warpfit::prelude::*;

#[gpu_kernel]
fn terms(x: &mut [u32; 5]) {
    let [a, b, c] = nearby::TERMS;
    *x = [x[0] ^ a, x[1] ^ b, x[2] ^ c, x[3] ^ nearby::TERM, x[4] ^ nearby::wrapped(294_967_296 + 50002)];
}
";

fn project(nearby: &str, rest: &str) -> Project {
    let dependencies = format!("{}\nnearby = {{ path = 'nearby', {nearby} }}\n{rest}", warpfit());
    let project = Project::with_manifest(&manifest("dependent", 2024, &dependencies));
    project.write("src/main.rs", &(KERNEL.to_owned() + &printing("terms")));
    let features =
        "below.path = '../be low'\n[features]\ndefault = ['io']\nio = []\nby-target = []";
    project.write("nearby/Cargo.toml", &manifest("nearby", 2024, features));
    project.write("nearby/src/lib.rs", NEARBY);
    project.write("be low/Cargo.toml", &manifest("below", 2024, "[features]\nunified = []"));
    let below = "pub const TERM: u32 = if cfg!(feature = \"unified\") { 40002 } else { 40001 };";
    project.write("be low/src/lib.rs", below);
    project
}

const UNCHECKED: &str = "[profile.dev.package.nearby]\noverflow-checks = false";

#[test]
fn features_flags_and_profiles_are_the_hosts() {
    let rest = format!(
        "below = {{ path = 'be low', features = ['unified'] }}\n\
         [target.'cfg(unix)'.dependencies]\n\
         nearby = {{ path = 'nearby', default-features = false, features = ['by-target'] }}\n{UNCHECKED}"
    );
    let project = project("default-features = false", &rest);
    let (said, passed) = project.said("build");
    assert!(passed && !said.contains("GPU"), "{said}");
    let ptx = project.run("run");
    for term in ["10002", "20002", "30001", "40002", "50002"] {
        assert_has(&ptx, term);
    }
}

#[test]
fn a_second_try_with_fewer_features_is_never_silent() {
    let project = project("", UNCHECKED);
    for _ in ["found", "remembered"] {
        project.edit("src/main.rs", "use warpfit", " use warpfit");
        let (said, passed) = project.said("build");
        assert!(passed, "{said}");
        assert_has(&said, "may give other results: `nearby` lacks the features `default`, `io`");
    }
    let accepted =
        "[package.metadata.warpfit.dependencies]\nnearby.default-features = false\n[profile";
    project.edit("Cargo.toml", "[profile", accepted);
    let (said, passed) = project.said("build");
    assert!(passed && !said.contains("GPU"), "{said}");
}
