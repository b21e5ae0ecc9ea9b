//! Threads that work beside the macro's own, as many as cargo's limit on jobs allows.

use jobserver::{Acquired, Client};
use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

/// As much as rustc gives a macro.
const STACK_BYTES: usize = 8 << 20;

/// Dropping it drops the tasks that have not begun, and waits for the others.
#[derive(Default)]
pub(crate) struct Workers {
    shared: Arc<Mutex<Shared>>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    tasks: VecDeque<Box<dyn FnOnce() + Send>>,
    /// One thread needs no slot. It has that of the compilation, which mostly waits for it.
    has_first: bool,
}

/// Leave to keep one more core busy, until it is dropped.
pub(crate) fn spare_slot() -> Option<Acquired> {
    slots()?.try_acquire().ok()?
}

/// Cargo's, if it runs the build. Call it before opening any pipe. If a wrapper has closed
/// cargo's own, a new one could be taken for it.
pub(crate) fn slots() -> Option<&'static Client> {
    static SLOTS: OnceLock<Option<Client>> = OnceLock::new();
    // SAFETY: rustc keeps the descriptors that cargo names open to its end, and this makes copies.
    SLOTS.get_or_init(|| unsafe { Client::from_env_ext(true) }.client.ok()).as_ref()
}

impl Workers {
    /// Tasks begin in the order that they are added. One that panics, or finds no thread, sends nothing.
    pub(crate) fn add<T: Send + 'static>(
        &mut self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Receiver<T> {
        let (sender, result) = mpsc::channel();
        lock(&self.shared).tasks.push_back(Box::new(move || drop(sender.send(task()))));
        self.hire();
        result
    }

    /// Starts a thread if tasks are waiting, and a slot is free.
    pub(crate) fn hire(&mut self) {
        let mut shared = lock(&self.shared);
        let slot = match shared.has_first {
            _ if shared.tasks.is_empty() => return,
            false => None,
            true if let Some(slot) = spare_slot() => Some(slot),
            true => return,
        };
        let (own, builder) = (self.shared.clone(), thread::Builder::new().stack_size(STACK_BYTES));
        match builder.spawn(move || work(&own, slot)) {
            Ok(thread) => {
                shared.has_first = true;
                self.threads.push(thread);
            }
            Err(_) => shared.tasks.clear(),
        }
    }
}

fn work(shared: &Mutex<Shared>, slot: Option<Acquired>) {
    loop {
        let mut shared = lock(shared);
        let Some(task) = shared.tasks.pop_front() else {
            return shared.has_first &= slot.is_some();
        };
        drop(shared);
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(task));
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Workers {
    fn drop(&mut self) {
        lock(&self.shared).tasks.clear();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

#[cfg(test)]
mod tests {
    use super::Workers;

    #[test]
    fn every_task_is_done_though_one_panics_and_the_threads_run_dry() {
        let mut workers = Workers::default();
        for _ in 0..50 {
            let results = [4, 0, 3].map(|divisor| workers.add(move || 12 / divisor));
            assert_eq!(results.map(|result| result.recv().ok()), [Some(3), None, Some(4)]);
        }
    }
}
