use crate::has_time;
use crate::sequence::{Affine, Element, LARGE, affine, assert_refused, assert_same};
use crate::sequence::{cases, for_each_element, then};
use warpfit::Result;
use warpfit::prelude::*;
use warpfit_kernels::{Scannable, define_scan, exclusive_scan, inclusive_scan};

/// `identity`, and then each inclusive result.
fn prefixes<T: Copy>(x: &[T], identity: T, combine: fn(T, T) -> T) -> Vec<T> {
    let mut all = vec![identity];
    x.iter().for_each(|x| all.push(combine(all[all.len() - 1], *x)));
    all
}

for_each_element!(matches_a_loop);
fn matches_a_loop<T: Element + Scannable>(gpu: &Device) -> Result<()> {
    for mut case in cases(gpu, &[0, 1, 17_001, 8193]) {
        let x = case.draw(T::exact);
        let expected = prefixes(&x, T::zeroed(), Element::plus);
        let (on_gpu, mut sums) = (case.upload(gpu, &x)?, case.upload(gpu, &x)?);
        let (x, mut sums) = (on_gpu.slice(case.offset..)?, sums.slice_mut(case.offset..)?);
        inclusive_scan(gpu, &x, &mut sums)?;
        assert_same(&sums.to_vec()?, &expected[1..]);
        exclusive_scan(gpu, &x, &mut sums)?;
        assert_same(&sums.to_vec()?, &expected[..case.len]);
    }
    Ok(())
}

#[test]
fn a_float_scan_has_the_same_bits_on_every_run() -> Result<()> {
    let (gpu, mut rng) = (Device::best()?, fastrand::Rng::with_seed(3));
    let len = if has_time(&gpu) { 20_000_000 } else { 30_000 };
    let x = gpu.upload(&(0..len).map(|_| rng.f32()).collect::<Vec<_>>())?;
    let run = || {
        let mut sums = gpu.zeros(len)?;
        inclusive_scan(&gpu, &x, &mut sums)?;
        sums.to_vec()
    };
    let first = run()?;
    for _ in 0..2 {
        assert_same(&run()?, &first);
    }
    Ok(())
}

#[test]
fn wrong_shapes_are_refused() -> Result<()> {
    let gpu = Device::best()?;
    let (x, mut sums) = (gpu.zeros::<u32>(0)?, gpu.zeros(4)?);
    assert_refused(inclusive_scan(&gpu, &x, &mut sums), "sums.len() == x.len()");
    Ok(())
}

define_scan!(fn compose(Affine), kind = Inclusive, identity = [1, 0], combine = then);

#[test]
fn a_users_operation_keeps_its_order() -> Result<()> {
    let gpu = Device::best()?;
    // The longest has more tiles than one node of the tree holds.
    for mut case in cases(&gpu, &[0, 1, 140_001, 4097]) {
        let (maps, mut found) = (case.draw(affine), gpu.zeros(case.len)?);
        compose(&gpu, &case.upload(&gpu, &maps)?.slice(case.offset..)?, &mut found)?;
        assert!(found.to_vec()? == prefixes(&maps, [1, 0], then)[1..], "{} maps", case.len);
    }
    Ok(())
}

define_scan!(
    fn last_colour([u8; 3]),
    kind = Exclusive,
    identity = [0; 3],
    combine = |earlier, later: [u8; 3]| if later[0] == 0 { earlier } else { later },
);

#[test]
fn a_users_type_may_be_no_whole_number_of_words() -> Result<()> {
    let gpu = Device::best()?;
    let (mut x, mut found) = (vec![[0; 3]; 9000], gpu.zeros(9000)?);
    x[5] = [1, 2, 3];
    last_colour(&gpu, &gpu.upload(&x)?, &mut found)?;
    assert!(found.to_vec()? == [vec![[0; 3]; 6], vec![[1, 2, 3]; 8994]].concat());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn large_scan() -> Result<()> {
    #[gpu_kernel]
    fn check(#[index] i: usize, sum: &u32) {
        assert!(*sum == (3 * i) as u32);
    }

    let gpu = Device::cuda(0)?;
    let mut sums = gpu.zeros(LARGE)?;
    exclusive_scan(&gpu, &gpu.filled(LARGE, 3u32)?, &mut sums)?;
    check(&gpu, &sums)?;
    gpu.sync()
}
