//! What is done under a device's lock: whatever takes more than one of its parts.

use super::faults::{Faults, Launches};
use super::holds::Holds;
use super::modules::Modules;
use super::order::{Access, Order, StreamId};
use super::pool::{BlockId, IMPORTED, Pool};
use crate::backend::{Backend, Queue, Replay, Start, Step};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use std::sync::Arc;

/// One lock covers a step's checks, its ordering and its submission.
pub(crate) struct State {
    pub modules: Modules,
    /// Whether every submission is waited for.
    is_blocking: bool,
    order: Order,
    pub(super) pool: Pool,
    pub(super) holds: Holds,
    faults: Faults,
    pub(super) backend: Arc<dyn Backend>,
    pub(super) default_queue: Arc<dyn Queue>,
}

impl State {
    pub(super) fn new(backend: Arc<dyn Backend>, default_queue: Arc<dyn Queue>) -> Result<Self> {
        let total_bytes = backend.memory()?.1;
        let is_asked_to_block = std::env::var_os("WARPFIT_BLOCKING")
            .is_some_and(|value| !value.is_empty() && value != "0");
        let mut state = Self {
            modules: Modules::new(backend.clone(), total_bytes),
            is_blocking: false,
            order: Order::new(default_queue.clone()),
            pool: Pool::new(backend.clone(), total_bytes),
            holds: Holds::default(),
            faults: Faults::new(),
            backend,
            default_queue,
        };
        state.set_blocking(is_asked_to_block);
        Ok(state)
    }

    /// A back end that compares waits for each launch anyway, so a fault there has one suspect.
    pub(crate) fn set_blocking(&mut self, is_blocking: bool) {
        self.is_blocking = is_blocking || self.backend.profile().is_comparing;
        // A sanitizer sees where a block ends only if that is an allocation of its own.
        self.pool.packs = self.backend.profile().is_gpu && !is_blocking;
    }

    /// Submits `work` after whatever conflicts with its `uses`.
    #[inline]
    pub(crate) fn submit(
        &mut self,
        stream: StreamId,
        uses: impl IntoIterator<Item = (BlockId, Access)>,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let uses = uses.into_iter().filter(|&(block, _)| block != IMPORTED);
        if let Some(capture) = self.order.queue(stream).capture()? {
            // Nothing runs now, and nothing may be waited for.
            return self.hold(stream, capture, &mut { uses }).and_then(|()| work(self));
        }
        if self.backend.has_panic() {
            self.collect()?;
        }
        self.order.count_submission(stream);
        for (block, access) in uses {
            self.order.place(stream, self.pool.uses(block), access)?;
        }
        work(self)?;
        if self.is_blocking { self.finish_and_collect() } else { Ok(()) }
    }

    /// Orders work that is about to be captured, and keeps its memory for the graph.
    #[cold]
    fn hold(
        &mut self,
        stream: StreamId,
        capture: u64,
        uses: &mut dyn Iterator<Item = (BlockId, Access)>,
    ) -> Result<()> {
        let held = self.holds.of(capture, &**self.order.queue(stream))?;
        for (block, access) in uses {
            self.order.capture(stream, self.pool.uses(block), access)?;
            self.pool.fix(block);
            access.add_to(held, block);
        }
        Ok(())
    }

    pub(crate) fn is_captured(&self, stream: StreamId) -> Result<bool> {
        Ok(self.order.queue(stream).capture()?.is_some())
    }

    /// The blocks that the graph uses which a stream is being captured into.
    pub(crate) fn captured_uses(&mut self, stream: StreamId) -> Result<Vec<(BlockId, Access)>> {
        let queue = &**self.order.queue(stream);
        let held = queue.capture()?.map(|capture| self.holds.of(capture, queue)).transpose()?;
        Ok(held.into_iter().flatten().map(|(&block, access)| (block, *access)).collect())
    }

    /// Hands one step to a queue.
    ///
    /// # Safety
    ///
    /// It is within [`submit`](Self::submit), which was told of all the memory that the step uses.
    #[inline(always)]
    pub(crate) unsafe fn run(&mut self, queue: &dyn Queue, step: &Step) -> Result<()> {
        if let Step::Launch(launch) = step {
            self.faults.note_launch(launch.kernel);
        }
        // SAFETY: the pool keeps a block until its work has finished, and `submit` ordered it.
        unsafe { queue.submit(step).or_else(|error| self.run_again(queue, step, error)) }
    }

    /// A launch allocates its threads' local memory, so may fit once the cache is released.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[cold]
    unsafe fn run_again(&mut self, queue: &dyn Queue, step: &Step, error: Error) -> Result<()> {
        let Error::Refused(_) = error else { return Err(error) };
        self.release_cache()?;
        // SAFETY: as in `run`.
        unsafe { queue.submit(step) }
    }

