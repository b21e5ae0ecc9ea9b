//! A GPU's memory as a file. The driver counts each process's files and mappings, so that unlike with
//! `cuIpcGetMemHandle`, the process that made it may end first.

use super::Gpu;
use super::capture::beside_captures;
use crate::backend::shareable::cannot_share;
use crate::backend::{Portable, Shareable};
use crate::error::Result;
use cudarc::driver::sys::{self, CUresult};
use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Arc;

const SHARING: &str = "share a buffer between processes";
/// `CU_MEM_ALLOCATION_TYPE_PINNED`, `CU_MEM_LOCATION_TYPE_DEVICE` and `CU_MEM_ACCESS_FLAGS_PROT_READWRITE`.
const PINNED: c_int = 1;
const ON_DEVICE: c_int = 1;
const READ_AND_WRITE: c_int = 3;
const AS_FILE: sys::CUmemAllocationHandleType =
    sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

/// `CUmemAllocationProp`, whose fields cudarc names differently under each of its features.
#[repr(C)]
struct Properties {
    kind: c_int,
    handle_kinds: sys::CUmemAllocationHandleType,
    location: [c_int; 2],
    unused: [usize; 2],
}

impl Gpu {
    fn properties(&self) -> Properties {
        Properties {
            kind: PINNED,
            handle_kinds: AS_FILE,
            location: [ON_DEVICE, self.card.device],
            unused: [0; 2],
        }
    }

    fn in_whole_pages(&self, bytes: usize) -> Result<usize> {
        let (mut page, properties) = (1, self.properties());
        let least = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: it reads the properties, and writes one number.
        self.call(SHARING, || unsafe {
            sys::cuMemGetAllocationGranularity(&mut page, (&raw const properties).cast(), least)
        })?;
        Ok(bytes.next_multiple_of(page))
    }
}

impl Shareable for Gpu {
    fn identity(&self) -> Result<String> {
        Ok(format!("{} {:032x}", self.card.name, u128::from_be_bytes(self.card.uuid()?)))
    }

    fn create(&self, bytes: usize) -> Result<Option<File>> {
        let (bytes, properties) = (self.in_whole_pages(bytes)?, self.properties());
        let (mut handle, mut descriptor): (_, c_int) = (0, -1);
        // SAFETY: each call writes one value. The file keeps the memory once its handle is released.
        let create = || unsafe {
            let code = sys::cuMemCreate(&mut handle, bytes, (&raw const properties).cast(), 0);
            if code != CUresult::CUDA_SUCCESS {
                return code;
            }
            let code =
                sys::cuMemExportToShareableHandle((&raw mut descriptor).cast(), handle, AS_FILE, 0);
            sys::cuMemRelease(handle);
            code
        };
        match beside_captures(|| self.bound(create)) {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => return Ok(None),
            code => self.check(code, SHARING)?,
        }
        // SAFETY: nothing else owns the descriptor. Its copy is not passed on to child processes.
        unsafe { File::from_raw_fd(descriptor) }.try_clone().map(Some).map_err(cannot_share)
    }

    fn map(self: Arc<Self>, file: &File, bytes: usize) -> Result<(u64, Box<dyn Portable>)> {
        let (bytes, mut address, mut handle) = (self.in_whole_pages(bytes)?, 0, 0);
        let descriptor = std::ptr::without_provenance_mut(file.as_raw_fd() as usize);
        let access = [ON_DEVICE, self.card.device, READ_AND_WRITE];
        // SAFETY: the range is this mapping's own, and the mapping keeps the memory once its handle is released.
        beside_captures(|| unsafe {
            self.call(SHARING, || sys::cuMemAddressReserve(&mut address, bytes, 0, 0, 0))?;
            let mapping = Mapping { address, bytes, gpu: self.clone() };
            self.call(SHARING, || {
                sys::cuMemImportFromShareableHandle(&mut handle, descriptor, AS_FILE)
            })?;
            let code = sys::cuMemMap(address, bytes, 0, handle, 0);
            sys::cuMemRelease(handle);
            self.check(code, SHARING)?;
            self.check(sys::cuMemSetAccess(address, bytes, access.as_ptr().cast(), 1), SHARING)?;
            Ok((address, Box::new(mapping) as _))
        })
    }
}

struct Mapping {
    address: u64,
    bytes: usize,
    gpu: Arc<Gpu>,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: each use of the memory has been waited for.
        self.gpu.clean_up(|| unsafe {
            sys::cuMemUnmap(self.address, self.bytes);
            sys::cuMemAddressFree(self.address, self.bytes)
        });
    }
}
