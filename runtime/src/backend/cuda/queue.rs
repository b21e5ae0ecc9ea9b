//! CUDA streams and events.

use super::driver::{Driver, KernelNode};
use super::{Gpu, Handle, lock, maps, module};
use crate::backend::{Backend, Launch, Marker, Queue, Step};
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
use std::time::Duration;
use warpfit_device::__private::{Arguments, Domain};

const MOST_SPARE_EVENTS: usize = 256;

pub(crate) struct CudaQueue {
    stream: ManuallyDrop<Arc<CudaStream>>,
    /// Marks how far other queues are to wait. The device's lock covers its use.
    link: Handle<sys::CUevent_st>,
    gpu: Arc<Gpu>,
}

impl CudaQueue {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let stream = gpu
            .context
            .new_stream()
            .map_err(|error| super::failure(error.0, &gpu.profile.name, "make a stream"))?;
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
        Self::on(&self.gpu, stream)
    }

    pub(crate) fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// Has later work here wait for what `other` has been given so far.
    pub(crate) fn join(&self, other: &CudaStream) -> Result<()> {
        let joined = self.stream.join(other);
        joined.or_else(|error| self.gpu.check(error.0, "order two streams"))
    }

    fn on(gpu: &Arc<Gpu>, stream: Arc<CudaStream>) -> Result<Self> {
        let link = new_event(gpu, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        Ok(Self { stream: ManuallyDrop::new(stream), link, gpu: gpu.clone() })
    }

    pub(crate) fn raw(&self) -> sys::CUstream {
        self.stream.cu_stream()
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
        // SAFETY: both streams and the event are alive. A wait is for the record before it.
        unsafe {
            self.gpu.call("order two streams", || sys::cuEventRecord(self.link.0, self.raw()))?;
            self.gpu.check(sys::cuStreamWaitEvent(later, self.link.0, 0), "order two streams")
        }
    }
}

impl Queue for CudaQueue {
    unsafe fn submit(&self, step: &Step) -> Result<()> {
        let stream = self.raw();
        // SAFETY: by this function's contract.
        unsafe {
            match *step {
                Step::Launch(ref launch) => self.launch(launch),
                Step::Copy { to, from, bytes } => {
                    self.gpu.call("copy", || sys::cuMemcpyAsync(to, from, bytes, stream))
                }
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
        // SAFETY: the stream is alive.
        self.gpu.call("wait for a stream", || unsafe { sys::cuStreamSynchronize(self.raw()) })
    }

    fn follow(&self, other: &dyn Queue) -> Result<()> {
        Self::of(other).precede(self.raw())
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        let spare = lock(&self.gpu.spare_events).pop();
        let handle = spare
            .map_or_else(|| new_event(&self.gpu, sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC), Ok)?;
        let event = CudaEvent { handle, gpu: self.gpu.clone() };
        // SAFETY: the stream and the event are alive.
        self.gpu.call("record an event", || unsafe { sys::cuEventRecord(handle.0, self.raw()) })?;
        Ok(Box::new(event))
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

fn new_event(gpu: &Gpu, flags: sys::CUevent_flags) -> Result<Handle<sys::CUevent_st>> {
    let mut event = null_mut();
    // SAFETY: it writes one handle.
    gpu.call("make an event", || unsafe { sys::cuEventCreate(&mut event, flags as u32) })
        .map(|()| Handle(event))
}

struct CudaEvent {
    handle: Handle<sys::CUevent_st>,
    gpu: Arc<Gpu>,
}

impl Marker for CudaEvent {
    fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        match self.gpu.bound(|| unsafe { sys::cuEventQuery(self.handle.0) }) {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            code => self.gpu.check(code, "ask about an event").map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.gpu.call("wait for an event", || unsafe { sys::cuEventSynchronize(self.handle.0) })
    }

    fn since(&self, earlier: &dyn Marker) -> Result<Duration> {
        let earlier: &Self = (earlier as &dyn Any).downcast_ref().unwrap_or(self);
        earlier.wait().and_then(|()| self.wait())?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and one number is written.
        self.gpu.call("time two events", || unsafe {
            (self.gpu.driver.elapsed_time)(&mut milliseconds, earlier.handle.0, self.handle.0)
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for CudaEvent {
    fn drop(&mut self) {
        self.gpu.clean_up(|| {
            let mut spare = lock(&self.gpu.spare_events);
            if spare.len() == MOST_SPARE_EVENTS {
                // SAFETY: the event is not used again.
                return unsafe { sys::cuEventDestroy_v2(self.handle.0) };
            }
            spare.push(self.handle);
            CUresult::CUDA_SUCCESS
        });
    }
}
