//! Finds what a slice lacks, and remembers it for later builds.

use super::Search;
use super::fewest::fewest;
use crate::cache::{Section, digest};
use crate::interface::{Failure, Request};
use crate::proof::Mismatch;
use crate::record::{Reader, Writer};
use crate::slice::{Choice, Extra, Located, Range, Slice};
use crate::twin::Twin;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

/// What the host's rustc makes of a slice.
#[derive(Clone, Copy, PartialEq)]
enum Test {
    Passes,
    Differs,
    /// It has no kernel to compare.
    Fails,
}

impl Search {
    /// The smallest slice that is, on the host, what the whole crate is.
    pub(super) fn grow_for_host(&mut self, kernel: &Located) -> Result<Option<Choice>, Failure> {
        let guess = self.slice(kernel, &Choice::default())?;
        let places = self.truth(kernel, &guess)?.map(|truth| truth.places).unwrap_or_default();
        let mut known = HashMap::new();
        let mut test = |search: &mut Self, choice: &Choice| {
            let slice = search.slice(kernel, choice)?;
            Ok::<_, Failure>(match known.entry(slice.digest()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(search.test_on_host(kernel, &slice)?),
            })
        };
        let ranges = [None, Some(Range::Near), Some(Range::Hidden), Some(Range::Everything)];
        for (range, placement) in
            ranges.into_iter().flat_map(|it| (0..kernel.placements()).map(move |at| (it, at)))
        {
            let mut widest = Choice { placement, ..Choice::default() };
            if let Some(range) = range {
                widest = self.slicer.widest(kernel, widest, range, &places);
            }
            let mut result = test(self, &widest)?;
            if result == Test::Differs && !kernel.is_in_call(placement) {
                widest.extras.push(Extra::Positions);
                result = test(self, &widest)?;
            }
            while result == Test::Differs && kernel.is_in_call(placement) {
                widest.expansion += 1;
                result = test(self, &widest)?;
            }
            if result == Test::Passes {
                let with = |extras: &[Extra]| Choice { extras: extras.to_vec(), ..widest };
                let mut passes =
                    |some: &[Extra]| test(self, &with(some)).map(|it| it == Test::Passes);
                return fewest(&widest.extras, &mut passes).map(|extras| Some(with(&extras)));
            }
        }
        Ok(None)
    }

    /// Whether the slicer's own guess compiles for the host.
    pub(super) fn is_whole_on_host(&mut self, kernel: &Located) -> Result<bool, Failure> {
        let guess = self.slice(kernel, &Choice::default())?;
        Ok(self.test_on_host(kernel, &guess)? == Test::Passes)
    }

    fn test_on_host(&mut self, kernel: &Located, slice: &Slice) -> Result<Test, Failure> {
        let setup = self.setup.clone();
        let twin = Twin::start(&setup, slice, slice.texts())?;
        let Some(truth) = self.truth(kernel, slice)? else {
            let is_whole = twin.finish()?.is_ok_and(|twin| !twin.has_cuts);
            return Ok(if is_whole { Test::Passes } else { Test::Fails });
        };
        Ok(match truth.compare(kernel.request, twin.finish()?, None) {
            None => Test::Passes,
            Some(Mismatch::Code(_)) => Test::Differs,
            Some(_) => Test::Fails,
        })
    }

    /// The host says nothing of what the GPU's own code needs, so only that build can.
    pub(super) fn grow_for_device(
        &mut self,
        kernel: &Located,
        given: Choice,
        failure: &Failure,
    ) -> Result<Option<Choice>, Failure> {
        let with = |extras: &[Extra]| Choice { extras: [&given.extras, extras].concat(), ..given };
        let widest = self.slicer.widest(kernel, given.clone(), Range::Near, &[]).extras;
        if !failure.lacks_item
            || !self.slice(kernel, &given)?.has_sides
            || self.attempt_choice(kernel, &with(&widest)).is_err()
        {
            return Ok(None);
        }
        let mut passes = |extras: &[Extra]| Ok(self.attempt_choice(kernel, &with(extras)).is_ok());
        fewest(&widest, &mut passes).map(|extras| Some(with(&extras)))
    }

    /// Where a kernel's choice is noted: for its text as it is, and for whatever text it comes to have.
    pub(super) fn notes(&self, kernel: &Request, guess: &Slice) -> [PathBuf; 2] {
        let host = &self.setup.host;
        let occurrence = kernel.id.rsplit('_').next();
        let owner =
            (std::env::current_dir().ok(), &host.root, host.is_test(), &kernel.name, occurrence);
        [digest(&(&owner, guess.texts())), digest(&(&owner, &kernel.attribute.file))]
            .map(|key| self.setup.cache.path(Section::Proofs, &key))
    }

    pub(super) fn recall(&mut self, kernel: &Located, notes: &[PathBuf]) -> Option<Choice> {
        let record = notes.iter().find_map(|note| self.setup.cache.load(note))?;
        let words = Reader::new(&record)?.list(Reader::text)?;
        self.slicer.recall(kernel, &words).or_else(|| {
            self.open_library(|_| true).ok()?;
            self.slicer.recall(kernel, &words)
        })
    }

    pub(super) fn remember(&self, notes: &[PathBuf], choice: &Choice) -> Result<(), Failure> {
        let words = self.slicer.lasting(choice);
        let record = Writer::default().list(&words, |out, word| out.text(word)).finish();
        notes.iter().try_for_each(|note| self.setup.cache.store(note, &record))
    }
}
