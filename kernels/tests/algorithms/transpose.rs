use crate::has_time;
use crate::matrix::{MARGINS, Matrix, Number};
use warpfit::prelude::*;
use warpfit::{Error, F16};
use warpfit_kernels::{TransposeElement, transpose};

fn matches_the_reference<T: Number + TransposeElement>() {
    let (gpu, mut random) = (Device::best().unwrap(), fastrand::Rng::with_seed(1));
    let most = if has_time(&gpu) { 700 } else { 100 };
    let mut sizes = vec![(0, 0), (0, 3), (3, 0), (1, 1), (1, 70), (70, 1), (128, 64)];
    sizes.extend((0..3).map(|_| (random.usize(..most), random.usize(..most))));
    for (width, height) in sizes {
        for margin in MARGINS {
            let from = Matrix::<T>::new(&gpu, (width, height), margin, || random.f64() * 256.0);
            let mut to = Matrix::<T>::new(&gpu, (height, width), margin, || 0.0);
            transpose(&gpu, &from.view(), &mut to.view_mut()).unwrap();
            let rows = from.rows();
            let columns: Vec<Vec<_>> =
                (0..width).map(|x| rows.iter().map(|row| row[x]).collect()).collect();
            assert!(to.rows() == columns, "{width} by {height}, margin {margin}");
        }
    }
}

#[test]
fn elements_of_each_size_are_transposed() {
    matches_the_reference::<u8>();
    matches_the_reference::<F16>();
    matches_the_reference::<f32>();
    matches_the_reference::<f64>();
}

#[test]
fn a_wrong_shape_is_refused() {
    let gpu = Device::best().unwrap();
    let (from, mut to) = (gpu.zeros::<i32>(6).unwrap(), gpu.zeros(6).unwrap());
    let result =
        transpose(&gpu, &from.shaped((3, 2)).unwrap(), &mut to.shaped_mut((3, 2)).unwrap());
    assert!(
        matches!(result, Err(Error::Requirement { kernel, .. }) if kernel.starts_with("transpose"))
    );
}

#[test]
#[ignore = "needs a GPU"]
fn large_matrices_pass_32_bits_and_the_grids_height() -> warpfit::Result<()> {
    let (gpu, width, height) = (Device::cuda(0)?, 1000, 4_400_000);
    let (mut from, mut to) = (gpu.zeros::<u8>(width * height)?, gpu.zeros(width * height)?);
    from.slice_mut(width * height - 2..)?.copy_from(&[1, 2])?;
    transpose(&gpu, &from.shaped((width, height))?, &mut to.shaped_mut((height, width))?)?;
    for (x, value) in [(width - 2, 1), (width - 1, 2)] {
        assert_eq!(to.slice((x + 1) * height - 2..(x + 1) * height)?.to_vec()?, [0, value]);
    }
    Ok(())
}
