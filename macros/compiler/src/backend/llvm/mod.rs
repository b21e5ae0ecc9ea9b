//! LLVM's modules and values. Every call into LLVM is made here.
//!
//! This runs in a process that ends with the job, so nothing is freed. Values are deleted only by
//! methods that take the module exclusively, so a [`Value`] never dangles. Each
//! method that needs one kind of value checks for it.

#![allow(unused_unsafe)] // One call's result is often another's argument.

mod api;
mod value;

pub(super) use value::{Kind, Linkage, Opcode, Ordering, Value};

use api::Ref;
use std::ffi::{CStr, CString, c_char};
use std::ptr::{null, null_mut};

/// Calls LLVM with handles that, by this module's rules, are live and of the right kind.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let function = api::get().expect("LLVM is checked for before it is used").$name;
        // SAFETY: see the macro's description.
        unsafe { function($($argument),*) }
    }};
}
use call;

/// The name of a function that LLVM lacks, if there is one.
pub(super) fn missing_function() -> Option<&'static str> {
    api::get().err()
}

#[derive(Clone, Copy)]
pub(super) struct Context(Ref);

pub(super) struct Module(Ref);

#[derive(Clone, Copy)]
pub(super) struct Machine(Ref);

impl Context {
    pub(super) fn new() -> Self {
        call!(LLVMInitializeNVPTXTargetInfo());
        call!(LLVMInitializeNVPTXTarget());
        call!(LLVMInitializeNVPTXTargetMC());
        call!(LLVMInitializeNVPTXAsmPrinter());
        let options = [
            c"warpfit",
            // The target has no library to convert 128-bit integers with.
            c"-expand-fp-convert-bits=64",
            // A call is dear on a GPU, and an array is in registers only if its loops are unrolled.
            c"-inline-threshold=1000",
            c"-unroll-threshold=4000",
        ]
        .map(CStr::as_ptr);
        call!(LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), null()));
        Self(call!(LLVMContextCreate()))
    }

    /// Reads bitcode or textual IR.
    pub(super) fn parse(self, bytes: &[u8]) -> Result<Module, String> {
        let (mut module, mut message) = (null_mut(), null());
        let failed = call!(LLVMParseIRInContext(self.0, buffer(bytes), &mut module, &mut message));
        checked(failed, message).map(|()| Module(module))
    }

    /// Links in those of the bitcode's definitions that `into` needs, and reads no others.
    pub(super) fn link_needed(self, into: &mut Module, bitcode: &[u8]) -> Result<(), String> {
        let mut module = null_mut();
        checked(
            call!(LLVMGetBitcodeModuleInContext2(self.0, buffer(bitcode), &mut module)),
            null(),
        )?;
        let library = Module(module);
        for value in library.functions().chain(library.globals()) {
            if !value.is_declaration() && value.linkage() == Some(Linkage::External) {
                value.set_linkage(Linkage::OnDemand);
            }
        }
        into.link(library)
    }
}

impl Machine {
    /// For a compute capability such as 70.
    pub(super) fn new(capability: u32) -> Result<Self, String> {
        const AGGRESSIVE: i32 = 3;
        let triple = c_string(crate::rustc::TARGET);
        let (mut target, mut message) = (null_mut(), null());
        checked(
            call!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)),
            message,
        )?;
        let cpu = c_string(&format!("sm_{capability}"));
        // LLVM picks the oldest PTX that knows the GPU, but ours has warp instructions from 6.0.
        let features = if capability < 70 { c"+ptx60" } else { c"" };
        Ok(Self(call!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            cpu.as_ptr(),
            features.as_ptr(),
            AGGRESSIVE,
            0,
            0
        ))))
    }
}

impl Module {
    pub(super) fn duplicate(&self) -> Self {
        Self(call!(LLVMCloneModule(self.0)))
    }

    pub(super) fn link(&mut self, other: Self) -> Result<(), String> {
        checked(call!(LLVMLinkModules2(self.0, other.0)), null())
    }

