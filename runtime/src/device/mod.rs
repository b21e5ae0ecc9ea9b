//! Devices, and the streams that run work on them.

pub(crate) mod backend;
mod event;
pub(crate) mod order;
pub(crate) mod process;
pub(crate) mod shared;
mod stream;

pub use event::{Completion, Event};
pub use stream::Stream;

use crate::compare::Comparer;
use crate::cpu::{Cpu, Mode};
use crate::cuda::{self, Gpu};
use crate::error::{Error, Result};
use crate::memory::MemoryStats;
use crate::plan::GpuModel;
use backend::Backend;
use shared::Shared;
use std::fmt;
use std::sync::Arc;

/// A GPU, or the CPU standing in for one.
///
/// It dereferences to its default [`Stream`], which is where buffers are made:
/// [`upload`](Stream::upload), [`zeros`](Stream::zeros) and the rest.
///
/// Clones are the same device. Opening one again gives another, with buffers and errors of its
/// own, so that tests which run side by side do not see each other's panics.
#[derive(Clone)]
pub struct Device {
    stream: Stream,
}

/// One of the machine's GPUs, from [`Device::list`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// Its number, for [`Device::cuda`].
    pub ordinal: usize,
    /// The card's name.
    pub name: String,
    /// The compute capability, such as 90.
    pub capability: u32,
    /// All its memory.
    pub total_bytes: u64,
    /// Its free memory. Zero if it is too full to be asked.
    pub free_bytes: u64,
}

impl Device {
    /// The first GPU, or the CPU if the machine has no NVIDIA driver or GPU.
    ///
    /// A GPU that is there and fails is an error. `WARPFIT_DEVICE` overrides the choice: `cuda`,
    /// `cuda:N`, `cuda:most-free`, `cpu`, `cpu:checked`, or a generation such as `cpu:sm_75`.
    /// With `cuda:compared`, each launch runs on the CPU too, and is an error if the results differ.
    pub fn best() -> Result<Self> {
        match std::env::var_os("WARPFIT_DEVICE").filter(|name| !name.is_empty()) {
            Some(name) => Self::named(&name.to_string_lossy()),
            None => match Self::cuda(0) {
                Err(Error::NoDriver | Error::NoDevice) => Self::cpu(),
                gpu => gpu,
            },
        }
    }

    fn named(name: &str) -> Result<Self> {
        let bad_name = || Error::BadDeviceName { value: name.into() };
        match name
            .trim()
            .to_ascii_lowercase()
            .split_once(':')
            .unwrap_or((&name.trim().to_ascii_lowercase(), "default"))
        {
            ("cuda", "default") => Self::cuda(0),
            ("cuda", "most-free") => Self::most_free(),
            ("cuda", "compared") => Self::on_gpu(0, Some(Box::new(Comparer::new()))),
            ("cuda", ordinal) => Self::cuda(ordinal.parse().map_err(|_| bad_name())?),
            ("cpu", "default") => Self::cpu(),
            ("cpu", "checked") => Self::cpu_checked(),
            ("cpu", generation) => {
                let model = generation
                    .strip_prefix("sm_")
                    .and_then(|number| GpuModel::with_capability(number.parse().ok()?));
                Self::cpu_like(model.ok_or_else(bad_name)?)
            }
            _ => Err(bad_name()),
        }
    }

    /// GPU number `ordinal`.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::on_gpu(ordinal, None)
    }

    fn on_gpu(ordinal: usize, comparer: Option<Box<Comparer>>) -> Result<Self> {
        let gpu = Arc::new(Gpu::open(ordinal)?);
        let (name, limits) = (gpu.name.clone(), gpu.limits);
        Shared::new(Backend::Cuda(gpu), name, limits, comparer).map(Self::of)
    }

    /// The GPU with the most free memory.
    pub fn most_free() -> Result<Self> {
        let emptiest =
            Self::list()?.into_iter().min_by_key(|gpu| std::cmp::Reverse(gpu.free_bytes));
        Self::cuda(emptiest.ok_or(Error::NoDevice)?.ordinal)
    }

    /// The machine's GPUs.
    pub fn list() -> Result<Vec<GpuInfo>> {
        cuda::list()
    }

    /// The CPU, which runs the same kernels on all its cores, with the same checks.
    pub fn cpu() -> Result<Self> {
        Self::on_cpu(Mode::Fast)
    }

    /// The CPU as a checker. On one core, it reports races in shared and scattered memory, reads
    /// of unwritten shared memory, and barriers that not all threads reach.
    pub fn cpu_checked() -> Result<Self> {
        Self::on_cpu(Mode::Checked)
    }

    /// The CPU with a GPU's limits, so that it refuses the launches which that would.
    ///
    /// It learns a kernel's registers from `ptxas`, on the `PATH` or at `WARPFIT_PTXAS`. Without
    /// it, they are not checked.
    pub fn cpu_like(model: GpuModel) -> Result<Self> {
        Self::on_cpu(Mode::Like(model))
    }

    fn on_cpu(mode: Mode) -> Result<Self> {
        let cpu = Cpu::new(mode);
        let (name, limits) = (cpu.name(), cpu.limits());
        Shared::new(Backend::Cpu(Arc::new(cpu)), name, limits, None).map(Self::of)
    }

    pub(crate) fn of(shared: Arc<Shared>) -> Self {
        Self { stream: Stream::default_of(shared) }
    }

    /// Whether this is a real GPU.
    pub fn is_gpu(&self) -> bool {
        self.shared.backend.gpu().is_some()
    }

    /// How many multiprocessors it has, for sizing kernels that loop over their work.
    pub fn multiprocessors(&self) -> usize {
        self.shared.limits.multiprocessors
    }

    /// The compute capability, such as 90, of the GPU that it is or stands in for.
    pub fn capability(&self) -> u32 {
        self.shared.limits.capability
    }

    /// Waits for all its streams, and returns a kernel's panic if there was one.
    pub fn sync(&self) -> Result<()> {
        self.shared.sync()
    }

    /// A new stream, whose work may overlap that of the others.
    pub fn stream(&self) -> Result<Stream> {
        self.shared
            .with(|state| Ok(Stream::new(&self.shared, state, self.shared.backend.new_queue()?)))
    }

    /// Has every launch wait for its kernel, so that a fault names the right one.
    /// `WARPFIT_BLOCKING=1` turns it on from the start.
    pub fn set_blocking(&self, is_blocking: bool) -> Result<()> {
        self.shared.enter()?.is_blocking = is_blocking;
        Ok(())
    }

    /// How its memory is being used.
    pub fn memory_stats(&self) -> Result<MemoryStats> {
        self.shared.with(|state| Ok(state.pool.stats(self.shared.backend.memory()?)))
    }

    /// Gives the memory of dropped buffers back to the driver, for other libraries and processes.
    /// It waits for all work first.
    pub fn trim(&self) -> Result<()> {
        self.shared.with(|state| state.release_cache(&self.shared))
    }

    /// Limits the bytes in its buffers, or lifts the limit. Existing buffers stay.
    pub fn set_memory_limit(&self, bytes: Option<u64>) -> Result<()> {
        self.shared.enter()?.pool.limit = bytes;
        self.trim()
    }
}

impl std::ops::Deref for Device {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.shared.name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
