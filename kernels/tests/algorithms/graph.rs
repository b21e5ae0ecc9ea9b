//! Algorithms in a graph, whose scratch memory lasts and is cleared for each replay.

use warpfit::prelude::*;
use warpfit_kernels::{inclusive_scan, sort, sum_into};

#[test]
fn each_replay_works_on_the_data_of_its_time() -> warpfit::Result<()> {
    const LEN: usize = 20_000;
    let gpu = Device::best()?;
    let (mut keys, mut sums, mut total) = (gpu.zeros(LEN)?, gpu.zeros(LEN)?, gpu.zeros(1)?);
    let graph = gpu.record(|on| {
        sort(on, &mut keys)?;
        inclusive_scan(on, &keys, &mut sums)?;
        sum_into(on, &keys, &mut total)
    })?;
    for seed in 0..2 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut expected = Vec::from_iter((0..LEN).map(|_| random.u32(..100_000)));
        keys.copy_from(&expected)?;
        graph.launch(&gpu)?;
        expected.sort_unstable();
        (1..LEN).for_each(|at| expected[at] += expected[at - 1]);
        assert!(sums.to_vec()? == expected);
        assert_eq!(total.to_vec()?, [expected[LEN - 1]]);
    }
    Ok(())
}
