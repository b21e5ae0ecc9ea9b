//! LLVM's modules and values. Every call into LLVM is made here.
//!
//! An [`Arena`] owns its modules and outlives them. Values are deleted only by methods that take
//! the module exclusively, so a [`Value`] never dangles. Each method that needs one kind of value
//! checks for it.

#![allow(unused_unsafe)] // One call's result is often another's argument.

mod api;
mod arithmetic;
mod machine;
mod module;
mod numbers;
mod value;

pub(super) use machine::Machine;
pub(super) use module::Module;
pub(super) use numbers::{FloatFlags, Kind, Linkage, Opcode, Ordering};
pub(super) use value::Value;

use api::Ref;
use libloading::Library;
use std::ffi::{CStr, CString, c_char};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

/// Calls LLVM with handles that, by this module's rules, are live and of the right kind.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let function = api::API.get().expect("LLVM is started before it is used").$name;
        // SAFETY: see the macro's description.
        unsafe { function($($argument),*) }
    }};
}
use call;

/// Sets LLVM up for this process. Gives its major version, or the name of a function that it lacks.
pub(super) fn start(library: Library) -> Result<u32, &'static str> {
    let found = api::Api::find(Box::leak(Box::new(library)))?;
    api::API.get_or_init(|| found);
    call!(LLVMInitializeNVPTXTargetInfo());
    call!(LLVMInitializeNVPTXTarget());
    call!(LLVMInitializeNVPTXTargetMC());
    call!(LLVMInitializeNVPTXAsmPrinter());
    // An LLVM passes over those that it does not know.
    let options = [
        c"warpfit",
        // The target has no library to convert 128-bit integers with.
        c"-expand-fp-convert-bits=64",
        // A call is dear on a GPU, and an array is in registers only if its loops are unrolled.
        c"-inline-threshold=1000",
        c"-unroll-threshold=4000",
        // A thread has no vector unit, and LLVM 23 makes masked divisions that it cannot emit.
        c"-vectorize-loops=false",
        // From LLVM 23 on, adding floats atomically would otherwise be a compare-and-swap loop.
        c"-nvptx-allow-ftz-atomics",
    ]
    .map(CStr::as_ptr);
    call!(LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), null()));
    Ok(major_version())
}

pub(super) fn major_version() -> u32 {
    let mut major = 0;
    call!(LLVMGetVersion(&mut major, null_mut(), null_mut()));
    major
}

/// What LLVM calls a context.
#[derive(Clone, Copy)]
pub(super) struct Arena<'c> {
    raw: Ref,
    /// The target's data layout, as this LLVM writes it.
    layout: Ref,
    _lent: PhantomData<&'c ()>,
}

impl<'c> Arena<'c> {
    /// Lends `work` an arena, and then frees all that was made in it.
    pub(super) fn with<T>(work: impl FnOnce(Arena<'_>) -> T) -> T {
        let (raw, layout) = (call!(LLVMContextCreate()), Machine::data_layout());
        let result = work(Arena { raw, layout, _lent: PhantomData });
        call!(LLVMDisposeTargetData(layout));
        call!(LLVMContextDispose(raw));
        result
    }

    /// Reads bitcode or textual IR.
    pub(super) fn parse(self, bytes: &[u8]) -> Result<Module<'c>, String> {
        let (mut module, mut message) = (null_mut(), null());
        let failed =
            call!(LLVMParseIRInContext(self.raw, buffer(bytes), &mut module, &mut message));
        checked(failed, message).map(|()| self.adopt(module))
    }

    /// Reads bitcode but for the bodies of its functions, for [`Module::link_needed`].
    pub(super) fn open(self, bitcode: &[u8]) -> Result<Module<'c>, String> {
        let mut module = null_mut();
        let failed = call!(LLVMGetBitcodeModuleInContext2(self.raw, buffer(bitcode), &mut module));
        checked(failed, null()).map(|()| self.adopt(module))
    }

    /// An older LLVM wrote the module's layout, in words that a newer one takes for another.
    fn adopt(self, module: Ref) -> Module<'c> {
        call!(LLVMSetModuleDataLayout(module, self.layout));
        Module(module, PhantomData)
    }
}

fn linked_list(first: Ref, next: impl Fn(Ref) -> Ref) -> std::vec::IntoIter<Ref> {
    let present = |handle: Ref| (!handle.is_null()).then_some(handle);
    std::iter::successors(present(first), |&handle| present(next(handle)))
        .collect::<Vec<_>>()
        .into_iter()
}

fn buffer(bytes: &[u8]) -> Ref {
    call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr(), bytes.len(), c"".as_ptr()))
}

/// Takes a buffer that LLVM has just returned.
fn contents(buffer: Ref) -> Vec<u8> {
    let bytes = copied(call!(LLVMGetBufferStart(buffer)), call!(LLVMGetBufferSize(buffer)));
    call!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

/// A copy of bytes that LLVM has just pointed at.
fn copied(start: *const u8, len: usize) -> Vec<u8> {
    // SAFETY: LLVM gave the start and the length together.
    if len == 0 { Vec::new() } else { unsafe { std::slice::from_raw_parts(start, len) }.to_vec() }
}

/// A copy of a C string that LLVM has just returned.
fn copied_text(text: *const c_char) -> String {
    // SAFETY: by this function's description.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// Takes a C string that LLVM has just allocated.
fn taken_text(text: *const c_char) -> String {
    let copy = copied_text(text);
    call!(LLVMDisposeMessage(text));
    copy
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

fn checked(failed: i32, message: *const c_char) -> Result<(), String> {
    match (failed, message.is_null()) {
        (0, _) => Ok(()),
        (_, true) => Err("the bitcode cannot be read or linked".into()),
        (_, false) => Err(copied_text(message)),
    }
}
