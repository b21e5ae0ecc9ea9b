//! Running out of memory: for a buffer, for a module, and for a launch.

use crate::scenario::{calls, cue, cued};
use crate::{assert_says, increment};
use warpfit::error::Resource;
use warpfit::{Buffer, Device, Error, Result};

const MIB: u64 = 1 << 20;

fn mebibytes(gpu: &Device, count: u64) -> Result<Buffer<u8>> {
    gpu.allocate((count * MIB) as usize)
}

#[test]
fn the_cache_is_released_only_when_the_driver_has_no_more() {
    cued("").run(|| {
        let gpu = Device::cuda(0)?;
        drop(mebibytes(&gpu, 400)?);
        let _small = mebibytes(&gpu, 100)?;
        assert_eq!((gpu.memory_stats()?.cached, calls("cuMemFree")), (400 * MIB, 0));

        let waits = calls("cuStreamSynchronize");
        let _large = mebibytes(&gpu, 800)?;
        assert_eq!((gpu.memory_stats()?.cached, calls("cuMemFree")), (0, 1));
        assert!(calls("cuStreamSynchronize") > waits, "a block was freed with work in flight");
        Ok(())
    });
}

#[test]
fn a_full_gpu_gives_the_figures_and_keeps_its_buffers() {
    cued("").run(|| {
        let gpu = Device::cuda(0)?;
        let _live = mebibytes(&gpu, 600)?;
        drop(mebibytes(&gpu, 100)?);
        let error = mebibytes(&gpu, 500).unwrap_err();
        let Error::OutOfMemory(it) = &error else { panic!("{error}") };
        // The device's own few bytes take a page.
        assert_eq!(
            [it.requested, it.live, it.cached, it.free],
            [500, 600, 100, 422].map(|n| n * MIB)
        );
        assert_says(&error, &["500.0 MiB on Fake 0", "not fragmentation"]);
        assert_eq!(calls("cuMemFree"), 1);
        mebibytes(&gpu, 400).map(drop)
    });
}

#[test]
fn what_can_never_fit_does_not_reach_the_driver() {
    cued("").run(|| {
        let (gpu, before) = (Device::cuda(0)?, calls("cu"));
        assert!(matches!(mebibytes(&gpu, 1025), Err(Error::TooLarge { .. })));
        assert!(matches!(gpu.zeros::<f32>((1 << 62) + 1), Err(Error::TooLarge { .. })));
        assert_eq!(calls("cu"), before);
        Ok(())
    });
}

#[test]
fn a_module_may_have_the_caches_memory() {
    cued("").run(|| {
        let gpu = Device::cuda(0)?;
        let (mut x, rest) = (gpu.zeros(8)?, mebibytes(&gpu, 1020)?);
        assert_says(
            &increment(&gpu, &mut x).unwrap_err(),
            &["load kernel `increment`", "memory is full"],
        );
        drop(rest);
        increment(&gpu, &mut x)
    });
}

#[test]
fn a_launch_with_no_room_for_local_memory_is_refused_until_there_is() {
    // That is 256 MiB for all the threads that the GPU holds.
    cued("local_bytes=8192").run(|| {
        let gpu = Device::cuda(0)?;
        let (mut x, most) = (gpu.zeros(8)?, mebibytes(&gpu, 892)?);
        let error = increment(&gpu, &mut x).unwrap_err();
        let Error::Refused(it) = &error else { panic!("{error}") };
        assert_eq!((it.resource, it.need, it.limit), (Resource::LocalMemory, 8192, 4096));
        drop(most);
        increment(&gpu, &mut x)
    });
}

#[test]
fn local_memory_that_can_never_fit_is_refused_without_a_launch() {
    cued("local_bytes=65536").run(|| {
        let gpu = Device::cuda(0)?;
        let error = increment(&gpu, &mut gpu.zeros(8)?).unwrap_err();
        assert_says(&error, &["needs 64.0 KiB of local memory", "room for 32.0 KiB"]);
        assert_eq!(calls("cuLaunch"), 0);
        Ok(())
    });
}

#[test]
fn local_memory_is_not_blamed_in_a_kernel_that_has_none() {
    cued("").run(|| {
        let gpu = Device::cuda(0)?;
        cue("cuLaunchKernel=2");
        let error = increment(&gpu, &mut gpu.zeros(8)?).unwrap_err();
        assert_says(&error, &["drop buffers"]);
        assert!(!error.to_string().contains("local arrays"), "{error}");
        Ok(())
    });
}
