//! Memory that several processes map. A file stands for it, so it lasts for as long as any of them has it.

use super::{Portable, host_memory};
use crate::error::{Error, Result};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Arc;

pub(crate) trait Shareable: Portable {
    /// The same text in each process that has this device, and in no other.
    fn identity(&self) -> Result<String>;

    /// At least one byte. `None` means that there is no room.
    fn create(&self, bytes: usize) -> Result<Option<File>>;

    /// The address of what `create` has made for so many bytes, and what keeps it there.
    fn map(self: Arc<Self>, file: &File, bytes: usize) -> Result<(u64, Box<dyn Portable>)>;
}

/// That of the CPU device.
pub(super) struct OnHost;

impl Shareable for OnHost {
    fn identity(&self) -> Result<String> {
        Ok("the CPU device".into())
    }

    fn create(&self, bytes: usize) -> Result<Option<File>> {
        if bytes as u64 > host_memory::available_and_total().0 {
            return Ok(None);
        }
        let file = nameless_file().and_then(|file| file.set_len(bytes as u64).map(|()| file));
        file.map(Some).map_err(cannot_share)
    }

    fn map(self: Arc<Self>, file: &File, bytes: usize) -> Result<(u64, Box<dyn Portable>)> {
        let (rights, file) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the system chooses an address that is not in use.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, rights, libc::MAP_SHARED, file, 0) };
        if start == libc::MAP_FAILED {
            return Err(cannot_share(io::Error::last_os_error()));
        }
        let address = start.expose_provenance();
        Ok((address as u64, Box::new(Mapping { address, bytes })))
    }
}

struct Mapping {
    address: usize,
    bytes: usize,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it was mapped so, and is not used again.
        unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.address), self.bytes) };
    }
}

/// A file in memory, which goes when the last process closes it.
pub(crate) fn nameless_file() -> io::Result<File> {
    // SAFETY: the name ends in a zero, and nothing else owns the new descriptor.
    unsafe {
        match libc::memfd_create(c"warpfit".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

pub(crate) fn cannot_share(cause: io::Error) -> Error {
    Error::System { action: "share a buffer between processes".into(), cause: cause.to_string() }
}
