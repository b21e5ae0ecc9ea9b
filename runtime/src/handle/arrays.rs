//! Uploads and downloads `ndarray`'s arrays, whose axes are a view's backwards.

use super::{Buffer, Stream};
use crate::error::{Error, Result};
use crate::memory::{View, ViewMut};
use ndarray::{Array, ArrayRef, Dim, Dimension};
use warpfit_device::DeviceCopy;

impl Stream {
    /// A buffer with a copy of an array's elements, row by row. `buffer.shaped(array.raw_dim())` has its shape.
    ///
    /// ```
    /// let gpu = warpfit::Device::best()?;
    /// let array = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let buffer = gpu.upload_array(&array)?;
    /// let view = buffer.shaped(array.raw_dim())?;
    /// assert_eq!(view.shape(), [3, 2]);
    /// assert_eq!(view.permute([1, 0])?.to_array()?, array.t());
    /// # Ok::<(), warpfit::Error>(())
    /// ```
    pub fn upload_array<T: DeviceCopy>(
        &self,
        array: &ArrayRef<T, impl Dimension>,
    ) -> Result<Buffer<T>> {
        array.as_slice().map_or_else(
            || self.upload(&Vec::from_iter(array.iter().copied())),
            |row| self.upload(row),
        )
    }
}

macro_rules! downloads {
    ($($view:ident)*) => {$(
        impl<T: Copy, const D: usize> $view<'_, T, D>
        where
            Dim<[usize; D]>: Dimension,
        {
            /// Downloads the elements as an array, whose last axis is x.
            pub fn to_array(&self) -> Result<Array<T, Dim<[usize; D]>>> {
                let mut shape = Dim::<[usize; D]>::zeros(D);
                self.shape().into_iter().rev().enumerate().for_each(|(axis, len)| shape[axis] = len);
                let unfit = |error| Error::BadView { reason: format!("{self:?} cannot be an array: {error}") };
                Array::from_shape_vec(shape, self.to_vec()?).map_err(unfit)
            }
        }
    )*};
}
downloads!(View ViewMut);
