//! The patterns that LLVM or `ptxas` gets wrong. `behaviour/answers.rs` has the right values.

#![allow(unused_braces)] // Those of a macro's `block`.
#![allow(clippy::manual_clamp)] // `clamp` treats a NaN otherwise.

use crate::Ptx;
use warpfit::prelude::*;

/// A kernel that applies the closure to each element.
macro_rules! module {
    (|$x:ident: $from:ty| -> $to:ty $body:block) => {{
        #[gpu_kernel]
        fn kernel(input: &$from, output: &mut $to) {
            let $x = *input;
            *output = $body;
        }
        Ptx::of(|on, cpu| kernel(on, &cpu.zeros(1)?, &mut cpu.zeros(1)?))
    }};
}

macro_rules! scalar {
    ($($closure:tt)*) => { module!($($closure)*).entry("kernel") };
}

#[test]
fn the_test_of_a_wide_shift_amount_stays() {
    scalar!(|n: u64| -> u64 { if n < 64 { 1 << n } else { 0 } }).assert_counts(&[("selp", 1)]);
    scalar!(|n: u64| -> u32 { if n > 31 { 0 } else { u32::MAX >> n } })
        .assert_counts(&[("selp", 1)]);
}

#[test]
fn a_shift_into_the_sign_bit_is_no_product() {
    module!(|x: i32| -> i64 { if (-1..=0).contains(&x) { i64::from(x << 31) } else { 7 } })
        .assert_counts(&[("mul.wide.s32", 0)]);
    module!(|x: i16| -> i32 { if (-1..=0).contains(&x) { i32::from(x << 15) } else { 7 } })
        .assert_counts(&[("mul.wide.s16", 0)]);
}

#[test]
fn nothing_is_negated_in_16_bits() {
    let ptx = scalar!(|x: [i16; 4]| -> [i16; 4] {
        [x[0].wrapping_neg(), x[1].wrapping_abs(), x[2].saturating_neg(), x[3].wrapping_sub(x[0])]
    });
    ptx.assert_counts(&[("neg.s16", 0), ("abs.s16", 0), ("sub.s16", 0)]);
    assert!(ptx.0.contains("neg.s32") && ptx.0.contains("sub.s32"), "{}", ptx.0);
}

#[test]
fn no_minimum_is_taken_in_16_bits() {
    let ptx = scalar!(|x: [i16; 2]| -> [i16; 2] {
        [x[0].min(x[1]), (x[0] as u16).max(x[1] as u16) as i16]
    });
    ptx.assert_counts(&[("min.s16", 0), ("max.u16", 0)]);
    assert!(ptx.0.contains("min.s32") && ptx.0.contains("max.s32"), "{}", ptx.0);
}

#[test]
fn two_bytes_are_swapped_by_arithmetic() {
    scalar!(|x: u16| -> u16 { x.swap_bytes() })
        .assert_counts(&[("prmt", 0), ("{ .reg .b32 %byte", 1)]);
}

#[test]
fn halves_are_packed_in_forms_that_ptxas_makes_no_moves_of() {
    let bytes = module!(|x: u8| -> u8 { x / 3 }).entry("kernel_wide");
    assert!(bytes.0.contains("0x1054U") && !bytes.0.contains("0x5410U"), "{}", bytes.0);
    scalar!(|x: [u16; 2]| -> u32 { u32::from(x[0] / 3) << 16 | u32::from(x[1] / 5) })
        .assert_counts(&[("or.b32", 0), ("{ .reg .b32 %both", 1)]);
    scalar!(|x: u64| -> u64 { (x / 3) << 48 | ((x / 5) & 0xffff) << 32 })
        .assert_counts(&[("or.b64", 0), ("{ .reg .b64 %both", 1)]);
}

#[test]
fn only_a_half_of_a_wide_result_is_copied_before_it_is_packed() {
    let ptx = module!(|x: u16| -> u16 { (f64::from(x) / 3.0).to_bits() as u16 });
    assert!(ptx.0.contains("{%own1, %own2}") && !ptx.0.contains(", {%rs"), "{}", ptx.0);
    let ptx = module!(|x: u16| -> u16 { 1000 / x });
    assert!(ptx.0.contains(", {%rs") && !ptx.0.contains("%own"), "{}", ptx.0);
}

