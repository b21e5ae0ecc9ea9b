//! What the two kinds of device have in common. Everything above it is the same for both.

use crate::cpu::Cpu;
use crate::cuda::{self, Gpu};
use crate::error::Result;
use crate::kernel::{Image, Kernel};
use crate::plan::{Config, Resources};
use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Instant;

pub(crate) enum Backend {
    Cuda(Arc<Gpu>),
    Cpu(Arc<Cpu>),
}

/// Whose memory a block is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Device,
    /// Page-locked host memory.
    Host,
}

/// One thing for a queue to do. Addresses are a device's or the host's alike.
#[derive(Clone)]
pub(crate) enum Step<'a> {
    Launch(Launch<'a>),
    Copy { to: u64, from: u64, bytes: usize },
    SetBytes { to: u64, value: u8, count: usize },
    SetWords { to: u64, value: u32, count: usize },
}

#[derive(Clone)]
pub(crate) struct Launch<'a> {
    pub kernel: &'static Kernel,
    pub function: cuda::Function,
    pub config: Config,
    /// Items to a thread, but for the last few.
    pub lanes: usize,
    pub domain: [usize; 3],
    /// The entry's parameters, of which the domain is the first, and where each starts.
    pub bytes: Cow<'a, [MaybeUninit<u8>]>,
    pub offsets: Cow<'a, [u16]>,
    /// Shared memory that the CPU device provides, which includes the static part.
    pub all_shared_bytes: usize,
}

impl Launch<'_> {
    /// What a CPU entry takes.
    pub(crate) fn bytes_after_domain(&self) -> &[MaybeUninit<u8>] {
        &self.bytes[size_of::<warpfit_device::__private::Domain>()..]
    }
}

impl Step<'_> {
    /// Whether both are the same copy or fill.
    pub(crate) fn is_same_transfer(&self, other: &Step) -> bool {
        let numbers = |step: &Step| match *step {
            Step::Launch(_) => None,
            Step::Copy { to, from, bytes } => Some((0, to, from, bytes)),
            Step::SetBytes { to, value, count } => Some((1, to, value.into(), count)),
            Step::SetWords { to, value, count } => Some((4, to, value.into(), count)),
        };
        numbers(self).is_some_and(|own| numbers(other) == Some(own))
    }

    pub(crate) fn to_owned(&self) -> Step<'static> {
        match *self {
            Self::Launch(ref launch) => Step::Launch(Launch {
                bytes: launch.bytes.to_vec().into(),
                offsets: launch.offsets.to_vec().into(),
                ..*launch
            }),
            Self::Copy { to, from, bytes } => Step::Copy { to, from, bytes },
            Self::SetBytes { to, value, count } => Step::SetBytes { to, value, count },
            Self::SetWords { to, value, count } => Step::SetWords { to, value, count },
        }
    }
}

impl Backend {
    pub(crate) fn is_checking(&self) -> bool {
        matches!(self, Self::Cpu(cpu) if cpu.is_checking())
    }

    /// Free and total bytes.
    pub(crate) fn memory(&self) -> Result<(u64, u64)> {
        match self {
            Self::Cuda(gpu) => gpu.memory(),
            Self::Cpu(_) => Ok(Cpu::memory()),
        }
    }

    /// The address of a new block, or `None` if there is no room.
    pub(crate) fn allocate(&self, side: Side, bytes: usize) -> Result<Option<u64>> {
        match self {
            Self::Cuda(gpu) => gpu.allocate(side, bytes),
            Self::Cpu(_) => Ok(Cpu::allocate(bytes)),
        }
    }

    /// # Safety
    ///
    /// The block came from `allocate` with these arguments, and no work in flight uses it.
    pub(crate) unsafe fn free(&self, side: Side, address: u64, bytes: usize) {
        // SAFETY: by this function's contract.
        unsafe {
            match self {
                Self::Cuda(gpu) => gpu.free(side, address),
                Self::Cpu(_) => Cpu::free(address, bytes),
            }
        }
    }

