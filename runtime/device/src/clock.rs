//! Clocks, for timing a part of a kernel. To time a whole launch, use a stream's events.
//!
//! Only the difference between two readings means anything. A reading stays in order with the thread's own loads, stores and
//! barriers. Arithmetic whose result is used only later may be moved past it.
//!
//! ```
//! # use warpfit::{clock, prelude::*};
//! #[gpu_kernel]
//! fn time_barrier(block: ThreadBlock, cycles: Option<&mut u64>) {
//!     let start = clock::cycles();
//!     block.sync();
//!     let spent = clock::cycles() - start;
//!     if let Some(cycles) = cycles {
//!         *cycles = spent;
//!     }
//! }
//! ```

use crate::target::clock;

/// The cycle count of this thread's multiprocessor: CUDA's `clock64()`. Each block may see another count.
/// The CPU device counts a cycle for each nanosecond.
#[inline(always)]
pub fn cycles() -> u64 {
    clock::cycles()
}

/// A time that all of a device's threads share. It moves in steps, which on some GPUs are a microsecond long.
#[inline(always)]
pub fn nanoseconds() -> u64 {
    clock::nanoseconds()
}
