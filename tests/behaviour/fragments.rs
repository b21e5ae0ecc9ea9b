//! What a warp does with sums beside adding to them, and factors that are not halves.

use warpfit::mma::{IntSums, Left, Octet, Packet, Right, Rows, Sums};
use warpfit::prelude::*;
use warpfit::{Bf16, F8E4M3, F8E5M2, Pod, Result, Slot};
use warpfit_tests::{device, random_integers};

/// Copies two tiles of 16 rows into shared memory, and gives the piece at `(x, y)` of either.
fn staged<'a, P: Pod>(
    block: ThreadBlock,
    from: &[P],
    near: Shared<'a, [P; 64]>,
) -> impl Fn(usize, (usize, usize)) -> &'a Slot<P> {
    for at in [block.rank(), block.rank() + 32] {
        near[at].set(from[at]);
    }
    block.sync();
    move |tile, (x, y)| &near[32 * tile + 2 * y + x]
}

fn write(block: ThreadBlock, sums: Sums, to: Scatter2<f32>) {
    sums.pairs(block.warp()).into_iter().for_each(|(place, pair)| to.set_run(place, pair));
}

#[gpu_kernel(targets(sm_80), block = 32, domain = 32)]
fn chained(
    block: ThreadBlock,
    from: &[Octet<Bf16>],
    to: Scatter3<f32>,
    #[shared] near: Shared<[Octet<Bf16>; 64]>,
) {
    let (warp, piece, mut sums) = (block.warp(), staged(block, from, near), [Sums::default(); 2]);
    let right = Right::load_transposed(warp, |place| piece(1, place));
    sums[0].add_product(warp, Left::load_transposed(warp, |place| piece(0, place)), right);
    let left = sums[0].to_left();
    sums[1].add_product(warp, left, right);
    let placed = sums[0].map(warp, |(x, y), sum| sum + (100 * x + 10_000 * y) as f32);
    let lowered = sums[0].zip_rows(Rows::max_of(warp, &[sums[0]]), |sum, greatest| sum - greatest);
    for (plane, sums) in [sums[0], sums[1], placed, lowered].into_iter().enumerate() {
        write(block, sums, to.plane(plane));
    }
    Rows::sum_of(warp, &sums).each(warp, |row, sum| to[(row, 0, 4)].set(sum));
}

/// The product of `a` and the transpose of `b`, which both have 16 rows.
fn times(a: &[f32], b: &[f32]) -> Vec<f32> {
    let depth = a.len() / 16;
    (0..256)
        .map(|at| (0..depth).map(|k| a[at / 16 * depth + k] * b[at % 16 * depth + k]).sum())
        .collect()
}

fn small_integers(len: usize) -> Vec<f32> {
    random_integers(5, len, 7).into_iter().map(|x| x as f32 - 3.0).collect()
}

#[test]
fn sums_are_mapped_reduced_and_multiplied_again() -> Result<()> {
    let (gpu, values) = (device(), small_integers(512));
    let (from, mut to) = (
        gpu.upload(&Vec::from_iter(values.iter().copied().map(Bf16::from_f32)))?,
        gpu.zeros(5 * 256)?,
    );
    chained(&gpu, &from.view().cast()?, &mut to.shaped_mut((16, 16, 5))?)?;

    let first =
        times(&Vec::from_iter((0..256).map(|at| values[at % 16 * 16 + at / 16])), &values[256..]);
    let second = times(&first, &values[256..]);
    let row = |sums: &[f32], y: usize| sums[16 * y..][..16].to_vec();
    let placed = (0..256).map(|at| first[at] + (at % 16 * 100 + at / 16 * 10_000) as f32).collect();
    let lowered = (0..256)
        .map(|at| first[at] - row(&first, at / 16).into_iter().fold(f32::MIN, f32::max))
        .collect();
    let totals = (0..16).map(|y| [row(&first, y), row(&second, y)].concat().iter().sum()).collect();
    assert_eq!(
        to.to_vec()?[..4 * 256 + 16],
        [first.clone(), second.clone(), placed, lowered, totals].concat()
    );
    Ok(())
}

#[gpu_kernel(targets(sm_89), block = 32, domain = 32)]
fn of_other_types(
    block: ThreadBlock,
    singles: &[Packet<f32, 4>],
    e4m3: &[Packet<F8E4M3, 16>],
    e5m2: &[Packet<F8E5M2, 16>],
    bytes: &[Packet<i8, 16>],
    to: Scatter3<f32>,
    #[shared] near_singles: Shared<[Packet<f32, 4>; 64]>,
    #[shared] near_e4m3: Shared<[Packet<F8E4M3, 16>; 64]>,
    #[shared] near_e5m2: Shared<[Packet<F8E5M2, 16>; 64]>,
    #[shared] near_bytes: Shared<[Packet<i8, 16>; 64]>,
) {
    let warp = block.warp();
    macro_rules! product {
        ($sums:ident of $element:ty, $from:ident, $near:ident) => {{
            let (piece, mut sums) = (staged(block, $from, $near), $sums::default());
            let left =
                Left::<$element>::load_packet(warp, piece(0, (warp.lane() / 16, warp.lane() % 16)));
            sums.add_product(warp, left, Right::load_transposed(warp, |place| piece(1, place)));
            sums
        }};
    }
    write(block, product!(Sums of f32, singles, near_singles), to.plane(0));
    write(block, product!(Sums of F8E4M3, e4m3, near_e4m3), to.plane(1));
    write(block, product!(Sums of F8E5M2, e5m2, near_e5m2), to.plane(2));
    for (place, pair) in product!(IntSums of i8, bytes, near_bytes).pairs(warp) {
        to.plane(3).set_run(place, pair.map(|sum| sum as f32));
    }
}

#[test]
fn tf32_eight_bit_floats_and_bytes_are_multiplied() -> Result<()> {
    fn upload<T: Pod>(
        gpu: &Device,
        values: &[f32],
        convert: impl Fn(f32) -> T,
    ) -> Result<Buffer<T>> {
        gpu.upload(&Vec::from_iter(values.iter().copied().map(convert)))
    }
    let (gpu, values) = (device(), small_integers(1024));
    // Rounding to TF32 gives the integers back, and cutting the bits off would not.
    let singles = upload(&gpu, &values[..256], |x| x * 0.9999)?;
    let (e4m3, e5m2) =
        (upload(&gpu, &values, F8E4M3::from_f32)?, upload(&gpu, &values, F8E5M2::from_f32)?);
    let (bytes, mut to) = (upload(&gpu, &values, |x| (x * 40.0) as i8)?, gpu.zeros(4 * 256)?);
    let (singles, e4m3, e5m2) = (singles.view().cast()?, e4m3.view().cast()?, e5m2.view().cast()?);
    of_other_types(
        &gpu,
        &singles,
        &e4m3,
        &e5m2,
        &bytes.view().cast()?,
        &mut to.shaped_mut((16, 16, 4))?,
    )?;
    let deep = times(&values[..512], &values[512..]);
    let of_bytes = deep.iter().map(|sum| sum * 1600.0).collect();
    assert_eq!(
        to.to_vec()?,
        [times(&values[..128], &values[128..256]), deep.clone(), deep, of_bytes].concat()
    );
    Ok(())
}
