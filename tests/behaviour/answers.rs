//! Code for which LLVM or `ptxas` gives a wrong answer on a GPU, unless the back end steps in.
//!
//! `codegen/answers.rs` has the PTX that each needs, and so fails without a GPU too.

#![allow(unused_braces)] // Those of a macro's `block`.
#![allow(clippy::manual_clamp)] // `clamp` treats a NaN otherwise.

use warpfit::F16;
use warpfit::prelude::*;
use warpfit_tests::device;

/// For each line, a kernel of its own, since small changes of form hide a fault. Both its entries
/// must give the answer that is written here.
macro_rules! answers {
    ($($test:ident { $(|$x:ident: $from:ty| -> $to:ty $body:block $($input:expr => $answer:expr),+;)+ })*) => {$(
        #[test]
        fn $test() {$({
            #[gpu_kernel]
            fn kernel(input: &$from, output: &mut $to) {
                let $x = *input;
                *output = $body;
            }

            let (gpu, answers) = (device(), [$($answer),+].repeat(16));
            let input = gpu.upload(&[$($input),+].repeat(16)).unwrap();
            let [mut wide, mut scalar] = [(); 2].map(|()| gpu.zeros(answers.len()).unwrap());
            kernel(&gpu, &input, &mut wide).unwrap();
            launch!(kernel(&gpu, &input, &mut scalar), block = answers.len(), grid = 1).unwrap();
            assert_eq!(wide.to_vec().unwrap(), answers, "{}", stringify!($body));
            assert_eq!(scalar.to_vec().unwrap(), answers, "{}", stringify!($body));
        })+}
    )*};
}

const NAN_32: u32 = 0x7f80_0123;
const NAN_64: u64 = 0x7ff0_0000_0000_0123;

