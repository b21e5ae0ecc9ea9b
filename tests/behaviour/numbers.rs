//! Pairs of halves, 8-bit floats, and products of bytes.

use std::ops::{Add, Mul, Sub};
use warpfit::math::dp4a;
use warpfit::mma::Half;
use warpfit::prelude::*;
use warpfit::{Bf16, F8E4M3, F8E5M2, F16, Pair, Result};
use warpfit_tests::{device, random_integers};

fn bits([a, b]: [u32; 2]) -> [u32; 12] {
    macro_rules! of_pairs {
        ($half:ident) => {{
            let pair = |word: u32| Pair([word as u16, (word >> 16) as u16].map($half::from_bits));
            let word = |Pair([low, high]): Pair<$half>| {
                u32::from(low.to_bits()) | u32::from(high.to_bits()) << 16
            };
            let narrowed = Pair::from_f32([a, b].map(f32::from_bits));
            [pair(a) + pair(b), pair(a) - pair(b), pair(a) * pair(b), narrowed].map(word)
        }};
    }
    let ([c, d, e, f], [g, h, i, j], single) = (of_pairs!(F16), of_pairs!(Bf16), f32::from_bits(a));
    let quarters = [
        F8E4M3::from_f32(single).to_bits(),
        F8E5M2::from_f32(single).to_bits(),
        (F8E4M3::from_bits(a as u8) * F8E4M3::from_bits(b as u8)).to_bits(),
        (F8E5M2::from_bits(a as u8) + F8E5M2::from_bits(b as u8)).to_bits(),
    ];
    let (x, y) = (a.to_le_bytes(), b.to_le_bytes());
    let signed = dp4a(x.map(u8::cast_signed), y.map(u8::cast_signed), a as i32);
    let widened = F8E4M3::from_bits(b as u8).to_f32();
    let widened = if widened.is_nan() { 1 } else { widened.to_bits() };
    [c, d, e, f, g, h, i, j, u32::from_le_bytes(quarters), dp4a(x, y, b), signed as u32, widened]
}

#[gpu_kernel]
fn in_hardware(words: &[u32], #[index] i: usize, out: &mut [u32; 12]) {
    *out = bits([words[2 * i], words[2 * i + 1]]);
}

/// That target has few of the instructions.
#[gpu_kernel(targets(sm_70))]
fn in_software(words: &[u32], #[index] i: usize, out: &mut [u32; 12]) {
    *out = bits([words[2 * i], words[2 * i + 1]]);
}

#[test]
fn every_target_gives_the_hosts_bits() -> Result<()> {
    let gpu = device();
    let len = if gpu.is_gpu() { 1 << 16 } else { 1 << 9 };
    // Each upper half: exactly, and a little above, so that ties are among them.
    let near_ties =
        (0..len).flat_map(|at| [0, 1, 0x8000].map(|low| [(at * (65_536 / len)) << 16 | low, at]));
    let words =
        [random_integers(3, 8 * len as usize, u32::MAX), near_ties.flatten().collect()].concat();
    let (on_gpu, mut out) = (gpu.upload(&words)?, gpu.zeros(words.len() / 2)?);
    for kernel in [in_hardware, in_software] {
        kernel(&gpu, &on_gpu, &mut out)?;
        for (&pair, found) in words.as_chunks().0.iter().zip(out.to_vec()?) {
            assert_eq!(found, bits(pair), "{pair:#x?}");
        }
    }
    Ok(())
}

