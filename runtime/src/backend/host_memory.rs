//! The host's own memory, which the CPU device and pinned buffers come out of.

use super::ALIGNMENT;
use std::alloc::Layout;
use std::ptr::with_exposed_provenance_mut as pointer;

/// Available and total bytes.
pub(crate) fn available_and_total() -> (u64, u64) {
    let text = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let field = |name| {
        text.lines().find_map(|line| {
            line.strip_prefix(name)?.trim_end_matches("kB").trim().parse::<u64>().ok()
        })
    };
    ["MemAvailable:", "MemTotal:"]
        .map(|name| field(name).map_or(isize::MAX as u64 / 2, |kibibytes| kibibytes << 10))
        .into()
}

pub(crate) fn total() -> u64 {
    static TOTAL: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
    *TOTAL.get_or_init(|| available_and_total().1)
}

pub(crate) fn allocate(bytes: usize) -> Option<u64> {
    // The system would grant more than it has, and end the process when that is touched.
    const WORTH_ASKING: usize = 64 << 20;
    let layout = Layout::from_size_align(bytes, ALIGNMENT)
        .ok()
        .filter(|_| bytes > 0)
        .filter(|_| bytes < WORTH_ASKING || bytes as u64 <= available_and_total().0)?;
    // SAFETY: the layout has at least one byte.
    Some(unsafe { std::alloc::alloc(layout) }.expose_provenance() as u64)
        .filter(|&address| address != 0)
}

/// # Safety
///
/// The block came from `allocate(bytes)`, and is not used again.
pub(crate) unsafe fn free(address: u64, bytes: usize) {
    // SAFETY: by this function's contract.
    unsafe {
        std::alloc::dealloc(
            pointer(address as usize),
            Layout::from_size_align_unchecked(bytes, ALIGNMENT),
        )
    }
}
