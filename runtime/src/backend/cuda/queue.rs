//! CUDA streams.

use super::capture::{self, beside_captures};
use super::driver::{Driver, KernelNode};
use super::event::{CudaEvent, new_event};
use super::{Gpu, Handle, copy, maps, module};
use crate::backend::{Backend, Launch, Marker, Queue, Side, Step};
use crate::error::{Error, Refusal, Resource, Result};
use crate::kernel::MOST_ENTRY_PARAMETERS;
use crate::plan::Misfit;
use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUresult};
use std::any::Any;
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use warpfit_device::__private::{Arguments, Domain};

/// `CU_STREAM_PER_THREAD`, which is another stream on each thread.
pub(super) const PER_THREAD: usize = 2;

pub(crate) struct CudaQueue {
    stream: ManuallyDrop<Arc<CudaStream>>,
    /// Marks how far other queues are to wait. The device's lock covers its use.
    link: Handle<sys::CUevent_st>,
    /// Whether other code has the stream, and so may capture it.
    is_exposed: AtomicBool,
    /// For a per-thread stream, whose it is.
    thread: Option<ThreadId>,
    pub(super) gpu: Arc<Gpu>,
}

impl CudaQueue {
    pub(super) fn new(gpu: &Arc<Gpu>, priority: u32) -> Result<Self> {
        let context = &gpu.context;
        let is_first = !context.is_in_multi_stream_mode() && context.is_event_tracking();
        // SAFETY: no slice belongs to this handle of the context before its first stream. For the sake of
        // such slices cudarc would wait for the whole GPU, and so end any capture.
        let stream = unsafe {
            is_first.then(|| context.disable_event_tracking());
            let stream = match priority {
                0 => context.new_stream(),
                // The driver counts downwards, and takes a number past its range for the last.
                _ => context.new_stream_with_priority(-i32::try_from(priority).unwrap_or(i32::MAX)),
            };
            is_first.then(|| context.enable_event_tracking());
            stream
        };
        let stream =
            stream.map_err(|error| super::failure(error.0, &gpu.profile.name, "make a stream"))?;
        Self::on(gpu, stream)
    }

    /// The CUDA stream behind a queue, if there is one.
    pub(crate) fn behind(queue: &dyn Queue) -> Option<&Self> {
        queue.native().downcast_ref()
    }

    /// As [`behind`](Self::behind), for a queue that this back end has made.
    pub(super) fn of(queue: &dyn Queue) -> &Self {
        Self::behind(queue).expect("a GPU is given only its own queues")
    }

    /// A queue of the same GPU on another of its context's streams.
    pub(crate) fn sibling(&self, stream: Arc<CudaStream>) -> Result<Self> {
        Self::on(&self.gpu, stream).inspect(Self::expose)
    }

    pub(crate) fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// Notes that other code has been given the stream.
    pub(crate) fn expose(&self) {
        self.is_exposed.store(true, Relaxed);
    }

    /// Has later work here wait for what `other` has been given so far.
    pub(crate) fn join(&self, other: &CudaStream) -> Result<()> {
        self.order(other.cu_stream(), self.raw_here()?)
    }

