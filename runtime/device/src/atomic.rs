//! Atomics and fences.
//!
//! The integer types are the standard library's own. On a GPU every ordering is honoured among
//! all the threads of the device.

use crate::Pod;
use crate::target::memory;
pub use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize, Ordering};

/// Orders this thread's memory accesses as the standard library's `fence` does.
///
/// Unlike that one, it is seen by the checking CPU device, which otherwise reports one block's
/// read of another block's write as a race.
#[inline(always)]
#[track_caller]
pub fn fence(order: Ordering) {
    memory::note_fence();
    core::sync::atomic::fence(order);
}

mod sealed {
    pub trait Sealed {}
}

/// A number that has an atomic form.
pub trait Number: Pod + sealed::Sealed {
    /// That form, which has the same layout.
    type Atomic: Atomic<Value = Self>;
}

/// The atomic form of a [`Number`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "the atomics are `AtomicU32`, `AtomicI32`, `AtomicU64`, `AtomicI64`, `AtomicUsize`, `AtomicF32` and `AtomicF64`"
)]
pub trait Atomic: sealed::Sealed {
    /// The element of the buffer that the caller passes.
    type Value: Pod;

    /// Adds, and returns the value from before.
    fn fetch_add(&self, value: Self::Value, order: Ordering) -> Self::Value;
}

macro_rules! atomic_forms {
    ($($value:ty: $atomic:ty),*) => {$(
        const _: () = assert!(align_of::<$value>() == align_of::<$atomic>());

        impl sealed::Sealed for $value {}
        impl sealed::Sealed for $atomic {}

        impl Number for $value {
            type Atomic = $atomic;
        }

        impl Atomic for $atomic {
            type Value = $value;

            #[inline(always)]
            fn fetch_add(&self, value: $value, order: Ordering) -> $value {
                <$atomic>::fetch_add(self, value, order)
            }
        }
    )*};
}
atomic_forms!(u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64, usize: AtomicUsize);
atomic_forms!(f32: AtomicF32, f64: AtomicF64);

macro_rules! atomic_float {
    ($name:ident, $float:ty, $bits:ty, $add:ident) => {
        #[doc = concat!("An `", stringify!($float), "` that threads change atomically.")]
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// Reads the value.
            #[inline(always)]
            pub fn load(&self, order: Ordering) -> $float {
                <$float>::from_bits(self.0.load(order))
            }

            /// Writes the value.
            #[inline(always)]
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Writes the value and returns the one from before.
            #[inline(always)]
            pub fn swap(&self, value: $float, order: Ordering) -> $float {
                <$float>::from_bits(self.0.swap(value.to_bits(), order))
            }

            /// Adds, and returns the value from before. A GPU's `f32` form takes subnormal
            /// numbers in global memory as zero.
            #[inline(always)]
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                memory::$add(self, value, order)
            }

            /// Subtracts, and returns the value from before.
            #[inline(always)]
            pub fn fetch_sub(&self, value: $float, order: Ordering) -> $float {
                self.fetch_add(-value, order)
            }

            /// Keeps the larger value, passing over NaN, and returns the one from before.
            #[inline(always)]
            pub fn fetch_max(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| old.max(value))
            }

            /// Keeps the smaller value, passing over NaN, and returns the one from before.
            #[inline(always)]
            pub fn fetch_min(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| old.min(value))
            }

            /// Replaces the value by `change` of it, trying again until no other thread comes
            /// between, and returns the value from before.
            #[inline(always)]
            pub fn update(
                &self,
                order: Ordering,
                mut change: impl FnMut($float) -> $float,
            ) -> $float {
                let mut old = self.0.load(Ordering::Relaxed);
                loop {
                    let new = change(<$float>::from_bits(old)).to_bits();
                    match self.0.compare_exchange_weak(old, new, order, Ordering::Relaxed) {
                        Ok(_) => return <$float>::from_bits(old),
                        Err(current) => old = current,
                    }
                }
            }
        }
    };
}
atomic_float!(AtomicF32, f32, AtomicU32, atomic_add_f32);
atomic_float!(AtomicF64, f64, AtomicU64, atomic_add_f64);
