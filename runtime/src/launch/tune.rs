//! Finds the fastest block by timing the legal ones, with the kernel's own arguments.

use super::argument::views;
use super::tuning_file::{self, Winner};
use super::{Action, Call, Choice};
use crate::cuda::{Replay, Start};
use crate::device::backend::{Side, Step};
use crate::device::order::Access;
use crate::device::shared::State;
use crate::error::{Error, Result};
use crate::memory::BlockId;
use crate::plan::Forced;
use std::collections::HashMap;
use std::time::Duration;

/// Each round keeps so many of the fastest candidates, and times each so often.
const ROUNDS: [(usize, usize); 2] = [(usize::MAX, 3), (4, 9)];

/// A launch that is shorter than this is timed several in a row, or the host's pace would hide it.
const SHORT: Duration = Duration::from_micros(100);
const RUNS_IF_SHORT: usize = 16;

/// Runs of one candidate, each on freshly restored arguments.
struct Trial {
    steps: Vec<Step<'static>>,
    replay: Option<Replay>,
}

/// A kernel's number, the powers of two of its domain, and whether it can go wide.
type Class = (usize, [u32; 3], bool);

/// The winners that a device knows.
#[derive(Default)]
pub(crate) struct Tuner(HashMap<Class, Winner>);

/// A copy of what the kernel writes.
struct Backup {
    block: BlockId,
    copy: u64,
    original: u64,
    bytes: usize,
}

