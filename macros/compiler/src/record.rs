//! A list of fields as bytes, for the cache and for other processes. A checksum comes
//! first, so a damaged record is no record.

use crate::cache::digest;
use crate::image::Target;
use crate::interface::{Emitted, Floats, Options};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(crate) struct Writer(Vec<u8>);

impl Writer {
    pub(crate) fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        self.number(text.len() as u64).0.extend_from_slice(text.as_bytes());
        self
    }

    pub(crate) fn path(&mut self, path: &Path) -> &mut Self {
        self.text(&path.to_string_lossy())
    }

    pub(crate) fn list<T>(
        &mut self,
        items: &[T],
        write: impl for<'a> Fn(&'a mut Self, &T) -> &'a mut Self,
    ) -> &mut Self {
        items.iter().fold(self.number(items.len() as u64), write)
    }

    pub(crate) fn instance(&mut self, instance: &Emitted) -> &mut Self {
        self.list(&instance.ptx, |out, ptx| out.text(ptx))
            .list(&instance.strided_ptx, |out, ptx| out.text(ptx))
            .list(&instance.facts, |out, &fact| out.number(fact))
            .number(instance.is_heavy.into())
    }

    pub(crate) fn options(&mut self, options: &Options) -> &mut Self {
        self.list(&options.entry_names, |out, name| out.text(name))
            .number(options.floats as u64)
            .list(&options.targets, |out, target| out.text(&target.to_string()))
            .number(options.ptx_version.into())
    }

    pub(crate) fn finish(&self) -> Vec<u8> {
        [digest(&self.0[..]).as_bytes(), &self.0].concat()
    }
}

pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn new(record: &'a [u8]) -> Option<Self> {
        let (checksum, fields) = record.split_at_checked(32)?;
        (checksum == digest(fields).as_bytes()).then_some(Self(fields))
    }

    pub(crate) fn number(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    pub(crate) fn text(&mut self) -> Option<String> {
        let len = self.number()? as usize;
        String::from_utf8(self.0.split_off(..len)?.to_vec()).ok()
    }

    pub(crate) fn path(&mut self) -> Option<PathBuf> {
        self.text().map(PathBuf::from)
    }

    pub(crate) fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }

    pub(crate) fn instance(&mut self) -> Option<Emitted> {
        Some(Emitted {
            ptx: self.list(Self::text)?,
            strided_ptx: self.list(Self::text)?,
            facts: self.list(Self::number)?,
            is_heavy: self.number()? != 0,
        })
    }

    pub(crate) fn options(&mut self) -> Option<Options> {
        Some(Options {
            entry_names: self.list(Self::text)?,
            floats: self.number().and_then(|number| {
                [Floats::Exact, Floats::Fused, Floats::Fast]
                    .into_iter()
                    .find(|&floats| floats as u64 == number)
            })?,
            targets: self.list(|fields| Target::named(&fields.text()?))?,
            ptx_version: self.number()?.try_into().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_read_back_only_if_it_is_whole() {
        let record = Writer::default().text("é").number(7).finish();
        let mut reader = Reader::new(&record).unwrap();
        assert_eq!(
            (reader.text().unwrap(), reader.number(), reader.number()),
            ("é".into(), Some(7), None)
        );
        for at in 0..record.len() {
            let mut damaged = record.clone();
            damaged[at] ^= 1;
            assert!(Reader::new(&damaged).is_none() && Reader::new(&record[..at]).is_none());
        }
    }
}
