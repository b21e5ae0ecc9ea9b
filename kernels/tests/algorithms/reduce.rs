use crate::has_time;
use crate::matrix::Number;
use crate::sequence::{
    Affine, Element, LARGE, affine, assert_refused, cases, for_each_element, then,
};
use warpfit::{Bf16, Device, F16, Result};
use warpfit_kernels::{Reducible, argmax, argmax_into, dot, max, min, sum, sum_into};

for_each_element!(matches_a_loop);
fn matches_a_loop<T: Element + Reducible>(gpu: &Device) -> Result<()> {
    for mut case in cases(gpu, &[0, 1, 70_001, 8195]) {
        let (x, y) = (case.draw(T::exact), case.draw(T::exact));
        let (on_gpu, ys) = (case.upload(gpu, &x)?, gpu.upload(&y)?);
        let xs = on_gpu.slice(case.offset..)?;
        let products = x.iter().zip(&y).map(|(x, y)| Element::times(*x, *y));
        let greatest = x.iter().copied().max_by(T::order);
        assert_eq!(sum(gpu, &xs)?, x.iter().copied().fold(T::zeroed(), Element::plus));
        assert_eq!(dot(gpu, &xs, &ys)?, products.fold(T::zeroed(), Element::plus));
        assert_eq!(min(gpu, &xs)?, x.iter().copied().min_by(T::order));
        assert_eq!(max(gpu, &xs)?, greatest);
        assert_eq!(argmax(gpu, &xs)?, x.iter().position(|x| Some(*x) == greatest));
    }
    Ok(())
}

#[test]
fn halves_are_summed_in_singles_and_rounded_once() -> Result<()> {
    fn check<T: Number + Reducible>(gpu: &Device) -> Result<()> {
        for mut case in cases(gpu, &[0, 1, 70_001, 8195]) {
            let x = case.draw(|rng| f64::from(rng.i8(-3..=3)) / 16.0);
            let on_gpu = case.upload(gpu, &Vec::from_iter(x.iter().copied().map(T::of)))?;
            let (xs, rounded) = (on_gpu.slice(case.offset..)?, |exact| T::of(exact).value());
            let greatest = x.iter().copied().reduce(f64::max);
            assert_eq!(sum(gpu, &xs)?.value(), rounded(x.iter().sum()));
            assert_eq!(dot(gpu, &xs, &xs)?.value(), rounded(x.iter().map(|x| x * x).sum()));
            assert_eq!(min(gpu, &xs)?.map(T::value), x.iter().copied().reduce(f64::min));
            assert_eq!(max(gpu, &xs)?.map(T::value), greatest);
            assert_eq!(argmax(gpu, &xs)?, x.iter().position(|x| Some(*x) == greatest));
        }
        Ok(())
    }
    check::<F16>(&Device::best()?).and(check::<Bf16>(&Device::best()?))
}

#[test]
fn extremes_pass_over_nan() -> Result<()> {
    let gpu = Device::best()?;
    let x = gpu.upload(&[f32::NAN, f32::NAN, f32::NEG_INFINITY, f32::NAN, 2.0])?;
    assert_eq!((min(&gpu, &x)?, max(&gpu, &x)?), (Some(f32::NEG_INFINITY), Some(2.0)));
    assert_eq!(argmax(&gpu, &x.slice(..4)?)?, Some(2));
    assert_eq!(argmax(&gpu, &x.slice(..2)?)?, Some(0));
    assert!(max(&gpu, &x.slice(..2)?)?.is_some_and(f32::is_nan));
    assert_eq!(argmax(&gpu, &gpu.filled(70_000, i32::MIN)?)?, Some(0));
    Ok(())
}

#[test]
fn a_float_sum_has_the_same_bits_wherever_it_lies() -> Result<()> {
    let (gpu, mut rng) = (Device::best()?, fastrand::Rng::with_seed(2));
    let len = if has_time(&gpu) { 5_000_000 } else { 70_000 };
    let x: Vec<_> = (0..len).map(|_| rng.f32()).collect();
    let first = sum(&gpu, &gpu.upload(&x)?)?;
    let exact: f64 = x.iter().copied().map(f64::from).sum();
    assert!((f64::from(first) / exact - 1.0).abs() < 1e-6);
    for offset in 0..3 {
        let moved = gpu.upload(&[&vec![9.0; offset], &x[..]].concat())?;
        assert_eq!(sum(&gpu, &moved.slice(offset..)?)?.to_bits(), first.to_bits());
    }
    Ok(())
}

#[test]
fn wrong_shapes_are_refused() -> Result<()> {
    let gpu = Device::best()?;
    let x = gpu.zeros::<u32>(5)?;
    assert_refused(dot(&gpu, &x, &x.slice(1..)?), "x.len() == y.len()");
    assert_refused(sum_into(&gpu, &x, &mut gpu.zeros(2)?), "`result`");
    assert_refused(argmax_into(&gpu, &x.slice(..0)?, &mut gpu.zeros(1)?), "is_empty");
    Ok(())
}

warpfit_kernels::define_reduce!(fn compose(Affine), identity = [1, 0], combine = then);

#[test]
fn a_users_operation_keeps_its_order() -> Result<()> {
    let gpu = Device::best()?;
    for mut case in cases(&gpu, &[0, 1, 70_001, 8195]) {
        let maps = case.draw(affine);
        let found = compose(&gpu, &case.upload(&gpu, &maps)?.slice(case.offset..)?)?;
        assert_eq!(found, maps.into_iter().fold([1, 0], then));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn large_reductions() -> Result<()> {
    let gpu = Device::cuda(0)?;
    let mut x = gpu.filled(LARGE, 3u32)?;
    x.slice_mut(LARGE - 2..)?.copy_from(&[8, 1])?;
    assert_eq!(sum(&gpu, &x)?, (3 * LARGE + 3) as u32);
    assert_eq!(dot(&gpu, &x, &x)?, (9 * LARGE + 47) as u32);
    assert_eq!((min(&gpu, &x)?, argmax(&gpu, &x)?), (Some(1), Some(LARGE - 2)));
    Ok(())
}
