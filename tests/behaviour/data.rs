//! Values, domains of several axes, and outputs beyond one element.

use warpfit::prelude::*;
use warpfit::{AsViewMut, Error};
use warpfit_tests::{device, panic_of};

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Padded<T> {
    flag: bool,
    value: T,
    pair: (u8, char),
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(align(64))]
struct Aligned(u8);

#[derive(Clone, Copy, DeviceCopy)]
struct Empty;

#[gpu_kernel]
#[allow(clippy::type_complexity)]
fn values(
    a: u8,
    _: Empty,
    b: Aligned,
    (c, d): (i16, bool),
    e: Option<u128>,
    table: [u16; 900],
    out: &mut Padded<f64>,
) {
    let total = u128::from(a)
        + u128::from(b.0)
        + c as u128
        + (e.unwrap_or(0) >> 100)
        + u128::from(table[usize::from(out.pair.0)]);
    *out = Padded { flag: d, value: total as f64, pair: (0, 'é') };
}

#[test]
fn values_of_every_size_and_alignment_arrive() {
    let gpu = device();
    let mut out = gpu.upload(&[Padded { flag: false, value: 0.0, pair: (200, ' ') }; 3]).unwrap();
    values(
        &gpu,
        1,
        Empty,
        Aligned(20),
        (300, true),
        Some(4000 << 100),
        std::array::from_fn(|at| at as u16 * 50),
        &mut out,
    )
    .unwrap();
    assert_eq!(out.to_vec().unwrap(), [Padded { flag: true, value: 14_321.0, pair: (0, 'é') }; 3]);
}

#[gpu_kernel]
fn label_2d(#[index] (x, y): (usize, usize), out: &mut usize) {
    *out = 1000 * y + x;
}

#[gpu_kernel(domain = (n, n + 1, n + 2))]
fn label_3d(n: usize, #[index] (x, y, z): (usize, usize, usize), out: &mut [usize; 3]) {
    *out = [x, y, z + n];
}

#[test]
fn a_window_is_written_and_the_rest_is_left() {
    let gpu = device();
    let mut image = gpu.filled(70 * 9, 7).unwrap();
    label_2d(&gpu, &mut image.shaped_mut((70, 9)).unwrap().window((2, 3), (67, 5)).unwrap())
        .unwrap();
    for (at, label) in image.to_vec().unwrap().into_iter().enumerate() {
        let (x, y) = (at % 70, at / 70);
        assert_eq!(
            label,
            if (2..69).contains(&x) && (3..8).contains(&y) { 1000 * (y - 3) + x - 2 } else { 7 }
        );
    }
    assert!(matches!(
        image.shaped((70, 9)).unwrap().window((4, 0), (67, 1)),
        Err(Error::BadView { .. })
    ));
    assert!(matches!(image.shaped((usize::MAX, 2)), Err(Error::BadView { .. })));
}

#[test]
fn a_domain_taller_than_a_grid_is_covered() {
    let (gpu, height) = (device(), 2 * 65_535 + 3);
    let mut labels = gpu.zeros(2 * height).unwrap();
    launch!(label_2d(&gpu, &mut labels.shaped_mut((2, height)).unwrap()), block = (2, 1)).unwrap();
    assert_eq!(
        labels.to_vec().unwrap(),
        Vec::from_iter((0..2 * height).map(|at| 1000 * (at / 2) + at % 2))
    );
}

#[test]
fn a_declared_domain_takes_a_plain_buffer() {
    let gpu = device();
    let mut out = gpu.zeros(5 * 6 * 7).unwrap();
    label_3d(&gpu, 5, &mut out).unwrap();
    assert_eq!(
        out.to_vec().unwrap(),
        Vec::from_iter((0..210).map(|at| [at % 5, at / 5 % 6, at / 30 + 5]))
    );
    assert!(matches!(
        label_3d(&gpu, 4, &mut out),
        Err(Error::LengthMismatch { expected: [120, 1, 1], .. })
    ));
    label_3d(&gpu, 0, &mut gpu.zeros(0).unwrap()).unwrap();
}

#[gpu_kernel(requires(a.width() == b.height()))]
fn multiply(#[index] (x, y): (usize, usize), a: Slice2<u32>, b: Slice2<u32>, c: &mut u32) {
    *c = a.row(y).iter().zip(b.column(x)).map(|(a, b)| a * b).sum();
}

#[gpu_kernel]
fn corner(#[index] i: usize, volume: Slice3<u32>, out: &mut u32) {
    *out = volume[(1, 1, i)]
        + volume.plane(i).window((1, 0), (1, 2))[1][0]
        + volume.get((2, 0, 0)).unwrap_or(&0);
}

