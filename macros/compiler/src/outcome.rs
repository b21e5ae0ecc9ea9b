//! What came of compiling one slice, as the cache keeps it.

use crate::cache::digest;
use crate::interface::Emitted;
use crate::record::{Reader, Writer};
use std::path::PathBuf;

pub(crate) struct Outcome {
    pub instances: Vec<Emitted>,
    /// What was left of each of the slice's crates, if anything was cut.
    pub pruned: Vec<String>,
    pub removals: Vec<Removal>,
    pub inputs: Inputs,
}

/// An item that was left out because the GPU's build had an error in it.
pub(crate) struct Removal {
    /// A file of the slice.
    pub file: String,
    pub line: usize,
    pub reason: String,
}

/// What a result depends on, beside its key.
#[derive(Clone, Default)]
pub(crate) struct Inputs {
    pub files: Vec<PathBuf>,
    pub variables: Vec<String>,
}

impl Outcome {
    pub(crate) fn record(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.list(&self.instances, Writer::instance).list(&self.pruned, |out, text| out.text(text));
        out.list(&self.removals, |out, Removal { file, line, reason }| {
            out.text(file).number(*line as u64).text(reason)
        });
        self.inputs.write(&mut out).finish()
    }

    /// The outcome in a record, unless an input has changed since.
    pub(crate) fn read(record: &[u8]) -> Option<Self> {
        let mut fields = Reader::new(record)?;
        let removal = |fields: &mut Reader| {
            let (file, line) = (fields.text()?, fields.number()? as usize);
            Some(Removal { file, line, reason: fields.text()? })
        };
        Some(Self {
            instances: fields.list(Reader::instance)?,
            pruned: fields.list(Reader::text)?,
            removals: fields.list(removal)?,
            inputs: Inputs::read(&mut fields)?,
        })
    }
}

impl Inputs {
    pub(crate) fn write<'a>(&self, out: &'a mut Writer) -> &'a mut Writer {
        out.list(&self.files, |out, file| out.path(file))
            .list(&self.variables, |out, name| out.text(name))
            .text(&self.digest())
    }

    /// Nothing if one has changed.
    pub(crate) fn read(fields: &mut Reader) -> Option<Self> {
        let inputs =
            Self { files: fields.list(Reader::path)?, variables: fields.list(Reader::text)? };
        (fields.text()? == inputs.digest()).then_some(inputs)
    }

    fn digest(&self) -> String {
        let files: Vec<_> = self.files.iter().map(|file| std::fs::read(file).ok()).collect();
        digest(&(files, self.variables.iter().map(std::env::var_os).collect::<Vec<_>>()))
    }
}
