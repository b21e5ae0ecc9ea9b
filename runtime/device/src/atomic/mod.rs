//! Atomics and fences.
//!
//! The integer types are the standard library's own. On a GPU every ordering is honoured among
//! all the threads of the device, unless you choose another [`Scope`]. Threads that use the same atomic take turns, so
//! reduce within a warp or a block first where many would.
//!
//! A GPU has instructions for 32 and 64 bits, for adding `F16`s, and from sm_90 on for adding `Bf16`s. Any other change of 16
//! bits is a loop that swaps the 32 bits around them, and so is the minimum or maximum of a float.
//!
//! ```
//! # use warpfit::{atomic::Ordering, prelude::*};
//! #[gpu_kernel]
//! fn totals(class: &u8, x: &f32, counts: &[AtomicU32], sums: &[AtomicF32]) {
//!     counts[*class as usize].fetch_add(1, Ordering::Relaxed);
//!     sums[*class as usize].fetch_add(*x, Ordering::Relaxed);
//! }
//! ```

mod float;
pub(crate) mod scoped;

use crate::target::memory;
use crate::{Bf16, F16, Pod};
pub use core::sync::atomic::{
    AtomicI16, AtomicI32, AtomicI64, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, Ordering,
};
pub use float::{AtomicBf16, AtomicF16, AtomicF32, AtomicF64};
pub use scoped::{Scope, Scoped};

/// Orders this thread's memory accesses as the standard library's `fence` does.
///
/// Unlike that one, it is seen by the checking CPU device, which otherwise reports one block's
/// read of another block's write as a race.
///
/// ```
/// # use warpfit::{atomic::{Ordering, fence}, prelude::*};
/// fn publish(result: f32, to: Scatter<f32>, is_ready: &AtomicU32) {
///     to[0].set(result);
///     fence(Ordering::Release);
///     is_ready.store(1, Ordering::Relaxed);
/// }
/// ```
#[inline(always)]
#[track_caller]
pub fn fence(order: Ordering) {
    memory::note_fence(None);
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
    note = "the atomics are `AtomicU32`, `AtomicI32`, `AtomicU64`, `AtomicI64`, `AtomicUsize`, `AtomicF32` and `AtomicF64`, and those of 16 bits"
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
atomic_forms!(u16: AtomicU16, i16: AtomicI16, F16: AtomicF16, Bf16: AtomicBf16);
