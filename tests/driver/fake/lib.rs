//! Stands in for both of NVIDIA's libraries. It keeps accounts, fails on cue, and runs no kernels.
//!
//! Cues are `name=number`, from `FAKE_DRIVER` or [`fake_cue`]. The name of a function makes that
//! return the number. The others are in [`DEFAULTS`], and `fault_in_KERNEL=code` has that kernel
//! lose the context.

#![allow(non_snake_case)]

/// Exports functions that count their calls and heed their cues. A body gives the code.
macro_rules! functions {
    ($state:ident; $(fn $name:ident($($parameter:tt)*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter)*) -> u32 {
            let $state = &mut *crate::state();
            $state.enter(stringify!($name)).unwrap_or_else(|| $body)
        }
    )*};
}

mod cuda;
mod memory;
mod nvml;

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::{LazyLock, Mutex, MutexGuard};

/// `held_mib_N` is what other processes hold of GPU `N`. `sliced` makes the GPUs MIG slices.
/// `failing_copy` is the number of the one copy that fails.
const DEFAULTS: &str = "version=13000 gpus=1 capability=80 total_mib=1024 held_mib_0=0 held_mib_1=0 \
    local_bytes=0 jit_fails=0 sliced=0 peers=0 shares_pages=0 failing_copy=0";

#[derive(Default)]
struct State {
    cues: HashMap<String, usize>,
    calls: HashMap<&'static str, usize>,
    memory: [memory::Memory; 2],
    /// Of each fill and copy, only the first word is kept.
    words: HashMap<usize, u32>,
    /// A fault that a kernel has made, and that nothing has waited for yet.
    pending_fault: Option<u32>,
    fault: Option<u32>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
        let mut state = State::default();
        state.take_cues(DEFAULTS);
        state.take_cues(&std::env::var("FAKE_DRIVER").unwrap());
        Mutex::new(state)
    });
    STATE.lock().unwrap()
}

impl State {
    fn take_cues(&mut self, cues: &str) {
        for (name, value) in cues.split_whitespace().map(|cue| cue.split_once('=').unwrap()) {
            self.cues.insert(name.into(), value.parse().unwrap());
        }
    }

    /// The code that a cue has for this name.
    fn failure(&self, name: &str) -> Option<u32> {
        self.cues.get(name).map(|&code| code as u32).filter(|&code| code != 0)
    }

    /// Counts a call, and gives its code if it is to fail.
    fn enter(&mut self, function: &'static str) -> Option<u32> {
        *self.calls.entry(function).or_default() += 1;
        let needs_context = ["cuMem", "cuStream", "cuEvent", "cuLaunch", "cuModule"]
            .iter()
            .any(|start| function.starts_with(start));
        self.failure(function).or(self.fault.filter(|_| needs_context))
    }

    fn total(&self) -> usize {
        self.cues["total_mib"] << 20
    }

    fn held(&self, gpu: usize) -> usize {
        self.cues[&format!("held_mib_{gpu}")] << 20
    }

    fn free(&self, gpu: usize) -> usize {
        self.total().saturating_sub(self.held(gpu) + self.memory[gpu].used())
    }
}

/// A C string that the caller passed.
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn read(&self) -> &str {
        // SAFETY: only foreign callers make one, and they pass text that ends in a zero.
        unsafe { CStr::from_ptr(self.0) }.to_str().unwrap()
    }
}

/// Room for a C string, whose size the caller passed beside it.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Room(*mut u8);

impl Room {
    fn write(self, size: usize, text: &str) -> u32 {
        assert!(text.len() < size);
        // SAFETY: the caller gave that much room.
        unsafe { self.0.copy_from(format!("{text}\0").as_ptr(), text.len() + 1) };
        0
    }
}

/// Writes a result, and succeeds.
fn give<T>(out: &mut T, value: T) -> u32 {
    *out = value;
    0
}

#[unsafe(no_mangle)]
extern "C" fn fake_cue(cues: Text) -> usize {
    state().take_cues(cues.read());
    0
}

/// How many calls there have been of the functions whose names start so.
#[unsafe(no_mangle)]
extern "C" fn fake_calls(start: Text) -> usize {
    state().calls.iter().filter(|(name, _)| name.starts_with(start.read())).map(|call| call.1).sum()
}
