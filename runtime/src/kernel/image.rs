//! A kernel's PTX, and what the compiler has recorded about it. A launch only hands the text on.

use crate::plan::Resources;

/// A kernel's module for one target.
#[derive(Clone, Copy)]
pub struct Image {
    /// The compute capability that it needs, such as 70.
    pub target: u32,
    /// Whether later generations cannot run it.
    pub is_specific: bool,
    /// The version of the PTX language that it is written in, such as 60.
    pub ptx_version: u32,
    pub ptx: &'static str,
    /// The scalar entry, then the wide one if there is one.
    pub entries: &'static [Declared],
    /// The same module for sm_90 and later, in a form that may start before the last kernel has ended.
    pub early_ptx: Option<&'static str>,
    /// The module with the strided entry, for the same target.
    pub strided: Option<&'static Image>,
}

impl Image {
    pub(crate) fn runs_on(&self, capability: u32) -> bool {
        capability == self.target || (capability > self.target && !self.is_specific)
    }
}

/// What a module declares for one entry.
pub struct Declared {
    pub name: &'static str,
    pub local_bytes: usize,
    pub static_shared_bytes: usize,
    /// The threads in a block, if the kernel fixes them.
    pub threads: Option<usize>,
}

impl Declared {
    /// With no registers, which only an assembler can count.
    pub(crate) fn resources(&self) -> Resources {
        let unlimited = Resources::new(0, self.static_shared_bytes);
        let max_threads = self.threads.unwrap_or(unlimited.max_threads);
        Resources { local_bytes: self.local_bytes, max_threads, ..unlimited }
    }
}

/// Consecutive lines of the text that was compiled, and where in the user's files they start.
pub struct LineRun {
    pub slice: &'static str,
    pub slice_line: u32,
    pub file: &'static str,
    pub line: u32,
}
