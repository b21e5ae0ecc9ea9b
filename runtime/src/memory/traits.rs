//! What kernels and copies take in place of a buffer.

use super::{RawView, View, ViewMut};
use sealed::Elements;
use std::sync::Arc;

pub(crate) mod sealed {
    /// It takes all of `AsView`'s parameters, or another crate could implement that for new ones.
    pub trait Readable<T, const D: usize> {}

    pub trait Writable<T, const D: usize> {}

    pub trait WritableElements<T> {}

    /// A view, and how many axes it has.
    #[derive(Clone, Copy)]
    pub struct Elements<'a> {
        pub(crate) raw: super::RawView<'a>,
        pub(crate) axes: usize,
    }
}

/// Device memory that a kernel can read: a [`Buffer`](crate::Buffer), or a view of `D` dimensions.
#[diagnostic::on_unimplemented(
    message = "expected {D}-D device memory that holds `{T}`, found `{Self}`",
    label = "not a {D}-D buffer or view of `{T}`",
    note = "`gpu.upload(&data)?` makes a `Buffer<{T}>`, which is 1-D; `buffer.shaped((width, height))?` is 2-D",
    note = "a kernel that takes `&T` gets one element of a buffer; for one value that all items share, take `T`"
)]
pub trait AsView<T, const D: usize = 1>: AsElements<T> + sealed::Readable<T, D> {
    /// The whole of it.
    fn view(&self) -> View<'_, T, D>;
}

/// Device memory that a kernel can write: a [`Buffer`](crate::Buffer), or a [`ViewMut`].
#[diagnostic::on_unimplemented(
    message = "expected writable {D}-D device memory that holds `{T}`, found `{Self}`",
    label = "not a {D}-D buffer or mutable view of `{T}`",
    note = "`gpu.zeros(len)?` makes a `Buffer<{T}>`, which is 1-D; `slice_mut` and `shaped_mut` give mutable views"
)]
pub trait AsViewMut<T, const D: usize = 1>:
    AsView<T, D> + AsElementsMut<T> + sealed::Writable<T, D>
{
    /// The whole of it, for writing.
    fn view_mut(&mut self) -> ViewMut<'_, T, D>;
}

/// A [`Buffer`](crate::Buffer), or a view of any number of axes. A kernel takes one for a plain `&T`.
#[diagnostic::on_unimplemented(
    message = "expected device memory that holds `{T}`, found `{Self}`",
    label = "not a buffer or view of `{T}`",
    note = "`gpu.upload(&data)?` makes a `Buffer<{T}>`",
    note = "a kernel that takes `&T` gets one element of a buffer; for one value that all items share, take `T`"
)]
pub trait AsElements<T> {
    /// No other crate can name the result, so none can implement the trait.
    #[doc(hidden)]
    fn __elements(&self) -> Elements<'_>;
}

/// A [`Buffer`](crate::Buffer), or a [`ViewMut`] of any number of axes. A kernel takes one for a plain `&mut T`.
#[diagnostic::on_unimplemented(
    message = "expected writable device memory that holds `{T}`, found `{Self}`",
    label = "not a buffer or mutable view of `{T}`",
    note = "`gpu.zeros(len)?` makes a `Buffer<{T}>`; `slice_mut` and `shaped_mut` give mutable views"
)]
pub trait AsElementsMut<T>: AsElements<T> + sealed::WritableElements<T> {}

// So that `&buffer` works where `buffer` is itself a reference.
macro_rules! through_pointers {
    ($($pointer:ty),*) => {$(
        impl<T, const D: usize, V: AsView<T, D> + ?Sized> sealed::Readable<T, D> for $pointer {}

        #[diagnostic::do_not_recommend]
        impl<T, V: AsElements<T> + ?Sized> AsElements<T> for $pointer {
            #[inline]
            fn __elements(&self) -> Elements<'_> {
                V::__elements(self)
            }
        }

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

impl<T, V: AsElementsMut<T> + ?Sized> sealed::WritableElements<T> for &mut V {}

#[diagnostic::do_not_recommend]
impl<T, V: AsElementsMut<T> + ?Sized> AsElementsMut<T> for &mut V {}

/// Lets kernels take an owner of memory, whose method `raw` gives all of it with so many axes.
/// `Buffer` has these impls written out, since rustc quotes them in the commonest errors.
macro_rules! views_of_owner {
    ($owner:ident, $axes:literal) => {
        impl<T> sealed::Readable<T, $axes> for $owner<T> {}
        impl<T> sealed::Writable<T, $axes> for $owner<T> {}
        impl<T> sealed::WritableElements<T> for $owner<T> {}

        #[diagnostic::do_not_recommend]
        impl<T> AsElements<T> for $owner<T> {
            #[inline]
            fn __elements(&self) -> Elements<'_> {
                Elements { raw: self.raw(), axes: $axes }
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T> AsElementsMut<T> for $owner<T> {}

        #[diagnostic::do_not_recommend]
        impl<T> AsView<T, $axes> for $owner<T> {
            fn view(&self) -> View<'_, T, $axes> {
                View::new(self.raw())
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T> AsViewMut<T, $axes> for $owner<T> {
            fn view_mut(&mut self) -> ViewMut<'_, T, $axes> {
                ViewMut::new(self.raw())
            }
        }
    };
}
pub(super) use views_of_owner;
