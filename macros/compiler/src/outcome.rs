//! What came of compiling one slice, as the cache keeps it.

use crate::cache::digest;
use crate::interface::Emitted;
use crate::record::{Reader, Writer};
use std::path::PathBuf;

#[derive(Default)]
pub(crate) struct Outcome {
    pub instances: Vec<Emitted>,
    /// If there are no instances: crates to add to the slice before trying again.
    pub more_crates: Vec<String>,
    pub files: Vec<PathBuf>,
    pub variables: Vec<String>,
}

impl Outcome {
    pub(crate) fn record(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.list(&self.instances, Writer::instance)
            .list(&self.more_crates, |out, name| out.text(name));
        out.list(&self.files, |out, file| out.path(file))
            .list(&self.variables, |out, name| out.text(name));
        out.text(&self.inputs()).finish()
    }

    /// The outcome in a record, unless an input has changed since.
    pub(crate) fn read(record: &[u8]) -> Option<Self> {
        let mut fields = Reader::new(record)?;
        let outcome = Self {
            instances: fields.list(Reader::instance)?,
            more_crates: fields.list(Reader::text)?,
            files: fields.list(Reader::path)?,
            variables: fields.list(Reader::text)?,
        };
        (fields.text()? == outcome.inputs()).then_some(outcome)
    }

    fn inputs(&self) -> String {
        let files: Vec<_> = self.files.iter().map(|file| std::fs::read(file).ok()).collect();
        digest(&(files, self.variables.iter().map(std::env::var_os).collect::<Vec<_>>()))
    }
}
