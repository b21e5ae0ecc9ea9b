//! Catches a kernel's panic, with its place, and keeps it off the error output.

use crate::error::{Error, KernelPanic, SourceLocation};
use crate::kernel::Kernel;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    static LOCATION: RefCell<Option<SourceLocation>> = const { RefCell::new(None) };
}

pub(super) struct Caught {
    payload: Box<dyn Any + Send>,
    location: Option<SourceLocation>,
}

pub(super) fn catch<T>(kernel: impl FnOnce() -> T) -> Result<T, Caught> {
    static HOOK: Once = Once::new();
    // The hook cannot be changed during a panic. Under `panic = "abort"`, the message must show.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        HOOK.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| match IN_KERNEL.try_with(Cell::get) {
                Ok(true) => LOCATION.set(info.location().map(SourceLocation::of)),
                _ => earlier(info),
            }));
        });
    }
    let was_in_kernel = IN_KERNEL.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(kernel));
    IN_KERNEL.set(was_in_kernel);
    result.map_err(|payload| Caught { payload, location: LOCATION.take() })
}

impl Caught {
    pub(super) fn into_error(
        self,
        kernel: &Kernel,
        block: [usize; 3],
        thread: [usize; 3],
    ) -> Error {
        let message = self
            .payload
            .downcast_ref::<&str>()
            .copied()
            .or_else(|| self.payload.downcast_ref::<String>().map(String::as_str));
        let message = message.unwrap_or("the panic has no message").to_owned();
        // A hook that the program sets later hides the place, which leaves the kernel's own.
        let location = self.location.unwrap_or_else(|| SourceLocation {
            file: kernel.file.into(),
            line: kernel.line,
            column: 1,
        });
        Error::Panic(Box::new(KernelPanic {
            kernel: kernel.name,
            location,
            block,
            thread,
            out_of_bounds: bounds(&message),
            message,
        }))
    }
}

/// The index and the length in the standard library's message for a failed bounds check.
fn bounds(message: &str) -> Option<(usize, usize)> {
    let numbers: Vec<usize> = message.split(' ').filter_map(|word| word.parse().ok()).collect();
    match numbers[..] {
        [len, index] if message.starts_with("index out of bounds") => Some((index, len)),
        [index, len]
            if message.starts_with("range ") && message.contains("out of range for slice") =>
        {
            Some((index, len))
        }
        _ => None,
    }
}
