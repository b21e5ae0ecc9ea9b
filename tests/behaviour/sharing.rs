//! Buffers that several processes use.

use std::process::{Child, Command, Stdio};
use warpfit::prelude::*;
use warpfit::{Error, Result};
use warpfit_tests::device;

const HANDLE: &str = "WARPFIT_TEST_HANDLE";
const LEN: usize = 300_000;

#[gpu_kernel]
fn count(x: &mut u32) {
    *x += 1;
}

/// Runs the calling test again, in a process that finds `handle` in [`HANDLE`].
fn worker(handle: &str) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    command.env(HANDLE, handle).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    assert!(
        matches!(&result, Err(Error::BadHandle { reason, .. }) if reason.contains(expected)),
        "{result:?}"
    );
}

#[test]
fn workers_take_turns_and_no_reader_sees_half_of_one() -> Result<()> {
    let gpu = device();
    let take_turns = |mut buffer: warpfit::IpcBuffer<u32>| {
        for _ in 0..10 {
            buffer.write(&gpu, |mut view| (0..2).try_for_each(|_| count(&gpu, &mut view)))?;
            let seen = buffer.read(&gpu, |view| view.to_vec())?;
            assert!(seen[0] % 2 == 0 && seen.iter().all(|&each| each == seen[0]));
        }
        Ok(())
    };
    if let Ok(handle) = std::env::var(HANDLE) {
        return take_turns(gpu.open_ipc_buffer(&handle)?);
    }
    let totals = gpu.ipc_buffer::<u32>(LEN)?;
    // As a line of a file that was saved on Windows.
    let workers = [totals.handle(), &format!("\u{feff}{}\r\n", totals.handle())].map(worker);
    take_turns(gpu.open_ipc_buffer(totals.handle())?)?;
    assert!(workers.map(|worker| worker.wait_with_output().unwrap().status.success()) == [true; 2]);
    assert!(totals.read(&gpu, |view| view.to_vec())? == [60; LEN]);
    Ok(())
}

#[test]
fn a_buffer_outlives_its_maker_and_its_handle_does_not() -> Result<()> {
    use std::io::BufRead;
    let gpu = device();
    if std::env::var_os(HANDLE).is_some() {
        let mut made = gpu.ipc_buffer(LEN)?;
        made.write(&gpu, |mut view| gpu.fill(&mut view, 7u32))?;
        println!("\n{}", made.handle());
        // It is killed while it waits here.
        std::io::read_to_string(std::io::stdin()).unwrap();
        return Ok(());
    }
    let mut maker = worker("");
    let lines = std::io::BufReader::new(maker.stdout.as_mut().unwrap()).lines();
    let handle = lines.map(|line| line.unwrap()).find(|line| line.starts_with("warpfit-")).unwrap();
    let opened = gpu.open_ipc_buffer::<u32>(&handle);
    maker.kill().and_then(|()| maker.wait()).unwrap();
    let mut opened = opened?;
    opened.write(&gpu, |mut view| count(&gpu, &mut view))?;
    assert!(opened.read(&gpu, |view| view.to_vec())? == [8; LEN]);
    assert_refused(gpu.open_ipc_buffer::<u32>(&handle), "its maker has dropped it or ended");
    Ok(())
}

#[test]
fn a_writer_that_dies_ends_its_turn_and_is_reported() -> Result<()> {
    let gpu = device();
    if let Ok(handle) = std::env::var(HANDLE) {
        return gpu.open_ipc_buffer::<u32>(&handle)?.write(&gpu, |_| std::process::exit(3));
    }
    let buffer = gpu.ipc_buffer::<u32>(1)?;
    assert_eq!(worker(buffer.handle()).wait_with_output().unwrap().status.code(), Some(3));
    assert_refused(buffer.read(&gpu, |view| view.to_vec()), "may be half written");

    let mut buffer = gpu.ipc_buffer::<u32>(1)?;
    assert!(buffer.write(&gpu, |view| view.slice(..2).map(drop)).is_err());
    let cut_short = buffer.write(&gpu, |mut x| gpu_map!(&gpu, |x: &mut u32| *x /= *x));
    assert!(matches!(cut_short, Err(Error::Panic(_))), "{cut_short:?}");
    assert_refused(buffer.write(&gpu, |_| Ok(())), "may be half written");
    Ok(())
}

#[test]
fn a_wrong_handle_type_or_turn_is_refused() -> Result<()> {
    let (gpu, other) = (device(), device());
    gpu.set_memory_limit(Some(0))?;
    assert!(gpu.ipc_buffer::<u32>(0)?.is_empty());
    let mut buffer = gpu.ipc_buffer::<u32>(1)?;
    let handle = buffer.handle().to_owned();
    assert_refused(gpu.open_ipc_buffer::<f32>(&handle), "holds `u32`s of 4 bytes, and not `f32`s");
    for text in ["", "0x7f0000000000", &handle.repeat(100)] {
        assert_refused(gpu.open_ipc_buffer::<u32>(text), "not a handle");
    }
    assert!(matches!(buffer.read(&other, |_| Ok(())), Err(Error::WrongDevice { .. })));
    assert!(matches!(gpu.ipc_buffer::<u32>(1 << 62), Err(Error::TooLarge { .. })));
    let graph = buffer.write(&gpu, |mut view| gpu.record(|on| count(on, &mut view)))?;
    assert!(graph.launch(&gpu).unwrap_err().to_string().contains("has been given back"));
    drop(buffer);
    assert_refused(gpu.open_ipc_buffer::<u32>(&handle), "its maker has dropped it");
    Ok(())
}
