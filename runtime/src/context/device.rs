//! The lock around a device's state, and what may be asked without it.

use super::State;
use crate::backend::{Backend, Process, Profile, Queue};
use crate::error::{Error, Result};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// One opening of a device. Every buffer, stream, event and graph holds it.
pub(crate) struct Context {
    pub profile: Profile,
    /// Nothing here may be touched in a child of that process, not even the lock.
    pub process: Process,
    pub backend: Arc<dyn Backend>,
    pub(super) default_queue: Arc<dyn Queue>,
    /// Tells two openings of one device apart in messages.
    serial: usize,
    state: Mutex<State>,
}

impl Context {
    pub(crate) fn open(backend: Arc<dyn Backend>) -> Result<Arc<Self>> {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        let default_queue = backend.clone().new_queue(0)?;
        Ok(Arc::new(Self {
            profile: backend.profile().clone(),
            process: Process::current(),
            state: Mutex::new(State::new(backend.clone(), default_queue.clone())?),
            backend,
            default_queue,
            serial: OPENED.fetch_add(1, Ordering::Relaxed) + 1,
        }))
    }

    pub(crate) fn name(&self) -> &str {
        &self.profile.name
    }

    /// Runs `work` under the lock, unless the device cannot be used any more, or from this process.
    #[inline]
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        self.process.check(|| format!("the device {}", self.name()))?;
        let mut state = self.lock();
        state.check_usable()?;
        work(&mut state).map_err(|error| state.explain(error))
    }

    pub(crate) fn check_usable(&self) -> Result<()> {
        self.with(|_| Ok(()))
    }

    /// The state, even of a device that is lost. `None` in a child process.
    #[inline]
    pub(crate) fn lock_if_ours(&self) -> Option<MutexGuard<'_, State>> {
        self.process.is_current().then(|| self.lock())
    }

    /// Only the user's own closures can panic under the lock, and they leave the state whole.
    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits without the lock, then reports what kernels have left for the host.
    pub(crate) fn wait(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.check_usable()?;
        let waited = wait();
        self.with(|state| waited.and_then(|()| state.collect()))
    }

    /// Waits for every stream.
    pub(crate) fn sync(&self) -> Result<()> {
        let (queues, launches) = self.with(|state| Ok(state.in_flight()))?;
        self.wait(|| queues.iter().try_for_each(|queue| queue.sync()))?;
        self.lock().note_finished(launches);
        Ok(())
    }

    /// Refuses an `argument` that belongs to another context.
    #[inline]
    pub(crate) fn check_owns(
        &self,
        owner: &Self,
        operation: &'static str,
        argument: &'static str,
    ) -> Result<()> {
        if std::ptr::eq(self, owner) {
            return Ok(());
        }
        let (owner, used_on) = (owner.name_beside(self), self.name_beside(owner));
        Err(Error::WrongDevice { operation, argument, owner, used_on })
    }

    /// How this device reads in a message that also names `other`.
    fn name_beside(&self, other: &Self) -> String {
        if self.name() == other.name() {
            format!("{} as opened in `Device` number {}", self.name(), self.serial)
        } else {
            self.name().into()
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // Every buffer and stream holds the context, so all that is left is in the cache.
        if let Some(mut state) = self.lock_if_ours() {
            state.close();
        }
    }
}
