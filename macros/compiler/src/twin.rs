//! A slice compiled for the host, to be compared with what the host really has.

use crate::interface::Failure;
use crate::ir::{Program, Verdict};
use crate::setup::Setup;
use crate::slice::{CUT_SYMBOL, Slice};
use crate::survey::{self, Part};
use crate::units::{Stop, Units};
use crate::unstable;
use std::path::Path;
use std::process::Command;

/// Marks the bodies that the twin has had to cut, which the GPU's build still has.
const OWN_CUT: &str = "twin_";

pub(crate) struct Twin<'a> {
    setup: &'a Setup,
    units: Units<'a>,
}

/// A twin's code, or else what rustc said of the kernel.
pub(crate) type Finished = Result<Compiled, String>;

/// A twin that rustc has taken, perhaps after cuts.
pub(crate) struct Compiled {
    /// Each crate's IR. There is none in a build that makes no code.
    modules: Vec<String>,
    pub has_cuts: bool,
}

impl Compiled {
    pub(crate) fn program(self) -> Program {
        Program::default().linked(&Vec::from_iter(self.modules.into_iter().map(Program::parse)))
    }
}

impl<'a> Twin<'a> {
    /// `texts` are those of the slice, perhaps pruned.
    pub(crate) fn start(
        setup: &'a Setup,
        slice: &'a Slice,
        texts: Vec<String>,
    ) -> Result<Self, Failure> {
        let mut units = Units::new(slice, texts, setup.cache.scratch()?, OWN_CUT);
        units.start_early(command(setup, slice, &units.scratch.0, 0))?;
        Ok(Self { setup, units })
    }

    pub(crate) fn finish(mut self) -> Result<Finished, Failure> {
        let (setup, slice, scratch) = (self.setup, self.units.slice, self.units.scratch.0.clone());
        match self.units.compile(|unit| command(setup, slice, &scratch, unit)) {
            Ok(()) => {}
            Err(Stop::InKernel(error)) => return Ok(Err(error.message)),
            Err(Stop::Unplaced(error)) => return Ok(Err(error.message)),
            Err(Stop::Failed(failure)) => return Err(failure),
        }
        let units = self.units.all().rev().filter(|_| setup.host.makes_code());
        let modules = units.map(|unit| survey::read_ir(&self.units.output(unit, "ll")));
        let modules = modules.collect::<Result<_, _>>()?;
        Ok(Ok(Compiled { modules, has_cuts: !self.units.errors.is_empty() }))
    }
}

/// What a function counts as that calls `symbol`. One that the GPU's build has cut may differ,
/// since that build fails if it is ever called.
pub(crate) fn judge(symbol: &str) -> Option<Verdict> {
    let tag = symbol.strip_prefix(CUT_SYMBOL)?;
    Some(if tag.starts_with(OWN_CUT) { Verdict::Different } else { Verdict::Same })
}

fn command(setup: &Setup, slice: &Slice, scratch: &Path, unit: usize) -> Command {
    let (host, is_main) = (&slice.units[unit].host, unit + 1 == slice.units.len());
    let mut rustc = host.command();
    if !setup.host.makes_code() {
        rustc.args(["--crate-type=rlib", "--emit=metadata"]).env("RUSTC_BOOTSTRAP", "1");
    } else if is_main {
        survey::make_comparable(&mut rustc, host, Part::Main, scratch);
        rustc.args(["--crate-type=rlib", unstable::ONLY_USED_BODIES]);
    } else {
        survey::make_comparable(&mut rustc, host, Part::Library, &scratch.join("incremental"));
        rustc.arg("--emit=metadata");
    }
    rustc.args(host.cfg_options().filter(|_| slice.has_macros).map(|cfg| format!("--cfg={cfg}")));
    let named = slice.host_crates.iter().chain([&host.runtime]);
    let named = named.filter_map(|name| Some((&**name, host.externs.get(name)?)));
    for (name, library) in named.chain([("__warpfit_macros", &setup.macros)]) {
        rustc.arg(format!("--extern={name}={}", library.display()));
    }
    rustc
}