#[test]
fn no_integer_has_its_absolute_value_taken() {
    for ptx in [
        scalar!(|x: i32| -> i32 { x.wrapping_abs() }),
        scalar!(|x: i64| -> i64 { x.wrapping_abs() }),
    ] {
        // LLVM 23 takes the greater of the number and its negation.
        assert!(
            ptx.count("{ .reg .b") + ptx.count("max.s") == 1 && !ptx.0.contains("abs."),
            "{}",
            ptx.0
        );
    }
}

#[test]
fn what_is_read_inverted_or_in_halves_is_never_tested_for_equality() {
    for ptx in [
        scalar!(|x: [u128; 2]| -> u128 { if x[0] as u64 == 5 { (x[1] & !x[0]) / 3 } else { 7 } }),
        scalar!(|x: u128| -> u32 { if x as u64 == 5 { 1000 / x.count_ones() } else { 7 } }),
        scalar!(|x: u128| -> u32 { if x as u64 == 5 { x.leading_zeros().isqrt() } else { 7 } }),
    ] {
        let is_equality = |line: &str| {
            (line.contains("setp.eq") || line.contains("setp.ne")) && line.ends_with(", 5;")
        };
        assert!(ptx.0.contains(", %apart, 1; }") && !ptx.0.lines().any(is_equality), "{}", ptx.0);
    }
    let ptx = scalar!(|x: [u128; 2]| -> u128 {
        if x[1] >> 64 == 0 { x[0].wrapping_sub(x[1]) / 3 } else { 7 }
    });
    let first = ptx
        .0
        .split_once("ld.global")
        .unwrap()
        .1
        .lines()
        .find(|line| line.contains("setp"))
        .unwrap();
    assert!(first.ends_with(", 1;") && !first.contains(".eq") && !first.contains(".ne"), "{first}");
    scalar!(|x: [u32; 2]| -> u32 { if x[0] == 5 { !x[1] } else { 7 } }).assert_counts(&[
        ("setp.lt.u32", 0),
        ("setp.ge.u32", 0),
        ("not.b32", 1),
    ]);
}

#[test]
fn values_that_are_compared_without_a_sign_are_never_compared_with_one() {
    scalar!(|x: [i32; 2]| -> u32 {
        if x[0] < x[1] {
            (x[0] as u32).checked_sub(x[1] as u32).map_or_else(|| 1000 / x[1] as u32, u32::isqrt)
        } else {
            7
        }
    })
    .assert_counts(&[("setp.lt.s32", 0), ("setp.ge.s32", 0), ("{ .reg .b32 %left", 1)]);
    scalar!(|x: [i32; 2]| -> u32 { if x[0] < x[1] { 3 } else { 7 } })
        .assert_counts(&[("setp.lt.s32", 1), ("{ .reg .b32 %left", 0)]);
}

#[test]
fn a_narrow_shift_keeps_the_test_of_its_amount() {
    scalar!(|n: u32| -> u16 { if n < 16 { 0x8001 >> n } else { 0 } })
        .assert_counts(&[("selp.b16", 1)]);
}

#[test]
fn nothing_is_negated_beside_a_maximum() {
    scalar!(|x: [i32; 3]| -> i32 { x[0].max(x[1].wrapping_neg()).max(x[2]) })
        .assert_counts(&[("neg.s32", 0), ("{ not.b32", 1)]);
    scalar!(|x: i32| -> i32 { x.wrapping_neg() }).assert_counts(&[("neg.s32", 1)]);
}

#[test]
fn a_comparison_with_zero_stays_strict_ahead_of_a_conversion() {
    scalar!(|x: f32| -> f64 { if f64::from(x) > 0.0 { 0.0 } else { f64::from(x) } })
        .assert_counts(&[("{ setp.leu.f32", 1), ("{ setp.ltu.f32", 0)]);
}

