//! Views with strides, in kernels, copies and fills.

use fastrand::Rng;
use warpfit::prelude::*;
use warpfit::{Error, Result};
use warpfit_tests::{device, panic_of};

/// A view of `shape` that lies in a buffer of its own in a random way, and where each of its elements is.
struct Scattered {
    shape: [usize; 6],
    /// The buffer's shape, whose axis `order[n]` is the view's axis `n`.
    whole: [usize; 6],
    order: [usize; 6],
    /// The start and the step along each of the view's axes. A step of zero repeats an element.
    slices: [(usize, usize); 6],
}

impl Scattered {
    fn random(rng: &mut Rng, shape: [usize; 6], may_repeat: bool) -> Self {
        let (mut order, mut whole) = ([0, 1, 2, 3, 4, 5], [1; 6]);
        let kept = rng.usize(..7);
        rng.shuffle(&mut order[kept..]);
        let slices = shape.map(|len| match rng.u8(..10) {
            _ if len == 1 => (0, 1),
            0 if may_repeat => (0, 0),
            1 => (rng.usize(..3), 2),
            2 => (16 * (len / 16).min(1), 1),
            _ => (0, 1),
        });
        for (axis, (start, step)) in slices.into_iter().enumerate() {
            whole[order[axis]] = start + (shape[axis] * step).max(1);
        }
        Self { shape, whole, order, slices }
    }

    fn len(&self) -> usize {
        self.whole.iter().product()
    }

    fn view<'a, T: Copy>(&self, buffer: &'a mut Buffer<T>) -> Result<ViewMut<'a, T, 6>> {
        let whole = buffer.shaped_mut(self.whole)?.permute(self.order)?;
        (0..6).try_fold(whole, |view, axis| {
            view.slice_along(axis, self.slices[axis].0.., self.slices[axis].1.max(1))
        })
    }

    fn places(&self) -> Vec<usize> {
        let place = |mut number: usize| {
            let along = |axis: usize| {
                let (at, (start, step)) = (number % self.shape[axis], self.slices[axis]);
                number /= self.shape[axis];
                (start + at * step) * self.whole[..self.order[axis]].iter().product::<usize>()
            };
            (0..6).map(along).sum()
        };
        (0..self.shape.iter().product()).map(place).collect()
    }
}

fn shapes(gpu: &Device) -> impl Iterator<Item = (Rng, [usize; 6])> {
    (0..if gpu.is_gpu() { 400 } else { 60 }).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut shape = [(); 6].map(|()| [1, 1, 1, 2, 2, 3][rng.usize(..6)]);
        shape[0] = [1, 3, 8, 16, 19, 32, 48][rng.usize(..7)];
        (rng, shape)
    })
}

fn numbers<T: TryFrom<usize> + Default>(len: usize, limit: usize) -> Vec<T> {
    (0..len).map(|at| T::try_from(at * 7 % limit).unwrap_or_default()).collect()
}

#[gpu_kernel]
fn mix(a: &u8, b: &u16, sum: &mut u32) {
    *sum += u32::from(*a) * 70_000 + u32::from(*b);
}

#[gpu_kernel]
fn mix_and_count(#[index] i: usize, factor: &[u32], a: &u8, b: &u16, sum: &mut u32) {
    *sum += u32::from(*a) * 70_000 + u32::from(*b) + i as u32 * factor[0];
}

#[gpu_kernel]
fn mix_by_index(#[index] i: usize, a: &u8, b: &u16, sum: &mut u32) {
    *sum += u32::from(*a) * 70_000 + u32::from(*b) + i as u32 * 3;
}

#[gpu_kernel]
fn mix_in_a_loop(a: &u8, b: &u16, sum: &mut u32) {
    *sum += u32::from(*b) + (0..*a).fold(0, |sum, _| core::hint::black_box(sum) + 70_000);
}

