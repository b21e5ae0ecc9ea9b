//! Takes a slice's crates through rustc, cutting out what fails until the rest passes.

use crate::cache::{self, Scratch};
use crate::explain::SliceError;
use crate::interface::Failure;
use crate::names::LIBRARY_PREFIX;
use crate::os;
use crate::rustc::{Diagnostic, Running};
use crate::slice::{CUT_SYMBOL, Cut, Pruner, Slice, positioned};
use crate::sysroot::remap;
use std::path::PathBuf;
use std::process::Command;

/// Follows [`CUT_SYMBOL`] for a body that is cut where the GPU's build would not have it anyway.
const FOR_HOST: &str = "host";

pub(crate) struct Units<'a> {
    pub slice: &'a Slice,
    pub scratch: Scratch,
    /// What is left of each.
    pub texts: Vec<String>,
    /// The errors that were cut out, by number.
    pub errors: Vec<SliceError>,
    /// Goes between [`CUT_SYMBOL`] and those numbers.
    tag: &'static str,
    started: Option<Running>,
}

/// Why rustc did not get to the end.
pub(crate) enum Stop {
    InKernel(Box<SliceError>),
    /// An error that no cut takes away.
    Unplaced(Diagnostic),
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl<'a> Units<'a> {
    pub(crate) fn new(
        slice: &'a Slice,
        texts: Vec<String>,
        scratch: Scratch,
        tag: &'static str,
    ) -> Self {
        Self { slice, scratch, texts, errors: Vec::new(), tag, started: None }
    }

    pub(crate) fn all(&self) -> std::ops::Range<usize> {
        0..self.texts.len()
    }

    /// A package's program and its library may have one name, so each has a folder.
    fn folder(&self, unit: usize) -> PathBuf {
        self.scratch.0.join(unit.to_string())
    }

    pub(crate) fn output(&self, unit: usize, extension: &str) -> PathBuf {
        self.folder(unit).join(self.slice.units[unit].host.crate_name()).with_extension(extension)
    }

    /// Starts `rustc` on a unit. The command has said all but where the slice's own files are.
    pub(crate) fn start(&self, unit: usize, rustc: Command) -> Result<Running, Failure> {
        self.start_on(unit, rustc, &self.texts[unit])
    }

    /// The same, with the unit's code where the user has it. No error there can be cut out.
    fn start_positioned(&self, unit: usize, mut rustc: Command) -> Result<Running, Failure> {
        let laid_out = positioned(&self.texts[unit], &self.slice.units[unit].text);
        for file in &laid_out.files {
            let path =
                cache::write(&self.folder(unit).join("source").join(&file.name), &file.text)?;
            rustc.arg(remap(&path, &file.shown));
        }
        self.start_on(unit, rustc, &laid_out.root)
    }

    fn start_on(&self, unit: usize, mut rustc: Command, text: &str) -> Result<Running, Failure> {
        let (own, source) = (&self.slice.units[unit], self.folder(unit).join("source"));
        let is_new = !source.exists();
        let root = cache::write(&source.join("warpfit_slice.rs"), text)?;
        // A macro may declare a module, whose file rustc then looks for beside the root.
        if let Some(original) = own.host.root.as_ref().filter(|_| is_new && self.slice.has_macros) {
            let beside =
                std::path::absolute(original.with_file_name(".")).and_then(std::fs::read_dir);
            for entry in beside.into_iter().flatten().flatten() {
                let _ = os::symlink(entry.path(), source.join(entry.file_name()));
            }
        }
        rustc.arg(&root).arg("--out-dir").arg(self.folder(unit)).arg(remap(&root, &own.file));
        rustc.args(["--emit=dep-info", &format!("-Cmetadata=warpfit-slice-{unit}")]);
        for (earlier, library) in self.slice.units[..unit].iter().enumerate() {
            let (name, folder) = (library.host.crate_name(), self.folder(earlier));
            let is_it = |key: &&String| own.host.library_name(key).as_ref() == Some(&name);
            for key in
                own.host.externs.keys().filter(is_it).chain([&format!("{LIBRARY_PREFIX}{name}")])
            {
                rustc.arg(format!("--extern={key}={}/lib{name}.rmeta", folder.display()));
            }
            rustc.arg(format!("-Ldependency={}", folder.display()));
        }
        Running::start(rustc.envs(own.host.variables.iter().cloned()))
    }

    /// Gets the first unit going, for [`compile`](Self::compile) to take up.
    pub(crate) fn start_early(&mut self, rustc: Command) -> Result<(), Failure> {
        self.started = Some(self.start(0, rustc)?);
        Ok(())
    }

    /// `command` gives rustc for a unit.
    pub(crate) fn compile(&mut self, command: impl Fn(usize) -> Command) -> Result<(), Stop> {
        for unit in self.all() {
            loop {
                let running =
                    self.started.take().map_or_else(|| self.start(unit, command(unit)), Ok);
                match &running?.finish()?[..] {
                    [] => break,
                    diagnostics => self.prune(unit, diagnostics)?,
                }
            }
            if self.slice.has_positions
                && let Some(error) = self.start_positioned(unit, command(unit))?.finish()?.pop()
            {
                return Err(Stop::Unplaced(error));
            }
        }
        Ok(())
    }

    fn prune(&mut self, unit: usize, diagnostics: &[Diagnostic]) -> Result<(), Stop> {
        let (file, text) = (&self.slice.units[unit].file, &self.texts[unit]);
        let mut pruner = Pruner::new(text);
        let errors = diagnostics.iter().filter_map(|diagnostic| {
            let mut spans = diagnostic.spans.iter().filter(|span| span.file == *file);
            let span = spans.find(|span| !pruner.is_in_bare_macro(span.bytes.start))?;
            Some(SliceError::new(diagnostic, span, text))
        });
        let (in_kernel, elsewhere): (Vec<_>, Vec<_>) =
            errors.partition(|error| pruner.is_in_kernel(error.span.bytes.start));
        for mut error in elsewhere {
            let byte = error.span.bytes.start;
            let symbol = match self.tag {
                tag if !tag.is_empty() && pruner.is_for_host(byte) => FOR_HOST.to_owned(),
                tag => format!("{tag}{}", self.errors.len()),
            };
            if let Some(Cut::Item(names)) = pruner.cut(byte, &(CUT_SYMBOL.to_owned() + &symbol)) {
                error.removed = Some(names);
            }
            self.errors.push(error);
        }
        let pruned = pruner.finish();
        if let Some(error) = in_kernel.into_iter().next() {
            return Err(Stop::InKernel(Box::new(error)));
        } else if pruned == *text {
            return Err(Stop::Unplaced(diagnostics[0].clone()));
        }
        self.texts[unit] = pruned;
        Ok(())
    }
}