#[test]
fn a_minimum_with_a_signalling_nan_is_the_other_operand() {
    scalar!(|x: f32| -> f32 { x.min(f32::from_bits(0x7f80_0001)) })
        .assert_counts(&[("ld.global", 1)]);
    scalar!(|x: [f32; 2]| -> f32 { x[0].max(x[1]) }).assert_counts(&[("max.f32", 1), ("selp", 0)]);
}

#[test]
fn a_one_is_hidden_only_where_its_bits_are_converted_as_another_type() {
    let hides = |ptx: Ptx| ptx.0.contains("%hidden");
    assert!(hides(scalar!(|x: u32| -> f32 { warpfit::F16::from_bits((x > 7).into()).to_f32() })));
    assert!(!hides(scalar!(|x: [u32; 2]| -> f64 {
        f64::from(u8::from(x[0] > 7)) * f64::from(x[1])
    })));
}

#[test]
fn a_product_is_added_in_halves_to_numbers_whose_low_halves_are_alike() {
    let halves = "{ .reg .b32 %half";
    scalar!(|x: [u64; 3]| -> [u64; 2] {
        [0xff << 40, 0xff << 48].map(|mask: u64| x[0].wrapping_mul(x[1]).wrapping_add(x[2] & mask))
    })
    .assert_counts(&[(halves, 2)]);
    scalar!(|x: [u64; 4]| -> [u64; 2] {
        [x[2], x[3]].map(|n| x[0].wrapping_mul(x[1]).wrapping_add(n))
    })
    .assert_counts(&[(halves, 0)]);
}

#[test]
fn a_sign_is_changed_on_the_bits_unless_arithmetic_follows() {
    scalar!(|x: f64| -> f64 { -x }).assert_counts(&[("neg.f64", 0), ("xor.b64", 1)]);
    scalar!(|x: [f32; 2]| -> f32 { if x[0] < x[1] { x[0].abs() } else { x[1] } })
        .assert_counts(&[("abs.f32", 0), ("and.b32", 1)]);
    scalar!(|x: f32| -> f32 { x.abs().sqrt() }).assert_counts(&[("abs.f32", 1)]);
}

#[test]
fn a_choice_that_may_pass_a_nan_on_cannot_become_a_minimum() {
    let compares_a_copy = |ptx: Ptx| ptx.0.contains("0f80000000; setp.");
    assert!(compares_a_copy(scalar!(|x: f32| -> f32 { if x > 1.0 { 1.0 } else { x } })));
    assert!(compares_a_copy(scalar!(|x: [f32; 2]| -> f32 {
        let last = (0..x[1] as u32).fold(x[0], |_, step| (step as f32).recip());
        if last > 1.0 { 1.0 } else { last }
    })));
    assert!(!compares_a_copy(scalar!(|x: f32| -> f32 {
        3.0 * if x > 1.0 { 2.0 } else { x + 1.0 }
    })));
}

#[test]
fn a_nan_beside_a_square_root_stays() {
    scalar!(|x: f64| -> f64 { if x < 0.0 { f64::NAN } else { x.sqrt() } })
        .assert_counts(&[("selp", 1)]);
}

#[test]
fn a_floats_bits_are_copied_before_part_of_them_is_used() {
    let ptx = scalar!(|x: f32| -> u16 { (x * 3.0).to_bits() as u16 });
    assert!(ptx.0.contains("; st.global.b16"), "{}", ptx.0);
    let ptx = scalar!(|x: f32| -> u64 { 1u64.unbounded_shl((x * 3.0).to_bits()) });
    assert!(ptx.0.contains("; shl.b64"), "{}", ptx.0);
    scalar!(|x: u32| -> u16 { (x >> 3) as u16 }).assert_counts(&[("st.global.b16", 1)]);
}

#[test]
fn a_signed_parameter_is_loaded_and_then_extended() {
    let ptx = module!(|x: i8| -> u32 {
        #[inline(never)]
        fn ones(x: i8) -> u32 {
            i16::from(x).count_ones()
        }
        [ones, |_| 0][usize::from(x == 1)](x)
    });
    assert!(!ptx.0.contains("ld.param.s") && ptx.0.contains("cvt.s16.s8"), "{}", ptx.0);
}

