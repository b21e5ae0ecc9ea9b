//! Small buffers, which are moved together before an allocation fails.

use crate::assert_says;
use crate::scenario::{calls, cue, cued};
use warpfit::prelude::*;
use warpfit::{Error, Result};

const MIB: usize = 1 << 20;

/// Buffers that each start with their tag.
type Tagged = Vec<(u32, Buffer<u32>)>;

/// Fills the GPU, and drops every second buffer. Gives the rest, and 90% of the bytes that were dropped.
fn half_freed(gpu: &Device, mut bytes: impl FnMut() -> usize) -> (Tagged, usize) {
    let all = (1..).map_while(|tag| Some((tag, gpu.filled(bytes() / 4, tag).ok()?)));
    let (live, dropped): (Tagged, Tagged) = all.partition(|(tag, _)| tag % 2 == 0);
    (live, dropped.iter().map(|(_, buffer)| 4 * buffer.len()).sum::<usize>() / 10 * 9)
}

fn assert_intact(live: &Tagged) -> Result<()> {
    for (tag, buffer) in live {
        assert_eq!(buffer.slice(..1)?.to_vec()?, [*tag]);
    }
    Ok(())
}

#[test]
fn nine_tenths_of_the_freed_bytes_serve_one_buffer() {
    cued("held_mib_0=700").run(|| {
        let (gpu, mut random) = (Device::cuda(0)?, fastrand::Rng::with_seed(1));
        for (least, most) in [(20.0, 20.0), (12.0, 20.0), (12.0, 23.0), (19.0, 20.0)] {
            let size = || (least + (most - least) * random.f64()).exp2() as usize;
            let (live, wanted) = half_freed(&gpu, size);
            let early_view = live[0].1.slice(..1)?;
            let _large = gpu.allocate::<u8>(wanted)?;
            assert_eq!(early_view.to_vec()?, [2]);
            assert_intact(&live)?;
        }
        Ok(())
    });
}

#[test]
fn a_move_that_fails_loses_nothing_and_can_be_tried_again() {
    cued("held_mib_0=700").run(|| {
        let gpu = Device::cuda(0)?;
        let (live, wanted) = half_freed(&gpu, || MIB / 4);
        cue(&format!("failing_copy={}", calls("cuMemcpyAsync") + 50));
        assert_says(&gpu.allocate::<u8>(wanted).unwrap_err(), &["cannot copy"]);
        assert_intact(&live)?;
        let _large = gpu.allocate::<u8>(wanted)?;
        assert_intact(&live)
    });
}

#[test]
fn nothing_is_moved_for_a_buffer_that_would_not_fit_anyway() {
    cued("held_mib_0=700").run(|| {
        let gpu = Device::cuda(0)?;
        let ((_live, _), copies) = (half_freed(&gpu, || MIB), calls("cuMemcpyAsync"));
        assert_says(&gpu.allocate::<u8>(200 * MIB).unwrap_err(), &["not fragmentation"]);
        assert_eq!(calls("cuMemcpyAsync"), copies);
        gpu.trim()?;
        assert!(gpu.memory_stats()?.free as usize > 150 * MIB);
        Ok(())
    });
}

/// # Safety
///
/// It does nothing.
#[gpu_kernel(domain = 1)]
unsafe fn keep_address(_x: *const u32) {}

#[test]
fn a_buffer_stays_while_anything_has_its_address() {
    cued("held_mib_0=700").run(|| {
        let gpu = Device::cuda(0)?;
        let is_stuck = |wanted| match gpu.allocate::<u8>(wanted) {
            Err(Error::OutOfMemory(it)) => {
                it.is_fragmented && it.to_string().contains("cannot be moved")
            }
            other => other.map(|_| false).unwrap(),
        };
        let (mut live, wanted) = half_freed(&gpu, || MIB);
        let graphs = live.iter_mut().map(|(_, buffer)| gpu.record(|on| on.fill(buffer, 0)));
        let graphs: Vec<_> = graphs.collect::<Result<_>>()?;
        assert!(is_stuck(wanted));
        drop(graphs);
        assert!(!is_stuck(wanted));
        drop(live);

        // SAFETY: it does nothing.
        let given = |buffer: &Buffer<u32>| unsafe { keep_address(&gpu, buffer) };
        let lent = |buffer: &Buffer<u32>| gpu.export(buffer).map(drop);
        // Loading the kernel on a full GPU would move them first.
        given(&gpu.zeros(1)?)?;
        for hold in [&given as &dyn Fn(&_) -> _, &lent] {
            gpu.trim()?;
            let (live, wanted) = half_freed(&gpu, || MIB);
            live.iter().try_for_each(|(_, buffer)| hold(buffer))?;
            assert!(is_stuck(wanted));
        }
        // The next owners of those places are free to move.
        let (_live, wanted) = half_freed(&gpu, || MIB);
        assert!(!is_stuck(wanted));
        Ok(())
    });
}