    /// Hands a prepared chain, which launches these `kernels`, to a queue.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub(super) unsafe fn replay(
        &mut self,
        queue: &dyn Queue,
        replay: &dyn Replay,
        kernels: &[&'static Kernel],
    ) -> Result<()> {
        kernels.iter().for_each(|kernel| self.faults.note_launch(kernel));
        // SAFETY: as in `run`.
        unsafe { replay.launch(queue) }
    }

    pub(super) fn prepare(
        &mut self,
        steps: &[Step],
        start: Start,
    ) -> Result<Option<Box<dyn Replay>>> {
        let backend = self.backend.clone();
        let prepare = || backend.clone().prepare(steps, start);
        prepare().or_else(|_| self.release_cache().and_then(|()| prepare()))
    }

    /// Loads the best of a kernel's images, unless that has been done.
    #[inline]
    pub(crate) fn load(&mut self, kernel: &'static Kernel) -> Result<()> {
        if self.modules.load(kernel)? {
            return Ok(());
        }
        self.make_room()?;
        self.modules.load(kernel)?.then_some(()).ok_or_else(|| Error::System {
            action: format!("load kernel `{}` on {}", kernel.name, self.backend.profile().name),
            cause: "its memory is full; drop some buffers".into(),
        })
    }

    /// Registers a queue that the back end has made.
    pub(super) fn add_stream(&mut self, queue: Arc<dyn Queue>) -> StreamId {
        self.order.add(queue)
    }

    /// Frees the number of a stream that has finished its work.
    pub(super) fn retire_stream(&mut self, stream: StreamId) {
        self.order.retire(stream);
    }

    /// The queues with work that an `access` to the block must come after.
    pub(crate) fn conflicts(
        &mut self,
        block: BlockId,
        access: Access,
    ) -> impl Iterator<Item = (StreamId, &Arc<dyn Queue>)> {
        self.order.conflicts(self.pool.uses(block), access)
    }

    /// The queue of a stream that is still there for this thread, or else the default stream.
    pub(crate) fn stream_or_default(&self, stream: Option<StreamId>) -> (StreamId, Arc<dyn Queue>) {
        let found =
            self.order.queues().find(|(id, queue)| Some(*id) == stream && queue.is_usable_here());
        let (id, queue) = found.unwrap_or((Order::DEFAULT_STREAM, &self.default_queue));
        (id, queue.clone())
    }

    /// Orders work on a block that other code is about to put on a stream.
    pub(crate) fn lend(&mut self, stream: StreamId, block: BlockId, access: Access) -> Result<()> {
        if block == IMPORTED {
            return Ok(());
        }
        match self.order.queue(stream).capture()? {
            Some(capture) => self.hold(stream, capture, &mut [(block, access)].into_iter()),
            None => self.order.lend(stream, self.pool.uses(block), access),
        }
    }

    /// Waits for every stream while holding the lock, then reports what kernels have left for the host.
    pub(crate) fn finish_and_collect(&mut self) -> Result<()> {
        self.finish_all().and_then(|()| self.collect())
    }

    pub(super) fn finish_all(&mut self) -> Result<()> {
        self.order.queues().try_for_each(|(_, queue)| queue.sync())?;
        self.faults.note_finished(self.faults.launches());
        Ok(())
    }

    /// Prints what kernels have printed, and returns a panic as an error.
    pub(super) fn collect(&mut self) -> Result<()> {
        if self.backend.has_panic() || self.backend.may_have_lines() {
            self.finish_all()?;
            self.backend.collect(&*self.default_queue)?;
        }
        Ok(())
    }

    /// The queues to wait for without the lock, and what to tell [`note_finished`](Self::note_finished) then.
    pub(super) fn in_flight(&self) -> (Vec<Arc<dyn Queue>>, Launches) {
        (self.order.queues().map(|(_, queue)| queue.clone()).collect(), self.faults.launches())
    }

    pub(super) fn note_finished(&mut self, launches: Launches) {
        self.faults.note_finished(launches);
    }

    #[inline]
    pub(crate) fn is_lost(&self) -> bool {
        self.faults.lost().is_some()
    }

    #[inline]
    pub(super) fn check_usable(&self) -> Result<()> {
        self.faults.lost().map_or(Ok(()), |lost| Err(lost.clone()))
    }

    /// The error as its caller is to see it.
    pub(crate) fn explain(&mut self, error: Error) -> Error {
        self.faults.explain(error)
    }
}
