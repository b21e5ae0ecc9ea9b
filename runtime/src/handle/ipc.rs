//! A buffer that several processes use.

use super::{Device, Stream};
use crate::context::Access;
use crate::error::Result;
use crate::interop::ipc::SharedMemory;
use crate::memory::{View, ViewMut};
use std::fmt;
use std::marker::PhantomData;
use warpfit_device::Pod;

/// An array in a device's memory that one user's processes share, on Linux. It lasts until the last of them drops it or ends.
///
/// One process makes it with [`Device::ipc_buffer`], and gives the others its [`handle`](Self::handle). They then take turns, as
/// with a `RwLock`: any number may [`read`](Self::read) at once, or one may [`write`](Self::write).
///
/// ```
/// # use warpfit::prelude::*;
/// # #[gpu_kernel] fn add(n: u32, x: &mut u32) { *x += n; }
/// let gpu = Device::best()?;
/// let totals = gpu.ipc_buffer::<u32>(3)?;
///
/// // In a worker, which has been given `totals.handle()`:
/// let own_gpu = Device::best()?;
/// let mut opened = own_gpu.open_ipc_buffer(totals.handle())?;
/// opened.write(&own_gpu, |mut view| add(&own_gpu, 7, &mut view))?;
///
/// assert_eq!(totals.read(&gpu, |view| view.to_vec())?, [7; 3]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub struct IpcBuffer<T> {
    memory: SharedMemory,
    element: PhantomData<fn(T) -> T>,
}

impl<T: Pod> IpcBuffer<T> {
    pub(super) fn zeros(device: &Device, len: usize) -> Result<Self> {
        let mut buffer = Self {
            memory: SharedMemory::create::<T>(&device.raw.context, len)?,
            element: PhantomData,
        };
        buffer.write(device, |mut view| device.fill(&mut view, T::zeroed())).map(|()| buffer)
    }

    pub(super) fn open(device: &Device, handle: &str) -> Result<Self> {
        Ok(Self {
            memory: SharedMemory::open::<T>(&device.raw.context, handle)?,
            element: PhantomData,
        })
    }

    /// One short word, to pass in an argument, a variable or a pipe. It can be opened for as long as the process that made the buffer keeps that.
    pub fn handle(&self) -> &str {
        &self.memory.handle
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits until no process is writing, and lends `work` the elements for one `stream`. It returns when that stream's work has finished.
    ///
    /// It is an error if a process died while it was writing, or it or its kernel panicked.
    pub fn read<R>(&self, stream: &Stream, work: impl FnOnce(View<T>) -> Result<R>) -> Result<R> {
        self.memory.in_turn::<T, R>(&stream.raw, Access::Read, |raw| work(View::new(raw)))
    }

    /// As [`read`](Self::read), but it waits until no other process is reading either. An error of `work`'s own leaves the buffer usable.
    pub fn write<R>(
        &mut self,
        stream: &Stream,
        work: impl FnOnce(ViewMut<T>) -> Result<R>,
    ) -> Result<R> {
        self.memory.in_turn::<T, R>(&stream.raw, Access::Write, |raw| work(ViewMut::new(raw)))
    }
}

impl<T> fmt::Debug for IpcBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SharedMemory { len, context, .. } = &self.memory;
        write!(f, "IpcBuffer<{}>({len} on {})", std::any::type_name::<T>(), context.name())
    }
}
