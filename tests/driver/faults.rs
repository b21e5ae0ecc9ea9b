//! Faults that lose the context, and those that do not.

use crate::scenario::{calls, cue, cued};
use crate::{assert_says, copy, increment};
use warpfit::prelude::*;
use warpfit::{Error, Result};

#[gpu_kernel(domain = 1)]
unsafe fn stray(x: *mut u32) {
    // SAFETY: the caller passes at least one element.
    unsafe { *x = 0 };
}

/// Launches `stray` between two safe kernels.
fn launch_three(gpu: &Device) -> Result<()> {
    let (mut x, mut y) = (gpu.zeros(8)?, gpu.zeros(8)?);
    increment(gpu, &mut x)?;
    // SAFETY: `x` is not empty.
    unsafe { stray(gpu, &mut x)? };
    copy(gpu, &x, &mut y)
}

#[track_caller]
fn suspects(error: &Error) -> &[&str] {
    let Error::ContextLost { suspects, .. } = error else { panic!("{error}") };
    suspects
}

#[test]
fn a_lost_context_names_the_launches_in_flight_with_unsafe_ones_first() {
    cued("fault_in_stray=700").run(|| {
        let gpu = Device::cuda(0)?;
        launch_three(&gpu)?;
        let error = gpu.sync().unwrap_err();
        assert_eq!(suspects(&error), ["stray", "increment", "copy"]);
        assert_says(&error, &["Fake 0 (cuda:0) is lost", "FAKE_700", "WARPFIT_BLOCKING=1"]);
        Ok(())
    });
}

#[test]
fn launches_that_are_known_to_have_finished_are_not_suspects() {
    cued("").run(|| {
        let gpu = Device::cuda(0)?;
        launch_three(&gpu).and_then(|()| gpu.sync())?;
        cue("fault_in_increment=719");
        increment(&gpu, &mut gpu.zeros(8)?)?;
        assert_eq!(suspects(&gpu.event()?.wait().unwrap_err()), ["increment"]);
        Ok(())
    });
}

#[test]
fn blocking_mode_names_the_exact_launch() {
    cued("fault_in_stray=700").with("WARPFIT_BLOCKING", "1").run(|| {
        assert_eq!(suspects(&launch_three(&Device::cuda(0)?).unwrap_err()), ["stray"]);
        assert_eq!(calls("cuLaunchKernel"), 2);
        Ok(())
    });
}

#[test]
fn later_calls_say_the_same_without_asking_the_driver() {
    cued("fault_in_stray=700").run(|| {
        let gpu = Device::cuda(0)?;
        let (mut x, stream) = (gpu.zeros(8)?, gpu.stream()?);
        launch_three(&gpu)?;
        let (first, before) = (gpu.sync().unwrap_err().to_string(), calls("cu"));
        let later = [
            gpu.sync(),
            stream.sync(),
            increment(&stream, &mut x),
            x.to_vec().map(drop),
            gpu.zeros::<u8>(1).map(drop),
            gpu.event().map(drop),
            gpu.trim(),
        ];
        assert_eq!(later.map(|result| result.unwrap_err().to_string()), [&*first; 7]);
        assert_eq!(calls("cu"), before);
        assert!(matches!(Device::best(), Err(Error::ContextLost { .. })));
        Ok(())
    });
}

/// A test for each, since a context stays lost.
macro_rules! codes_that_lose_the_context {
    ($($name:ident = $code:literal,)*) => {$(
        #[test]
        fn $name() {
            cued(concat!("fault_in_stray=", $code)).run(|| {
                let gpu = Device::cuda(0)?;
                launch_three(&gpu)?;
                assert!(matches!(gpu.sync(), Err(Error::ContextLost { .. })));
                Ok(())
            });
        }
    )*};
}

codes_that_lose_the_context! {
    a_contained_error_loses_the_context = 226,
    a_leak_of_tensor_memory_loses_the_context = 721,
    a_terminated_mps_client_loses_the_context = 810,
    an_external_devices_error_loses_the_context = 911,
}

#[test]
fn any_other_failure_leaves_the_device_usable() {
    cued("cuLaunchKernel=1").run(|| {
        let gpu = Device::cuda(0)?;
        let mut x = gpu.zeros(8)?;
        assert_says(
            &increment(&gpu, &mut x).unwrap_err(),
            &["launch `increment` on Fake 0", "FAKE_1"],
        );
        cue("cuLaunchKernel=0");
        increment(&gpu, &mut x).and_then(|()| gpu.sync())
    });
}

#[test]
fn a_failure_in_a_destructor_does_not_surface_in_the_next_call() {
    cued("cuStreamDestroy_v2=400 cuEventDestroy_v2=400").run(|| {
        let gpu = Device::cuda(0)?;
        let before = calls("cuStreamDestroy");
        drop(gpu.stream()?);
        assert_eq!(calls("cuStreamDestroy"), before + 1);
        gpu.stream().map(drop)
    });
}
