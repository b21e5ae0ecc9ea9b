use crate::has_time;
use crate::matrix::{MARGINS, Matrix, Number};
use warpfit::prelude::*;
use warpfit::{Bf16, Error, F16};
use warpfit_kernels::{RowElement, row_norms, row_softmax};

fn match_the_reference<T: Number + RowElement>() {
    let (gpu, mut random) = (Device::best().unwrap(), fastrand::Rng::with_seed(2));
    let widths = [0, 1, 3, 8, 32, 77, 128, 129, 512, 1000, 4096, 4097, 8193, 17_000];
    let area = if has_time(&gpu) { 100_000 } else { 2000 };
    let sizes = widths.map(|width| (width, area / (width + 3) + 2));
    for (at, size) in sizes.into_iter().chain([(5, 0), (1, 1)]).enumerate() {
        let margin = MARGINS[at % 3];
        let from = Matrix::<T>::new(&gpu, size, margin, || random.f64() * 8.0 - 4.0);
        let (mut to, mut norms) =
            (Matrix::<T>::new(&gpu, size, margin, || 9.0), gpu.filled(size.1, T::of(9.0)).unwrap());
        row_norms(&gpu, &from.view(), &mut norms).unwrap();
        row_softmax(&gpu, &from.view(), &mut to.view_mut()).unwrap();
        let check = |found: f64, expected: f64| {
            // The smallest `F16`s have few digits.
            let allowed = T::TOLERANCE * (expected + 1e-4);
            assert!((found - expected).abs() <= allowed, "{found} is not {expected}, in {size:?}");
        };
        for ((row, shares), norm) in from.rows().iter().zip(to.rows()).zip(norms.to_vec().unwrap())
        {
            check(norm.value(), row.iter().map(|x| x * x).sum::<f64>().sqrt());
            let sum: f64 = row.iter().map(|x| x.exp()).sum();
            row.iter().zip(shares).for_each(|(x, share)| check(share, x.exp() / sum));
        }
    }
}

#[test]
fn rows_of_any_width_and_type_match_the_reference() {
    match_the_reference::<f32>();
    match_the_reference::<f64>();
    match_the_reference::<F16>();
    match_the_reference::<Bf16>();
}

#[test]
fn softmax_takes_huge_and_masked_elements() -> warpfit::Result<()> {
    let gpu = Device::best()?;
    for width in [3, 300, 9000] {
        let mut values = vec![f32::NEG_INFINITY; 3 * width];
        (values[0], values[width - 1]) = (1e30, 1e30);
        (values[2 * width], values[3 * width - 1]) = (1.0, f32::NAN);
        let (from, mut to) = (gpu.upload(&values)?, gpu.zeros(3 * width)?);
        row_softmax(&gpu, &from.shaped((width, 3))?, &mut to.shaped_mut((width, 3))?)?;
        let (to, mut expected) = (to.to_vec()?, vec![0.0; width]);
        (expected[0], expected[width - 1]) = (0.5, 0.5);
        assert_eq!(to[..width], expected);
        assert!(to[width..].iter().all(|share| share.is_nan()));
    }
    Ok(())
}

#[test]
fn wrong_shapes_are_refused() -> warpfit::Result<()> {
    let gpu = Device::best()?;
    let (from, mut to) = (gpu.zeros::<f32>(6)?, gpu.zeros(6)?);
    let from = from.shaped((3, 2))?;
    assert!(matches!(row_norms(&gpu, &from, &mut to), Err(Error::Requirement { .. })));
    let result = row_softmax(&gpu, &from, &mut to.shaped_mut((2, 3))?);
    assert!(matches!(result, Err(Error::Requirement { .. })));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn large_matrices_pass_32_bits() -> warpfit::Result<()> {
    let (gpu, len) = (Device::cuda(0)?, (1 << 32) + 1024);
    let (mut from, mut to) = (gpu.zeros::<F16>(len)?, gpu.zeros(len)?);
    from.slice_mut(len - 1..)?.copy_from(&[F16::of(50.0)])?;
    for width in [4, 1024] {
        let (size, last) = ((width, len / width), len / width - 1);
        row_norms(&gpu, &from.shaped(size)?, &mut to.slice_mut(..=last)?)?;
        assert_eq!(to.slice(last - 1..=last)?.to_vec()?, [0.0, 50.0].map(F16::of));
        row_softmax(&gpu, &from.shaped(size)?, &mut to.shaped_mut(size)?)?;
        assert_eq!(to.slice(len - 2..)?.to_vec()?, [0.0, 1.0].map(F16::of));
    }
    Ok(())
}
