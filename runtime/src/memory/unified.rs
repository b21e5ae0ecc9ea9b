//! Memory that both the host and kernels use in place.

use super::sealed::{self, Elements};
use super::{AsElements, AsElementsMut, AsView, AsViewMut, Memory, RawView, View, ViewMut};
use crate::backend::Side;
use crate::context::{Access, Context, RawStream};
use crate::error::{Error, Result};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use warpfit_device::DeviceCopy;

/// An array that the driver moves, page by page, to whichever of the host and the GPU uses it. [`Device::unified`](crate::Device::unified) makes one.
///
/// A kernel takes it wherever it takes a buffer, and the host takes it as a slice. Each page is slow the first time that the
/// other side touches it, unless it has been [prefetched](crate::Stream::prefetch).
///
/// ```
/// # use warpfit::prelude::*;
/// # #[gpu_kernel] fn double(x: &mut u32) { *x *= 2; }
/// let gpu = Device::best()?;
/// let mut x = gpu.unified(3, 1)?;
/// x.as_mut_slice()?[0] = 5;
/// gpu.prefetch(&x)?;
/// double(&gpu, &mut x)?;
/// assert_eq!(x.as_slice()?, [10, 2, 2]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub struct Unified<T> {
    memory: Arc<Memory>,
    len: usize,
    element: PhantomData<fn(T) -> T>,
}

impl<T: DeviceCopy> Unified<T> {
    pub(crate) fn filled(context: &Arc<Context>, len: usize, value: T) -> Result<Self> {
        Ok(Self {
            memory: Memory::filled_by_host(context, Side::Unified, len, value)?,
            len,
            element: PhantomData,
        })
    }

    /// The elements, once the work that writes them has finished.
    ///
    /// It is an error while a graph has them, since a replay does not borrow them.
    pub fn as_slice(&self) -> Result<&[T]> {
        let start = self.settle(Access::Read)?;
        // SAFETY: the elements are valid, no work writes them, and none can start while they are borrowed.
        Ok(unsafe { std::slice::from_raw_parts(start, self.len) })
    }

    /// As [`as_slice`](Self::as_slice), once all work that uses them has finished.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        let start = self.settle(Access::Write)?;
        // SAFETY: the elements are valid, no work uses them, and none can start while they are borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, self.len) })
    }

    fn settle(&self, access: Access) -> Result<*mut T> {
        if self.memory.context.with(|state| Ok(state.is_in_graph(self.memory.block)))? {
            return Err(Error::unsupported(
                "unified memory cannot be borrowed as a slice while a graph has it\n  \
                 help: drop the graph, or copy the elements with `view().to_vec()` and `view_mut().copy_from(..)`",
            ));
        }
        self.memory.settle(access)
    }

    pub(crate) fn prefetch(&self, stream: &RawStream, to: Side) -> Result<()> {
        let (raw, bytes) = (self.view().raw, self.len * size_of::<T>());
        raw.check_owner(stream, "prefetch", "memory")?;
        stream.context.with(|state| {
            // A graph cannot hold one.
            if bytes == 0 || state.is_captured(stream.id)? {
                return Ok(());
            }
            let uses = [(self.memory.block, Access::Read)];
            state.submit(stream.id, uses, |state| {
                stream.queue.prefetch(raw.address(state), bytes, to)
            })
        })
    }
}

impl<T> Unified<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    fn raw(&self) -> RawView<'_> {
        RawView::flat(&self.memory, self.len)
    }
}

super::traits::views_of_owner!(Unified, 1);

impl<T> fmt::Debug for Unified<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Unified<{}>({} on {})",
            std::any::type_name::<T>(),
            self.len,
            self.memory.context.name()
        )
    }
}
