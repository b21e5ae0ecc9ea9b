//! The target that plans a launch, and does not make it.

use super::Target;
use crate::context::RawStream;
use crate::error::{Error, Result};
use crate::launch::{Action, Destination, Report};
use std::cell::RefCell;

/// Stands in for the device in the call that [`Stream::explain`](crate::Stream::explain) is about.
pub struct Explainer<'a> {
    stream: &'a RawStream,
    reports: RefCell<Vec<Report>>,
}

impl<'a> Explainer<'a> {
    pub(super) fn new(stream: &'a RawStream) -> Self {
        Self { stream, reports: RefCell::default() }
    }

    pub(super) fn only_report(self) -> Result<Report> {
        match <[Report; 1]>::try_from(self.reports.into_inner()) {
            Ok([report]) => Ok(report),
            Err(reports) => Err(Error::Unsupported {
                reason: format!(
                    "`explain` is about one launch, and its closure made {}\n  help: pass the closure's argument to one kernel, in place of the device",
                    reports.len()
                ),
            }),
        }
    }
}

impl Target for Explainer<'_> {
    fn destination(&self) -> Destination<'_> {
        Destination::new(self.stream, Action::Explain(&self.reports))
    }
}
