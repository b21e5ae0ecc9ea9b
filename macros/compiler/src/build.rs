//! Takes one slice through rustc and the back end.

use crate::backend::{Answer, Job, Problem};
use crate::cache::{self, Scratch};
use crate::dependencies::Built;
use crate::explain::{SliceError, Wording};
use crate::interface::{Failure, Request};
use crate::names::{LIBRARY_FILE, MAIN_CRATE, MAIN_FILE};
use crate::outcome::Outcome;
use crate::rustc::{self, Diagnostic};
use crate::setup::Setup;
use crate::slice::{Cut, Pruner, Slice};
use crate::sysroot::remap;
use crate::unstable;
use std::path::{Path, PathBuf};

pub(crate) struct Build<'a> {
    setup: &'a Setup,
    kernel: &'a Request,
    slice: &'a Slice,
    built: &'a Built,
    scratch: Scratch,
    /// The library's first, if there is one.
    units: Vec<Unit<'a>>,
    errors: Vec<SliceError>,
}

/// A crate of the slice.
struct Unit<'a> {
    name: &'a str,
    file: &'static str,
    text: String,
}

/// Why rustc's stage did not finish.
enum Stop {
    MoreCrates(Vec<String>),
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl<'a> Build<'a> {
    pub(crate) fn new(
        setup: &'a Setup,
        kernel: &'a Request,
        slice: &'a Slice,
        built: &'a Built,
    ) -> Result<Self, Failure> {
        let library = slice.library.as_ref().map(|(name, library)| Unit {
            name,
            file: LIBRARY_FILE,
            text: library.text.clone(),
        });
        let units = library
            .into_iter()
            .chain([Unit { name: MAIN_CRATE, file: MAIN_FILE, text: slice.main.text.clone() }])
            .collect();
        Ok(Self {
            setup,
            kernel,
            slice,
            built,
            scratch: setup.cache.scratch()?,
            units,
            errors: Vec::new(),
        })
    }

    pub(crate) fn run(mut self) -> Result<Outcome, Failure> {
        self.setup.back_end.start()?;
        let mut outcome = Outcome::default();
        match (0..self.units.len()).try_for_each(|unit| self.compile_and_prune(unit)) {
            Ok(()) => {}
            Err(Stop::MoreCrates(more_crates)) => return Ok(Outcome { more_crates, ..outcome }),
            Err(Stop::Failed(failure)) => return Err(failure),
        }
        for unit in &self.units {
            let (files, variables) = rustc::inputs(&self.output(unit, "d"));
            outcome.files.extend(
                files
                    .into_iter()
                    .filter(|file| file.is_absolute() && !file.starts_with(&self.scratch.0)),
            );
            outcome.variables.extend(variables);
        }
        match self.back_end()? {
            Ok(instances) => Ok(Outcome { instances, ..outcome }),
            Err(problem) => Err(self.wording().problem(self.with_lines().unwrap_or(problem))),
        }
    }

    /// The same problem, found again in a build that keeps every call and its line.
    fn with_lines(&self) -> Option<Problem> {
        for unit in &self.units {
            self.rustc(unit, &["-Cdebuginfo=line-tables-only", unstable::NO_MIR_INLINING]).ok()?;
        }
        self.back_end().ok()?.err()
    }

    fn back_end(&self) -> Result<Answer, Failure> {
        let own = self.units.iter().rev().map(|unit| self.output(unit, "bc"));
        let job = Job::Kernel {
            bitcode: own.chain(self.built.bitcode.iter().cloned()).collect(),
            library: self.setup.library.clone(),
            options: self.kernel.options.clone(),
        };
        self.setup.back_end.run(&job, &self.scratch)
    }

    fn output(&self, unit: &Unit, extension: &str) -> PathBuf {
        self.scratch.0.join(unit.name).with_extension(extension)
    }

    fn rustc(&self, unit: &Unit, flags: &[&str]) -> Result<Vec<Diagnostic>, Failure> {
        let Setup { host, toolchain, sysroot, macros, .. } = self.setup;
        let root = cache::write(&self.output(unit, "rs"), &unit.text)?;
        let mut rustc = rustc::command(
            &toolchain.rustc,
            &sysroot.dir,
            unit.name,
            host.edition(),
            &root,
            &self.scratch.0,
        );
        rustc
            .arg("--emit=dep-info")
            .arg(remap(&root, unit.file))
            .args(self.setup.flags(self.slice))
            .args(flags);
        let earlier = self.units.iter().take_while(|earlier| earlier.name != unit.name);
        let earlier = earlier.map(|earlier| {
            (earlier.name, self.scratch.0.join(format!("lib{}.rmeta", earlier.name)))
        });
        let own = [(&*host.runtime, sysroot.device_crate()), ("__warpfit_macros", macros.clone())];
        for (name, library) in earlier
            .chain(own)
            .chain(self.built.externs.iter().map(|(name, library)| (&**name, library.clone())))
        {
            rustc.arg(format!("--extern={name}={}", library.display()));
        }
        // A package's library that uses one of Warpfit's derives depends on the macros.
        let search_paths =
            self.built.search_paths.iter().map(|path| &**path).chain(macros.parent());
        rustc.args(search_paths.map(|path| format!("-Ldependency={}", path.display())));
        rustc::run(&mut rustc)
    }

    /// Compiles a unit, cutting out what fails until the rest passes.
    fn compile_and_prune(&mut self, unit: usize) -> Result<(), Stop> {
        loop {
            let mut diagnostics =
                self.rustc(&self.units[unit], &["--force-warn", rustc::NAME_LINT])?;
            let Unit { file, text, .. } = &self.units[unit];
            let mut pruner = Pruner::new(text);
            diagnostics.retain(|found| {
                let place = found.spans.first().filter(|span| span.file == *file);
                found.code != rustc::NAME_LINT
                    || place.is_some_and(|span| pruner.is_lost_constant(span.bytes.start))
            });
            let Some(first) = diagnostics.first() else { return Ok(()) };
            let errors = diagnostics.iter().filter_map(|diagnostic| {
                let mut spans = diagnostic.spans.iter().filter(|span| span.file == *file);
                let span = spans.find(|span| !pruner.is_in_bare_macro(span.bytes.start))?;
                Some(SliceError::new(diagnostic, span, text))
            });
            let (in_kernel, elsewhere): (Vec<_>, Vec<_>) =
                errors.partition(|error| pruner.is_in_kernel(error.span.bytes.start));
            let more_crates = self.crates_that_know(in_kernel.iter().chain(&elsewhere));
            if !more_crates.is_empty() {
                return Err(Stop::MoreCrates(more_crates));
            }
            for mut error in elsewhere {
                if let Some(Cut::Item(names)) =
                    pruner.cut(error.span.bytes.start, self.errors.len())
                {
                    error.removed = names;
                }
                self.errors.push(error);
            }
            let pruned = pruner.finish();
            if let Some(error) = in_kernel.first() {
                return Err(self.wording().error_in_kernel(error).into());
            } else if pruned == *text {
                return Err(self.wording().unplaced(first).into());
            }
            self.units[unit].text = pruned;
        }
    }

    /// The crates that are imported from and whose metadata has a name that rustc cannot find.
    fn crates_that_know<'e>(&self, errors: impl Iterator<Item = &'e SliceError>) -> Vec<String> {
        let names: Vec<_> =
            errors.filter(|error| error.is_unresolved()).map(|error| &*error.text).collect();
        let knows = |library: &Path| {
            let metadata = std::fs::read(library.with_extension("rmeta"))
                .or_else(|_| std::fs::read(library))
                .unwrap_or_default();
            let metadata = String::from_utf8_lossy(&metadata);
            names.iter().any(|name| metadata.contains(name))
        };
        let spare = self.slice.spare_crates.iter().filter(|_| !names.is_empty());
        spare
            .filter(|name| self.setup.host.externs.get(*name).is_some_and(|library| knows(library)))
            .cloned()
            .collect()
    }

    fn wording(&self) -> Wording<'_> {
        Wording {
            kernel: &self.kernel.name,
            slice: self.slice,
            errors: &self.errors,
            built: self.built,
            untested: self.setup.toolchain.untested(self.setup.back_end.llvm_version()),
        }
    }
}
