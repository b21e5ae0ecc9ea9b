//! Matrix products on the tensor cores, in tiles that a warp's lanes hold together.
//!
//! A kernel that uses them needs `targets(sm_80)` or newer, and sm_89 for 8-bit floats. All 32 lanes
//! must make each call that takes a [`Warp`](crate::Warp) together. The CPU device gives the same
//! results, but for the rounding of the sums.
//!
//! A factor is loaded from 16 rows of 32 bytes in shared memory, so it is 16 halves deep, 8 `f32`s or
//! 32 bytes. Each row is two [`Octet`]s or [`Packet`]s. They may lie anywhere: to `load`, lane `n` passes half
//! `n / 16` of row `n % 16`. The sums are always 16 by 16.

mod element;
mod factor;
mod rows;
mod sums;

#[cfg(target_arch = "nvptx64")]
pub(crate) use element::sealed::Element;
pub(crate) use element::sealed::Format;
pub use element::{Half, Octet, Packet};
pub use factor::{Left, Right};
pub use rows::Rows;
pub use sums::{IntSums, Sums};
