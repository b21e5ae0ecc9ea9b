//! Who holds a GPU's memory, from NVIDIA's management library where it is installed.

use super::library::Library;
use crate::error::MemoryHolder;
use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;

const SUCCESS: c_int = 0;
const MOST_PROCESSES: usize = 256;

pub(super) struct Usage {
    pub free: u64,
    /// The largest first.
    pub holders: Vec<MemoryHolder>,
}

/// `nvmlProcessInfo_v2_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct ProcessInfo {
    pid: u32,
    bytes: u64,
    instances: [u32; 2],
}

type ListProcesses = unsafe extern "C" fn(*mut c_void, *mut u32, *mut ProcessInfo) -> c_int;

/// Of the card, or the MIG slice, with this UUID.
pub(super) fn usage(uuid: [u8; 16]) -> Option<Usage> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    let library = (*LIBRARY.get_or_init(|| {
        Library::open(if cfg!(windows) { "nvml.dll" } else { "libnvidia-ml.so.1" })
    }))?;
    let (mut device, mut total_free_used) = (std::ptr::null_mut(), [0u64; 3]);
    let mut holders: Vec<MemoryHolder> = Vec::new();
    // SAFETY: each type is the function's in `nvml.h`, and each output has the room that it needs.
    unsafe {
        let start: unsafe extern "C" fn() -> c_int = library.function(c"nvmlInit_v2")?;
        let stop: unsafe extern "C" fn() -> c_int = library.function(c"nvmlShutdown")?;
        let find: unsafe extern "C" fn(*const c_char, *mut *mut c_void) -> c_int =
            library.function(c"nvmlDeviceGetHandleByUUID")?;
        let memory: unsafe extern "C" fn(*mut c_void, *mut [u64; 3]) -> c_int =
            library.function(c"nvmlDeviceGetMemoryInfo")?;
        (start() == SUCCESS).then_some(())?;
        let is_found = ["GPU", "MIG"]
            .into_iter()
            .any(|kind| find(name(kind, uuid).as_ptr().cast(), &mut device) == SUCCESS)
            && memory(device, &mut total_free_used) == SUCCESS;
        for name in [
            c"nvmlDeviceGetComputeRunningProcesses_v2",
            c"nvmlDeviceGetGraphicsRunningProcesses_v2",
        ] {
            let (mut processes, mut count) =
                ([ProcessInfo::default(); MOST_PROCESSES], MOST_PROCESSES as u32);
            if is_found
                && library
                    .function::<ListProcesses>(name)
                    .is_some_and(|list| list(device, &mut count, processes.as_mut_ptr()) == SUCCESS)
            {
                holders.extend(processes.iter().take(count as usize).map(holder));
            }
        }
        stop();
        is_found.then_some(())?;
    }
    holders.sort_by_key(|holder| (std::cmp::Reverse(holder.bytes), holder.pid));
    holders.dedup();
    Some(Usage { free: total_free_used[1], holders })
}

/// A UUID as NVML spells it, with a zero at the end.
fn name(kind: &str, uuid: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(uuid));
    format!(
        "{kind}-{}-{}-{}-{}-{}\0",
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..]
    )
}

fn holder(process: &ProcessInfo) -> MemoryHolder {
    let name = std::fs::read_to_string(format!("/proc/{}/comm", process.pid))
        .ok()
        .map(|name| name.trim_end().to_owned());
    MemoryHolder {
        pid: process.pid,
        name,
        bytes: Some(process.bytes).filter(|&bytes| bytes != u64::MAX),
    }
}
