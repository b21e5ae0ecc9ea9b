//! All the work on one slice that any thread can do.

use crate::build;
use crate::cache::Section;
use crate::dependencies::Built;
use crate::interface::{Failure, Request};
use crate::outcome::Outcome;
use crate::setup::Setup;
use crate::slice::Slice;
use crate::twin::{self, Twin};

/// A slice that has just been built.
pub(super) struct Made {
    pub outcome: Outcome,
    /// Of what that build has left of the slice, if it is to be proved and rustc got to its end.
    pub twin: Option<twin::Finished>,
}

impl Made {
    /// The GPU's build, which goes into the cache under `key`, and the twin beside it.
    pub(super) fn of(
        setup: &Setup,
        kernel: &Request,
        (slice, built): (&Slice, &Built),
        key: &str,
    ) -> Result<Self, Failure> {
        let start = |texts| setup.host.makes_code().then(|| Twin::start(setup, slice, texts));
        let mut twin = start(slice.texts());
        let outcome = build::build(setup, kernel, slice, built)?;
        setup.cache.store(&setup.cache.path(Section::Kernels, key), &outcome.record())?;
        if !outcome.pruned.is_empty() {
            twin = start(outcome.pruned.clone());
        }
        Ok(Self { outcome, twin: twin.and_then(|twin| twin.and_then(Twin::finish).ok()) })
    }
}