    /// Writes the IR as text, if it can.
    pub(super) fn print_to(&self, file: &std::path::Path) {
        call!(LLVMPrintModuleToFile(
            self.0,
            c_string(&file.to_string_lossy()).as_ptr(),
            &mut null()
        ));
    }

    pub(super) fn verify(&self) -> Result<(), String> {
        const RETURN_STATUS: i32 = 2;
        let mut message = null();
        checked(call!(LLVMVerifyModule(self.0, RETURN_STATUS, &mut message)), message)
    }

    pub(super) fn run_passes(
        &mut self,
        pipeline: &CStr,
        machine: Option<Machine>,
    ) -> Result<(), String> {
        let options = call!(LLVMCreatePassBuilderOptions());
        call!(LLVMPassBuilderOptionsSetLoopVectorization(options, 0));
        let error = call!(LLVMRunPasses(
            self.0,
            pipeline.as_ptr(),
            machine.map_or(null_mut(), |machine| machine.0),
            options
        ));
        if error.is_null() { Ok(()) } else { checked(1, call!(LLVMGetErrorMessage(error))) }
    }

    pub(super) fn into_ptx(self, machine: Machine) -> Result<String, String> {
        const ASSEMBLY: i32 = 0;
        let (mut message, mut buffer) = (null(), null_mut());
        checked(
            call!(LLVMTargetMachineEmitToMemoryBuffer(
                machine.0,
                self.0,
                ASSEMBLY,
                &mut message,
                &mut buffer
            )),
            message,
        )?;
        Ok(String::from_utf8_lossy(&contents(buffer)).into_owned())
    }

    pub(super) fn bitcode(&self) -> Vec<u8> {
        contents(call!(LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }

    /// The functions that are there now. The caller may add more as it goes.
    pub(super) fn functions(&self) -> impl Iterator<Item = Value<'_>> {
        linked_list(call!(LLVMGetFirstFunction(self.0)), |function| {
            call!(LLVMGetNextFunction(function))
        })
        .map(Value::new)
    }

    pub(super) fn globals(&self) -> impl Iterator<Item = Value<'_>> {
        linked_list(call!(LLVMGetFirstGlobal(self.0)), |global| call!(LLVMGetNextGlobal(global)))
            .map(Value::new)
    }

