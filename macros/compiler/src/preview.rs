//! Learns of a crate's kernels before rustc comes to them.
//!
//! A macro sees one kernel at a time. So a second rustc expands the crate and compiles nothing, and each
//! kernel there leaves its request in a file, numbered in the order of expansion.

use crate::cache::{Cache, Scratch};
use crate::host::Host;
use crate::interface::{Request, Written};
use crate::record::{Reader, Writer};
use crate::rustc::Running;
use crate::text::MappedText;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) struct Preview {
    /// Stopped before its folder is removed.
    _rustc: Running,
    scratch: Scratch,
}

impl Preview {
    /// There is none for source that came on standard input.
    pub(crate) fn start(cache: &Cache, host: &Host) -> Option<Self> {
        let scratch = cache.scratch().ok()?;
        Some(Self { _rustc: Running::start(&mut host.preview(&scratch.0)?).ok()?, scratch })
    }

    /// The kernel with that number, from 0, if the preview has got so far.
    pub(crate) fn request(&self, number: usize) -> Option<Request> {
        read(&std::fs::read(self.scratch.0.join(number.to_string())).ok()?)
    }
}

/// Called in the preview for each kernel. Without the file, a kernel is only built later.
pub(crate) fn leave(folder: &Path, kernel: &Request) {
    static LEFT: AtomicUsize = AtomicUsize::new(0);
    let number = LEFT.fetch_add(1, Ordering::Relaxed);
    let _ = std::fs::write(folder.join(number.to_string()), write(kernel));
}

fn write(kernel: &Request) -> Vec<u8> {
    let Request { name, id, text, entries, attribute, tokens, uses, options, assembly: _ } = kernel;
    Writer::default()
        .text(name)
        .text(id)
        .text(&text.to_json().to_string())
        .list(entries, |out, entry| out.text(entry))
        .text(&attribute.to_json().to_string())
        .list(tokens, |out, token| out.text(&token.to_json().to_string()))
        .list(uses, |out, path| out.list(path, |out, name| out.text(name)))
        .options(options)
        .finish()
}

fn read(record: &[u8]) -> Option<Request> {
    let written = |fields: &mut Reader| Written::from_json(&fields.text()?.parse().ok()?);
    let mut fields = Reader::new(record)?;
    Some(Request {
        name: fields.text()?,
        id: fields.text()?,
        text: MappedText::from_json(&fields.text()?.parse().ok()?)?,
        entries: fields.list(Reader::text)?,
        attribute: written(&mut fields)?,
        tokens: fields.list(written)?,
        uses: fields.list(|fields| fields.list(Reader::text))?,
        options: fields.options()?,
        assembly: None,
    })
}
