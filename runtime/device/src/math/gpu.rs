//! Every float function on the GPU, under the standard library's names.
//!
//! None is `#[inline]`: that would put its arithmetic under the kernel's FMA and fast-maths
//! settings. LLVM inlines them after those have been applied.

#![allow(missing_docs)]

// The compiler's IR prelude defines them.
unsafe extern "C" {
    safe fn __warpfit_sqrt_f32(x: f32) -> f32;
    safe fn __warpfit_sqrt_f64(x: f64) -> f64;
}

macro_rules! for_both_floats {
    ($float:ident, $sqrt:ident, $ln:ident) => {
        pub fn sqrt(x: $float) -> $float {
            super::$sqrt(x)
        }

        pub fn log(x: $float, base: $float) -> $float {
            $ln(x) / $ln(base)
        }

        /// The same steps as the host's, so that both round alike.
        pub fn powi(mut base: $float, exponent: i32) -> $float {
            let (mut power, mut left) = (1.0, exponent.unsigned_abs());
            while left != 0 {
                if left & 1 != 0 {
                    power *= base;
                }
                base *= base;
                left >>= 1;
            }
            if exponent < 0 { 1.0 / power } else { power }
        }
    };
}

pub mod f32 {
    pub use crate::math::single::*;
    pub use warpfit_libm::{
        acosf as acos, acoshf as acosh, asinf as asin, asinhf as asinh, atan2f as atan2,
        atanf as atan, atanhf as atanh, cbrtf as cbrt, erfcf as erfc, hypotf as hypot,
    };

    for_both_floats!(f32, __warpfit_sqrt_f32, ln);
}

pub mod f64 {
    pub use warpfit_libm::{
        acos, acosh, asin, asinh, atan, atan2, atanh, cbrt, cos, cosh, erf, erfc, exp, exp2,
        expm1 as exp_m1, hypot, log as ln, log1p as ln_1p, log2, log10, pow as powf, sin,
        sincos as sin_cos, sinh, tan, tanh,
    };

    for_both_floats!(f64, __warpfit_sqrt_f64, ln);

    pub fn rsqrt(x: f64) -> f64 {
        let root;
        // SAFETY: it reads and writes registers only.
        unsafe {
            core::arch::asm!("rsqrt.approx.f64 {}, {};", out(reg64) root, in(reg64) x, options(pure, nomem));
        }
        root
    }
}

// The compiler sends `%` to these.

#[unsafe(no_mangle)]
fn __warpfit_rem_f32(x: f32, y: f32) -> f32 {
    warpfit_libm::fmodf(x, y)
}

#[unsafe(no_mangle)]
fn __warpfit_rem_f64(x: f64, y: f64) -> f64 {
    warpfit_libm::fmod(x, y)
}
