//! A queue, with its place in its device's order.

use super::order::Order;
use super::{Context, StreamId};
use crate::backend::{Backend, Queue};
use crate::error::Result;
use std::sync::Arc;

/// What a public `Stream` holds, for the layers below that.
#[derive(Clone)]
pub(crate) struct RawStream {
    pub context: Arc<Context>,
    pub id: StreamId,
    pub queue: Arc<dyn Queue>,
    _registration: Option<Arc<Registration>>,
}

/// Frees a stream's number when its last handle goes.
struct Registration {
    context: Arc<Context>,
    id: StreamId,
    queue: Arc<dyn Queue>,
}

impl RawStream {
    /// The number of the stream that stands in while work is recorded, for whichever will run it.
    pub(crate) const UNDECIDED: StreamId = usize::MAX;

    pub(crate) fn undecided(context: Arc<Context>) -> Self {
        Self { id: Self::UNDECIDED, ..Self::default_of(context) }
    }

    /// The stream that lasts as long as the device.
    pub(crate) fn default_of(context: Arc<Context>) -> Self {
        let queue = context.default_queue.clone();
        Self { context, id: Order::DEFAULT_STREAM, queue, _registration: None }
    }

    /// Another stream of its device, on the queue that the back end is asked to `make`.
    pub(crate) fn sibling(
        &self,
        make: impl FnOnce(Arc<dyn Backend>) -> Result<Arc<dyn Queue>>,
    ) -> Result<Self> {
        let context = self.context.clone();
        let (id, queue) = context.with(|state| {
            make(context.backend.clone()).map(|queue| (state.add_stream(queue.clone()), queue))
        })?;
        let registration = Registration { context: context.clone(), id, queue: queue.clone() };
        Ok(Self { context, id, queue, _registration: Some(Arc::new(registration)) })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if self.context.process.is_current() {
            // A download may be given to it meanwhile, so wait once more under the lock.
            let _ = self.queue.sync();
        }
        if let Some(mut state) = self.context.lock_if_ours()
            && self.queue.sync().is_ok()
        {
            state.retire_stream(self.id);
        }
    }
}
