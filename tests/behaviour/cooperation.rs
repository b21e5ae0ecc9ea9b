//! Shared memory, barriers, warps, and what is built on them.

use warpfit::Error;
use warpfit::prelude::*;
use warpfit_tests::{device, random_integers};

#[gpu_kernel(block = (32, 8), requires(src.width() == dst.height(), src.height() == dst.width()))]
fn transpose(
    block: ThreadBlock,
    src: Slice2<u32>,
    #[tile(32, 32)] dst: Scatter2<u32>,
    #[shared] tile: Shared<[[u32; 33]; 32]>,
) {
    let (thread, place) = (block.thread(), block.index());
    for row in (thread.y..32).step_by(8) {
        if let Some(&value) = src.get((place.y * 32 + thread.x, place.x * 32 + row)) {
            tile[row][thread.x].set(value);
        }
    }
    block.sync();
    for row in (thread.y..32).step_by(8) {
        if let Some(out) = dst.get((thread.x, row)) {
            out.set(tile[thread.x][row].get());
        }
    }
}

#[test]
fn a_block_writes_its_tile_through_shared_memory() {
    let (gpu, width, height) = (device(), 70, 33);
    let (src, mut dst) =
        (gpu.upload(&Vec::from_iter(0..70 * 33)).unwrap(), gpu.zeros(width * height).unwrap());
    transpose(
        &gpu,
        &src.shaped((width, height)).unwrap(),
        &mut dst.shaped_mut((height, width)).unwrap(),
    )
    .unwrap();
    assert_eq!(
        dst.to_vec().unwrap(),
        Vec::from_iter((0..width * height).map(|at| (at % height * width + at / height) as u32))
    );
}

#[gpu_kernel]
fn rotate(
    block: ThreadBlock,
    padding: usize,
    x: Option<&mut u32>,
    #[shared(len = 3)] bytes: Shared<[u8]>,
    #[shared(len = block_size + padding)] values: Shared<[u64]>,
) {
    let (rank, last) = (block.rank(), values.len() - block.thread_count());
    values[last + rank].set(x.as_deref().copied().unwrap_or(0).into());
    if rank == 0 {
        bytes[2].set(bytes.len() as u8 + (last - padding) as u8);
    }
    block.sync();
    if let Some(x) = x {
        *x = values[last + (rank + 1) % block.thread_count()].get() as u32
            + u32::from(bytes[2].get());
    }
}

#[test]
fn dynamic_shared_memory_follows_the_block_and_passes_48_kib() {
    let gpu = device();
    for (threads, padding) in [(32, 0), (96, 1), (1024, 7000)] {
        let mut x = gpu.upload(&Vec::from_iter(0..1000)).unwrap();
        launch!(rotate(&gpu, padding, &mut x), block = threads).unwrap();
        let next = |at: usize| {
            Some(at / threads * threads + (at + 1) % threads)
                .filter(|&next| next < 1000)
                .unwrap_or(0) as u32
                + 3
        };
        assert_eq!(x.to_vec().unwrap(), Vec::from_iter((0..1000).map(next)));
    }
}

#[gpu_kernel]
fn warp_operations(block: ThreadBlock, out: Option<&mut [u64; 10]>) {
    let warp = block.warp();
    let (lane, wide) = (warp.lane(), (warp.lane() as u64) << 40 | warp.index() as u64);
    let found = [
        warp.shuffle(wide, 37),
        warp.shuffle_up(wide, 3),
        warp.shuffle_down(wide, 3),
        warp.shuffle_xor([lane as u8; 3], 1)[2].into(),
        warp.ballot(lane % 3 == 0).into(),
        u64::from(warp.any(lane == 9))
            + 2 * u64::from(warp.all(lane < 31))
            + 4 * u64::from(warp.match_all(warp.index())),
        warp.match_any((lane as u64 / 8) << 32).into(),
        warp.sum(lane as u64),
        warp.inclusive_scan(lane as u64, |a, b| a + b),
        warp.exclusive_scan(2u64, 1, |a, b| a * b),
    ];
    warp.sync();
    if let Some(out) = out {
        *out = found;
    }
}

