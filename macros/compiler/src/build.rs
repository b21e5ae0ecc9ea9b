//! Takes one slice through rustc and the back end.

use crate::backend::{Answer, Job, Problem};
use crate::dependencies::Built;
use crate::explain::Wording;
use crate::interface::{Failure, Request};
use crate::outcome::{Inputs, Outcome, Removal};
use crate::rustc;
use crate::setup::Setup;
use crate::slice::Slice;
use crate::units::{Stop, Units};
use crate::unstable;
use std::process::Command;

pub(crate) fn build(
    setup: &Setup,
    kernel: &Request,
    slice: &Slice,
    built: &Built,
) -> Result<Outcome, Failure> {
    setup.back_end.start()?;
    let mut units = Units::new(slice, slice.texts(), setup.cache.scratch()?, "");
    let stop = units.compile(|unit| command(setup, slice, built, unit)).err();
    let build = Build { setup, kernel, built, units };
    match stop {
        None => build.finish(),
        Some(Stop::InKernel(error)) => Err(build.wording().error_in_kernel(&error)),
        Some(Stop::Unplaced(error)) => Err(build.wording().unplaced(&error)),
        Some(Stop::Failed(failure)) => Err(failure),
    }
}

fn command(setup: &Setup, slice: &Slice, built: &Built, unit: usize) -> Command {
    let (Setup { toolchain, sysroot, macros, .. }, host) = (setup, &slice.units[unit].host);
    let mut rustc =
        rustc::for_device(&toolchain.rustc, &sysroot.dir, &host.crate_name(), host.edition());
    rustc.args(Setup::flags(slice, host));
    // The back end replaces some of its functions.
    let uses_half = built.externs.iter().any(|(name, _)| name == "half");
    rustc.args(uses_half.then_some(unstable::NO_MIR_INLINING));
    let own = [(&*host.runtime, sysroot.device_crate()), ("__warpfit_macros", macros.clone())];
    let others = built.externs.iter().map(|(name, library)| (&**name, library.clone()));
    for (name, library) in own.into_iter().chain(others) {
        rustc.arg(format!("--extern={name}={}", library.display()));
    }
    // A package's library that uses one of Warpfit's derives depends on the macros.
    let search_paths = built.search_paths.iter().map(|path| &**path).chain(macros.parent());
    rustc.args(search_paths.map(|path| format!("-Ldependency={}", path.display())));
    rustc
}

/// A slice that rustc has had.
struct Build<'a> {
    setup: &'a Setup,
    kernel: &'a Request,
    built: &'a Built,
    units: Units<'a>,
}

impl Build<'_> {
    fn finish(self) -> Result<Outcome, Failure> {
        let (units, mut inputs) = (&self.units, Inputs::default());
        for unit in units.all() {
            let (files, variables) = rustc::inputs(&units.output(unit, "d"));
            // A link in the scratch folder leads to one of the user's files.
            let files = files.into_iter().filter(|file| file.is_absolute());
            let files = files.filter_map(|file| file.canonicalize().ok());
            inputs.files.extend(files.filter(|file| !file.starts_with(&units.scratch.0)));
            inputs.variables.extend(variables);
        }
        let instances = self
            .back_end()?
            .map_err(|problem| self.wording().problem(self.with_lines().unwrap_or(problem)))?;
        let removed = units.errors.iter().filter(|error| error.removed.is_some());
        let removals = removed.map(|error| Removal {
            file: error.span.file.clone(),
            line: error.span.line,
            reason: error.message.clone(),
        });
        let pruned = if units.errors.is_empty() { Vec::new() } else { units.texts.clone() };
        Ok(Outcome { instances, pruned, removals: removals.collect(), inputs })
    }

    /// The same problem, found again in a build that keeps every call and its line.
    fn with_lines(&self) -> Option<Problem> {
        for unit in self.units.all() {
            let mut rustc = command(self.setup, self.units.slice, self.built, unit);
            rustc.args(["-Cdebuginfo=line-tables-only", unstable::NO_MIR_INLINING]);
            self.units.start(unit, rustc).ok()?.finish().ok()?;
        }
        self.back_end().ok()?.err()
    }

    fn back_end(&self) -> Result<Answer, Failure> {
        let own = self.units.all().rev().map(|unit| self.units.output(unit, "bc"));
        let job = Job::Kernel {
            bitcode: own.chain(self.built.bitcode.iter().cloned()).collect(),
            library: self.setup.library.clone(),
            options: self.kernel.options.clone(),
        };
        self.setup.back_end.run(&job, &self.units.scratch)
    }

    fn wording(&self) -> Wording<'_> {
        Wording {
            kernel: &self.kernel.name,
            slice: self.units.slice,
            errors: &self.units.errors,
            built: self.built,
            untested: self.setup.toolchain.untested(self.setup.back_end.llvm_version()),
        }
    }
}
