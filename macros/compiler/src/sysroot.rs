//! The libraries that every kernel is built against, made once and kept in the cache.
//!
//! `core`, `alloc` and `libm` depend on the toolchain alone. The device crate and the stand-in
//! for `std` are added to them for each version of Warpfit.

use crate::backend::{self, BackEnd, Fault, Job, LLVM_VARIABLE, Problem};
use crate::cache::{self, Cache, Section, digest};
use crate::interface::Failure;
use crate::rustc::{self, TARGET};
use crate::toolchain::Toolchain;
use crate::unstable;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use warpfit_device::__private::SOURCES;

/// LLVM makes no library calls for this target, so the crate that rustc asks for can be empty.
const EMPTY_BUILTINS: &str = "#![compiler_builtins] #![no_std]";
const SERVER_FILE: &str = "back_end.rs";
/// Each before those that it depends on.
const CRATES: [&str; 5] = ["std", "warpfit_device", "warpfit_libm", "alloc", "core"];

pub(crate) struct Sysroot {
    pub dir: PathBuf,
}

/// The arguments with which `rustc`, or the clippy beside it, builds one of Warpfit's own crates for
/// the GPU: `warpfit_device` or `std`.
pub fn device_arguments(rustc: &Path, name: &str) -> Result<Vec<OsString>, Failure> {
    let sysroot = Sysroot::get(&Cache::open()?, &Toolchain::of(rustc)?)?;
    let own = OWN_CRATES.iter().filter(|own| own.name == name).flat_map(OwnCrate::arguments);
    let all = ["--target", TARGET, "--crate-name", name].map(String::from).into_iter().chain(own);
    Ok(all.map(OsString::from).chain(rustc::device_flags(&sysroot.dir)).collect())
}

struct OwnCrate {
    name: &'static str,
    root: &'static str,
    dependency: &'static str,
    features: &'static [&'static str],
}

const OWN_CRATES: [OwnCrate; 2] = [
    OwnCrate {
        name: "warpfit_device",
        root: "src/lib.rs",
        dependency: "warpfit_libm",
        features: unstable::DEVICE_FEATURES,
    },
    OwnCrate {
        name: "std",
        root: "std/lib.rs",
        dependency: "warpfit_device",
        features: unstable::STD_FEATURES,
    },
];

impl OwnCrate {
    fn arguments(&self) -> impl Iterator<Item = String> {
        let fixed = ["--extern", self.dependency, unstable::KEEP_BODIES_HERE].map(String::from);
        fixed.into_iter().chain(unstable::only(self.features))
    }
}

impl Sysroot {
    pub(crate) fn get(cache: &Cache, toolchain: &Toolchain) -> Result<Self, Failure> {
        let recipe = (
            &toolchain.identity,
            rustc::device_flags("".as_ref()),
            // A Warpfit that lists folders in another way would take this one's for damaged.
            [
                include_str!("sysroot.rs"),
                include_str!("unstable.rs"),
                include_str!("cache/listing.rs"),
            ],
        );
        let dir = cache.folder(
            Section::Sysroots,
            &digest(&(&recipe, SOURCES, backend::SERVER)),
            |dir| {
                let base = cache.folder(Section::Toolchains, &digest(&recipe), |base| {
                    build_base(toolchain, base)
                })?;
                link_all(&libraries(&base), &libraries(dir))?;
                build_device(toolchain, dir)
            },
        )?;
        Ok(Self { dir })
    }

    /// What stands in for the `warpfit` crate.
    pub(crate) fn device_crate(&self) -> PathBuf {
        libraries(&self.dir).join("libwarpfit_device.rmeta")
    }

    /// The file that holds the crate which starts the back end.
    pub(crate) fn server(&self) -> PathBuf {
        self.dir.join(SERVER_FILE)
    }

