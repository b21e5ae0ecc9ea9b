//! What a kernel's wrapper takes as its first argument, and calls.

use super::{Device, Stream};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::launch::{Action, Argument, Destination};
use crate::memory::{AsElements, AsElementsMut, fill, transfer};
use std::rc::Rc;
use std::sync::Arc;
use warpfit_device::DeviceCopy;

/// Launches a kernel. `domain` is the one that its attribute declares.
///
/// # Safety
///
/// `kernel` describes its own code, and there is an argument of the right kind for each parameter.
#[inline]
pub unsafe fn launch(
    target: &(impl Target + ?Sized),
    kernel: &'static Kernel,
    domain: Option<[usize; 3]>,
    arguments: &[Argument],
) -> Result<()> {
    // SAFETY: by this function's contract.
    unsafe { crate::launch::launch(&target.destination(), kernel, domain, arguments) }
}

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
        Device::of(self.destination().stream.context.clone())
    }

    /// Runs or records a [`Stream::copy`].
    fn copy<T: Copy>(&self, from: &impl AsElements<T>, to: &mut impl AsElementsMut<T>) -> Result<()>
    where
        Self: Sized,
    {
        let Destination { stream, action, .. } = self.destination();
        let (from, to) = (from.__elements(), to.__elements());
        match action {
            Action::Run => transfer::copy::<T>(stream, "copy", from, to),
            Action::Record(recording) => recording.borrow_mut().copy::<T>(stream, from, to),
            Action::Explain(_) => Ok(()),
        }
    }

    /// Runs or records a [`Stream::fill`].
    fn fill<T: DeviceCopy>(&self, to: &mut impl AsElementsMut<T>, value: T) -> Result<()>
    where
        Self: Sized,
    {
        let Destination { stream, action, .. } = self.destination();
        let to = to.__elements().raw;
        match action {
            Action::Run => fill::fill(stream, to, value),
            Action::Record(recording) => recording.borrow_mut().fill(stream, to, value),
            Action::Explain(_) => Ok(()),
        }
    }
}

impl Target for Stream {
    #[inline]
    fn destination(&self) -> Destination<'_> {
        Destination::new(&self.raw, Action::Run)
    }
}

impl Target for Device {
    #[inline]
    fn destination(&self) -> Destination<'_> {
        Destination::new(&self.raw, Action::Run)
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
