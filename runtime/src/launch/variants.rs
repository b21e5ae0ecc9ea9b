//! Finds the fastest of several calls that do the same work, such as one kernel's instances for several tiles.
//!
//! Each is recorded as for a graph, so that a function which launches several kernels is timed as a whole.

use super::memo::Memo;
use super::race::Race;
use super::{Action, Destination, Recording, tuning_file};
use crate::backend::{Launch, Step};
use crate::error::{Error, Result};
use std::cell::RefCell;
use std::panic::Location;

/// Makes the call with this number.
type Variants<'a> = &'a mut dyn FnMut(Destination, usize) -> Result<()>;

/// Makes the fastest of `count` calls. Where that is not known, it makes the first that the device does not refuse.
pub(crate) fn launch_fastest(
    to: Destination,
    site: &'static Location<'static>,
    count: usize,
    call: Variants,
) -> Result<()> {
    let first = winner(to, site, count, call)?.unwrap_or(0);
    let refusal = match call(to, first) {
        Err(refusal @ Error::Refused(_)) => refusal,
        outcome => return outcome,
    };
    let mut others = (0..count).filter(|&number| number != first).map(|number| call(to, number));
    others.find(|outcome| !matches!(outcome, Err(Error::Refused(_)))).unwrap_or(Err(refusal))
}

fn winner(
    to: Destination,
    site: &'static Location<'static>,
    count: usize,
    call: Variants,
) -> Result<Option<usize>> {
    let context = &to.stream.context;
    let mut recorded = (0..count).filter_map(|number| {
        let recording = RefCell::new(Recording::new(site));
        match call(Destination { action: Action::Record(&recording), ..to }, number) {
            Ok(()) => Some(Ok((number, recording.into_inner()))),
            // These are reported only once. Any other error comes again if the call is made.
            Err(error @ (Error::Panic(_) | Error::Hazard(_) | Error::ContextLost { .. })) => {
                Some(Err(error))
            }
            Err(_) => None,
        }
    });
    let mut field = Vec::from_iter(recorded.next().transpose()?);
    let Some((kernel, class)) =
        field.iter().flat_map(launches).map(|it| (it.kernel, size_class(it))).next()
    else {
        return Ok(None);
    };
    let known =
        context.with(|state| Ok(Memo::of(state, kernel).variants.get(&(site, class)).copied()))?;
    if known.is_some() || context.profile.is_comparing {
        return Ok(known.or(Some(field[0].0)));
    }
    for variant in recorded {
        field.push(variant?);
    }

    let keys = field.iter().flat_map(|variant| {
        // Not by its entry, which changes once its block has been tuned.
        let key = |it: &Launch| {
            tuning_file::key(it.kernel, &context.profile.model, size_class(it), false)
        };
        launches(variant).map(key).chain([variant.0 as u64])
    });
    let key = tuning_file::key_of_variants(keys);
    // The file may have been written by anything.
    let mut winner = tuning_file::path()
        .and_then(|path| tuning_file::find_variant(&path, key))
        .filter(|number| field.iter().any(|variant| variant.0 == *number));
    let recordings = || field.iter().map(|(_, recording)| recording);
    if winner.is_none()
        && matches!(to.action, Action::Run)
        && !context.with(|state| state.is_captured(to.stream.id))?
    {
        let uses = recordings().flat_map(|it| it.kept.uses());
        let race = Race {
            stream: to.stream,
            candidates: recordings().map(|it| &it.steps[..]).collect(),
            uses: uses.collect(),
            written: recordings().flat_map(|it| it.written.iter().copied()).collect(),
        };
        // SAFETY: a recording may be replayed, lists its memory, and keeps that alive.
        winner = context.with(|state| unsafe { race.fastest(state) })?.map(|at| field[at].0);
        if let Some((winner, path)) = winner.zip(tuning_file::path()) {
            tuning_file::remember_variant(&path, key, winner);
        }
    }
    if let Some(winner) = winner {
        context.with(|state| Ok(Memo::of(state, kernel).variants.insert((site, class), winner)))?;
    }
    Ok(winner.or(Some(field[0].0)))
}

fn launches((_, recording): &(usize, Recording)) -> impl Iterator<Item = &Launch<'static>> {
    recording.steps.iter().filter_map(|step| match step {
        Step::Launch(launch) => Some(launch),
        _ => None,
    })
}

/// An empty domain makes no step.
fn size_class(launch: &Launch) -> [u32; 3] {
    launch.domain.map(usize::ilog2)
}
