//! Builds a crate's later kernels on other cores, while rustc is still at an earlier one.
//!
//! Only their builds and twins are made early. Each is found again by its key, and is proved and
//! reported when its turn comes. So a wrong or failed look ahead costs time, and changes no result.

use super::{Made, Search};
use crate::dependencies::Built;
use crate::dump;
use crate::interface::{Failure, Request};
use crate::preview::Preview;
use crate::slice::{Choice, Slice};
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
    /// The slicer's guess for each kernel that is to come, by its id.
    guesses: HashMap<String, (Arc<Request>, Slice)>,
    /// By their keys.
    builds: HashMap<String, Build>,
    workers: Workers,
}

struct Build {
    kernel: Arc<Request>,
    result: Receiver<Result<Made, Failure>>,
}

impl Ahead {
    /// Takes note of a kernel whose turn has come, and gives its first slice if that has been cut.
    pub(super) fn arrive(&mut self, kernel: &Request) -> Option<Slice> {
        self.arrived += 1;
        self.looked_at = self.looked_at.max(self.arrived);
        let (expected, guess) = self.guesses.remove(&kernel.id)?;
        (*expected == *kernel).then_some(guess)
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
        (slice, built): (&Slice, &Arc<Built>),
        key: &str,
    ) -> Result<Made, Failure> {
        self.ahead.misses += 1;
        // Kernels of one name would write over each other's dumps.
        if dump::folder().is_none() {
            self.look_ahead(kernel, (slice, built), key);
        }
        let early = self.ahead.builds.remove(key).and_then(|build| {
            // A failure tells of the kernel that was built, which may be another with the same slice.
            build.result.recv().ok().filter(|made| made.is_ok() || *build.kernel == *kernel)
        });
        early.unwrap_or_else(|| Made::of(&self.setup, kernel, (slice, built), key))
    }

    fn look_ahead(&mut self, kernel: &Request, own: (&Slice, &Arc<Built>), key: &str) {
        // Most builds follow an edit to one kernel, and a preview would do nothing for them.
        let is_worth_it = self.ahead.misses > 1 && kernel.assembly.is_none();
        if is_worth_it && self.ahead.preview.is_none() && workers::spare_slot().is_some() {
            self.ahead.preview = Preview::start(&self.setup.cache, &self.setup.host);
        }
        while let Some(later) = self.ahead.next_request() {
            if !self.ahead.has(key) {
                self.begin(Arc::new(kernel.clone()), own.0.clone(), own.1.clone(), key.into());
            }
            let _ = self.prepare(Arc::new(later));
        }
        self.ahead.workers.hire();
    }

    /// Begins the build that [`find`](Self::find) will try first.
    fn prepare(&mut self, request: Arc<Request>) -> Result<(), Failure> {
        let kernel = self.slicer.locate(&request)?;
        let guess = self.slice(&kernel, &Choice::default())?;
        let slice = match self.recall(&kernel, &self.notes(&request, &guess)) {
            Some(choice) => self.slice(&kernel, &choice)?,
            None => guess.clone(),
        };
        self.ahead.guesses.insert(request.id.clone(), (request.clone(), guess));
        let built = self.dependencies(&slice)?;
        let key = self.key(&request, &slice, &built);
        if !self.ahead.has(&key) && self.cached(&key).is_none() {
            self.begin(request, slice, built, key);
        }
        Ok(())
    }

    fn begin(&mut self, kernel: Arc<Request>, slice: Slice, built: Arc<Built>, key: String) {
        let (setup, own_kernel, own_key) = (self.setup.clone(), kernel.clone(), key.clone());
        let task = move || Made::of(&setup, &own_kernel, (&slice, &built), &own_key);
        self.ahead.builds.insert(key, Build { kernel, result: self.ahead.workers.add(task) });
    }
}
