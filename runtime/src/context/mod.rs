//! One device's state, which all the handles to it share.
//!
//! A [`Context`] has one lock, around its [`State`]. That joins five parts, each with an invariant of its
//! own: `order`, `pool`, `holds`, `modules` and `faults`. `allocation` has those of its methods that concern memory.

mod allocation;
mod chain;
mod device;
mod faults;
mod holds;
mod modules;
mod order;
mod pages;
mod pool;
mod state;
mod stream;

pub(crate) use chain::Chain;
pub(crate) use device::Context;
pub(crate) use modules::never_fits;
pub(crate) use order::{Access, StreamId};
pub use pool::MemoryStats;
pub(crate) use pool::{BlockId, IMPORTED};
pub(crate) use state::State;
pub(crate) use stream::RawStream;
