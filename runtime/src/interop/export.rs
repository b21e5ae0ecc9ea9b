//! Warpfit's memory in cudarc's calls.

use super::cuda_queue;
use crate::backend::cuda::CudaQueue;
use crate::context::{Access, RawStream};
use crate::error::Result;
use crate::memory::RawView;
use cudarc::driver::{
    CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, DriverError, SyncOnDrop, sys,
};
use std::marker::PhantomData;
use std::sync::Arc;

/// A view that cudarc may read, from [`Stream::export`](crate::Stream::export). It implements `DevicePtr`.
pub struct Exported<'a, T> {
    stream: &'a RawStream,
    queue: &'a CudaQueue,
    raw: RawView<'a>,
    address: u64,
    element: PhantomData<fn(T) -> T>,
}

/// A view that cudarc may write, from [`Stream::export_mut`](crate::Stream::export_mut). It implements `DevicePtrMut`.
pub struct ExportedMut<'a, T>(pub(crate) Exported<'a, T>);

impl<'a, T> Exported<'a, T> {
    pub(crate) fn new(stream: &'a RawStream, raw: RawView<'a>) -> Result<Self> {
        raw.check_owner(stream, "export", "view")?;
        raw.check_whole_rows("export", "view")?;
        let queue = cuda_queue(stream)?;
        queue.expose();
        let address = stream.context.with(|state| {
            state.fix(raw.memory.block);
            Ok(raw.address(state))
        })?;
        Ok(Self { stream, queue, raw, address, element: PhantomData })
    }

    /// Orders what cudarc is about to put on `user`. cudarc's traits cannot fail, so an error is
    /// left with its context, which returns it from the next call.
    fn lend<'s>(&self, user: &'s CudaStream, access: Access) -> (sys::CUdeviceptr, SyncOnDrop<'s>) {
        let is_own = self.queue.raw_here().is_ok_and(|own| own == user.cu_stream())
            && user.context().cu_ctx() == self.queue.stream().context().cu_ctx();
        let ordered = self.stream.context.with(|state| {
            state.lend(self.stream.id, self.raw.memory.block, access)?;
            if is_own { Ok(()) } else { self.queue.precede(user.cu_stream()) }
        });
        user.context().record_err(
            ordered.map_err(|_| DriverError(sys::CUresult::CUDA_ERROR_INVALID_CONTEXT)),
        );
        (self.address, SyncOnDrop::Sync((!is_own).then_some(user)))
    }
}

macro_rules! readable_by_cudarc {
    ($($loan:ident $(.$inner:tt)?),*) => {$(
        impl<T> DeviceSlice<T> for $loan<'_, T> {
            fn len(&self) -> usize {
                self$(.$inner)?.raw.span()
            }

            fn stream(&self) -> &Arc<CudaStream> {
                self$(.$inner)?.queue.stream()
            }
        }

        impl<T> DevicePtr<T> for $loan<'_, T> {
            fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (sys::CUdeviceptr, SyncOnDrop<'a>) {
                self$(.$inner)?.lend(stream, Access::Read)
            }
        }
    )*};
}
readable_by_cudarc!(Exported, ExportedMut.0);

impl<T> DevicePtrMut<T> for ExportedMut<'_, T> {
    fn device_ptr_mut<'a>(
        &'a mut self,
        stream: &'a CudaStream,
    ) -> (sys::CUdeviceptr, SyncOnDrop<'a>) {
        self.0.lend(stream, Access::Write)
    }
}
