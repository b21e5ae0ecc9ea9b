//! The CPU device's side of the crate. The runtime supplies the scheduling and the checking.

pub(crate) mod clock;
pub(crate) mod convert;
pub(crate) mod describe;
mod format;
pub(crate) mod memory;
mod peers;
pub(crate) mod pipeline;
pub(crate) mod scoped;
mod tensor;
pub(crate) mod texture;
mod warpgroup;
mod work;

pub(crate) use peers::Peers;

use std::cell::Cell;

pub(crate) mod exported {
    pub use super::describe::{Debugger, Describe, Describer, Description, Precision};
    pub use super::format::format_lines;
    pub use super::memory::{Access, Event, Observer, Queue, observed};
    pub use super::muted;
    pub use super::peers::{Lanes, Peers, SCRATCH_BYTES, Scheduler, WarpCall};
    pub use super::pipeline::BOARD_BYTES;
    pub use super::work::{Arguments, Work};
}

/// Hands a line's encoder the place for its `len` bytes, then prints them.
pub(crate) fn print(len: usize, encode: impl FnOnce(*mut u8)) {
    let mut line = vec![0; len];
    encode(line.as_mut_ptr());
    if !IS_MUTED.get() {
        print!("{}", format::format_lines(&line));
    }
}

thread_local! {
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and drops what kernels print on this thread meanwhile.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let was_muted = IS_MUTED.replace(true);
    let result = work();
    IS_MUTED.set(was_muted);
    result
}
