//! Tables in constant memory, and clocks.

use warpfit::clock;
use warpfit::prelude::*;
use warpfit_tests::device;

#[derive(Clone, Copy, DeviceCopy)]
struct Curve {
    offset: i8,
    steps: [i16; 3000],
}

#[inline(never)]
fn apart(table: &[u8; 7], at: usize) -> i32 {
    table.iter().skip(at % 7).map(|&byte| i32::from(byte)).sum()
}

#[gpu_kernel(requires(bytes[0] > 0))]
fn look_up(#[constant] bytes: &[u8; 7], at: &u32, #[constant] curve: &Curve, out: &mut i32) {
    *out =
        i32::from(curve.offset) + i32::from(curve.steps[*at as usize]) + apart(bytes, *at as usize);
}

#[test]
fn each_launch_and_each_graph_has_the_table_that_it_was_given() -> warpfit::Result<()> {
    let (gpu, bytes) = (device(), [1, 2, 3, 4, 5, 6, 200]);
    let mut curve = Curve { offset: -3, steps: std::array::from_fn(|at| 1000 - at as i16) };
    let places = [0, 1500, 2999, 8];
    let expected = |curve: &Curve| {
        places.map(|at| {
            i32::from(curve.offset)
                + i32::from(curve.steps[at as usize])
                + apart(&bytes, at as usize)
        })
    };
    let (at, mut first, mut second) = (gpu.upload(&places)?, gpu.zeros(4)?, gpu.zeros(8)?);
    let graph =
        gpu.record(|on| (0..2).try_for_each(|_| look_up(on, &bytes, &at, &curve, &mut first)))?;
    let recorded = expected(&curve);
    curve.steps.reverse();
    let mut every_second = second.view_mut().slice_along(0, .., 2)?;
    look_up(&gpu.stream()?, &bytes, &at, &curve, &mut every_second)?;
    graph.launch(&gpu)?;
    assert_eq!([first.to_vec()?, every_second.to_vec()?], [recorded, expected(&curve)]);
    Ok(())
}

#[inline(never)]
fn or_minus_one(found: Option<&u8>) -> i32 {
    // Without this, LLVM would pass the value and not the address.
    std::hint::black_box(found).map_or(-1, |&byte| byte.into())
}

#[gpu_kernel]
fn look_for(#[constant] bytes: &[u8; 3], at: &mut i32) {
    *at = or_minus_one(bytes.get(*at as usize));
}

#[test]
fn what_a_table_lacks_is_none_in_another_function_too() -> warpfit::Result<()> {
    let gpu = device();
    let mut at = gpu.upload(&[2, 3, 0, -5])?;
    look_for(&gpu, &[7, 8, 9], &mut at)?;
    assert_eq!(at.to_vec()?, [9, -1, 7, -1]);
    let ptx = gpu.explain(|on| look_for(on, &[0; 3], &mut at))?.ptx;
    assert!(ptx.contains("cvta.param") && !ptx.contains(".const"), "{ptx}");
    Ok(())
}

#[gpu_kernel]
fn translate<T: Copy, const N: usize>(#[constant] table: &[T; N], code: &u8, out: &mut T) {
    *out = table[*code as usize];
}

#[test]
fn a_table_may_be_generic_and_its_bounds_are_checked() -> warpfit::Result<()> {
    let gpu = device();
    let (table, mut out) = ([-1i8, -2, 3], gpu.zeros(100)?);
    translate(&gpu, &table, &gpu.upload(&[1, 2].repeat(50))?, &mut out)?;
    assert_eq!(out.to_vec()?, [-2, 3].repeat(50));
    let launched = translate(&gpu, &table, &gpu.filled(100, 3)?, &mut out);
    assert!(warpfit_tests::panic_of(&gpu, launched).message.contains("the len is 3"));
    Ok(())
}

#[gpu_kernel]
fn pause(nanoseconds: u64, spent: &mut [u64; 2]) {
    let start = [clock::nanoseconds(), clock::cycles()];
    while clock::nanoseconds() - start[0] < nanoseconds {}
    *spent = [clock::nanoseconds() - start[0], clock::cycles() - start[1]];
}

#[test]
fn both_clocks_run_and_the_time_is_the_hosts() -> warpfit::Result<()> {
    let gpu = device();
    let (mut spent, start) = (gpu.zeros(1)?, std::time::Instant::now());
    pause(&gpu, 5_000_000, &mut spent)?;
    let [nanoseconds, cycles] = spent.to_vec()?[0];
    assert!((5_000_000..start.elapsed().as_nanos() + 100_000).contains(&nanoseconds.into()));
    // No GPU runs slower than 100 MHz.
    assert!(cycles > 500_000, "{cycles}");
    Ok(())
}
