//! Finds the PTX modules that the macro has embedded in a program.

use crate::Result;
use memchr::memmem;
use std::path::Path;
use warpfit_compiler::{IMAGE_END, IMAGE_FORMAT, IMAGE_START, Image, Summary, Target};

/// How a program or shared library starts, and how a static library does.
const MAGIC: [&[u8]; 2] = [b"\x7fELF", b"!<arch>\n"];

/// One instance of a kernel, compiled for one target.
pub(super) struct Module {
    pub kernel: String,
    pub ptx: String,
    pub summary: Summary,
    /// The files that hold it.
    pub binaries: Vec<String>,
}

pub(super) fn read(binary: &Path) -> Result<Vec<Module>> {
    let name = binary.display().to_string();
    let unreadable = |error| format!("cannot read {name}: {error}");
    let is_file = binary.metadata().map_err(unreadable)?.is_file();
    let bytes = if is_file { std::fs::read(binary).map_err(unreadable)? } else { Vec::new() };
    if !MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
        return Err(format!(
            "{name} is not a Linux program or library\nhelp: name a file that cargo built, such as target/release/NAME"
        ));
    }
    let starts = memmem::find_iter(&bytes, IMAGE_START);
    let module = |at| module_at(&bytes[..at], &bytes[at + IMAGE_START.len()..], &name).transpose();
    starts.filter_map(module).collect()
}

/// From the bytes on both sides of a mark. `None` where that starts no module, as in this program itself.
fn module_at(before: &[u8], bytes: &[u8], binary: &str) -> Result<Option<Module>> {
    let Some((format, kernel)) = header(bytes) else { return Ok(None) };
    if format != IMAGE_FORMAT {
        return Err(format!("{binary} was built with a newer Warpfit\nhelp: update this command"));
    }
    let end = memmem::find(bytes, IMAGE_START.as_bytes())
        .filter(|&at| bytes[at..].starts_with(IMAGE_END.as_bytes()));
    let text = end.and_then(|end| str::from_utf8(&bytes[..end]).ok());
    let (_, ptx) = text.and_then(|text| text.split_once('\n')).ok_or_else(|| {
        format!(
            "{binary} is damaged: the PTX of `{kernel}` is not whole\nhelp: build or copy it again"
        )
    })?;
    // An earlier release left no summary, so the compiler makes one now.
    let summary = Summary::at_end_of(before).unwrap_or_else(|| Image::of(ptx.into()).summary());
    Ok(Some(Module {
        kernel: kernel.into(),
        ptx: ptx.into(),
        summary,
        binaries: vec![binary.into()],
    }))
}

/// The format and the kernel's name. Every module's next line is a directive.
fn header(bytes: &[u8]) -> Option<(u32, &str)> {
    let (line, rest) = bytes.split_at(memchr::memchr(b'\n', bytes)?);
    let (format, kernel) = str::from_utf8(line).ok()?.split_once(' ')?;
    rest.starts_with(b"\n.").then_some((format.parse().ok()?, kernel))
}

impl Module {
    /// The target of the kernel's module that a GPU would load, which may be another one.
    pub(super) fn target_for(&self, capability: u32) -> Option<Target> {
        self.summary.targets.iter().copied().filter(|target| target.runs_on(capability)).max()
    }
}

impl std::fmt::Display for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "kernel `{}` in {}", self.kernel, self.binaries.join(", "))
    }
}
