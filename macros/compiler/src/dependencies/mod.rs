//! Builds the crates that a kernel names for the GPU, as the host's build has them.
//!
//! Where that fails, it tries with less, and says so.

mod cargo;
mod hosted;
mod package;
mod profile;

pub(crate) use package::Package;

use crate::cache::{self, Section, digest};
use crate::host::Host;
use crate::interface::Failure;
use crate::json::OrEmpty;
use crate::manifest;
use crate::record::{Reader, Writer};
use crate::setup::Setup;
use cargo::Run;
use hosted::Hosted;
use package::{Features, origin};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The outcome for a set of crates.
#[derive(Clone, Default)]
pub(crate) struct Built {
    /// The library of each crate that was built, by its name in the code.
    pub externs: BTreeMap<String, PathBuf>,
    /// Why each of the others was not.
    pub failures: BTreeMap<String, String>,
    /// Those that were built only without their default features.
    pub without_defaults: Vec<String>,
    /// Where the GPU's crates are not built as the host's were.
    pub warnings: Vec<String>,
    /// Every crate's archive of bitcode, each before those that it depends on.
    pub bitcode: Vec<PathBuf>,
    pub search_paths: Vec<PathBuf>,
    /// The sources of path dependencies, and the manifest.
    pub files: Vec<PathBuf>,
}

impl Built {
    /// Adds crates that another package names.
    pub(crate) fn extend(&mut self, other: Self) {
        self.externs.extend(other.externs);
        self.failures.extend(other.failures);
        self.without_defaults.extend(other.without_defaults);
        self.warnings.extend(other.warnings);
        self.bitcode.extend(other.bitcode);
        self.search_paths.extend(other.search_paths);
        self.files.extend(other.files);
    }
}

/// A crate that the slice names.
struct Wanted<'a> {
    name: &'a str,
    declaration: &'a Value,
    /// Unless the manifest chooses its features for the GPU.
    hosted: Option<Hosted>,
    is_chosen: bool,
    /// What to try it with, in turn.
    tries: Vec<Features>,
}

/// One way to build them all.
#[derive(Clone)]
struct Plan {
    /// Whether crates see `unix` and the rest of the host's platform.
    has_platform: bool,
    /// How far each has got with its tries.
    tries: Vec<usize>,
    /// Why an earlier plan failed.
    reason: String,
}

struct Builder<'a> {
    package: &'a Package,
    setup: &'a Setup,
    host: &'a Host,
    wanted: Vec<Wanted<'a>>,
}

impl Package {
    /// `host` is the compilation of this package that names `crates`.
    pub(crate) fn build(
        &self,
        setup: &Setup,
        host: &Host,
        crates: &BTreeSet<String>,
    ) -> Result<Built, Failure> {
        let (mut wanted, mut macros, mut unlisted) = (Vec::new(), Vec::new(), Vec::new());
        for name in crates {
            match (host.externs.get(name), self.declaration(host, name)) {
                (Some(library), _) if is_macro(library) => {
                    macros.push((name.clone(), library.clone()))
                }
                (Some(library), Some(declaration)) => {
                    wanted.push(self.wanted(host, name, library, declaration))
                }
                _ => {
                    unlisted.push((name.clone(), "the package's manifest does not list it".into()))
                }
            }
        }
        let builder = Builder { package: self, setup, host, wanted };
        let mut built =
            if builder.wanted.is_empty() { Built::default() } else { builder.build()? };
        built.externs.extend(macros);
        built.failures.extend(unlisted);
        built.files.push(self.dir.join("Cargo.toml"));
        Ok(built)
    }

    fn wanted<'a>(
        &self,
        host: &Host,
        name: &'a str,
        library: &Path,
        declaration: &'a Value,
    ) -> Wanted<'a> {
        if let Some(chosen) = self.chosen(&[name, declaration["name"].text()]) {
            return Wanted {
                name,
                declaration,
                hosted: None,
                is_chosen: true,
                tries: vec![chosen],
            };
        }
        let (hosted, declared) = (Hosted::of(library), self.declared(host, declaration));
        let named = declared.named.iter().filter(|feature| *feature != "std").cloned().collect();
        let as_hosted =
            hosted.iter().map(|it| Features { named: it.features.clone(), defaults: false });
        let mut tries =
            Vec::from_iter(as_hosted.chain([declared, Features { named, defaults: false }]));
        tries.dedup();
        Wanted { name, declaration, hosted, is_chosen: false, tries }
    }
}

