//! The steps that a graph is being made of, and the memory that they keep alive.

use super::race::Span;
use crate::backend::{Start, Step};
use crate::context::{Access, BlockId, RawStream};
use crate::error::{Error, Result};
use crate::memory::{Memory, RawView, transfer};
use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;
use std::sync::Arc;

pub(crate) struct Recording {
    pub steps: Vec<Step<'static>>,
    pub memory: BTreeMap<BlockId, (Arc<Memory>, Access)>,
    pub start: Start,
    pub(super) written: BTreeSet<Span>,
    /// The call that was given the closure which records.
    began_at: &'static Location<'static>,
}

impl Recording {
    pub(crate) fn new(began_at: &'static Location<'static>) -> Self {
        let (steps, memory, start, written) = Default::default();
        Self { steps, memory, start, written, began_at }
    }

    /// Whether `place` could be in the closure that records. Only where that starts is known, so code
    /// further down its file passes too.
    pub(crate) fn may_contain(&self, place: &Location) -> bool {
        self.began_at.file() == place.file() && self.began_at.line() <= place.line()
    }

    pub(super) fn keep(
        &mut self,
        memory: &Arc<Memory>,
        access: Access,
        operation: &str,
        argument: &str,
    ) -> Result<()> {
        if memory.only_on.is_some() {
            let reason = format!(
                "`{operation}` cannot be recorded with `{argument}`, which is on loan from cudarc\n  help: copy it to a `Buffer`"
            );
            return Err(Error::Unsupported { reason });
        }
        let kept = self.memory.entry(memory.block).or_insert_with(|| (memory.clone(), access));
        if access == Access::Write {
            kept.1 = access;
        }
        Ok(())
    }

    /// As [`transfer::copy`].
    pub(crate) fn copy<T>(&mut self, stream: &RawStream, from: RawView, to: RawView) -> Result<()> {
        let step = transfer::copy_step::<T>(stream, "copy", from, to)?;
        self.keep(from.memory, Access::Read, "copy", "from")?;
        self.keep(to.memory, Access::Write, "copy", "to")?;
        self.written.insert((to.address, to.span() * size_of::<T>()));
        self.steps.extend(step);
        Ok(())
    }

    /// As [`transfer::fill`].
    pub(crate) fn fill(&mut self, stream: &RawStream, to: RawView, value: &[u8]) -> Result<()> {
        to.check_owner(stream, "fill", "to")?;
        self.keep(to.memory, Access::Write, "fill", "to")?;
        self.written.insert((to.address, to.span() * value.len()));
        self.steps.extend(transfer::fill_steps(to, value));
        Ok(())
    }
}
