use crate::has_time;
use crate::matrix::{MARGINS, Matrix, Number};
use crate::sequence::assert_refused;
use warpfit::plan::GpuModel;
use warpfit::prelude::*;
use warpfit::{Bf16, Error, F16};
use warpfit_kernels::{Matmul, MatmulElement, matmul};

warpfit::instantiate!();

/// Small integers keep every sum exact, so the result has one right value.
fn check<T: Number + MatmulElement>(gpu: &Device, [m, n, k]: [usize; 3], margin: usize) {
    let mut random = fastrand::Rng::with_seed((m + n + k) as u64);
    let [a, b, mut c] = [(k, m), (n, k), (n, m)]
        .map(|size| Matrix::<T>::new(gpu, size, margin, || random.i8(-8..=8).into()));
    matmul(gpu, &a.view(), &b.view(), &mut c.view_mut()).unwrap();
    let b = b.rows();
    for (y, (row, found)) in a.rows().iter().zip(c.rows()).enumerate() {
        let mut sums = vec![0.0; n];
        for (factor, others) in row.iter().zip(&b) {
            sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += factor * other);
        }
        let expected: Vec<_> = sums.into_iter().map(|sum| T::of(sum).value()).collect();
        assert!(found == expected, "row {y} of {m} by {n} by {k}, margin {margin}");
    }
}

fn matches_the_reference<T: Number + MatmulElement>() {
    let (gpu, mut random) = (Device::best().unwrap(), fastrand::Rng::with_seed(3));
    for size in [[0, 2, 2], [2, 0, 2], [3, 5, 0], [1, 1, 1], [3, 8, 328], [33, 40, 72]] {
        check::<T>(&gpu, size, 0);
    }
    for margin in MARGINS {
        let most = if has_time(&gpu) { 300 } else { 50 };
        check::<T>(&gpu, [(); 3].map(|()| random.usize(1..most)), margin);
        if has_time(&gpu) {
            check::<T>(&gpu, [1300, 1544, 192 - margin], margin);
            check::<T>(&gpu, [2100, 2056, 328], margin);
        } else if gpu.is_gpu() && (margin == 1 || size_of::<T>() > 2) {
            // These get the large tiles, and no pipeline.
            check::<T>(&gpu, [1024, 1544, 80 - margin], margin);
        }
    }
}

#[test]
fn single_and_double_products_match_the_reference() {
    matches_the_reference::<f32>();
    matches_the_reference::<f64>();
}

#[test]
fn half_products_match_the_reference() {
    matches_the_reference::<F16>();
    matches_the_reference::<Bf16>();
}

/// The CPU has so few multiprocessors that these sizes get the large tiles.
#[test]
fn big_tiles_match_the_reference() {
    let gpu = Device::best().unwrap();
    check::<f32>(&gpu, [130, 261, 35], 1);
    check::<F16>(&gpu, [256, 256, 40], 8);
    check::<f32>(&gpu, [128, 256, 48], 0);
    check::<Bf16>(&gpu, [256, 256, 256], 8);
}

/// Each combination of transposed factors, with a bias, an epilogue, and one factor for the whole batch.
fn check_batch<T: Number + MatmulElement<Sum = f32>>(
    gpu: &Device,
    [m, n, k]: [usize; 3],
    forms: &[(bool, bool)],
) -> warpfit::Result<()> {
    const BATCH: usize = 2;
    let mut random = fastrand::Rng::with_seed((m + n + k) as u64);
    let [a, b, bias] = [m * k * BATCH, k * n, n]
        .map(|len| Vec::from_iter((0..len).map(|_| f64::from(random.i8(-4..=4)))));
    let upload = |x: &[f64]| gpu.upload(&Vec::from_iter(x.iter().copied().map(T::of)));
    let (on_gpu, mut c) =
        ([upload(&a)?, upload(&b)?, upload(&bias)?], gpu.zeros::<T>(m * n * BATCH)?);
    for &(is_a_turned, is_b_turned) in forms {
        let left = on_gpu[0].shaped(if is_a_turned { (m, k, BATCH) } else { (k, m, BATCH) })?;
        let right = on_gpu[1].shaped(if is_b_turned { (k, n) } else { (n, k) })?;
        let product = Matmul::new(&left, &right).bias(&on_gpu[2]);
        let product = if is_a_turned { product.transpose_a() } else { product };
        let product = if is_b_turned { product.transpose_b() } else { product };
        product.run(gpu, &mut c.shaped_mut((n, m, BATCH))?, placed)?;
        // A GPU's sizes are too large to check whole.
        for (at, found) in
            c.to_vec()?.into_iter().enumerate().step_by(if m > 1000 { 97 } else { 1 })
        {
            let (x, y, z) = (at % n, at / n % m, at / n / m);
            let of_a =
                |depth| a[z * m * k + if is_a_turned { depth * m + y } else { y * k + depth }];
            let of_b = |depth| b[if is_b_turned { x * k + depth } else { depth * n + x }];
            let sum = (0..k).map(|depth| of_a(depth) * of_b(depth)).sum::<f64>() + bias[x];
            let expected = T::of(placed(sum as f32, (x, y, z)).into()).value();
            assert_eq!(
                found.value(),
                expected,
                "({x}, {y}, {z}) of {m} by {n} by {k}, {is_a_turned} {is_b_turned}"
            );
        }
    }
    Ok(())
}