answers! {
    a_test_of_a_shifts_amount_looks_at_all_its_bits {
        |n: u64| -> u64 { if n < 64 { 1 << n } else { 0 } } 1 << 32 => 0, 63 => 1 << 63, 64 => 0;
        |n: u64| -> u64 { if n > 63 { 0 } else { u64::MAX >> n } } 1 << 32 => 0, 63 => 1;
        |n: usize| -> i32 { if n < 32 { -1 << n } else { 0 } } 1 << 32 => 0, 31 => i32::MIN;
        |n: u64| -> u16 { if n < 16 { 0x8001 >> n } else { 0 } } 1 << 32 => 0, 1 << 16 => 0, 15 => 1;
        |n: u128| -> u64 { if n < 64 { 1 << n } else { 0 } } 1 << 64 => 0, 1 << 32 => 0, 2 => 4;
    }
    a_function_gets_the_argument_or_the_result_that_is_chosen {
        |x: [u32; 3]| -> f32 {
            #[inline(never)]
            fn either(which: u32, a: u32, b: u32) -> f32 { (if which.is_multiple_of(9) { a } else { b }) as f32 }
            either(x[0], x[1], x[2])
        } [9, 1, 2] => 1.0, [8, 1, 2] => 2.0;
        |x: [u32; 2]| -> u32 {
            #[inline(never)]
            fn both(a: u32) -> (u32, u32) { (a / 3, a / 5) }
            let (third, fifth) = both(x[1]);
            if x[0].is_multiple_of(9) { third } else { fifth }
        } [9, 30] => 10, [8, 30] => 6;
    }
    the_low_half_of_a_doubles_minimum_is_that_of_the_least {
        |x: [f64; 2]| -> [u32; 2] {
            #[inline(never)]
            fn over(x: f64) -> f64 { x / 0.0 }
            let called = [over, f64::sqrt][x[1] as usize](x[0]);
            [x[0].min(1.0).to_bits() as u32 ^ (x[0].max(x[1]).to_bits() as u32 >> 16), called as u32]
        } [0.1, 0.0] => [0x9999_0003, u32::MAX], [0.1, 1.0] => [0x9999_999a, 0], [4.1, 1.0] => [0x6666, 2];
    }
    a_nan_fails_a_test_that_every_number_passes {
        |x: f32| -> u32 { if x.abs() > -69.0 { 1 } else { 2 } } f32::NAN => 2, -70.0 => 1;
        |x: [f32; 2]| -> u32 { if x[0] * x[0] >= 0.0 { x[1] as u32 } else { 2 } } [f32::NAN, 1.0] => 2, [-3.0, 1.0] => 1;
        |x: f32| -> u32 { if -x.abs() < 1.0 { 1 } else { 2 } } f32::NAN => 2, 7.0 => 1;
    }
    the_order_of_a_minimum_and_a_maximum_decides_what_a_nan_becomes {
        |x: f32| -> f32 { x.min(1.0).max(0.0) } f32::NAN => 1.0, -2.0 => 0.0, 0.5 => 0.5, 2.0 => 1.0;
        |x: f32| -> f32 { x.max(0.0).min(1.0) } f32::NAN => 0.0, -2.0 => 0.0, 0.5 => 0.5, 2.0 => 1.0;
        |x: f32| -> [f32; 2] { if x <= 1.0 { [x.max(0.0), 3.0] } else { [1.0, 4.0] } } f32::NAN => [1.0, 4.0], -2.0 => [0.0, 3.0];
        |x: f64| -> f64 { x.min(1.0).max(0.0) } f64::NAN => 1.0, -2.0 => 0.0, 0.5 => 0.5, 2.0 => 1.0;
    }
    a_negative_zero_that_is_chosen_keeps_its_sign {
        |x: [f32; 2]| -> f32 { x[1] / if x[0] < x[1] { 1.0 } else { -0.0 } } [1.0, 2.0] => 2.0, [3.0, 2.0] => f32::NEG_INFINITY;
        |x: f32| -> f32 { x.min(1.0).max(-0.0).recip() } -2.0 => f32::NEG_INFINITY, 0.5 => 2.0;
        |x: f64| -> f64 { x.max(-0.0).min(1.0).recip() } -2.0 => f64::NEG_INFINITY, 0.5 => 2.0;
    }
    a_constant_that_only_ptxas_works_out_is_treated_as_any_other {
        |x: f32| -> u32 { (if x == 1.0 { 1.0f32 } else { -0.0 }).to_bits() } 1.0 => 1f32.to_bits(), 2.0 => 1 << 31;
        |x: f32| -> f32 { (if x == 2.0 { 1.0 } else { F16::from_bits(0x8000).to_f32() }).recip() } 2.0 => 1.0, 3.0 => f32::NEG_INFINITY;
        |x: f32| -> u32 {
            let zero = F16::from_bits(0).to_f32();
            (if zero < x { zero } else { x }).to_bits()
        } f32::from_bits(NAN_32) => NAN_32, 2.0 => 0, -2.0 => (-2f32).to_bits();
        |x: f32| -> f32 { x.min(F16::from_bits(0x3c00).to_f32()).max(0.0) } f32::NAN => 1.0, -2.0 => 0.0, 0.5 => 0.5;
        |x: [f32; 2]| -> u32 {
            let double = x[0] * F16::from_bits(0xc000).to_f32();
            if double < x[1] { u32::from((double + x[0]).is_nan()) / x[1] as u32 } else { 7 }
        } [f32::INFINITY, 1.0] => 1, [3.0, 1.0] => 0, [-3.0, 1.0] => 7;
    }
    an_infinity_less_its_double_is_a_nan {
        |x: [f32; 2]| -> u32 {
            let double = x[0] * -2.0;
            if double < x[1] { u32::from((double + x[0]).is_nan()) / x[1] as u32 } else { 7 }
        } [f32::INFINITY, 1.0] => 1, [3.0, 1.0] => 0, [-3.0, 1.0] => 7;
    }
    zero_taken_from_a_quotient_borrows_nothing {
        |x: [u64; 2]| -> u64 { u64::from(x[0] as u32 / 641).wrapping_sub(x[1]) } [1282, 0] => 2, [1282, 1 << 32] => 0xffff_ffff_0000_0002, [1282, 1] => 1;
        |x: [u64; 3]| -> u64 { (x[2] << 63 | u64::from(x[0] as u32 / 641)).wrapping_sub(x[1]) } [1282, 0, 0] => 2, [1282, 0, 1] => 1 << 63 | 2;
    }
    a_signed_field_that_is_made_unsigned_becomes_a_positive_float {
        |x: u32| -> f32 { (x >> 8) as i8 as u32 as f32 } 0xff00 => 4_294_967_296.0, 0x7f00 => 127.0;
        |x: u32| -> f64 { f64::from((x >> 16) as i8 as u32) } 0xff_0000 => 4_294_967_295.0, 0x7f_0000 => 127.0;
    }
    a_carry_is_negated_with_its_sum {
        |x: [u128; 3]| -> [u128; 2] {
            let high = (x[0].wrapping_add(x[1]) >> 64) as u64;
            let negated = u128::from(high.wrapping_neg()) << 64 | u128::from(x[0] as u64);
            [x[2].wrapping_add(negated), negated]
        } [1, u64::MAX as u128, 5 << 64] => [4 << 64 | 1, u128::MAX << 64 | 1], [1, 1, 5 << 64] => [5 << 64 | 1, 1];
    }
    a_value_that_a_branch_found_equal_is_still_inverted_and_still_has_two_halves {
        |x: [u128; 2]| -> u128 { if x[0] as u64 == 5 { (x[1] & !x[0]) / 3 } else { 7 } } [5, 35] => 11, [4, 35] => 7;
        |x: [u128; 2]| -> u128 { if x[1] >> 64 == 0 { x[0].wrapping_sub(x[1]) / 3 } else { 7 } } [9 << 64, 3] => (3 << 64) - 1, [9, 1 << 64] => 7;
        |x: u128| -> u32 { if x as u64 == 5 { 1000 / x.count_ones() } else { 7 } } 5 => 500, 4 => 7;
        |x: u128| -> u32 { if x as u64 == 5 { x.leading_zeros().isqrt() } else { 7 } } 5 => 11, 4 => 7;
    }
    a_test_with_a_sign_says_nothing_of_the_same_test_without_one {
        |x: [i32; 2]| -> u32 { if x[0] < x[1] { if (x[0] as u32) < x[1] as u32 { 1000 / x[1] as u32 } else { (x[0] as u32).isqrt() } } else { 7 } } [-1, 5] => 65535, [1, 5] => 200, [5, 5] => 7;
        |x: [u32; 2]| -> u32 { if x[0] < x[1] { if (x[0] as i32) < x[1] as i32 { 1000 / x[1] } else { x[1].isqrt() } } else { 7 } } [1, u32::MAX] => 65535, [1, 5] => 200, [5, 5] => 7;
        |x: [i64; 2]| -> u64 { if x[0] < x[1] { if (x[0] as u64) < x[1] as u64 { 1000 / x[1] as u64 } else { (x[0] as u64).isqrt() } } else { 7 } } [-1, 5] => 0xffff_ffff, [1, 5] => 200, [5, 5] => 7;
        |x: [i16; 2]| -> u16 { if x[0] < x[1] { if (x[0] as u16) < x[1] as u16 { 1000 / x[1] as u16 } else { (x[0] as u16).isqrt() } } else { 7 } } [-1, 5] => 255, [1, 5] => 200, [5, 5] => 7;
    }
    a_match_on_128_bits_has_all_its_cases {
        |n: u128| -> u8 { match n & 7 { 0 | 2 => 128, 1 => 253, _ => 129 } } 7 => 129, 6 => 129, 9 => 253;
        |n: i128| -> u8 { let n = n & 3; if n == 0 { 9 } else if n == 1 { 4 } else if n == 2 { 77 } else { 5 } } -1 => 5, 2 => 77;
    }
    a_shift_into_the_sign_bit_stays_negative_when_it_is_widened {
        |x: i32| -> i64 { if (-1..=0).contains(&x) { i64::from(x << 31) } else { 7 } } -1 => -(1 << 31), 0 => 0, 1 => 7;
        |x: i16| -> i32 { if (-1..=0).contains(&x) { i32::from(x << 15) } else { 7 } } -1 => -(1 << 15), 0 => 0, 1 => 7;
    }
    the_least_i16_wraps_and_saturates {
        |x: i16| -> i32 { i32::from(x.wrapping_neg()) } i16::MIN => -32768, 5 => -5;
        |x: i16| -> i32 { i32::from(x.wrapping_abs()) } i16::MIN => -32768, -5 => 5;
        |x: i16| -> i32 { i32::from(x.abs_diff(0).cast_signed()) } i16::MIN => -32768, -5 => 5;
        |x: i16| -> i32 { i32::from(x.saturating_neg()) } i16::MIN => 32767, 5 => -5;
        |x: i16| -> i32 { i32::from(x.saturating_abs()) } i16::MIN => 32767, -5 => 5;
        |x: i16| -> u8 { u8::from(x.wrapping_neg() < 0) } i16::MIN => 1, -5 => 0;
        |x: i8| -> i64 { i64::from(x.wrapping_neg()) } i8::MIN => -128, 5 => -5;
    }
    the_absolute_value_of_the_least_number_is_negative {
        |x: i32| -> i64 { i64::from(x.wrapping_abs()).rem_euclid(i64::MAX) } i32::MIN => i64::MAX - (1 << 31), -5 => 5;
        |x: [i32; 2]| -> i32 { x[0].wrapping_abs() % x[1] } [i32::MIN, 27] => -11, [-30, 27] => 3;
        |x: i64| -> u8 { u8::from(x.wrapping_abs() < 0) } i64::MIN => 1, -5 => 0;
        |x: [i64; 2]| -> i128 { i128::from(x[0]) - i128::from(x[1].wrapping_abs()) } [0, 0] => 0, [1, -3] => -2;
    }
    a_zero_keeps_its_sign_when_it_is_chosen_and_converted {
        |x: f32| -> u64 { (if f64::from(x) > 0.0 { zero().into() } else { f64::from(x) }).to_bits() } -0.0 => 1 << 63, 3.0 => 0;
        |x: f64| -> u32 { (if x > 0.0 { zero() } else { x as f32 }).to_bits() } -0.0 => 1 << 31, 3.0 => 0;
    }
    a_minimum_passes_over_a_signalling_nan {
        |x: f32| -> f32 { x.min(f32::from_bits(NAN_32)) } 2.0 => 2.0;
        |x: f64| -> f64 { f64::from_bits(NAN_64).max(x) } 2.0 => 2.0;
    }
    what_a_product_is_made_of_keeps_its_nans_and_signs {
        |n: u8| -> u8 { let sum = f32::from(n).recip().mul_add(0.0, -127.0); if sum > -219.0 { 1 } else if sum.is_nan() { n + 2 } else { 3 } } 0 => 2, 1 => 1;
        |x: [u8; 2]| -> u8 { (f64::from(x[0]) * (0.0 / f64::from(x[1]))).is_nan().into() } [1, 0] => 1, [1, 1] => 0;
        |x: [f32; 2]| -> u32 { ((0.0 + x[0]).min(0.5) * x[1]).to_bits() } [-0.0, 1.0] => 0;
        |x: [f32; 3]| -> f32 { let mut y = x[1]; for _ in 0..x[2] as u8 { y = x[0].copysign(-2.0) } y / 2.0 } [3.0, 5.0, 0.0] => 2.5, [3.0, 5.0, 2.0] => -1.5;
    }
    the_bits_of_a_one_are_not_another_types_one {
        |x: [u32; 2]| -> u32 { (F16::from_bits(u16::from(after_a_loop(x) != 0)).to_f32() + 0.0).to_bits() } [1, 3] => 0x3380_0000, [0, 0] => 0;
        |x: [u32; 2]| -> i64 { i64::from(f64::from(u8::from(after_a_loop(x) != 0)).to_bits() as i32) } [1, 3] => 0;
    }
    a_product_is_in_each_of_its_sums {
        |x: u32| -> [u8; 4] { high_bytes_of_sums(x) } 2 => [1, 2, 3, 4], u32::MAX => [3, 2, 3, 4];
    }
    a_negation_counts_among_three_extremes {
        |x: [i32; 3]| -> i32 { x[0].max(x[1].wrapping_neg()).max(x[2]) } [1, -7, 2] => 7, [1, 7, 2] => 2;
        |x: [i32; 3]| -> i32 { x[0].wrapping_neg().min(x[1]).min(x[2]) } [7, 1, 2] => -7, [-7, 1, 2] => 1;
        |x: [i32; 2]| -> i32 { x[0].wrapping_abs().max(x[1]) } [-7, 2] => 7, [i32::MIN, 2] => 2;
        |x: [i16; 3]| -> i16 { x[0].max(x[1].wrapping_neg()).max(x[2]) } [1, -7, 2] => 7, [1, 7, 2] => 2;
    }
    two_bytes_are_swapped {
        |x: u16| -> [u16; 2] { [x.swap_bytes(), x.reverse_bits()] } 0x7fff => [0xff7f, 0xfffe], 0x0180 => [0x8001, 0x0180];
    }
    each_half_of_a_packed_word_arrives {
        |x: [u16; 4]| -> [u16; 2] { [if x[0] == 0 { x[1] } else { x[3] }, (f64::from(x[2]) / 3.0).to_bits() as u16] } [0, 7, 1, 9] => [7, 0x5555], [1, 7, 5, 9] => [9, 0xaaab];
        |x: [u32; 2]| -> [u16; 4] {
            let product = u64::from(x[0]) * u64::from(x[1]);
            [product as u16, x[1] as u16, (product >> 16) as u16, (product >> 32) as u16]
        } [0x1234_5678, 0x101] => [0xce78, 0x101, 0x468a, 0x12];
    }
    a_loop_over_16_bits_ends {
        |x: [u16; 2]| -> u32 { last_unskipped(x[0], x[1].into()) } [5, 1] => 9, [5, 0] => 0, [0, 0] => 9;
    }
    a_sign_changes_alone_even_that_of_a_nan {
        |x: f64| -> u64 { (-x).to_bits() } f64::from_bits(NAN_64) => NAN_64 | 1 << 63, 0.0 => 1 << 63;
        |x: f64| -> u64 { x.abs().to_bits() } f64::from_bits(NAN_64 | 1 << 63) => NAN_64, -0.0 => 0;
        |x: f32| -> u32 { (-x).to_bits() } f32::from_bits(NAN_32) => NAN_32 | 1 << 31, 0.0 => 1 << 31;
        |x: f32| -> u32 { x.abs().to_bits() } f32::from_bits(NAN_32 | 1 << 31) => NAN_32, -0.0 => 0;
        |x: f32| -> u32 { 1f32.copysign(-x).to_bits() } f32::from_bits(NAN_32) => (-1f32).to_bits();
    }
    a_nan_that_is_chosen_is_the_one_that_arrives {
        |x: f32| -> u32 { (if x > 1.0 { 1.0 } else { x }).to_bits() } f32::from_bits(NAN_32) => NAN_32, 2.0 => 1f32.to_bits();
        |x: f32| -> u8 { (if x > -0.0 { -0.0 } else { x }).to_bits() as u8 } f32::from_bits(NAN_32) => NAN_32 as u8, 0.1 => 0;
        |x: f32| -> u64 { (if x > 2.0 { 2.0 } else { x }).to_bits().into() } f32::from_bits(NAN_32) => NAN_32 as u64, 3.0 => 0x4000_0000;
        |x: u64| -> u64 { if f32::from_bits(x as u32) > 0.0 { 0 } else { x } } 7 << 32 | NAN_32 as u64 => 7 << 32 | NAN_32 as u64, 7 << 32 | 1 => 0;
        |x: [f32; 2]| -> u32 { at_most_one_after_a_loop(x[0], x[1] as u32).to_bits() } [f32::from_bits(NAN_32), 0.0] => NAN_32;
        |x: f64| -> u64 { (if x < 0.0 { f64::from_bits(NAN_64) } else { x.sqrt() }).to_bits() } -1.0 => NAN_64, 4.0 => 2f64.to_bits();
        |x: f32| -> u32 { (if x < 0.0 { f32::from_bits(NAN_32) } else { x.sqrt() }).to_bits() } -1.0 => NAN_32, 4.0 => 2f32.to_bits();
    }
    the_low_bits_of_a_float_are_not_its_value {
        |x: f32| -> u8 { (x * 3.0).to_bits() as u8 } 1.0 => 0, f32::from_bits(0x3f80_0004) => 6;
        |x: f32| -> u16 { (x * 3.0).to_bits() as u16 } 1.0 => 0, f32::from_bits(0x3f80_0004) => 6;
        |x: f64| -> u32 { (x * 3.0).to_bits() as u32 } 1.0 => 0, f64::from_bits(0x3ff0_0000_0000_0004) => 6;
        |x: f32| -> u8 { F16::from_f32(x).to_bits() as u8 } 3.0 => 0, 1025.0 => 1;
        |x: f32| -> u64 { 1u64.unbounded_shl((x * 3.0).to_bits()) } f32::from_bits(2) => 64, 1.0 => 0;
    }
    a_signed_byte_that_is_passed_to_a_function_is_widened_once {
        |x: i8| -> u32 { [ones_of_i16, |_| 0][usize::from(x == 1)](x) } -128 => 9, -1 => 16, 3 => 2;
    }
    a_loop_ends_at_the_greatest_signed_number {
        |x: [u32; 2]| -> u32 { last_of_countdown(x[0] as u16, x[1]) } [7, 0] => 1 << 31, [4, 0] => 1 << 31, [5, 9] => 9;
    }
    a_loop_goes_on_while_its_counter_wraps {
        |x: u32| -> u32 { steps_while(x, 62u32, |at| at.wrapping_sub(1), |at| at < x) } u32::MAX - 2 => 63, 0xa000_0000 => 63, 99 => 63;
        |x: u32| -> u32 { steps_while(x, 0u32, |at| at.wrapping_add(0x6000_0000), |at| at < x) } 0xd000_0000 => 5, 0x7000_0000 => 2;
        |x: [i32; 2]| -> u32 { steps_while(3, x[0], |at| at.wrapping_add(1 << 28), |at| at < x[1]) } [i32::MIN, 7 << 28] => 15, [i32::MAX - (1 << 28), -(1 << 30)] => 1;
        |x: u32| -> u32 { steps_while(3, x, |at| at.wrapping_add(0x6000_0001), |at| at != 0) } 0x3fff_fffe => 2, 0x9fff_ffff => 1, 0x1fff_fffb => 5;
        |x: u64| -> u32 { steps_while(3, 62u64, |at| at.wrapping_sub(1), |at| at < x) } u64::MAX - 2 => 63, 99 => 63;
    }
}

