//! What a launch would be, without making it.

use crate::error::show::{Count, Sizes};
use crate::plan::{Config, Limiter, Occupancy, Resources};
use std::fmt;

/// The launch that a call would make, from [`Stream::explain`](crate::Stream::explain).
#[derive(Clone)]
#[non_exhaustive]
pub struct Report {
    /// The kernel.
    pub kernel: &'static str,
    /// The device.
    pub device: String,
    /// Items along each axis.
    pub domain: [usize; 3],
    /// The block, grid and dynamic shared memory.
    pub config: Config,
    /// How many items a thread takes in the wide entry, if that is the one used.
    pub wide_items: Option<usize>,
    /// What the entry takes of the GPU. The plain CPU device does not know its registers.
    pub resources: Resources,
    /// How full it keeps a multiprocessor.
    pub occupancy: Occupancy,
    /// The PTX that a GPU like this device would load.
    pub ptx: &'static str,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, device, config, resources, occupancy, .. } = self;
        writeln!(f, "kernel `{kernel}` over {} items on {device}", Sizes(self.domain))?;
        write!(f, "  launch:    {} blocks of {} threads", Sizes(config.grid), Sizes(config.block))?;
        self.wide_items
            .map_or(Ok(()), |items| write!(f, ", wide entry with {items} items a thread"))?;
        match resources.registers {
            0 => writeln!(f, "\n  registers: not known without a GPU or ptxas")?,
            registers => writeln!(f, "\n  registers: {registers} a thread")?,
        }
        writeln!(
            f,
            "  local:     {} bytes a thread, {} of them spilled",
            Count(resources.local_bytes),
            Count(resources.spilled_bytes)
        )?;
        writeln!(
            f,
            "  shared:    {} bytes static, {} dynamic",
            Count(resources.static_shared_bytes),
            Count(config.shared_bytes)
        )?;
        let limiter = match occupancy.limiter {
            Limiter::Threads => "threads",
            Limiter::Blocks => "the number of blocks",
            Limiter::Registers => "registers",
            Limiter::SharedMemory => "shared memory",
        };
        write!(
            f,
            "  occupancy: {:.0}%, {} blocks a multiprocessor, limited by {limiter}",
            100.0 * occupancy.fraction,
            occupancy.blocks
        )
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
