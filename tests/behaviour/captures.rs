//! Launches on a stream that its owner is capturing into a CUDA graph.
//!
//! A capture forbids much to every thread, so each test has a process of its own.

use crate::streams::{delay, slowly_add};
use warpfit::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warpfit::cudarc::driver::{CudaContext, CudaGraph, CudaStream};
use warpfit::prelude::*;
use warpfit::{Error, Result};
use warpfit_tests::{gpu, panic_of};

/// Runs `test` in a new process, which has only the calling test.
fn alone(test: impl FnOnce() -> Result<()>) {
    const MARK: &str = "WARPFIT_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test().unwrap();
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child
        .args([std::thread::current().name().unwrap(), "--exact", "--ignored", "--nocapture"])
        .env(MARK, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        printed.contains("ok. 1 passed"),
        "{}: {printed}{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}

fn captured(
    stream: &std::sync::Arc<CudaStream>,
    work: impl FnOnce() -> Result<()>,
) -> Result<CudaGraph> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    // Dropping a stream in mid-capture may crash the driver, so an error is shown first.
    work().unwrap();
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    Ok(stream.end_capture(flags).unwrap().unwrap())
}

#[gpu_kernel]
fn divide(by: &u32, y: &mut u32) {
    *y /= by;
}

#[test]
#[ignore = "needs a GPU"]
fn a_device_opens_loads_allocates_and_launches_within_a_capture() {
    alone(|| {
        let context = CudaContext::new(0).unwrap();
        // SAFETY: each slice is used on one stream.
        unsafe { context.disable_event_tracking() };
        for theirs in [context.per_thread_stream(), context.new_stream().unwrap()] {
            let mut y = theirs.alloc_zeros::<u32>(256).unwrap();
            let graph = captured(&theirs, || {
                let gpu = gpu();
                let (stream, ones) = (gpu.adopt_stream(theirs.clone())?, gpu.filled(256, 1)?);
                let (mut twos, mut scratch) = (gpu.zeros(256)?, stream.zeros(512)?);
                slowly_add(&gpu, delay(&gpu), &gpu.filled(256, 2)?, &mut twos)?;
                let mut spaced = scratch.view_mut().slice_along(0, .., 2)?;
                stream.copy(&twos, &mut spaced)?;
                gpu.record(|on| (0..2).try_for_each(|_| slowly_add(on, 0, &ones, &mut spaced)))?
                    .launch(&stream)?;
                stream.importing(|import| {
                    launch!(slowly_add(&stream, 0, &spaced, &mut import.view_mut(&mut y)?), tune)
                })?;
                for refused in [
                    stream.sync(),
                    stream.event().map(drop),
                    gpu.fill(&mut twos, 0),
                    stream.filled(1, true).map(drop),
                ] {
                    assert!(refused.unwrap_err().to_string().contains("being captured"));
                }
                Ok(())
            })?;
            // The device is gone, and the graph still has its kernels and its buffers.
            (0..3).for_each(|_| graph.launch().unwrap());
            assert_eq!(theirs.clone_dtoh(&y).unwrap(), [12; 256]);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_keeps_its_buffers_and_reports_its_panic() {
    alone(|| {
        let (gpu, theirs) = (gpu(), CudaContext::new(0).unwrap().new_stream().unwrap());
        let stream = gpu.adopt_stream(theirs.clone())?;
        let (mut by, y) = (gpu.filled(256, 2)?, gpu.filled(256, 64)?);
        let graph = captured(&theirs, || divide(&stream, &by, &mut { y }))?;
        graph.launch().unwrap();
        gpu.sync()?;
        assert_eq!(gpu.memory_stats()?.live, 2048);

        stream.fill(&mut by, 0)?;
        graph.launch().unwrap();
        assert_eq!(panic_of(&gpu, Ok(())).kernel, "divide");
        drop(graph);
        // The driver lets go on a thread of its own.
        let is_freed = |_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            gpu.trim().and(gpu.memory_stats()).unwrap().live == 1024
        };
        assert!((0..500).any(is_freed));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_recording_holds_what_cudarc_puts_on_a_stream() {
    alone(|| {
        let gpu = gpu();
        let (theirs, other) = (gpu.cuda_stream()?, gpu.stream()?);
        let (ones, mut x, mut y) = (gpu.filled(256, 1)?, gpu.zeros(256)?, gpu.zeros::<u32>(256)?);
        let graph = gpu.record(|on| {
            slowly_add(on, delay(&gpu), &ones, &mut x)?;
            let (from, mut to) = (gpu.export(&x)?, gpu.export_mut(&mut y)?);
            // SAFETY: the copy uses only the two views.
            unsafe { on.capture(&gpu, || theirs.memcpy_dtod(&from, &mut to).unwrap()) }
        })?;
        assert_eq!(y.to_vec()?, [0; 256]);
        drop((ones, x));
        (0..2).try_for_each(|_| graph.launch(&other))?;
        assert_eq!(y.to_vec()?, [2; 256]);
        Ok(())
    });
}

#[test]
fn the_cpu_device_has_no_stream_to_capture() {
    let cpu = Device::cpu().unwrap();
    // SAFETY: the work does nothing.
    let recorded = cpu.record(|on| unsafe { on.capture(&cpu, || ()) });
    assert!(matches!(recorded, Err(Error::Unsupported { .. })));
}