    /// The folder with all the libraries' bitcode, ready for linking on demand.
    pub(crate) fn library(
        &self,
        cache: &Cache,
        toolchain: &Toolchain,
        back_end: &BackEnd,
    ) -> Result<PathBuf, Failure> {
        let parts = CRATES.map(|name| libraries(&self.dir).join(name).with_extension("bc"));
        let llvm = back_end.chosen_llvm.as_deref().map(cache::stamp);
        let key = digest(&(&self.dir, backend::RECIPE, llvm));
        cache.folder(Section::Libraries, &key, |dir| {
            let job = Job::Library { parts: parts.into(), out: dir.into() };
            let Err(Problem { fault: Fault::Llvm(said), .. }) =
                back_end.run(&job, &cache.scratch()?)?
            else {
                return Ok(());
            };
            let help = match back_end.chosen_llvm {
                Some(_) => &format!(
                    "check that {LLVM_VARIABLE} names an LLVM that is no older than rustc's"
                ),
                None => "this is a bug in Warpfit",
            };
            let cause = format!("Warpfit cannot link the GPU's standard library: {said}");
            Err(toolchain.blame(&cause, back_end.llvm_version(), help))
        })
    }
}

fn libraries(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(TARGET).join("lib")
}

fn build_base(toolchain: &Toolchain, dir: &Path) -> Result<(), Failure> {
    let source = toolchain.rust_src()?;
    let builtins = cache::write(&dir.join("builtins.rs"), EMPTY_BUILTINS)?;
    let library = |name, edition, root: &Path| {
        let mut command =
            rustc::command(&toolchain.rustc, dir, name, edition, root, &libraries(dir));
        command.arg(remap(&source, &toolchain.library_prefix()));
        command
    };
    let build = |command: &mut Command| {
        finish(
            toolchain,
            command,
            &format!(
                "check that {} is the `rust-src` of Rust {}",
                source.display(),
                toolchain.release
            ),
        )
    };
    build(
        library("core", "2024", &source.join("core/src/lib.rs")).arg(unstable::AS_STANDARD_LIBRARY),
    )?;
    build(
        library("compiler_builtins", "2024", &builtins)
            .args(unstable::only(unstable::BUILTINS_FEATURES)),
    )?;
    build(
        library("alloc", "2024", &source.join("alloc/src/lib.rs"))
            .arg(unstable::AS_STANDARD_LIBRARY),
    )?;
    let libm = source.join("compiler-builtins/libm/src/lib.rs");
    build(library("warpfit_libm", "2021", &libm).args([
        "--cfg=intrinsics_enabled",
        unstable::NO_MIR_INLINING,
        unstable::KEEP_BODIES_HERE,
    ]))
}

fn build_device(toolchain: &Toolchain, dir: &Path) -> Result<(), Failure> {
    let source = dir.join("source");
    for (path, text) in SOURCES {
        cache::write(&source.join(path), text)?;
    }
    cache::write(&dir.join(SERVER_FILE), backend::SERVER)?;
    for own in OWN_CRATES {
        let root = source.join(own.root);
        let mut command =
            rustc::command(&toolchain.rustc, dir, own.name, "2024", &root, &libraries(dir));
        command.args(own.arguments()).arg(remap(&source, "warpfit-device"));
        finish(toolchain, &mut command, "this is a bug in Warpfit")?;
    }
    Ok(())
}

fn finish(toolchain: &Toolchain, command: &mut Command, help: &str) -> Result<(), Failure> {
    let cause = match rustc::run(command).map(|errors| errors.into_iter().next()) {
        Ok(None) => return Ok(()),
        Ok(Some(error)) => {
            let place = error.spans.first().map(|span| format!(" at {}:{}", span.file, span.line));
            error.message + &place.unwrap_or_default()
        }
        Err(failure) => failure.message,
    };
    let cause = format!("Warpfit cannot build the GPU's standard library: {cause}");
    Err(toolchain.blame(&cause, None, help))
}

pub(crate) fn remap(from: &Path, to: &str) -> String {
    format!("--remap-path-prefix={}={to}", from.display())
}

fn link_all(from: &Path, to: &Path) -> Result<(), Failure> {
    let link = || {
        std::fs::create_dir_all(to)?;
        for file in std::fs::read_dir(from)? {
            let file = file?;
            let new = to.join(file.file_name());
            std::fs::hard_link(file.path(), &new)
                .or_else(|_| std::fs::copy(file.path(), &new).map(drop))?;
        }
        Ok(())
    };
    link().map_err(|error| Failure::io("copy", from, error))
}
