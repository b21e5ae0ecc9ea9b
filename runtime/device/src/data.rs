//! The types that may pass between host and device.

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
}

// SAFETY: such a type can be made from its bytes alone, on any thread, so it points at nothing.
#[cfg(not(target_arch = "nvptx64"))]
#[diagnostic::do_not_recommend]
unsafe impl<T: bytemuck::CheckedBitPattern + 'static> DeviceCopy for T {}

/// The layout of a type with `#[derive(DeviceCopy)]`, down through its fields.
pub trait Fields {
    /// What the type's [`DeviceCopy::LAYOUT`] is.
    const LAYOUT_OF_FIELDS: u64;
}

/// A hash of layout facts that is computed at compile time.
#[derive(Clone, Copy)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Starts from the size and alignment of `T`.
    pub const fn of<T>() -> Self {
        Self(0).with(size_of::<T>() as u64).with(align_of::<T>() as u64)
    }

    /// As [`of`](Self::of), for a type that is only written like the standard `Option` so far.
    pub const fn of_option<T>(_: core::marker::PhantomData<Option<T>>) -> Self {
        Self::of::<Option<T>>()
    }

    /// Mixes in one more fact.
    pub const fn with(self, fact: u64) -> Self {
        Self((self.0.rotate_left(23) ^ fact).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1))
    }

    /// The hash.
    pub const fn finish(self) -> u64 {
        self.0
    }
}
