//! Groups smaller than a warp, and the warp's own reductions.

use warpfit::error::HazardKind;
use warpfit::prelude::*;
use warpfit::{Error, Reduction, Subwarp};
use warpfit_tests::{device, random_integers};

const CALLS: usize = 10;

/// It is associative, and the order of its operands matters.
fn compose([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

fn every_call<const N: usize>(group: Subwarp<N>, x: u32) -> [u32; CALLS] {
    [
        (group.index() * 100 + group.lane()) as u32,
        group.shuffle(x, N + 1),
        group.shuffle_up(x, 1),
        group.shuffle_down(x, 1),
        group.shuffle_xor(x, N - 1),
        group.ballot(x % 2 == 1),
        u32::from(group.any(x % 8 == 1)) + 2 * u32::from(group.all(x % 8 != 2)),
        group.reduce([x | 1, x], compose)[1],
        group.inclusive_scan([x | 1, x], compose)[1],
        group.exclusive_scan(x, 7, |a, b| a + b) + group.sum(x),
    ]
}

fn on_the_host(all: &[u32], len: usize, rank: usize) -> [u32; CALLS] {
    let (group, lane) = (&all[rank / len * len..][..len], rank % len);
    let composed = |count| group[..count].iter().map(|&x| [x | 1, x]).reduce(compose).unwrap()[1];
    [
        (rank / len * 100 + lane) as u32,
        group[1],
        group[lane.saturating_sub(1)],
        group[(lane + 1).min(len - 1)],
        group[len - 1 - lane],
        group.iter().rev().fold(0, |mask, x| (mask << 1) | (x % 2)),
        u32::from(group.iter().any(|x| x % 8 == 1))
            + 2 * u32::from(group.iter().all(|x| x % 8 != 2)),
        composed(len),
        composed(lane + 1),
        group[..lane].iter().copied().reduce(|a, b| a + b).unwrap_or(7) + group.iter().sum::<u32>(),
    ]
}

/// The first half of each warp splits further than the second, and some of its groups do nothing.
fn group_len(rank: usize) -> Option<usize> {
    [Some(2), None, Some(4), Some(4), Some(8), Some(8), Some(8), Some(8)]
        .get(rank % 32 / 2)
        .copied()
        .unwrap_or(Some(16))
}

#[gpu_kernel(block = 64)]
fn in_groups(block: ThreadBlock, x: Option<&u32>, out: Option<&mut [u32; CALLS + 1]>) {
    let (warp, x, out) = (block.warp(), *x.unwrap(), out.unwrap());
    out[..CALLS].copy_from_slice(&match group_len(block.rank()) {
        Some(2) => every_call(warp.split::<2>(), x),
        Some(4) => every_call(warp.split::<4>(), x),
        Some(8) => every_call(warp.split::<8>(), x),
        Some(_) => every_call(warp.split::<16>(), x),
        None => [0; CALLS],
    });
    out[CALLS] = warp.sum(x);
}

#[test]
fn groups_of_a_warp_work_apart_and_then_together() {
    let x = random_integers(1, 64, 1000);
    for gpu in [device(), Device::cpu_checked().unwrap()] {
        let mut out = gpu.filled(64, [0; CALLS + 1]).unwrap();
        in_groups(&gpu, &gpu.upload(&x).unwrap(), &mut out).unwrap();
        for (rank, found) in out.to_vec().unwrap().iter().enumerate() {
            let expected = group_len(rank).map_or([0; CALLS], |len| on_the_host(&x, len, rank));
            assert_eq!(found[..CALLS], expected, "thread {rank}");
            assert_eq!(found[CALLS], x[rank / 32 * 32..][..32].iter().sum());
        }
    }
}

#[gpu_kernel(block = 32)]
fn pass_on(
    block: ThreadBlock,
    mask: usize,
    leaver: usize,
    out: Option<&mut u32>,
    #[shared] near: Shared<[u32; 32]>,
) {
    near[block.rank()].set(block.rank() as u32);
    if block.rank() != leaver {
        block.warp().split::<4>().sync();
        *out.unwrap() = near[block.rank() ^ mask].get();
    }
}

#[test]
fn a_groups_sync_orders_its_own_lanes_alone() {
    let (gpu, checker) = (device(), Device::cpu_checked().unwrap());
    for gpu in [&gpu, &checker] {
        let mut out = gpu.zeros(32).unwrap();
        pass_on(gpu, 3, 32, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..32).map(|rank| rank ^ 3)));
    }
    let kind = |mask, leaver| match pass_on(&checker, mask, leaver, &mut checker.zeros(32).unwrap())
    {
        Err(Error::Hazard(hazard)) => hazard.kind,
        other => panic!("{other:?}"),
    };
    assert_eq!([kind(4, 32), kind(1, 9)], [HazardKind::Race, HazardKind::Divergence]);
}

const REDUCTIONS: [Reduction; 6] = [
    Reduction::WrappingSum,
    Reduction::Min,
    Reduction::Max,
    Reduction::And,
    Reduction::Or,
    Reduction::Xor,
];

fn reduced(warp: Warp, x: u32) -> [[u32; 2]; 6] {
    REDUCTIONS.map(|by| [warp.reduce_by(x, by), warp.reduce_by(x as i32, by) as u32])
}

#[gpu_kernel]
fn by_instruction(block: ThreadBlock, x: Option<&u32>, out: Option<&mut [[u32; 2]; 6]>) {
    let found = reduced(block.warp(), x.copied().unwrap_or(0));
    out.into_iter().for_each(|out| *out = found);
}

#[gpu_kernel(targets(sm_70))]
fn by_shuffles(block: ThreadBlock, x: Option<&u32>, out: Option<&mut [[u32; 2]; 6]>) {
    let found = reduced(block.warp(), x.copied().unwrap_or(0));
    out.into_iter().for_each(|out| *out = found);
}

#[test]
fn integers_reduce_alike_with_and_without_the_instruction() {
    let gpu = device();
    let x = Vec::from_iter(random_integers(2, 96, u32::MAX).iter().map(|x| x & !0xf0 | 0x300));
    let expected = x.chunks(32).flat_map(|warp| {
        let fold = |combine: fn(u32, u32) -> u32| warp.iter().copied().reduce(combine).unwrap();
        let all = [
            [fold(u32::wrapping_add); 2],
            [fold(u32::min), fold(|a, b| (a as i32).min(b as i32) as u32)],
            [fold(u32::max), fold(|a, b| (a as i32).max(b as i32) as u32)],
            [fold(|a, b| a & b); 2],
            [fold(|a, b| a | b); 2],
            [fold(|a, b| a ^ b); 2],
        ];
        [all; 32]
    });
    let (expected, x) = (Vec::from_iter(expected), gpu.upload(&x).unwrap());
    for kernel in [by_instruction, by_shuffles] {
        let mut out = gpu.zeros(96).unwrap();
        kernel(&gpu, &x, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
    }
}
