//! Atomics with a scope, and those of 16 bits.

use warpfit::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use warpfit::atomic::{AtomicBf16, AtomicF16, AtomicI16, AtomicU16, Scope};
use warpfit::error::HazardKind;
use warpfit::prelude::*;
use warpfit::{Bf16, Error, F16};
use warpfit_tests::device;

macro_rules! every_operation {
    ($slots:expr, $scope:expr, $x:expr) => {{
        let (slot, x) = (|at: usize| $slots[at].atomic_in($scope), $x);
        slot(0).fetch_add(x, Relaxed);
        slot(1).fetch_min(x, Release);
        slot(2).fetch_max(x, Acquire);
        slot(3).fetch_and(x | 4, AcqRel);
        slot(4).fetch_or(x & 0xf0, SeqCst);
        slot(5).fetch_xor(x.wrapping_mul(x), Relaxed);
        // What all threads take out, and what stays, is what all put in.
        slot(6).fetch_add(slot(7).swap(x, Relaxed), Relaxed);
        let mut seen = slot(8).load(Acquire);
        while let Err(found) = slot(8).compare_exchange(seen, seen.wrapping_add(2), SeqCst) {
            seen = found;
        }
        slot(9).store(77, Release);
    }};
}

#[gpu_kernel(block = 64, domain = 64)]
fn scoped(
    block: ThreadBlock,
    is_wide: bool,
    narrow: Scatter<i32>,
    wide: Scatter<u64>,
    singles: Scatter<f32>,
    doubles: Scatter<f64>,
) {
    let (scope, x) =
        (if is_wide { Scope::System } else { Scope::Block }, block.rank() as i32 * 3 - 50);
    every_operation!(narrow, scope, x);
    every_operation!(wide, scope, x as u64);
    singles[0].atomic_in(scope).fetch_add(x as f32, Relaxed);
    doubles[0].atomic_in(scope).fetch_add(f64::from(x) / 4.0, SeqCst);
}

#[test]
fn each_operation_works_in_each_scope() {
    macro_rules! check {
        ($buffer:expr, $ty:ty) => {{
            let (mut found, all) =
                ($buffer.to_vec().unwrap(), (0..64).map(|rank| (rank * 3 - 50) as $ty));
            let fold = |combine: fn($ty, $ty) -> $ty| all.clone().fold(13, combine);
            (found[6], found[7]) = (found[6].wrapping_add(found[7]).wrapping_sub(13), 0);
            let sum = fold(<$ty>::wrapping_add);
            let bits = [
                fold(|a, x| a & (x | 4)),
                fold(|a, x| a | x & 0xf0),
                fold(|a, x| a ^ x.wrapping_mul(x)),
            ];
            assert_eq!(
                found,
                [sum, fold(Ord::min), fold(Ord::max), bits[0], bits[1], bits[2], sum, 0, 141, 77]
            );
        }};
    }
    for (gpu, is_wide) in
        [(device(), false), (device(), true), (Device::cpu_checked().unwrap(), false)]
    {
        let (mut narrow, mut wide) = (gpu.filled(10, 13).unwrap(), gpu.filled(10, 13).unwrap());
        let (mut singles, mut doubles) = (gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap());
        scoped(&gpu, is_wide, &mut narrow, &mut wide, &mut singles, &mut doubles).unwrap();
        check!(narrow, i32);
        check!(wide, u64);
        assert_eq!((singles.to_vec().unwrap()[0], doubles.to_vec().unwrap()[0]), (2848.0, 712.0));
    }
}

/// Thread 0 of the first block passes a value to thread `reader`, within `Scope::Block`.
#[gpu_kernel(block = 64, domain = 128)]
fn hand_over(
    block: ThreadBlock,
    #[index] i: usize,
    reader: usize,
    is_flag_wide: bool,
    slots: Scatter<u32>,
) {
    let scope = if is_flag_wide { Scope::System } else { Scope::Block };
    if i == 0 {
        slots[0].set(42);
        Scope::Block.fence(Release);
        slots[1].atomic_in(scope).store(1, Relaxed);
    } else if i == reader {
        block.wait_for(|| (slots[1].atomic_in(scope).load(Acquire) == 1).then_some(()));
        slots[2].set(slots[0].get());
    }
}

#[test]
fn a_blocks_scope_reaches_its_own_threads_and_the_checker_reports_any_other() {
    let checker = Device::cpu_checked().unwrap();
    for gpu in [&device(), &checker] {
        let mut slots = gpu.zeros(3).unwrap();
        hand_over(gpu, 40, false, &mut slots).unwrap();
        assert_eq!(slots.to_vec().unwrap(), [42, 1, 42]);
    }
    for (is_flag_wide, expected) in [(false, "holds within one block"), (true, "reads a slot")] {
        let launched = hand_over(&checker, 100, is_flag_wide, &mut checker.zeros(3).unwrap());
        let Err(Error::Hazard(hazard)) = launched else { panic!("{launched:?}") };
        assert!(
            hazard.kind == HazardKind::Race && hazard.to_string().contains(expected),
            "{hazard}"
        );
    }
}

#[gpu_kernel(block = 64, domain = 128)]
fn narrow(
    block: ThreadBlock,
    #[index] i: usize,
    counts: &[AtomicU16],
    signed: &[AtomicI16],
    halves: &[AtomicF16],
    brains: &[AtomicBf16],
    #[shared] near: Shared<[F16; 3]>,
) {
    counts[i % 3].fetch_add(2000, Relaxed);
    signed[0].fetch_min(50 - i as i16, SeqCst);
    signed[1].fetch_max(i as i16 - 200, Release);
    halves[1].fetch_max(F16::from_f32(i as f32 - 100.0), Relaxed);
    brains[i % 2].fetch_sub(Bf16::from_f32(0.5), SeqCst);
    if block.rank() == 0 {
        near[2].set(F16::default());
    }
    block.sync();
    near[2].fetch_add(F16::from_f32(0.25));
    block.sync();
    halves[0].fetch_add(near[2].get(), Relaxed);
}

#[test]
fn atomics_of_16_bits_leave_their_neighbours_alone() {
    let gpu = device();
    let (mut counts, mut signed) = (gpu.filled(5, 1u16).unwrap(), gpu.upload(&[0, -300]).unwrap());
    let mut halves = gpu.upload(&[0.0, f32::NAN].map(F16::from_f32)).unwrap();
    let mut brains = gpu.zeros(2).unwrap();
    narrow(&gpu, &mut counts.slice_mut(1..4).unwrap(), &mut signed, &mut halves, &mut brains)
        .unwrap();
    let wrapped = |times: u16| times.wrapping_mul(2000) + 1;
    assert_eq!(counts.to_vec().unwrap(), [1, wrapped(43), wrapped(43), wrapped(42), 1]);
    assert_eq!(signed.to_vec().unwrap(), [-77, -73]);
    assert_eq!(halves.to_vec().unwrap(), [2048.0, 27.0].map(F16::from_f32));
    assert_eq!(brains.to_vec().unwrap(), [Bf16::from_f32(-32.0); 2]);
}
