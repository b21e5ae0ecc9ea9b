//! What a wrapper hands over for each parameter.

use crate::error::{Error, Result};
use crate::kernel::{Kernel, Offer, Parameter};
use crate::memory::{AsElements, Elements, RawView, Texture, View, ViewMut};
use std::any::TypeId;
use std::marker::PhantomData;

/// One argument of a launch.
pub struct Argument<'a>(pub(super) Given<'a>, Option<TypeId>);

#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    Value(*const u8, PhantomData<&'a ()>),
    View {
        raw: RawView<'a>,
        axes: usize,
        chunk_len: Option<usize>,
    },
    /// The length of dynamic shared memory, for a block of so many threads.
    SharedLength(&'a dyn Fn(usize) -> usize),
    /// The launch supplies it.
    Nothing,
}

impl Given<'_> {
    /// All that the checks and the plan go by, if it is a view.
    #[inline]
    pub(super) fn offer(&self) -> Option<Offer> {
        let Self::View { raw, axes, chunk_len } = *self else { return None };
        Some(Offer { layout: raw.layout, axes, chunk_len })
    }
}

#[allow(missing_docs)]
impl<'a> Argument<'a> {
    pub const NOTHING: Self = Self(Given::Nothing, None);

    #[inline]
    pub fn value<T>(value: &'a T) -> Self {
        Self(Given::Value(std::ptr::from_ref(value).cast(), PhantomData), Some(type_id::<T>()))
    }

    #[inline]
    pub fn view<T, const D: usize>(view: View<'a, T, D>) -> Self {
        Self(Given::View { raw: view.raw, axes: D, chunk_len: None }, Some(type_id::<T>()))
    }

    #[inline]
    pub fn view_mut<T, const D: usize>(view: ViewMut<'a, T, D>) -> Self {
        Self(Given::View { raw: view.raw, axes: D, chunk_len: None }, Some(type_id::<T>()))
    }

    #[inline]
    pub fn texture<T>(texture: &'a Texture<T>) -> Self {
        Self(Given::View { raw: texture.sampled(), axes: 2, chunk_len: None }, Some(type_id::<T>()))
    }

    /// The wrapper borrows them mutably if the kernel writes them.
    #[inline]
    pub fn elements<T>(elements: &'a impl AsElements<T>) -> Self {
        let Elements { raw, axes } = elements.__elements();
        Self(Given::View { raw, axes, chunk_len: None }, Some(type_id::<T>()))
    }

    #[inline]
    pub fn in_chunks(self, len: usize) -> Self {
        match self.0 {
            Given::View { raw, axes, .. } => {
                Self(Given::View { raw, axes, chunk_len: Some(len) }, self.1)
            }
            _ => self,
        }
    }

    #[inline]
    pub fn shared(len: &'a dyn Fn(usize) -> usize) -> Self {
        Self(Given::SharedLength(len), None)
    }
}

/// A wrapper's type parameters need not be declared `'static`, though every type that it takes is.
#[inline(always)]
fn type_id<T>() -> TypeId {
    trait Identified {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }
    impl<T> Identified for PhantomData<T> {
        #[inline(always)]
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }
    // SAFETY: the value holds nothing, and the method does not depend on lifetimes.
    unsafe {
        std::mem::transmute::<&dyn Identified, &(dyn Identified + 'static)>(&PhantomData::<T>)
    }
    .id()
}

/// The wrapper and the kernel's code each spell the types out, and a name might mean another in each.
#[inline]
pub(super) fn check_types(kernel: &Kernel, arguments: &[Argument]) -> Result<()> {
    #[cold]
    fn mismatch(kernel: &Kernel, parameter: &Parameter) -> Error {
        let reason = format!(
            "kernel `{}` was compiled for another type of `{}` than the one that it is called with\n  \
             help: write the kernel's types and instances without macros",
            kernel.name, parameter.name
        );
        Error::Unsupported { reason }
    }
    let mut pairs = kernel.parameters.iter().zip(arguments);
    let wrong = pairs.find(|(parameter, argument)| argument.1.is_some_and(|ty| ty != parameter.ty));
    wrong.map_or(Ok(()), |(parameter, _)| Err(mismatch(kernel, parameter)))
}

/// The arguments that are device memory.
#[inline]
pub(super) fn views<'a, 'b>(
    kernel: &'static Kernel,
    arguments: &'b [Argument<'a>],
) -> impl Iterator<Item = (&'static Parameter, &'b RawView<'a>)> {
    kernel.parameters.iter().zip(arguments).filter_map(|(parameter, argument)| match &argument.0 {
        Given::View { raw, .. } => Some((parameter, raw)),
        _ => None,
    })
}
