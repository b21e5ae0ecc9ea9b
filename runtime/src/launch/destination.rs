//! Where a launch goes, and what has been changed about it.

use super::{Recording, Report};
use crate::context::RawStream;
use crate::plan::Forced;
use std::cell::RefCell;

#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub(crate) stream: &'a RawStream,
    pub(crate) action: Action<'a>,
    pub(crate) overrides: Overrides,
}

#[derive(Clone, Copy)]
pub(crate) enum Action<'a> {
    Run,
    Record(&'a RefCell<Recording>),
    Explain(&'a RefCell<Vec<Report>>),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Overrides {
    pub forced: Forced,
    pub domain: Option<[usize; 3]>,
    pub is_tuned: bool,
}

impl Overrides {
    /// The name of an override that changes which threads there are, or what they have.
    #[inline]
    pub(crate) fn first_forced(&self) -> Option<&'static str> {
        let Forced { block, grid, shared_bytes } = &self.forced;
        (self.domain.and(Some("domain")).or(block.and(Some("block"))))
            .or(grid.and(Some("grid")))
            .or(shared_bytes.and(Some("shared_bytes")))
    }
}

impl<'a> Destination<'a> {
    /// Whether the launch is to run, with nothing overridden.
    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.action, Action::Run)
            && self.overrides.first_forced().is_none()
            && !self.overrides.is_tuned
    }

    #[inline]
    pub(crate) fn new(stream: &'a RawStream, action: Action<'a>) -> Self {
        Self { stream, action, overrides: Overrides::default() }
    }
}
