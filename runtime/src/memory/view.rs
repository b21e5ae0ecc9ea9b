//! Borrowed parts of a buffer, of one, two or three dimensions.

use super::Memory;
use crate::device::Stream;
use crate::error::show::{Count, Sizes};
use crate::error::{Error, Result};
use crate::launch::Extent;
use crate::plan::volume;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;
use warpfit_device::__private::Shape;
use warpfit_device::{DeviceCopy, Pod};

/// A view with its type and its right of access forgotten.
#[derive(Clone, Copy)]
pub(crate) struct RawView<'a> {
    pub(crate) memory: &'a Arc<Memory>,
    pub(crate) address: u64,
    pub(crate) shape: Shape,
}

impl RawView<'_> {
    /// Refuses a view that `stream` may not use.
    #[inline]
    pub(crate) fn check_owner(
        &self,
        stream: &Stream,
        operation: &'static str,
        argument: &'static str,
    ) -> Result<()> {
        let Memory { device, only_on, .. } = &**self.memory;
        device.process.check(|| format!("the argument `{argument}` of `{operation}`"))?;
        if Arc::ptr_eq(device, &stream.shared) && only_on.is_none_or(|only| only == stream.id) {
            return Ok(());
        }
        Err(match Arc::ptr_eq(device, &stream.shared) {
            true => Error::Unsupported {
                reason: format!(
                    "`{operation}` was given `{argument}`, which another stream imported\n  help: import it on the stream that uses it"
                ),
            },
            false => Error::WrongDevice {
                operation,
                argument,
                owner: device.name_beside(&stream.shared),
                used_on: stream.shared.name_beside(device),
            },
        })
    }

    /// Elements from its first to its last, with the gaps between rows.
    pub(crate) fn span(&self) -> usize {
        if volume(self.shape.extent) == 0 {
            0
        } else {
            self.shape.offset(self.shape.extent.map(|len| len - 1)) + 1
        }
    }

    fn window<const D: usize>(
        self,
        element: usize,
        origin: [usize; 3],
        extent: [usize; 3],
    ) -> Result<Self> {
        if !(0..3).all(|axis| {
            origin[axis].checked_add(extent[axis]).is_some_and(|end| end <= self.shape.extent[axis])
        }) {
            let join = |axes: [usize; 3], by| axes.map(|axis| axis.to_string())[..D].join(by);
            let (size, whole) = (join(extent, " x "), join(self.shape.extent, " x "));
            return Err(bad_view(format!(
                "a window of {size} at ({}) does not fit in a view of {whole}",
                join(origin, ", ")
            )));
        }
        // An empty window may start past the end, so it keeps the address that is known to be good.
        let offset = if volume(extent) == 0 { 0 } else { self.shape.offset(origin) * element };
        let pitch = if volume(extent) == 0 { [0; 2] } else { self.shape.pitch };
        Ok(Self { address: self.address + offset as u64, shape: Shape { extent, pitch }, ..self })
    }

    fn slice(self, element: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let len = self.shape.extent[0];
        let start = match range.start_bound() {
            Bound::Included(&first) => first as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => len as u128,
        };
        if start > end || end > len as u128 {
            return Err(bad_view(format!(
                "the range {start}..{end} does not fit in a view of {} elements",
                Count(len)
            )));
        }
        Ok(Self {
            address: self.address + start as u64 * element as u64,
            shape: Shape::flat((end - start) as usize),
            ..self
        })
    }

    fn shaped(self, extent: [usize; 3]) -> Result<Self> {
        let len = self.shape.extent[0];
        match extent[0].checked_mul(extent[1]) {
            Some(plane) if plane.checked_mul(extent[2]) == Some(len) => Ok(Self {
                shape: Shape { extent, pitch: if len == 0 { [0; 2] } else { [extent[0], plane] } },
                ..self
            }),
            _ => Err(bad_view(format!(
                "{} elements cannot take the shape {}",
                Count(len),
                Sizes(extent)
            ))),
        }
    }

    fn cast<T, U>(self) -> Result<Self> {
        let ([width, height, depth], name) = (self.shape.extent, std::any::type_name::<U>());
        // Only an empty view can be that wide.
        let too_wide = || bad_view(format!("a row of {} elements is too wide", Count(width)));
        let bytes = width.checked_mul(size_of::<T>()).ok_or_else(too_wide)?;
        // A lone row or plane is no distance from the next.
        let row = if height > 1 { self.shape.pitch[0] * size_of::<T>() } else { bytes };
        let plane =
            if depth > 1 { self.shape.pitch[1] * size_of::<T>() } else { row.wrapping_mul(height) };
        let pitch = [row, plane];
        let is_ragged = |bytes: &usize| bytes.checked_rem(size_of::<U>()) != Some(0);
        if let Some(bytes) = [bytes, pitch[0], pitch[1]].into_iter().find(is_ragged) {
            Err(bad_view(format!("{} bytes are not a whole number of `{name}`", Count(bytes))))
        } else if !self.address.is_multiple_of(align_of::<U>() as u64) {
            Err(bad_view(format!(
                "the view does not start at a multiple of {} bytes, as `{name}` must",
                align_of::<U>()
            )))
        } else {
            let (extent, pitch) = (
                [bytes / size_of::<U>(), height, depth],
                pitch.map(|bytes| bytes / size_of::<U>()),
            );
            Ok(Self { shape: Shape { extent, pitch }, ..self })
        }
    }
}

fn bad_view(reason: String) -> Error {
    Error::BadView { reason }
}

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

            /// The same bytes as another type, such as `[f32; 4]` for four items to a thread.
            /// Each row, and the distance between rows, must be a whole number of them.
            pub fn cast<U: Pod>(self) -> Result<$view<'a, U, D>>
            where
                T: Pod,
            {
                self.raw.cast::<T, U>().map($view::new)
            }
        }

        impl<'a, T: DeviceCopy> $view<'a, T> {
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
                super::transfer::to_vec(self.raw)
            }

            /// Downloads the elements into a slice of the same length.
            pub fn copy_to(&self, host: &mut [T]) -> Result<()> {
                super::transfer::download(self.raw, host)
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
                write!(f, "{}<{element}>({shape} on {})", stringify!($view), self.raw.memory.device.name)
            }
        }
    )*};
}
both_views!(View ViewMut);

impl<T: DeviceCopy> ViewMut<'_, T> {
    /// Uploads a slice of the same length.
    pub fn copy_from(&mut self, host: &[T]) -> Result<()> {
        super::transfer::upload(None, self.raw, host)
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
