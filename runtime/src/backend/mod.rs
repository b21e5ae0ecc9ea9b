//! What a device can do, in addresses, queues and packed bytes.
//!
//! A back end knows nothing of buffers, launches or graphs as users see them. `cuda` and `cpu`
//! implement these traits, and `compared` wraps the one to check it against the other.

pub(crate) mod compared;
pub(crate) mod cpu;
pub(crate) mod cuda;
#[cfg(test)]
pub(crate) mod fake;
pub(crate) mod host_memory;
mod process;
mod profile;
#[cfg(target_os = "linux")]
pub(crate) mod shareable;
mod step;
mod strided_copy;
mod texture;
mod traits;
mod walk;

pub(crate) use process::Process;
pub(crate) use profile::Profile;
#[cfg(target_os = "linux")]
pub(crate) use shareable::Shareable;
pub(crate) use step::{ALIGNMENT, Function, Launch, Side, Start, Step};
pub(crate) use strided_copy::StridedCopy;
pub(crate) use texture::TextureLayout;
pub(crate) use traits::{Backend, Marker, Portable, Queue, Replay};
