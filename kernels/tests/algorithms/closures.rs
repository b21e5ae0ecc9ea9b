//! The algorithms that take closures and users' own types.

use crate::sequence::{affine, assert_refused, cases, then};
use fastrand::Rng;
use warpfit::Result;
use warpfit::prelude::*;
use warpfit_kernels::{
    filter, map, map_reduce, map_reduce_into, reduce, scan, sort_by_key, zip_map,
};

const LENS: [usize; 6] = [0, 1, 130, 8192, 20_001, 70_000];

/// It has padding, and bytes that are not valid for it. Joining two does not commute.
#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
enum Run {
    Empty,
    Of { first: u8, len: u64, last: char },
}

impl Run {
    fn draw(rng: &mut Rng) -> Self {
        if rng.bool() {
            Self::Empty
        } else {
            Self::Of { first: rng.u8(..), len: 1, last: rng.alphabetic() }
        }
    }

    fn joined(self, other: Self) -> Self {
        match (self, other) {
            (Self::Of { first, len, .. }, Self::Of { len: more, last, .. }) => {
                Self::Of { first, len: len + more, last }
            }
            (Self::Empty, only) | (only, Self::Empty) => only,
        }
    }

    fn first(&self) -> u32 {
        if let Self::Of { first, .. } = *self { first.into() } else { 0 }
    }
}

#[test]
fn maps_capture_and_change_the_type() -> Result<()> {
    let (gpu, step) = (Device::best()?, 3);
    let (x, mut wide, mut runs) =
        (gpu.upload(&[1u8, 2])?, gpu.zeros(2)?, gpu.upload(&[Run::Empty; 2])?);
    map(&gpu, &x, &mut wide, gpu_fn!(|x| u64::from(x) << step))?;
    zip_map(&gpu, &x, &wide, &mut runs, gpu_fn!(|first, len| Run::Of { first, len, last: 'z' }))?;
    assert_eq!(runs.to_vec()?[1], Run::Of { first: 2, len: 16, last: 'z' });
    Ok(())
}

#[test]
fn reductions_and_scans_keep_the_order_of_any_plain_type() -> Result<()> {
    let gpu = Device::best()?;
    for mut case in cases(&gpu, &LENS) {
        let runs = case.draw(Run::draw);
        let padded = gpu.upload(&[&vec![Run::Empty; case.offset], &runs[..]].concat())?;
        let (x, mut results) = (padded.slice(case.offset..)?, gpu.upload(&runs)?);
        let totals = runs.iter().scan(Run::Empty, |total, run| {
            *total = total.joined(*run);
            Some(*total)
        });
        let totals = Vec::from_iter(totals);
        scan(&gpu, &x, &mut results, Run::Empty, Run::joined)?;
        assert!(results.to_vec()? == totals, "{}", case.len);
        assert_eq!(
            reduce(&gpu, &x, Run::Empty, Run::joined)?,
            *totals.last().unwrap_or(&Run::Empty)
        );
    }
    Ok(())
}

#[test]
fn a_map_feeds_its_reduction_and_can_be_recorded() -> Result<()> {
    let (gpu, mask) = (Device::best()?, 0x55);
    let lift = gpu_fn!(|word: u32| [word | 1, word ^ mask]);
    for mut case in cases(&gpu, &LENS) {
        let words = case.draw(|rng| affine(rng)[1]);
        let (x, mut total) = (case.upload(&gpu, &words)?, gpu.zeros(1)?);
        let x = x.slice(case.offset..)?;
        gpu.record(|on| map_reduce_into(on, &x, lift, [1, 0], then, &mut total))?.launch(&gpu)?;
        assert_eq!(total.to_vec()?, [words.into_iter().map(lift).fold([1, 0], then)]);
    }
    Ok(())
}

#[test]
fn a_filter_keeps_the_order_and_leaves_the_rest() -> Result<()> {
    let (gpu, limit) = (Device::best()?, 100);
    for mut case in cases(&gpu, &LENS) {
        let (runs, words) = (case.draw(Run::draw), case.draw(|rng| rng.u32(..200)));
        let mut kept = gpu.upload(&runs)?;
        let count =
            filter(&gpu, &gpu.upload(&runs)?, gpu_fn!(|run| run.first() > limit), &mut kept)?;
        let expected = runs.iter().filter(|run| run.first() > limit).chain(&runs[count..]);
        assert!(kept.to_vec()?.iter().eq(expected), "{}", case.len);

        let (x, mut kept) = (case.upload(&gpu, &words)?, gpu.zeros(case.len)?);
        let count =
            filter(&gpu, &x.slice(case.offset..)?, gpu_fn!(|word| *word < limit), &mut kept)?;
        assert!(kept.to_vec()?[..count].iter().eq(words.iter().filter(|word| **word < limit)));
    }
    Ok(())
}

#[test]
fn a_sort_by_key_is_stable() -> Result<()> {
    let gpu = Device::best()?;
    for mut case in cases(&gpu, &[0, 1, 3000, 9000]) {
        let mut runs = case.draw(Run::draw);
        let mut x = gpu.upload(&runs)?;
        sort_by_key(&gpu, &mut x, Run::first)?;
        runs.sort_by_key(Run::first);
        assert!(x.to_vec()? == runs, "{}", case.len);
    }
    Ok(())
}

#[test]
fn a_closure_that_panics_on_purpose_gives_an_error_and_no_invalid_value() -> Result<()> {
    let gpu = Device::best()?;
    let picky = gpu_fn!(|earlier: Option<bool>, later: Option<bool>| {
        assert!(later != Some(false), "picky");
        earlier.or(later)
    });
    let values = Vec::from_iter((0..30_000).map(|i| Some(i % 9001 != 9000)));
    let (x, mut results) = (gpu.upload_composite(&values)?, gpu.upload_composite(&values)?);
    assert_refused(map_reduce(&gpu, &x, std::convert::identity, None, picky), "picky");
    assert_refused(scan(&gpu, &x, &mut results, None, picky).and_then(|()| gpu.sync()), "picky");
    let mut bytes = gpu.zeros(values.len())?;
    map(
        &gpu,
        &results,
        &mut bytes,
        // SAFETY: the value is one byte, which is only looked at.
        gpu_fn!(|value| unsafe { std::mem::transmute::<Option<bool>, u8>(value) }),
    )?;
    assert!(bytes.to_vec()?.iter().all(|byte| *byte <= 2));
    Ok(())
}