    fn on(gpu: &Arc<Gpu>, stream: Arc<CudaStream>) -> Result<Self> {
        let link = new_event(gpu, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        let thread = (stream.cu_stream().addr() == PER_THREAD).then(|| thread::current().id());
        Ok(Self {
            stream: ManuallyDrop::new(stream),
            link,
            is_exposed: false.into(),
            thread,
            gpu: gpu.clone(),
        })
    }

    pub(crate) fn raw(&self) -> sys::CUstream {
        self.stream.cu_stream()
    }

    /// The same, unless it would mean another stream on this thread.
    #[inline]
    pub(crate) fn raw_here(&self) -> Result<sys::CUstream> {
        const REASON: &str = "this is another thread's per-thread stream\n  help: adopt that stream once on each thread that uses it";
        self.is_usable_here().then(|| self.raw()).ok_or_else(|| Error::unsupported(REASON))
    }

    /// Whether an address is of memory that this GPU's kernels can reach.
    pub(crate) fn reaches(&self, address: u64) -> bool {
        use sys::CUpointer_attribute::*;
        let (mut kind, mut ordinal, mut is_managed) = (0u32, -1i32, 0u32);
        let mut names = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
        ];
        let mut places =
            [(&raw mut kind).cast(), (&raw mut ordinal).cast(), (&raw mut is_managed).cast()];
        // SAFETY: each place has room for its attribute. They stay zero for an address that the driver does not know.
        self.gpu.bound(|| unsafe {
            sys::cuPointerGetAttributes(3, names.as_mut_ptr(), places.as_mut_ptr(), address)
        });
        let is_own = kind != 0 && ordinal == self.gpu.context.ordinal() as i32;
        is_own || is_managed != 0 || kind == sys::CUmemorytype::CU_MEMORYTYPE_HOST as u32
    }

    #[inline]
    fn capture_with_graph(&self) -> Result<Option<(u64, sys::CUgraph)>> {
        if self.is_exposed.load(Relaxed) && self.is_usable_here() {
            capture::of(&self.gpu, self.raw())
        } else {
            Ok(None)
        }
    }

    /// # Safety
    ///
    /// As for [`Queue::submit`].
    #[inline]
    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        // SAFETY: by this function's contract.
        let code = self.gpu.bound(|| unsafe {
            let is_special = launch.kernel.has_grid_barrier() || launch.kernel.has_maps();
            match launch.config.is_one_part() && !is_special {
                true => self.launch_packed(launch),
                false => self.launch_in_parts(launch),
            }
        });
        match code {
            CUresult::CUDA_SUCCESS => Ok(()),
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(self.no_local_memory(launch)?),
            code => self.gpu.check(code, &format!("launch `{}`", launch.kernel.name)),
        }
    }

    /// The usual launch. The driver takes one block of parameters sooner than a list of them.
    ///
    /// # Safety
    ///
    /// As for [`Queue::submit`], and the context is current.
    #[inline]
    unsafe fn launch_packed(&self, launch: &Launch) -> CUresult {
        // `CU_LAUNCH_PARAM_BUFFER_POINTER` and `CU_LAUNCH_PARAM_BUFFER_SIZE`, ended by null.
        let (len, key) = (launch.bytes.len(), std::ptr::without_provenance::<c_void>);
        let mut extra =
            [key(1), launch.bytes.as_ptr().cast(), key(2), (&raw const len).cast(), key(0)];
        let ([gx, gy, gz], [x, y, z]) = (narrow(launch.config.grid), narrow(launch.config.block));
        let (function, shared, extra) = (
            module::raw(launch.function),
            launch.config.shared_bytes as u32,
            extra.as_mut_ptr().cast(),
        );
        // SAFETY: the launch was planned for this function, and packed as its parameters lie.
        unsafe {
            sys::cuLaunchKernel(
                function,
                gx,
                gy,
                gz,
                x,
                y,
                z,
                shared,
                self.raw(),
                null_mut(),
                extra,
            )
        }
    }

    /// # Safety
    ///
    /// As for [`launch_packed`](Self::launch_packed).
    #[inline(never)]
    unsafe fn launch_in_parts(&self, launch: &Launch) -> CUresult {
        for_each_part(self.gpu.driver, launch, |node| {
            let (f, [gx, gy, gz], [x, y, z]) = (node.function, node.grid, node.block);
            let (shared, on, list) = (node.shared_bytes, self.raw(), node.parameters);
            // SAFETY: the launch was planned for this function, and packed for its parameters.
            unsafe {
                if launch.kernel.has_grid_barrier() {
                    sys::cuLaunchCooperativeKernel(f, gx, gy, gz, x, y, z, shared, on, list)
                } else {
                    sys::cuLaunchKernel(f, gx, gy, gz, x, y, z, shared, on, list, null_mut())
                }
            }
        })
    }

    /// The driver reserves local memory at a launch, for every thread that the GPU can hold.
    #[cold]
    fn no_local_memory(&self, launch: &Launch) -> Result<Error> {
        let (mut need, limits) = (0, &self.gpu.profile.limits);
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
        // SAFETY: the function is loaded, and one number is written.
        self.gpu.call("launch", || unsafe {
            sys::cuFuncGetAttribute(&mut need, attribute, module::raw(launch.function))
        })?;
        let limit = self.gpu.memory()?.0 as usize
            / (limits.multiprocessors * limits.threads_per_multiprocessor).max(1);
        let misfit = Misfit {
            resource: Resource::LocalMemory,
            need: need as usize,
            limit,
            refused: launch.config,
            nearest: None,
        };
        Ok(Refusal::error(launch.kernel.name, &self.gpu.profile.name, 0, misfit))
    }

    /// Has `later`, which is alive, wait for this queue's work so far.
    pub(crate) fn precede(&self, later: sys::CUstream) -> Result<()> {
        if self.is_usable_here() { self.order(self.raw(), later) } else { self.sync() }
    }

    /// Both streams are alive.
    fn order(&self, earlier: sys::CUstream, later: sys::CUstream) -> Result<()> {
        let [of_earlier, of_later] = [earlier, later].map(|stream| capture::of(&self.gpu, stream));
        match (of_earlier?, of_later?) {
            // A graph cannot wait for work outside it, so the host does, once.
            (None, Some(_)) => self.wait_for(earlier),
            (Some((earlier, _)), later) if later.is_none_or(|(later, _)| later != earlier) => {
                Err(capture::refusal("use memory that another stream has used"))
            }
            // SAFETY: both streams and the event are alive. A wait is for the record before it.
            _ => unsafe {
                self.gpu.call("order two streams", || sys::cuEventRecord(self.link.0, earlier))?;
                self.gpu.check(sys::cuStreamWaitEvent(later, self.link.0, 0), "order two streams")
            },
        }
    }

    fn wait_for(&self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: the stream is alive.
        let wait = || unsafe { sys::cuStreamSynchronize(stream) };
        beside_captures(|| self.gpu.call("wait for a stream", wait))
    }
}

