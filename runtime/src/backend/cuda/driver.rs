//! Starts the driver, and turns its codes into errors.
//!
//! cudarc panics if the library or a function is missing, so both are looked for here first.

use super::library::Library;
use crate::backend::Process;
use crate::error::{Error, Result};
use cudarc::driver::sys::{self, CUresult};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

/// The oldest driver that has every function which Warpfit calls.
const OLDEST: u32 = 11040;

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub(super) struct KernelNode {
    pub function: sys::CUfunction,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub parameters: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

/// `CUlaunchConfig`.
#[repr(C)]
pub(super) struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: sys::CUstream,
    pub attributes: *mut c_void,
    pub attribute_count: u32,
}

/// `CUgraphEdgeData`.
#[repr(C)]
pub(super) struct Edge {
    pub from_port: u8,
    pub to_port: u8,
    pub kind: u8,
    pub reserved: [u8; 5],
}

/// `cuGraphAddDependencies_v2`.
type AddEdges = unsafe extern "C" fn(
    sys::CUgraph,
    *const sys::CUgraphNode,
    *const sys::CUgraphNode,
    *const Edge,
    usize,
) -> CUresult;

/// The driver, and those of its functions that cudarc binds only under some of its features.
#[derive(Clone, Copy)]
pub(super) struct Driver {
    pub version: u32,
    process: Process,
    pub elapsed_time: unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult,
    pub add_kernel_node: unsafe extern "C" fn(
        *mut sys::CUgraphNode,
        sys::CUgraph,
        *const sys::CUgraphNode,
        usize,
        *const KernelNode,
    ) -> CUresult,
    pub set_kernel_node:
        unsafe extern "C" fn(sys::CUgraphExec, sys::CUgraphNode, *const KernelNode) -> CUresult,
    pub set_node_attribute:
        unsafe extern "C" fn(sys::CUgraphNode, c_int, *const [c_int; 16]) -> CUresult,
    pub uuid: unsafe extern "C" fn(*mut [u8; 16], sys::CUdevice) -> CUresult,
    pub capture_of: super::capture::Ask,
    pub begin_capture: unsafe extern "C" fn(sys::CUstream, sys::CUstreamCaptureMode) -> CUresult,
    pub prefetch:
        Option<unsafe extern "C" fn(u64, usize, sys::CUdevice, sys::CUstream) -> CUresult>,
    /// From CUDA 11.8 on.
    pub resident_clusters:
        Option<unsafe extern "C" fn(*mut c_int, sys::CUfunction, *const LaunchConfig) -> CUresult>,
    /// From CUDA 12.0 on, as is the PTX that uses a map.
    pub encode_map: Option<super::maps::Encode>,
    /// From CUDA 12.3 on.
    pub add_edges: Option<AddEdges>,
}

impl Driver {
    /// The driver, started. Only success is remembered.
    pub(super) fn get() -> Result<&'static Self> {
        static DRIVER: OnceLock<Driver> = OnceLock::new();
        let driver = match DRIVER.get() {
            Some(driver) => driver,
            None => Self::start().map(|driver| DRIVER.get_or_init(|| driver))?,
        };
        driver.process.check(|| "the NVIDIA driver".into()).map(|()| driver)
    }

    fn start() -> Result<Self> {
        let (library, version) = find_library()?;
        // SAFETY: each type is the function's in `cuda.h`.
        unsafe {
            let too_old = || Error::DriverTooOld { found: version, needed: OLDEST };
            let start: unsafe extern "C" fn(u32) -> CUresult =
                library.function(c"cuInit").ok_or_else(too_old)?;
            // First, since a driver's age does not matter on a machine with no GPU.
            match start(0) {
                CUresult::CUDA_ERROR_STUB_LIBRARY => return Err(Error::NoDriver),
                CUresult::CUDA_ERROR_NO_DEVICE => return Err(Error::NoDevice),
                _ if version < OLDEST => return Err(too_old()),
                code => check(code, "start the NVIDIA driver")?,
            }
            Ok(Self {
                version,
                process: Process::current(),
                elapsed_time: library.function(c"cuEventElapsedTime").ok_or_else(too_old)?,
                add_kernel_node: library.function(c"cuGraphAddKernelNode").ok_or_else(too_old)?,
                set_kernel_node: library
                    .function(c"cuGraphExecKernelNodeSetParams")
                    .ok_or_else(too_old)?,
                set_node_attribute: library
                    .function(c"cuGraphKernelNodeSetAttribute")
                    .ok_or_else(too_old)?,
                uuid: library.function(c"cuDeviceGetUuid_v2").ok_or_else(too_old)?,
                capture_of: library.function(c"cuStreamGetCaptureInfo_v2").ok_or_else(too_old)?,
                begin_capture: library.function(c"cuStreamBeginCapture_v2").ok_or_else(too_old)?,
                prefetch: library.function(c"cuMemPrefetchAsync"),
                resident_clusters: library.function(c"cuOccupancyMaxActiveClusters"),
                encode_map: library.function(c"cuTensorMapEncodeTiled"),
                add_edges: library.function(c"cuGraphAddDependencies_v2"),
            })
        }
    }

    /// The newest version of PTX that it reads, such as 78.
    pub(super) fn newest_ptx(&self) -> u32 {
        match (self.version / 1000, self.version % 1000 / 10) {
            (12, minor @ 6..) => 79 + minor,
            (major, minor) => (major - 4) * 10 + minor.min(9),
        }
    }
}

