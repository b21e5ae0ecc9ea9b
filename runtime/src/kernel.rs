//! What the macro tells the runtime about a kernel.

#![allow(missing_docs)]

use std::any::TypeId;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use warpfit_device::__private::{Arguments, Describer, Work};

/// One instance of a kernel.
pub struct Kernel {
    /// As the user would write it.
    pub name: &'static str,
    /// Its entry's name in the PTX. The wide entry adds `_wide`.
    pub entry: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub is_unsafe: bool,
    /// How many axes its domain has.
    pub axes: usize,
    /// Whether its threads work together, so that all of a block's threads must run.
    pub is_cooperative: bool,
    pub block: Option<[usize; 3]>,
    /// Those that the launch supplies, in order.
    pub parameters: &'static [Parameter],
    /// Oldest target first. There are none in a build that is not meant to run.
    pub images: &'static [Image],
    /// Items to a thread of the wide entry, or zero if there is none.
    pub lanes: usize,
    /// Whether an item has so much work that the wide entry is no gain.
    pub is_heavy: bool,
    /// Whether it calls `gpu_println!`.
    pub prints: bool,
    pub lines: &'static [LineRun],
    pub on_cpu: unsafe fn(Arguments, &mut Work),
    pub id: KernelId,
}

pub struct Parameter {
    pub name: &'static str,
    pub role: Role,
    /// If it is a view that the kernel writes, how to describe an element.
    pub written: Option<Describer>,
    /// Of the value, or of one element.
    pub ty: TypeId,
    pub size: usize,
    pub align: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Value,
    /// One element to an item.
    Element,
    /// One chunk or row to an item.
    Chunk,
    /// The whole view to every item.
    Whole,
    PerWarp,
    PerBlock,
    Tile([usize; 3]),
    StaticShared,
    DynamicShared,
    /// The word behind `ThreadGrid::sync`.
    GridBarrier,
}

pub struct Image {
    /// The compute capability that it needs, such as 70.
    pub target: u32,
    pub ptx: &'static str,
}

/// Consecutive lines of the text that was compiled, and where in the user's files they start.
pub struct LineRun {
    pub slice: &'static str,
    pub slice_line: u32,
    pub file: &'static str,
    pub line: u32,
}

/// A small number for a kernel, given out when it is first launched.
#[derive(Default)]
pub struct KernelId(OnceLock<usize>);

impl KernelId {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub(crate) fn get(&self) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        *self.0.get_or_init(|| NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Kernel {
    #[inline]
    pub(crate) fn has_grid_barrier(&self) -> bool {
        self.is_cooperative && self.has(Role::GridBarrier)
    }

    #[inline]
    pub(crate) fn has_dynamic_shared(&self) -> bool {
        self.is_cooperative && self.has(Role::DynamicShared)
    }

    fn has(&self, role: Role) -> bool {
        self.parameters.iter().any(|parameter| parameter.role == role)
    }

    /// The user's file and line for a place that a GPU reported.
    pub(crate) fn source_of<'a>(&self, file: &'a str, line: u32) -> (&'a str, u32) {
        let run = self.lines.iter().rfind(|run| run.slice == file && run.slice_line <= line);
        run.map_or((file, line), |run| (run.file, run.line + (line - run.slice_line)))
    }
}

impl Image {
    /// The version of the PTX language that it is written in, such as 60.
    pub(crate) fn ptx_version(&self) -> u32 {
        let version = self.ptx.lines().find_map(|line| line.strip_prefix(".version "));
        version.and_then(|version| version.trim().replace('.', "").parse().ok()).unwrap_or(0)
    }
}
