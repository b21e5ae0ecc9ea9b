//! Looks for a slice of a kernel that builds for the GPU, and is proved to be what the host runs.
//!
//! The slicer's first guess nearly always is. If not, the slice grows, and what it needed is remembered.

mod ahead;
mod fewest;
mod growth;
mod made;

use crate::cache::{self, Section, digest};
use crate::dependencies::{Built, Package};
use crate::interface::{Failure, Request};
use crate::outcome::Outcome;
use crate::proof::{Certificate, Mismatch, Surveys, Truth};
use crate::setup::Setup;
use crate::slice::{Choice, Located, Range, Slice, Slicer, Unit};
use crate::survey::Part;
use crate::twin::Twin;
use crate::{disagreement, dump};
use ahead::Ahead;
use made::Made;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub(crate) struct Search {
    setup: Arc<Setup>,
    slicer: Slicer,
    surveys: Surveys,
    package: Option<Package>,
    dependencies: HashMap<BTreeSet<String>, Arc<Built>>,
    /// The kernels that have had each build, by their ids.
    builds: HashMap<String, Vec<String>>,
    host_has_errors: Option<bool>,
    ahead: Ahead,
}

pub(crate) struct Found {
    pub slice: Slice,
    pub built: Arc<Built>,
    pub outcome: Outcome,
}

impl Search {
    pub(crate) fn new(setup: Arc<Setup>, slicer: Slicer, surveys: Surveys) -> Self {
        let (package, dependencies, builds, host_has_errors, ahead) = Default::default();
        Self { setup, slicer, surveys, package, dependencies, builds, host_has_errors, ahead }
    }

    pub(crate) fn slicer(&mut self) -> &mut Slicer {
        &mut self.slicer
    }

    pub(crate) fn host_has_errors(&mut self) -> bool {
        let Setup { host, cache, .. } = &*self.setup;
        let check = || cache.scratch().is_ok_and(|scratch| host.has_errors(&scratch.0));
        !self.surveys.has_passed(host) && *self.host_has_errors.get_or_insert_with(check)
    }

    pub(crate) fn find(&mut self, request: &Request) -> Result<Found, Failure> {
        self.ahead.arrive();
        let kernel = self.slicer.locate(request)?;
        let guess = self.slice(&kernel, &Choice::default())?;
        let notes = self.notes(request, &guess);
        if let Some(choice) = self.recall(&kernel, &notes)
            && let Ok(found) = self.attempt_choice(&kernel, &choice)
        {
            return self.remember(&notes[..1], &choice).map(|()| found);
        }
        let failure = match self.attempt(&kernel, guess) {
            Err(failure) if failure.lacks_item && !self.host_has_errors() => failure,
            done => return done,
        };
        if !self.setup.host.makes_code() && !self.is_whole_on_host(&kernel)? {
            // Only a build can tell what the slice lacks, and this makes no program.
            return Err(Failure { is_news: false, ..failure });
        }
        self.open_library(|_| true)?;
        let (choice, failure) = match self.grow_for_host(&kernel)? {
            None => return Err(failure),
            Some(choice) if choice == Choice::default() => (choice, failure),
            Some(choice) => match self.attempt_choice(&kernel, &choice) {
                Ok(found) => return self.remember(&notes, &choice).map(|()| found),
                Err(failure) => (choice, failure),
            },
        };
        let choice = self.grow_for_device(&kernel, choice, &failure)?.ok_or(failure)?;
        self.remember(&notes, &choice)?;
        self.attempt_choice(&kernel, &choice)
    }

    fn attempt_choice(&mut self, kernel: &Located, choice: &Choice) -> Result<Found, Failure> {
        let slice = self.slice(kernel, choice)?;
        self.attempt(kernel, slice)
    }

    /// Builds a slice and proves it, as far as the cache does not have that already.
    fn attempt(&mut self, kernel: &Located, slice: Slice) -> Result<Found, Failure> {
        let (setup, request) = (self.setup.clone(), kernel.request);
        let built = self.dependencies(&slice)?;
        dump::write(&request.name, "rs", &slice.units[slice.units.len() - 1].text.text)?;
        let key = self.key(request, &slice, &built);
        let is_underway = self.ahead.has(&key);
        let cached = if is_underway { None } else { self.cached(&key) };

        if cached.is_none() && setup.host.makes_code() {
            self.surveys.start(&setup, &setup.host, Part::Main)?;
        }
        let certificate = setup.host.makes_code().then(|| self.certificate(request, &key));
        // The bodies of functions decide what an open kernel is given, and its census is at hand anyway.
        let may_hold = cached.is_some() && request.assembly.is_none();
        let certificate = certificate.filter(|it| !(may_hold && it.holds(&setup)));
        let Made { outcome, twin } = match cached {
            Some(outcome) => Made { outcome, twin: None },
            None => self.make(request, (&slice, &built), &key)?,
        };
        if let Some(certificate) = certificate
            && let Some(truth) = self.truth(kernel, &slice)?
        {
            let Outcome { pruned, inputs, removals, instances } = &outcome;
            if !certificate.holds_for(&setup, &truth, inputs) {
                let texts = if pruned.is_empty() { slice.texts() } else { pruned.clone() };
                let twin = match twin {
                    Some(twin) => twin,
                    None => Twin::start(&setup, &slice, texts.clone())?.finish()?,
                };
                let mismatch = match truth.compare(request, twin, Some(&instances[0].facts)) {
                    // If the twin does not compile, the loosened one may, and can say more.
                    found @ (None | Some(Mismatch::Refused(_))) => {
                        truth.compare_loosened(&setup, request, (&slice, &texts))?.or(found)
                    }
                    found => found,
                };
                if let Some(mismatch) = mismatch {
                    let failure = disagreement::mismatch(kernel, &slice, &mismatch, removals);
                    return Err(Failure { lacks_item: true, ..failure });
                }
            }
            certificate.grant(&setup, &truth, inputs, (&slice, &self.slicer))?;
        }
        Ok(Found { slice, built, outcome })
    }