#[test]
fn eight_bit_floats_have_their_published_values() {
    assert_eq!(
        [0x01, 0x08, 0x38, 0x7e, 0xfe].map(|bits| F8E4M3::from_bits(bits).to_f32()),
        [2f32.powi(-9), 2f32.powi(-6), 1.0, 448.0, -448.0]
    );
    assert_eq!(
        [0x01, 0x04, 0x3c, 0x7b, 0x7c].map(|bits| F8E5M2::from_bits(bits).to_f32()),
        [2f32.powi(-16), 2f32.powi(-14), 1.0, 57_344.0, f32::INFINITY]
    );
    assert!(
        F8E4M3::from_bits(0x7f).to_f32().is_nan() && F8E5M2::from_f32(f32::NAN).to_f32().is_nan()
    );
    assert_eq!(
        (F8E4M3::from_f32(f32::INFINITY).to_bits(), F8E5M2::from_f32(-1e9).to_bits()),
        (0x7e, 0xfb)
    );
}

#[test]
fn eight_bit_floats_round_to_the_nearest_and_ties_to_even() {
    fn check(largest: u8, widen: fn(u8) -> f32, narrow: fn(f32) -> u8) {
        for low in 0..largest {
            let middle = (widen(low) + widen(low + 1)) / 2.0;
            let found =
                [widen(low), middle.next_down(), middle, middle.next_up(), -middle].map(narrow);
            assert_eq!(found, [low, low, low + low % 2, low + 1, (low + low % 2) | 0x80]);
        }
    }
    check(0x7e, |bits| F8E4M3::from_bits(bits).to_f32(), |x| F8E4M3::from_f32(x).to_bits());
    check(0x7b, |bits| F8E5M2::from_bits(bits).to_f32(), |x| F8E5M2::from_f32(x).to_bits());
}

#[test]
fn products_of_bytes_wrap() {
    assert_eq!(dp4a([-128i8, 127, 2, -3], [-128, -1, 5, 7], 100), 16_384 - 127 + 10 - 21 + 100);
    assert_eq!(dp4a([255u8; 4], [255; 4], u32::MAX), 4 * 255 * 255 - 1);
}

trait Number: Half + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    fn of_bits(bits: u16) -> Self;
}

impl Number for F16 {
    fn of_bits(bits: u16) -> Self {
        Self::from_bits(bits)
    }
}

impl Number for Bf16 {
    fn of_bits(bits: u16) -> Self {
        Self::from_bits(bits)
    }
}

/// `ptxas` has taken a flag's bits for a number.
fn five_ways<T: Number>(a: T, b: T) -> [T; 5] {
    let flag = T::of_bits(u16::from(a < b));
    [a + b, a - b, a * b, a * b + a, flag * b + flag]
}

#[gpu_kernel(instances(T = [F16, Bf16]))]
fn arithmetic<T: Number>(a: &T, b: &T, p: &mut T, q: &mut T, r: &mut T, s: &mut T, t: &mut T) {
    [*p, *q, *r, *s, *t] = five_ways(*a, *b);
}

fn check_arithmetic<T: Number + ArithmeticInstance>() -> Result<()> {
    let gpu = device();
    let len = if gpu.is_gpu() { 1 << 20 | 7 } else { 1 << 10 };
    let random =
        |seed| random_integers(seed, len, 1 << 16).into_iter().map(|bits| T::of_bits(bits as u16));
    let [a, b] = [1, 2].map(|seed| Vec::from_iter(random(seed)));
    let mut all = [(); 5].map(|()| gpu.zeros(len).unwrap());
    let [p, q, r, s, t] = &mut all;
    arithmetic::<T>(&gpu, &gpu.upload(&a)?, &gpu.upload(&b)?, p, q, r, s, t)?;
    let bits = bytemuck::cast::<T, u16>;
    for (way, found) in all.iter().enumerate() {
        for ((&a, &b), found) in a.iter().zip(&b).zip(found.to_vec()?) {
            assert_eq!(
                bits(found),
                bits(five_ways(a, b)[way]),
                "way {way} of {:#x?}",
                [a, b].map(bits)
            );
        }
    }
    Ok(())
}

#[test]
fn arithmetic_on_halves_gives_the_hosts_bits() -> Result<()> {
    check_arithmetic::<F16>().and_then(|()| check_arithmetic::<Bf16>())
}
