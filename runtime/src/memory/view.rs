//! Borrowed parts of a buffer, of up to six axes.

use super::sealed::{self, Elements};
use super::{AsElements, AsElementsMut, AsView, AsViewMut, Extent, RawView, transfer};
use crate::error::Result;
use crate::error::show::Sizes;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use warpfit_device::Pod;

/// A read-only part of a buffer. A kernel takes `&view` wherever it takes `&buffer`.
///
/// It has `D` axes, up to six, and a stride along each. **Axes are listed x first**, which is NumPy's order
/// backwards: an array of shape `(rows, columns)` is a view of `[columns, rows]`.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let numbers = gpu.upload(&[1, 2, 3, 4, 5, 6])?;
/// let table = numbers.shaped((3, 2))?;
/// assert_eq!(table.permute([1, 0])?.to_vec()?, [1, 4, 2, 5, 3, 6]);
/// assert_eq!(table.slice_along(0, .., 2)?.to_vec()?, [1, 3, 4, 6]);
/// assert_eq!(numbers.slice(..2)?.broadcast((2, 3))?.to_vec()?, [1, 2, 1, 2, 1, 2]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub struct View<'a, T, const D: usize = 1> {
    pub(crate) raw: RawView<'a>,
    element: PhantomData<fn() -> T>,
}

/// A writable part of a buffer. A kernel takes `&mut view` wherever it takes `&mut buffer`.
///
/// No two of its places share an element. Its methods consume it. Call them on [`view_mut`](AsViewMut::view_mut) to keep it.
pub struct ViewMut<'a, T, const D: usize = 1> {
    pub(crate) raw: RawView<'a>,
    element: PhantomData<fn(T) -> T>,
}

macro_rules! both_views {
    ($($view:ident: $is_written:literal),*) => {$(
        impl<'a, T, const D: usize> $view<'a, T, D> {
            /// The caller has the right of access that the type gives.
            pub(crate) fn new(raw: RawView<'a>) -> Self {
                Self { raw, element: PhantomData }
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.raw.layout.len()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Elements along each axis, x first.
            pub fn shape(&self) -> [usize; D] {
                std::array::from_fn(|axis| self.raw.layout.extent[axis])
            }

            /// How many elements lie between neighbours along each axis. It means nothing along an axis of one element.
            pub fn strides(&self) -> [usize; D] {
                std::array::from_fn(|axis| self.raw.layout.stride[axis])
            }

            /// The part of `size` that starts at `origin`. Its rows lie apart in memory.
            pub fn window(self, origin: impl Extent<D>, size: impl Extent<D>) -> Result<Self> {
                self.raw.window(size_of::<T>(), &origin.axes(), &size.axes()).map(Self::new)
            }

            /// Every `step`th element of a `range` along one axis, and all of the other axes.
            pub fn slice_along(self, axis: usize, range: impl RangeBounds<usize>, step: usize) -> Result<Self> {
                self.raw.slice(size_of::<T>(), (axis, D), range, step).map(Self::new)
            }

            /// What lies before `middle` along one axis, and the rest.
            pub fn split_along(self, axis: usize, middle: usize) -> Result<(Self, Self)> {
                Ok((Self::new(self.raw).slice_along(axis, ..middle, 1)?, self.slice_along(axis, middle.., 1)?))
            }

            /// The same elements, whose axis `n` is this view's axis `order[n]`. `[1, 0]` transposes.
            pub fn permute(self, order: [usize; D]) -> Result<Self> {
                self.raw.permute(&order).map(Self::new)
            }

            /// The same elements with three axes. Each that it lacks is one element long.
            pub fn in_3d(self) -> $view<'a, T, 3> {
                const { assert!(D <= 3, "`in_3d` only adds axes; `shaped` can join some") };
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

        impl<'a, T, const FROM: usize> $view<'a, T, FROM> {
            /// The same elements in the same order, row by row, as `(width, height)` or any other shape.
            /// It is an error if that would take a copy, as it does to join the rows of a window.
            pub fn shaped<const D: usize>(self, shape: impl Extent<D>) -> Result<$view<'a, T, D>> {
                self.raw.shaped(&shape.axes()).map($view::new)
            }
        }

        impl<'a, T: Copy> $view<'a, T> {
            /// The elements in `range`.
            pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
                self.slice_along(0, range, 1)
            }

            /// The elements before `middle`, and the rest.
            pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
                self.split_along(0, middle)
            }

            /// The elements that another library's `shape` and `strides` pick, both x first. They must lie within
            /// this view, and a writable view may not overlap itself.
            pub fn strided<const D: usize>(self, shape: impl Extent<D>, strides: impl Extent<D>) -> Result<$view<'a, T, D>> {
                self.raw.strided(&shape.axes(), &strides.axes(), $is_written).map($view::new)
            }
        }

        impl<'a, T: Copy, const D: usize> $view<'a, T, D> {
            /// Downloads the elements, row by row, once the work that writes them has finished.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                transfer::to_vec(self.raw)
            }

            /// Downloads the elements into a slice of the same length.
            pub fn copy_to(&self, host: &mut [T]) -> Result<()> {
                transfer::download(self.raw, host)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, const D: usize> AsElements<T> for $view<'_, T, D> {
            #[inline]
            fn __elements(&self) -> Elements<'_> {
                Elements { raw: self.raw, axes: D }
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
                let (element, shape) = (std::any::type_name::<T>(), Sizes(self.raw.layout.extent));
                write!(f, "{}<{element}>({shape} on {})", stringify!($view), self.raw.memory.context.name())
            }
        }
    )*};
}
both_views!(View: false, ViewMut: true);

impl<'a, T, const D: usize> View<'a, T, D> {
    /// The view repeated to fill `shape`, with no copy. Axes of one element grow, and new axes come last.
    /// That is NumPy's rule, with the axes backwards.
    pub fn broadcast<const AXES: usize>(
        self,
        shape: impl Extent<AXES>,
    ) -> Result<View<'a, T, AXES>> {
        self.raw.broadcast(&shape.axes()).map(View::new)
    }
}

impl<T: Copy, const D: usize> ViewMut<'_, T, D> {
    /// Uploads a slice of the same length, row by row.
    pub fn copy_from(&mut self, host: &[T]) -> Result<()> {
        transfer::upload(None, self.raw, host)
    }
}

impl<T, const D: usize> sealed::Writable<T, D> for ViewMut<'_, T, D> {}
impl<T, const D: usize> sealed::WritableElements<T> for ViewMut<'_, T, D> {}

#[diagnostic::do_not_recommend]
impl<T, const D: usize> AsElementsMut<T> for ViewMut<'_, T, D> {}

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
