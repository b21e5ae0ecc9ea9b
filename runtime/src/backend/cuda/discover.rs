//! What can be learnt of a GPU before it is opened.

use super::driver::{Driver, check};
use super::nvml;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::plan::GpuModel;
use cudarc::driver::sys::{self, CUdevice_attribute::*};
use std::ffi::CStr;

const ASKING: &str = "ask the NVIDIA driver about its GPUs";

/// One of the machine's GPUs, from [`Device::list`](crate::Device::list).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// Its number, for [`Device::cuda`](crate::Device::cuda).
    pub ordinal: usize,
    /// The card's name.
    pub name: String,
    /// The compute capability, such as 90.
    pub capability: u32,
    /// All its memory.
    pub total_bytes: u64,
    /// Its free memory. Zero if it is too full to be asked.
    pub free_bytes: u64,
}

pub(super) struct Card {
    pub device: sys::CUdevice,
    pub name: String,
    total_bytes: u64,
}

pub(crate) fn list() -> Result<Vec<GpuInfo>> {
    let describe = |ordinal| {
        let card = Card::get(ordinal)?;
        // NVML needs no context, which would itself take memory.
        let by_context =
            || super::Gpu::open(ordinal).and_then(|gpu| gpu.memory()).map_or(0, |(free, _)| free);
        let free_bytes = card.usage().map_or_else(by_context, |usage| usage.free);
        Ok(GpuInfo {
            ordinal,
            capability: card.capability()?,
            name: card.name,
            total_bytes: card.total_bytes,
            free_bytes,
        })
    };
    (0..count()?).map(describe).collect()
}

fn count() -> Result<usize> {
    Driver::get()?;
    let mut count = 0;
    // SAFETY: the driver has started, and writes one number.
    check(unsafe { sys::cuDeviceGetCount(&mut count) }, ASKING)?;
    if count > 0 { Ok(count as usize) } else { Err(Error::NoDevice) }
}

impl Card {
    pub(super) fn get(ordinal: usize) -> Result<Self> {
        let count = count()?;
        if ordinal >= count {
            return Err(Error::BadOrdinal { ordinal, count });
        }
        let (mut device, mut name, mut total) = (0, [0u8; 256], 0);
        // SAFETY: each writes one value, or text of at most the length that it is given.
        unsafe {
            check(sys::cuDeviceGet(&mut device, ordinal as i32), ASKING)?;
            check(
                sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device),
                ASKING,
            )?;
            check(sys::cuDeviceTotalMem_v2(&mut total, device), ASKING)?;
        }
        Ok(Self {
            device,
            name: up_to_zero(&name).to_string_lossy().into_owned(),
            total_bytes: total as u64,
        })
    }

    fn attribute(&self, attribute: sys::CUdevice_attribute) -> Result<usize> {
        let mut value = 0;
        // SAFETY: it writes one number.
        check(unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, self.device) }, ASKING)
            .map(|()| value as usize)
    }

    fn capability(&self) -> Result<u32> {
        let major = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok((major * 10 + self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32)
    }

    /// The driver's figures. Only the units of allocation, which it does not give, are the model's.
    pub(super) fn limits(&self) -> Result<GpuModel> {
        let mut limits = GpuModel::near(self.capability()?);
        limits.multiprocessors = self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        limits.threads_per_multiprocessor =
            self.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        limits.blocks_per_multiprocessor =
            self.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?;
        limits.registers_per_block = self.attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?;
        limits.shared_per_multiprocessor =
            self.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?;
        limits.reserved_shared =
            self.attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)?;
        let without_opting_in = self.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
        limits.shared_per_block = self
            .attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(without_opting_in);
        Ok(limits)
    }

    /// NVML's numbers ignore `CUDA_VISIBLE_DEVICES`, and the slices of a card share a bus address. So
    /// it is asked by UUID.
    fn usage(&self) -> Option<nvml::Usage> {
        nvml::usage(self.uuid().ok()?)
    }

    pub(super) fn uuid(&self) -> Result<[u8; 16]> {
        let mut uuid = [0; 16];
        // SAFETY: it writes 16 bytes.
        check(unsafe { (Driver::get()?.uuid)(&mut uuid, self.device) }, ASKING).map(|()| uuid)
    }

    /// Whether the host may use unified memory while kernels run. On Windows it may not.
    pub(super) fn shares_pages_with_host(&self) -> Result<bool> {
        Ok(self.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0)
    }

    pub(super) fn no_memory_for_context(&self, device: &str) -> Error {
        let (free, holders) = self.usage().map(|usage| (usage.free, usage.holders)).unzip();
        Error::NoMemoryForContext {
            device: device.into(),
            free,
            total: self.total_bytes,
            holders: holders.unwrap_or_default(),
        }
    }
}

pub(super) fn up_to_zero(bytes: &[u8]) -> &CStr {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default()
}
