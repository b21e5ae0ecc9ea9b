//! The CPU back end. It runs each step before `run` returns.

mod block;
mod checker;
mod items;
mod panic;
mod workers;

use crate::device::backend::Step;
use crate::error::Result;
use crate::kernel::{Image, Kernel};
use crate::memory::ALIGNMENT;
use crate::plan::{GpuModel, Resources};
use std::alloc::Layout;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as pointer;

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
}

impl Cpu {
    pub(crate) fn new(mode: Mode) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            mode,
            threads: if matches!(mode, Mode::Checked | Mode::Backwards) { 1 } else { cores },
            stacks: block::Stacks::default(),
        }
    }

    pub(crate) fn name(&self) -> String {
        match self.mode {
            Mode::Fast | Mode::Backwards => format!(
                "CPU ({} {})",
                self.threads,
                if self.threads == 1 { "core" } else { "cores" }
            ),
            Mode::Checked => "CPU (checking)".into(),
            Mode::Like(model) => format!("CPU (as {})", model.name()),
        }
    }

    /// With no GPU to stand in for, it allows what the most generous one does, on few enough
    /// multiprocessors that a grid which fills them is quick to simulate.
    pub(crate) fn limits(&self) -> GpuModel {
        let mut limits = GpuModel::H100;
        limits.multiprocessors = self.threads.min(4);
        if let Mode::Like(model) = self.mode { model } else { limits }
    }

    /// A kernel that prints stays on the calling thread, which may hold the lock on the output.
    fn workers_for(&self, kernel: &Kernel) -> usize {
        if kernel.prints { 1 } else { self.threads }
    }

    /// The numbers of a range, in the order in which it takes them.
    fn in_order(&self, numbers: Range<usize>) -> impl Iterator<Item = usize> + use<> {
        let (is_backwards, ends) = (self.mode == Mode::Backwards, numbers.start + numbers.end);
        numbers.map(move |number| if is_backwards { ends - 1 - number } else { number })
    }

    pub(crate) fn is_checking(&self) -> bool {
        self.mode == Mode::Checked
    }

    pub(crate) fn is_a_stand_in(&self) -> bool {
        matches!(self.mode, Mode::Like(_))
    }

    pub(crate) fn resources(&self, image: Option<&Image>, entry: &str) -> Resources {
        match (image, self.mode) {
            (Some(image), Mode::Like(model)) => Resources::of_ptx(image.ptx, entry, &model),
            (Some(image), _) => Resources::declared(image.ptx, entry),
            (None, _) => Resources::new(0, 0),
        }
    }

    /// Available and total bytes.
    pub(crate) fn memory() -> (u64, u64) {
        let text = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
        let field = |name| {
            text.lines().find_map(|line| {
                line.strip_prefix(name)?.trim_end_matches("kB").trim().parse::<u64>().ok()
            })
        };
        ["MemAvailable:", "MemTotal:"]
            .map(|name| field(name).map_or(isize::MAX as u64 / 2, |kibibytes| kibibytes << 10))
            .into()
    }

    pub(crate) fn total_memory() -> u64 {
        static TOTAL: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
        *TOTAL.get_or_init(|| Self::memory().1)
    }

    pub(crate) fn allocate(bytes: usize) -> Option<u64> {
        // The system would grant more than it has, and end the process when that is touched.
        const WORTH_ASKING: usize = 64 << 20;
        let layout = Layout::from_size_align(bytes, ALIGNMENT)
            .ok()
            .filter(|_| bytes < WORTH_ASKING || bytes as u64 <= Self::memory().0)?;
        // SAFETY: the pool never asks for zero bytes.
        Some(unsafe { std::alloc::alloc(layout) }.expose_provenance() as u64)
            .filter(|&address| address != 0)
    }

    /// # Safety
    ///
    /// The block came from `allocate(bytes)`, and is not used again.
    pub(crate) unsafe fn free(address: u64, bytes: usize) {
        // SAFETY: by this function's contract.
        unsafe {
            std::alloc::dealloc(
                pointer(address as usize),
                Layout::from_size_align_unchecked(bytes, ALIGNMENT),
            )
        }
    }

    /// # Safety
    ///
    /// The step's memory is valid, and nothing else uses it meanwhile.
    pub(crate) unsafe fn run(&self, step: &Step) -> Result<()> {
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
}

/// The coordinates of item number `index` in a box of `extent`, counting along x first.
pub(crate) fn coordinates(index: usize, [width, height, _]: [usize; 3]) -> [usize; 3] {
    [index % width, index / width % height, index / width / height]
}
