//! Buffers that reach another GPU or another process.

use crate::scenario::{calls, cue, cued};
use crate::{assert_says, copy, increment};
use std::panic::{AssertUnwindSafe, catch_unwind};
use warpfit::{Device, Error};

#[test]
fn a_buffer_from_another_gpu_does_not_reach_the_driver() {
    cued("gpus=2").run(|| {
        let (first, second) = (Device::cuda(0)?, Device::cuda(1)?);
        let (from, mut to, before) = (first.zeros(8)?, second.zeros(8)?, calls("cu"));
        let error = copy(&second, &from, &mut to).unwrap_err();
        assert!(matches!(error, Error::WrongDevice { operation: "copy", argument: "from", .. }));
        assert_says(&error, &["on Fake 1 (cuda:1)", "belongs to Fake 0 (cuda:0)"]);
        assert_eq!(calls("cu"), before);
        copy(&second, &second.transfer(&from)?, &mut to)
    });
}

#[test]
fn a_transfer_is_one_copy_between_peers_and_otherwise_goes_through_the_host() {
    cued("gpus=2").run(|| {
        let (first, second) = (Device::cuda(0)?, Device::cuda(1)?);
        let from = first.filled(1, 7u32)?;
        // The last is a GPU that has too many peers already.
        for (cues, copies) in
            [("peers=0", 2), ("peers=1", 1), ("", 1), ("cuCtxEnablePeerAccess=711", 2)]
        {
            cue(cues);
            let (before, to) = (calls("cuMemcpyAsync"), second.transfer(&from)?);
            assert_eq!(
                (calls("cuMemcpyAsync") - before, to.to_vec()?),
                (copies, vec![7]),
                "{cues}"
            );
        }
        Ok(())
    });
}

#[test]
fn a_shared_buffer_opens_on_its_own_gpu_alone_and_is_unmapped_by_each_user() {
    cued("gpus=2").run(|| {
        let (first, second) = (Device::cuda(0)?, Device::cuda(1)?);
        drop(first.allocate::<u8>(900 << 20)?);
        let made = first.ipc_buffer::<u8>(500 << 20)?;
        for (other, name) in [(second, "Fake 1"), (Device::cpu()?, "the CPU device")] {
            let error = other.open_ipc_buffer::<u8>(made.handle()).unwrap_err();
            assert_says(&error, &["it is on Fake 0", name, "open the same device"]);
        }
        drop((Device::cuda(0)?.open_ipc_buffer::<u8>(made.handle())?, made));
        assert_eq!(["cuMemMap", "cuMemUnmap", "cuMemAddressFree"].map(calls), [2; 3]);
        let _most = first.allocate::<u8>(900 << 20)?;
        assert!(matches!(first.ipc_buffer::<u8>(500 << 20), Err(Error::OutOfMemory(_))));
        Ok(())
    });
}

#[test]
fn unified_memory_is_refused_where_touching_it_could_end_the_process() {
    cued("").run(|| {
        assert_says(
            &Device::cuda(0)?.unified(1, 0u8).unwrap_err(),
            &["while any kernel runs", "`pinned`"],
        );
        Ok(())
    });
}

#[test]
fn each_gpu_allocates_in_its_own_context_on_any_thread() {
    cued("gpus=2").run(|| {
        let gpus = [Device::cuda(0)?, Device::cuda(1)?];
        let allocate = || gpus[0].allocate::<u8>(100 << 20);
        let _buffers =
            (allocate()?, std::thread::scope(|scope| scope.spawn(allocate).join().unwrap())?);
        assert_eq!(gpus[1].memory_stats()?.free - gpus[0].memory_stats()?.free, 200 << 20);
        Ok(())
    });
}

#[test]
fn a_forked_child_is_refused_and_leaves_the_driver_alone() {
    cued("").run(|| {
        let gpu = Device::cuda(0)?;
        let (mut x, stream, event) = (gpu.zeros(8)?, gpu.stream()?, gpu.event()?);
        let (parent, before) = (std::process::id(), calls("cu"));
        assert!(passes_in_fork(move || {
            let launched = increment(&gpu, &mut x);
            assert_says(launched.as_ref().unwrap_err(), &["argument `x` of `increment`", "fork"]);
            let others = [
                x.to_vec().map(drop),
                gpu.zeros::<u8>(1).map(drop),
                stream.sync(),
                event.wait(),
                Device::best().map(drop),
            ];
            for result in others.into_iter().chain([launched]) {
                let Err(Error::Forked { owner, user, .. }) = result else { panic!("{result:?}") };
                assert_eq!((owner, user), (parent, std::process::id()));
            }
            drop((x, stream, event, gpu));
            assert_eq!(calls("cu"), before);
        }));
        Ok(())
    });
}

fn passes_in_fork(child: impl FnOnce()) -> bool {
    let mut status = -1;
    // SAFETY: the only other thread is waiting for this one, and the child never returns.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(catch_unwind(AssertUnwindSafe(child)).is_err().into()),
            pid => libc::waitpid(pid, &mut status, 0) == pid && status == 0,
        }
    }
}
