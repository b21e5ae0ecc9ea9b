//! The steps that a graph is being made of, and the memory that they keep alive.

use super::race::Span;
use crate::backend::{Start, Step};
use crate::context::{Access, BlockId, IMPORTED, RawStream, State, StreamId};
use crate::error::{Error, Result};
use crate::memory::{Elements, Memory, RawView, fill, transfer};
use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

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
        transfer::check_copy::<T>(stream, "copy", from, to)?;
        let (from, to) = (from.raw, to.raw);
        stream.context.with(|state| {
            self.kept.add(state, from.memory, Access::Read);
            self.note_written::<T>(state, to);
            self.steps.extend(transfer::copy_step::<T>(state, from, to));
            Ok(())
        })
    }

    /// As [`fill::fill`].
    pub(crate) fn fill<T: Copy>(
        &mut self,
        stream: &RawStream,
        to: RawView,
        value: T,
    ) -> Result<()> {
        to.check_owner(stream, "fill", "to")?;
        stream.context.with(|state| {
            self.note_written::<T>(state, to);
            self.steps.extend(fill::steps(state, to, value));
            Ok(())
        })
    }

    fn note_written<T>(&mut self, state: &mut State, view: RawView) {
        self.kept.add(state, view.memory, Access::Write);
        self.written.insert(Span::of(state, &view, size_of::<T>()));
    }
}

/// The memory that some steps use.
#[derive(Default)]
pub(crate) struct Kept {
    blocks: BTreeMap<BlockId, Access>,
    /// By address, each with what pins it. Captured work keeps its own blocks alive.
    owners: BTreeMap<usize, (Arc<Memory>, Arc<()>)>,
    /// The one thread that may run the steps, and the kernel whose arguments may belong to it.
    home: Option<(ThreadId, &'static str)>,
}

impl Kept {
    pub(super) fn add(&mut self, state: &mut State, memory: &Arc<Memory>, access: Access) {
        let owner = || (memory.clone(), state.pin(memory.block));
        self.owners.entry(Arc::as_ptr(memory).addr()).or_insert_with(owner);
        self.add_use((memory.block, access));
    }

    pub(crate) fn add_use(&mut self, (block, access): (BlockId, Access)) {
        access.add_to(&mut self.blocks, block);
    }

    pub(super) fn confine_to_this_thread(&mut self, kernel: &'static str) {
        self.home = Some((thread::current().id(), kernel));
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = (BlockId, Access)> {
        self.blocks.iter().map(|(&block, &access)| (block, access))
    }

    /// Refuses to run on another thread than it must, or on a `stream` that does not have all the imported
    /// memory now. The device is locked.
    pub(crate) fn check_usable(&self, stream: StreamId) -> Result<()> {
        if let Some((_, kernel)) = self.home.filter(|home| home.0 != thread::current().id()) {
            return Err(Error::unsupported(format!(
                "the graph has the generic kernel `{kernel}`, which in a build with no PTX runs only on the thread that recorded it\n  \
                 help: record the graph on this thread, or build on Linux"
            )));
        }
        if !self.blocks.contains_key(&IMPORTED) {
            return Ok(());
        }
        let fault = if self.owners.values().any(|(memory, _)| memory.is_returned.load(Relaxed)) {
            "which has been given back\n  help: launch the graph within the closure that imports the memory"
        } else if self
            .owners
            .values()
            .any(|(memory, _)| memory.only_on.is_some_and(|only| only != stream))
        {
            "which another stream imported\n  help: launch the graph on that stream"
        } else {
            return Ok(());
        };
        Err(Error::unsupported(format!("the graph uses imported memory, {fault}")))
    }
}
