//! A user's folder, and cargo in it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub(crate) fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A place that the tests share, and that lasts from run to run.
pub(crate) fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("user builds").join(name)
}

/// The manifest's line for the one dependency.
pub(crate) fn warpfit() -> String {
    format!("warpfit = {{ path = {:?} }}", checkout().join("runtime"))
}

/// A manifest. `rest` starts in the table of dependencies.
pub(crate) fn manifest(name: &str, edition: u32, rest: &str) -> String {
    format!(
        "[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"{edition}\"\n[dependencies]\n{rest}\n"
    )
}

/// There is one at a time, so each has the target folder and the cache to itself.
pub(crate) struct Project {
    root: TempDir,
    _turn: File,
}

impl Project {
    /// A package that depends on Warpfit alone.
    pub(crate) fn new(name: &str) -> Self {
        Self::with_manifest(&manifest(name, 2024, &warpfit()))
    }

    /// It starts with no kernels in the cache.
    pub(crate) fn with_manifest(manifest: &str) -> Self {
        fs::create_dir_all(kept("")).unwrap();
        let turn = File::create(kept("turn")).unwrap();
        turn.lock().unwrap();
        for section in ["kernels", "proofs", "dependencies", "scratch"] {
            let _ = fs::remove_dir_all(kept("cache").join(section));
        }
        let project = Self { root: TempDir::with_prefix("a user's crate ").unwrap(), _turn: turn };
        project.write("Cargo.toml", manifest);
        // These versions are sure to have been downloaded.
        fs::copy(checkout().join("Cargo.lock"), project.path("Cargo.lock")).unwrap();
        project
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(file)
    }

    pub(crate) fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    #[track_caller]
    pub(crate) fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.path(file)).unwrap();
        crate::assert_has(&text, from);
        self.write(file, &text.replacen(from, to, 1));
    }

    pub(crate) fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments.split(' ')).current_dir(self.path(""));
        for (name, _) in std::env::vars_os() {
            let is_for_this_build = |name: &str| {
                ["CARGO_", "WARPFIT_", "RUSTDOCFLAGS"].iter().any(|start| name.starts_with(start))
                    && !["CARGO_HOME", "WARPFIT_RUST_SRC", "WARPFIT_LLVM"].contains(&name)
            };
            if name.to_str().is_some_and(is_for_this_build) {
                cargo.env_remove(name);
            }
        }
        cargo.env("CARGO_TARGET_DIR", kept("target")).env("WARPFIT_CACHE_DIR", kept("cache"));
        cargo.env("RUSTC_WRAPPER", checkout().join("tests/builds/wrapper"));
        cargo.envs([
            ("RUSTFLAGS", "-Ctarget-cpu=generic --cfg=flagged --check-cfg=cfg(flagged)"),
            ("CARGO_NET_OFFLINE", "true"),
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ("CARGO_TERM_COLOR", "never"),
            ("WARPFIT_DEVICE", "cpu"),
        ]);
        cargo
    }

    /// What cargo prints, given that it succeeds.
    #[track_caller]
    pub(crate) fn run(&self, arguments: &str) -> String {
        succeed(&mut self.cargo(arguments))
    }

    /// What cargo says on standard error, and whether it succeeds.
    pub(crate) fn said(&self, arguments: &str) -> (String, bool) {
        let output = self.cargo(arguments).output().unwrap();
        (String::from_utf8(output.stderr).unwrap(), output.status.success())
    }

    /// The entries in one section of the cache.
    pub(crate) fn cached(&self, section: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(kept("cache").join(section)).into_iter().flatten();
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_none());
        paths.sort();
        paths
    }
}

#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [printed, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{:?} failed:\n{printed}{errors}", command.get_args());
    printed
}

/// The files at or under `path`, but for those in folders whose paths end in one of `skipped`.
pub(crate) fn files(path: &Path, skipped: &[&str]) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        _ if skipped.iter().any(|name| path.ends_with(name)) => Vec::new(),
        Ok(children) => children.flat_map(|child| files(&child.unwrap().path(), skipped)).collect(),
        Err(_) => vec![path.to_owned()],
    }
}
