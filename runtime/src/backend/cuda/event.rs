//! CUDA events.

use super::{Gpu, Handle, lock};
use crate::backend::Marker;
use crate::error::Result;
use cudarc::driver::sys::{self, CUresult};
use std::any::Any;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

const MOST_SPARE_EVENTS: usize = 256;

pub(super) fn new_event(gpu: &Gpu, flags: sys::CUevent_flags) -> Result<Handle<sys::CUevent_st>> {
    let mut event = null_mut();
    // SAFETY: it writes one handle.
    gpu.call("make an event", || unsafe { sys::cuEventCreate(&mut event, flags as u32) })
        .map(|()| Handle(event))
}

pub(super) struct CudaEvent {
    handle: Handle<sys::CUevent_st>,
    gpu: Arc<Gpu>,
}

impl CudaEvent {
    /// One at the end of the work so far on a `stream`, which is alive.
    pub(super) fn after(gpu: &Arc<Gpu>, stream: sys::CUstream) -> Result<Self> {
        let spare = lock(&gpu.spare_events).pop();
        let handle =
            spare.map_or_else(|| new_event(gpu, sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC), Ok)?;
        let event = Self { handle, gpu: gpu.clone() };
        // SAFETY: the stream and the event are alive.
        gpu.call("record an event", || unsafe { sys::cuEventRecord(handle.0, stream) })
            .map(|()| event)
    }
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
