//! Host memory that a GPU copies to and from by itself.

use super::{Memory, RawView};
use crate::backend::Side;
use crate::context::{Access, Context};
use crate::error::Result;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use warpfit_device::DeviceCopy;

/// An array in page-locked host memory, from [`Device::pinned`](crate::Device::pinned).
///
/// [`copy_from_pinned`](crate::Stream::copy_from_pinned) and [`copy_to_pinned`](crate::Stream::copy_to_pinned)
/// return at once, so they overlap other streams' kernels. Looking at the elements waits for the copies that use them.
pub struct Pinned<T> {
    memory: Arc<Memory>,
    len: usize,
    element: PhantomData<fn(T) -> T>,
}

impl<T: DeviceCopy> Pinned<T> {
    pub(crate) fn filled(context: &Arc<Context>, len: usize, value: T) -> Result<Self> {
        Ok(Self {
            memory: Memory::filled_by_host(context, Side::Host, len, value)?,
            len,
            element: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements, once the copies to them have finished.
    pub fn as_slice(&self) -> Result<&[T]> {
        let start = self.memory.settle(Access::Read)?;
        // SAFETY: the elements are valid, no copy writes them, and none can start while borrowed.
        Ok(unsafe { std::slice::from_raw_parts(start, self.len) })
    }

    /// The elements, once the copies to and from them have finished.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        let start = self.memory.settle(Access::Write)?;
        // SAFETY: the elements are valid, no copy uses them, and none can start while borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, self.len) })
    }

    pub(crate) fn elements(&self) -> super::Elements<'_> {
        super::Elements { raw: self.raw(), axes: 1 }
    }

    fn raw(&self) -> RawView<'_> {
        RawView::flat(&self.memory, self.len)
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Pinned<{}>({} for {})",
            std::any::type_name::<T>(),
            self.len,
            self.memory.context.name()
        )
    }
}
