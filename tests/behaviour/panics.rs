//! A panic in a kernel is an error with its place, and the device lives on.

use warpfit::Error;
use warpfit::prelude::*;
use warpfit_tests::{device, panic_of};

const GATHER_LINE: u32 = line!() + 3;
#[gpu_kernel]
fn gather(from: &u32, table: &[u32], out: &mut u32) {
    *out = table[*from as usize];
}

const CHECKED_LINE: u32 = line!() + 4;
fn checked(how: u32, values: &[u32]) -> u32 {
    let absent = values.get(100).copied();
    match how {
        0 => absent.unwrap(),
        1 => absent.expect("no such value"),
        2 => u8::try_from(values[0]).expect("too large").into(),
        3 => values[1..5].len() as u32,
        4 => values[0] / values[1],
        5 => panic!("value {} is bad", values[0]),
        _ => {
            assert!(values[0] < 10, "must be small");
            1
        }
    }
}

#[gpu_kernel]
fn fail(how: u32, values: &[u32], out: &mut u32) {
    *out = checked(how, values);
}

#[gpu_kernel(block = 64)]
fn fail_before_barrier(block: ThreadBlock, out: Option<&mut u32>) {
    assert_ne!(block.rank(), 33);
    block.sync();
    if let Some(out) = out {
        *out = 1;
    }
}

#[gpu_kernel(block = 32, domain = 64)]
fn fail_while_awaited(block: ThreadBlock, flag: &[AtomicU32]) {
    assert!(block.index().x == 1, "the first block gives up");
    block.wait_for(|| (flag[0].load(warpfit::atomic::Ordering::Acquire) == 1).then_some(()));
}

#[gpu_kernel]
fn increment(x: &mut u8) {
    *x += 1;
}

#[test]
fn a_bad_index_names_its_line_thread_index_and_length() {
    let gpu = device();
    let mut indices = vec![0; 5000];
    indices[4321] = 77;
    let (from, table, mut out) =
        (gpu.upload(&indices).unwrap(), gpu.filled(10, 5).unwrap(), gpu.zeros(5000).unwrap());
    let panic = panic_of(&gpu, launch!(gather(&gpu, &from, &table, &mut out), block = 128));
    assert_eq!(
        (panic.kernel, &*panic.location.file, panic.location.line, panic.location.column),
        ("gather", file!(), GATHER_LINE, 12)
    );
    assert_eq!(panic.out_of_bounds, Some((77, 10)));
    assert_eq!(panic.message, "index out of bounds: the len is 10 but the index is 77");
    // Four items to a thread, in the wide entry.
    assert_eq!((panic.block, panic.thread), ([4321 / 4 / 128, 0, 0], [4321 / 4 % 128, 0, 0]));

    gather(&gpu, &from.slice(..100).unwrap(), &table, &mut out.slice_mut(..100).unwrap()).unwrap();
    assert_eq!(out.slice(..100).unwrap().to_vec().unwrap(), [5; 100]);
}

#[test]
fn each_kind_of_panic_in_a_helper_has_its_line_and_message() {
    let gpu = device();
    let (values, mut out) = (gpu.upload(&[300, 0]).unwrap(), gpu.zeros(1).unwrap());
    let formatted = if gpu.is_gpu() { "the message has arguments" } else { "value 300 is bad" };
    let cases = [
        (0, "called `Option::unwrap()` on a `None` value"),
        (1, "no such value"),
        (2, "too large"),
        (3, "range end index 5 out of range for slice of length 2"),
        (4, "attempt to divide by zero"),
        (5, formatted),
        (7, "must be small"),
    ];
    for (how, message) in cases {
        let panic = panic_of(&gpu, fail(&gpu, how, &values, &mut out));
        assert!(panic.message.starts_with(message), "{panic}");
        assert_eq!(
            (&*panic.location.file, panic.location.line),
            (file!(), CHECKED_LINE + how),
            "{panic}"
        );
        assert_eq!(panic.out_of_bounds, (how == 3).then_some((5, 2)));
    }
}

#[test]
fn a_download_reports_the_panic_once_even_if_every_thread_fails() {
    let gpu = device();
    let (from, table, mut out) =
        (gpu.filled(1 << 20, 3).unwrap(), gpu.zeros(0).unwrap(), gpu.zeros(1 << 20).unwrap());
    let result = gather(&gpu, &from, &table, &mut out).and_then(|()| out.to_vec());
    assert!(matches!(result, Err(Error::Panic(_))));
    gpu.sync().unwrap();
}

#[test]
fn a_panic_ahead_of_a_barrier_or_a_wait_does_not_hang() {
    let gpu = device();
    let panic = panic_of(&gpu, fail_before_barrier(&gpu, &mut gpu.zeros(64).unwrap()));
    assert!(
        panic.thread == [33, 0, 0] && panic.message.starts_with("assertion `left != right` failed"),
        "{panic}"
    );
    assert_eq!(
        panic_of(&gpu, fail_while_awaited(&gpu, &mut gpu.zeros(1).unwrap())).message,
        "the first block gives up"
    );
}

#[test]
fn overflow_follows_the_build_profile_on_both_devices() {
    let gpu = device();
    let mut x = gpu.filled(3, 255u8).unwrap();
    let launched = increment(&gpu, &mut x);
    if cfg!(debug_assertions) {
        assert_eq!(panic_of(&gpu, launched).message, "attempt to add with overflow");
    } else {
        assert_eq!(launched.and_then(|()| x.to_vec()).unwrap(), [0; 3]);
    }
}

#[test]
fn a_barrier_in_a_destructor_does_not_hide_a_panic() {
    struct SyncAtEnd<'a>(ThreadBlock<'a>);

    impl Drop for SyncAtEnd<'_> {
        fn drop(&mut self) {
            self.0.sync();
        }
    }

    #[gpu_kernel(block = 64, domain = 64)]
    fn fail_while_guarded(block: ThreadBlock) {
        let _guard = SyncAtEnd(block);
        block.sync();
        assert!(block.rank() != 40, "not this one");
    }

    let gpu = device();
    assert_eq!(panic_of(&gpu, fail_while_guarded(&gpu)).message, "not this one");
}