    pub(crate) fn new_queue(&self) -> Result<Queue> {
        match self {
            Self::Cuda(gpu) => cuda::Queue::new(gpu).map(Queue::Cuda),
            Self::Cpu(cpu) => Ok(Queue::Cpu(cpu.clone())),
        }
    }

    /// Loads entries of one image. `None` means that there is no memory for it.
    pub(crate) fn load(
        &self,
        kernel: &'static Kernel,
        image: Option<&'static Image>,
        entries: &[String],
    ) -> Result<Option<Vec<(cuda::Function, Resources)>>> {
        match (self, image) {
            (Self::Cuda(gpu), Some(image)) => gpu.load(kernel, image, entries),
            (Self::Cuda(_), None) => Err(crate::Error::Unsupported {
                reason: format!(
                    "kernel `{}` has no PTX, because its crate was not built by rustc\n  help: build it with `cargo build`",
                    kernel.name
                ),
            }),
            (Self::Cpu(cpu), _) => Ok(Some(
                entries
                    .iter()
                    .map(|entry| (cuda::Function::NONE, cpu.resources(image, entry)))
                    .collect(),
            )),
        }
    }

    /// What is the same for all devices that run at the same speed.
    pub(crate) fn model_name(&self) -> &str {
        self.gpu().map_or("CPU", |gpu| &gpu.card)
    }

    /// Whether a kernel's compute capability makes no difference.
    pub(crate) fn runs_any_target(&self) -> bool {
        matches!(self, Self::Cpu(cpu) if !cpu.is_a_stand_in())
    }

    #[inline]
    pub(crate) fn gpu(&self) -> Option<&Arc<Gpu>> {
        match self {
            Self::Cuda(gpu) => Some(gpu),
            Self::Cpu(_) => None,
        }
    }
}

/// Runs steps in order. The CPU's has finished each by the time that it is submitted.
pub(crate) enum Queue {
    Cuda(cuda::Queue),
    Cpu(Arc<Cpu>),
}

/// A point in a queue's work.
pub(crate) enum Marker {
    Cuda(cuda::Event),
    Cpu(Instant),
}

impl Queue {
    /// # Safety
    ///
    /// The step's memory is valid, and free of conflicting use, until it has run.
    pub(crate) unsafe fn submit(&self, step: &Step) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match self {
                Self::Cuda(queue) => queue.submit(step),
                Self::Cpu(cpu) => cpu.run(step),
            }
        }
    }

    pub(crate) fn cuda(&self) -> Option<&cuda::Queue> {
        match self {
            Self::Cuda(queue) => Some(queue),
            Self::Cpu(_) => None,
        }
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.cuda().map_or(Ok(()), cuda::Queue::sync)
    }

    /// Has later work here wait for what `other` has been given so far.
    pub(crate) fn follow(&self, other: &Self) -> Result<()> {
        self.cuda().zip(other.cuda()).map_or(Ok(()), |(queue, other)| queue.follow(other))
    }

    pub(crate) fn mark(&self) -> Result<Marker> {
        self.cuda()
            .map_or_else(|| Ok(Marker::Cpu(Instant::now())), |queue| queue.mark().map(Marker::Cuda))
    }
}

impl Marker {
    pub(crate) fn is_reached(&self) -> Result<bool> {
        match self {
            Self::Cuda(event) => event.is_reached(),
            Self::Cpu(_) => Ok(true),
        }
    }

    pub(crate) fn wait(&self) -> Result<()> {
        match self {
            Self::Cuda(event) => event.wait(),
            Self::Cpu(_) => Ok(()),
        }
    }

    /// Waits for both, which are of one device. Zero if `earlier` is the later.
    pub(crate) fn since(&self, earlier: &Self) -> Result<std::time::Duration> {
        match (self, earlier) {
            (Self::Cuda(event), Self::Cuda(earlier)) => event.since(earlier),
            (Self::Cpu(now), Self::Cpu(earlier)) => Ok(now.saturating_duration_since(*earlier)),
            _ => Ok(std::time::Duration::ZERO),
        }
    }
}
