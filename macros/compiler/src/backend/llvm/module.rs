//! A module, and the changes that reach across one.

use super::api::{self, Ref};
use super::value::SHARED_SPACE;
use super::{
    Kind, Linkage, Machine, Opcode, Value, c_string, call, checked, contents, linked_list,
};
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

pub(crate) struct Module<'c>(pub(super) Ref, pub(super) PhantomData<&'c ()>);

impl Module<'_> {
    pub(crate) fn duplicate(&self) -> Self {
        Self(call!(LLVMCloneModule(self.0)), PhantomData)
    }

    pub(crate) fn link(&mut self, other: Self) -> Result<(), String> {
        checked(call!(LLVMLinkModules2(self.0, other.0)), null())
    }

    /// Links in those of the library's definitions that this needs, and reads no others.
    pub(crate) fn link_needed(&mut self, library: Self) -> Result<(), String> {
        library.exports().for_each(|value| value.set_linkage(Linkage::OnDemand));
        self.link(library)
    }

    /// Writes the IR as text, if it can.
    pub(crate) fn print_to(&self, file: &std::path::Path) {
        call!(LLVMPrintModuleToFile(
            self.0,
            c_string(&file.to_string_lossy()).as_ptr(),
            &mut null()
        ));
    }

    pub(crate) fn run_passes(
        &mut self,
        pipeline: &CStr,
        machine: Option<&Machine>,
    ) -> Result<(), String> {
        let options = call!(LLVMCreatePassBuilderOptions());
        let error = call!(LLVMRunPasses(
            self.0,
            pipeline.as_ptr(),
            machine.map_or(null_mut(), |machine| machine.0),
            options
        ));
        call!(LLVMDisposePassBuilderOptions(options));
        if error.is_null() { Ok(()) } else { checked(1, call!(LLVMGetErrorMessage(error))) }
    }

    pub(crate) fn into_ptx(self, machine: &Machine) -> Result<String, String> {
        let ptx = machine.emit(self.0);
        call!(LLVMDisposeModule(self.0));
        ptx
    }

    pub(crate) fn bitcode(&self) -> Vec<u8> {
        contents(call!(LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }

    /// The functions that are there now. The caller may add more as it goes.
    pub(crate) fn functions(&self) -> impl Iterator<Item = Value<'_>> {
        linked_list(call!(LLVMGetFirstFunction(self.0)), |function| {
            call!(LLVMGetNextFunction(function))
        })
        .map(Value::new)
    }

    pub(crate) fn globals(&self) -> impl Iterator<Item = Value<'_>> {
        linked_list(call!(LLVMGetFirstGlobal(self.0)), |global| call!(LLVMGetNextGlobal(global)))
            .map(Value::new)
    }

    /// The functions and variables that it defines for other modules.
    pub(crate) fn exports(&self) -> impl Iterator<Item = Value<'_>> {
        let all = self.functions().chain(self.globals());
        all.filter(|value| !value.is_declaration() && value.linkage() == Some(Linkage::External))
    }

    pub(crate) fn function(&self, name: &str) -> Option<Value<'_>> {
        Value::unless_null(call!(LLVMGetNamedFunction(self.0, c_string(name).as_ptr())))
    }

    pub(crate) fn global(&self, name: &str) -> Option<Value<'_>> {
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
    pub(crate) fn forward(&self, function: Value, target: &str) {
        let (name, signature) = (function.name(), function.value_type());
        let Some(target) = self.function_of_type(target, signature) else { return };
        if function.is_declaration() {
            return function.replace_with(target);
        }
        function.set_name("");
        let Some(stub) = self.function_of_type(&name, signature) else { return };
        let arena = call!(LLVMGetModuleContext(self.0));
        let builder = call!(LLVMCreateBuilderInContext(arena));
        call!(LLVMPositionBuilderAtEnd(
            builder,
            call!(LLVMAppendBasicBlockInContext(arena, stub.raw(), c"".as_ptr()))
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
    pub(crate) fn replace_by_call(&self, instruction: Value, name: &str) {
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
        let call = instruction.build_before(build);
        call.take_float_flags(instruction);
        instruction.replace_with(call);
    }

    /// Replaces each call of `name`, which takes two floats, by this operation on them.
    pub(crate) fn turn_into_operations(&mut self, name: &str, opcode: Opcode) {
        for call in self.function(name).into_iter().flat_map(Value::users) {
            let [left, right, _] = Vec::from_iter(call.operands().map(Value::raw))[..] else {
                panic!("`{name}` has another type")
            };
            let operation = call.build_before(|builder| {
                call!(LLVMBuildBinOp(builder, opcode.number(), left, right, c"".as_ptr()))
            });
            operation.take_float_flags(call);
            call.replace_with(operation);
            call!(LLVMInstructionEraseFromParent(call.raw()));
        }
    }

    /// Has an instruction's result reach its users through a call of `name`, which takes and gives its type.
    pub(crate) fn pass_through(&self, instruction: Value, name: &str) {
        let (ty, own) = (call!(LLVMTypeOf(instruction.raw())), instruction.raw());
        let signature = call!(LLVMFunctionType(ty, &ty, 1, 0));
        let (Some(function), Some(next)) =
            (self.function_of_type(name, signature), instruction.next_instruction())
        else {
            return;
        };
        let passed = next.build_before(|builder| {
            call!(LLVMBuildCall2(builder, signature, function.raw(), &own, 1, c"".as_ptr()))
        });
        instruction.replace_with(passed);
        call!(LLVMSetOperand(passed.raw(), 0, own));
    }

    /// Has an instruction's first operand come through `name`, which is an `llvm.annotation`.
    pub(crate) fn annotate_operand(&self, instruction: Value, name: &str) {
        let Some(operand) = instruction.operands().next().map(Value::raw) else { return };
        let Some(text) = instruction.function().map(Value::raw) else { return };
        let line = call!(LLVMConstInt(
            call!(LLVMInt32TypeInContext(call!(LLVMGetModuleContext(self.0)))),
            0,
            0
        ));
        let text = call!(LLVMGetUndef(call!(LLVMTypeOf(text))));
        let arguments = [operand, text, text, line];
        let types = arguments.map(|argument| call!(LLVMTypeOf(argument)));
        let signature = call!(LLVMFunctionType(types[0], types.as_ptr(), 4, 0));
        let Some(function) = self.function_of_type(name, signature) else { return };
        let passed = instruction.build_before(|builder| {
            call!(LLVMBuildCall2(
                builder,
                signature,
                function.raw(),
                arguments.as_ptr(),
                4,
                c"".as_ptr()
            ))
        });
        call!(LLVMSetOperand(instruction.raw(), 0, passed.raw()));
    }

    /// Replaces each instruction that `name_for` gives a name by a call of that function.
    pub(crate) fn turn_into_calls(&mut self, mut name_for: impl FnMut(Value) -> Option<String>) {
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
    pub(crate) fn could_call(&self, call: Value, function: Value) -> bool {
        let sizes = |signature: Ref| {
            let mut types = vec![null_mut(); call!(LLVMCountParamTypes(signature)) as usize];
            call!(LLVMGetParamTypes(signature, types.as_mut_ptr()));
            types.push(call!(LLVMGetReturnType(signature)));
            let is_void = |ty| ty == call!(LLVMVoidTypeInContext(call!(LLVMGetTypeContext(ty))));
            Vec::from_iter(
                types
                    .into_iter()
                    .map(|ty| if is_void(ty) { 0 } else { self.size_of_type(ty).max(4) }),
            )
        };
        call.callee().is_some()
            && sizes(call!(LLVMGetCalledFunctionType(call.raw()))) == sizes(function.value_type())
    }

    /// Has a new variable in shared memory stand for `global`.
    pub(crate) fn move_to_shared(&self, global: Value) {
        let contents = global.value_type();
        let shared =
            call!(LLVMAddGlobalInAddressSpace(self.0, contents, c"shared".as_ptr(), SHARED_SPACE));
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

    /// Where each of a constant struct's fields starts.
    pub(crate) fn field_offsets(&self, constant: Value) -> impl Iterator<Item = u64> {
        let layout = call!(LLVMGetModuleDataLayout(self.0));
        let ty = call!(LLVMTypeOf(constant.of_kind(&[Kind::Struct])));
        (0..constant.operands().count() as u32)
            .map(move |at| call!(LLVMOffsetOfElement(layout, ty, at)))
    }

    pub(crate) fn size_of(&self, global: Value) -> u64 {
        self.size_of_type(global.value_type())
    }

    pub(super) fn size_of_type(&self, ty: Ref) -> u64 {
        call!(LLVMABISizeOfType(call!(LLVMGetModuleDataLayout(self.0)), ty))
    }
}
