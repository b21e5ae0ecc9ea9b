//! The slices that can be imported with no `unsafe`.

use super::Importer;
use crate::error::Result;
use cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be imported as elements of `{T}`",
    note = "`view` takes a reference to one of cudarc's slices or views, or to a host slice or `Vec`"
)]
pub(super) trait Source<T> {
    /// Its address and its length.
    fn lend<'a>(&'a self, to: &Importer<'a>) -> Result<(u64, usize)>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be imported as writable elements of `{T}`",
    note = "`view_mut` takes a mutable reference to a `CudaSlice` or a `CudaViewMut`, or to a host slice or `Vec`"
)]
pub(super) trait SourceMut<T> {
    fn lend_mut<'a>(&'a mut self, to: &Importer<'a>) -> Result<(u64, usize)>;
}

macro_rules! of_cudarc {
    ($($slice:ty),*; $($writable:ty),*) => {
        $(impl<T> Source<T> for $slice {
            #[inline]
            fn lend<'a>(&'a self, to: &Importer<'a>) -> Result<(u64, usize)> {
                let stream = to.follow(DeviceSlice::stream(self))?;
                Ok((to.guarded(self.device_ptr(stream)), self.len()))
            }
        })*
        $(impl<T> SourceMut<T> for $writable {
            #[inline]
            fn lend_mut<'a>(&'a mut self, to: &Importer<'a>) -> Result<(u64, usize)> {
                let (stream, len) = (to.follow(DeviceSlice::stream(self))?, self.len());
                Ok((to.guarded(self.device_ptr_mut(stream)), len))
            }
        })*
    };
}
of_cudarc!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>; CudaSlice<T>, CudaViewMut<'_, T>);

macro_rules! of_the_host {
    ($([$($generics:tt)*] $slice:ty),*) => {$(
        impl<$($generics)*> Source<T> for $slice {
            fn lend<'a>(&'a self, to: &Importer<'a>) -> Result<(u64, usize)> {
                to.check_host().map(|()| (self.as_ptr().expose_provenance() as u64, self.len()))
            }
        }

        impl<$($generics)*> SourceMut<T> for $slice {
            fn lend_mut<'a>(&'a mut self, to: &Importer<'a>) -> Result<(u64, usize)> {
                to.check_host().map(|()| (self.as_mut_ptr().expose_provenance() as u64, self.len()))
            }
        }
    )*};
}
of_the_host!([T] [T], [T] Vec<T>, [T, const N: usize] [T; N]);
