//! Asks the host's rustc what the kernels of a whole crate are made of.
//!
//! It compiles the crate as it stands, to unoptimised IR, with a root for each kernel. rustc makes
//! code for only what the roots lead to.

use crate::cache::{Cache, Scratch};
use crate::host::Host;
use crate::interface::Failure;
use crate::ir::Program;
use crate::outcome::Inputs;
use crate::rustc::{self, Diagnostic, Running};
use crate::unstable;
use std::fs::File;
use std::path::Path;
use std::process::Command;

/// Its message has a type as the code sees it, with generic parameters in it. `gpu_fn!` sets it off.
pub(crate) const TYPE_LINT: &str = "dropping_references";
const INSTANCES: &str = "instances.txt";

pub(crate) struct Survey {
    pub program: Program,
    /// All that rustc read.
    pub inputs: Inputs,
    /// For a census: rustc's list of instances, and its diagnostics.
    pub instances: String,
    pub diagnostics: Vec<u8>,
}

/// What a crate is to the compilation in hand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Main,
    /// The same, but with code for all that the crate does, so that every call of an open kernel shows.
    Census,
    /// The main crate is built against its metadata, so its code is made as cargo had it made.
    Library,
}

/// The flags under which the same Rust gives the same IR, in a survey and in a slice's twin.
pub(crate) fn make_comparable(rustc: &mut Command, host: &Host, part: Part, incremental: &Path) {
    rustc.args(["--emit=llvm-ir", "-Ccodegen-units=1", "-Cno-prepopulate-passes"]);
    rustc.arg("-Cdebuginfo=line-tables-only").args(unstable::COMPARABLE_IR);
    rustc.env("RUSTC_BOOTSTRAP", "1");
    if part != Part::Library {
        rustc.args(["-Csymbol-mangling-version=v0", unstable::NO_UB_CHECKS]);
    } else {
        rustc.args(["--crate-type=rlib", &format!("-Copt-level={}", host.opt_level())]);
        rustc.arg(format!("{}{}", unstable::INLINE_AS_WITH_DEBUG_INFO, host.has_debug_info()));
        // rustc inlines less in an incremental build.
        if host.codegen("incremental").is_some() && host.opt_level() != "0" {
            rustc.arg(format!("-Cincremental={}", incremental.display()));
        }
    }
}

/// A survey that rustc is still working on.
pub(crate) struct Pending {
    rustc: Running,
    scratch: Scratch,
    name: String,
}

impl Pending {
    /// There is none for source that came on standard input.
    pub(crate) fn start(cache: &Cache, host: &Host, part: Part) -> Result<Option<Self>, Failure> {
        let (Some(mut rustc), scratch) = (host.survey(), cache.scratch()?) else { return Ok(None) };
        make_comparable(&mut rustc, host, part, &scratch.0.join("incremental"));
        let folder = if part == Part::Census { "warpfit-census" } else { "warpfit-survey" };
        let incremental = host.codegen("incremental").filter(|_| part != Part::Library);
        rustc.args(incremental.map(|own| format!("-Cincremental={own}/{folder}")));
        rustc.args(match (part, host.is_executable()) {
            (Part::Main, true) => &[unstable::NO_MAIN][..],
            (Part::Main, false) => &["--crate-type=rlib", unstable::ONLY_USED_BODIES],
            (Part::Census, false) => &["--crate-type=rlib", "-Clink-dead-code"],
            (Part::Census, true) | (Part::Library, _) => &[],
        });
        if part == Part::Census {
            let list = scratch.0.join(INSTANCES);
            rustc.stdout(File::create(&list).map_err(|error| Failure::io("write", &list, error))?);
            rustc.args(unstable::LIST_INSTANCES).args(["--force-warn", TYPE_LINT]);
        }
        rustc.args(["--emit=dep-info", "--out-dir"]).arg(&scratch.0);
        Ok(Some(Self { rustc: Running::start(&mut rustc)?, scratch, name: host.crate_name() }))
    }

    pub(crate) fn finish(self) -> Result<Survey, Failure> {
        let (errors, diagnostics) = self.rustc.said()?;
        if let Some(rule) = errors.iter().find_map(Diagnostic::failed_assertion) {
            let name = self.name;
            return Err(Failure::new(format!(
                "an assertion fails for sizes or types that `{name}` uses: {rule}"
            )));
        } else if let Some(error) = errors.first() {
            let place = error.spans.first().map(|span| format!(" at {}:{}", span.file, span.line));
            return Err(Failure::new(format!(
                "Warpfit cannot ask rustc what the kernels of `{}` use: {}{}\nhelp: this is a bug in Warpfit",
                self.name,
                error.message,
                place.unwrap_or_default()
            )));
        }
        let output = self.scratch.0.join(&self.name);
        let (files, variables) = rustc::inputs(&output.with_extension("d"));
        Ok(Survey {
            program: Program::parse(read_ir(&output.with_extension("ll"))?),
            inputs: Inputs { files, variables },
            instances: std::fs::read_to_string(self.scratch.0.join(INSTANCES)).unwrap_or_default(),
            diagnostics,
        })
    }
}

pub(crate) fn read_ir(file: &Path) -> Result<String, Failure> {
    std::fs::read_to_string(file).map_err(|error| Failure::io("read", file, error))
}
