//! Builds the crates that a kernel names for the GPU, with cargo, offline, at the locked versions.

use crate::cache::{self, Section, digest, listing};
use crate::host::Host;
use crate::interface::Failure;
use crate::json::{self, OrEmpty};
use crate::rustc::{self, Diagnostic, TARGET};
use crate::setup::Setup;
use crate::toolchain::Toolchain;
use crate::{manifest, os};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The package being built, as its manifest declares it.
pub(crate) struct Package {
    dir: PathBuf,
    workspace: PathBuf,
    description: Value,
}

/// The outcome for a set of crates.
#[derive(Default)]
pub(crate) struct Built {
    /// The library of each crate that was built, by its name in the code.
    pub externs: BTreeMap<String, PathBuf>,
    /// Why each of the others was not.
    pub failures: BTreeMap<String, String>,
    /// Those that were built only at the second try.
    pub without_defaults: Vec<String>,
    /// Every crate's archive of bitcode, each before those that it depends on.
    pub bitcode: Vec<PathBuf>,
    pub search_paths: Vec<PathBuf>,
    /// The sources of path dependencies, and the manifest.
    pub files: Vec<PathBuf>,
}

impl Package {
    pub(crate) fn current(toolchain: &Toolchain) -> Result<Self, Failure> {
        let dir = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
        let dir = dir.ok_or_else(|| {
            Failure::new("a kernel can use other crates only in a build that cargo runs")
        })?;
        let mut cargo = Command::new(toolchain.cargo());
        cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(&dir);
        let output =
            cargo.output().map_err(|error| Failure::io("run", &toolchain.cargo(), error))?;
        let metadata = json::lines(&output.stdout).pop().unwrap_or_default();
        let is_ours = |package: &&Value| {
            Path::new(package["manifest_path"].text()).with_file_name("").canonicalize().ok()
                == dir.canonicalize().ok()
        };
        let description = metadata["packages"].items().find(is_ours).cloned();
        let description = description.ok_or_else(|| {
            Failure::new(format!(
                "cargo cannot describe {}:\n{}",
                dir.display(),
                String::from_utf8_lossy(&output.stderr)
            ))
        })?;
        Ok(Self { workspace: metadata["workspace_root"].text().into(), dir, description })
    }

    /// The name and first file of the package's library.
    pub(crate) fn library(&self) -> Option<(String, PathBuf)> {
        let is_library = |target: &&Value| {
            target["kind"].items().any(|kind| matches!(kind.text(), "lib" | "rlib"))
        };
        let target = self.description["targets"].items().find(is_library)?;
        let root = Path::new(target["src_path"].text());
        // Cargo names a workspace's files to rustc from the folder that it runs rustc in.
        let relative = std::env::current_dir().ok().and_then(|dir| root.strip_prefix(dir).ok());
        Some((target["name"].text().replace('-', "_"), relative.unwrap_or(root).to_owned()))
    }

    /// Builds `crates`. One that fails with its default features is tried again without them.
    pub(crate) fn build(&self, setup: &Setup, crates: &BTreeSet<String>) -> Result<Built, Failure> {
        let (macros, libraries): (Vec<_>, Vec<_>) =
            crates.iter().partition(|name| is_macro(setup.host.externs.get(*name)));
        let mut built = self.build_with(setup, &libraries, &BTreeMap::new())?;
        if !built.failures.is_empty() {
            let second = self.build_with(setup, &libraries, &built.failures)?;
            if second.failures.len() < built.failures.len() {
                built = Built { without_defaults: built.failures.into_keys().collect(), ..second };
            }
        }
        built.externs.extend(
            macros.into_iter().map(|name| (name.clone(), setup.host.externs[name].clone())),
        );
        built.files.push(self.dir.join("Cargo.toml"));
        Ok(built)
    }

