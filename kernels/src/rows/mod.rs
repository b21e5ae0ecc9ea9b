//! Norms and softmax along rows. A team of threads takes each row, and is as large as that needs.

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod api;
mod kernel;
mod team;

/// The neighbours that a thread moves at a time.
const RUN: usize = 4;
/// The runs that a thread holds at once: all from one wide row, or from several narrow ones.
const MOST_RUNS: usize = 4;
/// A softmax is quickest where a thread holds this many bytes.
const SOFTMAX_BYTES: usize = 32;
/// The widest row that counts as narrow.
const NARROW: usize = 32 * RUN;
/// Small teams share a block of this many threads.
const SMALLEST_BLOCK: usize = 128;
/// Beyond this, threads take several turns along their row.
const LARGEST_TEAM: usize = 512;
