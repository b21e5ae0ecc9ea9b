//! Builds a crate's later kernels on other cores, while rustc is still at an earlier one.
//!
//! Only their builds and twins are made early. When its turn comes, each kernel is sliced as usual, finds
//! those by its key, and is proved. So a wrong or failed look ahead costs time, and changes no result.

use super::{Made, Search};
use crate::dependencies::Built;
use crate::dump;
use crate::interface::{Failure, Request};
use crate::preview::Preview;
use crate::slice::{Choice, Slice, Slicer};
use crate::workers::{self, Workers};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

#[derive(Default)]
pub(super) struct Ahead {
    /// All of an open search's kernels. Another search has a preview instead.
    announced: Vec<Request>,
    preview: Option<Preview>,
    /// How many kernels rustc has come to, and how many it or this has looked at.
    arrived: usize,
    looked_at: usize,
    /// How many builds the cache has lacked.
    misses: usize,
    /// A copy of the search's own, which must not read a library or a block before its turn. That
    /// could change a slice.
    slicer: Option<Slicer>,
    /// By their keys.
    builds: HashMap<String, Receiver<Option<Made>>>,
    workers: Workers,
}

impl Ahead {
    /// Takes note that another kernel's turn has come.
    pub(super) fn arrive(&mut self) {
        self.arrived += 1;
        if self.looked_at < self.arrived {
            (self.looked_at, self.slicer) = (self.arrived, None);
        }
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.builds.contains_key(key)
    }

    fn next_request(&mut self) -> Option<Request> {
        let announced = self.announced.get(self.looked_at).cloned();
        let next = announced.or_else(|| self.preview.as_ref()?.request(self.looked_at))?;
        self.looked_at += 1;
        Some(next)
    }
}

impl Search {
    pub(crate) fn announce<'a>(&mut self, kernels: impl Iterator<Item = &'a Request>) {
        self.ahead.announced.extend(kernels.cloned());
    }

    /// A build that the cache lacks.
    pub(super) fn make(
        &mut self,
        kernel: &Request,
        own: (&Slice, &Arc<Built>),
        key: &str,
    ) -> Result<Made, Failure> {
        self.ahead.misses += 1;
        // Kernels of one name would write over each other's dumps.
        let is_ahead = dump::folder().is_none();
        let early = is_ahead.then(|| self.look_ahead(kernel, own, key)).flatten();
        // Another macro may since have changed a file that it includes.
        let early = early.filter(|_| self.cached(key).is_some());
        early.map_or_else(|| Made::of(&self.setup, kernel, (own.0, own.1), key), Ok)
    }

    /// Begins the builds of later kernels. Gives this one's, if a worker has made it.
    fn look_ahead(
        &mut self,
        kernel: &Request,
        (slice, built): (&Slice, &Arc<Built>),
        key: &str,
    ) -> Option<Made> {
        // Most builds follow an edit to one kernel, and a preview would do nothing for them.
        let is_worth_it = self.ahead.misses > 1 && kernel.assembly.is_none();
        if is_worth_it && self.ahead.preview.is_none() && workers::spare_slot().is_some() {
            self.ahead.preview = Preview::start(&self.setup.cache, &self.setup.host);
        }
        self.ahead.workers.hire();
        while let Some(later) = self.ahead.next_request() {
            if !self.ahead.has(key) {
                self.begin(kernel.clone(), slice.clone(), built.clone(), key.into());
            }
            let ahead = self.ahead.slicer.take().unwrap_or_else(|| self.slicer.clone());
            let own = std::mem::replace(&mut self.slicer, ahead);
            let has_begun = self.prepare(later).unwrap_or(false);
            self.ahead.slicer = Some(std::mem::replace(&mut self.slicer, own));
            // Going through kernels that the cache has is free only while this thread would be waiting.
            if !has_begun && let Ok(made) = self.ahead.builds[key].try_recv() {
                return self.ahead.builds.remove(key).and(made);
            }
        }
        self.ahead.builds.remove(key)?.recv().ok()?
    }

    /// Begins the build that [`find`](Self::find) will try first, if that is needed. Says whether it was.
    fn prepare(&mut self, request: Request) -> Result<bool, Failure> {
        let kernel = self.slicer.locate(&request)?;
        let guess = self.slice(&kernel, &Choice::default())?;
        let slice = match self.recall(&kernel, &self.notes(&request, &guess)) {
            Some(choice) => self.slice(&kernel, &choice)?,
            None => guess,
        };
        let built = self.dependencies(&slice)?;
        let key = self.key(&request, &slice, &built);
        let is_needed = !self.ahead.has(&key) && self.cached(&key).is_none();
        if is_needed {
            self.begin(request, slice, built, key);
        }
        Ok(is_needed)
    }

    fn begin(&mut self, kernel: Request, slice: Slice, built: Arc<Built>, key: String) {
        let (setup, own_key) = (self.setup.clone(), key.clone());
        let task = move || Made::of(&setup, &kernel, (&slice, &built), &own_key).ok();
        self.ahead.builds.insert(key, self.ahead.workers.add(task));
    }
}
