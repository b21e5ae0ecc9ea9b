//! Where a launch goes, and what `launch!` changes about it.

use super::{Extent, Report};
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

impl<'a> Destination<'a> {
    /// Whether the launch is to run, with nothing overridden.
    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        let is_free =
            matches!(self.overrides.forced, Forced { block: None, grid: None, shared_bytes: None });
        matches!(self.action, Action::Run)
            && is_free
            && self.overrides.domain.is_none()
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

/// What `launch!` passes in place of the target.
pub struct Overridden<'a>(Destination<'a>);

#[allow(missing_docs)]
impl<'a> Overridden<'a> {
    pub fn new(target: &'a (impl Target + ?Sized)) -> Self {
        Self(target.destination())
    }

    pub fn block<const D: usize>(mut self, threads: impl Extent<D>) -> Self {
        self.0.overrides.forced.block = Some(threads.padded(1));
        self
    }

    pub fn grid<const D: usize>(mut self, blocks: impl Extent<D>) -> Self {
        self.0.overrides.forced.grid = Some(blocks.padded(1));
        self
    }

    pub fn domain<const D: usize>(mut self, items: impl Extent<D>) -> Self {
        self.0.overrides.domain = Some(items.padded(1));
        self
    }

    pub fn shared_bytes(mut self, bytes: usize) -> Self {
        self.0.overrides.forced.shared_bytes = Some(bytes);
        self
    }

    /// A recording has no streams of its own, so stays with its device.
    pub fn stream(mut self, stream: &'a Stream) -> Self {
        if !matches!(self.0.action, Action::Record(_)) {
            self.0.stream = stream;
        }
        self
    }

    pub fn tune(mut self, is_tuned: bool) -> Self {
        self.0.overrides.is_tuned = is_tuned;
        self
    }
}

#[diagnostic::do_not_recommend]
impl Target for Overridden<'_> {
    #[inline]
    fn destination(&self) -> Destination<'_> {
        self.0
    }
}
