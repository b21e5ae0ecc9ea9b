//! Points in a stream's work, to wait for and to time.

use crate::backend::Marker;
use crate::context::Context;
use crate::error::{Error, Result};
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{self, Poll, Waker};
use std::time::Duration;

/// A point in a stream's work, from [`Stream::event`](crate::Stream::event).
///
/// Await it on any executor, or block on [`wait`](Self::wait). Dropping it frees it.
///
/// ```
/// # fn main() -> warpfit::Result<()> {
/// # let gpu = warpfit::Device::best()?;
/// let start = gpu.event()?;
/// let zeros = gpu.zeros::<f32>(1 << 20)?;
/// println!("{:?}", gpu.event()?.since(&start)?);
/// # Ok(()) }
/// ```
pub struct Event {
    context: Arc<Context>,
    marker: Box<dyn Marker>,
}

impl Event {
    pub(super) fn new(context: Arc<Context>, marker: Box<dyn Marker>) -> Self {
        Self { context, marker }
    }

    /// Whether the work before it has finished.
    pub fn is_done(&self) -> Result<bool> {
        self.context.with(|_| self.marker.is_reached())
    }

    /// Waits for the work before it, and returns a kernel's panic if the device has had one.
    pub fn wait(&self) -> Result<()> {
        self.context.wait(|| self.marker.wait())
    }

    /// Waits for both, and gives the device's time from `earlier` to this one.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        self.context.check_owns(&earlier.context, "since", "earlier")?;
        self.context.wait(|| earlier.marker.wait().and_then(|()| self.marker.wait()))?;
        self.context.with(|_| self.marker.since(&*earlier.marker))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({})", self.context.name())
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { event: Some(self), progress: Arc::default() }
    }
}

/// The future of an [`Event`]. While the work runs, a thread of its own waits for it.
#[must_use = "a future does nothing unless it is awaited"]
pub struct Completion {
    event: Option<Event>,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    result: Option<Result<()>>,
    waker: Option<Waker>,
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<()>> {
        if let Some(event) = self.event.take() {
            if event.is_done()? {
                return Poll::Ready(event.wait());
            }
            let progress = self.progress.clone();
            let waiter = move || {
                // A panic is left for a caller who is still there to be told of it.
                let waited = event.marker.wait();
                if Arc::strong_count(&progress) > 1 {
                    let result = event.context.wait(|| waited);
                    let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
                    progress.result = Some(result);
                    let waker = progress.waker.take();
                    drop(progress);
                    waker.into_iter().for_each(Waker::wake);
                }
            };
            let spawned = std::thread::Builder::new().name("warpfit-event".into()).spawn(waiter);
            spawned.map_err(|error| Error::System {
                action: "start a thread to await the GPU".into(),
                cause: error.to_string(),
            })?;
        }
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        progress.waker = Some(task.waker().clone());
        progress.result.take().map_or(Poll::Pending, Poll::Ready)
    }
}
