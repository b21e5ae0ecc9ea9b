//! The types that may pass between host and device.

use crate::entry::Aliasing;
use crate::layout::Fingerprint;
#[cfg(not(target_arch = "nvptx64"))]
use crate::target::describe::{Debugger, Describe, Description};
use core::marker::PhantomData;

#[cfg(not(target_arch = "nvptx64"))]
pub use bytemuck::Pod;

/// Stands in for `bytemuck::Pod`, which the host's build of the same code has already checked.
#[cfg(target_arch = "nvptx64")]
pub trait Pod: Copy + 'static {}

#[cfg(target_arch = "nvptx64")]
impl<T: Copy + 'static> Pod for T {}

/// Plain data, which means the same on the host and on a device.
///
/// Numbers, `bool`, `char` and every `bytemuck::Pod` type have it. Padded structs and enums get
/// it from `#[derive(DeviceCopy)]`.
///
/// # Safety
///
/// The type holds no pointer, reference or handle, and any thread may use a copy of a value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a GPU",
    label = "not plain data",
    note = "a kernel takes numbers, `bytemuck::Pod` types, and types with `#[derive(DeviceCopy)]`",
    note = "pointers, references and collections point into host memory: upload the data to a `Buffer`"
)]
pub unsafe trait DeviceCopy: Copy + 'static {
    /// Changes with the type's layout, so that both targets' layouts can be compared.
    #[doc(hidden)]
    const LAYOUT: u64 = Fingerprint::of::<Self>().finish();

    /// Describes a value, for comparing two devices' results.
    #[doc(hidden)]
    #[cfg(not(target_arch = "nvptx64"))]
    fn __describe(value: &Self, debugger: Debugger, out: &mut Description) {
        out.plain(value, debugger);
    }
}

// SAFETY: such a type can be made from its bytes alone, on any thread, so it points at nothing.
#[cfg(not(target_arch = "nvptx64"))]
#[diagnostic::do_not_recommend]
unsafe impl<T: bytemuck::CheckedBitPattern + 'static> DeviceCopy for T {}

/// Asks what a type is, where it is written out. `Type::<T>::OWNED` and the like are constants of its
/// own if `T` meets their bounds, and otherwise those of [`AnyType`].
pub struct Type<T: ?Sized>(PhantomData<T>);

/// The answers for a type of which nothing is known.
pub trait AnyType {
    /// For elements that each thread writes its own of.
    const OWNED: Aliasing = Aliasing::Indivisible;
    /// How to describe it part by part.
    #[cfg(not(target_arch = "nvptx64"))]
    const DESCRIBE: Option<Describe> = None;
    /// Its `Debug`.
    #[cfg(not(target_arch = "nvptx64"))]
    const DEBUG: Debugger = None;
}

impl<T: ?Sized> AnyType for Type<T> {}
