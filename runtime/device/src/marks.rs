//! What `gpu_fn!` and open kernels leave in the host's code, for the compiler's census to find.
//!
//! A marker is never called. It is there so that rustc makes an instance of it, whose symbol has the types.

#![allow(missing_docs)]

use core::marker::PhantomData;

/// An open kernel or a closure, for some generic arguments.
pub trait Site {
    /// Its text, as the compiler has written it down.
    const RECORD: &'static str;
}

/// In a slice, a type that no path can name.
pub trait Named {
    type Value;

    /// For a closure or a function, which decides its type. It is never called.
    fn make() -> Self::Value {
        any()
    }
}

/// A value for code that is never run.
pub fn any<T>() -> T {
    unreachable!()
}

/// A marker that were only called could be inlined out of sight.
#[inline(never)]
pub fn keep<T>(_: T) {}

pub fn __warpfit_marks_crate<Own>() {}

fn __warpfit_marks_call<Function, Parameters, Output>() {}

#[expect(clippy::extra_unused_type_parameters, reason = "they are for its symbol")]
fn __warpfit_marks_closure<S: Site, Sibling, Captures>() -> &'static str {
    S::RECORD
}

/// Marks the closure that comes after `Sibling` in its function.
#[inline]
pub fn mark_closure<S: Site, Sibling, Captures>(_: Sibling, _: Captures) {
    keep(__warpfit_marks_closure::<S, Sibling, Captures> as fn() -> _);
}

/// Marks how a function is called.
#[inline]
pub fn mark_call<Function, Parameters, Output>() {
    keep(__warpfit_marks_call::<Function, Parameters, Output> as fn());
}

macro_rules! callers {
    ($($name:ident($($parameter:ident)*))*) => {$(
        /// Marks a captured function, and gives its signature.
        #[inline]
        pub fn $name<F: Fn($($parameter),*) -> R + Copy + 'static, $($parameter,)* R>(
            _: &F,
        ) -> fn($($parameter),*) -> R {
            mark_call::<F, ($($parameter,)*), R>();
            |$(_: $parameter),*| any()
        }
    )*};
}
callers! {
    called_with_0() called_with_1(A) called_with_2(A B) called_with_3(A B C)
    called_with_4(A B C D) called_with_5(A B C D E) called_with_6(A B C D E G)
    called_with_7(A B C D E G H) called_with_8(A B C D E G H I)
}

/// A lint shows this type, and so `T` as generic code sees it.
pub struct Probe<const TAG: u64, const NUMBER: usize, T>(PhantomData<T>);

#[inline]
pub fn probe<const TAG: u64, const NUMBER: usize, T>(_: &T) -> Probe<TAG, NUMBER, T> {
    Probe(PhantomData)
}