fn placed(sum: f32, (x, y, z): (usize, usize, usize)) -> f32 {
    sum.max(-9.0) + (x % 3 + y % 5 + z) as f32
}

const FORMS: [(bool, bool); 4] = [(false, false), (false, true), (true, false), (true, true)];

#[test]
fn batches_match_the_reference() -> warpfit::Result<()> {
    let gpu = Device::best()?;
    check_batch::<Bf16>(&gpu, [9, 35, 33], &FORMS)?;
    check_batch::<Bf16>(&gpu, [24, 40, 72], &FORMS)?;
    check_batch::<f32>(&gpu, [9, 35, 33], &FORMS)?;
    for size in [[1304, 1544, 200], [2056, 4104, 520], [1301, 1543, 77]]
        .into_iter()
        .filter(|_| has_time(&gpu))
    {
        check_batch::<Bf16>(&gpu, size, &FORMS)?;
        check_batch::<f32>(&gpu, size, &FORMS[1..3])?;
    }
    Ok(())
}

#[test]
fn the_checker_accepts_both_pipelines() -> warpfit::Result<()> {
    let cpu = Device::cpu_checked()?;
    check::<F16>(&cpu, [8, 8, 72], 8);
    check_batch::<Bf16>(&cpu, [136, 256, 8], &FORMS[3..])
}

#[test]
fn a_batch_whose_shapes_differ_is_refused() -> warpfit::Result<()> {
    let gpu = Device::best()?;
    let (x, mut c) = (gpu.zeros::<f32>(12)?, gpu.zeros(12)?);
    let (wide, planes, mut c) = (x.shaped((6, 2))?, x.shaped((3, 2, 2))?, c.shaped_mut((2, 2, 3))?);
    assert_refused(Matmul::new(&wide, &wide).run(&gpu, &mut c, placed), "`a` is 6 x 2 x 1");
    assert_refused(
        Matmul::new(&planes, &planes).transpose_b().run(&gpu, &mut c, placed),
        "one plane",
    );
    assert_refused(
        Matmul::new(&wide, &wide).transpose_b().bias(&x).run(&gpu, &mut c, placed),
        "`bias`",
    );
    Ok(())
}

#[test]
fn halves_need_no_tensor_cores() {
    check::<F16>(
        &Device::cpu_like(GpuModel::with_capability(75).unwrap()).unwrap(),
        [9, 35, 33],
        1,
    );
}

#[test]
fn wrong_shapes_are_refused() -> warpfit::Result<()> {
    let gpu = Device::best()?;
    let (x, mut c) = (gpu.zeros::<f32>(6)?, gpu.zeros(4)?);
    for (b, size) in [((3, 2), (2, 2)), ((2, 3), (4, 1))] {
        let result = matmul(&gpu, &x.shaped((3, 2))?, &x.shaped(b)?, &mut c.shaped_mut(size)?);
        assert!(matches!(result, Err(Error::Requirement { .. })));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn large_products_pass_32_bits() -> warpfit::Result<()> {
    let (gpu, side) = (Device::cuda(0)?, 65_600);
    let (a, mut c) = (gpu.filled(8 * side, F16::of(2.0))?, gpu.zeros(side * side)?);
    matmul(&gpu, &a.shaped((8, side))?, &a.shaped((side, 8))?, &mut c.shaped_mut((side, side))?)?;
    assert_eq!(c.slice(side * side - 2..)?.to_vec()?, [F16::of(32.0); 2]);
    Ok(())
}

fn check_strides<T: Number + MatmulElement<Sum = f32>>(
    gpu: &Device,
    side: usize,
) -> warpfit::Result<()> {
    let (mut random, shape) = (fastrand::Rng::with_seed(1), (side, side, 2));
    let numbers =
        gpu.upload(&Vec::from_iter((0..2 * side * side).map(|_| T::of(random.i8(-4..=4).into()))))?;
    let interleaved = numbers.shaped((side, 2, side))?.permute([0, 2, 1])?;
    let repeated = numbers.slice(..side)?.broadcast(shape)?;
    let (a, b) = (gpu.transfer(&interleaved)?, gpu.transfer(&repeated)?);
    let (mut found, mut expected) = (gpu.zeros::<T>(a.len())?, gpu.zeros::<T>(a.len())?);
    Matmul::new(&interleaved, &repeated).run(gpu, &mut found.shaped_mut(shape)?, placed)?;
    Matmul::new(&a.shaped(shape)?, &b.shaped(shape)?).run(
        gpu,
        &mut expected.shaped_mut(shape)?,
        placed,
    )?;
    assert!(
        found.to_vec()?.into_iter().map(T::value).eq(expected.to_vec()?.into_iter().map(T::value))
    );
    Ok(())
}

#[test]
fn factors_may_be_permuted_or_broadcast_along_all_but_x() -> warpfit::Result<()> {
    let gpu = Device::best()?;
    let side = if has_time(&gpu) { 1536 } else { 24 };
    check_strides::<Bf16>(&gpu, side).and(check_strides::<f32>(&gpu, side))
}
