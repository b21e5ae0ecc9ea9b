//! From a wrapper's arguments to a step on a queue: check, plan, pack, submit.
//!
//! `launch_anew` takes those steps. `repeat` is the short way for a launch that is like the last.

mod argument;
mod bulk;
mod call;
mod destination;
mod domain;
mod memo;
mod pack;
mod race;
mod recording;
mod repeat;
mod report;
mod requirement;
mod tune;
mod tuning_file;
mod variants;
mod walk;

pub use argument::Argument;
pub(crate) use destination::{Action, Destination, Overrides};
pub(crate) use recording::{Kept, Recording};
pub use report::Report;
pub use requirement::{Measures, ShowAny, ShowDebug, Shown, failed_requirement};
pub(crate) use variants::launch_fastest;

use crate::error::Result;
use crate::kernel::Kernel;
use crate::plan::volume;
use call::Call;

/// Runs, records or explains a launch. `declared` is the domain that the kernel's attribute gives.
///
/// # Safety
///
/// `kernel` describes its own code, and there is an argument of the right kind for each parameter. If
/// it is `unsafe`, its own contract holds.
pub(crate) unsafe fn launch(
    to: &Destination,
    kernel: &'static Kernel,
    declared: Option<[usize; 3]>,
    arguments: &[Argument],
) -> Result<()> {
    argument::check_types(kernel, arguments)?;
    // SAFETY: by this function's contract.
    unsafe {
        if to.is_plain()
            && repeat::repeat(to.stream, kernel, declared, arguments).map_err(|error| *error)?
        {
            return Ok(());
        }
        launch_anew(*to, kernel, declared, arguments)
    }
}

/// # Safety
///
/// As for [`launch`].
#[inline(never)]
unsafe fn launch_anew(
    to: Destination,
    kernel: &'static Kernel,
    declared: Option<[usize; 3]>,
    arguments: &[Argument],
) -> Result<()> {
    let call = Call::check(to, kernel, declared, arguments)?;
    let kernel = call.kernel;
    to.stream.context.with(|state| {
        state.load(kernel)?;
        let choice = tune::improve(&call, state, call.choose(state)?)?;
        domain::check_against_grid(kernel, arguments, call.domain, &choice.config)?;
        match to.action {
            Action::Explain(reports) => reports.borrow_mut().push(call.report(state, choice)),
            _ if volume(call.domain) == 0 => {}
            Action::Record(recording) => call.record(state, choice, &mut recording.borrow_mut())?,
            Action::Run => {
                // SAFETY: by this function's contract.
                unsafe { call.submit(state, choice) }?;
                repeat::remember(&call, state, declared, choice)?;
            }
        }
        Ok(())
    })
}