impl Builder<'_> {
    fn build(&self) -> Result<Built, Failure> {
        let first =
            Plan { has_platform: true, tries: vec![0; self.wanted.len()], reason: String::new() };
        // Cargo tries a crate that failed again each time, which may take long.
        let libraries =
            self.wanted.iter().map(|wanted| cache::stamp(&self.host.externs[wanted.name]));
        let key = (
            self.manifest(&first, &toml::Table::new()),
            Vec::from_iter(libraries),
            &self.setup.library,
        );
        let note = self.setup.cache.path(Section::Proofs, &digest(&key));
        let mut plan = self.setup.cache.load(&note).and_then(|it| Plan::read(&it)).unwrap_or(first);
        let mut best = self.follow(&plan)?;
        let mut failures = best.failures.clone();
        while let Some(next) = self.after(&plan, &failures) {
            plan = next;
            let built = self.follow(&plan)?;
            failures.clone_from(&built.failures);
            if failures.len() < best.failures.len() {
                best = built;
            }
            if failures.is_empty() {
                self.setup.cache.store(&note, &plan.record())?;
            }
        }
        Ok(best)
    }

    /// The next plan to try, given the crates that this one has failed for.
    fn after(&self, plan: &Plan, failures: &BTreeMap<String, String>) -> Option<Plan> {
        let mut next = Plan { reason: failures.values().next()?.clone(), ..plan.clone() };
        // Each choice of features is tried with the platform, and then without.
        next.has_platform = !plan.has_platform;
        if plan.has_platform {
            next.reason = if plan.reason.is_empty() { next.reason } else { plan.reason.clone() };
            return Some(next);
        }
        for (wanted, at) in self.wanted.iter().zip(&mut next.tries) {
            *at += usize::from(failures.contains_key(wanted.name) && *at + 1 < wanted.tries.len());
        }
        (next.tries != plan.tries).then_some(next)
    }

    fn follow(&self, plan: &Plan) -> Result<Built, Failure> {
        let runtime =
            self.host.externs.get(&self.host.runtime).and_then(|library| Hosted::of(library));
        let mut cfgs = runtime.map(|runtime| runtime.cfgs).unwrap_or_default();
        let platform = self.host.platform_cfg().into_iter().filter(|cfg| !cfg.starts_with("panic"));
        cfgs.extend(platform.filter(|_| plan.has_platform).map(String::from));
        let run = |more: &toml::Table| {
            cargo::run(self.package, self.setup, &self.manifest(plan, more), &cfgs)
        };
        let plain = run(&toml::Table::new())?;
        let (more, mut built) = (self.unified(plan, &plain), self.built(&plain));
        if built.failures.is_empty() && !more.is_empty() {
            let whole = run(&more)?;
            match self.built(&whole) {
                better if better.failures.is_empty() => built = better,
                _ => built.warnings.push(self.warning(
                    "their own dependencies lack features that other crates give them on the host",
                    &whole.error,
                )),
            }
        }
        for (wanted, &at) in self.wanted.iter().zip(&plan.tries).filter(|(_, at)| **at > 0) {
            let has = self.library(&plain, wanted).map_or(&[][..], |library| &library.features);
            let had = wanted.hosted.as_ref().map_or(&wanted.tries[0].named, |it| &it.features);
            let lost =
                had.iter().filter(|name| !has.contains(name)).map(|name| format!("`{name}`"));
            let lost = Some(Vec::from_iter(lost).join(", ")).filter(|lost| !lost.is_empty());
            let what = format!(
                "`{}` lacks the features {}",
                wanted.name,
                lost.as_deref().unwrap_or("by default")
            );
            built.warnings.push(self.warning(&what, &plan.reason));
            built
                .without_defaults
                .extend((at + 1 == wanted.tries.len()).then(|| wanted.name.into()));
        }
        if !plan.has_platform && self.wanted.iter().any(|wanted| !wanted.is_chosen) {
            built
                .warnings
                .push(self.warning("`cfg(unix)` and the like are false in them", &plan.reason));
        }
        Ok(built)
    }

    fn warning(&self, what: &str, reason: &str) -> String {
        let names = self.wanted.iter().filter(|wanted| !wanted.is_chosen).map(|wanted| wanted.name);
        format!(
            "the GPU's crates (`{}`) are not built as the host's are, and may give other results: {what}\n\
             note: as the host has them, they do not build for a GPU: {reason}\n\
             help: to accept this, list their features in `[package.metadata.warpfit.dependencies]`",
            Vec::from_iter(names).join("`, `")
        )
    }

    /// Entries for the indirect dependencies that have more features on the host than in `run`.
    fn unified(&self, plan: &Plan, run: &Run) -> toml::Table {
        let untouched = self.wanted.iter().zip(&plan.tries).filter(|(_, at)| **at == 0);
        let direct = untouched.filter_map(|(wanted, _)| wanted.hosted.clone());
        let hosted = Hosted::with_dependencies(direct.collect());
        let entry = |(at, library): (usize, &cargo::Library)| {
            let (package, origin) = pinned(library)?;
            let is_direct = self.wanted.iter().any(|it| it.declaration["name"] == package);
            // Of two versions, or a build script's copy, the one that has all that this one has.
            let fits = |it: &&Hosted| {
                it.package == package
                    && library.features.iter().all(|name| it.features.contains(name))
            };
            let named = &hosted.iter().filter(fits).min_by_key(|it| it.features.len())?.features;
            let is_left = is_direct
                || package.starts_with("warpfit")
                || self.package.chosen(&[package]).is_some();
            let features = Features { named: named.clone(), defaults: false };
            (!is_left && named.len() > library.features.len())
                .then(|| (format!("indirect-{at}"), entry(package, &features, origin)))
        };
        let mut libraries = Vec::from_iter(&run.libraries);
        libraries.sort_by_key(|library| &library.package_id);
        libraries.into_iter().enumerate().filter_map(entry).collect()
    }

    fn library<'r>(&self, run: &'r Run, wanted: &Wanted) -> Option<&'r cargo::Library> {
        // Of two versions of a crate, the one that depends on the other comes last.
        let name = self.host.library_name(wanted.name)?;
        run.libraries.iter().rfind(|library| library.name == name)
    }

    fn built(&self, run: &Run) -> Built {
        let mut built = Built {
            bitcode: run
                .libraries
                .iter()
                .rev()
                .map(|it| it.metadata.with_extension("rlib"))
                .collect(),
            files: run.libraries.iter().flat_map(cargo::Library::sources).collect(),
            search_paths: run.search_paths.clone(),
            ..Built::default()
        };
        for wanted in &self.wanted {
            match self.library(run, wanted) {
                Some(library) => {
                    drop(built.externs.insert(wanted.name.into(), library.metadata.clone()))
                }
                None => drop(built.failures.insert(wanted.name.into(), run.error.clone())),
            }
        }
        built
    }

    fn manifest(&self, plan: &Plan, more: &toml::Table) -> String {
        let mut dependencies = more.clone();
        for (Wanted { name, declaration, tries, .. }, &at) in self.wanted.iter().zip(&plan.tries) {
            let entry = entry(declaration["name"].text(), &tries[at], origin(declaration));
            dependencies.insert((*name).into(), entry);
        }
        let patches = manifest::patches(&self.package.workspace);
        let checks = profile::profile(self.package, self.host);
        let manifest = toml::toml! {
            dependencies = dependencies
            patch = patches
            [package]
            name = "warpfit-kernel-dependencies"
            edition = "2024"
            [lib]
            path = "lib.rs"
            [workspace]
            [profile]
            release = checks
        };
        manifest.to_string()
    }
}

