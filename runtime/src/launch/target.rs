//! Where a launch goes, and what has been changed about it.

use super::Report;
use crate::device::{Device, Stream};
use crate::error::Result;
use crate::graph::Recording;
use crate::memory::{AsView, AsViewMut};
use crate::plan::Forced;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use warpfit_device::{DeviceCopy, Pod};

/// The first argument of every kernel: a [`Device`] or a [`Stream`] to run on, a
/// [`Recorder`](crate::Recorder), or an [`Explainer`](crate::Explainer). A function that takes
/// `&impl Target` can be both run and recorded.
#[diagnostic::on_unimplemented(
    message = "a kernel's first argument says where it runs, and `{Self}` does not",
    label = "expected a `Device` or a `Stream`",
    note = "call it as `kernel(&gpu, ..)`, on the host; what two kernels share goes in a plain function"
)]
pub trait Target {
    /// No other crate can name the result, so none can implement the trait.
    #[doc(hidden)]
    fn destination(&self) -> Destination<'_>;

    /// The device that its work runs on. Buffers are made there at once, also while recording.
    fn device(&self) -> Device {
        self.destination().stream.device()
    }

    /// Runs or records a [`Stream::copy`].
    fn copy<T: DeviceCopy>(&self, from: &impl AsView<T>, to: &mut impl AsViewMut<T>) -> Result<()>
    where
        Self: Sized,
    {
        let Destination { stream, action, .. } = self.destination();
        match action {
            Action::Run => stream.copy(from, to),
            Action::Record(recording) => recording.borrow_mut().copy(stream, from, to),
            Action::Explain(_) => Ok(()),
        }
    }

    /// Runs or records a [`Stream::fill`].
    fn fill<T: Pod>(&self, to: &mut impl AsViewMut<T>, value: T) -> Result<()>
    where
        Self: Sized,
    {
        let Destination { stream, action, .. } = self.destination();
        match action {
            Action::Run => stream.fill(to, value),
            Action::Record(recording) => recording.borrow_mut().fill(stream, to, value),
            Action::Explain(_) => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub(crate) stream: &'a Stream,
    pub(crate) action: Action<'a>,
    pub(super) overrides: Overrides,
}

#[derive(Clone, Copy)]
pub(crate) enum Action<'a> {
    Run,
    Record(&'a RefCell<Recording>),
    Explain(&'a RefCell<Vec<Report>>),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Overrides {
    pub forced: Forced,
    pub domain: Option<[usize; 3]>,
    pub is_tuned: bool,
}

impl Overrides {
    /// The name of an override that changes which threads there are, or what they have.
    #[inline]
    pub(super) fn first_forced(&self) -> Option<&'static str> {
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
    pub(crate) fn new(stream: &'a Stream, action: Action<'a>) -> Self {
        Self { stream, action, overrides: Overrides::default() }
    }
}

impl Target for Stream {
    #[inline]
    fn destination(&self) -> Destination<'_> {
        Destination::new(self, Action::Run)
    }
}

impl Target for Device {
    #[inline]
    fn destination(&self) -> Destination<'_> {
        Destination::new(self, Action::Run)
    }
}

macro_rules! through_pointers {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Target + ?Sized> Target for $pointer {
            #[inline]
            fn destination(&self) -> Destination<'_> {
                T::destination(self)
            }
        }
    )*};
}
through_pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);
