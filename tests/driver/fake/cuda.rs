//! The driver. Each function declares its parameters only as far as the last that it reads.

use crate::{Room, Text, give, memory};
use std::cell::Cell;
use std::ffi::{CString, c_char};
use std::fs::File;
use std::os::fd::IntoRawFd;

const INVALID_VALUE: u32 = 1;
const OUT_OF_MEMORY: u32 = 2;
const INVALID_PTX: u32 = 218;
const NOT_FOUND: u32 = 500;
const ALREADY_ENABLED: u32 = 704;
const NOT_SUPPORTED: u32 = 801;

/// That of GPU 0.
const UUID: u128 = 0x0123abcd_0001_0002_0003_00000000ff00;
const CONTEXT_BYTES: usize = 300 << 20;
const MULTIPROCESSORS: usize = 16;
const THREADS_PER_MULTIPROCESSOR: usize = 2048;

thread_local! {
    /// A context's handle is one more than its GPU's number.
    static CONTEXT: Cell<usize> = const { Cell::new(0) };
}

fn gpu() -> usize {
    CONTEXT.get().checked_sub(1).expect("a call was made with no context")
}

fn leak(text: String) -> *const c_char {
    CString::new(text).unwrap().into_raw()
}

// Starting, and asking about GPUs.
functions! { state;
    fn cuInit() { 0 }
    fn cuDriverGetVersion(out: &mut u32) { give(out, state.cues["version"] as u32) }
    fn cuGetErrorName(code: u32, out: &mut *const c_char) { give(out, leak(format!("FAKE_{code}"))) }
    fn cuGetErrorString(_: u32, out: &mut *const c_char) { give(out, leak("it failed on cue".into())) }
    fn cuDeviceGetCount(out: &mut u32) { give(out, state.cues["gpus"] as u32) }
    fn cuDeviceGet(out: &mut u32, gpu: u32) { give(out, gpu) }
    fn cuDeviceGetName(out: Room, size: u32, gpu: u32) { out.write(size as usize, &format!("Fake {gpu}")) }
    fn cuDeviceGetUuid_v2(out: &mut [u8; 16], gpu: u32) { give(out, (UUID + u128::from(gpu)).to_be_bytes()) }
    fn cuDeviceTotalMem_v2(out: &mut usize) { give(out, state.total()) }
    fn cuDeviceGetAttribute(out: &mut u32, attribute: u32) {
        // By their numbers in `CUdevice_attribute`.
        let value = match attribute {
            8 | 81 | 97 => 48 << 10,
            12 => 64 << 10,
            16 => MULTIPROCESSORS,
            39 => THREADS_PER_MULTIPROCESSOR,
            75 => state.cues["capability"] / 10,
            76 => state.cues["capability"] % 10,
            89 => state.cues["shares_pages"],
            106 => 32,
            _ => 0,
        };
        give(out, value as u32)
    }
    fn cuDevicePrimaryCtxRetain(out: &mut usize, gpu: u32) {
        let fits = state.total() - state.held(gpu as usize) >= CONTEXT_BYTES;
        if fits { give(out, gpu as usize + 1) } else { OUT_OF_MEMORY }
    }
    fn cuDevicePrimaryCtxRelease_v2() { 0 }
    fn cuCtxGetCurrent(out: &mut usize) { give(out, CONTEXT.get()) }
    fn cuCtxSetCurrent(context: usize) { CONTEXT.set(context); 0 }
    fn cuCtxSynchronize() { 0 }
    fn cuDeviceCanAccessPeer(out: &mut u32) { give(out, state.cues["peers"] as u32) }
    fn cuCtxEnablePeerAccess() { if state.calls["cuCtxEnablePeerAccess"] > 1 { ALREADY_ENABLED } else { 0 } }
}

// Memory.
functions! { state;
    fn cuMemGetInfo_v2(free: &mut usize, total: &mut usize) {
        (*free, *total) = (state.free(gpu()), state.total());
        0
    }
    fn cuMemAlloc_v2(out: &mut usize, bytes: usize) {
        let free = state.free(gpu());
        state.memory[gpu()].allocate(bytes, free).map_or(OUT_OF_MEMORY, |start| give(out, start))
    }
    fn cuMemFree_v2(start: usize) { state.memory[gpu()].release(start); 0 }
    fn cuMemHostAlloc(out: &mut *mut u128, bytes: usize) {
        give(out, vec![0; bytes.div_ceil(16)].leak().as_mut_ptr())
    }
    fn cuMemHostGetDevicePointer_v2(out: &mut usize, host: usize) { give(out, host) }
    fn cuMemFreeHost() { 0 }
    fn cuMemsetD8Async() { 0 }
    fn cuMemsetD32Async(to: usize, word: u32) { state.words.insert(to, word); 0 }
    fn cuMemcpyAsync(to: usize, from: usize, bytes: usize) {
        if state.calls["cuMemcpyAsync"] == state.cues["failing_copy"] {
            return INVALID_VALUE;
        }
        let (mut word, len) = (state.words.get(&from).copied().unwrap_or(0), bytes.min(4));
        // SAFETY: the caller has that many bytes at an address of the host's.
        unsafe {
            if from >= memory::END {
                (&raw mut word).cast::<u8>().copy_from(from as *const u8, len);
            }
            match to {
                ..memory::END => drop(state.words.insert(to, word)),
                _ => (to as *mut u8).copy_from((&raw const word).cast(), len),
            }
        }
        0
    }
}

