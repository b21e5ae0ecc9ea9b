//! Where kernels leave their panics and their lines, and how the host reads them.

use super::Handle;
use super::module::{at_once, succeeded};
use crate::backend::{Queue, Step};
use crate::error::{Error, KernelPanic, Result, SourceLocation};
use crate::kernel::Kernel;
use cudarc::driver::sys::{self, CUresult};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};
use warpfit_device::__private::{
    Cause, FaultRecord, Link, PRINT_CAPACITY, PrintBuffer, format_lines,
};

pub(super) struct Mailbox {
    /// In mapped host memory, so that looking at it takes no driver call.
    record: Handle<FaultRecord>,
    record_on_device: u64,
    claim: u64,
    /// Zero until a module that prints is loaded.
    print: AtomicU64,
}

impl Mailbox {
    /// The context is current.
    pub(super) fn new() -> Result<Self, CUresult> {
        let mut mailbox = Self {
            record: Handle(null_mut()),
            record_on_device: 0,
            claim: zeroed(size_of::<u32>())?,
            print: AtomicU64::new(0),
        };
        let (mut record, flags) =
            (null_mut(), sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP);
        // SAFETY: each writes one address, and the record is cleared only once it exists.
        unsafe {
            let mapped =
                succeeded(sys::cuMemHostAlloc(&mut record, size_of::<FaultRecord>(), flags))
                    .and_then(|()| {
                        succeeded(sys::cuMemHostGetDevicePointer_v2(
                            &mut mailbox.record_on_device,
                            record,
                            0,
                        ))
                    });
            mailbox.record = Handle(record.cast());
            mapped.inspect_err(|_| _ = mailbox.free())?;
            mailbox.record.0.write_bytes(0, 1);
        }
        Ok(mailbox)
    }

    /// What module number `number` is to be told. The context is current, and the device locked.
    pub(super) fn link(&self, number: usize, prints: bool) -> Result<Link, CUresult> {
        if prints && self.print.load(Ordering::Relaxed) == 0 {
            self.print.store(zeroed(size_of::<PrintBuffer>())?, Ordering::Relaxed);
        }
        Ok(Link {
            claim: self.claim,
            record: self.record_on_device,
            kernel: number as u64,
            print: self.print.load(Ordering::Relaxed),
        })
    }

    /// # Safety
    ///
    /// The context is current, and the mailbox is not used again.
    pub(super) unsafe fn free(&self) -> CUresult {
        // SAFETY: by this function's contract. The driver ignores null.
        unsafe {
            sys::cuMemFreeHost(self.record.0.cast());
            sys::cuMemFree_v2(self.print.load(Ordering::Relaxed));
            sys::cuMemFree_v2(self.claim)
        }
    }

    #[inline]
    pub(super) fn has_panic(&self) -> bool {
        // SAFETY: the record is mapped for as long as `self` lives. The GPU may be writing it.
        unsafe { (&raw const (*self.record.0).cause).read_volatile() != 0 }
    }

    #[inline]
    pub(super) fn may_have_lines(&self) -> bool {
        self.print.load(Ordering::Relaxed) != 0
    }

    /// Empties the mailbox. The device is locked, and no kernel is in flight.
    pub(super) fn collect(
        &self,
        queue: &dyn Queue,
        kernel_of_module: impl FnOnce(usize) -> Option<&'static Kernel>,
    ) -> Result<()> {
        // SAFETY: each step stays within the mailbox's own memory, or a local that outlives it.
        let run = |step| unsafe { queue.submit(&step) }.and_then(|()| queue.sync());
        if self.may_have_lines() {
            let (buffer, mut used) = (self.print.load(Ordering::Relaxed), 0usize);
            run(Step::Copy {
                to: (&raw mut used).expose_provenance() as u64,
                from: buffer,
                bytes: size_of_val(&used),
            })?;
            if used > 0 {
                let (mut lines, header) =
                    (vec![0u8; used.min(PRINT_CAPACITY)], std::mem::offset_of!(PrintBuffer, bytes));
                run(Step::Copy {
                    to: lines.as_mut_ptr().expose_provenance() as u64,
                    from: buffer + header as u64,
                    bytes: lines.len(),
                })?;
                run(Step::SetBytes { to: buffer, value: 0, count: header + lines.len() })?;
                let dropped = if used > PRINT_CAPACITY {
                    "(more lines were dropped: synchronise more often, or print less)\n"
                } else {
                    ""
                };
                print!("{}{dropped}", format_lines(&lines));
            }
        }
        if !self.has_panic() {
            return Ok(());
        }
        // SAFETY: no kernel is running, and the lock keeps other threads from the record.
        let record = unsafe {
            let record = self.record.0.read_volatile();
            (&raw mut (*self.record.0).cause).write_volatile(0);
            record
        };
        run(Step::SetWords { to: self.claim, value: 0, count: 1 })?;
        let kernel = kernel_of_module(record.kernel as usize);
        Err(Error::Panic(Box::new(decode(&record, kernel))))
    }
}

fn zeroed(bytes: usize) -> Result<u64, CUresult> {
    let mut address = 0;
    // SAFETY: the new block is that long, and is cleared before anything is told of it.
    unsafe {
        succeeded(sys::cuMemAlloc_v2(&mut address, bytes))?;
        at_once(|stream| sys::cuMemsetD8Async(address, 0, bytes, stream))?;
    }
    Ok(address)
}

fn decode(record: &FaultRecord, kernel: Option<&Kernel>) -> KernelPanic {
    let text = |bytes: &[u8]| {
        String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default())
            .into_owned()
    };
    let (slice_file, [first, second, len]) =
        (text(&record.file), record.values.map(|value| value as usize));
    let (file, line) = kernel
        .map_or((&*slice_file, record.line), |kernel| kernel.source_of(&slice_file, record.line));
    // In the standard library's words, so that both devices say the same.
    let (message, out_of_bounds) = match record.cause {
        cause if cause == Cause::Message as u32 => (text(&record.message), None),
        cause if cause == Cause::Formatted as u32 => {
            ("the message has arguments, which only the CPU device can format".into(), None)
        }
        cause if cause == Cause::Index as u32 => (
            format!("index out of bounds: the len is {second} but the index is {first}"),
            Some((first, second)),
        ),
        _ if first > len => (
            format!("range start index {first} out of range for slice of length {len}"),
            Some((first, len)),
        ),
        _ if first > second && second <= len => {
            (format!("slice index starts at {first} but ends at {second}"), None)
        }
        _ => (
            format!("range end index {second} out of range for slice of length {len}"),
            Some((second, len)),
        ),
    };
    KernelPanic {
        kernel: kernel.map_or("unknown", |kernel| kernel.name),
        location: SourceLocation { file: file.into(), line, column: record.column },
        block: record.block.map(|index| index as usize),
        thread: record.thread.map(|index| index as usize),
        message,
        out_of_bounds,
    }
}
