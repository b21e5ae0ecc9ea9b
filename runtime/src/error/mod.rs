//! What can go wrong. Each error names the thing, the numbers and the way out.

mod difference;
mod fault;
mod memory;
mod refusal;
pub(crate) mod show;

pub use difference::Difference;
pub use fault::{Hazard, HazardKind, KernelPanic, SourceLocation};
pub use memory::{MemoryHolder, OutOfMemory};
pub use refusal::Refusal;

pub use crate::plan::misfit::Resource;

use show::{Count, Sizes, Version};
use std::fmt;

/// `Result` with Warpfit's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any failure of Warpfit's. `Debug` prints the same text as `Display`, so that `main` can return
/// it and `unwrap` can show it.
#[derive(Clone)]
#[non_exhaustive]
pub enum Error {
    /// The NVIDIA driver's library cannot be loaded.
    NoDriver,
    /// The driver is older than Warpfit supports. Versions are as CUDA writes them: 11040 is 11.4.
    #[non_exhaustive]
    DriverTooOld {
        /// The driver's version.
        found: u32,
        /// The oldest that works.
        needed: u32,
    },
    /// The driver sees no GPU.
    NoDevice,
    /// The program was built where kernels cannot be compiled for a GPU, so they run only on the CPU device.
    #[non_exhaustive]
    NoPtx {
        /// The operating system that built it, such as `windows`.
        platform: &'static str,
    },
    /// There is no GPU of that number.
    #[non_exhaustive]
    BadOrdinal {
        /// The number asked for.
        ordinal: usize,
        /// How many GPUs there are.
        count: usize,
    },
    /// `WARPFIT_DEVICE` names no device.
    #[non_exhaustive]
    BadDeviceName {
        /// What it is set to.
        value: String,
    },
    /// The GPU has too little free memory to be opened at all.
    #[non_exhaustive]
    NoMemoryForContext {
        /// The GPU.
        device: String,
        /// Its free bytes, if NVML is there to say.
        free: Option<u64>,
        /// All its bytes.
        total: u64,
        /// The processes that hold the rest, if NVML is there to say.
        holders: Vec<MemoryHolder>,
    },
    /// An allocation does not fit now.
    OutOfMemory(Box<OutOfMemory>),
    /// An allocation could never fit.
    #[non_exhaustive]
    TooLarge {
        /// The device.
        device: String,
        /// The bytes asked for.
        requested: u128,
        /// The device's memory, or its limit if that is lower.
        most: u64,
    },
    /// A range, window or shape does not fit the view that it is taken from.
    #[non_exhaustive]
    BadView {
        /// What was asked for, and of what.
        reason: String,
    },
    /// Two things that must be the same size are not.
    #[non_exhaustive]
    LengthMismatch {
        /// The kernel, or the operation.
        operation: &'static str,
        /// The argument that is wrong.
        argument: &'static str,
        /// Its extent along each axis.
        found: [usize; 3],
        /// What that should be.
        expected: [usize; 3],
        /// What decides that.
        because: String,
    },
    /// Two views that must have the same shape do not, and at least one has several axes.
    #[non_exhaustive]
    ShapeMismatch {
        /// The kernel, or the operation.
        operation: &'static str,
        /// The argument that is wrong.
        argument: &'static str,
        /// Its extent along each axis, x first.
        found: Vec<usize>,
        /// The argument that it must agree with.
        other: &'static str,
        /// That one's extents.
        expected: Vec<usize>,
    },
    /// A kernel's `requires(..)` does not hold.
    #[non_exhaustive]
    Requirement {
        /// The kernel.
        kernel: &'static str,
        /// The condition, as it is written.
        condition: &'static str,
        /// The arguments that it names.
        values: String,
    },
    /// An argument belongs to another device or stream.
    #[non_exhaustive]
    WrongDevice {
        /// The kernel, or the operation.
        operation: &'static str,
        /// The argument.
        argument: &'static str,
        /// Where it belongs.
        owner: String,
        /// Where it was used.
        used_on: String,
    },
    /// Something that was made before a `fork` was used in the child.
    #[non_exhaustive]
    Forked {
        /// What was used.
        what: String,
        /// The process that made it.
        owner: u32,
        /// The process that used it.
        user: u32,
    },
    /// The handle of a buffer that processes share cannot be opened, or its contents cannot be trusted.
    #[non_exhaustive]
    BadHandle {
        /// Why, and the way out.
        reason: String,
    },
    /// A launch would break one of the device's limits, so was not made.
    Refused(Box<Refusal>),
    /// The driver could not compile a kernel's PTX.
    #[non_exhaustive]
    Jit {
        /// The kernel.
        kernel: &'static str,
        /// The device.
        device: String,
        /// What the driver's compiler said.
        log: String,
    },
    /// A kernel panicked. The device is still usable.
    Panic(Box<KernelPanic>),
    /// The CPU device found a kernel's threads at odds with each other.
    Hazard(Box<Hazard>),
    /// Under `WARPFIT_DEVICE=cuda:compared`, the GPU and the CPU gave different results.
    Difference(Box<Difference>),
    /// A fault has made the GPU unusable for the rest of this process.
    #[non_exhaustive]
    ContextLost {
        /// The device.
        device: String,
        /// The driver's description.
        fault: String,
        /// The kernels launched since all was last known to be well, `unsafe` ones first.
        suspects: Vec<&'static str>,
    },
    /// The operation cannot be done with these arguments, or on this device.
    #[non_exhaustive]
    Unsupported {
        /// Why, and the way out.
        reason: String,
    },
    /// The driver or the operating system failed in a way that has no variant of its own.
    #[non_exhaustive]
    System {
        /// What Warpfit was doing.
        action: String,
        /// The failure's description.
        cause: String,
    },
}

