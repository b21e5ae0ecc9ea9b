//! The worst error of each float function, in units in the last place.
//!
//! An `f32` function is tried on all 2^32 inputs against the GPU's `f64` one. That one is tried on
//! a sample against the host's `long double`. A wrong NaN, infinity or sign of zero is infinite.

use crate::harness::{Bench, Outcome, scramble};
use warpfit::atomic::Ordering::Relaxed;
use warpfit::math::{erf, erfc, rsqrt};
use warpfit::prelude::*;

macro_rules! functions {
    ($x:ident, $y:ident: $($number:literal $name:literal $value:expr;)*) => {
        const NAMES: &[&str] = &[$($name),*];

        fn single(function: usize, $x: f32, $y: f32) -> f32 {
            match function { $($number => $value,)* _ => 0.0 }
        }

        fn double(function: usize, $x: f64, $y: f64) -> f64 {
            match function { $($number => $value,)* _ => 0.0 }
        }
    };
}
functions! { x, y:
    0 "sqrt" x.sqrt(); 1 "rsqrt" rsqrt(x); 2 "cbrt" x.cbrt(); 3 "exp" x.exp(); 4 "exp2" x.exp2();
    5 "exp_m1" x.exp_m1(); 6 "ln" x.ln(); 7 "ln_1p" x.ln_1p(); 8 "log2" x.log2(); 9 "log10" x.log10();
    10 "sin" x.sin(); 11 "cos" x.cos(); 12 "tan" x.tan(); 13 "asin" x.asin(); 14 "acos" x.acos();
    15 "atan" x.atan(); 16 "sinh" x.sinh(); 17 "cosh" x.cosh(); 18 "tanh" x.tanh(); 19 "asinh" x.asinh();
    20 "acosh" x.acosh(); 21 "atanh" x.atanh(); 22 "erf" erf(x); 23 "erfc" erfc(x);
    24 "powf" x.powf(y); 25 "atan2" x.atan2(y); 26 "hypot" x.hypot(y);
}

/// A second argument. Half are arbitrary, and half put `x` to that power within `range` octaves.
fn partner(seed: u64, x: f64, range: f64) -> f64 {
    let bits = scramble(seed);
    if bits & 1 == 0 {
        f32::from_bits((bits >> 32) as u32).into()
    } else {
        range * (bits as i64 as f64 / i64::MAX as f64) / x.abs().log2()
    }
}

/// `unit` is the last place of `nearest`, and `rest` is what that lacks of the exact result.
fn ulps(found: f64, nearest: f64, rest: f64, unit: f64) -> f64 {
    if found.is_nan() || nearest.is_nan() {
        return if found.is_nan() == nearest.is_nan() { 0.0 } else { f64::INFINITY };
    }
    let is_exact_zero = nearest == 0.0 && rest == 0.0 && found == 0.0;
    if nearest.is_infinite() || is_exact_zero {
        if found.to_bits() == nearest.to_bits() { 0.0 } else { f64::INFINITY }
    } else {
        ((found - nearest) - rest).abs() / unit
    }
}

#[gpu_kernel(domain = 1usize << 32)]
fn worst_single(#[index] bits: usize, function: usize, worst: &[AtomicU64]) {
    let x = f32::from_bits(bits as u32);
    let y = partner(bits as u64, x.into(), 150.0) as f32;
    let (found, exact) = (single(function, x, y), double(function, x.into(), y.into()));
    // An infinity counts as the next number after the largest.
    let bounded = |value: f64| value.clamp(-2f64.powi(128), 2f64.powi(128));
    let unit = f32::from_bits((exact as f32).to_bits() & 0x7f80_0000)
        .clamp(f32::MIN_POSITIVE, 2f32.powi(127));
    let error =
        ulps(bounded(found.into()), bounded(exact), 0.0, f64::from(unit) * f64::from(f32::EPSILON))
            as f32;
    let tagged = u64::from(error.to_bits()) << 32 | bits as u64;
    if tagged >> 32 > worst[0].load(Relaxed) >> 32 {
        worst[0].fetch_max(tagged, Relaxed);
    }
}

#[gpu_kernel]
fn doubles(function: usize, pair: &[f64; 2], out: &mut f64) {
    *out = double(function, pair[0], pair[1]);
}

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    let gpu = bench.gpu.clone();
    let special =
        [0.0, 1.0, 5e-324, f64::MAX, f64::INFINITY, f64::NAN].into_iter().flat_map(|x| [x, -x]);
    let spread = (0..1 << 18).flat_map(|seed| {
        [
            f64::from_bits(scramble(seed)),
            scramble(!seed) as i64 as f64 / 2f64.powi(54 + seed as i32 % 12),
        ]
    });
    let pairs: Vec<_> =
        (0..).zip(special.chain(spread)).map(|(seed, x)| [x, partner(seed, x, 1000.0)]).collect();
    let (on_device, mut found, mut exact) =
        (gpu.upload(&pairs)?, gpu.allocate(pairs.len())?, vec![[0.0f64; 2]; pairs.len()]);

    bench.table("Worst error in ULP", &["Function", "`f32`", "at", "`f64`"]);
    for (function, name) in NAMES.iter().enumerate() {
        let mut worst = gpu.zeros(1)?;
        worst_single(&gpu, function, &mut worst)?;
        doubles(&gpu, function, &on_device, &mut found)?;
        // SAFETY: both lists have that many pairs.
        unsafe {
            bench.peer(
                "precise_values",
                &[
                    function as u64,
                    pairs.as_ptr() as u64,
                    exact.as_mut_ptr() as u64,
                    pairs.len() as u64,
                ],
            )
        }?()?;
        let unit = |value: f64| {
            f64::from_bits(value.to_bits() & 0x7ff << 52).max(f64::MIN_POSITIVE) * f64::EPSILON
        };
        let errors = found
            .to_vec()?
            .into_iter()
            .zip(&exact)
            .map(|(found, &[nearest, rest])| ulps(found, nearest, rest, unit(nearest)));
        let [error, input] = worst
            .to_vec()
            .map(|worst| [worst[0] >> 32, worst[0]].map(|bits| f32::from_bits(bits as u32)))?;
        bench.row(&[
            &format!("`{name}`"),
            &format!("{error:.2}"),
            &format!("{input:e}"),
            &format!("{:.2}", errors.fold(0.0, f64::max)),
        ]);
    }
    Ok(())
}
