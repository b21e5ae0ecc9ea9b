//! The work that a back end is given.

use super::{Replay, StridedCopy};
use crate::kernel::Kernel;
use crate::plan::Config;
use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// Every block of memory starts at a multiple of this.
pub(crate) const ALIGNMENT: usize = 256;

/// A loaded entry, as its back end numbers it. It lasts as long as the back end.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Function(pub usize);

/// When the kernels of a prepared chain may start.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Start {
    /// Before the last has ended, where that is a gain.
    #[default]
    Early,
    /// As separate launches do.
    InOrder,
}

/// Whose memory a block is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Device,
    /// Page-locked host memory.
    Host,
    /// Memory that the driver moves to whichever of the two uses it.
    Unified,
}

/// One thing for a queue to do. Addresses are a device's or the host's alike.
#[derive(Clone)]
pub(crate) enum Step<'a> {
    Launch(Launch<'a>),
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
    StridedCopy(Box<StridedCopy>),
    SetBytes {
        to: u64,
        value: u8,
        count: usize,
    },
    SetWords {
        to: u64,
        value: u32,
        count: usize,
    },
    /// What another library has put on a stream.
    Captured(Arc<dyn Replay>),
}

#[derive(Clone)]
pub(crate) struct Launch<'a> {
    pub kernel: &'static Kernel,
    pub function: Function,
    pub config: Config,
    /// Items to a thread, but for the last few.
    pub lanes: usize,
    pub domain: [usize; 3],
    /// The entry's parameters, where the kernel's description puts them.
    pub bytes: Cow<'a, [MaybeUninit<u8>]>,
    /// Shared memory that the CPU device provides, which includes the static part.
    pub all_shared_bytes: usize,
}

impl Step<'_> {
    /// Whether both are the same copy or fill.
    pub(crate) fn is_same_transfer(&self, other: &Step) -> bool {
        let numbers = |step: &Step| match *step {
            Step::Launch(_) | Step::StridedCopy(_) | Step::Captured(_) => None,
            Step::Copy { to, from, bytes } => Some((0, to, from, bytes)),
            Step::SetBytes { to, value, count } => Some((1, to, value.into(), count)),
            Step::SetWords { to, value, count } => Some((4, to, value.into(), count)),
        };
        match (self, other) {
            (Step::StridedCopy(own), Step::StridedCopy(other)) => own == other,
            _ => numbers(self).is_some_and(|own| numbers(other) == Some(own)),
        }
    }

    pub(crate) fn to_owned(&self) -> Step<'static> {
        match *self {
            Self::Launch(ref launch) => {
                Step::Launch(Launch { bytes: launch.bytes.to_vec().into(), ..*launch })
            }
            Self::Copy { to, from, bytes } => Step::Copy { to, from, bytes },
            Self::StridedCopy(ref copy) => Step::StridedCopy(copy.clone()),
            Self::Captured(ref work) => Step::Captured(work.clone()),
            Self::SetBytes { to, value, count } => Step::SetBytes { to, value, count },
            Self::SetWords { to, value, count } => Step::SetWords { to, value, count },
        }
    }
}
