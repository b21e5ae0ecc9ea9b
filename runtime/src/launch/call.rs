//! A launch whose arguments have been checked, and each thing that can then be done with it.

use super::argument::{Argument, views};
use super::pack::{self, Packer};
use super::race::Span;
use super::walk::{self, Strides};
use super::{Destination, Recording, Report, bulk, domain};
use crate::backend::{Function, Launch, Profile, Side, Step};
use crate::context::{Access, BlockId, State, never_fits};
use crate::error::{Error, Refusal, Resource, Result};
use crate::kernel::{Kernel, Parameter};
use crate::memory::{Memory, RawView};
use crate::plan::{
    Config, Cooperation, Forced, MAX_PARAMETER_BYTES, Occupancy, Planner, Request, WARP, volume,
};
use std::sync::Arc;
use warpfit_device::__private::access_width;

/// From this many items on, a kernel of several axes takes them in packs. Fewer would not fill a GPU.
const LEAST_FOR_PACKS: usize = 1 << 21;
/// Of parameters. More need a newer driver and GPU.
const BYTES_THAT_ALL_TAKE: usize = 4096;

pub(super) struct Call<'a> {
    pub to: Destination<'a>,
    /// Its strided form, if there are `strides`.
    pub kernel: &'static Kernel,
    strides: Option<Strides>,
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
            if kernel.is_cooperative || !parameter.role.is_element() {
                view.check_whole_rows(kernel.name, parameter.name)?;
            }
        }
        let domain = domain::resolve(kernel, to.overrides.domain.or(declared), arguments)?;
        if kernel.has_maps() && !domain.contains(&0) {
            bulk::check(kernel, arguments)?;
        }
        let word = || Memory::allocate::<u32>(&to.stream.context, Side::Device, 1);
        let barrier = kernel.has_grid_barrier().then(word).transpose()?;
        Self { to, kernel, strides: None, arguments, domain, barrier }.strided_if_need_be()
    }

    fn strided_if_need_be(self) -> Result<Self> {
        let Self { kernel, arguments, domain, .. } = self;
        let are_plain = walk::are_plain(kernel, arguments);
        // With several axes, only the strided entry has packs.
        let gains = kernel.axes > 1
            && kernel.lanes > 1
            && !kernel.is_heavy
            && volume(domain) >= LEAST_FOR_PACKS
            && self.to.overrides.first_forced().is_none();
        if domain.contains(&0) || (are_plain && !gains) {
            return Ok(self);
        }
        let strides = Strides::of(kernel, arguments, domain);
        match kernel.strided() {
            _ if strides.are_flat() => Ok(self),
            Some(kernel) if are_plain && kernel.packed_bytes() > BYTES_THAT_ALL_TAKE => Ok(self),
            Some(kernel) => Ok(Self { kernel, strides: Some(strides), ..self }),
            None if are_plain => Ok(self),
            None => Err(Error::unsupported(format!(
                "kernel `{}` could not be compiled for strided views\n  help: `gpu.transfer(&view)?` copies a view to a buffer",
                kernel.name
            ))),
        }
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

    /// Whether threads can take packs. A forced grid counts one item a thread.
    pub(super) fn can_go_wide(&self) -> bool {
        let lanes = self.kernel.lanes;
        let mut elements = walk::elements(self.kernel, self.arguments);
        let is_aligned = |(parameter, view): (&Parameter, &RawView)| {
            view.offset & (access_width(parameter.size * lanes) as u64 - 1) == 0
        };
        lanes > 0
            && self.device().runs_wide_entries
            && self.to.overrides.forced.grid.is_none()
            && match &self.strides {
                Some(strides) => strides.width() >= lanes,
                None => self.kernel.axes == 1 && elements.all(is_aligned),
            }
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
            extent: match &self.strides {
                Some(strides) => strides.threads(self.kernel, lanes),
                // Lanes are a power of two.
                None => [(x >> lanes.trailing_zeros()) + (x & (lanes - 1)), y, z],
            },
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
    pub(super) fn pack<'p>(
        &self,
        state: &State,
        choice: Choice,
        packer: &'p mut Packer,
    ) -> Result<Launch<'p>> {
        let (&Self { kernel, domain, .. }, Choice { is_wide, config, function }) = (self, choice);
        let (need, limit) = (kernel.packed_bytes(), MAX_PARAMETER_BYTES);
        if need > limit {
            return Err(never_fits(self.device(), kernel, Resource::ParameterBytes, need, limit));
        }
        let word = self.barrier.as_ref().map_or(0, |word| state.address(word.block));
        let walk = (self.strides.as_ref())
            .map(|strides| (strides.walk(kernel, self.arguments, is_wide), &strides.all[..]));
        let (bytes, all_shared_bytes) =
            packer.pack(state, (kernel, self.arguments), domain, &config, word, walk);
        let (lanes, bytes) = (self.lanes(is_wide), bytes.into());
        Ok(Launch { kernel, function, config, lanes, domain, bytes, all_shared_bytes })
    }

    /// The steps that make up the launch.
    fn steps<'p>(
        &self,
        state: &mut State,
        choice: Choice,
        packer: &'p mut Packer,
    ) -> Result<impl Iterator<Item = Step<'p>> + use<'p>> {
        if self.kernel.is_unsafe {
            // It may keep their addresses for a later launch.
            views(self.kernel, self.arguments).for_each(|(_, view)| state.fix(view.memory.block));
        }
        let reset = (self.barrier.as_ref()).map(|word| Step::SetWords {
            to: state.address(word.block),
            value: 0,
            count: 1,
        });
        Ok(reset.into_iter().chain([Step::Launch(self.pack(state, choice, packer)?)]))
    }

    /// Its steps, to be run later.
    pub(super) fn kept_steps(
        &self,
        state: &mut State,
        choice: Choice,
    ) -> Result<Vec<Step<'static>>> {
        Ok(self.steps(state, choice, &mut Packer::new())?.map(|step| step.to_owned()).collect())
    }

    /// Each block of memory that it uses.
    fn memory(&self) -> impl Iterator<Item = (&Arc<Memory>, Access)> {
        let views = views(self.kernel, self.arguments)
            .map(|(parameter, view)| (view.memory, Access::of(parameter)));
        views.chain(self.barrier.iter().map(|word| (word, Access::Write)))
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = (BlockId, Access)> {
        self.memory().map(|(memory, access)| (memory.block, access))
    }

    pub(super) fn written(&self, state: &State) -> impl Iterator<Item = Span> {
        views(self.kernel, self.arguments)
            .filter(|(parameter, _)| parameter.written.is_some())
            .map(|(parameter, view)| Span::of(state, view, parameter.size))
    }

    /// # Safety
    ///
    /// As for [`launch`](super::launch), and the choice has been checked against the grid.
    pub(super) unsafe fn submit(&self, state: &mut State, choice: Choice) -> Result<()> {
        let (stream, mut packer) = (self.to.stream, Packer::new());
        let mut steps = self.steps(state, choice, &mut packer)?;
        state.submit(stream.id, self.uses(), |state| {
            // SAFETY: by this function's contract, and `uses` lists every view.
            steps.try_for_each(|step| unsafe { state.run(&*stream.queue, &step) })
        })
    }

    pub(super) fn record(
        &self,
        state: &mut State,
        choice: Choice,
        recording: &mut Recording,
    ) -> Result<()> {
        self.memory().for_each(|(memory, access)| recording.kept.add(state, memory, access));
        recording.written.extend(self.written(state));
        recording.steps.extend(self.kept_steps(state, choice)?);
        if self.kernel.is_unproved {
            recording.kept.confine_to_this_thread(self.kernel.name);
        }
        Ok(())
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