    fn cached(&self, key: &str) -> Option<Outcome> {
        let cache = &self.setup.cache;
        // Only a build leaves its IR.
        let record = cache.load(&cache.path(Section::Kernels, key));
        Outcome::read(&record.filter(|_| dump::folder().is_none())?)
    }

    fn certificate(&mut self, kernel: &Request, key: &str) -> Certificate {
        let earlier = self.builds.entry(key.into()).or_default();
        let occurrence = earlier.iter().position(|id| *id == kernel.id).unwrap_or(earlier.len());
        earlier.extend((occurrence == earlier.len()).then(|| kernel.id.clone()));
        Certificate::new(&self.setup, &mut self.slicer, key, occurrence)
    }

    fn truth(&mut self, kernel: &Located, slice: &Slice) -> Result<Option<Truth>, Failure> {
        let setup = self.setup.clone();
        if !setup.host.makes_code() {
            return Ok(None);
        } else if setup.host.root.is_some() {
            return self.surveys.truth(&setup, kernel.request, slice);
        }
        // A doctest has no file to survey, so all of its items stand in for it.
        let whole = self
            .slicer
            .slice(kernel, &self.slicer.widest(kernel, Choice::default(), Range::Everything, &[]));
        let twin = Twin::start(&setup, &whole, whole.texts())?.finish()?.ok();
        Ok(twin.and_then(|twin| Truth::of(twin.program(), kernel.request, "")))
    }

    /// The slice, with the package's library open if that is among its crates.
    fn slice(&mut self, kernel: &Located, choice: &Choice) -> Result<Slice, Failure> {
        let slice = self.slicer.slice(kernel, choice);
        let named = || slice.host_crates.iter().chain(&slice.imported_crates);
        if named().next().is_some() && self.open_library(|name| named().any(|own| own == name))? {
            return Ok(self.slicer.slice(kernel, choice));
        }
        Ok(slice)
    }

    /// Has the slicer read the package's library, if its name `is_wanted`. Says whether that is new.
    pub(crate) fn open_library(
        &mut self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<bool, Failure> {
        let host = self.setup.host.clone();
        if std::env::var_os("CARGO_MANIFEST_DIR").is_none() {
            return Ok(false);
        }
        let library = self.package()?.library(&host);
        let library = library.filter(|library| is_wanted(&library.crate_name()));
        Ok(library.is_some_and(|library| self.slicer.add_library(library)))
    }

    fn package(&mut self) -> Result<&Package, Failure> {
        match &mut self.package {
            Some(package) => Ok(package),
            none => Ok(none.insert(Package::of(&self.setup.toolchain, &self.setup.host)?)),
        }
    }

    fn dependencies(&mut self, slice: &Slice) -> Result<Arc<Built>, Failure> {
        if !slice.crates.is_empty() && !self.dependencies.contains_key(&slice.crates) {
            let setup = self.setup.clone();
            let (mut built, mut rest) = (Built::default(), slice.crates.clone());
            // The crate being built comes first, and has those that a library names too.
            for (at, Unit { host, .. }) in slice.units.iter().rev().enumerate() {
                let own = BTreeSet::from_iter(
                    rest.extract_if(.., |name| host.externs.contains_key(name)),
                );
                let package = self.package()?;
                built.extend(match at {
                    _ if own.is_empty() => continue,
                    0 => package.build(&setup, host, &own)?,
                    _ => package.beside(&setup.toolchain, host)?.build(&setup, host, &own)?,
                });
            }
            self.dependencies.insert(slice.crates.clone(), Arc::new(built));
        }
        Ok(self.dependencies.get(&slice.crates).cloned().unwrap_or_default())
    }

    /// Stands for everything that goes into a build, but for the files that the slice includes.
    fn key(&self, kernel: &Request, slice: &Slice, built: &Built) -> String {
        let units = slice.units.iter().map(|unit| {
            let host = &unit.host;
            let names = (host.crate_name(), &host.runtime, host.edition(), &host.variables);
            (names, Setup::flags(slice, host))
        });
        let libraries =
            built.bitcode.iter().chain(built.externs.values()).chain([&self.setup.macros]);
        let libraries = Vec::from_iter(libraries.map(|file| cache::stamp(file)));
        digest(&(
            slice.digest(),
            Vec::from_iter(units),
            &kernel.options,
            libraries,
            &self.setup.library,
        ))
    }
}