impl Plan {
    fn record(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.number(self.has_platform.into()).list(&self.tries, |out, &at| out.number(at as u64));
        out.text(&self.reason).finish()
    }

    fn read(record: &[u8]) -> Option<Self> {
        let mut fields = Reader::new(record)?;
        Some(Self {
            has_platform: fields.number()? != 0,
            tries: fields.list(|fields| Some(fields.number()? as usize))?,
            reason: fields.text()?,
        })
    }
}

fn entry(package: &str, features: &Features, origin: Vec<(&str, String)>) -> toml::Value {
    let Features { named, defaults } = features.clone();
    let mut entry = toml::toml! {
        package = package
        default-features = defaults
        features = named
    };
    entry.extend(origin.into_iter().map(|(key, value)| (key.into(), value.into())));
    entry.into()
}

/// A package's name, and the keys that lead to just that package, from cargo's id for it.
fn pinned(library: &cargo::Library) -> Option<(&str, Vec<(&str, String)>)> {
    let (source, ending) = library.package_id.rsplit_once('#')?;
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let (name, version) = ending.split_once('@').or(Some((address.rsplit('/').next()?, ending)))?;
    let origin = match address.split_once('+')? {
        ("path", _) => vec![("path", library.manifest.parent()?.to_str()?.into())],
        ("git", url) => {
            let choice = query.split_once('=').map(|(key, name)| (key, name.replace("%2F", "/")));
            [("git", url.into())].into_iter().chain(choice).collect()
        }
        (_, url) => {
            let index = (!url.ends_with("/crates.io-index"))
                .then(|| ("registry-index", address.replace("registry+", "")));
            [("version", format!("={version}"))].into_iter().chain(index).collect()
        }
    };
    Some((name, origin))
}

fn is_macro(library: &Path) -> bool {
    library.extension().is_some_and(|kind| kind == std::env::consts::DLL_EXTENSION)
}
