//! The steps that a graph is being made of, and the memory that they keep alive.

use super::race::Span;
use crate::backend::{Start, Step};
use crate::context::{Access, BlockId, IMPORTED, RawStream, StreamId};
use crate::error::{Error, Result};
use crate::memory::{Elements, Memory, RawView, fill, transfer};
use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) struct Recording {
    pub steps: Vec<Step<'static>>,
    pub kept: Kept,
    pub start: Start,
    pub(super) written: BTreeSet<Span>,
    /// The call that was given the closure which records.
    began_at: &'static Location<'static>,
}

impl Recording {
    pub(crate) fn new(began_at: &'static Location<'static>) -> Self {
        let (steps, kept, start, written) = Default::default();
        Self { steps, kept, start, written, began_at }
    }

    /// Whether `place` could be in the closure that records. Only where that starts is known, so code
    /// further down its file passes too.
    pub(crate) fn may_contain(&self, place: &Location) -> bool {
        self.began_at.file() == place.file() && self.began_at.line() <= place.line()
    }

    /// As [`transfer::copy`].
    pub(crate) fn copy<T>(
        &mut self,
        stream: &RawStream,
        from: Elements,
        to: Elements,
    ) -> Result<()> {
        let step = transfer::copy_step::<T>(stream, "copy", from, to)?;
        let (from, to) = (from.raw, to.raw);
        self.kept.add(from.memory, Access::Read);
        self.kept.add(to.memory, Access::Write);
        self.written.insert(Span::of(&to, size_of::<T>()));
        self.steps.extend(step);
        Ok(())
    }

    /// As [`fill::fill`].
    pub(crate) fn fill<T: Copy>(
        &mut self,
        stream: &RawStream,
        to: RawView,
        value: T,
    ) -> Result<()> {
        to.check_owner(stream, "fill", "to")?;
        self.kept.add(to.memory, Access::Write);
        self.written.insert(Span::of(&to, size_of::<T>()));
        self.steps.extend(fill::steps(to, value));
        Ok(())
    }
}

/// The memory that some steps use.
#[derive(Default)]
pub(crate) struct Kept {
    blocks: BTreeMap<BlockId, Access>,
    /// By address. Captured work keeps its own blocks alive.
    owners: BTreeMap<usize, Arc<Memory>>,
}

impl Kept {
    pub(super) fn add(&mut self, memory: &Arc<Memory>, access: Access) {
        self.owners.entry(Arc::as_ptr(memory).addr()).or_insert_with(|| memory.clone());
        self.add_use((memory.block, access));
    }

    pub(crate) fn add_use(&mut self, (block, access): (BlockId, Access)) {
        let kept = self.blocks.entry(block).or_insert(access);
        *kept = if access == Access::Write { access } else { *kept };
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = (BlockId, Access)> {
        self.blocks.iter().map(|(&block, &access)| (block, access))
    }

    /// Refuses to run on a `stream` that does not have all the imported memory now. The device is locked.
    pub(crate) fn check_imports(&self, stream: StreamId) -> Result<()> {
        if !self.blocks.contains_key(&IMPORTED) {
            return Ok(());
        }
        let fault = if self.owners.values().any(|memory| memory.is_returned.load(Relaxed)) {
            "which has been given back\n  help: launch the graph within the closure that imports the memory"
        } else if self
            .owners
            .values()
            .any(|memory| memory.only_on.is_some_and(|only| only != stream))
        {
            "which another stream imported\n  help: launch the graph on that stream"
        } else {
            return Ok(());
        };
        Err(Error::unsupported(format!("the graph uses imported memory, {fault}")))
    }
}
