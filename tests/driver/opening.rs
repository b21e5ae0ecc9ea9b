//! Finding the driver, and choosing and opening a GPU.

use crate::assert_says;
use crate::scenario::{calls, cue, cued};
use warpfit::{Device, Error};

const MIB: u64 = 1 << 20;

#[test]
fn with_only_a_stub_the_best_device_is_the_cpu() {
    cued("cuDriverGetVersion=34").run(|| {
        assert!(matches!(Device::cuda(0), Err(Error::NoDriver)));
        assert!(!Device::best()?.is_gpu());
        Ok(())
    });
}

#[test]
fn a_gpu_that_is_asked_for_by_name_has_no_fallback() {
    cued("cuInit=34").with("WARPFIT_DEVICE", "cuda").run(|| {
        assert!(matches!(Device::best(), Err(Error::NoDriver)));
        Ok(())
    });
}

#[test]
fn a_stub_that_hides_the_driver_is_an_error() {
    cued("").behind_stub().run(|| {
        assert_says(&Device::best().unwrap_err(), &["stub", "LD_LIBRARY_PATH"]);
        Ok(())
    });
}

#[test]
fn an_old_driver_gives_both_versions() {
    cued("version=11020").run(|| {
        let error = Device::best().unwrap_err();
        assert!(matches!(error, Error::DriverTooOld { found: 11020, needed: 11040, .. }));
        assert_says(&error, &["supports CUDA 11.2", "needs 11.4"]);
        Ok(())
    });
}

#[test]
fn an_old_driver_with_no_gpu_gives_the_cpu() {
    cued("version=11020 cuInit=100").run(|| {
        assert!(!Device::best()?.is_gpu());
        Ok(())
    });
}

#[test]
fn with_no_gpu_the_best_device_is_the_cpu() {
    cued("").run(|| {
        for cues in ["cuInit=100", "cuInit=0 gpus=0"] {
            cue(cues);
            assert!(matches!(Device::cuda(0), Err(Error::NoDevice)), "{cues}");
            assert!(!Device::best()?.is_gpu());
        }
        Ok(())
    });
}

#[test]
fn a_bad_ordinal_gives_the_count() {
    cued("gpus=2").with("WARPFIT_DEVICE", "cuda:2").run(|| {
        assert!(matches!(Device::best(), Err(Error::BadOrdinal { ordinal: 2, count: 2, .. })));
        // As the driver's 32-bit number, this would be GPU 0.
        assert!(matches!(Device::cuda(1 << 32), Err(Error::BadOrdinal { .. })));
        Ok(())
    });
}

#[test]
fn a_bad_device_name_gives_the_choices() {
    cued("").with("WARPFIT_DEVICE", "cuda:first").run(|| {
        let error = Device::best().unwrap_err();
        assert!(matches!(error, Error::BadDeviceName { .. }));
        assert_says(&error, &["`cuda:first`", "`cuda:N`"]);
        Ok(())
    });
}

#[test]
fn a_gpu_that_fails_is_an_error_at_every_stage() {
    cued("").run(|| {
        for (function, code, phrase) in [
            ("cuInit", 803, "a reboot"),
            ("cuInit", 804, "forward-compatible"),
            ("cuDeviceGetCount", 999, "ask the NVIDIA driver"),
            ("cuDeviceGetName", 999, "ask the NVIDIA driver"),
            ("cuDevicePrimaryCtxRetain", 46, "exclusive mode"),
            ("cuMemHostAlloc", 304, "open the device on Fake 0"),
            ("cuStreamCreate", 999, "open the device"),
            ("cuEventCreate", 999, "make an event"),
            ("cuMemGetInfo_v2", 999, "free memory"),
        ] {
            cue(&format!("{function}={code}"));
            assert_says(&Device::best().unwrap_err(), &[phrase, &format!("FAKE_{code}")]);
            cue(&format!("{function}=0"));
        }
        assert!(Device::best()?.is_gpu());
        Ok(())
    });
}

#[test]
fn no_memory_for_a_context_names_who_holds_it() {
    cued("held_mib_0=1000").run(|| {
        let error = Device::best().unwrap_err();
        let Error::NoMemoryForContext { free, total, holders, .. } = &error else {
            panic!("{error}")
        };
        assert_eq!((*free, *total), (Some(24 * MIB), 1024 * MIB));
        let holders: Vec<_> =
            holders.iter().map(|it| (it.pid, it.name.is_some(), it.bytes)).collect();
        let own = std::process::id();
        assert_eq!(holders, [(own, true, Some(750 * MIB)), (5_000_000, false, Some(250 * MIB))]);
        assert_says(&error, &["Fake 0 (cuda:0)", "24.0 MiB of 1.0 GiB", "5000000 holds 250.0 MiB"]);

        cue("held_mib_0=0");
        assert!(Device::best()?.is_gpu());
        Ok(())
    });
}

#[test]
fn no_memory_for_a_context_without_nvml_gives_the_total() {
    cued("held_mib_0=1000 nvmlInit_v2=9").run(|| {
        let error = Device::best().unwrap_err();
        assert!(matches!(&error, Error::NoMemoryForContext { free: None, holders, .. } if holders.is_empty()));
        assert_says(&error, &["1.0 GiB in all", "NVML is not there"]);
        Ok(())
    });
}

#[test]
fn listing_gpus_opens_none() {
    cued("gpus=2 held_mib_0=600 held_mib_1=100").run(|| {
        let gpus = Device::list()?;
        let found: Vec<_> =
            gpus.iter().map(|gpu| (&*gpu.name, gpu.capability, gpu.free_bytes / MIB)).collect();
        assert_eq!(found, [("Fake 0", 80, 424), ("Fake 1", 80, 924)]);
        assert_eq!(calls("cuDevicePrimaryCtxRetain"), 0);
        assert_eq!(Device::most_free()?.to_string(), "Fake 1 (cuda:1)");
        Ok(())
    });
}

#[test]
fn each_slice_of_a_card_has_its_own_free_memory() {
    cued("sliced=1 gpus=2 held_mib_0=600 held_mib_1=100").run(|| {
        let free: Vec<_> = Device::list()?.iter().map(|gpu| gpu.free_bytes / MIB).collect();
        assert_eq!((free, calls("cuDevicePrimaryCtxRetain")), (vec![424, 924], 0));
        Ok(())
    });
}

#[test]
fn without_nvml_a_full_gpu_is_passed_over() {
    cued("gpus=2 held_mib_0=1000 nvmlInit_v2=9").with("WARPFIT_DEVICE", "cuda:most-free").run(
        || {
            assert_eq!(Device::list()?[0].free_bytes, 0);
            assert_eq!(Device::best()?.to_string(), "Fake 1 (cuda:1)");
            Ok(())
        },
    );
}
