//! What a wrapper hands over for each parameter.

use crate::device::order::Access;
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Parameter, Role};
use crate::memory::{RawView, View, ViewMut};
use std::any::TypeId;
use std::marker::PhantomData;
use warpfit_device::__private::Describer;

/// Sizes or coordinates along `D` axes, x first: a `usize`, or a tuple or array of them.
#[diagnostic::on_unimplemented(
    message = "expected a `usize` for each axis, found `{Self}`",
    label = "not `usize`s, or not one for each axis",
    note = "give a `usize` for one axis, `(width, height)` for two, or `(width, height, depth)` for three"
)]
pub trait Extent<const D: usize>: sealed::Sealed {
    /// The three axes, with `rest` for those that it lacks.
    #[doc(hidden)]
    fn padded(self, rest: usize) -> [usize; 3];
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! extents {
    ($($axes:literal $kind:ty: |$value:pat_param, $rest:pat_param| $padded:expr;)*) => {$(
        impl sealed::Sealed for $kind {}

        #[diagnostic::do_not_recommend]
        impl Extent<$axes> for $kind {
            #[inline]
            fn padded(self, $rest: usize) -> [usize; 3] {
                let $value = self;
                $padded
            }
        }
    )*};
}
extents! {
    1 usize: |x, rest| [x, rest, rest];
    1 [usize; 1]: |[x], rest| [x, rest, rest];
    2 (usize, usize): |(x, y), rest| [x, y, rest];
    2 [usize; 2]: |[x, y], rest| [x, y, rest];
    3 (usize, usize, usize): |(x, y, z), _| [x, y, z];
    3 [usize; 3]: |all, _| all;
}

/// One argument of a launch.
pub struct Argument<'a>(pub(super) Given<'a>, Option<TypeId>);

#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    Value(*const u8, PhantomData<&'a ()>),
    /// With the number of its axes.
    View(RawView<'a>, usize),
    /// With the length of a chunk.
    Chunks(RawView<'a>, usize),
    /// The length of dynamic shared memory, for a block of so many threads.
    Shared(&'a dyn Fn(usize) -> usize),
    /// The launch supplies it.
    Nothing,
}

impl<'a> Given<'a> {
    /// The view and the length of its chunks, which is `usize::MAX` if it has none.
    #[inline]
    pub(super) fn view(&self) -> Option<(&RawView<'a>, usize)> {
        match self {
            Self::View(view, _) => Some((view, usize::MAX)),
            Self::Chunks(view, len) => Some((view, *len)),
            _ => None,
        }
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
        Self(Given::View(view.raw, D), Some(type_id::<T>()))
    }

    #[inline]
    pub fn view_mut<T, const D: usize>(view: ViewMut<'a, T, D>) -> Self {
        Self(Given::View(view.raw, D), Some(type_id::<T>()))
    }

    #[inline]
    pub fn in_chunks(self, len: usize) -> Self {
        match self.0 {
            Given::View(view, _) => Self(Given::Chunks(view, len), self.1),
            _ => self,
        }
    }

    #[inline]
    pub fn shared(len: &'a dyn Fn(usize) -> usize) -> Self {
        Self(Given::Shared(len), None)
    }
}

impl Parameter {
    /// For a value, or an element, of type `T`.
    pub const fn of<T: 'static>(name: &'static str, role: Role) -> Self {
        Self {
            name,
            role,
            written: None,
            ty: TypeId::of::<T>(),
            size: size_of::<T>(),
            align: align_of::<T>(),
        }
    }

    /// As a view that the kernel writes.
    pub const fn written(self, describer: Describer) -> Self {
        Self { written: Some(describer), ..self }
    }

    pub(super) fn access(&self) -> Access {
        if self.written.is_some() { Access::Write } else { Access::Read }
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
    kernel
        .parameters
        .iter()
        .zip(arguments)
        .filter_map(|(parameter, argument)| Some((parameter, argument.0.view()?.0)))
}
