//! Large products of halves, against cuBLAS.

use crate::halves::{NarrowInstance, random, widened};
use crate::harness::{Bench, Outcome, check, ratio, scramble};
use warpfit::mma::Half;
use warpfit::{Bf16, F16};
use warpfit_kernels::{MatmulElement, matmul};

/// Rows, columns and depth.
const SIZES: [[usize; 3]; 4] = [[2048; 3], [4096; 3], [8192; 3], [4096, 14_336, 4096]];
/// Elements of each result that are checked in `f64`.
const SAMPLES: u64 = 200;

pub(crate) fn run(bench: &mut Bench) -> Outcome {
    bench.table(
        "Products of halves",
        &["Type", "Size", "Warpfit, TFLOP/s", "cuBLAS, TFLOP/s", "Speed"],
    );
    SIZES.into_iter().try_for_each(|size| {
        compare::<F16>(bench, "f16", size, 1e-3)?;
        compare::<Bf16>(bench, "bf16", size, 8e-3)
    })
}

fn compare<T: Half + MatmulElement + NarrowInstance>(
    bench: &mut Bench,
    name: &str,
    [m, n, k]: [usize; 3],
    tolerance: f64,
) -> Outcome {
    let (gpu, a, b) =
        (&bench.gpu, random::<T>(bench, 1, m * k, 1.0)?, random::<T>(bench, 2, k * n, 1.0)?);
    let (mut c, other) = (gpu.zeros::<T>(m * n)?, gpu.zeros::<T>(m * n)?);
    let addresses = [bench.address(&a)?, bench.address(&b)?, bench.address(&other)?];
    // SAFETY: the three buffers have those sizes and that type.
    let peer = unsafe {
        bench
            .peer(&format!("matmul_{name}"), &[addresses, [m, n, k].map(|len| len as u64)].concat())
    }?;
    let times = bench.race(
        || matmul(gpu, &a.shaped((k, m))?, &b.shaped((n, k))?, &mut c.shaped_mut((n, m))?),
        peer,
    )?;

    let [a, b, c, other] = [a.to_vec()?, b.to_vec()?, c.to_vec()?, other.to_vec()?];
    for at in (0..SAMPLES).map(|sample| scramble(sample) as usize % (m * n)) {
        let exact: f64 = (0..k)
            .map(|depth| widened(a[at / n * k + depth]) * widened(b[depth * n + at % n]))
            .sum();
        let is_close =
            |found: T| (widened(found) - exact).abs() <= tolerance * exact.abs().max(4.0);
        check(&format!("matmul of {name}"), is_close(c[at]) && is_close(other[at]))?;
    }
    let [ours, theirs] = times.map(|time| format!("{:.0}", (2 * m * n * k) as f64 / time / 1e12));
    bench.row(&[&name, &format!("{m} x {n} x {k}"), &ours, &theirs, &ratio(times[1] / times[0])]);
    Ok(())
}