#[test]
fn bytes_match_by_all_their_bits() {
    #[gpu_kernel]
    fn match_bytes(block: ThreadBlock, byte: Option<&u8>, lanes: Option<&mut u32>) {
        let found = block.warp().match_any(byte.copied().unwrap_or(0));
        if let Some(lanes) = lanes {
            *lanes = found;
        }
    }

    let (gpu, bytes) = (device(), [0, 1, 2, 4, 8, 16, 32, 64, 128, 255, 0].repeat(3));
    let (bytes, mut lanes) = (&bytes[..32], gpu.zeros(32).unwrap());
    match_bytes(&gpu, &gpu.upload(bytes).unwrap(), &mut lanes).unwrap();
    let alike = |own| (0..32).map(|lane| u32::from(bytes[lane] == own) << lane).sum::<u32>();
    assert_eq!(lanes.to_vec().unwrap(), bytes.iter().copied().map(alike).collect::<Vec<_>>());
}

#[test]
fn warps_shuffle_vote_match_reduce_and_scan() {
    let gpu = device();
    let mut out = gpu.zeros(60).unwrap();
    launch!(warp_operations(&gpu, &mut out), block = 64).unwrap();
    for (rank, found) in (0..).zip(out.to_vec().unwrap()) {
        let (lane, of) = (rank % 32, |lane: u64| lane << 40 | (rank / 32));
        let (up, down) =
            (if lane < 3 { lane } else { lane - 3 }, if lane > 28 { lane } else { lane + 3 });
        assert_eq!(
            found,
            [
                of(5),
                of(up),
                of(down),
                lane ^ 1,
                0x4924_9249,
                5,
                0xff << (lane / 8 * 8),
                496,
                lane * (lane + 1) / 2,
                1 << lane
            ]
        );
    }
}

/// `x -> a * x + b`, with spare words so that it takes two rounds of the block's scratch memory.
type Affine = [u32; 5];
const IDENTITY: Affine = [1, 0, 0, 0, 0];

/// Associative, and not commutative.
fn then(first: Affine, second: Affine) -> Affine {
    [
        first[0].wrapping_mul(second[0]),
        first[1].wrapping_mul(second[0]).wrapping_add(second[1]),
        0,
        0,
        first[4] ^ second[4],
    ]
}

#[gpu_kernel]
fn block_operations(block: ThreadBlock, step: Option<&Affine>, out: Option<&mut [Affine; 5]>) {
    let own = step.copied().unwrap_or(IDENTITY);
    let (before, total) = block.exclusive_scan_and_total(own, IDENTITY, then);
    assert!(block.exclusive_scan(own, IDENTITY, then)[1] == before[1]);
    let votes = [
        block.count(step.is_some()) as u32,
        block.any(block.rank() == 31).into(),
        block.all(step.is_some()).into(),
        block.sum(1),
        0,
    ];
    let found = [block.reduce(own, then), total, block.inclusive_scan(own, then), before, votes];
    if let Some(out) = out {
        *out = found;
    }
}

#[test]
fn blocks_reduce_and_scan_in_order() {
    let gpu = device();
    let steps: Vec<Affine> =
        random_integers(3, 1100, u32::MAX).into_iter().map(|r| [r | 1, r >> 3, 0, 0, r]).collect();
    let (on_device, mut out) = (gpu.upload(&steps).unwrap(), gpu.zeros(steps.len()).unwrap());
    for threads in [32, 96, 256, 1024] {
        launch!(block_operations(&gpu, &on_device, &mut out), block = threads).unwrap();
        for (steps, found) in steps.chunks(threads).zip(out.to_vec().unwrap().chunks(threads)) {
            let (total, mut before) = (steps.iter().copied().fold(IDENTITY, then), IDENTITY);
            let votes =
                [steps.len() as u32, 1, u32::from(steps.len() == threads), threads as u32, 0];
            for (&step, found) in steps.iter().zip(found) {
                assert_eq!(*found, [total, total, then(before, step), before, votes]);
                before = then(before, step);
            }
        }
    }
}

#[gpu_kernel(block = 128)]
fn partial_sums(
    block: ThreadBlock,
    x: Option<&u32>,
    #[per_warp] of_warp: Option<&mut u32>,
    #[per_block] of_block: Option<&mut u32>,
) {
    let x = x.copied().unwrap_or(0);
    for (out, sum) in [(of_warp, block.warp().sum(x)), (of_block, block.sum(x))] {
        if let Some(out) = out {
            *out = sum;
        }
    }
}

