//! The types that a program holds. Each has all its methods in its own file, and they call the layers below.
//!
//! These types name each other, as a buffer names its device and a device makes buffers. That is why
//! they are one layer.

#[cfg(feature = "ndarray")]
mod arrays;
mod buffer;
mod device;
mod event;
mod explainer;
mod graph;
#[cfg(target_os = "linux")]
mod ipc;
mod overridden;
mod stream;
mod target;

pub use buffer::Buffer;
pub use device::Device;
pub use event::{Completion, Event};
pub use explainer::Explainer;
pub use graph::{Graph, Recorder, start_in_order};
#[cfg(target_os = "linux")]
pub use ipc::IpcBuffer;
pub use overridden::{Overridden, TargetOfUnsafe, launch_fastest, launch_unsafe};
pub use stream::Stream;
pub use target::{Target, launch};