/// The steps of a loop that tests its counter after each. They are counted so that no compiler finds a formula.
#[inline(always)]
fn steps_while<T: Copy>(
    seed: u32,
    mut at: T,
    step: impl Fn(T) -> T,
    goes_on: impl Fn(T) -> bool,
) -> u32 {
    let mut bits = u64::from(seed | 1);
    loop {
        (at, bits) = (step(at), bits.rotate_left(1));
        if !goes_on(at) {
            return (0..64)
                .find(|&steps| u64::from(seed | 1).rotate_left(steps) == bits)
                .unwrap_or(64);
        }
    }
}

/// The host's optimiser has the same fault, so there it must not see the constant.
fn zero() -> f32 {
    if cfg!(target_arch = "nvptx64") { 0.0 } else { std::hint::black_box(0.0) }
}

fn after_a_loop([mut x, steps]: [u32; 2]) -> u32 {
    (0..steps).for_each(|_| x = x.rotate_left(x));
    x
}

fn at_most_one_after_a_loop(mut x: f32, steps: u32) -> f32 {
    (0..steps).for_each(|step| x = (step as f32).recip());
    if x > 1.0 { 1.0 } else { x }
}

fn high_bytes_of_sums(x: u32) -> [u8; 4] {
    let product = u64::from(x) * 3;
    [0, 1, 2, 3].map(|at| ((product + ((at + 1) << (32 + 8 * at))) >> (32 + 8 * at)) as u8)
}