    fn build_with(
        &self,
        setup: &Setup,
        crates: &[&String],
        bare: &BTreeMap<String, String>,
    ) -> Result<Built, Failure> {
        let mut built = Built::default();
        let mut declared = Vec::new();
        for &name in crates {
            match self.declaration(&setup.host, name) {
                Some(dependency) => declared.push((name, dependency)),
                None => drop(
                    built
                        .failures
                        .insert(name.clone(), "the package's manifest does not list it".into()),
                ),
            }
        }
        if declared.is_empty() {
            return Ok(built);
        }
        let entries = declared.iter().map(|&(name, dependency)| {
            (name.clone(), self.entry(&setup.host, name, dependency, bare.contains_key(name)))
        });
        let manifest = self.manifest(&setup.host, entries.collect());
        // Crates that were built against one sysroot do not fit another, even one made the same way.
        let key = digest(&(&self.workspace, cache::stamp(&setup.sysroot.device_crate())));
        let home = setup.cache.path(Section::Dependencies, &key);
        let _lock = setup.cache.lock(&home)?;
        // Cargo makes a missing file again, but not one that is cut short.
        let products = home.join("target").join(TARGET);
        let before = listing::unseal(&products);
        let output = self.run_cargo(setup, &home, &manifest)?;
        listing::seal(&products, &before)?;
        cache::touch(&home);

        let messages = json::lines(&output.stdout);
        let mut libraries = Vec::new();
        for artifact in
            messages.iter().filter(|message| message["reason"].text() == "compiler-artifact")
        {
            let files = artifact["filenames"].items().map(|file| PathBuf::from(file.text()));
            let Some(library) = files
                .filter(|file| file.starts_with(home.join("target").join(TARGET)))
                .find(|file| file.extension().is_some_and(|kind| kind == "rmeta"))
            else {
                continue;
            };
            let stem = library.with_file_name(
                &library.file_name().unwrap_or_default().to_string_lossy()["lib".len()..],
            );
            built.bitcode.insert(0, library.with_extension("rlib"));
            if artifact["package_id"].text().starts_with("path+") {
                built.files.extend(
                    rustc::inputs(&stem.with_extension("d"))
                        .0
                        .into_iter()
                        .filter(|file| file.is_absolute()),
                );
            }
            libraries.push((artifact["target"]["name"].text().replace('-', "_"), library));
        }
        built.search_paths = [&*format!("{TARGET}/release/deps"), "release/deps"]
            .map(|below| home.join("target").join(below))
            .into();
        let error = messages
            .iter()
            .find_map(|message| Diagnostic::of(&message["message"]))
            .map(|error| error.message);
        let said = String::from_utf8_lossy(&output.stderr);
        let error = error.unwrap_or_else(|| {
            said.lines()
                .skip_while(|line| !line.starts_with("error"))
                .take(3)
                .collect::<Vec<_>>()
                .join(" ")
        });
        for (name, _) in declared {
            // Of two versions of a crate, the one that depends on the other comes last.
            match libraries
                .iter()
                .rfind(|(library, _)| Some(library) == library_name(&setup.host, name).as_ref())
            {
                Some((_, library)) => drop(built.externs.insert(name.clone(), library.clone())),
                None => drop(built.failures.insert(name.clone(), error.clone())),
            }
        }
        Ok(built)
    }

    fn declaration(&self, host: &Host, name: &str) -> Option<&Value> {
        let dependencies = || {
            self.description["dependencies"]
                .items()
                .filter(|dependency| dependency["kind"].text() != "build")
        };
        let key = |dependency: &&Value| {
            Some(dependency["rename"].text())
                .filter(|key| !key.is_empty())
                .unwrap_or(dependency["name"].text())
                .replace('-', "_")
        };
        // A library may be named otherwise than its package, as `md5` is in `md-5`.
        let squeezed = library_name(host, name)?.replace('_', "");
        dependencies().find(|dependency| key(dependency) == name).or_else(|| {
            dependencies().find(|dependency| key(dependency).replace('_', "") == squeezed)
        })
    }

    /// A dependency as the GPU's build declares it.
    fn entry(&self, host: &Host, name: &str, dependency: &Value, is_bare: bool) -> toml::Value {
        let package = dependency["name"].text();
        let settings = &self.description["metadata"]["warpfit"]["dependencies"];
        let chosen = [name, package].into_iter().find_map(|key| settings.get(key));
        let (features, defaults) = match chosen {
            Some(chosen) => (chosen, chosen.get("default-features").is_none_or(|on| on == true)),
            None => (dependency, dependency["uses_default_features"] == true && !is_bare),
        };
        let mut features: Vec<_> = features["features"].items().map(Value::text).collect();
        if chosen.is_none() {
            let key = dependency["rename"].as_str().unwrap_or(package);
            let forwarded = self.forwarded_features(host, key);
            features.extend(forwarded.filter(|&feature| !is_bare || feature != "std"));
        }
        let mut entry = toml::toml! {
            package = package
            default-features = defaults
            features = features
        };
        entry.extend(origin(dependency).into_iter().map(|(key, value)| (key.into(), value.into())));
        entry.into()
    }

