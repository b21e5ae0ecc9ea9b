//! From a wrapper's arguments to a step on a queue: check, plan, pack, submit.

mod argument;
mod domain;
mod loaded;
mod overridden;
mod pack;
mod repeat;
mod report;
mod requirement;
mod target;
mod tune;
mod tuning_file;

pub use argument::{Argument, Extent};
pub(crate) use loaded::Kernels;
pub use overridden::{Overridden, TargetOfUnsafe};
pub(crate) use pack::MOST_ENTRY_PARAMETERS;
pub use report::{Explainer, Report};
pub use requirement::{Measures, ShowAny, ShowDebug, Shown, failed_requirement};
pub use target::Target;
pub(crate) use target::{Action, Destination};
pub(crate) use tune::Tuner;

use crate::device::backend::{Side, Step};
use crate::device::order::Access;
use crate::device::shared::{Shared, State};
use crate::error::Result;
use crate::kernel::{Kernel, Role};
use crate::memory::{BlockId, Memory};
use crate::plan::{Config, Cooperation, Forced, Request, volume};
use loaded::{Entry, Loaded};
use pack::Packed;
use warpfit_device::__private::access_width;

/// Launches a kernel. `domain` is the one that its attribute declares.
///
/// # Safety
///
/// `kernel` describes its own code, and there is an argument of the right kind for each parameter.
#[inline]
pub unsafe fn launch(
    target: &(impl Target + ?Sized),
    kernel: &'static Kernel,
    domain: Option<[usize; 3]>,
    arguments: &[Argument],
) -> Result<()> {
    // SAFETY: by this function's contract.
    unsafe { launch_to(&target.destination(), kernel, domain, arguments) }
}

/// Launches an `unsafe` kernel.
///
/// # Safety
///
/// As for [`launch`], and the kernel's own contract holds.
#[inline]
#[track_caller]
pub unsafe fn launch_unsafe(
    target: &(impl TargetOfUnsafe + ?Sized),
    kernel: &'static Kernel,
    domain: Option<[usize; 3]>,
    arguments: &[Argument],
) -> Result<()> {
    let to = target.__overridden().if_vouched_for(kernel, std::panic::Location::caller())?;
    // SAFETY: by this function's contract.
    unsafe { launch_to(&to, kernel, domain, arguments) }
}

/// A launch whose arguments have been checked against each other.
struct Call<'a> {
    to: Destination<'a>,
    kernel: &'static Kernel,
    arguments: &'a [Argument<'a>],
    domain: [usize; 3],
    /// The block and address of a grid barrier's word.
    barrier: Option<(BlockId, u64)>,
}

/// Which entry to launch, and how.
#[derive(Clone, Copy)]
struct Choice {
    is_wide: bool,
    config: Config,
}

/// # Safety
///
/// As for [`launch`].
unsafe fn launch_to(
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
    for (parameter, view) in argument::views(kernel, arguments) {
        view.check_owner(to.stream, kernel.name, parameter.name)?;
    }
    let device = &to.stream.shared;
    let domain = domain::resolve(kernel, to.overrides.domain.or(declared), arguments)?;
    let word = kernel
        .has_grid_barrier()
        .then(|| Memory::allocate::<u32>(device, Side::Device, 1))
        .transpose()?;
    let call = Call {
        to,
        kernel,
        arguments,
        domain,
        barrier: word.as_ref().map(|word| (word.block, word.address)),
    };
    device.with(|state| {
        let choice = call.choose(state)?;
        domain::check_against_grid(kernel, arguments, domain, &choice.config)?;
        match to.action {
            Action::Explain(reports) => {
                reports.borrow_mut().push(Report::new(&call, state.kernels.get(kernel), choice))
            }
            _ if volume(domain) == 0 => {}
            Action::Record(recording) => {
                let mut recording = recording.borrow_mut();
                for (parameter, view) in argument::views(kernel, arguments) {
                    recording.keep(view.memory, parameter.access(), kernel.name, parameter.name)?;
                }
                word.iter()
                    .try_for_each(|word| recording.keep(word, Access::Write, kernel.name, ""))?;
                call.steps(
                    state.kernels.get(kernel).entry(choice.is_wide).function,
                    choice,
                    |step| {
                        recording.steps.push(step.to_owned());
                        Ok(())
                    },
                )?;
            }
            Action::Run => {
                // SAFETY: by this function's contract, and `uses` lists every view.
                let run = |state: &mut State| unsafe { call.run(state, choice) };
                state.submit(device, to.stream.id, call.uses(), run)?;
                if to.is_plain() && word.is_none() && !kernel.has_dynamic_shared() {
                    let (function, mut packed) =
                        (state.kernels.get(kernel).entry(choice.is_wide).function, Packed::new());
                    let launch = packed.pack(&call, function, choice)?;
                    state
                        .kernels
                        .last_launch(kernel)
                        .into_iter()
                        .for_each(|last| call.remember(last, declared, &launch));
                }
            }
        }
        Ok(())
    })
}

