//! Shares a launch among the cores.

use crate::error::{Error, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Until a launch has run this long, its pace says little.
const TRIAL: Duration = Duration::from_micros(100);
/// A launch waits for its helpers, and on a busy machine one takes about this long to get a core.
const WORTH_HELP: Duration = Duration::from_millis(3);

/// The units of a launch, items or blocks, which workers take in order.
#[derive(Default)]
pub(super) struct Job {
    units: usize,
    share: usize,
    next: AtomicUsize,
    has_failed: AtomicBool,
    /// The failure of the earliest share, so that it does not depend on the threads' luck.
    failure: Mutex<Option<(usize, Error)>>,
    /// Workers that have a share, and those of them that only wait on others.
    working: AtomicUsize,
    idle: AtomicUsize,
    /// Counts the times that a worker has stopped being idle.
    wakings: AtomicUsize,
}

/// A worker's time of only waiting on others.
pub(super) struct Idle<'a> {
    job: &'a Job,
    since: Instant,
    wakings: usize,
}

impl Idle<'_> {
    /// How long no worker has got anywhere.
    pub(super) fn with_all_others_for(&mut self) -> Duration {
        let [working, idle, wakings] = [&self.job.working, &self.job.idle, &self.job.wakings]
            .map(|count| count.load(Ordering::Relaxed));
        if working > idle || wakings != self.wakings {
            (self.since, self.wakings) = (Instant::now(), wakings);
        }
        self.since.elapsed()
    }
}

impl Drop for Idle<'_> {
    fn drop(&mut self) {
        self.job.wakings.fetch_add(1, Ordering::Relaxed);
        self.job.idle.fetch_sub(1, Ordering::Relaxed);
    }
}

/// When the other workers start.
#[derive(PartialEq, Eq)]
pub(super) enum Start {
    /// Every share needs a worker of its own from the outset.
    AllAtOnce,
    WhenWorthIt,
}

impl Job {
    pub(super) fn new(units: usize, share: usize) -> Self {
        Self { units, share: share.max(1), ..Self::default() }
    }

    pub(super) fn idle(&self) -> Idle<'_> {
        self.idle.fetch_add(1, Ordering::Relaxed);
        Idle { job: self, since: Instant::now(), wakings: self.wakings.load(Ordering::Relaxed) }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// Calls `work` for every share, on this thread and up to `workers - 1` more.
    pub(super) fn run(
        &self,
        workers: usize,
        start: Start,
        work: impl Fn(Range<usize>) -> Result<()> + Sync,
    ) -> Result<()> {
        let began = Instant::now();
        if start == Start::WhenWorthIt {
            let (shares, mut done) = (self.units.div_ceil(self.share), 0);
            while (workers == 1 || !is_worth_help(began.elapsed(), done, shares))
                && self.take_share(&work)
            {
                done += 1;
            }
        }
        let left =
            self.units.div_ceil(self.share).saturating_sub(self.next.load(Ordering::Relaxed));
        if left > 0 && !self.has_failed() {
            std::thread::scope(|scope| {
                for _ in 1..workers.min(left) {
                    let spawned = std::thread::Builder::new()
                        .name("warpfit-cpu".into())
                        .spawn_scoped(scope, || while self.take_share(&work) {});
                    if let (Err(error), Start::AllAtOnce) = (spawned, &start) {
                        self.fail(
                            0,
                            Error::System {
                                action: "start a thread of the CPU device".into(),
                                cause: error.to_string(),
                            },
                        );
                    }
                }
                while self.take_share(&work) {}
            });
        }
        self.failure
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .map_or(Ok(()), |(_, error)| Err(error))
    }

    fn take_share(&self, work: &impl Fn(Range<usize>) -> Result<()>) -> bool {
        let first = self.next.fetch_add(1, Ordering::Relaxed).saturating_mul(self.share);
        if first >= self.units || self.has_failed() {
            return false;
        }
        self.working.fetch_add(1, Ordering::Relaxed);
        if let Err(error) = work(first..first.saturating_add(self.share).min(self.units)) {
            self.fail(first, error);
        }
        self.working.fetch_sub(1, Ordering::Relaxed);
        true
    }

    fn fail(&self, unit: usize, error: Error) {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if failure.as_ref().is_none_or(|(earliest, _)| unit < *earliest) {
            *failure = Some((unit, error));
        }
        self.has_failed.store(true, Ordering::Relaxed);
    }
}

/// Whether the shares that are left will take long, at the pace of those that are `done`.
fn is_worth_help(elapsed: Duration, done: usize, shares: usize) -> bool {
    elapsed >= TRIAL
        && elapsed.as_nanos() * (shares - done) as u128 >= WORTH_HELP.as_nanos() * done as u128
}

#[test]
fn only_a_launch_with_much_left_to_do_gets_help() {
    let asks = |micros, done| is_worth_help(Duration::from_micros(micros), done, 128);
    assert_eq!([asks(50, 1), asks(150, 60), asks(5000, 120)], [false; 3]);
    assert_eq!([asks(150, 1), asks(5000, 60)], [true; 2]);
}