impl Error {
    /// An [`Unsupported`](Self::Unsupported), for a library that checks its arguments before it launches kernels.
    pub fn unsupported(reason: impl Into<String>) -> Self {
        Self::Unsupported { reason: reason.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPtx { platform } => write!(
                f,
                "this program cannot use a GPU: it was built on {platform}, and Warpfit makes PTX only on Linux\n  \
                 help: build it on Linux or under WSL 2, with `--target` for a Windows program, or use `Device::cpu()`"
            ),
            Self::NoDriver if cfg!(windows) => f.write_str(
                "the NVIDIA driver's library, nvcuda.dll, cannot be loaded\n  help: install the driver, or use `Device::cpu()`",
            ),
            Self::NoDriver => f.write_str(
                "the NVIDIA driver's library, libcuda.so.1, cannot be loaded\n  \
                 help: install the driver, start the container with `--gpus all`, or use `Device::cpu()`",
            ),
            Self::DriverTooOld { found, needed } => write!(
                f,
                "the NVIDIA driver supports CUDA {}, and Warpfit needs {}\n  help: update the driver",
                Version::of_cuda(*found),
                Version::of_cuda(*needed)
            ),
            Self::NoDevice => f.write_str(
                "the NVIDIA driver sees no GPU\n  help: check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or use `Device::cpu()`",
            ),
            Self::BadOrdinal { ordinal, count } => write!(
                f,
                "there is no cuda:{ordinal}: the driver sees {count}, numbered from 0\n  help: `Device::list()` gives them"
            ),
            Self::BadDeviceName { value } => write!(
                f,
                "WARPFIT_DEVICE is `{value}`, which names no device\n  \
                 help: use `cuda`, `cuda:N`, `cuda:most-free`, `cuda:compared`, `cpu`, `cpu:checked`, or a generation such as `cpu:sm_75`"
            ),
            Self::NoMemoryForContext { device, free, total, holders } => memory::no_context(f, device, *free, *total, holders),
            Self::OutOfMemory(error) => error.fmt(f),
            Self::TooLarge { device, requested, most } => write!(
                f,
                "{} bytes can never fit on {device}, which allows {}\n  help: work in batches, or raise the memory limit if one is set",
                Count(*requested),
                Count(*most)
            ),
            Self::BadView { reason } | Self::BadHandle { reason } | Self::Unsupported { reason } => f.write_str(reason),
            Self::LengthMismatch { operation, argument, found, expected, because } => write!(
                f,
                "`{operation}` needs `{argument}` to have a length of {}, and it has {}:\n  {because}\n  \
                 help: make the lengths agree; `buffer.slice(..n)?` and `slice_mut` give a part of a buffer",
                Sizes(*expected),
                Sizes(*found)
            ),
            Self::ShapeMismatch { operation, argument, found, other, expected } => write!(
                f,
                "`{operation}` needs `{argument}` to have the shape of `{other}`, which is {}, and it has {}\n  \
                 help: shapes list x first; `shaped`, `permute` and `broadcast` give a view another one",
                Sizes(expected),
                Sizes(found)
            ),
            Self::Requirement { kernel, condition, values } => write!(f, "kernel `{kernel}` requires `{condition}`, which is false{values}"),
            Self::WrongDevice { operation, argument, owner, used_on } => write!(
                f,
                "`{operation}` was given `{argument}` on {used_on}, but it belongs to {owner}\n  \
                 help: share one `Device` by cloning it, or copy the data over with `device.transfer(&buffer)`"
            ),
            Self::Forked { what, owner, user } => write!(
                f,
                "{what} belongs to process {owner}, and cannot be used in process {user} after a fork\n  \
                 help: start workers with `std::process::Command`, or fork before opening any GPU; they can share an `ipc_buffer`"
            ),
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Jit { kernel, device, log } => write!(
                f,
                "the driver cannot compile kernel `{kernel}` for {device}:\n  {}\n  \
                 help: if it has inline PTX, check that, and the kernel's `targets(..)`",
                log.trim().replace('\n', "\n  ")
            ),
            Self::Panic(panic) => panic.fmt(f),
            Self::Hazard(hazard) => hazard.fmt(f),
            Self::Difference(difference) => difference.fmt(f),
            Self::ContextLost { device, fault, suspects } => fault::lost_context(f, device, fault, suspects),
            Self::System { action, cause } => write!(f, "cannot {action}: {cause}"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