fn last_unskipped(steps: u16, skip: f32) -> u32 {
    let mut last = 9;
    for _ in 0..steps & 7 {
        if skip > 0.5 {
            continue;
        }
        last = 0;
    }
    last
}

#[inline(never)]
fn ones_of_i16(x: i8) -> u32 {
    i16::from(x).count_ones()
}

fn last_of_countdown(steps: u16, mut kept: u32) -> u32 {
    let is_kept = kept > 2;
    for step in (0..steps & 7).rev() {
        kept = if is_kept { kept } else { (1 << 31) + u32::from(step) };
    }
    kept
}

#[gpu_kernel(block = 32)]
fn one_of_five(
    block: ThreadBlock,
    choice: Option<&mut u32>,
    #[shared] a: Shared<[u32; 32]>,
    #[shared] b: Shared<[u32; 32]>,
    #[shared] c: Shared<[u32; 32]>,
    #[shared] d: Shared<[u32; 32]>,
    #[shared] e: Shared<[u32; 32]>,
) {
    let Some(choice) = choice else { return };
    for (array, value) in [(a, 10), (b, 11), (c, 12), (d, 13), (e, 14)] {
        array[block.rank()].set(value);
    }
    let chosen = match *choice {
        0 => a,
        1 => b,
        2 => c,
        3 => d,
        _ => e,
    };
    *choice = chosen[block.rank()].get();
}