impl Queue for CudaQueue {
    unsafe fn submit(&self, step: &Step) -> Result<()> {
        let stream = self.raw_here()?;
        // SAFETY: by this function's contract.
        unsafe {
            match *step {
                Step::Captured(ref work) => work.launch(self),
                Step::Launch(ref launch) => self.launch(launch),
                Step::Copy { to, from, bytes } => {
                    self.gpu.call("copy", || sys::cuMemcpyAsync(to, from, bytes, stream))
                }
                Step::StridedCopy(ref copy) => self.gpu.call("copy", || {
                    copy::with_launch(&self.gpu, copy, |node| {
                        let (f, blocks, threads) = (node.function, node.grid[0], node.block[0]);
                        sys::cuLaunchKernel(
                            f,
                            blocks,
                            1,
                            1,
                            threads,
                            1,
                            1,
                            0,
                            stream,
                            node.parameters,
                            null_mut(),
                        )
                    })
                }),
                Step::SetBytes { to, value, count } => {
                    self.gpu.call("fill", || sys::cuMemsetD8Async(to, value, count, stream))
                }
                Step::SetWords { to, value, count } => {
                    self.gpu.call("fill", || sys::cuMemsetD32Async(to, value, count, stream))
                }
            }
        }
    }

    fn sync(&self) -> Result<()> {
        if !self.is_usable_here() {
            // SAFETY: it only waits. No call can name another thread's own stream.
            return self.gpu.call("wait for a stream", || unsafe { sys::cuCtxSynchronize() });
        }
        self.capture()?.map_or_else(
            || self.wait_for(self.raw()),
            |_| Err(capture::refusal("wait for a stream")),
        )
    }

