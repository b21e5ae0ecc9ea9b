//! Times several ways to do the same work, with the caller's own memory, and leaves that as it was.

use crate::backend::{Side, Start, Step};
use crate::context::{Access, BlockId, Chain, RawStream, State};
use crate::error::{Error, Result};
use crate::memory::RawView;
use std::collections::BTreeSet;
use std::time::Duration;

/// Each round keeps so many of the fastest candidates, and times each so often.
const ROUNDS: [(usize, usize); 2] = [(usize::MAX, 3), (4, 9)];

/// Work that is shorter than this is timed several in a row, or the host's pace would hide it.
const SHORT: Duration = Duration::from_micros(100);
const RUNS_IF_SHORT: usize = 16;

/// The bytes from a written view's first element to its last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    address: u64,
    bytes: usize,
    /// Restoring them all would then undo other code's writes.
    has_foreign_gaps: bool,
}

impl Span {
    pub(super) fn of(state: &State, view: &RawView, element: usize) -> Self {
        Self {
            address: view.address(state),
            bytes: view.span() * element,
            has_foreign_gaps: view.has_foreign_gaps(),
        }
    }
}

pub(super) struct Race<'a> {
    pub stream: &'a RawStream,
    /// At least one.
    pub candidates: Vec<&'a [Step<'static>]>,
    pub uses: Vec<(BlockId, Access)>,
    pub written: BTreeSet<Span>,
}

/// A copy of what the work writes.
struct Backup {
    block: BlockId,
    copy: u64,
    original: u64,
    bytes: usize,
}

impl Race<'_> {
    /// The number of the fastest candidate, or `None` if what they write cannot be backed up.
    ///
    /// # Safety
    ///
    /// Each candidate may be run, and keeps to `uses` and `written`.
    pub(super) unsafe fn fastest(&self, state: &mut State) -> Result<Option<usize>> {
        if self.written.iter().any(|span| span.has_foreign_gaps) {
            return Ok(None);
        }
        let mut backups = Vec::new();
        let mut written = self.written.iter().filter(|span| span.bytes > 0);
        let allocated = written.try_for_each(|&Span { address: original, bytes, .. }| {
            // The candidates have their addresses already.
            let block = state.allocate_without_moving(Side::Device, bytes as u128)?;
            backups.push(Backup { block, copy: state.address(block), original, bytes });
            Ok(())
        });
        let copy = |state: &mut State, step: fn(&Backup) -> Step<'static>| {
            // SAFETY: each is between a backup and the span of a written view. The gaps in a span get
            // their own bytes back, since the lock keeps all other work out meanwhile.
            backups
                .iter()
                .try_for_each(|each| unsafe { state.run(&*self.stream.queue, &step(each)) })
        };
        let mut best = None;
        let own = backups.iter().map(|backup| (backup.block, Access::Write));
        let timed = allocated.and_then(|()| {
            state.submit(self.stream.id, self.uses.iter().copied().chain(own), |state| {
                // An earlier kernel's panic is not this one's, and other streams would skew the times.
                state.finish_and_collect()?;
                copy(state, Backup::saving)?;
                let raced = self.run(state, &backups);
                copy(state, Backup::restoring)?;
                best = Some(raced?);
                state.finish_and_collect()
            })
        });
        backups.iter().for_each(|backup| state.deallocate(backup.block));
        match timed {
            Err(Error::OutOfMemory(_) | Error::TooLarge { .. }) => Ok(None),
            timed => timed.map(|()| best),
        }
    }

    fn run(&self, state: &mut State, backups: &[Backup]) -> Result<usize> {
        let first = trial(state, self.candidates[0], backups, 1)?;
        let once = self.time(state, &first)?.min(self.time(state, &first)?);
        let runs = if once < SHORT { RUNS_IF_SHORT } else { 1 };
        let trials = (self.candidates.iter().enumerate())
            .map(|(number, steps)| Ok((Vec::new(), number, trial(state, steps, backups, runs)?)));
        let mut field = trials.collect::<Result<Vec<_>>>()?;
        for (kept, timings) in ROUNDS {
            field.truncate(kept);
            for _ in 0..timings {
                for (times, _, trial) in &mut field {
                    times.push(self.time(state, trial)?);
                    times.sort_unstable();
                }
            }
            field.sort_by_key(|(times, ..)| times[times.len() / 2]);
        }
        Ok(field[0].1)
    }

    fn time(&self, state: &mut State, trial: &Chain) -> Result<Duration> {
        let queue = &*self.stream.queue;
        let start = queue.mark()?;
        // SAFETY: by the contract of `fastest`, which has submitted the uses. The work sees the same
        // values each time.
        unsafe { trial.run(state, queue) }?;
        queue.mark()?.since(&*start)
    }
}

/// Runs of one candidate, each on freshly restored memory.
fn trial(
    state: &mut State,
    own: &[Step<'static>],
    backups: &[Backup],
    runs: usize,
) -> Result<Chain> {
    let (mut steps, mut chain) = (Vec::new(), Chain::default());
    for _ in 0..runs {
        steps.extend(backups.iter().map(Backup::restoring));
        steps.extend_from_slice(own);
    }
    chain.set(state, steps, Start::InOrder).map(|()| chain)
}

impl Backup {
    fn saving(&self) -> Step<'static> {
        Step::Copy { to: self.copy, from: self.original, bytes: self.bytes }
    }

    fn restoring(&self) -> Step<'static> {
        Step::Copy { to: self.original, from: self.copy, bytes: self.bytes }
    }
}
