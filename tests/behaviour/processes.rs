//! What takes a process of its own: environment variables, printed lines, forks and lost contexts.

use std::process::Command;
use warpfit::Error;
use warpfit::prelude::*;
use warpfit_tests::{device, gpu};

const ROLE: &str = "WARPFIT_TEST_ROLE";

/// Runs the calling test again in a new process, where `child` runs in its place. Returns what that
/// printed, or `None` in the child.
fn in_child(variables: &[(&str, &str)], child: impl FnOnce()) -> Option<String> {
    if std::env::var_os(ROLE).is_some() {
        child();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([
        std::thread::current().name().unwrap(),
        "--exact",
        "--include-ignored",
        "--nocapture",
    ]);
    let output = command.env(ROLE, "child").envs(variables.iter().copied()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Some(printed)
}

#[gpu_kernel]
fn show(#[index] i: usize, x: &f32) {
    const NAME: &str = "x";
    if i == 1 {
        gpu_println!(
            "{NAME}[{i}] = {:>7.2} {{{pair:?}}} {1:#06x}",
            x,
            255u8,
            pair = (Some('é'), [-1i8, 2])
        );
    }
}

#[test]
fn a_kernel_prints_as_println_would() {
    let child = || {
        let gpu = device();
        show(&gpu, &gpu.upload(&[0.0, 1.5, 3.0]).unwrap()).and_then(|()| gpu.sync()).unwrap();
    };
    let Some(printed) = in_child(&[], child) else { return };
    assert_eq!(
        printed.matches("x[1] =    1.50 {(Some('é'), [-1, 2])} 0x00ff\n").count(),
        1,
        "{printed}"
    );
}

#[test]
fn tuning_restores_the_arguments_and_remembers_the_winner() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"\xff damaged\n2 from a later version\n1 cut off").unwrap();
    let run = || {
        in_child(
            &[("WARPFIT_TUNING_FILE", file.path().to_str().unwrap())],
            crate::launches::tune_and_print_the_block,
        )
    };
    let Some(first) = run() else { return };
    let stored = std::fs::read(&file).unwrap();
    assert!(
        stored.starts_with(b"\xff damaged\n2 from a later version\n")
            && stored.split(|&byte| byte == b'\n').count() == 5
    );
    let winner =
        |printed: &str| printed.split_once("winner").unwrap().1.lines().next().unwrap().to_owned();
    assert_eq!(winner(&run().unwrap()), winner(&first));
    assert_eq!(std::fs::read(&file).unwrap(), stored);
}

#[test]
fn the_fastest_variant_is_launched_once_and_remembered() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let variables = [("WARPFIT_TUNING_FILE", file.path().to_str().unwrap())];
    let run = || in_child(&variables, || crate::variants::tune_and_check().unwrap());
    let Some(_) = run() else { return };
    let stored = std::fs::read_to_string(&file).unwrap();
    assert_eq!(stored.matches("\n2 ").count(), 1, "{stored}");
    run();
    assert_eq!(std::fs::read_to_string(&file).unwrap(), stored);
}

#[test]
fn the_variable_decides_the_best_device() {
    let child = || println!("got {:?}", Device::best());
    let hidden = ("CUDA_VISIBLE_DEVICES", "");
    for (name, expected) in [
        ("", "Ok(Device(CPU ("),
        ("cpu:sm_75", "as Tesla T4"),
        ("cuda", "Err(the NVIDIA driver"),
        ("gpu", "`gpu`, which names no device"),
    ] {
        let Some(printed) = in_child(&[("WARPFIT_DEVICE", name), hidden], child) else { return };
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
fn use_after_a_fork_is_an_error_that_names_the_argument() {
    in_child(&[], || {
        let gpu = device();
        let x = gpu.upload(&[1.0f32]).unwrap();
        // SAFETY: the test's other thread only waits, and the child leaves by `_exit`.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let named = show(&gpu, &x).is_err_and(|error| {
                    error.to_string().starts_with("the argument `x` of `show` belongs to process")
                });
                let refused = [x.to_vec().err(), gpu.sync().err(), gpu.zeros::<u8>(1).err()]
                    .iter()
                    .all(|error| matches!(error, Some(Error::Forked { .. })));
                drop((x, gpu));
                libc::_exit(i32::from(!(named && refused)));
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
        assert_eq!(x.to_vec().unwrap(), [1.0]);
    });
}

/// # Safety
///
/// It never is: it writes where no memory is mapped.
#[gpu_kernel(domain = 1)]
unsafe fn wild_write(address: usize) {
    // SAFETY: none. The fault is what is tested.
    unsafe { (address as *mut u32).write_volatile(1) };
}

#[test]
#[ignore = "needs a GPU"]
fn a_fault_loses_the_context_and_names_its_suspects() {
    let child = || {
        let gpu = gpu();
        let x = gpu.upload(&[0.0f32]).unwrap();
        // SAFETY: a GPU stops at an unmapped address, and this process is there to be lost.
        let first = show(&gpu, &x)
            .and_then(|()| unsafe { wild_write(&gpu, 64) })
            .and_then(|()| gpu.sync())
            .unwrap_err();
        assert_eq!(x.to_vec().unwrap_err().to_string(), first.to_string());
        let Error::ContextLost { suspects, .. } = first else { panic!("{first}") };
        println!("suspects {suspects:?}");
    };
    for (blocking, expected) in
        [("0", r#"suspects ["wild_write", "show"]"#), ("1", r#"suspects ["wild_write"]"#)]
    {
        let Some(printed) = in_child(&[("WARPFIT_BLOCKING", blocking)], child) else { return };
        assert!(printed.contains(expected), "{printed}");
    }
}
