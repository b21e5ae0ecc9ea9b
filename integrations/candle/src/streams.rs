//! The stream of Warpfit's that stands for each of candle's devices.

use candle_core::{Device, Error, Result, bail};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use warpfit::Stream;

/// The stream on which [`apply`](crate::apply) launches for a device, on this thread. On a GPU it is candle's own.
///
/// Use it to make buffers that kernels keep, or to [wait](Stream::sync) and learn of a panic.
pub fn stream(device: &Device) -> Result<Stream> {
    match device {
        Device::Cpu => Ok(Stream::clone(&*opened(None)?)),
        #[cfg(feature = "cuda")]
        Device::Cuda(device) => adopted(device),
        _ => bail!(
            "Warpfit runs on candle's CPU device, and with the `cuda` feature on its CUDA devices"
        ),
    }
}

/// A GPU by its number, or else the CPU. Each is opened once, so that it loads each kernel once.
fn opened(gpu: Option<usize>) -> Result<warpfit::Device> {
    static OPENED: Mutex<BTreeMap<Option<usize>, warpfit::Device>> = Mutex::new(BTreeMap::new());
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(device) = opened.get(&gpu) {
        return Ok(device.clone());
    }
    let device =
        gpu.map_or_else(warpfit::Device::cpu, warpfit::Device::cuda).map_err(Error::wrap)?;
    Ok(opened.entry(gpu).or_insert(device).clone())
}

#[cfg(feature = "cuda")]
fn adopted(device: &candle_core::CudaDevice) -> Result<Stream> {
    use std::cell::RefCell;
    use std::collections::HashMap;
    thread_local! {
        /// candle's usual stream is the per-thread one.
        static ADOPTED: RefCell<HashMap<candle_core::cuda::DeviceId, Stream>> = RefCell::default();
    }
    ADOPTED.with_borrow_mut(|adopted| {
        if let Some(stream) = adopted.get(&device.id()) {
            return Ok(stream.clone());
        }
        let theirs = device.cuda_stream();
        let stream =
            opened(Some(theirs.context().ordinal()))?.adopt_stream(theirs).map_err(Error::wrap)?;
        Ok(adopted.entry(device.id()).or_insert(stream).clone())
    })
}
