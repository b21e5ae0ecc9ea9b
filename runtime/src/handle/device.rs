//! Opening a device, and what concerns all its streams.

use super::Stream;
use crate::backend::Backend;
use crate::backend::compared::Compared;
use crate::backend::cpu::{Cpu, Mode};
use crate::backend::cuda::{self, Gpu, GpuInfo};
use crate::context::{Context, MemoryStats, RawStream};
use crate::error::{Error, Result};
use crate::interop;
use crate::memory::{Pinned, Unified};
use crate::plan::{self, GpuModel};
use cudarc::driver::CudaStream;
use std::fmt;
use std::sync::Arc;
use warpfit_device::DeviceCopy;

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

impl Device {
    /// The first GPU, or the CPU if the machine has no NVIDIA driver or GPU, or the program was not built on Linux.
    ///
    /// A GPU that is there and fails is an error. `WARPFIT_DEVICE` overrides the choice: `cuda`,
    /// `cuda:N`, `cuda:most-free`, `cpu`, `cpu:checked`, or a generation such as `cpu:sm_75`.
    /// With `cuda:compared`, each launch runs on the CPU too, and is an error if the results differ.
    pub fn best() -> Result<Self> {
        match std::env::var_os("WARPFIT_DEVICE").filter(|name| !name.is_empty()) {
            Some(name) => Self::named(&name.to_string_lossy()),
            None => match Self::cuda(0) {
                Err(Error::NoDriver | Error::NoDevice | Error::NoPtx { .. }) => Self::cpu(),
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
            ("cuda", "compared") => Self::on(Compared::new(Arc::new(Gpu::open(0)?))),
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
        Self::on(Gpu::open(ordinal)?)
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
        Self::on(Cpu::new(Mode::Fast))
    }

    /// The CPU as a checker. On one core, it reports races in shared and scattered memory, reads
    /// of unwritten shared memory, and barriers that not all threads reach.
    pub fn cpu_checked() -> Result<Self> {
        Self::on(Cpu::new(Mode::Checked))
    }

    /// The CPU with a GPU's limits, so that it refuses the launches which that would.
    ///
    /// It learns a kernel's registers from `ptxas`, on the `PATH` or at `WARPFIT_PTXAS`. Without
    /// either, they are not checked.
    pub fn cpu_like(model: GpuModel) -> Result<Self> {
        if let Some(fault) = plan::named_assemblers_fault() {
            return Err(Error::System {
                action: format!("count registers as {} would", model.name()),
                cause: format!("{fault}\n  help: set it to the path of `ptxas`, or unset it"),
            });
        }
        Self::on(Cpu::new(Mode::Like(model)))
    }

    fn on(backend: impl Backend + 'static) -> Result<Self> {
        Context::open(Arc::new(backend)).map(Self::of)
    }

    pub(super) fn of(context: Arc<Context>) -> Self {
        Self { stream: Stream { raw: RawStream::default_of(context) } }
    }

    /// Whether this is a real GPU.
    pub fn is_gpu(&self) -> bool {
        self.raw.context.profile.is_gpu
    }

    /// How many multiprocessors it has, for sizing kernels that loop over their work.
    pub fn multiprocessors(&self) -> usize {
        self.raw.context.profile.limits.multiprocessors
    }

    /// The compute capability, such as 90, of the GPU that it is or stands in for.
    pub fn capability(&self) -> u32 {
        self.raw.context.profile.limits.capability
    }

    /// Waits for all its streams, and returns a kernel's panic if there was one.
    pub fn sync(&self) -> Result<()> {
        self.raw.context.sync()
    }

    /// A new stream, whose work may overlap that of the others.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// A new stream whose waiting blocks start before those of streams with a lower priority. Blocks that have started run on.
    ///
    /// Other streams have priority 0. A GPU has only a few levels, and takes any higher number for its highest. On the CPU device,
    /// no work ever waits.
    pub fn stream_with_priority(&self, priority: u32) -> Result<Stream> {
        self.raw.sibling(|backend| backend.new_queue(priority)).map(|raw| Stream { raw })
    }

    /// Makes one of cudarc's streams, on the same GPU, a stream of this device.
    ///
    /// It may be the legacy stream, or the per-thread one, which then takes work only from this thread.
    /// Kernels can be launched on it while its owner captures it into a CUDA graph.
    pub fn adopt_stream(&self, stream: Arc<CudaStream>) -> Result<Stream> {
        interop::adopt(&self.raw, stream).map(|raw| Stream { raw })
    }

    /// Page-locked host memory that holds `len` copies of `value`.
    pub fn pinned<T: DeviceCopy>(&self, len: usize, value: T) -> Result<Pinned<T>> {
        Pinned::filled(&self.raw.context, len, value)
    }

    /// Unified memory that holds `len` copies of `value`. It may be larger than the GPU's memory, and does not count towards its limit.
    ///
    /// It is an error on GPUs that cannot share pages with a running host, such as those under Windows.
    pub fn unified<T: DeviceCopy>(&self, len: usize, value: T) -> Result<Unified<T>> {
        Unified::filled(&self.raw.context, len, value)
    }

    /// A buffer of `len` zeros that other processes can open. It does not count towards this device's limit or its statistics.
    #[cfg(target_os = "linux")]
    pub fn ipc_buffer<T: warpfit_device::Pod>(&self, len: usize) -> Result<super::IpcBuffer<T>> {
        super::IpcBuffer::zeros(self, len)
    }

    /// Opens the buffer that another process has made, from its [`handle`](super::IpcBuffer::handle).
    ///
    /// The error is [`BadHandle`](Error::BadHandle) if that process has dropped it, or if it has other elements or is on another device.
    #[cfg(target_os = "linux")]
    pub fn open_ipc_buffer<T: warpfit_device::Pod>(
        &self,
        handle: &str,
    ) -> Result<super::IpcBuffer<T>> {
        super::IpcBuffer::open(self, handle)
    }

    /// Has every launch wait for its kernel, so that a fault names the right one. New small buffers then share no pages,
    /// so that `compute-sanitizer` sees where each ends.
    /// `WARPFIT_BLOCKING=1` turns it on from the start.
    pub fn set_blocking(&self, is_blocking: bool) -> Result<()> {
        self.raw.context.with(|state| {
            state.set_blocking(is_blocking);
            Ok(())
        })
    }

    /// How its memory is being used.
    pub fn memory_stats(&self) -> Result<MemoryStats> {
        self.raw.context.with(|state| state.memory_stats())
    }

    /// Gives the memory of dropped buffers back to the driver, for other libraries and processes.
    /// It waits for all work first, and moves small buffers together.
    pub fn trim(&self) -> Result<()> {
        self.raw.context.with(|state| state.make_room())
    }

    /// Limits the bytes in its buffers, or lifts the limit. Existing buffers stay.
    pub fn set_memory_limit(&self, bytes: Option<u64>) -> Result<()> {
        self.raw.context.with(|state| state.set_memory_limit(bytes))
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
        Arc::ptr_eq(&self.raw.context, &other.raw.context)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.raw.context.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
