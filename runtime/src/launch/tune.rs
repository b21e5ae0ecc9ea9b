//! Finds the fastest block by timing the legal ones, with the kernel's own arguments.

use super::call::{Call, Choice};
use super::memo::Memo;
use super::race::Race;
use super::tuning_file::{self, Winner};
use super::{Action, domain};
use crate::context::State;
use crate::error::Result;
use crate::plan::{Forced, volume};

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
    if candidates.len() < 2
        || !matches!(call.to.action, Action::Run)
        || state.is_captured(call.to.stream.id)?
    {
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

/// `None` if what it writes cannot be backed up.
fn fastest(call: &Call, state: &mut State, candidates: Vec<Choice>) -> Result<Option<Choice>> {
    let mut lists = vec![Vec::new(); candidates.len()];
    for (&choice, steps) in candidates.iter().zip(&mut lists) {
        domain::check_against_grid(call.kernel, call.arguments, call.domain, &choice.config)?;
        *steps = call.kept_steps(state, choice)?;
    }
    let race = Race {
        stream: call.to.stream,
        candidates: lists.iter().map(Vec::as_slice).collect(),
        uses: call.uses().collect(),
        written: call.written(state).collect(),
    };
    // SAFETY: each is the call's own launch, whose contract holds.
    Ok(unsafe { race.fastest(state) }?.map(|number| candidates[number]))
}
