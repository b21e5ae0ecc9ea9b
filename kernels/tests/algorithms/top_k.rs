use crate::has_time;
use crate::matrix::{Matrix, Number};
use crate::sequence::assert_refused;
use warpfit::{Bf16, Device, F16, Result};
use warpfit_kernels::{TopKElement, top_k};

/// Elements are whole numbers below `spread`, so a small one makes many ties.
fn check<T: Number + TopKElement>(
    gpu: &Device,
    (width, rows): (usize, usize),
    k: usize,
    spread: i32,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed((width + k) as u64);
    let x = Matrix::<T>::new(gpu, (width, rows), 1, || random.i32(-spread..=spread).into());
    let (mut values, mut indices) =
        (Matrix::new(gpu, (k, rows), 1, || 0.0), Matrix::<u32>::new(gpu, (k, rows), 1, || 0.0));
    top_k(gpu, &x.view(), &mut values.view_mut(), &mut indices.view_mut())?;
    for ((row, values), indices) in x.rows().iter().zip(values.rows()).zip(indices.rows()) {
        let mut order = Vec::from_iter(0..width);
        order.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
        let expected = order[..k].iter().map(|&at| (row[at], at as f64));
        assert!(values.into_iter().zip(indices).eq(expected), "{k} of {width}, within {spread}");
    }
    Ok(())
}

#[test]
fn it_matches_a_stable_sort() -> Result<()> {
    let gpu = Device::best()?;
    check::<f32>(&gpu, (8200, 2), 50, 1_000_000)?;
    check::<F16>(&gpu, (1, 1), 1, 5)?;
    check::<Bf16>(&gpu, (9000, 1), 600, 3)?;
    check::<i32>(&gpu, (70, 1), 70, i32::MAX)?;
    check::<u32>(&gpu, (100, 1), 7, 0)?;
    check::<u32>(&gpu, (5, 2), 0, 9)?;
    for (width, k) in
        [(8192, 1024), (128_256, 40), (1_000_003, 1024)].into_iter().filter(|_| has_time(&gpu))
    {
        check::<f32>(&gpu, (width, 3), k, 1 << 23)?;
        check::<Bf16>(&gpu, (width, 3), k, 1000)?;
        check::<u32>(&gpu, (width, 1), k, 1)?;
    }
    Ok(())
}

#[test]
fn floats_take_their_total_order() -> Result<()> {
    let gpu = Device::best()?;
    let x = gpu.upload(&[-0.0, f32::INFINITY, -f32::NAN, 0.0, f32::NAN, f32::NEG_INFINITY])?;
    let (mut values, mut indices) = (gpu.zeros(6)?, gpu.zeros(6)?);
    top_k(
        &gpu,
        &x.shaped((6, 1))?,
        &mut values.shaped_mut((6, 1))?,
        &mut indices.shaped_mut((6, 1))?,
    )?;
    assert_eq!(indices.to_vec()?, [4, 1, 3, 0, 5, 2]);
    Ok(())
}

#[test]
fn wrong_shapes_are_refused() -> Result<()> {
    let gpu = Device::best()?;
    for (x, shape, words) in [
        ((2, 1), (3, 1), "no wider than `x`"),
        ((2000, 1), (1025, 1), "1024"),
        ((2, 2), (1, 1), "a row for each"),
    ] {
        let (mut values, mut indices) = (gpu.zeros::<f32>(shape.0)?, gpu.zeros(shape.0)?);
        let result = top_k(
            &gpu,
            &gpu.zeros(x.0 * x.1)?.shaped(x)?,
            &mut values.shaped_mut(shape)?,
            &mut indices.shaped_mut(shape)?,
        );
        assert_refused(result, words);
    }
    Ok(())
}