    pub(super) fn function(&self, name: &str) -> Option<Value<'_>> {
        Value::unless_null(call!(LLVMGetNamedFunction(self.0, c_string(name).as_ptr())))
    }

    pub(super) fn global(&self, name: &str) -> Option<Value<'_>> {
        Value::unless_null(call!(LLVMGetNamedGlobal(self.0, c_string(name).as_ptr())))
    }

    fn function_of_type(&self, name: &str, signature: Ref) -> Option<Value<'_>> {
        let function = self.function(name).unwrap_or_else(|| {
            Value::new(call!(LLVMAddFunction(self.0, c_string(name).as_ptr(), signature)))
        });
        (function.value_type() == signature).then_some(function)
    }

    /// Gives `function`'s name and callers to a new one, which only calls `target`. Does nothing
    /// if their signatures differ.
    pub(super) fn forward(&self, function: Value, target: &str) {
        let (name, signature) = (function.name(), function.value_type());
        let Some(target) = self.function_of_type(target, signature) else { return };
        if function.is_declaration() {
            return function.replace_with(target);
        }
        function.set_name("");
        let Some(stub) = self.function_of_type(&name, signature) else { return };
        let context = call!(LLVMGetModuleContext(self.0));
        let builder = call!(LLVMCreateBuilderInContext(context));
        call!(LLVMPositionBuilderAtEnd(
            builder,
            call!(LLVMAppendBasicBlockInContext(context, stub.raw(), c"".as_ptr()))
        ));
        let arguments: Vec<_> = (0..call!(LLVMCountParams(stub.raw())))
            .map(|index| call!(LLVMGetParam(stub.raw(), index)))
            .collect();
        let result = Value::new(call!(LLVMBuildCall2(
            builder,
            signature,
            target.raw(),
            arguments.as_ptr(),
            arguments.len() as u32,
            c"".as_ptr()
        )));
        if result.is_void() {
            call!(LLVMBuildRetVoid(builder))
        } else {
            call!(LLVMBuildRet(builder, result.raw()))
        };
        call!(LLVMDisposeBuilder(builder));
        stub.add_attribute(if function.has_attribute("noreturn") {
            "noreturn"
        } else {
            "alwaysinline"
        });
        function.replace_with(stub);
        function.set_linkage(Linkage::Internal);
    }

    /// Has a call of `name`, with the instruction's operands, stand for the instruction.
    pub(super) fn replace_by_call(&self, instruction: Value, name: &str) {
        let operands: Vec<_> = instruction.operands().map(Value::raw).collect();
        let types: Vec<_> = operands.iter().map(|&operand| call!(LLVMTypeOf(operand))).collect();
        let signature = call!(LLVMFunctionType(
            call!(LLVMTypeOf(instruction.raw())),
            types.as_ptr(),
            types.len() as u32,
            0
        ));
        let Some(function) = self.function_of_type(name, signature) else { return };
        let build = |builder| {
            call!(LLVMBuildCall2(
                builder,
                signature,
                function.raw(),
                operands.as_ptr(),
                operands.len() as u32,
                c"".as_ptr()
            ))
        };
        instruction.replace_with(instruction.build_before(build));
    }

    /// Replaces each instruction that `name_for` gives a name by a call of that function.
    pub(super) fn turn_into_calls(&mut self, mut name_for: impl FnMut(Value) -> Option<String>) {
        for instruction in Vec::from_iter(self.functions().flat_map(Value::instructions)) {
            if let Some(name) = name_for(instruction) {
                self.replace_by_call(instruction, &name);
                assert!(instruction.users().next().is_none(), "`{name}` has another type");
                call!(LLVMInstructionEraseFromParent(instruction.raw()));
            }
        }
    }

    /// Whether a call through a pointer could reach `function`, as far as `ptxas` can tell. It
    /// knows only how large the result and the parameters are.
    pub(super) fn could_call(&self, call: Value, function: Value) -> bool {
        let sizes = |signature: Ref| {
            let mut types = vec![null_mut(); call!(LLVMCountParamTypes(signature)) as usize];
            call!(LLVMGetParamTypes(signature, types.as_mut_ptr()));
            types.push(call!(LLVMGetReturnType(signature)));
            let size = |ty| call!(LLVMABISizeOfType(call!(LLVMGetModuleDataLayout(self.0)), ty));
            let is_void = |ty| call!(LLVMGetTypeKind(ty)) == value::VOID;
            Vec::from_iter(
                types.into_iter().map(|ty| if is_void(ty) { 0 } else { size(ty).max(4) }),
            )
        };
        call.callee().is_some()
            && sizes(call!(LLVMGetCalledFunctionType(call.raw()))) == sizes(function.value_type())
    }

    /// Has a new variable in shared memory stand for `global`.
    pub(super) fn move_to_shared(&self, global: Value) {
        let contents = global.value_type();
        let shared = call!(LLVMAddGlobalInAddressSpace(
            self.0,
            contents,
            c"shared".as_ptr(),
            value::SHARED_SPACE
        ));
        call!(LLVMSetAlignment(shared, call!(LLVMGetAlignment(global.raw())).max(16)));
        if !global.is_declaration() {
            call!(LLVMSetInitializer(shared, call!(LLVMGetUndef(contents))));
            // Otherwise LLVM would take what no thread writes to be `undef`.
            call!(LLVMSetExternallyInitialized(shared, 1));
            Value::new(shared).set_linkage(Linkage::Internal);
        }
        global.replace_with(Value::new(call!(LLVMConstAddrSpaceCast(
            shared,
            call!(LLVMTypeOf(global.raw()))
        ))));
        call!(LLVMSetSection(global.raw(), c"".as_ptr()));
    }

    pub(super) fn size_of(&self, global: Value) -> u64 {
        call!(LLVMABISizeOfType(call!(LLVMGetModuleDataLayout(self.0)), global.value_type()))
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

fn contents(buffer: Ref) -> Vec<u8> {
    copied(call!(LLVMGetBufferStart(buffer)), call!(LLVMGetBufferSize(buffer)))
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