#[test]
fn only_a_loop_that_may_end_near_the_greatest_signed_number_is_kept_from_unrolling() {
    let ptx = scalar!(|x: [u32; 2]| -> u32 {
        let (mut at, mut all) = (x[0], 0u32);
        while at != x[1] {
            (at, all) = (at.wrapping_add(1), all.rotate_left(all) ^ at);
        }
        all
    });
    assert!(ptx.0.contains("%apart"), "{}", ptx.0);
    let ptx = scalar!(|x: u32| -> u32 {
        let (mut at, mut all) = (x, 3u32);
        while at != 0 {
            (at, all) = (at.wrapping_add(0x6000_0001), all.rotate_left(all) ^ at);
        }
        all
    });
    assert!(ptx.0.contains("%apart"), "{}", ptx.0);
    let ptx = scalar!(|x: u64| -> u64 { (0..x).fold(0, |all, i| all.rotate_left(all as u32) ^ i) });
    assert!(ptx.0.contains("bra") && !ptx.0.contains("%apart"), "{}", ptx.0);
}

#[test]
fn no_loop_goes_on_by_a_plain_test_of_its_counters_order() {
    let ptx = scalar!(|x: [u32; 2]| -> u32 {
        let (mut at, mut all) = (x[0], 3u32);
        while at < x[1] {
            (at, all) = (at.wrapping_sub(1), all.rotate_left(all) ^ at);
        }
        all
    });
    // LLVM 23 may negate the branch itself, which does as well.
    let (body, _) = ptx.0.rsplit_once(" bra").unwrap();
    let last = Vec::from_iter(body.lines().rev().take(3)).concat();
    assert!(last.contains("not.pred") || last.contains("@!"), "{}", ptx.0);
}

#[gpu_kernel]
fn increment(x: &mut u32) {
    *x += 1;
}

