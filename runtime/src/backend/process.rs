//! Tells whether this is still the process that made something, at the cost of one load.

use crate::error::{Error, Result};
use std::sync::atomic::{AtomicU32, Ordering};

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
pub(crate) struct Process {
    forks: u32,
    id: u32,
}

impl Process {
    pub(crate) fn current() -> Self {
        #[cfg(unix)]
        static WATCH: std::sync::Once = std::sync::Once::new();
        #[cfg(unix)]
        WATCH.call_once(|| {
            extern "C" fn in_child() {
                FORKS.fetch_add(1, Ordering::Relaxed);
            }
            // SAFETY: the handler only changes an atomic.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        });
        Self { forks: FORKS.load(Ordering::Relaxed), id: std::process::id() }
    }

    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self.forks == FORKS.load(Ordering::Relaxed)
    }

    /// Refuses to use `what` in any other process.
    #[inline]
    pub(crate) fn check(self, what: impl FnOnce() -> String) -> Result<()> {
        if self.is_current() {
            Ok(())
        } else {
            Err(Error::Forked { what: what(), owner: self.id, user: std::process::id() })
        }
    }
}
