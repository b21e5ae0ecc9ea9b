//! Rows of a view that lie a constant number apart, whose addresses the compiler works out together.

use warpfit::Result;
use warpfit::prelude::*;
use warpfit_tests::device;

const PITCH: usize = 41;
const ROWS: usize = 70;
const MISSING: u32 = u32::MAX;

/// Some lie above the first row, so their numbers wrap.
const APART: [isize; 6] = [-3, -1, 0, 1, 8, 24];

#[gpu_kernel]
fn near_rows(
    #[index] (x, y): (usize, usize),
    down: usize,
    from: Slice2<[u32; 3]>,
    out: &mut [u32; 6],
) {
    let row = |apart| y.wrapping_add_signed(apart).wrapping_add(down);
    *out = APART.map(|apart| from.get((x, row(apart))).map_or(MISSING, |element| element[0]));
}

#[test]
fn rows_above_and_below_are_found_or_missing() -> Result<()> {
    let gpu = device();
    let from = gpu.upload(&Vec::from_iter((0..PITCH * ROWS).map(|at| [at as u32, 0, 0])))?;
    let (width, height) = (37, 50);
    let from = from.shaped((PITCH, ROWS))?.window((2, 5), (width, height))?;
    for down in [0, 3, 7, 45, 1 << 32, 1 << 62, usize::MAX - 8, usize::MAX] {
        let mut out = gpu.zeros(PITCH * ROWS)?;
        near_rows(&gpu, down, &from, &mut out.shaped_mut((PITCH, ROWS))?)?;
        let expected = (0..PITCH * ROWS).map(|at| {
            APART.map(|apart| {
                let (x, y) =
                    (at % PITCH, (at / PITCH).wrapping_add_signed(apart).wrapping_add(down));
                if x < width && y < height { ((y + 5) * PITCH + x + 2) as u32 } else { MISSING }
            })
        });
        assert_eq!(out.to_vec()?, Vec::from_iter(expected), "{down} rows down");
    }
    Ok(())
}

/// The rows' numbers come from a loop, and only some turns reach them.
#[gpu_kernel]
fn some_pairs_of_rows(#[index] x: usize, turns: u64, from: Slice2<u32>, sum: &mut u32) {
    for y in (0..64).filter(|y| turns >> y & 1 == 1) {
        for row in [y + 1, y + 4] {
            *sum += from.get((x, row)).copied().unwrap_or(0);
        }
    }
}

#[test]
fn rows_are_found_anew_in_each_turn_of_a_loop() -> Result<()> {
    let (gpu, height) = (device(), 60);
    let from = gpu.upload(&Vec::from_iter(0..(PITCH * height) as u32))?;
    for turns in [0, 1, 0x8f00_0000_0010_0216, u64::MAX] {
        let mut sums = gpu.zeros(PITCH)?;
        some_pairs_of_rows(&gpu, turns, &from.shaped((PITCH, height))?, &mut sums)?;
        let rows = (0..64).filter(|y| turns >> y & 1 == 1).flat_map(|y| [y + 1, y + 4]);
        let rows = rows.filter(|&y| y < height);
        let expected =
            (0..PITCH).map(|x| rows.clone().map(|y| (y * PITCH + x) as u32).sum::<u32>());
        assert_eq!(sums.to_vec()?, Vec::from_iter(expected), "turns {turns:x}");
    }
    Ok(())
}

#[gpu_kernel(block = (32, 8), domain = (from.width(), from.height().div_ceil(32) * 8))]
fn transpose(
    block: ThreadBlock,
    from: Slice2<u32>,
    to: Scatter2<u32>,
    #[shared] tile: Shared<[[u32; 33]; 32]>,
) {
    let (thread, x, y) = (block.thread(), block.index().x * 32, block.index().y * 32);
    for row in (0..4).map(|step| thread.y + 8 * step) {
        if let Some(&value) = from.get((x + thread.x, y + row)) {
            tile[row][thread.x].set(value);
        }
    }
    block.sync();
    for row in (0..4).map(|step| thread.y + 8 * step) {
        if let Some(out) = to.get((y + thread.x, x + row)) {
            out.set(tile[thread.x][row].get());
        }
    }
}

#[test]
fn copies_through_a_shared_tile_stop_at_the_views_edges() -> Result<()> {
    let gpu = device();
    let from = gpu.upload(&Vec::from_iter(0..(PITCH * ROWS) as u32))?;
    for (width, height) in [(1, 1), (8, 9), (32, 32), (33, 57), (40, 69)] {
        let mut to = gpu.filled(ROWS * PITCH, MISSING)?;
        transpose(
            &gpu,
            &from.shaped((PITCH, ROWS))?.window((0, 0), (width, height))?,
            &mut to.shaped_mut((ROWS, PITCH))?.window((0, 0), (height, width))?,
        )?;
        let expected = (0..ROWS * PITCH)
            .map(|at| (at / ROWS, at % ROWS))
            .map(|(x, y)| if x < width && y < height { (y * PITCH + x) as u32 } else { MISSING });
        assert_eq!(to.to_vec()?, Vec::from_iter(expected), "{width} by {height}");
    }
    Ok(())
}
