//! The devices and streams that tensors have led to. Each is opened or adopted once.

use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, StreamArg};
use pyo3::{PyResult, Python};
use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use warpfit::{Device, Error, Result, Stream};

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD: usize = 2;

/// A GPU's number, or `None` for the CPU.
pub(crate) type Place = Option<usize>;

#[derive(Default)]
struct Known {
    devices: HashMap<Place, Device>,
    /// By their handles. The per-thread one is another stream on each thread.
    streams: HashMap<(Place, usize, Option<ThreadId>), Stream>,
}

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Known {
    fn device(&mut self, place: Place) -> Result<Device> {
        if let Some(device) = self.devices.get(&place) {
            return Ok(device.clone());
        }
        let device = place.map_or_else(Device::cpu, Device::cuda)?;
        Ok(self.devices.entry(place).or_insert(device).clone())
    }
}

pub(crate) fn place_of(device: DLDevice) -> Result<Place> {
    match device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(None),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Ok(Some(device.device_id as usize)),
        other => Err(Error::unsupported(format!(
            "Warpfit runs on the CPU and on NVIDIA's GPUs, and this tensor is on DLPack's device type {}",
            other.0
        ))),
    }
}

/// # Safety
///
/// On a GPU, `handle` is one of its streams, and is never destroyed.
pub(crate) unsafe fn adopted(device: DLDevice, handle: *mut c_void) -> Result<Stream> {
    let (place, mut known) = (place_of(device)?, known());
    let key = (place, handle.addr(), (handle.addr() == PER_THREAD).then(|| thread::current().id()));
    if let Some(stream) = known.streams.get(&key) {
        return Ok(stream.clone());
    }
    let device = known.device(place)?;
    let stream = match place {
        // SAFETY: by this function's contract. Both libraries use the GPU's primary context.
        Some(_) => device.adopt_stream(unsafe {
            device.cuda_stream()?.context().wrap_borrowed_stream(handle.cast())
        })?,
        None => Stream::clone(&device),
    };
    Ok(known.streams.entry(key).or_insert(stream).clone())
}

pub(crate) fn wait_for_all() -> Result<()> {
    let devices = Vec::from_iter(known().devices.values().cloned());
    devices.iter().try_for_each(Device::sync)
}

/// A device's default stream, which a library is asked to make its tensors ready on.
pub(crate) struct OwnStream {
    pub stream: Stream,
    /// `None` on the CPU.
    handle: Option<*mut c_void>,
}

impl OwnStream {
    pub(crate) fn on(device: DLDevice) -> Result<Self> {
        let device = known().device(place_of(device)?)?;
        let handle = device
            .is_gpu()
            .then(|| device.cuda_stream())
            .transpose()?
            .map(|stream| stream.cu_stream().cast());
        Ok(Self { stream: Stream::clone(&device), handle })
    }
}

// SAFETY: the handle is that of `stream`, which is alive, and it is asked for only for that device.
unsafe impl DlpackStream for OwnStream {
    fn as_python_arg(&self, _: Python, _: DLDevice) -> PyResult<StreamArg> {
        Ok(self.handle.map_or_else(stream::none, stream::cuda))
    }
}