/// The library that cudarc is going to load, and its version.
fn find_library() -> Result<(Library, u32)> {
    let with_version = |library: Library| {
        let mut version = 0;
        // SAFETY: that is the function's type in `cuda.h`, and it may be called before `cuInit`.
        let code = unsafe {
            let get: unsafe extern "C" fn(*mut u32) -> u32 =
                library.function(c"cuDriverGetVersion")?;
            get(&mut version)
        };
        (code != CUresult::CUDA_ERROR_STUB_LIBRARY as u32).then_some((library, version))
    };
    // Once it is loaded, a stub answers to the versioned name too, so that name goes first.
    let versioned = Library::open(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" });
    match Library::open("libcuda.so").or(versioned).and_then(with_version) {
        Some(found) => Ok(found),
        None if versioned.and_then(with_version).is_some() => Err(Error::System {
            action: "start the NVIDIA driver".into(),
            cause: "the CUDA toolkit's stub of libcuda.so is found ahead of it\n  \
                    help: take the `stubs` folder out of LD_LIBRARY_PATH"
                .into(),
        }),
        None => Err(Error::NoDriver),
    }
}

/// For a call that is about no context.
pub(super) fn check(code: CUresult, action: &str) -> Result<()> {
    if code == CUresult::CUDA_SUCCESS {
        Ok(())
    } else {
        Err(Error::System { action: action.into(), cause: describe(code) })
    }
}

/// Whether every later call in the context is going to fail too.
pub(super) fn is_sticky(code: CUresult) -> bool {
    matches!(code as u32, 214 | 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911)
}

/// The driver's own words, with the remedy where that is known.
pub(super) fn describe(code: CUresult) -> String {
    let text = |get: unsafe fn(CUresult, *mut *const c_char) -> CUresult| {
        let mut text = std::ptr::null();
        // SAFETY: the driver is loaded, and gives a static C string or nothing.
        unsafe {
            (get(code, &mut text) == CUresult::CUDA_SUCCESS && !text.is_null())
                .then(|| CStr::from_ptr(text).to_string_lossy())
        }
    };
    let help = match code as u32 {
        2 => "\n  help: drop buffers, or see what else holds the GPU's memory",
        3 => {
            "\n  help: if this process was forked after CUDA had started, start it with `std::process::Command`"
        }
        46 => "\n  help: another process may have the GPU in exclusive mode; see `nvidia-smi`",
        803 => {
            "\n  help: the driver's library and kernel module differ in version; a reboot usually mends that"
        }
        804 => {
            "\n  help: a forward-compatible libcuda is in use, which this GPU does not support; take its \
             `compat` folder out of the library path, or update the driver"
        }
        _ => "",
    };
    let (description, name) = (text(sys::cuGetErrorString), text(sys::cuGetErrorName));
    format!(
        "{} ({}){help}",
        description.unwrap_or("the driver failed".into()),
        name.unwrap_or(format!("code {}", code as u32).into())
    )
}
