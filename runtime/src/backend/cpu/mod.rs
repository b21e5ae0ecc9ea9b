//! The CPU back end. It runs each step before `submit` returns.

mod block;
mod checker;
mod items;
mod panic;
mod strided;
mod workers;

use super::{Backend, Function, Marker, Profile, Queue, Side, Step, host_memory};
use crate::error::Result;
use crate::kernel::{Declared, Image, Kernel};
use crate::plan::{GpuModel, Resources};
use std::any::Any;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::Arc;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Fast,
    Checked,
    /// Fast, with a GPU's limits.
    Like(GpuModel),
    /// On one core, with the last thread first, to show what depends on their order.
    Backwards,
}

pub(crate) struct Cpu {
    mode: Mode,
    threads: usize,
    stacks: block::Stacks,
    profile: Profile,
}

impl Cpu {
    pub(crate) fn new(mode: Mode) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = if matches!(mode, Mode::Checked | Mode::Backwards) { 1 } else { cores };
        Self { mode, threads, stacks: block::Stacks::default(), profile: profile(mode, threads) }
    }

    /// A kernel that prints stays on the calling thread, which may hold the lock on the output.
    fn workers_for(&self, kernel: &Kernel) -> usize {
        if kernel.prints || kernel.is_unproved { 1 } else { self.threads }
    }

    /// The numbers of a range, in the order in which it takes them.
    fn in_order(&self, numbers: Range<usize>) -> impl Iterator<Item = usize> + use<> {
        let (is_backwards, ends) = (self.mode == Mode::Backwards, numbers.start + numbers.end);
        numbers.map(move |number| if is_backwards { ends - 1 - number } else { number })
    }
}

fn profile(mode: Mode, threads: usize) -> Profile {
    let name = match mode {
        Mode::Fast | Mode::Backwards => {
            format!("CPU ({threads} {})", if threads == 1 { "core" } else { "cores" })
        }
        Mode::Checked => "CPU (checking)".into(),
        Mode::Like(model) => format!("CPU (as {})", model.name()),
    };
    // With no GPU to stand in for, it allows what the most generous one does, on few enough
    // multiprocessors that a grid which fills them is quick to simulate.
    let mut generous = GpuModel::H100;
    generous.multiprocessors = threads.min(4);
    Profile {
        name,
        model: "CPU".into(),
        limits: if let Mode::Like(model) = mode { model } else { generous },
        is_gpu: false,
        newest_ptx: u32::MAX,
        runs_any_target: !matches!(mode, Mode::Like(_)),
        runs_wide_entries: mode != Mode::Checked,
        is_comparing: false,
    }
}

impl Backend for Cpu {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn memory(&self) -> Result<(u64, u64)> {
        Ok(host_memory::available_and_total())
    }

    fn allocate(&self, _: Side, bytes: usize) -> Result<Option<u64>> {
        Ok(host_memory::allocate(bytes))
    }

    unsafe fn free(&self, _: Side, address: u64, bytes: usize) {
        // SAFETY: by this function's contract.
        unsafe { host_memory::free(address, bytes) }
    }

    fn new_queue(self: Arc<Self>, _priority: u32) -> Result<Arc<dyn Queue>> {
        Ok(self)
    }

    fn load(
        &self,
        _: &'static Kernel,
        image: Option<&'static Image>,
    ) -> Result<Option<Vec<(Function, Resources)>>> {
        let Some(image) = image else {
            return Ok(Some(vec![(Function::default(), Resources::new(0, 0))]));
        };
        let resources = |entry: &Declared| match self.mode {
            Mode::Like(model) => entry.resources().assembled(image.ptx, entry.name, &model),
            _ => entry.resources(),
        };
        let entries = image.entries.iter().map(|entry| (Function::default(), resources(entry)));
        Ok(Some(entries.collect()))
    }
}

/// Nothing is ever in flight, so the CPU is every one of its own queues.
impl Queue for Cpu {
    unsafe fn submit(&self, step: &Step) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match *step {
                Step::Launch(ref launch) if launch.kernel.is_cooperative => {
                    return block::run(self, launch);
                }
                Step::Launch(ref launch) => return items::run(self, launch),
                Step::Copy { to, from, bytes } => {
                    pointer::<u8>(to as usize).copy_from(pointer(from as usize), bytes)
                }
                Step::StridedCopy(ref copy) => copy.units().for_each(|(to, from, bytes)| {
                    pointer::<u8>(to as usize).copy_from(pointer(from as usize), bytes)
                }),
                Step::Captured(ref work) => return work.launch(self),
                Step::SetBytes { to, value, count } => {
                    pointer::<u8>(to as usize).write_bytes(value, count)
                }
                Step::SetWords { to, value, count } => {
                    (0..count).for_each(|at| pointer::<u32>(to as usize).add(at).write(value))
                }
            }
        }
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn follow(&self, _: &dyn Queue) -> Result<()> {
        Ok(())
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        Ok(Box::new(Instant::now()))
    }

    fn native(&self) -> &dyn Any {
        self
    }
}

impl Marker for Instant {
    fn is_reached(&self) -> Result<bool> {
        Ok(true)
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn since(&self, earlier: &dyn Marker) -> Result<Duration> {
        let earlier = (earlier as &dyn Any).downcast_ref().unwrap_or(self);
        Ok(self.saturating_duration_since(*earlier))
    }
}

/// The coordinates of item number `index` in a box of `extent`, counting along x first.
pub(crate) fn coordinates(index: usize, [width, height, _]: [usize; 3]) -> [usize; 3] {
    [index % width, index / width % height, index / width / height]
}
