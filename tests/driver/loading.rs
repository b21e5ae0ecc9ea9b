//! Choosing a kernel's image, and having the driver compile it.

use crate::scenario::{calls, cue, cued};
use crate::{assert_says, increment};
use warpfit::Error;
use warpfit::error::Resource;
use warpfit::prelude::*;

#[gpu_kernel(targets(sm_61, sm_80, sm_90, sm_120))]
fn portable(x: &mut u32) {
    *x += 1;
}

#[gpu_kernel(targets(sm_90))]
fn recent(x: &mut u32) {
    *x += 1;
}

/// The target of the image that `portable` runs from on a new device.
fn chosen_target() -> warpfit::Result<String> {
    let gpu = Device::cuda(0)?;
    let mut x = gpu.zeros(8)?;
    let report = gpu.explain(|gpu| portable(gpu, &mut x))?;
    Ok(report.ptx.lines().find_map(|line| line.strip_prefix(".target ")).unwrap().into())
}

#[test]
fn the_newest_image_that_the_gpu_runs_is_chosen() {
    cued("").run(|| {
        for (capability, target) in
            [(61, "sm_61"), (75, "sm_61"), (86, "sm_80"), (100, "sm_90"), (120, "sm_120")]
        {
            cue(&format!("capability={capability}"));
            assert_eq!(chosen_target()?, target);
        }
        Ok(())
    });
}

#[gpu_kernel(targets(sm_80, sm_90a, sm_100a))]
fn specific(x: &mut u32) {
    *x += 1;
}

#[test]
fn an_image_for_one_architecture_is_chosen_on_that_alone() {
    cued("").run(|| {
        for (capability, target) in
            [(89, "sm_80"), (90, "sm_90a"), (100, "sm_100a"), (103, "sm_80"), (120, "sm_80")]
        {
            cue(&format!("capability={capability}"));
            let gpu = Device::cuda(0)?;
            let report = gpu.explain(|on| specific(on, &mut gpu.zeros(8)?))?;
            assert!(report.ptx.contains(&format!(".target {target}\n")), "{capability}");
        }
        Ok(())
    });
}

#[test]
fn an_image_that_the_driver_cannot_read_is_passed_over() {
    // The image for sm_120 is PTX 8.7, which came with CUDA 12.8.
    cued("capability=120 version=12070").run(|| {
        assert_eq!(chosen_target()?, "sm_90");
        Ok(())
    });
}

#[test]
fn ptx_newer_than_the_driver_gives_both_versions() {
    cued("capability=90 version=11040").run(|| {
        let gpu = Device::cuda(0)?;
        let error = recent(&gpu, &mut gpu.zeros(8)?).unwrap_err();
        assert!(
            matches!(&error, Error::Refused(refusal) if refusal.resource == Resource::PtxVersion)
        );
        assert_says(&error, &["`recent`", "PTX 7.8", "up to 7.4", "update the driver"]);
        assert_eq!(calls("cuModuleLoad"), 0);
        Ok(())
    });
}

#[test]
fn an_old_gpu_is_told_which_target_to_add() {
    cued("capability=61").run(|| {
        let gpu = Device::cuda(0)?;
        let error = increment(&gpu, &mut gpu.zeros(8)?).unwrap_err();
        assert!(matches!(&error, Error::Refused(refusal) if refusal.resource == Resource::ComputeCapability));
        assert_says(&error, &["sm_70 and later", "this is sm_61", "`targets(sm_61, sm_70)`"]);
        assert_eq!(calls("cuModuleLoad"), 0);
        Ok(())
    });
}

#[test]
fn a_jit_failure_carries_its_log_and_spares_the_device() {
    cued("jit_fails=1").run(|| {
        let gpu = Device::cuda(0)?;
        let mut x = gpu.zeros(8)?;
        let error = increment(&gpu, &mut x).unwrap_err();
        assert!(matches!(error, Error::Jit { kernel: "increment", .. }));
        assert_says(&error, &["Fake 0", "ptxas error: line 7", "FAKE_218"]);

        cue("jit_fails=0");
        for _ in 0..3 {
            increment(&gpu, &mut x)?;
        }
        assert_eq!((calls("cuModuleLoad"), calls("cuLaunchKernel")), (2, 3));
        Ok(())
    });
}
