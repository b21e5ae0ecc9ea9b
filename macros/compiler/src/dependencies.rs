//! Builds the crates that a kernel names for the GPU, with cargo, offline, at the locked versions.

use crate::Failure;
use crate::build::Context;
use crate::cache::{self, Section, digest, listing};
use crate::host::Host;
use crate::os;
use crate::rustc::{self, Diagnostic, Json, TARGET};
use crate::toolchain::Toolchain;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tinyjson::JsonValue;

/// The package being built, as its manifest declares it.
pub(crate) struct Package {
    dir: PathBuf,
    workspace: PathBuf,
    description: JsonValue,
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
        let printed = Json::lines(&output.stdout);
        let metadata = Json(printed.first());
        let is_ours = |package: &Json| {
            Path::new(package.get("manifest_path").text()).with_file_name("").canonicalize().ok()
                == dir.canonicalize().ok()
        };
        let description =
            metadata.get("packages").items().find(is_ours).and_then(|package| package.0.cloned());
        let description = description.ok_or_else(|| {
            Failure::new(format!(
                "cargo cannot describe {}:\n{}",
                dir.display(),
                String::from_utf8_lossy(&output.stderr)
            ))
        })?;
        Ok(Self { workspace: metadata.get("workspace_root").text().into(), dir, description })
    }

    /// The name and first file of the package's library.
    pub(crate) fn library(&self) -> Option<(String, PathBuf)> {
        let is_library = |target: &Json| {
            target.get("kind").items().any(|kind| matches!(kind.text(), "lib" | "rlib"))
        };
        let target = Json(Some(&self.description)).get("targets").items().find(is_library)?;
        let root = Path::new(target.get("src_path").text());
        // Cargo names a workspace's files to rustc from the folder that it runs rustc in.
        let relative = std::env::current_dir().ok().and_then(|dir| root.strip_prefix(dir).ok());
        Some((target.get("name").text().replace('-', "_"), relative.unwrap_or(root).to_owned()))
    }

    /// Builds `crates`. One that fails with its default features is tried again without them.
    pub(crate) fn build(
        &self,
        context: &Context,
        crates: &BTreeSet<String>,
    ) -> Result<Built, Failure> {
        let (macros, libraries): (Vec<_>, Vec<_>) =
            crates.iter().partition(|name| is_macro(context.host.externs.get(*name)));
        let mut built = self.build_with(context, &libraries, &BTreeMap::new())?;
        if !built.failures.is_empty() {
            let second = self.build_with(context, &libraries, &built.failures)?;
            if second.failures.len() < built.failures.len() {
                built = Built { without_defaults: built.failures.into_keys().collect(), ..second };
            }
        }
        built.externs.extend(
            macros.into_iter().map(|name| (name.clone(), context.host.externs[name].clone())),
        );
        built.files.push(self.dir.join("Cargo.toml"));
        Ok(built)
    }

    fn build_with(
        &self,
        context: &Context,
        crates: &[&String],
        bare: &BTreeMap<String, String>,
    ) -> Result<Built, Failure> {
        let mut built = Built::default();
        let mut declared = Vec::new();
        for &name in crates {
            match self.declaration(&context.host, name) {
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
        let lines: String = declared
            .iter()
            .map(|(name, dependency)| {
                self.manifest_line(&context.host, name, *dependency, bare.contains_key(*name))
            })
            .collect();
        let manifest = self.manifest(&context.host, &lines);
        // Crates that were built against one sysroot do not fit another, even one made the same way.
        let key = digest(&(&self.workspace, cache::stamp(&context.sysroot.device_crate())));
        let home = context.cache.path(Section::Dependencies, &key);
        let _lock = context.cache.lock(&home)?;
        // Cargo makes a missing file again, but not one that is cut short.
        let products = home.join("target").join(TARGET);
        listing::unseal(&products);
        let output = self.run_cargo(context, &home, &manifest)?;
        listing::seal(&products)?;
        cache::touch(&home);

        let messages = Json::lines(&output.stdout);
        let messages = || messages.iter().map(|message| Json(Some(message)));
        let mut libraries = Vec::new();
        for artifact in
            messages().filter(|message| message.get("reason").text() == "compiler-artifact")
        {
            let files = artifact.get("filenames").items().map(|file| PathBuf::from(file.text()));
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
            if artifact.get("package_id").text().starts_with("path+") {
                built.files.extend(
                    rustc::inputs(&stem.with_extension("d"))
                        .0
                        .into_iter()
                        .filter(|file| file.is_absolute()),
                );
            }
            libraries.push((artifact.get("target").get("name").text().replace('-', "_"), library));
        }
        built.search_paths = [&*format!("{TARGET}/release/deps"), "release/deps"]
            .map(|below| home.join("target").join(below))
            .into();
        let error = messages()
            .find_map(|message| Diagnostic::of(message.get("message")))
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
                .rfind(|(library, _)| Some(library) == library_name(&context.host, name).as_ref())
            {
                Some((_, library)) => drop(built.externs.insert(name.clone(), library.clone())),
                None => drop(built.failures.insert(name.clone(), error.clone())),
            }
        }
        Ok(built)
    }

    fn declaration(&self, host: &Host, name: &str) -> Option<Json<'_>> {
        let dependencies = || {
            Json(Some(&self.description))
                .get("dependencies")
                .items()
                .filter(|dependency| dependency.get("kind").text() != "build")
        };
        let key = |dependency: &Json| {
            Some(dependency.get("rename").text())
                .filter(|key| !key.is_empty())
                .unwrap_or(dependency.get("name").text())
                .replace('-', "_")
        };
        // A library may be named otherwise than its package, as `md5` is in `md-5`.
        let squeezed = library_name(host, name)?.replace('_', "");
        dependencies().find(|dependency| key(dependency) == name).or_else(|| {
            dependencies().find(|dependency| key(dependency).replace('_', "") == squeezed)
        })
    }

    fn manifest_line(&self, host: &Host, name: &str, dependency: Json, is_bare: bool) -> String {
        let (package, source) = (dependency.get("name").text(), dependency.get("source").text());
        let origin = match (
            dependency.get("path").text(),
            source.strip_prefix("git+"),
            dependency.get("registry").text(),
        ) {
            ("", Some(url), _) => match url
                .split_once('?')
                .and_then(|(url, choice)| Some((url, choice.split_once('=')?)))
            {
                Some((url, (kind, value))) => {
                    format!("git = {url:?}, {kind} = {:?}", value.replace("%2F", "/"))
                }
                None => format!("git = {url:?}"),
            },
            ("", None, "") => format!("version = {:?}", dependency.get("req").text()),
            ("", None, index) => {
                format!("version = {:?}, registry-index = {index:?}", dependency.get("req").text())
            }
            (path, ..) => format!("path = {path:?}"),
        };
        let settings =
            Json(Some(&self.description)).get("metadata").get("warpfit").get("dependencies");
        let chosen = [name, package]
            .into_iter()
            .map(|key| settings.get(key))
            .find(|chosen| chosen.0.is_some());
        let (features, defaults) = match chosen {
            Some(chosen) => (
                chosen,
                chosen
                    .get("default-features")
                    .0
                    .is_none_or(|_| chosen.get("default-features").is_true()),
            ),
            None => (dependency, dependency.get("uses_default_features").is_true() && !is_bare),
        };
        let mut features: Vec<_> = features.get("features").items().map(Json::text).collect();
        if chosen.is_none() {
            let key = Some(dependency.get("rename").text()).filter(|key| !key.is_empty());
            let forwarded = self.forwarded_features(host, key.unwrap_or(package));
            features.extend(forwarded.filter(|&feature| !is_bare || feature != "std"));
        }
        format!(
            "{name} = {{ package = {package:?}, {origin}, default-features = {defaults}, features = {features:?} }}\n"
        )
    }

    /// Those of a dependency that the package's own features turn on, as `fast = ["dep/simd"]` does.
    fn forwarded_features(&self, host: &Host, key: &str) -> impl Iterator<Item = &str> {
        let table = Json(Some(&self.description)).get("features");
        let active = host.cfg_options().filter_map(|option| option.strip_prefix("feature="));
        let entries = active.flat_map(move |name| table.get(name.trim_matches('"')).items());
        entries.filter_map(move |entry| {
            let (owner, feature) = entry.text().split_once('/')?;
            (owner.trim_end_matches('?') == key).then_some(feature)
        })
    }

    fn manifest(&self, host: &Host, dependencies: &str) -> String {
        let (assertions, overflow) = (host.debug_assertions(), host.overflow_checks());
        let workspace =
            std::fs::read_to_string(self.workspace.join("Cargo.toml")).unwrap_or_default();
        format!(
            "[package]\nname = \"warpfit-kernel-dependencies\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
             [profile.release]\ndebug-assertions = {assertions}\noverflow-checks = {overflow}\n\
             [dependencies]\n{dependencies}{}",
            patches(&workspace, &self.workspace)
        )
    }

    fn run_cargo(
        &self,
        context: &Context,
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
        let flags: Vec<_> = rustc::device_flags(&context.sysroot.dir)
            .iter()
            .map(|flag| flag.to_string_lossy().into_owned())
            .collect();
        let mut cargo = Command::new(context.toolchain.cargo());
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
            .env("RUSTC", &context.toolchain.rustc);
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
        cargo.output().map_err(|error| Failure::io("run", &context.toolchain.cargo(), error))
    }

    /// The lock file of the build in progress. For a package that is itself a dependency, that is
    /// one which lists it, above the folder that is being built into or the one that cargo runs in.
    fn lock_file(&self) -> PathBuf {
        let is_primary = std::env::var_os("CARGO_PRIMARY_PACKAGE").is_some();
        let entry = format!("name = {:?}", Json(Some(&self.description)).get("name").text());
        let starts = [os::own_library(), os::parents_folder()];
        let folders =
            starts.iter().flatten().filter(|_| !is_primary).flat_map(|start| start.ancestors());
        folders
            .map(|folder| folder.join("Cargo.lock"))
            .find(|lock| std::fs::read_to_string(lock).is_ok_and(|text| text.contains(&entry)))
            .unwrap_or_else(|| self.workspace.join("Cargo.lock"))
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

/// The `[patch]` tables of a manifest in `dir`, with their paths made absolute.
fn patches(manifest: &str, dir: &Path) -> String {
    let mut in_patch = false;
    let lines = manifest.lines().map(str::trim).filter(|line| {
        in_patch = if line.starts_with('[') { line.starts_with("[patch") } else { in_patch };
        in_patch
    });
    let absolute = |line: &str| {
        let parts: Vec<_> = line.split(['"', '\'']).collect();
        let path = parts.windows(2).find(|pair| pair[0].replace(' ', "").ends_with("path="))?[1];
        Some(
            line.replace(&format!("'{path}'"), &format!("\"{path}\""))
                .replace(&format!("\"{path}\""), &format!("{:?}", dir.join(path))),
        )
    };
    lines.map(|line| absolute(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn patches_carry_over_with_absolute_paths() {
        let manifest = "[dependencies]\na = \"1\"\n[patch.crates-io]\na = { path = '../a' }\nb.git = \"u\"\n[profile.dev]\n";
        let expected = "[patch.crates-io]\na = { path = \"/w/../a\" }\nb.git = \"u\"\n";
        assert_eq!(super::patches(manifest, "/w".as_ref()), expected);
    }
}
