//! Tuples, options and arrays of plain data.

use crate::DeviceCopy;
use crate::layout::Fields;
use core::marker::PhantomData;

/// Plain data, or a tuple, `Option` or array that is built of it.
///
/// Rust does not let those have [`DeviceCopy`] beside every `bytemuck::Pod` type. `Shape` tells the
/// cases apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a GPU",
    label = "not plain data",
    note = "a kernel takes numbers, `bytemuck::Pod` types, types with `#[derive(DeviceCopy)]`, and tuples, options and arrays of those",
    note = "pointers, references and collections point into host memory: upload the data to a `Buffer`"
)]
pub trait Composite<Shape>: sealed::Sealed<Shape> + Copy + 'static {}

mod sealed {
    pub trait Sealed<Shape> {}

    /// The shapes.
    pub struct Plain;
    pub struct Derived;
    pub struct Built<Parts>(Parts);

    /// An element whose arrays are not `DeviceCopy` already.
    pub trait NotPod<Shape>: Copy + 'static {}
}
use sealed::{Built, Derived, NotPod, Plain, Sealed};

macro_rules! composites {
    ($([$($generics:tt)*] $shape:ty: $ty:ty;)*) => {$(
        impl<$($generics)*> Sealed<$shape> for $ty {}
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Composite<$shape> for $ty {}
    )*};
}
composites! {
    [T: DeviceCopy] Plain: T;
    [T: Composite<S>, S] Built<S>: Option<T>;
    [T: NotPod<S>, S, const N: usize] Built<S>: [T; N];
}

impl<T: DeviceCopy + Fields> NotPod<Derived> for T {}
impl<T: Composite<Built<S>>, S> NotPod<Built<S>> for T {}

macro_rules! tuples {
    () => {};
    ($first:ident $shape:ident $($part:ident $shapes:ident)*) => {
        composites! {
            [$first: Composite<$shape>, $shape, $($part: Composite<$shapes>, $shapes),*]
                Built<($shape, $($shapes),*)>: ($first, $($part),*);
        }
        tuples!($($part $shapes)*);
    };
}
tuples!(A Sa B Sb C Sc D Sd E Se F Sf G Sg H Sh I Si J Sj K Sk L Sl);

/// Fails to compile for a capture that is not plain data. Given the value, rustc would advise borrowing it.
#[inline]
pub fn captured<T: Composite<Shape>, Shape>(_: PhantomData<T>) {}

/// For [`captured`].
#[inline]
pub fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}
