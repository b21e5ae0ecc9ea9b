//! Running out of memory.

use super::show::Bytes;
use std::fmt;

/// An allocation that does not fit, even after the cache has been released. Every existing buffer
/// is as it was.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutOfMemory {
    /// The device.
    pub device: String,
    /// The bytes asked for.
    pub requested: u64,
    /// Bytes in this device's buffers.
    pub live: u64,
    /// Bytes that the cache held, which were released before giving up.
    pub cached: u64,
    /// Bytes that the driver, or the system, has free.
    pub free: u64,
    /// The limit that was set, if that is what refused it.
    pub limit: Option<u64>,
    /// Whether enough bytes are unused, but lie in pages whose live buffers could not be moved together.
    pub is_fragmented: bool,
    pub(crate) stranded: u64,
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [requested, live, cached, free, stranded] =
            [self.requested, self.live, self.cached, self.free, self.stranded].map(Bytes);
        writeln!(f, "cannot allocate {requested} on {}:", self.device)?;
        writeln!(
            f,
            "  {live} are live, {cached} were cached and are released, and {free} are free"
        )?;
        match self.limit {
            Some(limit) => write!(f, "  the memory limit is {}\n  help: drop buffers, or raise it with `set_memory_limit`", Bytes(limit)),
            None if self.is_fragmented => write!(
                f,
                "  the cause is fragmentation: another {stranded} are unused in pages that live buffers partly fill\n  \
                 a small buffer cannot be moved once it has been lent or given to an `unsafe` kernel, or while a graph has it\n  \
                 help: hold many small arrays as views of one buffer, or allocate the large one first"
            ),
            None => f.write_str("  the cause is not fragmentation\n  help: drop buffers, work in batches, or see what else holds the memory"),
        }
    }
}

/// A process that holds some of a GPU's memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryHolder {
    /// Its number, which inside a container may be the host's for it.
    pub pid: u32,
    /// Its command's name, if that can be read.
    pub name: Option<String>,
    /// What it holds, if the driver says.
    pub bytes: Option<u64>,
}

pub(super) fn no_context(
    f: &mut fmt::Formatter<'_>,
    device: &str,
    free: Option<u64>,
    total: u64,
    holders: &[MemoryHolder],
) -> fmt::Result {
    writeln!(
        f,
        "cannot open {device}: it has too little free memory for a context, which takes a few hundred MiB"
    )?;
    match free {
        Some(free) => writeln!(f, "  {} of {} are free", Bytes(free), Bytes(total))?,
        None => writeln!(
            f,
            "  it has {} in all, and NVML is not there to say who holds them",
            Bytes(total)
        )?,
    }
    for MemoryHolder { pid, name, bytes } in holders {
        let name = name.as_ref().map_or_else(String::new, |name| format!(" ({name})"));
        writeln!(
            f,
            "  process {pid}{name} holds {}",
            bytes.map_or("some".into(), |bytes| Bytes(bytes).to_string())
        )?;
    }
    f.write_str(
        "  help: stop what holds the memory, or pick another GPU with `Device::most_free()`",
    )
}
