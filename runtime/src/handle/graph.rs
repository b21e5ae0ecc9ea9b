//! Work that is checked and planned once, and then run again and again.

use super::{Stream, Target};
use crate::backend::cuda::Capture;
use crate::backend::{Start, Step};
use crate::context::{Chain, Context, RawStream};
use crate::error::Result;
use crate::interop;
use crate::launch::{Action, Destination, Kept, Recording};
use std::cell::RefCell;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

/// A recorded sequence of launches, from [`Stream::record`]. On a GPU it is a CUDA graph, which
/// starts its kernels several times faster than separate launches do.
///
/// It keeps the memory that it uses alive, and does not borrow it. Each replay is ordered with
/// other work on those buffers like a launch, and reports panics like one. A graph with imported memory
/// runs only on the stream that imported that, and only within the closure that did.
pub struct Graph {
    context: Arc<Context>,
    chain: Chain,
    memory: Kept,
}

/// The [`Target`] that stands in for the device while a [`Graph`] is recorded. Nothing that it is given runs yet.
pub struct Recorder<'a> {
    stream: &'a RawStream,
    recording: RefCell<Recording>,
}

impl Graph {
    pub(super) fn empty(context: Arc<Context>) -> Self {
        Self { context, chain: Chain::default(), memory: Kept::default() }
    }

    /// Runs the recorded work on a stream of its device.
    pub fn launch(&self, on: &Stream) -> Result<()> {
        let RawStream { context, id, queue, .. } = &on.raw;
        context.check_owns(&self.context, "launch", "the graph")?;
        let uses = self.memory.uses();
        context.with(|state| {
            self.memory.check_usable(*id)?;
            // SAFETY: each step was checked when it was recorded, and `uses` is all their memory.
            state.submit(*id, uses, |state| unsafe { self.chain.run(state, &**queue) })
        })
    }

    /// Records it anew. That is quick where only the kernels' arguments differ, such as a scalar.
    /// Replays that have been launched are not affected, and nor is the graph if this fails.
    #[track_caller]
    pub fn update(&mut self, work: impl FnOnce(&Recorder) -> Result<()>) -> Result<()> {
        let stream = &RawStream::undecided(self.context.clone());
        let recorder = Recorder { stream, recording: Recording::new(Location::caller()).into() };
        work(&recorder)?;
        let Recording { steps, kept, start, .. } = recorder.recording.into_inner();
        self.context.with(|state| self.chain.set(state, steps, start))?;
        self.memory = kept;
        Ok(())
    }
}

impl Recorder<'_> {
    /// Records what `work` has another library, such as cuBLAS, put on a `stream` of this GPU. Nothing of it runs yet.
    ///
    /// The graph keeps and orders the buffers that are [exported](Stream::export) from that stream meanwhile.
    ///
    /// # Safety
    ///
    /// Whatever else the work uses, such as imported memory and the library's handle, is valid at every replay, and
    /// the work's own contract holds then. No other thread uses the stream during this call.
    pub unsafe fn capture<R>(&self, stream: &Stream, work: impl FnOnce() -> R) -> Result<R> {
        let RawStream { context, id, .. } = &stream.raw;
        self.stream.context.check_owns(context, "capture", "stream")?;
        let capture = Capture::begin(interop::cuda_queue(&stream.raw)?)?;
        let result = work();
        let uses = context.with(|state| state.captured_uses(*id))?;
        let mut recording = self.recording.borrow_mut();
        recording.steps.push(Step::Captured(capture.finish()?));
        uses.into_iter().for_each(|used| recording.kept.add_use(used));
        Ok(result)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.chain.len(), self.context.name())
    }
}

/// Has a new graph's kernels start as separate launches do, so that a benchmark can time those.
pub fn start_in_order(recorder: &Recorder) {
    recorder.recording.borrow_mut().start = Start::InOrder;
}

impl Target for Recorder<'_> {
    fn destination(&self) -> Destination<'_> {
        Destination::new(self.stream, Action::Record(&self.recording))
    }
}
