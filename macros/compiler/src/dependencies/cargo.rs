//! Has cargo build a made-up package for the GPU, offline, at the locked versions.

use super::package::Package;
use crate::cache::{self, Section, digest, listing};
use crate::interface::Failure;
use crate::json::{self, OrEmpty};
use crate::rustc::{self, Diagnostic, TARGET};
use crate::setup::Setup;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// What one run has made.
pub(super) struct Run {
    /// Each after those that it depends on.
    pub libraries: Vec<Library>,
    pub search_paths: Vec<PathBuf>,
    /// The first thing that went wrong, if anything did.
    pub error: String,
}

pub(super) struct Library {
    pub name: String,
    pub metadata: PathBuf,
    /// As cargo writes it.
    pub package_id: String,
    pub manifest: PathBuf,
    pub features: Vec<String>,
}

impl Library {
    /// Its sources, if they are the user's to edit.
    pub(super) fn sources(&self) -> Vec<PathBuf> {
        let file = self.metadata.file_name().unwrap_or_default().to_string_lossy();
        let list = self.metadata.with_file_name(&file["lib".len()..]).with_extension("d");
        let files = self.package_id.starts_with("path+").then(|| rustc::inputs(&list).0);
        files.into_iter().flatten().filter(|file| file.is_absolute()).collect()
    }
}

/// `cfgs` are set for every crate.
pub(super) fn run(
    package: &Package,
    setup: &Setup,
    manifest: &str,
    cfgs: &[String],
) -> Result<Run, Failure> {
    // Crates that were built against one sysroot do not fit another, even one made the same way.
    let key = digest(&(&package.workspace, cache::stamp(&setup.sysroot.device_crate())));
    let home = setup.cache.path(Section::Dependencies, &key);
    let _lock = setup.cache.lock(&home)?;
    // Cargo makes a missing file again, but not one that is cut short.
    let products = home.join("target").join(TARGET);
    let before = listing::unseal(&products);
    let output = command(package, setup, &home, manifest, cfgs)?.output();
    let output = output.map_err(|error| Failure::io("run", &setup.toolchain.cargo(), error))?;
    listing::seal(&products, &before)?;
    cache::touch(&home);

    let messages = json::lines(&output.stdout);
    let artifacts = messages.iter().filter(|message| message["reason"] == "compiler-artifact");
    let libraries = artifacts.filter_map(|artifact| {
        let mut files = artifact["filenames"].items().map(|file| PathBuf::from(file.text()));
        Some(Library {
            metadata: files.find(|file| {
                file.starts_with(&products) && file.extension().is_some_and(|kind| kind == "rmeta")
            })?,
            name: artifact["target"]["name"].text().replace('-', "_"),
            package_id: artifact["package_id"].text().into(),
            manifest: artifact["manifest_path"].text().into(),
            features: artifact["features"].items().map(|name| name.text().into()).collect(),
        })
    });
    let error = messages.iter().find_map(|message| Diagnostic::of(&message["message"]));
    let error = error.map(|error| error.message).unwrap_or_else(|| {
        let said = String::from_utf8_lossy(&output.stderr);
        Vec::from_iter(said.lines().skip_while(|line| !line.starts_with("error")).take(3)).join(" ")
    });
    let search_paths = vec![products.join("release/deps"), home.join("target/release/deps")];
    Ok(Run { libraries: libraries.collect(), search_paths, error })
}

fn command(
    package: &Package,
    setup: &Setup,
    home: &Path,
    manifest: &str,
    cfgs: &[String],
) -> Result<Command, Failure> {
    let project = home.join(digest(manifest));
    if !project.join("lib.rs").metadata().is_ok_and(|about| about.len() > 0) {
        cache::write(&project.join("lib.rs"), "#![no_std]")?;
    }
    cache::write(&project.join("Cargo.toml"), manifest)?;
    cache::write(
        &project.join("Cargo.lock"),
        std::fs::read(package.lock_file()).unwrap_or_default(),
    )?;
    let flags: Vec<_> = rustc::device_flags(&setup.sysroot.dir)
        .iter()
        .map(|flag| flag.to_string_lossy().into_owned())
        // The back end replaces some of `half`'s functions.
        .chain([crate::unstable::NO_MIR_INLINING.into()])
        .chain(cfgs.iter().map(|cfg| format!("--cfg={cfg}")))
        .collect();
    let mut cargo = Command::new(setup.toolchain.cargo());
    cargo.args([
        "build",
        "--release",
        "--offline",
        "--keep-going",
        "--message-format=json",
        "--color=never",
        "--target",
        TARGET,
    ]);
    // The user's folder, so that their cargo configuration, such as vendored sources, applies.
    cargo
        .arg("--manifest-path")
        .arg(project.join("Cargo.toml"))
        .current_dir(package.lock_file().with_file_name(""))
        .stdin(Stdio::null());
    cargo
        .env("CARGO_TARGET_DIR", home.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", home.join("target"));
    cargo
        .env(
            "CARGO_ENCODED_RUSTFLAGS",
            flags.join("\x1f") + "\x1f--cap-lints=warn\x1f-Aexplicit_builtin_cfgs_in_flags",
        )
        .env("RUSTC", &setup.toolchain.rustc);
    cargo.envs([
        ("RUSTC_BOOTSTRAP", "1"),
        ("RUSTC_WRAPPER", ""),
        ("RUSTC_WORKSPACE_WRAPPER", ""),
        ("CARGO_INCREMENTAL", "0"),
    ]);
    cargo.envs([
        ("CARGO_PROFILE_RELEASE_LTO", "false"),
        ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"),
    ]);
    for variable in ["CARGO_MAKEFLAGS", "UNSTABLE_RUSTDOC_TEST_PATH", "UNSTABLE_RUSTDOC_TEST_LINE"]
    {
        cargo.env_remove(variable);
    }
    Ok(cargo)
}