impl Call<'_> {
    fn device(&self) -> &Shared {
        &self.to.stream.shared
    }

    fn uses(&self) -> impl Iterator<Item = (BlockId, Access)> {
        let views = argument::views(self.kernel, self.arguments)
            .map(|(parameter, view)| (view.memory.block, parameter.access()));
        views.chain(self.barrier.map(|(block, _)| (block, Access::Write)))
    }

    fn choose(&self, state: &mut State) -> Result<Choice> {
        state.load(self.device(), self.kernel)?;
        let forced = self.to.overrides.forced;
        let loaded = state.kernels.get(self.kernel);
        let default = if self.can_go_wide() && !self.kernel.is_heavy {
            // The wide entry takes more registers, so a forced block may fit only the other.
            self.plan(loaded, true, forced).or_else(|_| self.plan(loaded, false, forced))?
        } else {
            self.plan(loaded, false, forced)?
        };
        let is_tuned = self.to.overrides.is_tuned && self.device().comparer.is_none();
        if is_tuned && forced.block.is_none() && volume(self.domain) > 0 {
            self.tuned(state, default)
        } else {
            Ok(default)
        }
    }

    /// Whether every element is aligned for the wide entry. A forced grid counts one item a thread.
    fn can_go_wide(&self) -> bool {
        let mut elements = argument::views(self.kernel, self.arguments)
            .filter(|(parameter, _)| parameter.role == Role::Element);
        self.kernel.lanes > 0
            // The checker names an item by its thread.
            && !self.device().backend.is_checking()
            && self.to.overrides.forced.grid.is_none()
            && elements.all(|(parameter, view)| {
                view.address & (access_width(parameter.size * self.kernel.lanes) as u64 - 1) == 0
            })
    }

    fn lanes(&self, is_wide: bool) -> usize {
        if is_wide { self.kernel.lanes } else { 1 }
    }

    fn plan(&self, loaded: &Loaded, is_wide: bool, forced: Forced) -> Result<Choice> {
        let entry = loaded.entry(is_wide);
        let planned =
            self.with_request(entry, is_wide, forced, |planner, request| planner.plan(request));
        planned.map(|config| Choice { is_wide, config }).map_err(|misfit| {
            loaded::refusal(self.device(), self.kernel, entry.resources.registers, *misfit)
        })
    }

    fn with_request<T>(
        &self,
        entry: &Entry,
        is_wide: bool,
        forced: Forced,
        ask: impl FnOnce(&crate::plan::Planner, &Request) -> T,
    ) -> T {
        let ([x, y, z], lanes) = (self.domain, self.lanes(is_wide));
        let cooperation = match self.barrier {
            Some(_) => Cooperation::Grid,
            None if self.kernel.is_cooperative => Cooperation::Block,
            None => Cooperation::None,
        };
        let request = Request {
            axes: self.kernel.axes,
            // Lanes are a power of two.
            extent: [(x >> lanes.trailing_zeros()) + (x & (lanes - 1)), y, z],
            cooperation,
            declared_block: self.kernel.block,
            shared_bytes: &|threads| {
                pack::dynamic_shared_bytes(self.kernel, self.arguments, threads)
            },
            forced,
        };
        let resident = |threads, shared_bytes| entry.resident(self.device(), threads, shared_bytes);
        ask(
            &crate::plan::Planner {
                gpu: &self.device().limits,
                resources: &entry.resources,
                resident: &resident,
            },
            &request,
        )
    }

    fn steps(
        &self,
        function: crate::cuda::Function,
        choice: Choice,
        mut each: impl FnMut(&Step) -> Result<()>,
    ) -> Result<()> {
        let mut packed = Packed::new();
        let launch = packed.pack(self, function, choice)?;
        if let Some((_, to)) = self.barrier {
            each(&Step::SetWords { to, value: 0, count: 1 })?;
        }
        each(&Step::Launch(launch))
    }

    /// # Safety
    ///
    /// As for [`launch`], and it is within a `State::submit` of this call's uses.
    unsafe fn run(&self, state: &mut State, choice: Choice) -> Result<()> {
        let function = state.kernels.get(self.kernel).entry(choice.is_wide).function;
        // SAFETY: by this function's contract.
        self.steps(function, choice, |step| unsafe {
            state.run(self.device(), &self.to.stream.queue, step)
        })
    }
}
