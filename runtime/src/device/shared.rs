//! What all the handles to one device share.

use super::backend::{Backend, Launch, Queue, Step};
use super::order::{Access, StreamId, Streams};
use super::process::Process;
use crate::compare::Comparer;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::launch::{Kernels, Tuner};
use crate::memory::{BlockId, Pool};
use crate::plan::GpuModel;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// How many different kernels a lost context names.
const SUSPECTS: usize = 32;

pub(crate) struct Shared {
    pub backend: Backend,
    pub name: String,
    /// Tells two openings of one device apart in messages.
    pub serial: usize,
    pub limits: GpuModel,
    pub total_bytes: u64,
    pub process: Process,
    /// The default stream's, which is number 0 and lasts as long as the device.
    pub queue: Arc<Queue>,
    /// Under `cuda:compared`.
    pub comparer: Option<Box<Comparer>>,
    lost: OnceLock<Error>,
    state: Mutex<State>,
}

/// One lock covers a step's checks, its ordering and its submission.
pub(crate) struct State {
    pub pool: Pool,
    pub streams: Streams,
    pub kernels: Kernels,
    pub tuner: Tuner,
    pub is_blocking: bool,
    /// Kernels that were launched since the device last finished all its work.
    in_flight: Vec<&'static Kernel>,
    launches: u64,
}

impl Shared {
    pub(super) fn new(
        backend: Backend,
        name: String,
        limits: GpuModel,
        comparer: Option<Box<Comparer>>,
    ) -> Result<Arc<Self>> {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        let (queue, mut streams) = (Arc::new(backend.new_queue()?), Streams::default());
        streams.add(queue.clone());
        let state = State {
            pool: Pool::default(),
            streams,
            kernels: Kernels::default(),
            tuner: Tuner::default(),
            is_blocking: std::env::var_os("WARPFIT_BLOCKING")
                .is_some_and(|value| !value.is_empty() && value != "0"),
            in_flight: Vec::with_capacity(SUSPECTS),
            launches: 0,
        };
        let (total_bytes, serial) =
            (backend.memory()?.1, OPENED.fetch_add(1, Ordering::Relaxed) + 1);
        Ok(Arc::new(Self {
            backend,
            name,
            serial,
            limits,
            total_bytes,
            process: Process::current(),
            queue,
            comparer,
            lost: OnceLock::new(),
            state: Mutex::new(state),
        }))
    }