    /// Those of a dependency that the package's own features turn on, as `fast = ["dep/simd"]` does.
    fn forwarded_features(&self, host: &Host, key: &str) -> impl Iterator<Item = &str> {
        let table = &self.description["features"];
        let active = host.cfg_options().filter_map(|option| option.strip_prefix("feature="));
        let entries = active.flat_map(move |name| table[name.trim_matches('"')].items());
        entries.filter_map(move |entry| {
            let (owner, feature) = entry.text().split_once('/')?;
            (owner.trim_end_matches('?') == key).then_some(feature)
        })
    }

    fn manifest(&self, host: &Host, dependencies: toml::Table) -> String {
        let (assertions, overflow) = (host.debug_assertions(), host.overflow_checks());
        let patches = manifest::patches(&self.workspace);
        let manifest = toml::toml! {
            dependencies = dependencies
            patch = patches
            [package]
            name = "warpfit-kernel-dependencies"
            edition = "2024"
            [lib]
            path = "lib.rs"
            [workspace]
            [profile.release]
            debug-assertions = assertions
            overflow-checks = overflow
        };
        manifest.to_string()
    }

    fn run_cargo(
        &self,
        setup: &Setup,
        home: &Path,
        manifest: &str,
    ) -> Result<std::process::Output, Failure> {
        let project = home.join(digest(manifest));
        if !project.join("lib.rs").metadata().is_ok_and(|about| about.len() > 0) {
            cache::write(&project.join("lib.rs"), "#![no_std]")?;
        }
        cache::write(&project.join("Cargo.toml"), manifest)?;
        cache::write(
            &project.join("Cargo.lock"),
            std::fs::read(self.lock_file()).unwrap_or_default(),
        )?;
        let flags: Vec<_> = rustc::device_flags(&setup.sysroot.dir)
            .iter()
            .map(|flag| flag.to_string_lossy().into_owned())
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
            .current_dir(self.lock_file().with_file_name(""))
            .stdin(Stdio::null());
        cargo
            .env("CARGO_TARGET_DIR", home.join("target"))
            .env("CARGO_BUILD_BUILD_DIR", home.join("target"));
        cargo
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f") + "\x1f--cap-lints=warn")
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
        for variable in
            ["CARGO_MAKEFLAGS", "UNSTABLE_RUSTDOC_TEST_PATH", "UNSTABLE_RUSTDOC_TEST_LINE"]
        {
            cargo.env_remove(variable);
        }
        cargo.output().map_err(|error| Failure::io("run", &setup.toolchain.cargo(), error))
    }

    /// The lock file of the build in progress. For a package that is itself a dependency, that is
    /// one which lists it, above the folder that is being built into or the one that cargo runs in.
    fn lock_file(&self) -> PathBuf {
        let is_primary = std::env::var_os("CARGO_PRIMARY_PACKAGE").is_some();
        let name = self.description["name"].text();
        let starts = [os::own_library(), os::parents_folder()];
        let folders =
            starts.iter().flatten().filter(|_| !is_primary).flat_map(|start| start.ancestors());
        folders
            .map(|folder| folder.join("Cargo.lock"))
            .find(|lock| manifest::is_locked(lock, name))
            .unwrap_or_else(|| self.workspace.join("Cargo.lock"))
    }
}

/// The keys that say where a dependency comes from, given cargo's description of it.
fn origin(dependency: &Value) -> Vec<(&str, String)> {
    let git = dependency["source"].text().strip_prefix("git+");
    match (dependency["path"].as_str(), git) {
        (Some(path), _) => vec![("path", path.into())],
        (None, Some(source)) => {
            let (url, query) = source.split_once('?').unwrap_or((source, ""));
            let choice = query.split_once('=').map(|(key, name)| (key, name.replace("%2F", "/")));
            [("git", url.into())].into_iter().chain(choice).collect()
        }
        (None, None) => {
            let index = dependency["registry"].as_str().map(|url| ("registry-index", url.into()));
            [("version", dependency["req"].text().into())].into_iter().chain(index).collect()
        }
    }
}

fn is_macro(library: Option<&PathBuf>) -> bool {
    library
        .and_then(|library| library.extension())
        .is_some_and(|kind| kind == std::env::consts::DLL_EXTENSION)
}

/// What a crate calls itself, whatever the code calls it.
fn library_name(host: &Host, name: &str) -> Option<String> {
    let file = host.externs.get(name)?.file_stem()?.to_string_lossy();
    Some(file.strip_prefix("lib")?.split('-').next()?.to_owned())
}
