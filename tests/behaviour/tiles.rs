//! What fast matrix kernels are made of: runs, casts, asynchronous copies and tensor cores.

use warpfit::mma::{Left, Octet, Right, Sums};
use warpfit::prelude::*;
use warpfit::{Error, F16, Result};
use warpfit_tests::{device, gpu, panic_of, random_integers};

#[gpu_kernel(domain = 1)]
fn move_run(start: (usize, usize), from: Slice2<u32>, to: Scatter2<u32>, run: &mut [u32; 4]) {
    *run = from.get_run(start, 99);
    to.set_run(start, [7; 4]);
}

#[test]
fn runs_stop_at_the_views_edges() -> Result<()> {
    let gpu = device();
    let from = gpu.upload(&Vec::from_iter(0..24))?;
    let from = from.shaped((8, 3))?.window((0, 0), (7, 2))?;
    for (start, expected) in [
        ((0, 1), [8, 9, 10, 11]),
        ((1, 0), [1, 2, 3, 4]),
        ((4, 1), [12, 13, 14, 99]),
        ((0, 2), [99; 4]),
        ((usize::MAX - 3, 1), [99; 4]),
    ] {
        let (mut to, mut run) = (gpu.zeros(24)?, gpu.zeros(1)?);
        move_run(
            &gpu,
            start,
            &from,
            &mut to.shaped_mut((8, 3))?.window((0, 0), (7, 2))?,
            &mut run,
        )?;
        assert_eq!(run.to_vec()?, [expected]);
        assert_eq!(
            to.to_vec()?,
            Vec::from_iter((0..24).map(|at| 7 * u32::from(expected.contains(&at))))
        );
    }
    Ok(())
}

#[gpu_kernel]
fn runs_of_a_slice(#[index] at: usize, from: &[u32], run: &mut [u32; 4]) {
    *run = Slice2::from(from).get_run((at % 12, at / 12), 99);
}

#[test]
fn a_slice_is_a_view_of_one_row() -> Result<()> {
    let gpu = device();
    let (values, mut runs) = (gpu.upload(&Vec::from_iter(0..16))?, gpu.zeros(24)?);
    for (start, end) in [(0, 8), (1, 10), (3, 3)] {
        runs_of_a_slice(&gpu, &values.slice(start as usize..end as usize)?, &mut runs)?;
        let element = |x: u32, y| if start + x < end && y == 0 { start + x } else { 99 };
        let expected = (0..24).map(|at| [0, 1, 2, 3].map(|step| element(at % 12 + step, at / 12)));
        assert_eq!(runs.to_vec()?, Vec::from_iter(expected), "{start}..{end}");
    }
    Ok(())
}

#[gpu_kernel]
fn last_as_wide(from: Slice2<u32>, last: &mut u64) {
    *last = from.cast::<u64>().map_or(0, |wide| wide[(wide.width() - 1, wide.height() - 1)]);
}

#[test]
fn rows_are_cast_only_if_whole_and_aligned() -> Result<()> {
    let gpu = device();
    let (values, mut last) = (gpu.upload(&Vec::from_iter(0..30u32))?, gpu.zeros(1)?);
    for (pitch, x, width, expected) in
        [(6, 2, 4, 11 << 32 | 10), (6, 1, 4, 0), (6, 2, 3, 0), (5, 0, 4, 0)]
    {
        let view = values.shaped((pitch, 30 / pitch))?.window((x, 0), (width, 2))?;
        last_as_wide(&gpu, &view, &mut last)?;
        assert_eq!(last.to_vec()?, [expected]);
        match view.cast::<u64>() {
            Ok(wide) => {
                last_as_wide(&gpu, &wide.window((1, 1), (1, 1))?.cast()?, &mut last)?;
                assert_eq!((wide.shape(), last.to_vec()?), ([2, 2], vec![expected]));
            }
            Err(error) => assert!(expected == 0 && matches!(error, Error::BadView { .. })),
        }
    }
    Ok(())
}

#[gpu_kernel(targets(sm_80), block = 32, domain = 32)]
fn tile_product(
    block: ThreadBlock,
    a: &[Octet<F16>],
    b: &[Octet<F16>],
    c: Scatter2<f32>,
    #[shared] tiles: Shared<[[Octet<F16>; 32]; 2]>,
) {
    let (warp, lane) = (block.warp(), block.rank());
    block.start_copy(&a[lane], &tiles[0][lane]);
    // A value in registers is copied at once.
    block.start_copy(&Octet(b[lane].0.map(|x| -x)), &tiles[1][lane]);
    block.commit_copies();
    block.wait_for_copies::<0>();
    block.sync();
    let (own, mut sums) = (lane % 16 * 2 + lane / 16, Sums::default());
    sums.add_product(warp, Left::load(warp, &tiles[0][own]), Right::load(warp, &tiles[1][own]));
    for (place, pair) in sums.pairs(warp) {
        c.set_run(place, pair);
    }
}

#[test]
fn a_warp_multiplies_tiles() -> Result<()> {
    let (gpu, [a, b]) = (device(), [1, 2].map(|seed| random_integers(seed, 256, 50)));
    let upload =
        |x: &[u32]| gpu.upload(&Vec::from_iter(x.iter().map(|&x| F16::from_f32(x as f32))));
    let (left, right, mut c) = (upload(&a)?, upload(&b)?, gpu.zeros(256)?);
    tile_product(&gpu, &left.view().cast()?, &right.view().cast()?, &mut c.shaped_mut((16, 16))?)?;
    let sum = |at: usize| (0..16).map(|k| a[at / 16 * 16 + k] * b[k * 16 + at % 16]).sum::<u32>();
    assert_eq!(c.to_vec()?, Vec::from_iter((0..256).map(|at| -(sum(at) as f32))));
    Ok(())
}

#[gpu_kernel(targets(sm_80), domain = 32)]
fn load_from_a_buffer(block: ThreadBlock, octets: Scatter<Octet<F16>>) {
    Left::load(block.warp(), &octets[0]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_tile_outside_shared_memory_is_a_panic() {
    let gpu = gpu();
    let panic = panic_of(&gpu, load_from_a_buffer(&gpu, &mut gpu.zeros(1).unwrap()));
    assert!(panic.to_string().contains("a tile must be loaded from shared memory"));
}

#[gpu_kernel(targets(sm_80), block = 32, domain = 32)]
fn lose_a_lane(block: ThreadBlock, c: Scatter2<f32>, #[shared] tile: Shared<[Octet<F16>; 32]>) {
    let (warp, mut sums) = (block.warp(), Sums::default());
    tile[warp.lane()].set(Octet::default());
    block.sync();
    let own = &tile[warp.lane() + 1];
    sums.add_product(warp, Left::load(warp, own), Right::load(warp, own));
    for (place, pair) in sums.pairs(warp) {
        c.set_run(place, pair);
    }
}

/// PTX leaves this undefined, so it holds only for the GPUs that it has run on.
#[test]
fn a_lane_lost_on_purpose_ahead_of_the_tensor_cores_leaves_the_device_usable() -> Result<()> {
    let gpu = device();
    let mut c = gpu.zeros(256)?;
    assert_eq!(panic_of(&gpu, lose_a_lane(&gpu, &mut c.shaped_mut((16, 16))?)).thread, [31, 0, 0]);
    gpu.sync()
}
