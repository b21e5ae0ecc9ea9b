//! Floats that threads change atomically.

use super::{AtomicU16, AtomicU32, AtomicU64, Ordering};
use crate::target::memory;
use crate::{Bf16, F16};

macro_rules! atomic_float {
    ($name:ident, $float:ty, $bits:ty, $add:ident) => {
        #[doc = concat!("An `", stringify!($float), "` that threads change atomically. See [the module](super) for an example.")]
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
atomic_float!(AtomicF16, F16, AtomicU16, atomic_add_f16);
atomic_float!(AtomicBf16, Bf16, AtomicU16, atomic_add_bf16);

/// `min` and `max` for the halves, which pass over NaN as those of `f32` do.
trait Extremes: Copy {
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
}

macro_rules! extremes {
    ($($half:ty)*) => {$(
        impl Extremes for $half {
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                if other > self || self.to_f32().is_nan() { other } else { self }
            }

            #[inline(always)]
            fn min(self, other: Self) -> Self {
                if other < self || self.to_f32().is_nan() { other } else { self }
            }
        }
    )*};
}
extremes!(F16 Bf16);
