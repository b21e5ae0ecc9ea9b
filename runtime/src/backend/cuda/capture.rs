//! Streams whose work is being captured into a CUDA graph, by their owner or for a recording.

use super::queue::PER_THREAD;
use super::replay::CudaGraph;
use super::{CudaQueue, Gpu};
use crate::backend::Replay;
use crate::error::{Error, Result};
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as RELAXED;
use cudarc::driver::sys::{self, CUresult};
use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

/// `cuStreamGetCaptureInfo_v2`.
pub(super) type Ask = unsafe extern "C" fn(
    sys::CUstream,
    *mut c_uint,
    *mut u64,
    *mut sys::CUgraph,
    *mut c_void,
    *mut c_void,
) -> CUresult;

const CAPTURING: &str = "capture a stream's work";

/// Runs calls that touch no captured stream, but that would end any thread's capture all the same.
pub(super) fn beside_captures<T>(calls: impl FnOnce() -> T) -> T {
    let mut mode = RELAXED;
    // SAFETY: it swaps this thread's mode for that one.
    let mut swap = || unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) };
    swap();
    let result = calls();
    swap();
    result
}

/// The number of the capture that a stream is in, and its graph.
#[inline]
pub(super) fn of(gpu: &Gpu, stream: sys::CUstream) -> Result<Option<(u64, sys::CUgraph)>> {
    let (mut status, mut number, mut graph) = (0, 0, null_mut());
    // SAFETY: the stream is alive, and each place has the type that is written to it.
    let mut ask = || unsafe {
        (gpu.driver.capture_of)(
            stream,
            &mut status,
            &mut number,
            &mut graph,
            null_mut(),
            null_mut(),
        )
    };
    // Only the default streams go by the current context, and each launch asks this.
    let code = if stream.addr() > PER_THREAD { ask() } else { gpu.bound(ask) };
    gpu.check(code, "ask whether a stream is being captured")?;
    Ok((status != 0).then_some((number, graph)))
}

/// Has a graph keep a `token`, and so do its copies and their replays.
pub(super) fn attach(gpu: &Gpu, graph: sys::CUgraph, token: Arc<()>) -> Result<()> {
    /// `CU_USER_OBJECT_NO_DESTRUCTOR_SYNC` and `CU_GRAPH_USER_OBJECT_MOVE`.
    const FLAG: c_uint = 1;
    unsafe extern "C" fn release(token: *mut c_void) {
        // SAFETY: the driver passes the pointer that it was given, once.
        drop(unsafe { Arc::from_raw(token.cast::<()>()) });
    }
    let (mut object, token) = (null_mut(), Arc::into_raw(token).cast_mut().cast());
    // SAFETY: the graph is alive, and takes over the object's one reference.
    unsafe {
        gpu.call(CAPTURING, || {
            sys::cuUserObjectCreate(&mut object, token, Some(release), 1, FLAG)
        })?;
        gpu.call(CAPTURING, || sys::cuGraphRetainUserObject(graph, object, 1, FLAG))
    }
}

#[cold]
pub(super) fn refusal(action: &str) -> Error {
    Error::unsupported(format!(
        "cannot {action} while that stream is being captured into a CUDA graph\n  help: do that before or after the capture"
    ))
}

/// A capture that Warpfit has begun. It is ended when this is dropped, if not before.
pub(crate) struct Capture<'a>(Option<&'a CudaQueue>);

impl<'a> Capture<'a> {
    pub(crate) fn begin(queue: &'a CudaQueue) -> Result<Self> {
        let stream = queue.raw_here()?;
        queue.expose();
        // SAFETY: the stream is alive.
        let begin = || unsafe { (queue.gpu.driver.begin_capture)(stream, RELAXED) };
        queue.gpu.call(CAPTURING, begin)?;
        Ok(Self(Some(queue)))
    }

    /// All that the stream has been given since.
    pub(crate) fn finish(mut self) -> Result<Arc<dyn Replay>> {
        Ok(Arc::new(self.end().expect("only this ends it before it is dropped")?))
    }

    fn end(&mut self) -> Option<Result<CudaGraph>> {
        let (queue, mut graph) = (self.0.take()?, null_mut());
        // SAFETY: the stream is alive, and one handle is written.
        let ended = queue
            .gpu
            .call(CAPTURING, || unsafe { sys::cuStreamEndCapture(queue.raw(), &mut graph) });
        Some(ended.and_then(|()| CudaGraph::of_captured(queue.gpu.clone(), graph)))
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        self.end();
    }
}