    /// The state, unless the device cannot be used any more, or from this process.
    #[inline]
    pub(crate) fn enter(&self) -> Result<MutexGuard<'_, State>> {
        self.check_usable()?;
        Ok(self.state())
    }

    #[inline]
    pub(crate) fn is_usable(&self) -> bool {
        self.process.is_current() && self.lost.get().is_none()
    }

    #[inline]
    pub(crate) fn check_usable(&self) -> Result<()> {
        self.process.check(|| format!("the device {}", self.name))?;
        self.lost.get().map_or(Ok(()), |lost| Err(lost.clone()))
    }

    /// Only the user's own closures can panic under the lock, and they leave the state whole.
    #[inline]
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` with the state, and adds the suspects if it finds the context lost.
    #[inline]
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.enter()?;
        work(&mut state).map_err(|error| self.explain(&state, error))
    }

    #[cold]
    pub(crate) fn explain(&self, state: &State, error: Error) -> Error {
        let Error::ContextLost { device, fault, .. } = error else { return error };
        let mut kernels = state.in_flight.clone();
        kernels.sort_by_key(|kernel| !kernel.is_unsafe);
        let suspects = kernels.iter().map(|kernel| kernel.name).collect();
        self.lost.get_or_init(|| Error::ContextLost { device, fault, suspects }).clone()
    }

    /// Waits without the lock, then reports what kernels have left for the host.
    pub(crate) fn wait(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.check_usable()?;
        let waited = wait();
        self.with(|state| waited.and_then(|()| state.collect(self)))
    }

    /// Waits for every stream.
    pub(crate) fn sync(&self) -> Result<()> {
        let (queues, launches) = self.with(|state| {
            Ok((
                state.streams.queues().map(|(_, queue)| queue.clone()).collect::<Vec<_>>(),
                state.launches,
            ))
        })?;
        self.wait(|| queues.iter().try_for_each(|queue| queue.sync()))?;
        let mut state = self.state();
        if state.launches == launches {
            state.in_flight.clear();
        }
        Ok(())
    }

    /// How this device reads in a message that also names `other`.
    pub(crate) fn name_beside(&self, other: &Self) -> String {
        if self.name == other.name {
            format!("{} as opened in `Device` number {}", self.name, self.serial)
        } else {
            self.name.clone()
        }
    }
}

impl State {
    /// Submits `work` after whatever conflicts with its `uses`.
    #[inline]
    pub(crate) fn submit(
        &mut self,
        device: &Shared,
        stream: StreamId,
        uses: impl IntoIterator<Item = (BlockId, Access)>,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if device.backend.gpu().is_some_and(|gpu| gpu.has_panic()) {
            self.collect(device)?;
        }
        self.streams.count_submission(stream);
        for (block, access) in uses {
            self.streams.order(stream, self.pool.uses(block), access)?;
        }
        work(self)?;
        if self.is_blocking {
            self.finish_all()?;
            self.collect(device)?;
        }
        Ok(())
    }

    /// Hands one step to a queue.
    ///
    /// # Safety
    ///
    /// It is within [`submit`](Self::submit), which was told of all the memory that the step uses.
    #[inline(always)]
    pub(crate) unsafe fn run(&mut self, device: &Shared, queue: &Queue, step: &Step) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match (step, &device.comparer) {
                (Step::Launch(launch), Some(comparer)) => {
                    self.compare(device, comparer, queue, launch)
                }
                _ => self.hand_over(device, queue, step),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[cold]
    unsafe fn compare(
        &mut self,
        device: &Shared,
        comparer: &Comparer,
        queue: &Queue,
        launch: &Launch,
    ) -> Result<()> {
        self.finish_all()?;
        // SAFETY: by this function's contract, and nothing is in flight.
        unsafe {
            comparer.run(queue, launch, || {
                self.hand_over(device, queue, &Step::Launch(launch.clone()))?;
                self.finish_all().and_then(|()| self.collect(device))
            })
        }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[inline(always)]
    unsafe fn hand_over(&mut self, device: &Shared, queue: &Queue, step: &Step) -> Result<()> {
        if let Step::Launch(launch) = step {
            self.note_launch(launch.kernel);
        }
        // SAFETY: the pool keeps a block until its work has finished, and `submit` ordered it.
        unsafe {
            match queue.submit(step) {
                // A launch allocates its threads' local memory.
                Err(Error::Refused(_)) => {
                    self.release_cache(device).and_then(|()| queue.submit(step))
                }
                done => done,
            }
        }
    }

    #[inline]
    pub(crate) fn note_launch(&mut self, kernel: &'static Kernel) {
        self.launches += 1;
        if !self.in_flight.iter().any(|&known| std::ptr::eq(known, kernel)) {
            if self.in_flight.len() == SUSPECTS {
                self.in_flight
                    .remove(self.in_flight.iter().position(|known| !known.is_unsafe).unwrap_or(0));
            }
            self.in_flight.push(kernel);
        }
    }

    /// Waits for every stream while holding the lock, so that nothing is in flight afterwards.
    pub(crate) fn finish_all(&mut self) -> Result<()> {
        self.streams.queues().try_for_each(|(_, queue)| queue.sync())?;
        self.in_flight.clear();
        Ok(())
    }

    /// Prints what kernels have printed, and returns a panic as an error.
    pub(crate) fn collect(&mut self, device: &Shared) -> Result<()> {
        match device.backend.gpu().zip(device.queue.cuda()) {
            Some((gpu, queue)) if gpu.has_panic() || gpu.may_have_lines() => {
                self.finish_all().and_then(|()| gpu.collect(queue))
            }
            _ => Ok(()),
        }
    }

    /// Gives every cached block back.
    pub(crate) fn release_cache(&mut self, device: &Shared) -> Result<()> {
        self.finish_all()?;
        for (side, address, bytes) in self.pool.drain_cache() {
            // SAFETY: the pool has forgotten the block, and nothing is in flight.
            unsafe { device.backend.free(side, address, bytes) };
        }
        Ok(())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // Every buffer and stream holds the device, so all that is left is in the cache.
        if self.process.is_current() {
            let _ = self.state().release_cache(self);
        }
    }
}
