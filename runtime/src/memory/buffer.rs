//! An array in a device's memory.

use super::view::sealed;
use super::{AsView, AsViewMut, Memory, RawView, View, ViewMut, transfer};
use crate::device::backend::Side;
use crate::device::{Device, Stream};
use crate::error::Result;
use crate::launch::Extent;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;
use warpfit_device::__private::Shape;
use warpfit_device::{DeviceCopy, Pod};

/// An array in a device's memory.
///
/// Any thread may use or drop it, also while kernels that use it are still running.
pub struct Buffer<T> {
    memory: Arc<Memory>,
    len: usize,
    element: PhantomData<fn(T) -> T>,
}

impl<T: DeviceCopy> Buffer<T> {
    /// The caller writes every element before anything reads it, unless any bytes are a `T`.
    fn unwritten(stream: &Stream, len: usize) -> Result<Self> {
        Ok(Self {
            memory: Memory::allocate::<T>(&stream.shared, Side::Device, len)?,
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

    /// The elements as `(width, height)` or `(width, height, depth)`, row by row.
    pub fn shaped<const D: usize>(&self, shape: impl Extent<D>) -> Result<View<'_, T, D>> {
        self.view().shaped(shape)
    }

    /// The elements as `(width, height)` or `(width, height, depth)`, for writing.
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
        Device::of(self.memory.device.clone())
    }

    /// The whole buffer as a view.
    pub fn view(&self) -> View<'_, T> {
        View::new(RawView {
            memory: &self.memory,
            address: self.memory.address,
            shape: Shape::flat(self.len),
        })
    }

    /// The whole buffer as a view for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(Self::view(self).raw)
    }
}

impl<T> sealed::Readable<T, 1> for Buffer<T> {}
impl<T> sealed::Writable<T, 1> for Buffer<T> {}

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
            self.memory.device.name
        )
    }
}

/// Making buffers. Their memory comes from a cache, so it is cheap to make and drop them in a loop.
impl Stream {
    /// A buffer with a copy of `host`.
    pub fn upload<T: DeviceCopy>(&self, host: &[T]) -> Result<Buffer<T>> {
        let buffer = Buffer::unwritten(self, host.len())?;
        transfer::upload(Some(self), buffer.view().raw, host)?;
        Ok(buffer)
    }

    /// A buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.filled(len, T::zeroed())
    }

    /// A buffer of `len` copies of `value`.
    pub fn filled<T: Pod>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        let mut buffer = Buffer::unwritten(self, len)?;
        self.fill(&mut buffer, value)?;
        Ok(buffer)
    }

    /// A buffer of `len` arbitrary elements, for a kernel that is going to write them all.
    pub fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // To the CPU, memory that was never written is not even arbitrary.
        if self.shared.backend.gpu().is_some() {
            Buffer::unwritten(self, len)
        } else {
            self.zeros(len)
        }
    }

    /// A buffer on this stream's device with a copy of `source`, which may be on any device.
    /// From another, it goes by way of the host.
    pub fn transfer<T: DeviceCopy>(&self, source: &impl AsView<T>) -> Result<Buffer<T>> {
        let source = source.view();
        if !Arc::ptr_eq(&source.raw.memory.device, &self.shared) {
            return self.upload(&source.to_vec()?);
        }
        let mut buffer = Buffer::unwritten(self, source.len())?;
        self.copy(&source, &mut buffer)?;
        Ok(buffer)
    }
}
