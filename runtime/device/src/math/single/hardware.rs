//! The GPU's approximate instructions, and whether the kernel asked for fast maths.

macro_rules! instructions {
    ($($name:ident = $instruction:literal or $exact:expr;)*) => {$(
        #[cfg(target_arch = "nvptx64")]
        #[inline(always)]
        pub(super) fn $name(x: f32) -> f32 {
            let result;
            // SAFETY: it reads and writes registers only.
            unsafe {
                core::arch::asm!(concat!($instruction, " {}, {};"), out(reg32) result, in(reg32) x, options(pure, nomem));
            }
            result
        }

        #[cfg(not(target_arch = "nvptx64"))]
        pub(super) fn $name(x: f32) -> f32 {
            $exact(f64::from(x)) as f32
        }
    )*};
}

// The `ftz` forms take subnormal numbers as zero, and are one instruction where the others are 3.
instructions! {
    exp2 = "ex2.approx.f32" or f64::exp2;
    exp2_ftz = "ex2.approx.ftz.f32" or f64::exp2;
    log2_ftz = "lg2.approx.ftz.f32" or f64::log2;
    recip_ftz = "rcp.approx.ftz.f32" or f64::recip;
    rsqrt = "rsqrt.approx.f32" or |x: f64| x.sqrt().recip();
    rsqrt_ftz = "rsqrt.approx.ftz.f32" or |x: f64| x.sqrt().recip();
    sin_ftz = "sin.approx.ftz.f32" or f64::sin;
    cos_ftz = "cos.approx.ftz.f32" or f64::cos;
}

// The compiler's IR prelude defines them.
#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    #[link_name = "__warpfit_fma_f32"]
    pub(super) safe fn fma(x: f32, y: f32, z: f32) -> f32;
    #[link_name = "__warpfit_trunc_f32"]
    pub(super) safe fn trunc(x: f32) -> f32;
    /// The compiler replaces each call by a constant.
    #[link_name = "__warpfit_fast_math"]
    pub(super) safe fn fast_math() -> bool;
}

#[cfg(not(target_arch = "nvptx64"))]
pub(super) use stand_ins::*;

#[cfg(not(target_arch = "nvptx64"))]
mod stand_ins {
    pub fn fma(x: f32, y: f32, z: f32) -> f32 {
        x.mul_add(y, z)
    }

    pub fn trunc(x: f32) -> f32 {
        x.trunc()
    }

    pub fn fast_math() -> bool {
        false
    }
}
