//! A package as its manifest declares it.

use crate::host::Host;
use crate::interface::Failure;
use crate::json::{self, OrEmpty};
use crate::toolchain::Toolchain;
use crate::{manifest, os};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) struct Package {
    pub(super) dir: PathBuf,
    pub(super) workspace: PathBuf,
    /// The names of the workspace's packages.
    pub(super) members: Vec<String>,
    description: Value,
}

/// The features that a dependency is built with.
#[derive(Clone, PartialEq)]
pub(super) struct Features {
    pub named: Vec<String>,
    pub defaults: bool,
}

impl Package {
    /// The package of a library that is built along with this one, and so by its workspace's rules.
    pub(crate) fn beside(&self, toolchain: &Toolchain, library: &Host) -> Result<Self, Failure> {
        let (workspace, members) = (self.workspace.clone(), self.members.clone());
        Ok(Self { workspace, members, ..Self::of(toolchain, library)? })
    }

    pub(crate) fn of(toolchain: &Toolchain, host: &Host) -> Result<Self, Failure> {
        let dir = host.variable("CARGO_MANIFEST_DIR").map(PathBuf::from);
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
        let members = metadata["packages"].items().map(|member| member["name"].text().into());
        let workspace = metadata["workspace_root"].text().into();
        Ok(Self { workspace, members: members.collect(), dir, description })
    }

    /// The compilation of the package's library, if `host` is built against that.
    pub(crate) fn library(&self, host: &Host) -> Option<Host> {
        let is_library = |target: &&Value| {
            target["kind"].items().any(|kind| matches!(kind.text(), "lib" | "rlib"))
        };
        let target = self.description["targets"].items().find(is_library)?;
        let root = Path::new(target["src_path"].text());
        // Cargo names a workspace's files to rustc from the folder that it runs rustc in.
        let relative = std::env::current_dir().ok().and_then(|dir| root.strip_prefix(dir).ok());
        let (name, edition) = (target["name"].text().replace('-', "_"), target["edition"].text());
        let is_used = host.externs.contains_key(&name);
        is_used.then(|| host.of_library(&name, relative.unwrap_or(root), edition))
    }

    pub(super) fn name(&self) -> &str {
        self.description["name"].text()
    }

    pub(super) fn declaration(&self, host: &Host, name: &str) -> Option<&Value> {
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
        let squeezed = host.library_name(name)?.replace('_', "");
        dependencies().find(|dependency| key(dependency) == name).or_else(|| {
            dependencies().find(|dependency| key(dependency).replace('_', "") == squeezed)
        })
    }

    /// What `[package.metadata.warpfit.dependencies]` says under one of these names.
    pub(super) fn chosen(&self, names: &[&str]) -> Option<Features> {
        let settings = &self.description["metadata"]["warpfit"]["dependencies"];
        let chosen = names.iter().find_map(|name| settings.get(name))?;
        let defaults = chosen.get("default-features").is_none_or(|on| on == true);
        Some(Features {
            named: chosen["features"].items().map(|it| it.text().into()).collect(),
            defaults,
        })
    }

    /// What one line of the manifest asks of a dependency, with what the package's features add.
    pub(super) fn declared(&self, host: &Host, dependency: &Value) -> Features {
        let key = dependency["rename"].as_str().unwrap_or(dependency["name"].text());
        let own = dependency["features"].items().map(Value::text);
        let named = own.chain(self.forwarded_features(host, key)).map(String::from).collect();
        Features { named, defaults: dependency["uses_default_features"] == true }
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

    /// The lock file of the build in progress. For a package that is itself a dependency, that is
    /// one which lists it, above the folder that is being built into or the one that cargo runs in.
    pub(super) fn lock_file(&self) -> PathBuf {
        let is_primary = std::env::var_os("CARGO_PRIMARY_PACKAGE").is_some();
        let name = self.name();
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
pub(super) fn origin(dependency: &Value) -> Vec<(&str, String)> {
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
