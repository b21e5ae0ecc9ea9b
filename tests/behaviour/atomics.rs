//! Atomics in global and shared memory, and their orderings.

use warpfit::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use warpfit::atomic::fence;
use warpfit::prelude::*;
use warpfit_tests::{device, random_integers};

#[gpu_kernel]
fn tally(
    x: &u32,
    counts: &[AtomicU32],
    extremes: &[AtomicI64],
    singles: &[AtomicF32],
    doubles: &[AtomicF64],
) {
    counts[*x as usize % 4].fetch_add(1, Relaxed);
    counts[4].fetch_or(1 << (x % 20), SeqCst);
    let _ = counts[5].compare_exchange(0, 9, SeqCst, Acquire);
    extremes[0].fetch_max(i64::from(*x) << 20, SeqCst);
    extremes[1].fetch_min(-i64::from(*x), Release);
    singles[0].fetch_add(0.5, Relaxed);
    singles[1].fetch_max(*x as f32, Relaxed);
    doubles[0].fetch_sub(f64::from(*x), SeqCst);
}

#[test]
fn integer_and_float_atomics_in_global_memory() {
    let (gpu, x) = (device(), random_integers(5, 3001, 1000));
    let (mut counts, mut extremes, mut singles, mut doubles) = (
        gpu.zeros(6).unwrap(),
        gpu.zeros(2).unwrap(),
        gpu.zeros(2).unwrap(),
        gpu.zeros(1).unwrap(),
    );
    tally(&gpu, &gpu.upload(&x).unwrap(), &mut counts, &mut extremes, &mut singles, &mut doubles)
        .unwrap();
    let (most, count) =
        (*x.iter().max().unwrap(), |rest| x.iter().filter(|&x| x % 4 == rest).count() as u32);
    assert_eq!(counts.to_vec().unwrap(), [count(0), count(1), count(2), count(3), 0xf_ffff, 9]);
    assert_eq!(extremes.to_vec().unwrap(), [i64::from(most) << 20, -i64::from(most)]);
    assert_eq!(singles.to_vec().unwrap(), [1500.5, most as f32]);
    assert_eq!(doubles.to_vec().unwrap(), [-f64::from(x.iter().sum::<u32>())]);
}

#[gpu_kernel(block = 64)]
fn histogram(
    block: ThreadBlock,
    x: Option<&u32>,
    totals: Scatter<f32>,
    #[shared] counts: Shared<[u32; 64]>,
    #[shared] weights: Shared<[f32; 64]>,
) {
    let rank = block.rank();
    counts[rank].set(0);
    weights[rank].set(0.0);
    block.sync();
    if let Some(&x) = x {
        counts[x as usize].atomic().fetch_add(1, Relaxed);
        weights[x as usize].fetch_add(0.25);
    }
    block.sync();
    totals[rank].fetch_add(counts[rank].get() as f32 + weights[rank].get());
}

#[test]
fn atomics_in_shared_memory() {
    let (gpu, x) = (device(), random_integers(6, 2000, 64));
    let mut totals = gpu.zeros(64).unwrap();
    histogram(&gpu, &gpu.upload(&x).unwrap(), &mut totals).unwrap();
    assert_eq!(
        totals.to_vec().unwrap(),
        Vec::from_iter((0..64).map(|bin| 1.25 * x.iter().filter(|&&x| x == bin).count() as f32))
    );
}

/// Each block takes a ticket, waits for the one before, and adds to what that one wrote.
#[gpu_kernel(block = 32, domain = 32 * values.len())]
fn relay(block: ThreadBlock, turns: &[AtomicU32], values: Scatter<u64>) {
    if block.rank() == 0 {
        let ticket = turns[0].fetch_add(1, Relaxed);
        block.wait_for(|| (turns[1].load(Acquire) == ticket).then_some(()));
        let at = ticket as usize;
        values[at].set(if at == 0 { 1 } else { values[at - 1].get() + u64::from(ticket) });
        fence(Release);
        turns[1].store(ticket + 1, Relaxed);
    }
}

#[test]
fn a_release_and_an_acquire_pass_data_between_blocks() {
    let gpu = device();
    let mut values = gpu.zeros(500).unwrap();
    relay(&gpu, &mut gpu.zeros(2).unwrap(), &mut values).unwrap();
    assert_eq!(values.to_vec().unwrap(), Vec::from_iter((0..500).map(|at| 1 + at * (at + 1) / 2)));
}

#[gpu_kernel]
fn count_or_discard(x: &mut u32, counts: &[AtomicU32]) {
    let own: [_; 8] = std::array::from_fn(|at| AtomicU32::new(at as u32));
    let place = counts.get(*x as usize).unwrap_or(&own[*x as usize % 8]);
    place.fetch_add(10, SeqCst);
    let spare = counts.get(*x as usize + 2).unwrap_or(&own[0]);
    spare.store(spare.load(Acquire), Release);
    let _ = own[*x as usize / 2 % 8].compare_exchange(3, 100, Acquire, Relaxed);
    *x = own.iter().map(|own| own.load(Relaxed)).sum();
}

#[test]
fn an_atomic_may_be_a_threads_own_variable() {
    let gpu = device();
    let (mut x, mut counts) = (gpu.upload(&[0, 1, 1, 2, 6]).unwrap(), gpu.zeros(2).unwrap());
    count_or_discard(&gpu, &mut x, &mut counts).unwrap();
    assert_eq!(x.to_vec().unwrap(), [28, 28, 28, 38, 135]);
    assert_eq!(counts.to_vec().unwrap(), [10, 20]);
}
