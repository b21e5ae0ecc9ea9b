//! `launch!`, and what of a caller's choices may reach an `unsafe` kernel.
//!
//! Whoever writes `unsafe { kernel(on, ..) }` vouches for that one launch. Safe code further out must
//! not change its domain or block through `on`, nor have it run again.

use super::{Stream, Target};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::launch::{Action, Argument, Destination, Overrides};
use crate::memory::Extent;
use std::marker::PhantomData;
use std::panic::Location;

/// Launches an `unsafe` kernel.
///
/// # Safety
///
/// As for [`launch`](super::launch), and the kernel's own contract holds.
#[inline]
#[track_caller]
pub unsafe fn launch_unsafe(
    target: &(impl TargetOfUnsafe + ?Sized),
    kernel: &'static Kernel,
    domain: Option<[usize; 3]>,
    arguments: &[Argument],
) -> Result<()> {
    let to = target.__overridden().if_vouched_for(kernel, Location::caller())?;
    // SAFETY: by this function's contract.
    unsafe { crate::launch::launch(&to, kernel, domain, arguments) }
}

/// What `launch!` makes of `tune(..)`. `call` makes the variant with that number.
#[track_caller]
pub fn launch_fastest(
    target: &(impl Target + ?Sized),
    count: usize,
    mut call: impl FnMut(&Overridden<AnyFunction>, usize) -> Result<()>,
) -> Result<()> {
    crate::launch::launch_fastest(
        target.destination(),
        Location::caller(),
        count,
        &mut |to, number| call(&Overridden::of(to), number),
    )
}

/// What `launch!` passes in place of the target.
///
/// `Callee` starts as the type of an integer literal. Any function that wants a [`Target`] makes it
/// `AnyFunction`. Only an `unsafe` kernel's wrapper takes either, and then Rust picks `i32`.
pub struct Overridden<'a, Callee> {
    to: Destination<'a>,
    /// What the target came with, from a `launch!` further out.
    inherited: Overrides,
    is_replayable: bool,
    _callee: PhantomData<Callee>,
}

type AnyFunction = u8;
type UnsafeKernel = i32;

#[allow(missing_docs)]
impl<'a, Callee> Overridden<'a, Callee> {
    pub fn new(target: &'a (impl Target + ?Sized), _: Callee) -> Self {
        Self::of(target.destination())
    }

    fn of(to: Destination<'a>) -> Self {
        Self { to, inherited: to.overrides, is_replayable: false, _callee: PhantomData }
    }

    pub fn block<const D: usize>(mut self, threads: impl Extent<D>) -> Self {
        self.to.overrides.forced.block = Some(threads.padded(1));
        self
    }

    pub fn grid<const D: usize>(mut self, blocks: impl Extent<D>) -> Self {
        self.to.overrides.forced.grid = Some(blocks.padded(1));
        self
    }

    pub fn domain<const D: usize>(mut self, items: impl Extent<D>) -> Self {
        self.to.overrides.domain = Some(items.padded(1));
        self
    }

    pub fn shared_bytes(mut self, bytes: usize) -> Self {
        self.to.overrides.forced.shared_bytes = Some(bytes);
        self
    }

    /// A recording has no streams of its own, so stays with its device.
    pub fn stream(mut self, stream: &'a Stream) -> Self {
        if !matches!(self.to.action, Action::Record(_)) {
            self.to.stream = &stream.raw;
        }
        self
    }

    pub fn tune(mut self, is_tuned: bool) -> Self {
        self.to.overrides.is_tuned = is_tuned;
        self
    }

    pub fn replayable(mut self, is_replayable: bool) -> Self {
        self.is_replayable = is_replayable;
        self
    }
}

#[diagnostic::do_not_recommend]
impl Target for Overridden<'_, AnyFunction> {
    #[inline]
    fn destination(&self) -> Destination<'_> {
        self.to
    }
}

/// The first argument of an `unsafe` kernel: any [`Target`].
#[diagnostic::on_unimplemented(
    message = "a kernel's first argument says where it runs, and `{Self}` does not",
    label = "expected a `Device` or a `Stream`"
)]
pub trait TargetOfUnsafe {
    /// As `launch!` would pass it if it named the kernel.
    #[doc(hidden)]
    fn __overridden(&self) -> Overridden<'_, UnsafeKernel>;
}

#[diagnostic::do_not_recommend]
impl<T: Target + ?Sized> TargetOfUnsafe for T {
    #[inline]
    fn __overridden(&self) -> Overridden<'_, UnsafeKernel> {
        Overridden::new(self, 0)
    }
}

#[diagnostic::do_not_recommend]
impl TargetOfUnsafe for Overridden<'_, UnsafeKernel> {
    #[inline]
    fn __overridden(&self) -> Overridden<'_, UnsafeKernel> {
        Overridden { ..*self }
    }
}

impl<'a> Overridden<'a, UnsafeKernel> {
    /// Where the launch goes, if it is all as the `unsafe` block at `call` has written it.
    #[inline]
    fn if_vouched_for(mut self, kernel: &Kernel, call: &Location) -> Result<Destination<'a>> {
        let name = kernel.name;
        if let Some(forced) = self.inherited.first_forced() {
            let reason = format!(
                "`{forced}` from `launch!` cannot pass through a function to the `unsafe` kernel `{name}`, at {call}\n  \
                 help: leave it out, or put the `launch!` around that kernel's own call"
            );
            return Err(Error::Unsupported { reason });
        }
        if let Action::Record(recording) = self.to.action
            && !self.is_replayable
            && !recording.borrow().may_contain(call)
        {
            let reason = format!(
                "the `unsafe` kernel `{name}` cannot be recorded, because its call at {call} is not written in the closure that records\n  \
                 help: if it is sound however late and often it runs, make that call `launch!({name}(..), replayable)`"
            );
            return Err(Error::Unsupported { reason });
        }
        // Tuning changes the block, and is only ever a matter of speed.
        self.to.overrides.is_tuned &= !self.inherited.is_tuned;
        Ok(self.to)
    }
}