#[test]
fn each_item_gets_its_own_elements_whatever_their_strides() -> Result<()> {
    let gpu = device();
    let factor = gpu.upload(&[5])?;
    for (case, (mut rng, shape)) in shapes(&gpu).enumerate() {
        let [of_a, of_b, of_sum] =
            [true, true, false].map(|may_repeat| Scattered::random(&mut rng, shape, may_repeat));
        let (a, b, mut sums) =
            (numbers(of_a.len(), 251), numbers(of_b.len(), 65_521), numbers(of_sum.len(), 1000));
        let (mut on_a, mut on_b, mut on_sums) =
            (gpu.upload(&a)?, gpu.upload(&b)?, gpu.upload(&sums)?);
        let (on_a, on_b, mut found) =
            (of_a.view(&mut on_a)?, of_b.view(&mut on_b)?, of_sum.view(&mut on_sums)?);
        let (on_a, on_b) = (on_a.view().broadcast(shape)?, on_b.view().broadcast(shape)?);
        // The second launch takes the short way.
        for _ in 0..2 {
            match case % 4 {
                0 => mix(&gpu, &on_a, &on_b, &mut found)?,
                1 => mix_and_count(&gpu, &factor, &on_a, &on_b, &mut found)?,
                2 => mix_by_index(&gpu, &on_a, &on_b, &mut found)?,
                _ => mix_in_a_loop(&gpu, &on_a, &on_b, &mut found)?,
            }
        }
        let places = of_a.places().into_iter().zip(of_b.places()).zip(of_sum.places());
        for (i, ((in_a, in_b), in_sums)) in places.enumerate() {
            sums[in_sums] += 2
                * (u32::from(a[in_a]) * 70_000
                    + u32::from(b[in_b])
                    + i as u32 * [0, 5, 3, 0][case % 4]);
        }
        assert_eq!(on_sums.to_vec()?, sums, "case {case}, of {shape:?}");
    }
    Ok(())
}

