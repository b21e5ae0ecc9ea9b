//! Borrowed parts of a buffer, of one, two or three dimensions.

use super::{Extent, RawView, transfer};
use crate::error::Result;
use crate::error::show::Sizes;
use crate::plan::volume;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;
use warpfit_device::Pod;

pub(crate) mod sealed {
    /// It takes all of `AsView`'s parameters, or another crate could implement that for new ones.
    pub trait Readable<T, const D: usize> {}

    pub trait Writable<T, const D: usize> {}
}

/// Device memory that a kernel can read: a [`Buffer`](crate::Buffer), or a view of `D` dimensions.
#[diagnostic::on_unimplemented(
    message = "expected {D}-D device memory that holds `{T}`, found `{Self}`",
    label = "not a {D}-D buffer or view of `{T}`",
    note = "`gpu.upload(&data)?` makes a `Buffer<{T}>`, which is 1-D; `buffer.shaped((width, height))?` is 2-D",
    note = "a kernel that takes `&T` gets one element of a buffer; for one value that all items share, take `T`"
)]
pub trait AsView<T, const D: usize = 1>: sealed::Readable<T, D> {
    /// The whole of it.
    fn view(&self) -> View<'_, T, D>;
}

/// Device memory that a kernel can write: a [`Buffer`](crate::Buffer), or a [`ViewMut`].
#[diagnostic::on_unimplemented(
    message = "expected writable {D}-D device memory that holds `{T}`, found `{Self}`",
    label = "not a {D}-D buffer or mutable view of `{T}`",
    note = "`gpu.zeros(len)?` makes a `Buffer<{T}>`, which is 1-D; `slice_mut` and `shaped_mut` give mutable views"
)]
pub trait AsViewMut<T, const D: usize = 1>: AsView<T, D> + sealed::Writable<T, D> {
    /// The whole of it, for writing.
    fn view_mut(&mut self) -> ViewMut<'_, T, D>;
}

/// A read-only part of a buffer. A kernel takes `&view` wherever it takes `&buffer`.
pub struct View<'a, T, const D: usize = 1> {
    pub(crate) raw: RawView<'a>,
    element: PhantomData<fn() -> T>,
}

/// A writable part of a buffer. A kernel takes `&mut view` wherever it takes `&mut buffer`.
///
/// Its methods consume it. Call them on [`view_mut`](AsViewMut::view_mut) to keep it.
pub struct ViewMut<'a, T, const D: usize = 1> {
    pub(crate) raw: RawView<'a>,
    element: PhantomData<fn(T) -> T>,
}

macro_rules! both_views {
    ($($view:ident)*) => {$(
        impl<'a, T, const D: usize> $view<'a, T, D> {
            /// The caller has the right of access that the type gives.
            pub(crate) fn new(raw: RawView<'a>) -> Self {
                Self { raw, element: PhantomData }
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                volume(self.raw.shape.extent)
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Elements along each axis, x first.
            pub fn shape(&self) -> [usize; D] {
                std::array::from_fn(|axis| self.raw.shape.extent[axis])
            }

            /// The part of `size` that starts at `origin`. Its rows lie apart in memory.
            pub fn window(self, origin: impl Extent<D>, size: impl Extent<D>) -> Result<Self> {
                self.raw.window::<D>(size_of::<T>(), origin.padded(0), size.padded(1)).map(Self::new)
            }

            /// The same elements with three axes. Each that it lacks is one element long.
            pub fn in_3d(self) -> $view<'a, T, 3> {
                $view::new(self.raw)
            }

            /// The same bytes as another type, such as `[f32; 4]` for four items to a thread.
            /// Each row, and the distance between rows, must be a whole number of them.
            pub fn cast<U: Pod>(self) -> Result<$view<'a, U, D>>
            where
                T: Pod,
            {
                self.raw.cast::<T, U>().map($view::new)
            }
        }

        impl<'a, T: Copy> $view<'a, T> {
            /// The elements in `range`.
            pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
                self.raw.slice(size_of::<T>(), range).map(Self::new)
            }

            /// The elements before `middle`, and the rest.
            pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
                Ok((Self::new(self.raw.slice(size_of::<T>(), ..middle)?), Self::new(self.raw.slice(size_of::<T>(), middle..)?)))
            }

            /// The same elements as `(width, height)` or `(width, height, depth)`, row by row.
            pub fn shaped<const D: usize>(self, shape: impl Extent<D>) -> Result<$view<'a, T, D>> {
                self.raw.shaped(shape.padded(1)).map($view::new)
            }

            /// Downloads the elements, once the work that writes them has finished.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                transfer::to_vec(self.raw)
            }

            /// Downloads the elements into a slice of the same length.
            pub fn copy_to(&self, host: &mut [T]) -> Result<()> {
                transfer::download(self.raw, host)
            }
        }

        impl<T, const D: usize> sealed::Readable<T, D> for $view<'_, T, D> {}

        #[diagnostic::do_not_recommend]
        impl<T, const D: usize> AsView<T, D> for $view<'_, T, D> {
            fn view(&self) -> View<'_, T, D> {
                View::new(self.raw)
            }
        }

        impl<T, const D: usize> fmt::Debug for $view<'_, T, D> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let (element, shape) = (std::any::type_name::<T>(), Sizes(self.raw.shape.extent));
                write!(f, "{}<{element}>({shape} on {})", stringify!($view), self.raw.memory.context.name())
            }
        }
    )*};
}
both_views!(View ViewMut);

impl<T: Copy> ViewMut<'_, T> {
    /// Uploads a slice of the same length.
    pub fn copy_from(&mut self, host: &[T]) -> Result<()> {
        transfer::upload(None, self.raw, host)
    }
}

impl<T, const D: usize> sealed::Writable<T, D> for ViewMut<'_, T, D> {}

#[diagnostic::do_not_recommend]
impl<T, const D: usize> AsViewMut<T, D> for ViewMut<'_, T, D> {
    fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        ViewMut::new(self.raw)
    }
}

impl<T, const D: usize> Copy for View<'_, T, D> {}

impl<T, const D: usize> Clone for View<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

// So that `&buffer` works where `buffer` is itself a reference.
macro_rules! through_pointers {
    ($($pointer:ty),*) => {$(
        impl<T, const D: usize, V: AsView<T, D> + ?Sized> sealed::Readable<T, D> for $pointer {}

        #[diagnostic::do_not_recommend]
        impl<T, const D: usize, V: AsView<T, D> + ?Sized> AsView<T, D> for $pointer {
            fn view(&self) -> View<'_, T, D> {
                V::view(self)
            }
        }
    )*};
}
through_pointers!(&V, &mut V, Arc<V>);

impl<T, const D: usize, V: AsViewMut<T, D> + ?Sized> sealed::Writable<T, D> for &mut V {}

#[diagnostic::do_not_recommend]
impl<T, const D: usize, V: AsViewMut<T, D> + ?Sized> AsViewMut<T, D> for &mut V {
    fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        V::view_mut(self)
    }
}