impl Call<'_> {
    /// The winner for this size class. If there is none, a launch that is to run finds one.
    pub(super) fn tuned(&self, state: &mut State, default: Choice) -> Result<Choice> {
        let class = (self.kernel.id.get(), self.domain.map(usize::ilog2), self.can_go_wide());
        let key =
            || tuning_file::key(self.kernel, self.device().backend.model_name(), class.1, class.2);
        let known = state
            .tuner
            .0
            .get(&class)
            .copied()
            .or_else(|| tuning_file::find(&tuning_file::path()?, key()));
        // The file may have been written by anything, so its winner is planned like a forced block.
        let as_choice = |state: &State, winner: Winner| {
            let forced = Forced { block: Some(winner.block), ..self.to.overrides.forced };
            (class.2 || !winner.is_wide)
                .then(|| self.plan(state.kernels.get(self.kernel), winner.is_wide, forced).ok())?
        };
        if let Some((winner, choice)) =
            known.and_then(|winner| Some((winner, as_choice(state, winner)?)))
        {
            state.tuner.0.insert(class, winner);
            return Ok(choice);
        }
        let loaded = state.kernels.get(self.kernel);
        let entries = [false, true].into_iter().filter(|&is_wide| class.2 || !is_wide);
        let blocks = |is_wide| {
            self.with_request(
                loaded.entry(is_wide),
                is_wide,
                self.to.overrides.forced,
                |planner, request| planner.candidates(request),
            )
        };
        let winners = entries.flat_map(|is_wide| {
            blocks(is_wide).into_iter().map(move |block| Winner { is_wide, block })
        });
        let candidates: Vec<_> = winners.filter_map(|winner| as_choice(state, winner)).collect();
        if candidates.len() < 2 || !matches!(self.to.action, Action::Run) {
            return Ok(default);
        }
        let Some(best) = self.fastest(state, candidates)? else { return Ok(default) };
        let winner = Winner { is_wide: best.is_wide, block: best.config.block };
        state.tuner.0.insert(class, winner);
        if let Some(path) = tuning_file::path() {
            tuning_file::remember(&path, key(), winner);
        }
        Ok(best)
    }

    /// `None` if there is no memory for the backups.
    fn fastest(&self, state: &mut State, candidates: Vec<Choice>) -> Result<Option<Choice>> {
        for choice in &candidates {
            super::domain::check_against_grid(
                self.kernel,
                self.arguments,
                self.domain,
                &choice.config,
            )?;
        }
        let (device, mut backups) = (self.device(), Vec::new());
        let written =
            views(self.kernel, self.arguments).filter(|(parameter, _)| parameter.written.is_some());
        let mut written = written
            .map(|(parameter, view)| (view.address, view.span() * parameter.size))
            .filter(|(_, bytes)| *bytes > 0);
        let allocated = written.try_for_each(|(original, bytes)| {
            let (block, copy) = state.allocate(device, Side::Device, bytes as u128)?;
            backups.push(Backup { block, copy, original, bytes });
            Ok(())
        });
        let mut best = None;
        let uses = self.uses().chain(backups.iter().map(|backup| (backup.block, Access::Write)));
        let timed = allocated.and_then(|()| {
            state.submit(device, self.to.stream.id, uses, |state| {
                // An earlier kernel's panic is not this one's, and other streams would skew the times.
                state.finish_all().and_then(|()| state.collect(device))?;
                self.copy(
                    state,
                    backups.iter().map(|backup| (backup.copy, backup.original, backup.bytes)),
                )?;
                let raced = self.race(state, candidates, &backups);
                self.restore(state, &backups)?;
                best = raced?;
                state.finish_all().and_then(|()| state.collect(device))
            })
        });
        backups.iter().for_each(|backup| state.deallocate(device, backup.block));
        match timed {
            Err(Error::OutOfMemory(_) | Error::TooLarge { .. }) => Ok(None),
            timed => timed.map(|()| best),
        }
    }

    fn race(
        &self,
        state: &mut State,
        candidates: Vec<Choice>,
        backups: &[Backup],
    ) -> Result<Option<Choice>> {
        let first = self.trial(state, candidates[0], backups, 1)?;
        let runs = if self.time(state, &first)?.min(self.time(state, &first)?) < SHORT {
            RUNS_IF_SHORT
        } else {
            1
        };
        let trials = candidates
            .into_iter()
            .map(|choice| Ok((Vec::new(), choice, self.trial(state, choice, backups, runs)?)));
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
        Ok(field.first().map(|(_, choice, _)| *choice))
    }

    fn trial(
        &self,
        state: &State,
        choice: Choice,
        backups: &[Backup],
        runs: usize,
    ) -> Result<Trial> {
        let mut steps = Vec::new();
        for _ in 0..runs {
            steps.extend(backups.iter().map(
                |&Backup { original: to, copy: from, bytes, .. }| Step::Copy { to, from, bytes },
            ));
            self.steps(
                state.kernels.get(self.kernel).entry(choice.is_wide).function,
                choice,
                |step| {
                    steps.push(step.to_owned());
                    Ok(())
                },
            )?;
        }
        Ok(Trial {
            replay: self
                .device()
                .backend
                .gpu()
                .map(|gpu| Replay::new(gpu, &steps, Start::InOrder))
                .transpose()?,
            steps,
        })
    }

    fn time(&self, state: &mut State, trial: &Trial) -> Result<Duration> {
        let (queue, start) = (&self.to.stream.queue, self.to.stream.queue.mark()?);
        state.note_launch(self.kernel);
        // SAFETY: the launch's contract holds, and `fastest` has submitted its uses. The kernel
        // sees the same values each time.
        unsafe {
            match trial.replay.as_ref().zip(queue.cuda()) {
                Some((replay, queue)) => replay.launch(queue)?,
                None => {
                    trial.steps.iter().try_for_each(|step| state.run(self.device(), queue, step))?
                }
            }
        }
        queue.mark()?.since(&start)
    }

    fn restore(&self, state: &mut State, backups: &[Backup]) -> Result<()> {
        self.copy(state, backups.iter().map(|backup| (backup.original, backup.copy, backup.bytes)))
    }

    fn copy(
        &self,
        state: &mut State,
        mut copies: impl Iterator<Item = (u64, u64, usize)>,
    ) -> Result<()> {
        // SAFETY: each is between a backup and the span of a written view. The gaps in a span get
        // their own bytes back, since the lock keeps all other work out meanwhile.
        copies.try_for_each(|(to, from, bytes)| unsafe {
            state.run(self.device(), &self.to.stream.queue, &Step::Copy { to, from, bytes })
        })
    }
}
