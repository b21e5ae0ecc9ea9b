//! The functions that the standard library's numbers lack.
//!
//! Its own methods, such as `x.sin()` and `x.powf(y)`, work in a kernel as they are.
//!
//! ```
//! use warpfit::math::{dp4a, erf, erfc, rsqrt};
//!
//! let gelu = |x: f32| 0.5 * x * (1.0 + erf(x * rsqrt(2.0)));
//! assert!((gelu(1.0) - 0.8413).abs() < 1e-4);
//! assert!(erfc(10.0f64) > 0.0);
//! assert_eq!(dp4a([1i8, 2, 3, 4], [1, 1, 1, -1], 100), 102);
//! ```

mod bytes;
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub mod gpu;
#[cfg(any(target_arch = "nvptx64", test))]
mod single;

pub use bytes::dp4a;

#[cfg(target_arch = "nvptx64")]
use gpu as provider;

#[cfg(not(target_arch = "nvptx64"))]
mod provider {
    pub(super) mod f32 {
        unsafe extern "C" {
            #[link_name = "erff"]
            pub(crate) safe fn erf(x: f32) -> f32;
            #[link_name = "erfcf"]
            pub(crate) safe fn erfc(x: f32) -> f32;
        }

        pub(crate) fn rsqrt(x: f32) -> f32 {
            x.sqrt().recip()
        }
    }

    pub(super) mod f64 {
        unsafe extern "C" {
            pub(crate) safe fn erf(x: f64) -> f64;
            pub(crate) safe fn erfc(x: f64) -> f64;
        }

        pub(crate) fn rsqrt(x: f64) -> f64 {
            x.sqrt().recip()
        }
    }
}

/// The error function.
#[inline]
pub fn erf<T: Float>(x: T) -> T {
    T::special(sealed::Function::Erf, x)
}

/// `1 - erf(x)`, which stays accurate where that is tiny.
#[inline]
pub fn erfc<T: Float>(x: T) -> T {
    T::special(sealed::Function::Erfc, x)
}

/// `1 / x.sqrt()`, which a GPU does far faster than the two steps.
#[inline]
pub fn rsqrt<T: Float>(x: T) -> T {
    T::special(sealed::Function::Rsqrt, x)
}

/// `f32` or `f64`.
pub trait Float: sealed::Special {}

mod sealed {
    pub enum Function {
        Erf,
        Erfc,
        Rsqrt,
    }

    pub trait Special: Copy {
        fn special(function: Function, x: Self) -> Self;
    }
}

macro_rules! floats {
    ($($float:ident)*) => {$(
        impl Float for $float {}

        impl sealed::Special for $float {
            #[inline(always)]
            fn special(function: sealed::Function, x: Self) -> Self {
                match function {
                    sealed::Function::Erf => provider::$float::erf(x),
                    sealed::Function::Erfc => provider::$float::erfc(x),
                    sealed::Function::Rsqrt => provider::$float::rsqrt(x),
                }
            }
        }
    )*};
}
floats!(f32 f64);
