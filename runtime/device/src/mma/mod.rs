//! Matrix products on the tensor cores, in tiles that a warp's lanes hold together.
//!
//! A kernel that uses them needs `targets(sm_80)` or newer, and sm_89 for 8-bit floats. All 32 lanes
//! must make each call that takes a [`Warp`](crate::Warp) together. The CPU device gives the same
//! results, but for the rounding of the sums.
//!
//! A factor is loaded from 16 rows of 32 bytes in shared memory, so it is 16 halves deep, 8 `f32`s or
//! 32 bytes. Each row is two [`Octet`]s or [`Packet`]s. They may lie anywhere: to `load`, lane `n` passes half
//! `n / 16` of row `n % 16`. The sums are always 16 by 16.
//!
//! A load is one instruction, and a product of two tiles is two.
//!
//! ```
//! # use warpfit::{F16, mma::{Left, Octet, Right, Sums}, prelude::*};
//! /// Each array is a tile: the left halves of its 16 rows, and then the right halves.
//! type Near<'a> = Shared<'a, [Octet<F16>; 32]>;
//!
//! fn multiply(warp: Warp, a: Near, b: Near, c: Scatter2<f32>) {
//!     let (left, right) = (Left::load(warp, &a[warp.lane()]), Right::load(warp, &b[warp.lane()]));
//!     let mut sums = Sums::default();
//!     sums.add_product(warp, left, right);
//!     for (place, pair) in sums.pairs(warp) {
//!         c.set_run(place, pair);
//!     }
//! }
//! ```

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