#[test]
fn a_match_chooses_among_shared_arrays() {
    let gpu = device();
    let mut choices = gpu.upload(&[0, 1, 2, 3, 4, 9, 3, 0].repeat(4)).unwrap();
    one_of_five(&gpu, &mut choices).unwrap();
    assert_eq!(choices.to_vec().unwrap(), [10, 11, 12, 13, 14, 14, 13, 10].repeat(4));
}

#[repr(C, packed)]
struct Odd(u8, &'static u32);

static ODD: [Odd; 2] = [Odd(1, &70), Odd(2, &80)];

#[gpu_kernel(targets(sm_61, sm_70, sm_90))]
fn through_packed(x: &mut u32) {
    let odd = &ODD[*x as usize];
    *x = u32::from(odd.0) + *odd.1;
}

#[test]
fn a_packed_static_holds_references_at_odd_offsets() {
    let gpu = device();
    let mut x = gpu.upload(&[1, 0]).unwrap();
    through_packed(&gpu, &mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [82, 71]);
}

#[gpu_kernel]
fn shifted_either_way(#[index] i: usize, x: u64, by: u32, out: &mut [u64; 2]) {
    *out = if i < by as usize {
        [(x << 31) << (i % 64), 0]
    } else {
        [std::hint::black_box(x << 31) << (by % 64); 2]
    };
}

#[gpu_kernel]
fn shifted_value(x: i64, is_near: bool, table: &[u8], out: &mut i64, byte: &mut u8) {
    *out = ((x >> 1) << 32) << if is_near { 1u64 } else { 32 };
    *byte = table[usize::from(*byte) % table.len()];
}

#[test]
fn a_shift_by_31_is_no_product_with_a_negative_number() {
    let (gpu, x) = (device(), 0x8000_0003_0000_0007u64);
    let mut out = gpu.zeros(2).unwrap();
    shifted_either_way(&gpu, x, 1, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [[x << 31, 0], [x << 32; 2]]);
    let (mut out, mut bytes) = (gpu.zeros(5).unwrap(), gpu.zeros(5).unwrap());
    shifted_value(&gpu, i64::MIN + 5, true, &gpu.upload(&[1]).unwrap(), &mut out, &mut bytes)
        .unwrap();
    assert_eq!(out.to_vec().unwrap(), [1 << 34; 5]);
}

/// Every way to choose between a number and a zero by comparing them, each on an input of its own.
#[inline(always)]
fn choices<F: Copy + PartialOrd>(inputs: [F; 16], zeros: [F; 2]) -> [F; 16] {
    core::array::from_fn(|at| {
        let (x, zero) = (inputs[at], zeros[at / 4 % 2]);
        let holds = [x < zero, x <= zero, x > zero, x >= zero][at % 4];
        if holds == (at < 8) { x } else { zero }
    })
}

macro_rules! choices_of_zero {
    ($($test:ident: $float:ident, $prepare:expr;)*) => {$(
        #[test]
        fn $test() {
            #[gpu_kernel]
            fn kernel(input: &[$float; 16], output: &mut [$float; 16]) {
                *output = choices(input.map($prepare), [0.0, -0.0]);
            }

            let (gpu, inputs) = (device(), [0.0, -0.0, 0.5, -0.5, 3.0, -3.0].map(|x| [x; 16]));
            let mut found = gpu.zeros(inputs.len()).unwrap();
            kernel(&gpu, &gpu.upload(&inputs).unwrap(), &mut found).unwrap();
            for (input, found) in inputs.into_iter().zip(found.to_vec().unwrap()) {
                let expected = choices(input.map($prepare), std::hint::black_box([0.0, -0.0]));
                assert_eq!(found.map($float::to_bits), expected.map($float::to_bits), "{}", input[0]);
            }
        }
    )*};
}

choices_of_zero! {
    a_choice_between_a_single_and_zero_is_no_extreme: f32, f32::from;
    a_choice_between_a_computed_single_and_zero_is_no_extreme: f32, f32::trunc;
    a_choice_between_a_double_and_zero_is_no_extreme: f64, f64::from;
    a_choice_between_a_computed_double_and_zero_is_no_extreme: f64, f64::trunc;
}
