//! Warpfit's memory in cudarc's calls, and cudarc's memory and streams in Warpfit's.

use crate::backend::Queue;
use crate::backend::cuda::CudaQueue;
use crate::context::{Access, RawStream};
use crate::error::{Error, Result};
use crate::memory::{Memory, RawView};
use cudarc::driver::{
    CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, DriverError, SyncOnDrop, sys,
};
use std::marker::PhantomData;
use std::sync::Arc;

/// Makes one of cudarc's streams a stream of the device that `own` is of.
pub(crate) fn adopt(own: &RawStream, stream: Arc<CudaStream>) -> Result<RawStream> {
    check_context(own, &stream, "adopt_stream", "stream")?;
    // CU_STREAM_PER_THREAD, which is another stream on each thread.
    if stream.cu_stream().addr() == 2 {
        return Err(Error::Unsupported {
            reason: "the per-thread stream cannot be adopted\n  help: make one with `new_stream`"
                .into(),
        });
    }
    let queue = cuda_queue(own)?;
    let made = own.context.with(|_| queue.sibling(stream))?;
    own.sibling(Some(Arc::new(made)))
}

pub(crate) fn cuda_queue(stream: &RawStream) -> Result<&CudaQueue> {
    stream.context.check_usable()?;
    CudaQueue::behind(&*stream.queue).ok_or_else(|| not_a_gpu(stream))
}

fn not_a_gpu(stream: &RawStream) -> Error {
    Error::Unsupported {
        reason: format!(
            "cudarc needs a GPU, and this is the {}\n  help: check `device.is_gpu()` first",
            stream.context.name()
        ),
    }
}

fn check_context(
    own: &RawStream,
    other: &CudaStream,
    operation: &'static str,
    argument: &'static str,
) -> Result<()> {
    if cuda_queue(own)?.stream().context().cu_ctx() == other.context().cu_ctx() {
        return Ok(());
    }
    let owner = format!("another context, on cuda:{}", other.context().ordinal());
    Err(Error::WrongDevice { operation, argument, owner, used_on: own.context.name().into() })
}

/// A view that cudarc may read, from [`Stream::export`](crate::Stream::export). It implements `DevicePtr`.
pub struct Exported<'a, T> {
    stream: &'a RawStream,
    queue: &'a CudaQueue,
    raw: RawView<'a>,
    element: PhantomData<fn(T) -> T>,
}

/// A view that cudarc may write, from [`Stream::export_mut`](crate::Stream::export_mut). It implements `DevicePtrMut`.
pub struct ExportedMut<'a, T>(pub(crate) Exported<'a, T>);

impl<'a, T> Exported<'a, T> {
    pub(crate) fn new(stream: &'a RawStream, raw: RawView<'a>) -> Result<Self> {
        raw.check_owner(stream, "export", "view")?;
        Ok(Self { stream, queue: cuda_queue(stream)?, raw, element: PhantomData })
    }

    /// Orders what cudarc is about to put on `user`. cudarc's traits cannot fail, so an error is
    /// left with its context, which returns it from the next call.
    fn lend<'s>(&self, user: &'s CudaStream, access: Access) -> (sys::CUdeviceptr, SyncOnDrop<'s>) {
        let is_own = user.cu_stream() == self.queue.raw()
            && user.context().cu_ctx() == self.queue.stream().context().cu_ctx();
        let ordered = self.stream.context.with(|state| {
            state.lend(self.stream.id, self.raw.memory.block, access)?;
            if is_own { Ok(()) } else { self.queue.precede(user.cu_stream()) }
        });
        user.context().record_err(
            ordered.map_err(|_| DriverError(sys::CUresult::CUDA_ERROR_INVALID_CONTEXT)),
        );
        (self.raw.address, SyncOnDrop::Sync((!is_own).then_some(user)))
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

/// cudarc's memory while kernels may use it. A closure bounds it, so that it cannot be leaked.
pub(crate) struct Loan<'a> {
    stream: &'a RawStream,
    home: Arc<CudaStream>,
    memory: Arc<Memory>,
    /// Tells cudarc of the kernels when it is dropped.
    _guard: SyncOnDrop<'a>,
}

impl<'a> Loan<'a> {
    pub(crate) fn new<T>(
        stream: &'a RawStream,
        home: Arc<CudaStream>,
        borrow: impl FnOnce(&'a CudaStream) -> (sys::CUdeviceptr, SyncOnDrop<'a>),
    ) -> Result<Self> {
        check_context(stream, &home, "import", "slice")?;
        let own = cuda_queue(stream)?;
        own.join(&home)?;
        let (address, guard) = borrow(own.stream());
        if !address.is_multiple_of(align_of::<T>() as u64) {
            return Err(Error::BadView {
                reason: format!("the slice is not aligned for `{}`", std::any::type_name::<T>()),
            });
        }
        // cudarc's empty slices are null, which no reference may be.
        let address = address.max(align_of::<T>() as u64);
        let block = stream.context.with(|state| Ok(state.track()))?;
        let memory = Arc::new(Memory {
            context: stream.context.clone(),
            block,
            address,
            only_on: Some(stream.id),
        });
        Ok(Self { stream, home, memory, _guard: guard })
    }

    pub(crate) fn raw(&self, len: usize) -> RawView<'_> {
        RawView::flat(&self.memory, len)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        // The slice's own stream may free it next.
        if let Ok(queue) = cuda_queue(self.stream)
            && self.stream.context.with(|_| queue.precede(self.home.cu_stream())).is_err()
        {
            let _ = queue.sync();
        }
    }
}
