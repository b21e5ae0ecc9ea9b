//! What goes wrong while a kernel runs.

use std::fmt;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The file, as `file!()` gives it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1.
    pub column: u32,
}

impl SourceLocation {
    pub(crate) fn of(location: &std::panic::Location) -> Self {
        Self { file: location.file().into(), line: location.line(), column: location.column() }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A panic in a kernel. Where several threads panic, it is one of them.
///
/// What the kernel was writing holds valid values, and not necessarily right ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelPanic {
    /// The kernel.
    pub kernel: &'static str,
    /// Where it panicked.
    pub location: SourceLocation,
    /// The thread's block. Where a grid takes several launches, a GPU counts within that launch.
    pub block: [usize; 3],
    /// The thread's place in that block. In a wide entry a thread takes several items, and on the
    /// checking device always one.
    pub thread: [usize; 3],
    /// The panic's message. A GPU gives it only if it is a literal, or a failed bounds check.
    pub message: String,
    /// The index and the length, if a bounds check failed.
    pub out_of_bounds: Option<(usize, usize)>,
}

impl fmt::Display for KernelPanic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, location, block: [bx, by, bz], thread: [x, y, z], message, .. } = self;
        write!(
            f,
            "kernel `{kernel}` panicked at {location}, in block ({bx}, {by}, {bz}), thread ({x}, {y}, {z}):\n  {message}"
        )
    }
}

/// A mistake in how a kernel's threads work together, which a GPU would answer with wrong
/// results or a hang.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hazard {
    /// The kernel.
    pub kernel: &'static str,
    /// Which mistake.
    pub kind: HazardKind,
    /// Where one thread was.
    pub location: SourceLocation,
    /// Where another was, if two places are involved.
    pub other_location: Option<SourceLocation>,
    pub(crate) detail: String,
}

/// The kinds of [`Hazard`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HazardKind {
    /// A barrier or warp operation that not all its threads reach.
    Divergence,
    /// Two threads use one slot, at least one writes, and no barrier lies between.
    Race,
    /// Shared memory is read before anything has written it.
    UnwrittenRead,
    /// Threads wait for something that no thread is going to do.
    EndlessWait,
    /// Shared memory is used before the copy into it has been waited for.
    NotArrived,
    /// A tile is written while a product or a store may still be reading it.
    InUse,
    /// All of a cluster's threads wait for each other, in a pipeline or a warpgroup.
    Deadlock,
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, help) = match self.kind {
            HazardKind::Divergence => (
                "has a barrier that not all threads reach",
                "move it out of the branch or loop, and do not return ahead of it",
            ),
            HazardKind::Race => (
                "has a race",
                "give each thread a slot of its own, use atomics, or within a block put `block.sync()` between the two",
            ),
            HazardKind::UnwrittenRead => {
                ("reads unwritten shared memory", "write it first, then call `block.sync()`")
            }
            HazardKind::EndlessWait => (
                "waits without end",
                "wait only on this block or one that has started, and reach `grid.sync()` in every block",
            ),
            HazardKind::NotArrived => (
                "uses shared memory before its copy has arrived",
                "call `commit_copies`, `wait_for_copies` and `sync` first, or take the tile from a pipeline's `wait`",
            ),
            HazardKind::InUse => (
                "overwrites a tile that is in use",
                "`wait` for each product before its stage is dropped, and call `wait_for_stores` before a stored tile is written again",
            ),
            HazardKind::Deadlock => (
                "has a deadlock",
                "have every consumer take and drop each stage that is filled, and all blocks of a cluster fill as many",
            ),
        };
        write!(
            f,
            "kernel `{}` {what} at {}:\n  {}\n  help: {help}",
            self.kernel, self.location, self.detail
        )
    }
}

pub(super) fn lost_context(
    f: &mut fmt::Formatter<'_>,
    device: &str,
    fault: &str,
    suspects: &[&str],
) -> fmt::Result {
    write!(
        f,
        "the context of {device} is lost, and stays so until this process ends: {fault}\n  "
    )?;
    match suspects {
        [] => f.write_str(
            "no kernel of this `Device` was in flight, so other code that uses the GPU caused it",
        ),
        [only] => write!(
            f,
            "the launch in flight was of `{only}`\n  help: check its `unsafe` code, under `compute-sanitizer` if need be"
        ),
        _ => write!(
            f,
            "launches that may have caused it: `{}`\n  help: set WARPFIT_BLOCKING=1 to find out which",
            suspects.join("`, `")
        ),
    }
}
