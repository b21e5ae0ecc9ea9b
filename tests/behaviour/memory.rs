//! Allocation, limits, copies and ownership.

use warpfit::Error;
use warpfit::prelude::*;
use warpfit_tests::device;

const MIB: usize = 1 << 20;

#[gpu_kernel]
fn add(x: &u32, y: &mut u32) {
    *y += x;
}

#[test]
fn dropped_memory_is_cached_reused_and_trimmed() {
    let gpu = device();
    let live_and_cached = || {
        gpu.memory_stats()
            .map(|stats| [stats.live, stats.cached].map(|bytes| bytes as usize))
            .unwrap()
    };
    drop(gpu.filled(4 * MIB, 7u8).unwrap());
    assert_eq!(live_and_cached(), [0, 4 * MIB]);
    let again = gpu.zeros::<u8>(4 * MIB - 5).unwrap();
    assert_eq!(live_and_cached(), [4 * MIB - 5, 0]);
    assert!(again.to_vec().unwrap().iter().all(|&byte| byte == 0));
    drop(again);
    gpu.trim().unwrap();
    assert_eq!((live_and_cached(), gpu.memory_stats().unwrap().peak), ([0, 0], 4 << 20));
}

#[test]
fn freed_memory_serves_a_larger_buffer_and_a_refusal_loses_nothing() {
    let gpu = device();
    gpu.set_memory_limit(Some(32 << 20)).unwrap();
    let mut buffers: Vec<_> =
        (0..16).map(|number| gpu.filled(2 * MIB, number as u8).unwrap()).collect();
    let mut keeps = [true, false].into_iter().cycle();
    buffers.retain(|_| keeps.next().unwrap());

    let Err(Error::OutOfMemory(error)) = gpu.zeros::<u8>(17 * MIB) else {
        panic!("the limit did not hold")
    };
    assert_eq!(
        (error.requested, error.live, error.cached, error.limit, error.is_fragmented),
        (17 << 20, 16 << 20, 16 << 20, Some(32 << 20), false)
    );
    assert_eq!(gpu.zeros::<u8>(16 * MIB).unwrap().len(), 16 * MIB);
    for (number, buffer) in (0..).step_by(2).zip(&buffers) {
        assert_eq!(buffer.slice(2 * MIB - 9..).unwrap().to_vec().unwrap(), [number; 9]);
    }
}

#[test]
fn sizes_that_overflow_or_never_fit_are_refused_at_once() {
    let gpu = device();
    assert!(
        matches!(gpu.zeros::<f32>((1 << 62) + 1), Err(Error::TooLarge { requested, .. }) if requested == (1 << 64) + 4)
    );
    assert!(matches!(gpu.allocate::<u8>(1 << 50), Err(Error::TooLarge { .. })));
    assert!(matches!(gpu.pinned(usize::MAX, 0u64), Err(Error::TooLarge { .. })));
}

#[test]
fn random_allocations_under_a_limit_keep_their_contents() {
    let (gpu, mut random) = (device(), fastrand::Rng::with_seed(21));
    gpu.set_memory_limit(Some(8 << 20)).unwrap();
    let mut live = Vec::<(u32, Buffer<u32>)>::new();
    for tag in 0..600 {
        let len = 1 + (random.usize(..MIB / 2) >> random.u32(..14));
        while live.iter().map(|(_, buffer)| buffer.len()).sum::<usize>() + len > 2 * MIB
            || live.len() > 40
        {
            let (tag, buffer) = live.swap_remove(random.usize(..live.len()));
            let ends =
                [0, buffer.len() - 1].map(|at| buffer.slice(at..=at).unwrap().to_vec().unwrap()[0]);
            assert_eq!(ends, [tag; 2]);
        }
        live.push((tag, gpu.filled(len, tag).unwrap()));
    }
}

#[test]
fn any_pattern_fills_any_range() {
    fn check<T: warpfit::Pod + PartialEq + std::fmt::Debug>(value: T) {
        let gpu = device();
        let mut buffer = gpu.zeros::<T>(100).unwrap();
        gpu.fill(&mut buffer.slice_mut(3..80).unwrap(), value).unwrap();
        assert_eq!(
            buffer.to_vec().unwrap(),
            Vec::from_iter((0..100).map(|at| if (3..80).contains(&at) {
                value
            } else {
                T::zeroed()
            }))
        );
    }
    check(7u8);
    check(0x0102u16);
    check([1u8, 2, 3, 4]);
    check(1.5f32);
    check(-0.1f64);
    check([1u32, 2, 3]);
    check(());
}

#[test]
fn copies_check_their_lengths() {
    let gpu = device();
    let (x, mut y) = (gpu.upload(&[1, 2, 3]).unwrap(), gpu.zeros::<i32>(5).unwrap());
    gpu.copy(&x, &mut y.slice_mut(2..).unwrap()).unwrap();
    y.slice_mut(..1).unwrap().copy_from(&[9]).unwrap();
    for refused in [gpu.copy(&x, &mut y), y.copy_from(&[0; 4]), y.copy_to(&mut [0; 6])] {
        assert!(matches!(refused, Err(Error::LengthMismatch { .. })));
    }
    assert_eq!(y.to_vec().unwrap(), [9, 0, 1, 2, 3]);
}

#[test]
fn pinned_memory_waits_for_its_copies() {
    let gpu = device();
    let (inward, outward) = (gpu.stream().unwrap(), gpu.stream().unwrap());
    let (mut host, mut x, mut y) =
        (gpu.pinned(MIB, 0u32).unwrap(), gpu.zeros(MIB).unwrap(), gpu.zeros(MIB).unwrap());
    for round in 1..=4 {
        host.as_mut_slice().unwrap().fill(round);
        inward.copy_from_pinned(&host, &mut x).and_then(|()| add(&gpu, &x, &mut y)).unwrap();
    }
    outward.copy_to_pinned(&y, &mut host).unwrap();
    assert!(host.as_slice().unwrap().iter().all(|&sum| sum == 10));
}

