//! An array in a device's memory.

use super::Device;
use crate::backend::Side;
use crate::context::Context;
use crate::error::Result;
use crate::memory::{
    AsElements, AsElementsMut, AsView, AsViewMut, Elements, Extent, Memory, RawView, View, ViewMut,
    sealed,
};
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

/// An array in a device's memory.
///
/// A [`Stream`](crate::Stream) or a [`Device`] makes one. The memory comes from a cache, so it is cheap to
/// make and drop buffers in a loop.
///
/// Any thread may use or drop it, also while kernels that use it are still running.
pub struct Buffer<T> {
    memory: Arc<Memory>,
    len: usize,
    element: PhantomData<fn(T) -> T>,
}

impl<T: Copy> Buffer<T> {
    /// The caller writes every element before anything reads it, unless any bytes are a `T`.
    pub(super) fn unwritten(context: &Arc<Context>, len: usize) -> Result<Self> {
        Ok(Self {
            memory: Memory::allocate::<T>(context, Side::Device, len)?,
            len,
            element: PhantomData,
        })
    }

    /// The elements in `range`.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().slice(range)
    }

    /// The elements in `range`, for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.view_mut().slice(range)
    }

    /// The elements before `middle`, and the rest, both for writing.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        self.view_mut().split_at(middle)
    }

    /// The elements as `(width, height)`, or any shape of up to six axes, row by row.
    pub fn shaped<const D: usize>(&self, shape: impl Extent<D>) -> Result<View<'_, T, D>> {
        self.view().shaped(shape)
    }

    /// The elements as `(width, height)`, or any shape of up to six axes, for writing.
    pub fn shaped_mut<const D: usize>(
        &mut self,
        shape: impl Extent<D>,
    ) -> Result<ViewMut<'_, T, D>> {
        self.view_mut().shaped(shape)
    }

    /// Downloads the elements, once the work that writes them has finished.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// Downloads the elements into a slice of the same length.
    pub fn copy_to(&self, host: &mut [T]) -> Result<()> {
        self.view().copy_to(host)
    }

    /// Uploads a slice of the same length.
    pub fn copy_from(&mut self, host: &[T]) -> Result<()> {
        self.view_mut().copy_from(host)
    }
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        Device::of(self.memory.context.clone())
    }

    /// The whole buffer as a view.
    pub fn view(&self) -> View<'_, T> {
        View::new(RawView::flat(&self.memory, self.len))
    }

    /// The whole buffer as a view for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(Self::view(self).raw)
    }
}

impl<T> sealed::Readable<T, 1> for Buffer<T> {}
impl<T> sealed::Writable<T, 1> for Buffer<T> {}
impl<T> sealed::WritableElements<T> for Buffer<T> {}

#[diagnostic::do_not_recommend]
impl<T> AsElements<T> for Buffer<T> {
    #[inline]
    fn __elements(&self) -> Elements<'_> {
        Elements { raw: Self::view(self).raw, axes: 1 }
    }
}

#[diagnostic::do_not_recommend]
impl<T> AsElementsMut<T> for Buffer<T> {}

#[diagnostic::do_not_recommend]
impl<T> AsView<T> for Buffer<T> {
    fn view(&self) -> View<'_, T> {
        Self::view(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T> AsViewMut<T> for Buffer<T> {
    fn view_mut(&mut self) -> ViewMut<'_, T> {
        Self::view_mut(self)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Buffer<{}>({} on {})",
            std::any::type_name::<T>(),
            self.len,
            self.memory.context.name()
        )
    }
}
