//! Recorded work.

use crate::streams::{delay, slowly_add};
use warpfit::prelude::*;
use warpfit::{Error, Recorder};
use warpfit_tests::{device, panic_of, random_integers};

#[gpu_kernel]
fn divide_into(divisor: u32, x: &u32, y: &mut u32) {
    *y += x / divisor;
}

fn step(on: &Recorder, divisor: u32, x: &Buffer<u32>, y: &mut Buffer<u32>) -> warpfit::Result<()> {
    divide_into(on, 1, x, y)?;
    divide_into(on, divisor, x, y)
}

#[test]
fn a_graph_replays_with_changed_scalars_and_changed_shapes() {
    let gpu = device();
    let (x, mut y) = (gpu.filled(1000, 60).unwrap(), gpu.zeros(1000).unwrap());
    let mut graph = gpu.record(|on| step(on, 2, &x, &mut y)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [0; 1000]);
    graph.launch(&gpu).unwrap();
    graph.update(|on| step(on, 3, &x, &mut y)).unwrap();
    graph.launch(&gpu).unwrap();
    assert!(graph.update(|on| step(on, 3, &x, &mut gpu.zeros(1)?)).is_err());
    graph.launch(&gpu).unwrap();
    graph.update(|on| divide_into(on, 60, &x, &mut y)).unwrap();
    graph.launch(&gpu).unwrap();
    assert_eq!(y.to_vec().unwrap(), [90 + 80 + 80 + 1; 1000]);
}

#[test]
fn a_graph_keeps_its_buffers_and_is_ordered_with_other_streams() {
    let gpu = device();
    let (other, mut y) = (gpu.stream().unwrap(), gpu.zeros(256).unwrap());
    let graph = gpu.record(|on| {
        let (mut first, mut second) = (gpu.zeros::<u64>(128)?, gpu.zeros(256)?);
        on.fill(&mut first, 3 << 32 | 2)?;
        on.copy(&first.view().cast::<u32>()?, &mut second)?;
        slowly_add(on, delay(&gpu), &second, &mut y)
    });
    let (graph, next_owner) = (graph.unwrap(), gpu.filled(256, 9u32).unwrap());
    for stream in [&other, &*gpu, &other] {
        graph.launch(stream).unwrap();
    }
    assert!(matches!(graph.launch(&device()), Err(Error::WrongDevice { .. })));
    drop(graph);
    assert_eq!((&y.to_vec().unwrap()[254..], next_owner.to_vec().unwrap()[0]), (&[6, 9][..], 9));
    assert_eq!(gpu.memory_stats().unwrap().live, 2 * 1024);
}

#[test]
fn a_panic_in_a_graph_is_reported_each_time() {
    let gpu = device();
    let (x, mut y) = (gpu.zeros(10).unwrap(), gpu.zeros(10).unwrap());
    let graph = gpu.record(|on| step(on, 0, &x, &mut y)).unwrap();
    for _ in 0..2 {
        assert_eq!(panic_of(&gpu, graph.launch(&gpu)).message, "attempt to divide by zero");
    }
}

#[test]
fn a_cooperative_launch_can_be_recorded() {
    let gpu = device();
    let (mut x, mut spare) =
        (gpu.upload(&Vec::from_iter(0..2000)).unwrap(), gpu.zeros(2000).unwrap());
    let mut graph =
        gpu.record(|on| crate::cooperation::shift_repeatedly(on, 2, &mut x, &mut spare)).unwrap();
    graph.launch(&gpu).unwrap();
    graph.update(|on| crate::cooperation::shift_repeatedly(on, 4, &mut x, &mut spare)).unwrap();
    graph.launch(&gpu).unwrap();
    assert_eq!(x.to_vec().unwrap(), Vec::from_iter((0..2000).map(|at| (at + 6 * 777) % 2000)));
}

#[gpu_kernel]
fn mix(#[index] i: usize, from: &[u32], to: &mut u32) {
    let far = from[(i + from.len() / 2) % from.len()];
    *to = from[from.len() - 1 - i].wrapping_mul(31).wrapping_add(far);
}

/// A graph may start a short kernel before the last has ended.
#[test]
fn each_step_reads_all_that_the_last_one_wrote() {
    let gpu = device();
    for len in [100, 5000, if gpu.is_gpu() { 200_003 } else { 20_003 }] {
        let (mut expected, mut x) = (random_integers(7, len, u32::MAX), gpu.zeros(len).unwrap());
        let (start, mut y) = (gpu.upload(&expected).unwrap(), gpu.zeros(len).unwrap());
        let graph = gpu.record(|on| {
            on.copy(&start, &mut x)?;
            (0..10).try_for_each(|_| mix(on, &x, &mut y).and_then(|()| mix(on, &y, &mut x)))
        });
        let graph = graph.unwrap();
        for _ in 0..20 {
            let mixed = |i: usize| {
                expected[len - 1 - i].wrapping_mul(31).wrapping_add(expected[(i + len / 2) % len])
            };
            expected = (0..len).map(mixed).collect();
        }
        for _ in 0..10 {
            graph.launch(&gpu).unwrap();
            assert!(x.to_vec().unwrap() == expected, "{len}");
        }
    }
}

#[test]
fn a_short_kernel_waits_for_a_slow_one() {
    let gpu = device();
    let x = gpu.filled(256, 5).unwrap();
    let (mut y, mut z) = (gpu.zeros(256).unwrap(), gpu.zeros(256).unwrap());
    let graph = gpu.record(|on| {
        slowly_add(on, delay(&gpu), &x, &mut y)?;
        step(on, 5, &y, &mut z)
    });
    graph.unwrap().launch(&gpu).unwrap();
    assert_eq!(z.to_vec().unwrap(), [6; 256]);
}