fn check_transfers<T: DeviceCopy + PartialEq + std::fmt::Debug>(
    make: impl Fn(usize) -> T,
) -> Result<()> {
    let gpu = device();
    for (case, (mut rng, shape)) in shapes(&gpu).enumerate().step_by(3) {
        let (of_from, of_to) =
            (Scattered::random(&mut rng, shape, true), Scattered::random(&mut rng, shape, false));
        let (from, mut to) =
            (Vec::from_iter((0..of_from.len()).map(&make)), vec![make(1); of_to.len()]);
        let (mut on_from, mut on_to) = (gpu.upload(&from)?, gpu.filled(to.len(), make(1))?);
        let source = of_from.view(&mut on_from)?;
        let source = source.view().broadcast(shape)?;
        let picked = Vec::from_iter(of_from.places().into_iter().map(|place| from[place]));
        assert_eq!(
            (source.to_vec()?, gpu.transfer(&source)?.to_vec()?),
            (picked.clone(), picked.clone())
        );
        let mut target = of_to.view(&mut on_to)?;
        match case % 4 {
            0 => gpu.copy(&source, &mut target)?,
            1 => target.copy_from(&picked)?,
            2 => gpu
                .record(|on| on.fill(&mut target, make(9)).and(on.copy(&source, &mut target)))?
                .launch(&gpu)?,
            _ => gpu.fill(&mut target, make(9))?,
        }
        for (place, picked) in of_to.places().into_iter().zip(picked) {
            to[place] = if case % 4 == 3 { make(9) } else { picked };
        }
        assert_eq!(on_to.to_vec()?, to, "case {case}, of {shape:?}");
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Padded {
    Small(u8),
    Large(u64),
}

#[test]
fn any_view_is_downloaded_uploaded_copied_and_filled_and_its_gaps_are_left_alone() -> Result<()> {
    check_transfers(|at| at as u8)?;
    check_transfers(|at| at as u16)?;
    check_transfers(|at| [at as u32, 2, 3])?;
    check_transfers(
        |at| if at % 2 == 1 { Padded::Small(at as u8) } else { Padded::Large(at as u64) },
    )
}

#[gpu_kernel]
fn number(#[index] (x, y): (usize, usize), from: &u32, to: &mut u32) {
    *to = from + (100 * x + 100_000 * y) as u32;
}

#[gpu_kernel(domain = (3, 2, 2))]
fn number_in_3d(#[index] (x, y, z): (usize, usize, usize), to: &mut usize) {
    *to = x + 10 * y + 100 * z;
}

#[gpu_kernel]
fn row_totals(#[row] row: &[u32], total: &mut u32) {
    *total = row.iter().sum();
}

#[test]
fn kernels_of_several_axes_and_of_rows_take_strided_elements_too() -> Result<()> {
    let gpu = device();
    for (width, height) in [(7, 5), (16, 3)] {
        let (from, mut to) =
            (gpu.upload(&Vec::from_iter(0..(width * height) as u32))?, gpu.zeros(width * height)?);
        let turned = from.shaped((height, width))?.permute([1, 0])?;
        number(&gpu, &turned, &mut to.shaped_mut((width, height))?)?;
        let expected = (0..width * height).map(|at| (at % width, at / width));
        assert_eq!(
            to.to_vec()?,
            Vec::from_iter(expected.map(|(x, y)| (x * height + y + 100 * x + 100_000 * y) as u32))
        );
    }
    let mut spaced = gpu.zeros(24)?;
    number_in_3d(&gpu, &mut spaced.view_mut().slice_along(0, 1.., 2)?)?;
    assert_eq!(
        spaced.to_vec()?,
        [0, 1, 2, 10, 11, 12, 100, 101, 102, 110, 111, 112].map(|n| [0, n]).concat()
    );
    let (table, mut totals) = (gpu.upload(&[1, 2, 3, 4, 5, 6])?, gpu.zeros(4)?);
    row_totals(&gpu, &table.shaped((3, 2))?, &mut totals.view_mut().slice_along(0, .., 3)?)?;
    assert_eq!(totals.to_vec()?, [6, 0, 0, 15]);
    Ok(())
}

#[gpu_kernel]
fn blur(#[index] place: (usize, usize), from: Slice2<u32>, to: &mut u32) {
    let around = from.window(place, (2, 2));
    *to = around[0][0] + 3 * around[1][1];
}

#[test]
fn a_large_kernel_of_two_axes_takes_its_items_in_packs() -> Result<()> {
    let (gpu, (width, height)) = (device(), (2051, 1024));
    let host = Vec::from_iter(0..((width + 1) * (height + 1)) as u32);
    let (from, mut to) = (gpu.upload(&host)?, gpu.zeros(width * height)?);
    let (from, mut view) = (from.shaped((width + 1, height + 1))?, to.shaped_mut((width, height))?);
    let is_checked = gpu.to_string().contains("checking");
    assert_eq!(
        gpu.explain(|on| blur(on, &from, &mut view))?.wide_items,
        (!is_checked).then_some(4)
    );
    if gpu.is_gpu() {
        blur(&gpu, &from, &mut view)?;
        let corners = (0..width * height).map(|at| at % width + at / width * (width + 1));
        assert!(to.to_vec()?.into_iter().eq(corners.map(|at| host[at] + 3 * host[at + width + 2])));
    }
    Ok(())
}

#[gpu_kernel]
fn halve(x: &u32, y: &mut u32) {
    *y = 100 / *x;
}

#[test]
fn axes_that_all_views_share_are_merged_and_rows_keep_their_packs() -> Result<()> {
    let gpu = Device::cpu()?;
    let (x, mut y) = (gpu.filled(64 * 6, 1)?, gpu.zeros(64 * 6)?);
    let (turned, mut also_turned) =
        (x.shaped((64, 6))?.permute([1, 0])?, y.shaped_mut((64, 6))?.permute([1, 0])?);
    let report = gpu.explain(|on| halve(on, &turned, &mut also_turned))?;
    assert!(report.wide_items == Some(4) && !report.ptx.contains("halve_strided"), "{report}");
    let (left, mut right) =
        (x.shaped((64, 6))?.split_along(0, 32)?.0, y.shaped_mut((64, 6))?.split_along(0, 32)?.1);
    let report = gpu.explain(|on| halve(on, &left, &mut right))?;
    assert!(report.wide_items == Some(4) && report.ptx.contains("halve_strided"), "{report}");
    Ok(())
}

#[test]
fn a_panic_in_a_strided_launch_comes_back() -> Result<()> {
    let gpu = device();
    let (x, mut y) = (gpu.upload(&[1, 9, 1, 9, 0, 9])?, gpu.zeros(3)?);
    let panic = panic_of(&gpu, halve(&gpu, &x.view().slice_along(0, .., 2)?, &mut y));
    assert_eq!(
        (panic.kernel, panic.thread, &*panic.message),
        ("halve", [2, 0, 0], "attempt to divide by zero")
    );
    Ok(())
}

#[test]
fn a_shape_that_cannot_be_is_refused_in_words() -> Result<()> {
    let gpu = device();
    let (x, mut y) = (gpu.filled(12, 1u32)?, gpu.zeros::<u32>(12)?);
    let (table, spaced) = (x.shaped((4, 3))?, x.view().slice_along(0, .., 2)?);
    let mismatch = halve(&gpu, &table, &mut y.shaped_mut((3, 4))?).unwrap_err();
    assert!(
        matches!(&mismatch, Error::ShapeMismatch { found, expected, .. } if *found == [3, 4] && *expected == [4, 3])
    );
    let mut rows = gpu.zeros(4)?;
    for (error, words) in [
        (Err(mismatch), "the shape of `x`, which is 4 x 3, and it has 3 x 4"),
        (halve(&gpu, &table, &mut y), "which is 4 x 3, and it has 12"),
        (gpu.copy(&table, &mut y), "the shape of `from`"),
        (
            row_totals(&gpu, &table.permute([1, 0])?, &mut rows),
            "`row` to be side by side along x, and it is 3 x 4 with strides of [4, 1]",
        ),
        (table.permute([1, 1]).map(drop), "each axis from 0 to 1 once"),
        (table.slice_along(2, .., 1).map(drop), "no axis 2"),
        (table.slice_along(1, ..4, 1).map(drop), "0..4 does not fit in axis 1 of 3"),
        (table.slice_along(1, .., 0).map(drop), "at least 1"),
        (table.permute([1, 0])?.shaped(12).map(drop), "evenly spaced"),
        (table.broadcast((4, 6)).map(drop), "4 x 3 cannot be broadcast to 4 x 6"),
        (table.broadcast((4, 3, 1 << 31, 1 << 31)).map(drop), "more than 2^63"),
        (spaced.cast::<u64>().map(drop), "side by side"),
        (x.view().strided((4, 3), (1, 5)).map(drop), "does not fit"),
        (x.view().strided((2, 2), (usize::MAX, 1)).map(drop), "does not fit"),
        (y.view_mut().strided((4, 3), (1, 3)).map(drop), "may overlap itself"),
    ] {
        let message = error.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(table.window((0, 1), (2, 2))?.shaped((1, 2, 1, 2))?.strides()[3], 4);
    Ok(())
}

#[gpu_kernel(domain = (1, 2))]
fn shift_runs(#[index] (_, y): (usize, usize), table: Scatter2<u32>) {
    table.set_run((0, y), table.get_run::<4>((4 + y, y), 99));
}

#[test]
fn a_run_is_read_from_scattered_memory() -> Result<()> {
    let gpu = device();
    let mut table = gpu.upload(&Vec::from_iter(0..16))?;
    shift_runs(&gpu, &mut table.shaped_mut((8, 2))?)?;
    assert_eq!(table.to_vec()?, [4, 5, 6, 7, 4, 5, 6, 7, 13, 14, 15, 99, 12, 13, 14, 15]);
    Ok(())
}

#[test]
fn an_array_keeps_its_shape_and_its_order() -> Result<()> {
    let gpu = device();
    let array = ndarray::Array::from_shape_fn((2, 3, 4), |(z, y, x)| (100 * z + 10 * y + x) as u32);
    let turned = array.view().permuted_axes([2, 0, 1]);
    assert_eq!(gpu.upload_array(&turned)?.shaped(turned.raw_dim())?.to_array()?, turned);
    let buffer = gpu.upload_array(&array)?;
    let view = buffer.shaped(array.raw_dim())?;
    assert_eq!(view.shape(), [4, 3, 2]);
    assert_eq!(view.slice_along(0, 1.., 2)?.to_array()?, array.slice(ndarray::s![.., .., 1..;2]));
    Ok(())
}
