//! Finds the fastest block by timing the legal ones, with the kernel's own arguments.

use super::argument::views;
use super::call::{Call, Choice};
use super::memo::Memo;
use super::tuning_file::{self, Winner};
use super::{Action, domain};
use crate::backend::{Side, Start, Step};
use crate::context::{Access, BlockId, Chain, State};
use crate::error::{Error, Result};
use crate::plan::{Forced, volume};
use std::time::Duration;

/// Each round keeps so many of the fastest candidates, and times each so often.
const ROUNDS: [(usize, usize); 2] = [(usize::MAX, 3), (4, 9)];

/// A launch that is shorter than this is timed several in a row, or the host's pace would hide it.
const SHORT: Duration = Duration::from_micros(100);
const RUNS_IF_SHORT: usize = 16;

/// A copy of what the kernel writes.
struct Backup {
    block: BlockId,
    copy: u64,
    original: u64,
    bytes: usize,
}

/// The winner for a tuned launch's size class. If there is none, a launch that is to run finds one.
pub(super) fn improve(call: &Call, state: &mut State, default: Choice) -> Result<Choice> {
    let (kernel, forced) = (call.kernel, call.to.overrides.forced);
    let is_tuned = call.to.overrides.is_tuned && !call.device().is_comparing;
    if !is_tuned || forced.block.is_some() || volume(call.domain) == 0 {
        return Ok(default);
    }
    let class @ (sizes, can_go_wide) = (call.domain.map(usize::ilog2), call.can_go_wide());
    let key = || tuning_file::key(kernel, &call.device().model, sizes, can_go_wide);
    let known = (Memo::of(state, kernel).winners.get(&class).copied())
        .or_else(|| tuning_file::find(&tuning_file::path()?, key()));
    // The file may have been written by anything, so its winner is planned like a forced block.
    let as_choice = |state: &State, winner: Winner| {
        let forced = Forced { block: Some(winner.block), ..forced };
        (can_go_wide || !winner.is_wide).then(|| call.plan(state, winner.is_wide, forced).ok())?
    };
    if let Some((winner, choice)) =
        known.and_then(|winner| Some((winner, as_choice(state, winner)?)))
    {
        Memo::of(state, kernel).winners.insert(class, winner);
        return Ok(choice);
    }
    let entries = [false, true].into_iter().filter(|&is_wide| can_go_wide || !is_wide);
    let winners = entries.flat_map(|is_wide| {
        let blocks = call.ask(state, is_wide, forced, |planner, asked| planner.candidates(asked));
        blocks.into_iter().map(move |block| Winner { is_wide, block })
    });
    let candidates: Vec<_> = winners.filter_map(|winner| as_choice(state, winner)).collect();
    if candidates.len() < 2 || !matches!(call.to.action, Action::Run) {
        return Ok(default);
    }
    let Some(best) = fastest(call, state, candidates)? else { return Ok(default) };
    let winner = Winner { is_wide: best.is_wide, block: best.config.block };
    Memo::of(state, kernel).winners.insert(class, winner);
    if let Some(path) = tuning_file::path() {
        tuning_file::remember(&path, key(), winner);
    }
    Ok(best)
}

/// `None` if there is no memory for the backups.
fn fastest(call: &Call, state: &mut State, candidates: Vec<Choice>) -> Result<Option<Choice>> {
    for choice in &candidates {
        domain::check_against_grid(call.kernel, call.arguments, call.domain, &choice.config)?;
    }
    let mut backups = Vec::new();
    let mut written = views(call.kernel, call.arguments)
        .filter(|(parameter, _)| parameter.written.is_some())
        .map(|(parameter, view)| (view.address, view.span() * parameter.size))
        .filter(|(_, bytes)| *bytes > 0);
    let allocated = written.try_for_each(|(original, bytes)| {
        let (block, copy) = state.allocate(Side::Device, bytes as u128)?;
        backups.push(Backup { block, copy, original, bytes });
        Ok(())
    });
    let copy = |state: &mut State, step: fn(&Backup) -> Step<'static>| {
        // SAFETY: each is between a backup and the span of a written view. The gaps in a span get
        // their own bytes back, since the lock keeps all other work out meanwhile.
        backups
            .iter()
            .try_for_each(|each| unsafe { state.run(&*call.to.stream.queue, &step(each)) })
    };
    let mut best = None;
    let uses = call.uses().chain(backups.iter().map(|backup| (backup.block, Access::Write)));
    let timed = allocated.and_then(|()| {
        state.submit(call.to.stream.id, uses, |state| {
            // An earlier kernel's panic is not this one's, and other streams would skew the times.
            state.finish_and_collect()?;
            copy(state, Backup::saving)?;
            let raced = race(call, state, candidates, &backups);
            copy(state, Backup::restoring)?;
            best = raced?;
            state.finish_and_collect()
        })
    });
    backups.iter().for_each(|backup| state.deallocate(backup.block));
    match timed {
        Err(Error::OutOfMemory(_) | Error::TooLarge { .. }) => Ok(None),
        timed => timed.map(|()| best),
    }
}

fn race(
    call: &Call,
    state: &mut State,
    candidates: Vec<Choice>,
    backups: &[Backup],
) -> Result<Option<Choice>> {
    let first = trial(call, state, candidates[0], backups, 1)?;
    let once = time(call, state, &first)?.min(time(call, state, &first)?);
    let runs = if once < SHORT { RUNS_IF_SHORT } else { 1 };
    let trials = candidates
        .into_iter()
        .map(|choice| Ok((Vec::new(), choice, trial(call, state, choice, backups, runs)?)));
    let mut field = trials.collect::<Result<Vec<_>>>()?;
    for (kept, timings) in ROUNDS {
        field.truncate(kept);
        for _ in 0..timings {
            for (times, _, trial) in &mut field {
                times.push(time(call, state, trial)?);
                times.sort_unstable();
            }
        }
        field.sort_by_key(|(times, ..)| times[times.len() / 2]);
    }
    Ok(field.first().map(|(_, choice, _)| *choice))
}

/// Runs of one candidate, each on freshly restored arguments.
fn trial(
    call: &Call,
    state: &mut State,
    choice: Choice,
    backups: &[Backup],
    runs: usize,
) -> Result<Chain> {
    let (mut steps, mut chain) = (Vec::new(), Chain::default());
    for _ in 0..runs {
        steps.extend(backups.iter().map(Backup::restoring));
        call.add_steps(choice, &mut steps)?;
    }
    chain.set(state, steps, Start::InOrder).map(|()| chain)
}

fn time(call: &Call, state: &mut State, trial: &Chain) -> Result<Duration> {
    let queue = &*call.to.stream.queue;
    let start = queue.mark()?;
    // SAFETY: the launch's contract holds, and `fastest` has submitted its uses. The kernel
    // sees the same values each time.
    unsafe { trial.run(state, queue) }?;
    queue.mark()?.since(&*start)
}

impl Backup {
    fn saving(&self) -> Step<'static> {
        Step::Copy { to: self.copy, from: self.original, bytes: self.bytes }
    }

    fn restoring(&self) -> Step<'static> {
        Step::Copy { to: self.original, from: self.copy, bytes: self.bytes }
    }
}