    fn follow(&self, other: &dyn Queue) -> Result<()> {
        Self::of(other).precede(self.raw_here()?)
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        if self.capture()?.is_some() {
            return Err(capture::refusal("make an event on a stream"));
        }
        Ok(Box::new(CudaEvent::after(&self.gpu, self.raw_here()?)?))
    }

    fn prefetch(&self, address: u64, bytes: usize, to: Side) -> Result<()> {
        const HOST: sys::CUdevice = -1;
        let (stream, to) =
            (self.raw_here()?, if to == Side::Host { HOST } else { self.gpu.card.device });
        let Some(prefetch) = self.gpu.driver.prefetch else { return Ok(()) };
        // SAFETY: it changes no contents, and the driver checks the range.
        self.gpu.call("prefetch", || unsafe { prefetch(address, bytes, to, stream) })
    }

    fn connect(&self, other: &dyn Queue) -> bool {
        Self::behind(other).is_some_and(|other| self.gpu.reach(&other.gpu))
    }

    #[inline]
    fn capture(&self) -> Result<Option<u64>> {
        Ok(self.capture_with_graph()?.map(|(number, _)| number))
    }

    fn attach(&self, token: Arc<()>) -> Result<()> {
        // A capture that has failed has no graph.
        let graph =
            self.capture_with_graph()?.map(|(_, graph)| graph).filter(|graph| !graph.is_null());
        graph.map_or(Ok(()), |graph| capture::attach(&self.gpu, graph, token))
    }

    #[inline]
    fn is_usable_here(&self) -> bool {
        self.thread.is_none_or(|owner| owner == thread::current().id())
    }

    fn native(&self) -> &dyn Any {
        self
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        // SAFETY: neither is used again. The driver keeps them until their work has finished.
        self.gpu.clean_up(|| unsafe {
            ManuallyDrop::drop(&mut self.stream);
            // cudarc keeps a failure of that for the next call, which has nothing to do with it.
            let _ = self.gpu.context.check_err();
            sys::cuEventDestroy_v2(self.link.0)
        });
    }
}

/// Describes each of the driver's launches that make up `launch`, until one fails.
#[inline]
pub(super) fn for_each_part(
    driver: &Driver,
    launch: &Launch,
    mut each: impl FnMut(&KernelNode) -> CUresult,
) -> CUresult {
    let mut parameters = [MaybeUninit::<*const c_void>::uninit(); MOST_ENTRY_PARAMETERS];
    for (place, offset) in parameters.iter_mut().zip(launch.kernel.entry_offsets()) {
        place.write(launch.bytes.as_ptr().wrapping_add(offset).cast());
    }
    let mut encoded = [const { MaybeUninit::uninit() }; MOST_ENTRY_PARAMETERS / 3];
    let mapped = launch.kernel.parameters.iter().filter(|parameter| parameter.role.has_map());
    let places = parameters.iter_mut().skip(launch.kernel.entry_offsets().count());
    for ((parameter, map), place) in mapped.zip(&mut encoded).zip(places) {
        match maps::encode(driver, parameter, Arguments(&launch.bytes), map) {
            CUresult::CUDA_SUCCESS => place.write(map.as_ptr().cast()),
            code => return code,
        };
    }
    let config = &launch.config;
    let (blocks, block) = (narrow(config.grid), narrow(config.block));
    let part = |(first_block, grid)| {
        let domain = Domain { extent: launch.domain, first_block, blocks };
        parameters[0].write((&raw const domain).cast());
        let (function, shared_bytes) = (module::raw(launch.function), config.shared_bytes as u32);
        each(&KernelNode {
            function,
            grid,
            block,
            shared_bytes,
            parameters: parameters.as_mut_ptr().cast(),
            extra: null_mut(),
        })
    };
    config
        .parts()
        .map(part)
        .find(|&code| code != CUresult::CUDA_SUCCESS)
        .unwrap_or(CUresult::CUDA_SUCCESS)
}

#[inline]
fn narrow([x, y, z]: [usize; 3]) -> [u32; 3] {
    [x as u32, y as u32, z as u32]
}
