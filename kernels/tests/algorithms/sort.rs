use crate::sequence::{Element, LARGE, assert_refused, assert_same, cases, for_each_element};
use warpfit::Result;
use warpfit::prelude::*;
use warpfit_kernels::{Sortable, sort, sort_pairs};

for_each_element!(matches_the_standard_sort);
fn matches_the_standard_sort<T: Element + Sortable>(gpu: &Device) -> Result<()> {
    for mut case in cases(gpu, &[0, 777]) {
        let mut keys = case.draw(T::arbitrary);
        let mut on_gpu = case.upload(gpu, &keys)?;
        sort(gpu, &mut on_gpu.slice_mut(case.offset..)?)?;
        keys.sort_unstable_by(T::order);
        assert_same(&on_gpu.slice(case.offset..)?.to_vec()?, &keys);
    }
    Ok(())
}

/// Keys come from a small stock, so that many are equal.
fn check_pairs<K: Element + Sortable, V: Element + Sortable>(lens: &[usize]) -> Result<()> {
    let gpu = Device::best()?;
    for mut case in cases(&gpu, lens) {
        let stock: Vec<_> = (0..=case.len / 8).map(|_| K::arbitrary(&mut case.rng)).collect();
        let mut pairs = case.draw(|rng| (stock[rng.usize(..stock.len())], V::arbitrary(rng)));
        let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let (mut found_keys, mut found_values) = (case.upload(&gpu, &keys)?, gpu.upload(&values)?);
        sort_pairs(&gpu, &mut found_keys.slice_mut(case.offset..)?, &mut found_values)?;
        pairs.sort_by(|a, b| a.0.order(&b.0));
        let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        assert_same(&found_keys.slice(case.offset..)?.to_vec()?, &keys);
        assert_same(&found_values.to_vec()?, &values);
    }
    Ok(())
}

#[test]
fn narrow_pairs_are_stable() -> Result<()> {
    check_pairs::<f32, u32>(&[1, 12_500])?;
    check_pairs::<u32, f64>(&[300])
}

#[test]
fn pairs_are_sorted_with_too_little_memory_to_join_them() -> Result<()> {
    const LEN: u32 = 9000;
    let gpu = Device::best()?;
    let (mut keys, mut values) = (
        gpu.upload(&Vec::from_iter((0..LEN).map(|at| !at / 2)))?,
        gpu.upload(&Vec::from_iter(0..LEN))?,
    );
    gpu.set_memory_limit(Some(20 * u64::from(LEN)))?;
    sort_pairs(&gpu, &mut keys, &mut values)?;
    assert_same(&values.to_vec()?, &Vec::from_iter((0..LEN).rev().map(|at| at ^ 1)));
    Ok(())
}

#[test]
fn wide_pairs_are_stable() -> Result<()> {
    check_pairs::<i64, u64>(&[3100])?;
    check_pairs::<f64, i32>(&[])
}

#[test]
fn the_greatest_key_is_not_taken_for_padding() -> Result<()> {
    let gpu = Device::best()?;
    let mut keys = gpu.upload(&[i32::MAX, i32::MIN].repeat(4700))?;
    sort(&gpu, &mut keys)?;
    assert_same(&keys.to_vec()?, &[[i32::MIN; 4700], [i32::MAX; 4700]].concat());
    Ok(())
}

#[test]
fn wrong_shapes_are_refused() -> Result<()> {
    let gpu = Device::best()?;
    let (mut keys, mut values) = (gpu.zeros::<u32>(4)?, gpu.zeros::<f32>(3)?);
    assert_refused(sort_pairs(&gpu, &mut keys, &mut values), "sort_pairs");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn large_sort() -> Result<()> {
    /// Every `u32` once, and then zeros.
    #[gpu_kernel]
    fn shuffle(#[index] i: usize, key: &mut u32) {
        *key = u32::try_from(i).map_or(0, |i| i.wrapping_mul(0x9e37_79b9));
    }

    #[gpu_kernel]
    fn check(#[index] i: usize, key: &u32) {
        assert!(*key as usize == i.saturating_sub(LARGE - (1 << 32)));
    }

    let gpu = Device::cuda(0)?;
    let mut keys = gpu.allocate(LARGE)?;
    shuffle(&gpu, &mut keys)?;
    sort(&gpu, &mut keys)?;
    check(&gpu, &keys)?;
    gpu.sync()
}