#[repr(C, packed)]
struct Odd(u8, &'static u32);

static ODD: [Odd; 2] = [Odd(1, &2), Odd(3, &4)];

#[gpu_kernel]
fn through_packed(x: &mut u32) {
    *x = *ODD[*x as usize].1 + u32::from(ODD[*x as usize].0);
}

#[test]
fn only_an_unaligned_pointer_in_a_static_asks_for_newer_ptx() {
    Ptx::of(|on, cpu| through_packed(on, &mut cpu.zeros(1)?)).assert_counts(&[(".version 7.1", 1)]);
    Ptx::of(|on, cpu| increment(on, &mut cpu.zeros(1)?)).assert_counts(&[(".version 6.0", 1)]);
}

#[gpu_kernel(block = 32, domain = 32)]
fn one_of_five(
    block: ThreadBlock,
    choice: u32,
    #[shared] a: Shared<u32>,
    #[shared] b: Shared<u32>,
    #[shared] c: Shared<u32>,
    #[shared] d: Shared<u32>,
    #[shared] e: Shared<u32>,
) {
    let chosen = match choice {
        0 => a,
        1 => b,
        2 => c,
        3 => d,
        _ => e,
    };
    chosen.fetch_add(block.rank() as u32);
}

#[test]
fn no_table_holds_addresses_in_shared_memory() {
    let ptx = Ptx::of(|on, _| one_of_five(on, 0));
    assert!(!ptx.0.contains("table") && ptx.resources("one_of_five").local_bytes == 0, "{}", ptx.0);
}

#[gpu_kernel]
fn last_remainder(x: &mut u32, count: i8, divisor: u16) {
    for step in 0..count & 63 {
        *x = (step as u32).checked_rem(divisor.into()).unwrap_or(step as u32);
    }
}

/// With LLVM 23, this kernel would not build.
#[test]
fn a_loop_of_narrow_divisions_stays_scalar() {
    let ptx = Ptx::of(|on, cpu| last_remainder(on, &mut cpu.zeros(1)?, 9, 2));
    assert!(ptx.count("rem.") > 0 && !ptx.0.contains("16x2"), "{}", ptx.0);
}

#[test]
fn a_match_on_128_bits_is_no_table() {
    scalar!(|n: u128| -> u8 {
        match n & 7 {
            0 | 2 => 128,
            1 => 253,
            _ => 129,
        }
    })
    .assert_counts(&[("shr.u", 0), ("{ .reg", 0), ("bfe.", 0)]);
}

#[test]
fn a_wide_shift_by_31_is_in_halves() {
    let ptx = scalar!(|x: u64| -> u64 { x << 31 });
    assert!(ptx.0.contains("shf.l.wrap.b32") && !ptx.0.contains(", 31;\n"), "{}", ptx.0);
}

#[test]
fn both_halves_of_a_doubles_minimum_are_used_where_its_bits_are_seen() {
    let seen = scalar!(|x: [f64; 2]| -> u32 { x[0].min(x[1]).to_bits() as u32 });
    seen.assert_counts(&[("min.f64", 0), ("{ .reg .b64 %whole; min.f64", 1)]);
    scalar!(|x: [f64; 2]| -> f64 { x[0].max(x[1]) * 3.0 }).assert_counts(&[("max.f64", 1)]);
}

#[test]
fn a_float_is_ordered_by_the_opposite_test() {
    let ptx = scalar!(|x: f32| -> u32 { if x.abs() > -69.0 { 1 } else { 2 } });
    ptx.assert_counts(&[("setp.gt.f32", 0), ("{ setp.leu.f32", 1)]);
}

#[test]
fn no_minimum_is_taken_with_one() {
    scalar!(|x: f32| -> f32 { x.min(1.0).max(0.0) }).assert_counts(&[("min.f32", 0)]);
    scalar!(|x: f64| -> f64 { x.max(-0.0).min(1.0) }).assert_counts(&[("min.f64", 0)]);
    scalar!(|x: f32| -> f32 { std::hint::select_unpredictable(x > 1.0, 1.0, x) * 5.0 })
        .assert_counts(&[("{ .reg .b32 %left; add.rn.f32", 1)]);
    scalar!(|x: f32| -> f32 { x.min(2.0) }).assert_counts(&[("min.f32", 1)]);
}

#[test]
fn a_choice_of_zero_is_no_minimum() {
    module!(|x: f32| -> f32 { if x < 0.0 { x } else { 0.0 } }).assert_counts(&[("min.f32", 0)]);
    module!(|x: f64| -> f64 { if x < 0.0 { x } else { 0.0 } })
        .assert_counts(&[("{ .reg .b64 %whole; min.f64", 0), ("min.f64", 0)]);
}

#[test]
fn a_copy_is_compared_where_the_chosen_bits_change_their_width() {
    scalar!(|x: f32| -> u8 { (if x > -0.0 { -0.0 } else { x }).to_bits() as u8 })
        .assert_counts(&[("{ .reg .b32 %left; add.rn.f32", 1)]);
    scalar!(|x: u64| -> u64 { if f32::from_bits(x as u32) > 0.0 { 0 } else { x } })
        .assert_counts(&[("{ .reg .b32 %left; add.rn.f32", 1)]);
}

#[test]
fn a_negative_zero_is_chosen_as_bits() {
    scalar!(|x: [f32; 2]| -> f32 { x[1] / if x[0] < x[1] { 1.0 } else { -0.0 } })
        .assert_counts(&[("selp.f32", 0), ("selp.b32", 1)]);
}

#[test]
fn a_constant_that_only_ptxas_works_out_is_treated_as_any_other() {
    use warpfit::F16;
    scalar!(|x: f32| -> f32 { if x == 1.0 { 1.0 } else { -0.0 } })
        .assert_counts(&[("selp.f32", 0), ("selp.b32", 1)]);
    scalar!(|x: f32| -> f32 {
        let zero = F16::from_bits(0).to_f32();
        if zero < x { zero } else { x }
    })
    .assert_counts(&[("{ .reg .b32 %right; add.rn.f32", 1)]);
    scalar!(|x: f32| -> f32 { x.min(F16::from_bits(0x3c00).to_f32()).max(0.0) })
        .assert_counts(&[("min.f32", 0)]);
    scalar!(|x: f32| -> f32 { x * F16::from_bits(0xc000).to_f32() })
        .assert_counts(&[("mul.f32", 0), ("mul.rn.f32", 1)]);
    // Nothing is known of what is loaded.
    scalar!(|x: [f32; 3]| -> f32 { (x[0] * x[1]).min(x[2]) })
        .assert_counts(&[("mul.f32", 1), ("min.f32", 1)]);
}

#[test]
fn a_doubling_that_llvm_did_not_fuse_is_rounded() {
    scalar!(|x: [f32; 2]| -> u32 {
        let double = x[0] * -2.0;
        if double < x[1] { u32::from((double + x[0]).is_nan()) / x[1] as u32 } else { 7 }
    })
    .assert_counts(&[("mul.f32", 0), ("mul.rn.f32", 1)]);
}

#[test]
fn the_high_half_of_a_product_comes_from_the_whole() {
    scalar!(|x: [u64; 2]| -> u64 { u64::from(x[0] as u32 / 641).wrapping_sub(x[1]) })
        .assert_counts(&[("mul.hi.u32", 0), ("{ .reg .b64 %whole; mul.wide.u32", 1)]);
    scalar!(|x: i32| -> i32 { x / 641 }).assert_counts(&[("mul.hi.s32", 0)]);
}

#[test]
fn a_signed_field_is_shifted_out_for_a_conversion_without_a_sign() {
    scalar!(|x: u32| -> f32 { (x >> 8) as i8 as u32 as f32 })
        .assert_counts(&[("bfe.s32", 0), ("{ shl.b32", 1)]);
}

#[test]
fn nothing_is_negated_in_64_bits_beside_a_carry() {
    scalar!(|x: [u128; 3]| -> [u128; 2] {
        let high = (x[0].wrapping_add(x[1]) >> 64) as u64;
        let negated = u128::from(high.wrapping_neg()) << 64 | u128::from(x[0] as u64);
        [x[2].wrapping_add(negated), negated]
    })
    .assert_counts(&[("neg.s64", 0), ("{ not.b64", 1)]);
}

#[inline(never)]
fn either(which: u32, a: u32, b: u32) -> (f32, f32) {
    ((if which.is_multiple_of(9) { a } else { b }) as f32, which as f32)
}

#[gpu_kernel]
fn choose(x: &[u32; 4], out: &mut f32) {
    let (first, second) = either(x[0], x[1], x[2]);
    *out = if x[3] == 7 { first } else { second };
}

/// It takes LLVM 23 to do that.
#[test]
fn no_argument_or_result_is_read_as_a_parameter_through_its_address() {
    let ptx = Ptx::of(|on, cpu| choose(on, &cpu.zeros(1)?, &mut cpu.zeros(1)?));
    assert!(
        !ptx.0.lines().any(|line| line.contains("ld.param") && line.contains("[%")),
        "{}",
        ptx.0
    );
    ptx.resources("choose");
}

/// It takes LLVM 23 to lose these, or for the last one Rust 1.96.
#[test]
fn what_a_product_is_made_of_stays() {
    let tested = scalar!(|n: u8| -> u8 {
        let sum = f32::from(n).recip().mul_add(0.0, -127.0);
        if sum > -219.0 {
            1
        } else if sum.is_nan() {
            n + 2
        } else {
            3
        }
    });
    assert_eq!(tested.count("setp.nan") + tested.count("setp.num"), 1, "{}", tested.0);
    scalar!(|x: [u8; 2]| -> f64 { f64::from(x[0]) * (0.0 / f64::from(x[1])) })
        .assert_counts(&[("div.rn.f64", 1)]);
    scalar!(|x: [f32; 2]| -> f32 { (0.0 + x[0]).min(0.5) * x[1] }).assert_counts(&[("add.f32", 1)]);
}

/// LLVM 23 would never finish it.
#[test]
fn a_sign_that_is_set_in_a_loop_may_go_into_a_product() {
    scalar!(|x: [f32; 3]| -> f32 {
        let mut y = x[1];
        for _ in 0..x[2] as u8 {
            y = x[0].copysign(-2.0);
        }
        y / 2.0
    })
    .assert_counts(&[("mul.f32", 1), ("div", 0)]);
}