// Memory that processes share.
functions! { state;
    fn cuMemGetAllocationGranularity(out: &mut usize) { give(out, 2 << 20) }
    fn cuMemCreate(_: usize, bytes: usize) { if bytes > state.free(gpu()) { OUT_OF_MEMORY } else { 0 } }
    fn cuMemExportToShareableHandle(out: &mut i32) { give(out, File::open("/dev/null").unwrap().into_raw_fd()) }
    fn cuMemImportFromShareableHandle() { 0 }
    fn cuMemAddressReserve(out: &mut usize) { give(out, memory::END / 2) }
    fn cuMemMap() { 0 }
    fn cuMemSetAccess() { 0 }
    fn cuMemUnmap() { 0 }
    fn cuMemAddressFree() { 0 }
    fn cuMemRelease() { 0 }
}

// Streams, events and graphs.
functions! { state;
    fn cuStreamCreate(out: &mut usize) { give(out, 16 * state.calls["cuStreamCreate"]) }
    fn cuStreamDestroy_v2() { 0 }
    fn cuStreamSynchronize() { state.fault = state.pending_fault; state.fault.unwrap_or(0) }
    fn cuStreamWaitEvent() { 0 }
    fn cuThreadExchangeStreamCaptureMode() { 0 }
    fn cuStreamGetCaptureInfo_v2(_: usize, status: &mut u32) { give(status, 0) }
    fn cuStreamBeginCapture_v2() { NOT_SUPPORTED }
    fn cuEventCreate(out: &mut usize) { give(out, 16 * state.calls["cuEventCreate"]) }
    fn cuEventRecord() { 0 }
    fn cuEventSynchronize() { state.fault = state.pending_fault; state.fault.unwrap_or(0) }
    fn cuEventDestroy_v2() { 0 }
    fn cuEventElapsedTime() { NOT_SUPPORTED }
    fn cuGraphAddKernelNode() { NOT_SUPPORTED }
    fn cuGraphExecKernelNodeSetParams() { NOT_SUPPORTED }
    fn cuGraphKernelNodeSetAttribute() { NOT_SUPPORTED }
}

// Kernels. A function's handle is its name.
functions! { state;
    fn cuModuleLoadDataEx(out: &mut usize, _: Text, _: u32, options: &[u32; 2], values: &[Room; 2]) {
        // `CU_JIT_ERROR_LOG_BUFFER`, and its size.
        assert_eq!(*options, [5, 6]);
        if state.cues["jit_fails"] != 0 {
            values[0].write(values[1].0.addr(), "ptxas error: line 7: unknown instruction");
            INVALID_PTX
        } else if state.free(gpu()) == 0 {
            OUT_OF_MEMORY
        } else {
            give(out, 1)
        }
    }
    fn cuModuleUnload() { 0 }
    fn cuModuleGetGlobal_v2() { NOT_FOUND }
    fn cuModuleGetFunction(out: &mut *const c_char, _: usize, name: Text) {
        give(out, leak(name.read().trim_end_matches("_wide").into()))
    }
    fn cuFuncGetAttribute(out: &mut u32, attribute: u32) {
        // By their numbers in `CUfunction_attribute`.
        match attribute {
            0 => give(out, 1024),
            1 => give(out, 0),
            3 => give(out, state.cues["local_bytes"] as u32),
            4 => give(out, 32),
            _ => INVALID_VALUE,
        }
    }
    fn cuFuncSetAttribute() { 0 }
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(out: &mut u32, _: usize, threads: u32) {
        give(out, (THREADS_PER_MULTIPROCESSOR as u32 / threads).min(32))
    }
    fn cuLaunchKernel(function: Text) {
        let fault = state.failure(&format!("fault_in_{}", function.read()));
        state.pending_fault = state.pending_fault.or(fault);
        let local = state.cues["local_bytes"] * MULTIPROCESSORS * THREADS_PER_MULTIPROCESSOR;
        if local > state.free(gpu()) { OUT_OF_MEMORY } else { 0 }
    }
}