#[test]
fn strided_views_are_read_by_row_column_and_plane() {
    let gpu = device();
    let (numbers, mut c) = (gpu.upload(&Vec::from_iter(0..12)).unwrap(), gpu.zeros(4).unwrap());
    let (a, b) = (
        numbers.shaped((4, 3)).unwrap().window((1, 0), (3, 2)).unwrap(),
        numbers.shaped((4, 3)).unwrap(),
    );
    multiply(&gpu, &a, &b, &mut c.shaped_mut((2, 2)).unwrap()).unwrap();
    assert_eq!(c.to_vec().unwrap(), [32, 38, 80, 98]);

    let volume = numbers.shaped((2, 2, 3)).unwrap();
    corner(&gpu, &volume, &mut c.slice_mut(..3).unwrap()).unwrap();
    assert_eq!(c.to_vec().unwrap()[..3], [6, 14, 22]);
    let panic = panic_of(&gpu, corner(&gpu, &volume, &mut c));
    assert_eq!((panic.out_of_bounds, &*panic.location.file), (Some((3, 3)), file!()));
}

#[gpu_kernel]
fn reverse_chunks(n: usize, #[chunk(len = n)] chunk: &mut [u32], len: &mut usize) {
    chunk.reverse();
    *len = chunk.len().min(n);
}

#[gpu_kernel]
fn running_rows(#[row] from: &[u32], #[row] to: &mut [u32]) {
    let mut total = 0;
    for (from, to) in from.iter().zip(to) {
        total += from;
        *to = total;
    }
}

#[test]
fn an_item_owns_a_chunk_or_a_row() {
    let gpu = device();
    let (mut numbers, mut lens) =
        (gpu.upload(&Vec::from_iter(0..8)).unwrap(), gpu.zeros(3).unwrap());
    reverse_chunks(&gpu, 3, &mut numbers, &mut lens).unwrap();
    assert_eq!(
        (numbers.to_vec().unwrap(), lens.to_vec().unwrap()),
        (vec![2, 1, 0, 5, 4, 3, 7, 6], vec![3, 3, 2])
    );
    assert!(matches!(reverse_chunks(&gpu, 0, &mut numbers, &mut lens), Err(Error::BadView { .. })));
    assert!(matches!(
        reverse_chunks(&gpu, 2, &mut numbers, &mut lens),
        Err(Error::LengthMismatch { .. })
    ));

    let mut sums = gpu.zeros(8).unwrap();
    let mut right = sums.shaped_mut((4, 2)).unwrap().window((1, 0), (3, 2)).unwrap();
    running_rows(&gpu, &numbers.shaped((4, 2)).unwrap(), &mut right.view_mut()).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [0, 2, 3, 3, 0, 4, 7, 14]);
}

#[gpu_kernel]
fn permute(value: &[u16; 3], place: &u32, out: Scatter<[u16; 3]>) {
    out[*place as usize].set(*value);
}

#[test]
fn scatter_writes_anywhere_in_bounds() {
    let gpu = device();
    let (values, mut out) = (gpu.upload(&[[1; 3], [2; 3], [3; 3]]).unwrap(), gpu.zeros(4).unwrap());
    permute(&gpu, &values, &gpu.upload(&[3, 0, 1]).unwrap(), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [[2; 3], [3; 3], [0; 3], [1; 3]]);
    assert_eq!(
        panic_of(&gpu, permute(&gpu, &values, &gpu.upload(&[3, 0, 4]).unwrap(), &mut out))
            .out_of_bounds,
        Some((4, 4))
    );
}

#[test]
fn a_cast_checks_length_and_alignment() {
    let numbers = device().upload(&[1u32, 0, 2, 0, 3]).unwrap();
    assert_eq!(numbers.slice(..4).unwrap().cast::<u64>().unwrap().to_vec().unwrap(), [1, 2]);
    assert!(
        numbers.view().cast::<u64>().is_err() && numbers.slice(1..).unwrap().cast::<u64>().is_err()
    );
    assert_eq!(numbers.view().window(0, 4).unwrap().cast::<[u32; 4]>().unwrap().len(), 1);
    let endless = numbers.slice(..0).unwrap().shaped((usize::MAX, 0)).unwrap();
    assert!(matches!(endless.cast::<u8>(), Err(warpfit::Error::BadView { .. })));
}

fn leading_zeros(x: u32) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    {
        let count;
        // SAFETY: it reads and writes registers only.
        unsafe { core::arch::asm!("clz.b32 {}, {};", out(reg32) count, in(reg32) x) };
        count
    }
    #[cfg(not(target_arch = "nvptx64"))]
    x.leading_zeros()
}

/// # Safety
///
/// Both buffers have `len` elements.
#[gpu_kernel(domain = len)]
unsafe fn raw_reverse(#[index] i: usize, len: usize, from: *const u32, to: *mut u32) {
    // SAFETY: both indices are below `len`, and no other item writes this one.
    unsafe { to.add(len - 1 - i).write(leading_zeros(from.add(i).read())) };
}

#[test]
fn an_unsafe_kernel_has_raw_pointers_and_inline_ptx() {
    let gpu = device();
    let mut to = gpu.zeros(3).unwrap();
    let from = gpu.upload(&[1, 256, 0]).unwrap();
    // SAFETY: both have three elements.
    unsafe { raw_reverse(&gpu, 3, &from, &mut to) }.unwrap();
    assert_eq!(to.to_vec().unwrap(), [32, 23, 31]);
}
