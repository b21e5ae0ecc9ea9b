//! Memory and streams that Warpfit shares with other libraries.

#[cfg(feature = "dlpack")]
mod dlpack;
mod export;
mod import;
#[cfg(target_os = "linux")]
pub(crate) mod ipc;
mod overlap;
mod source;

#[cfg(feature = "dlpack")]
pub use dlpack::DlpackElement;
pub use export::{Exported, ExportedMut};
pub use import::Importer;

use crate::backend::cuda::CudaQueue;
use crate::context::RawStream;
use crate::error::{Error, Result};
use cudarc::driver::CudaStream;
use std::sync::Arc;

/// Makes one of cudarc's streams a stream of the device that `own` is of.
pub(crate) fn adopt(own: &RawStream, stream: Arc<CudaStream>) -> Result<RawStream> {
    let queue = cuda_queue(own)?;
    check_context(own, queue, &stream, "adopt_stream", "stream")?;
    own.sibling(|backend| Ok(backend.adopt(Arc::new(queue.sibling(stream)?))))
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
    queue: &CudaQueue,
    other: &CudaStream,
    operation: &'static str,
    argument: &'static str,
) -> Result<()> {
    if queue.stream().context().cu_ctx() == other.context().cu_ctx() {
        return Ok(());
    }
    let owner = format!("another context, on cuda:{}", other.context().ordinal());
    Err(Error::WrongDevice { operation, argument, owner, used_on: own.context.name().into() })
}
