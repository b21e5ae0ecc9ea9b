//! Panics: write a record for the host, then end the thread. A trap would destroy the context.
//!
//! The compiler sends `core`'s panic functions to the `__warpfit_*` ones here, which have the
//! same signatures. That keeps their numbers, and leaves `core::fmt` out of the kernel.

use crate::fault::{Cause, FAULT_TEXT, FaultRecord};
use core::arch::asm;
use core::fmt::{Arguments, Debug};
use core::panic::{Location, PanicInfo};
use core::sync::atomic::{AtomicU32, Ordering};

unsafe extern "C" {
    /// The compiler replaces each call by a constant.
    safe fn __warpfit_has_roles() -> bool;
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    let at = info.location().unwrap_or(Location::caller());
    match info.message().as_str() {
        Some(message) => report_message(at, message),
        None => report(at, Cause::Formatted, 0, 0, 0),
    }
}

#[unsafe(no_mangle)]
#[track_caller]
fn __warpfit_bad_index(index: usize, len: usize) -> ! {
    report(Location::caller(), Cause::Index, index, len, 0)
}

#[unsafe(no_mangle)]
#[track_caller]
fn __warpfit_bad_range(start: usize, end: usize, len: usize) -> ! {
    report(Location::caller(), Cause::Range, start, end, len)
}

#[unsafe(no_mangle)]
#[track_caller]
fn __warpfit_expect_failed(message: &str) -> ! {
    report_message(Location::caller(), message)
}

#[unsafe(no_mangle)]
#[track_caller]
fn __warpfit_unwrap_failed(message: &str, _error: &dyn Debug) -> ! {
    report_message(Location::caller(), message)
}

/// `kind` is `core`'s `AssertKind`.
#[unsafe(no_mangle)]
#[track_caller]
fn __warpfit_assert_failed(kind: u8, _: &dyn Debug, _: &dyn Debug, note: Option<Arguments>) -> ! {
    let general = match kind {
        0 => "assertion `left == right` failed",
        1 => "assertion `left != right` failed",
        _ => "assertion `left matches right` failed",
    };
    report_message(Location::caller(), note.and_then(|note| note.as_str()).unwrap_or(general))
}

#[unsafe(no_mangle)]
fn __warpfit_abort() -> ! {
    report_message(Location::caller(), "the kernel aborted")
}

#[inline(always)]
fn report_message(at: &Location, message: &str) -> ! {
    report(at, Cause::Message, message.as_ptr().expose_provenance(), message.len(), 0)
}

#[inline(always)]
fn report(at: &Location, cause: Cause, first: usize, second: usize, third: usize) -> ! {
    if __warpfit_has_roles() {
        super::pipeline::outlast_products();
    }
    write_record(at, cause, first, second, third)
}

/// One copy serves all of a kernel's panics. Its arguments are scalars, so it needs no stack.
#[inline(never)]
#[cold]
#[unsafe(export_name = "__warpfit_report")]
fn write_record(at: &Location, cause: Cause, first: usize, second: usize, third: usize) -> ! {
    // Reading first keeps a million failing threads from queueing at one atomic.
    if has_faulted() || claim().swap(1, Ordering::Relaxed) != 0 {
        exit();
    }
    let record = super::link().record as *mut FaultRecord;
    // SAFETY: the claim makes this thread the record's only writer until the host has read it.
    // With `Cause::Message`, the first two values are the parts of a live `&str`.
    unsafe {
        (*record).line = at.line();
        (*record).column = at.column();
        (*record).block = super::block_index();
        (*record).thread = super::thread_index();
        (*record).kernel = super::link().kernel;
        (*record).values = [first as u64, second as u64, third as u64];
        copy_text(&raw mut (*record).file, at.file().as_ptr(), at.file().len());
        let len = if matches!(cause, Cause::Message) { second } else { 0 };
        copy_text(&raw mut (*record).message, core::ptr::with_exposed_provenance(first), len);
        asm!("membar.sys;");
        (&raw mut (*record).cause).write_volatile(cause as u32);
    }
    exit()
}

#[inline(always)]
unsafe fn copy_text(to: *mut [u8; FAULT_TEXT], from: *const u8, len: usize) {
    let mut at = 0;
    while at < FAULT_TEXT {
        // SAFETY: the caller passes `len` readable bytes, and `at` is within the field.
        unsafe {
            // Unrolled, this is a quarter of the driver's work on a small kernel.
            asm!(".pragma \"nounroll\";");
            let byte = if at < len { *from.add(at) } else { 0 };
            to.cast::<u8>().add(at).write_volatile(byte);
            // Hides the count, so that LLVM leaves the loop rolled too.
            asm!("add.u64 {0}, {0}, 1;", inout(reg64) at, options(pure, nomem));
        }
    }
}

#[inline(always)]
fn claim() -> &'static AtomicU32 {
    // SAFETY: the host keeps the word allocated for as long as the module is loaded.
    unsafe { &*(super::link().claim as *const AtomicU32) }
}

/// Ends a thread that waits for one which has panicked. That one has made the report.
#[inline(always)]
pub(super) fn give_up() -> ! {
    report_message(Location::caller(), "")
}

/// Whether a thread has panicked since the host last looked.
#[inline(always)]
pub(super) fn has_faulted() -> bool {
    claim().load(Ordering::Relaxed) != 0
}

#[inline(always)]
pub(super) fn exit() -> ! {
    if __warpfit_has_roles() {
        super::leave::leave(true);
    }
    // SAFETY: nothing outlives a GPU thread that borrows from it.
    unsafe { asm!("exit;", options(noreturn)) }
}
