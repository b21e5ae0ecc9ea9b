//! Hopper's pipelines: one thread has tiles copied into shared memory while others multiply them.
//!
//! A kernel takes [`Roles`], which splits its block into a [`Producer`] and consumer [`Warpgroup`]s.
//! The producer fills each stage of a [`Pipeline`] with [`Tile`]s from a [`Source2`]. The consumers
//! wait for a stage, multiply its tiles, and store their results to a [`Sink2`]. The manual's page on
//! tensor cores builds such a kernel step by step.
//!
//! It needs `targets(sm_90)` or newer, and `targets(sm_90a)` to multiply. The CPU device runs all of it.
//! A panic in any role ends the whole cluster, once the copies that are on their way have arrived.
//!
//! A wait for a stage costs one instruction if the stage is ready. A load costs the producer one instruction for every 8 KiB, and no other thread anything.
//!
//! ```
//! # use warpfit::{F16, mma::Sums, pipeline::*};
//! type Square = Tile<F16, 64, 64>;
//!
//! /// `c` gets the first 64 rows of `a` times the first 64 columns of `b`.
//! fn multiply(roles: Roles, [a, b]: [Source2<F16>; 2], c: Sink2<F16>, stages: Pipeline<[(Square, Square); 4]>, result: &Square) {
//!     let steps = a.shape()[0].div_ceil(64);
//!     roles.split(
//!         |mut producer| {
//!             for step in 0..steps {
//!                 let stage = stages.acquire(&mut producer);
//!                 stage.load(&stage.0, a, (64 * step, 0));
//!                 stage.load(&stage.1, b, (0, 64 * step));
//!             }
//!         },
//!         |group| {
//!             let mut sums = [Sums::default(); 4];
//!             for _ in 0..steps {
//!                 let stage = stages.wait(group);
//!                 sums = group.add_product(sums, &stage.0, &stage.1).wait();
//!             }
//!             result.set_sums(group, &sums);
//!             c.store(group, result, (0, 0));
//!         },
//!     );
//! }
//! ```

mod board;
mod bulk;
mod member;
mod product;
mod roles;
mod stages;
mod tile;

pub(crate) use board::{Barrier, Board};
#[cfg(target_arch = "nvptx64")]
pub(crate) use board::{Ledger, MOST_STAGES, Ring};
pub(crate) use bulk::Bulk;
pub use bulk::{Sink2, Sink3, Source2, Source3};
pub use product::{Factor, Pending};
pub(crate) use product::{LeftStep, Operand};
pub use roles::{Producer, Roles, Warpgroup};
pub use stages::{Filled, Filling, Pipeline};
pub use tile::Tile;
pub(crate) use tile::{PIECE_BYTES, swizzled};

pub(crate) mod exported {
    pub use super::bulk::LONGEST_BULK_AXIS;
    pub use super::member::Member;
    pub use super::tile::{PIECE_ROW_BYTES, PIECE_ROWS};
}
