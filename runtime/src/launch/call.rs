//! A launch whose arguments have been checked, and each thing that can then be done with it.

use super::argument::{Argument, views};
use super::pack::{self, Packer};
use super::race::Span;
use super::{Destination, Recording, Report, bulk, domain};
use crate::backend::{Function, Launch, Profile, Side, Step};
use crate::context::{Access, BlockId, State, never_fits};
use crate::error::{Refusal, Resource, Result};
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::plan::{
    Config, Cooperation, Forced, MAX_PARAMETER_BYTES, Occupancy, Planner, Request, WARP,
};
use std::sync::Arc;
use warpfit_device::__private::access_width;

pub(super) struct Call<'a> {
    pub to: Destination<'a>,
    pub kernel: &'static Kernel,
    pub arguments: &'a [Argument<'a>],
    pub domain: [usize; 3],
    /// A grid barrier's word. Dropping it takes the device's lock.
    barrier: Option<Arc<Memory>>,
}

/// Which entry to launch, and how.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub is_wide: bool,
    pub config: Config,
    function: Function,
}

impl<'a> Call<'a> {
    /// Checks whose each view is, and its length against the others'. It also allocates a grid barrier's word.
    pub(super) fn check(
        to: Destination<'a>,
        kernel: &'static Kernel,
        declared: Option<[usize; 3]>,
        arguments: &'a [Argument<'a>],
    ) -> Result<Self> {
        for (parameter, view) in views(kernel, arguments) {
            view.check_owner(to.stream, kernel.name, parameter.name)?;
        }
        let domain = domain::resolve(kernel, to.overrides.domain.or(declared), arguments)?;
        if kernel.has_maps() && !domain.contains(&0) {
            bulk::check(kernel, arguments)?;
        }
        let word = || Memory::allocate::<u32>(&to.stream.context, Side::Device, 1);
        let barrier = kernel.has_grid_barrier().then(word).transpose()?;
        Ok(Self { to, kernel, arguments, domain, barrier })
    }

    pub(super) fn device(&self) -> &Profile {
        &self.to.stream.context.profile
    }

    /// The entry and the block that suit it without tuning. Its kernel has been loaded.
    pub(super) fn choose(&self, state: &State) -> Result<Choice> {
        let forced = self.to.overrides.forced;
        if self.can_go_wide() && !self.kernel.is_heavy {
            // The wide entry takes more registers, so a forced block may fit only the other.
            self.plan(state, true, forced).or_else(|_| self.plan(state, false, forced))
        } else {
            self.plan(state, false, forced)
        }
    }

    /// Whether every element is aligned for the wide entry. A forced grid counts one item a thread.
    pub(super) fn can_go_wide(&self) -> bool {
        let mut elements = views(self.kernel, self.arguments)
            .filter(|(parameter, _)| parameter.role.is_moved_in_packs());
        self.kernel.lanes > 0
            && self.device().runs_wide_entries
            && self.to.overrides.forced.grid.is_none()
            && elements.all(|(parameter, view)| {
                view.address & (access_width(parameter.size * self.kernel.lanes) as u64 - 1) == 0
            })
    }

    fn lanes(&self, is_wide: bool) -> usize {
        if is_wide { self.kernel.lanes } else { 1 }
    }

    pub(super) fn plan(&self, state: &State, is_wide: bool, forced: Forced) -> Result<Choice> {
        let entry = state.modules.get(self.kernel).entry(is_wide);
        let planned = self.ask(state, is_wide, forced, |planner, request| planner.plan(request));
        planned.map(|config| Choice { is_wide, config, function: entry.function }).map_err(
            |misfit| {
                let registers = entry.resources.registers;
                Refusal::error(self.kernel.name, &self.device().name, registers, *misfit)
            },
        )
    }

    /// Puts a `question` about one of the entries to the planner.
    pub(super) fn ask<T>(
        &self,
        state: &State,
        is_wide: bool,
        forced: Forced,
        question: impl FnOnce(&Planner, &Request) -> T,
    ) -> T {
        let ([x, y, z], lanes) = (self.domain, self.lanes(is_wide));
        let cooperation = match self.barrier {
            Some(_) => Cooperation::Grid,
            None if self.kernel.is_persistent => Cooperation::Persistent,
            None if self.kernel.is_cooperative => Cooperation::Block,
            None => Cooperation::None,
        };
        let request = Request {
            axes: self.kernel.axes,
            // Lanes are a power of two.
            extent: [(x >> lanes.trailing_zeros()) + (x & (lanes - 1)), y, z],
            cooperation,
            declared_block: self.kernel.block,
            cluster: self.kernel.cluster,
            shared_bytes: &|threads| {
                pack::dynamic_shared_bytes(self.kernel, self.arguments, threads)
            },
            forced,
        };
        let entry = state.modules.get(self.kernel).entry(is_wide);
        let planner = Planner {
            gpu: &self.device().limits,
            resources: &entry.resources,
            resident: &|threads, shared_bytes| state.modules.resident(entry, threads, shared_bytes),
            resident_clusters: &|config| {
                state.modules.resident_clusters(entry, config, self.kernel.cluster)
            },
        };
        question(&planner, &request)
    }

    /// The launch as a back end takes it, with its parameters in `packer`.
    pub(super) fn pack<'p>(&self, choice: Choice, packer: &'p mut Packer) -> Result<Launch<'p>> {
        let (&Self { kernel, domain, .. }, Choice { is_wide, config, function }) = (self, choice);
        let (need, limit) = (kernel.packed_bytes(), MAX_PARAMETER_BYTES);
        if need > limit {
            return Err(never_fits(self.device(), kernel, Resource::ParameterBytes, need, limit));
        }
        let word = self.barrier.as_ref().map_or(0, |word| word.address);
        let (bytes, all_shared_bytes) = packer.pack(kernel, self.arguments, domain, &config, word);
        let (lanes, bytes) = (self.lanes(is_wide), bytes.into());
        Ok(Launch { kernel, function, config, lanes, domain, bytes, all_shared_bytes })
    }

    /// Gives `each` the steps that make up the launch.
    fn steps(&self, choice: Choice, mut each: impl FnMut(&Step) -> Result<()>) -> Result<()> {
        let mut packer = Packer::new();
        let launch = self.pack(choice, &mut packer)?;
        if let Some(word) = &self.barrier {
            each(&Step::SetWords { to: word.address, value: 0, count: 1 })?;
        }
        each(&Step::Launch(launch))
    }

    /// Adds its steps to a list, to be run later.
    pub(super) fn add_steps(&self, choice: Choice, list: &mut Vec<Step<'static>>) -> Result<()> {
        self.steps(choice, |step| {
            list.push(step.to_owned());
            Ok(())
        })
    }

    /// Each block of memory that it uses, with the name of its parameter.
    fn memory(&self) -> impl Iterator<Item = (&Arc<Memory>, Access, &'static str)> {
        let views = views(self.kernel, self.arguments)
            .map(|(parameter, view)| (view.memory, Access::of(parameter), parameter.name));
        views.chain(self.barrier.iter().map(|word| (word, Access::Write, "")))
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = (BlockId, Access)> {
        self.memory().map(|(memory, access, _)| (memory.block, access))
    }

    pub(super) fn written(&self) -> impl Iterator<Item = Span> {
        views(self.kernel, self.arguments)
            .filter(|(parameter, _)| parameter.written.is_some())
            .map(|(parameter, view)| (view.address, view.span() * parameter.size))
    }

    /// # Safety
    ///
    /// As for [`launch`](super::launch), and the choice has been checked against the grid.
    pub(super) unsafe fn submit(&self, state: &mut State, choice: Choice) -> Result<()> {
        let stream = self.to.stream;
        state.submit(stream.id, self.uses(), |state| {
            // SAFETY: by this function's contract, and `uses` lists every view.
            self.steps(choice, |step| unsafe { state.run(&*stream.queue, step) })
        })
    }

    pub(super) fn record(&self, choice: Choice, recording: &mut Recording) -> Result<()> {
        for (memory, access, name) in self.memory() {
            recording.keep(memory, access, self.kernel.name, name)?;
        }
        recording.written.extend(self.written());
        self.add_steps(choice, &mut recording.steps)
    }

    pub(super) fn report(&self, state: &State, Choice { is_wide, config, .. }: Choice) -> Report {
        let (loaded, limits) = (state.modules.get(self.kernel), &self.device().limits);
        let (entry, threads) = (loaded.entry(is_wide), config.threads());
        let blocks = state.modules.resident(entry, threads, config.shared_bytes);
        let fraction = (blocks * threads.next_multiple_of(WARP)) as f64
            / limits.threads_per_multiprocessor as f64;
        let by_model = limits.occupancy(&entry.resources, threads, config.shared_bytes);
        Report {
            kernel: self.kernel.name,
            device: self.device().name.clone(),
            domain: self.domain,
            config,
            wide_items: is_wide.then_some(self.kernel.lanes),
            resources: entry.resources,
            occupancy: Occupancy { blocks, fraction, ..by_model },
            ptx: loaded.image.map_or("", |image| image.ptx),
        }
    }
}
