//! The management library. A GPU's handle is its number.

use crate::{Text, give};

#[repr(C)]
struct Process {
    pid: u32,
    bytes: usize,
    instances: [u32; 2],
}

const NOT_FOUND: u32 = 6;
/// Above the most that Linux gives out, so that it has no name.
const STRANGER: u32 = 5_000_000;

functions! { state;
    fn nvmlInit_v2() { 0 }
    fn nvmlShutdown() { 0 }
    fn nvmlDeviceGetHandleByUUID(uuid: Text, gpu: &mut usize) {
        let kind = if state.cues["sliced"] == 0 { "GPU" } else { "MIG" };
        let number = uuid.read().strip_prefix(&format!("{kind}-0123abcd-0001-0002-0003-00000000ff"));
        number.map_or(NOT_FOUND, |number| give(gpu, number.parse().unwrap()))
    }
    fn nvmlDeviceGetMemoryInfo(gpu: usize, out: &mut [usize; 3]) {
        give(out, [state.total(), state.free(gpu), state.total() - state.free(gpu)])
    }
    // A stranger holds a quarter, and is in both lists. This process holds the rest.
    fn nvmlDeviceGetComputeRunningProcesses_v2(gpu: usize, count: &mut u32, out: &mut [Process; 2]) {
        let quarter = state.held(gpu) / 4;
        *out = [process(STRANGER, quarter), process(std::process::id(), 3 * quarter)];
        give(count, 2)
    }
    fn nvmlDeviceGetGraphicsRunningProcesses_v2(gpu: usize, count: &mut u32, out: &mut Process) {
        *out = process(STRANGER, state.held(gpu) / 4);
        give(count, 1)
    }
}

fn process(pid: u32, bytes: usize) -> Process {
    Process { pid, bytes, instances: [0; 2] }
}
