//! What never changes about a device.

use crate::plan::GpuModel;

#[derive(Clone)]
pub(crate) struct Profile {
    /// As messages give it.
    pub name: String,
    /// The same for all devices that run at the same speed.
    pub model: String,
    pub limits: GpuModel,
    pub is_gpu: bool,
    /// The newest version of PTX that it reads, such as 78.
    pub newest_ptx: u32,
    /// Whether a kernel's compute capability makes no difference.
    pub runs_any_target: bool,
    /// Whether it can run wide entries. The checker cannot: it names an item by its thread.
    pub runs_wide_entries: bool,
    /// Whether it checks each launch by running it a second time. It is then no use to time one.
    pub is_comparing: bool,
}
