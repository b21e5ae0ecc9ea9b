//! Several streams and threads, events, futures, and cudarc.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use warpfit::Error;
use warpfit::cudarc::driver::CudaContext;
use warpfit::prelude::*;
use warpfit_tests::{device, gpu};

/// Slow on purpose, so that work which is not ordered after it would overtake it.
#[gpu_kernel]
pub(crate) fn slowly_add(rounds: u32, x: &u32, y: &mut u32) {
    let noise = (0..rounds).fold(*x | 1, |noise, _| noise.wrapping_mul(noise) | 1);
    *y += x * (noise & 1);
}

pub(crate) fn delay(gpu: &Device) -> u32 {
    if gpu.is_gpu() { 200_000 } else { 1 }
}

#[test]
fn reads_and_writes_are_ordered_across_streams() {
    let gpu = device();
    let (first, second, slow) = (gpu.stream().unwrap(), gpu.stream().unwrap(), delay(&gpu));
    let (mut a, mut b, mut c) =
        (gpu.filled(256, 1).unwrap(), gpu.zeros(256).unwrap(), gpu.zeros(256).unwrap());
    slowly_add(&first, slow, &a, &mut b).unwrap();
    // A read after a write, then a write after reads on two streams.
    launch!(slowly_add(&gpu, 0, &b, &mut c), stream = &second).unwrap();
    slowly_add(&first, slow, &a, &mut c).unwrap();
    slowly_add(&second, slow, &a, &mut b).unwrap();
    slowly_add(&second, 0, &a, &mut b).unwrap();
    gpu.fill(&mut a, 100).unwrap();
    assert_eq!([a, b, c].map(|buffer| buffer.to_vec().unwrap()[255]), [100, 3, 2]);
}

#[test]
fn memory_that_is_dropped_in_flight_is_not_overwritten_by_its_next_owner() {
    let gpu = device();
    let (first, second) = (gpu.stream().unwrap(), gpu.stream().unwrap());
    let (zeros, mut sum) = (gpu.zeros(256).unwrap(), gpu.zeros(256).unwrap());
    slowly_add(&first, delay(&gpu), &zeros, &mut sum).unwrap();
    slowly_add(&first, 0, &first.filled(256, 5).unwrap(), &mut sum).unwrap();
    let reused = second.filled(256, 1000u32).unwrap();
    drop(first);
    assert_eq!((sum.to_vec().unwrap()[0], reused.to_vec().unwrap()[0]), (5, 1000));
}

#[test]
fn eight_threads_share_four_streams_and_their_buffers() {
    let gpu = device();
    let streams: Vec<_> = (0..4).map(|_| gpu.stream().unwrap()).collect();
    let (ones, total) =
        (gpu.filled(512, 1).unwrap(), std::sync::Mutex::new(gpu.zeros(512).unwrap()));
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (streams, ones, total, rounds) = (&streams, &ones, &total, delay(&gpu) / 100);
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                let mut any = || &streams[random.usize(..4)];
                for _ in 0..50 {
                    let mut own = any().filled(512, 1).unwrap();
                    slowly_add(any(), rounds, ones, &mut own).unwrap();
                    slowly_add(any(), rounds, &own, &mut *total.lock().unwrap()).unwrap();
                }
            });
        }
    });
    assert_eq!(total.into_inner().unwrap().to_vec().unwrap(), [8 * 50 * 2; 512]);
}

fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    struct Unpark(std::thread::Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (mut future, waker) =
        (pin!(future.into_future()), Arc::new(Unpark(std::thread::current())).into());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::park(),
        }
    }
}

#[test]
fn events_are_awaited_and_timed() {
    let gpu = device();
    let (x, mut y) = (gpu.filled(64, 1).unwrap(), gpu.zeros(64).unwrap());
    let start = gpu.event().unwrap();
    slowly_add(&gpu, 50 * delay(&gpu), &x, &mut y).unwrap();
    let end = gpu.event().unwrap();
    block_on(gpu.event().unwrap()).unwrap();
    assert!(
        end.is_done().unwrap()
            && !end.since(&start).unwrap().is_zero()
            && start.since(&end).unwrap().is_zero()
    );
    assert!(matches!(end.since(&device().event().unwrap()), Err(Error::WrongDevice { .. })));
}

#[test]
fn the_cpu_device_has_no_cuda_stream() {
    assert!(matches!(Device::cpu().unwrap().cuda_stream(), Err(Error::Unsupported { .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_and_warpfit_use_each_others_memory_in_order() {
    let gpu = gpu();
    let theirs = CudaContext::new(0).unwrap().new_stream().unwrap();
    let (adopted, ones) =
        (gpu.adopt_stream(theirs.clone()).unwrap(), gpu.filled(256, 1u32).unwrap());
    let mut slice = theirs.clone_htod(&[10u32; 256]).unwrap();
    for stream in [&*gpu, &adopted] {
        stream
            .import_mut(&mut slice.as_view_mut(), |mut view| {
                slowly_add(stream, delay(&gpu), &ones, &mut view)
            })
            .unwrap();
    }
    assert_eq!(theirs.clone_dtoh(&slice).unwrap(), [12; 256]);

    // Their copy runs on a stream that Warpfit knows, and then on one that it does not.
    for stream in [&adopted, &*gpu] {
        let (mut ours, mut sum) = (gpu.zeros(256).unwrap(), gpu.zeros(256).unwrap());
        slowly_add(&gpu, delay(&gpu), &ones, &mut ours).unwrap();
        assert_eq!(theirs.clone_dtoh(&stream.export(&ours).unwrap()).unwrap(), [1; 256]);
        theirs.memcpy_dtod(&slice, &mut stream.export_mut(&mut ours).unwrap()).unwrap();
        slowly_add(&gpu, 0, &ours, &mut sum).unwrap();
        assert_eq!(sum.to_vec().unwrap(), [12; 256]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_higher_priority_is_more_urgent_to_the_driver() -> warpfit::Result<()> {
    let gpu = warpfit_tests::gpu();
    let [plain, raised, highest] = [0, 1, u32::MAX].map(|priority| {
        let (stream, mut found) = (gpu.stream_with_priority(priority).unwrap(), 1);
        let raw = stream.cuda_stream().unwrap().cu_stream();
        // SAFETY: the stream is alive, and one number is written.
        unsafe { warpfit::cudarc::driver::sys::cuStreamGetPriority(raw, &mut found) }
            .result()
            .unwrap();
        found
    });
    assert!(plain == 0 && raised == -1 && highest < raised, "{plain} {raised} {highest}");
    Ok(())
}