#[test]
fn a_buffer_of_another_device_is_refused_and_can_be_transferred() {
    let (gpu, other) = (device(), Device::cpu_checked().unwrap());
    let (foreign, mut y) = (other.upload(&[5]).unwrap(), gpu.zeros(1).unwrap());
    let Err(Error::WrongDevice { argument: "x", owner, used_on, .. }) = add(&gpu, &foreign, &mut y)
    else {
        panic!("it was taken")
    };
    assert!(
        owner.starts_with(&other.to_string())
            && used_on.starts_with(&gpu.to_string())
            && owner != used_on
    );
    assert!(matches!(gpu.copy(&foreign, &mut y), Err(Error::WrongDevice { .. })));
    add(&gpu, &gpu.transfer(&foreign).unwrap(), &mut y).unwrap();
    assert_eq!(gpu.transfer(&y).unwrap().to_vec().unwrap(), [5]);
}

#[test]
fn a_buffer_outlives_its_device_handle_and_moves_between_threads() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let buffer = shareable(
        std::thread::spawn(|| shareable(device()).upload(&[4u8]).unwrap()).join().unwrap(),
    );
    assert_eq!(std::thread::spawn(move || buffer.to_vec().unwrap()).join().unwrap(), [4]);
}

#[test]
fn unified_memory_is_used_in_place_by_both_sides() -> warpfit::Result<()> {
    let gpu = device();
    let (stream, mut x, mut y) = (gpu.stream()?, gpu.unified(MIB, 1)?, gpu.unified(MIB, 0)?);
    for round in 1..=4 {
        x.as_mut_slice()?[7] = round;
        stream.prefetch(&x).and_then(|()| add(&gpu, &x, &mut y))?;
    }
    stream.prefetch_to_host(&y)?;
    assert_eq!(y.as_slice()?[6..9], [4, 10, 4]);

    let graph = gpu.record(|on| add(on, &x, &mut y))?;
    graph.launch(&stream)?;
    assert!(y.as_slice().unwrap_err().to_string().contains("while a graph has it"));
    drop(graph);
    assert_eq!(y.as_slice()?[6..9], [5, 14, 5]);
    assert!(matches!(device().prefetch(&x), Err(Error::WrongDevice { .. })));
    gpu.prefetch(&gpu.unified(0, 0)?)
}

#[test]
fn any_view_is_transferred_between_two_openings_of_a_device() -> warpfit::Result<()> {
    let (first, second) = (device(), device());
    let (x, mut y) = (first.upload(&[1, 2, 3, 4, 5, 6])?, first.filled(6, 10)?);
    add(&first.stream_with_priority(u32::MAX)?, &x, &mut y)?;
    assert_eq!(second.transfer(&y)?.to_vec()?, [11, 12, 13, 14, 15, 16]);
    assert_eq!(second.transfer(&x.shaped((3, 2))?.permute([1, 0])?)?.to_vec()?, [1, 4, 2, 5, 3, 6]);
    assert!(second.transfer(&x.slice(..0)?)?.is_empty());
    Ok(())
}

#[test]
fn buffers_keep_their_contents_views_and_graphs_when_they_are_moved_together() -> warpfit::Result<()>
{
    let (gpu, mut random) = (device(), fastrand::Rng::with_seed(4));
    let made = (0..200).map(|tag| Ok((tag, gpu.filled(random.usize(1..MIB / 4), tag)?)));
    let mut live: Vec<(u32, Buffer<u32>)> = made.collect::<warpfit::Result<_>>()?;
    live.retain(|(tag, _)| tag % 2 == 0);
    let (one, mut sums) = (|at: usize| live[at].1.slice(..1), gpu.zeros(1)?);
    let graph = gpu.record(|on| (0..10).try_for_each(|at| add(on, &one(at)?, &mut sums)))?;
    let views: Vec<_> = (10..100).map(one).collect::<warpfit::Result<_>>()?;
    add(&gpu, &views[0], &mut sums)?;
    gpu.trim()?;
    let _over_the_old_places: Vec<_> = (0..100).map(|_| gpu.filled(MIB / 4, !0u32)).collect();
    views[1..].iter().try_for_each(|view| add(&gpu, view, &mut sums))?;
    graph.launch(&gpu)?;
    assert_eq!(sums.to_vec()?, [9900]);
    for (tag, buffer) in &live {
        assert_eq!(buffer.slice(buffer.len() - 1..)?.to_vec()?, [*tag]);
    }
    Ok(())
}

#[test]
fn a_cast_goes_by_the_true_address_for_a_type_that_is_aligned_more_than_a_buffer() {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C, align(1024))]
    struct Page([u8; 1024]);

    let cpu = Device::cpu().unwrap();
    let buffers = Vec::from_iter((0..20).map(|_| cpu.zeros::<u8>(2048).unwrap()));
    for buffer in &buffers {
        let cast = |start| buffer.slice(start..start + 1024).unwrap().cast::<Page>().ok();
        let (pages, mut addresses) =
            (Vec::from_iter((0..1024).step_by(256).filter_map(cast)), cpu.zeros(1).unwrap());
        let page = pages[0].cast::<[u8; 1024]>().unwrap();
        address_of(&cpu, &page, &mut addresses).unwrap();
        assert_eq!((pages.len(), addresses.to_vec().unwrap()[0] % 1024), (1, 0));
    }
}

#[gpu_kernel(domain = 1)]
fn address_of(all: &[[u8; 1024]], address: Scatter<usize>) {
    address[0].set(all.as_ptr().addr());
}