#[test]
fn each_warp_and_block_has_a_value() {
    let (gpu, x) = (device(), random_integers(4, 300, 100));
    let (on_device, mut warps, mut blocks) =
        (gpu.upload(&x).unwrap(), gpu.zeros(10).unwrap(), gpu.zeros(3).unwrap());
    partial_sums(&gpu, &on_device, &mut warps, &mut blocks).unwrap();
    let sums = |size| Vec::from_iter(x.chunks(size).map(|chunk| chunk.iter().sum::<u32>()));
    assert_eq!((warps.to_vec().unwrap(), blocks.to_vec().unwrap()), (sums(32), sums(128)));
    let refused = launch!(partial_sums(&gpu, &on_device, &mut warps, &mut blocks), grid = 4);
    assert!(matches!(refused, Err(Error::LengthMismatch { argument: "of_block", .. })));
    let refused = partial_sums(&gpu, &on_device, &mut gpu.zeros(9).unwrap(), &mut blocks);
    assert!(matches!(refused, Err(Error::LengthMismatch { argument: "of_warp", .. })));
}

#[inline(never)]
fn meet(block: ThreadBlock) {
    block.sync();
}

#[gpu_kernel(block = 64)]
fn branches_around_a_barrier(
    block: ThreadBlock,
    out: Option<&mut u32>,
    #[shared] values: Shared<[u32; 64]>,
) {
    let (rank, is_odd) = (block.rank(), block.rank() % 2 == 1);
    if is_odd {
        values[rank].set(rank as u32);
    }
    meet(block);
    if let (true, Some(out)) = (is_odd, out) {
        *out = values[64 - rank].get();
    }
}

#[test]
fn a_barrier_between_two_branches_on_one_condition_holds() {
    let gpu = device();
    let mut out = gpu.zeros(64).unwrap();
    branches_around_a_barrier(&gpu, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..64).map(|rank| rank % 2 * (64 - rank))));
}

#[gpu_kernel(domain = x.len())]
pub(crate) fn shift_repeatedly(
    grid: ThreadGrid,
    steps: usize,
    x: Scatter<u32>,
    spare: Scatter<u32>,
) {
    let (mut from, mut to) = (x, spare);
    for _ in 0..steps {
        for item in grid.items() {
            to[item].set(from[(item + 777) % from.len()].get());
        }
        grid.sync();
        (from, to) = (to, from);
    }
}

#[test]
fn a_grid_barrier_joins_all_blocks() {
    let gpu = device();
    let len = if gpu.is_gpu() { 1_000_003 } else { 9001 };
    let (mut x, mut spare) =
        (gpu.upload(&Vec::from_iter(0..len as u32)).unwrap(), gpu.zeros(len).unwrap());
    let report = gpu.explain(|on| shift_repeatedly(on, 4, &mut x, &mut spare)).unwrap();
    assert_eq!(report.config.grid[0], report.occupancy.blocks * gpu.multiprocessors());
    shift_repeatedly(&gpu, 4, &mut x, &mut spare).unwrap();
    launch!(shift_repeatedly(&gpu, 2, &mut x, &mut spare), grid = 3, block = 32).unwrap();
    assert_eq!(
        x.to_vec().unwrap(),
        Vec::from_iter((0..len).map(|at| ((at + 6 * 777) % len) as u32))
    );
}

#[gpu_kernel(block = 128, domain = 128)]
fn wait_or_count(block: ThreadBlock, votes: Scatter<u32>) {
    if block.warp().index() == 0 {
        block.sync();
    } else {
        votes[block.rank()].set(block.count(true) as u32);
    }
}

/// That is a mistake, which may give a wrong count, and must not cost the context.
#[test]
fn a_barrier_that_meets_a_count_on_purpose_leaves_the_device_usable() {
    let gpu = device();
    let mut votes = gpu.zeros(128).unwrap();
    wait_or_count(&gpu, &mut votes).unwrap();
    assert_eq!(votes.to_vec().unwrap()[127], 96);
}
