//! Whether the compiler in use is one that Warpfit can work with, and where its parts are.

use crate::interface::Failure;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The minor versions of Rust, and the major ones of LLVM, that Warpfit is tested with.
const TESTED_RUST: RangeInclusive<u32> = 95..=96;
const TESTED_LLVM: RangeInclusive<u32> = 22..=23;
pub(crate) const USE_TESTED: &str = "update Warpfit, or build with a tested toolchain";

/// A compiler that can build kernels.
pub struct Toolchain {
    pub(crate) rustc: PathBuf,
    /// Such as `1.95.0`.
    pub release: String,
    /// All that `rustc -vV` prints.
    pub(crate) identity: String,
}

impl Toolchain {
    /// Asks `rustc` what it is.
    pub fn of(rustc: &Path) -> Result<Self, Failure> {
        let output = Command::new(rustc)
            .arg("-vV")
            .output()
            .map_err(|error| Failure::io("run", rustc, error))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Failure::new(format!("`{} -vV` fails: {}", rustc.display(), said.trim())));
        }
        Self::described_by(rustc, String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn described_by(rustc: &Path, identity: String) -> Result<Self, Failure> {
        let toolchain = Self {
            rustc: rustc.to_owned(),
            release: field(&identity, "release").to_owned(),
            identity,
        };
        let (release, platform) = (&toolchain.release, field(&toolchain.identity, "host"));
        if !platform.contains("-linux-") {
            return Err(Failure::new(format!(
                "Warpfit cannot make PTX on {platform}, so kernels that are built there run only on the CPU device\nhelp: build on Linux or under WSL 2, with `--target` for a Windows program"
            )));
        }
        if toolchain.minor().is_none_or(|minor| minor < *TESTED_RUST.start()) {
            return Err(Failure::new(format!(
                "Warpfit cannot compile kernels with Rust {release}\nnote: {}\nhelp: run `rustup update stable`",
                tested()
            )));
        }
        Ok(toolchain)
    }

    fn minor(&self) -> Option<u32> {
        self.release.split('.').nth(1)?.parse().ok()
    }

    /// A sentence that says so, if it is newer than the tested ones. `llvm` is the major version of
    /// the back end's LLVM, where that may not be rustc's own.
    pub fn untested(&self, llvm: Option<u32>) -> Option<String> {
        let own = || field(&self.identity, "LLVM version").split('.').next()?.parse().ok();
        let llvm = llvm.or_else(own);
        let is_newer = self.minor() > Some(*TESTED_RUST.end()) || llvm > Some(*TESTED_LLVM.end());
        let with = llvm.map_or_else(String::new, |llvm| format!(" with LLVM {llvm}"));
        is_newer.then(|| format!("this is Rust {}{with}, and {}", self.release, tested()))
    }

    /// A failure that a new toolchain would explain. `help` is for one that is tested.
    pub(crate) fn blame(&self, cause: &str, llvm: Option<u32>, help: &str) -> Failure {
        Failure::new(match self.untested(llvm) {
            Some(untested) => format!("{cause}\nnote: {untested}\nhelp: {USE_TESTED}"),
            None => format!("{cause}\nhelp: {help}"),
        })
    }

    /// The prefix that the standard library's paths have in panics.
    pub(crate) fn library_prefix(&self) -> String {
        format!("/rustc/{}/library", field(&self.identity, "commit-hash"))
    }

    pub(crate) fn cargo(&self) -> PathBuf {
        std::env::var_os("CARGO")
            .map(PathBuf::from)
            .filter(|cargo| cargo.ends_with("cargo"))
            .unwrap_or_else(|| self.rustc.with_file_name("cargo"))
    }

    /// The `library` folder of `rust-src`. If `WARPFIT_RUST_SRC` is set, only that is looked at.
    pub fn rust_src(&self) -> Result<PathBuf, Failure> {
        let needs = format!(
            "Warpfit needs the `rust-src` component of Rust {} to compile kernels",
            self.release
        );
        if let Some(named) = std::env::var_os("WARPFIT_RUST_SRC").filter(|path| !path.is_empty()) {
            return library_in(named.as_ref()).ok_or_else(|| {
                Failure::new(format!(
                    "{needs}\nnote: WARPFIT_RUST_SRC is {}, which does not hold it\n\
                     help: correct it, or unset it and run `rustup component add rust-src`",
                    named.display()
                ))
            });
        }
        let sysroot = Command::new(&self.rustc).args(["--print", "sysroot"]).output().ok();
        let sysroot =
            sysroot.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim_end()));
        let installed = crate::cache::user_dir("XDG_DATA_HOME", ".local/share")
            .map(|data| data.join("rust-src").join(&self.release));
        [sysroot, installed].into_iter().flatten().find_map(|place| library_in(&place)).ok_or_else(|| {
            Failure::new(format!(
                "{needs}\nhelp: run `rustup component add rust-src`, or set WARPFIT_RUST_SRC to a copy of that version"
            ))
        })
    }
}

fn tested() -> String {
    let ((oldest, newest), (first, last)) = (TESTED_RUST.into_inner(), TESTED_LLVM.into_inner());
    format!("Warpfit is tested with Rust 1.{oldest} to 1.{newest} and LLVM {first} to {last}")
}

fn field<'a>(identity: &'a str, name: &str) -> &'a str {
    identity
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
        .unwrap_or("unknown")
}

/// Takes the `library` folder itself, the one above it, or an installation's prefix.
fn library_in(place: &Path) -> Option<PathBuf> {
    let candidates = ["", "library", "lib/rustlib/src/rust/library"].map(|below| place.join(below));
    candidates
        .into_iter()
        .find(|library| library.join("core/src/lib.rs").is_file())?
        .canonicalize()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(identity: &str) -> Option<String> {
        Toolchain::described_by("rustc".as_ref(), identity.into())
            .err()
            .map(|failure| failure.message)
    }

    #[test]
    fn an_old_compiler_or_another_platform_is_refused_with_the_remedy() {
        assert!(
            refusal("host: x86_64-unknown-linux-gnu\nrelease: 1.94.1")
                .unwrap()
                .contains("rustup update")
        );
        assert!(
            refusal("host: aarch64-apple-darwin\nrelease: 1.95.0")
                .unwrap()
                .contains("build on Linux")
        );
        assert_eq!(refusal("host: x86_64-unknown-linux-gnu\nrelease: 1.97.0-nightly"), None);
    }

    #[test]
    fn a_failure_on_a_newer_toolchain_names_it_the_tested_ones_and_the_cause() {
        let said = |release, llvm| {
            let identity =
                format!("host: x86_64-unknown-linux-gnu\nrelease: {release}\nLLVM version: 22.1.2");
            let toolchain = Toolchain::described_by("rustc".as_ref(), identity).unwrap();
            toolchain.blame("the cause", llvm, "the usual").message
        };
        assert_eq!(said("1.96.0", Some(23)), "the cause\nhelp: the usual");
        assert_eq!(
            said("1.140.0", None),
            format!(
                "the cause\nnote: this is Rust 1.140.0 with LLVM 22, and {}\nhelp: {USE_TESTED}",
                tested()
            )
        );
        assert!(said("1.95.0", Some(40)).contains("Rust 1.95.0 with LLVM 40"));
    }
}
