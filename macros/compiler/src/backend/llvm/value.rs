//! Functions, variables, constants and instructions.

use super::api::{self, Ref};
use super::numbers::{FloatFlags, Kind, Linkage, Opcode, Ordering, TypeKind, Visibility};
use super::{call, copied, linked_list, taken_text};
use std::marker::PhantomData;

pub(super) const SHARED_SPACE: u32 = 3;
/// The attribute index that means the function itself. Parameters count from 1.
const FUNCTION: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Value<'m>(Ref, PhantomData<&'m ()>);

impl<'m> Value<'m> {
    pub(super) fn new(raw: Ref) -> Self {
        Self(raw, PhantomData)
    }

    pub(super) fn unless_null(raw: Ref) -> Option<Self> {
        (!raw.is_null()).then(|| Self::new(raw))
    }

    pub(super) fn raw(self) -> Ref {
        self.0
    }

    /// The handle, for a call that takes only these kinds.
    pub(super) fn of_kind(self, kinds: &[Kind]) -> Ref {
        assert!(self.kind().is_some_and(|kind| kinds.contains(&kind)), "wrong kind of LLVM value");
        self.0
    }

    fn as_global(self) -> Ref {
        self.of_kind(&[Kind::Function, Kind::Variable])
    }

    pub(super) fn arena(self) -> Ref {
        call!(LLVMGetTypeContext(call!(LLVMTypeOf(self.0))))
    }

    pub(super) fn value_type(self) -> Ref {
        call!(LLVMGlobalGetValueType(self.as_global()))
    }

    pub(super) fn is_void(self) -> bool {
        call!(LLVMTypeOf(self.0)) == call!(LLVMVoidTypeInContext(self.arena()))
    }

    /// The instruction that `build` puts ahead of this one, or the constant that it comes to.
    pub(super) fn build_before(self, build: impl FnOnce(Ref) -> Ref) -> Self {
        let builder = call!(LLVMCreateBuilderInContext(self.arena()));
        call!(LLVMPositionBuilderBeforeInstrAndDbgRecords(
            builder,
            self.of_kind(&[Kind::Instruction])
        ));
        let built = Self::new(build(builder));
        if built.kind() == Some(Kind::Instruction) {
            call!(LLVMInstructionSetDebugLoc(built.0, call!(LLVMInstructionGetDebugLoc(self.0))));
        }
        call!(LLVMDisposeBuilder(builder));
        built
    }

    fn has_float_flags(self) -> bool {
        self.kind() == Some(Kind::Instruction) && call!(LLVMCanValueUseFastMathFlags(self.0)) != 0
    }

    /// Copies the fast-maths flags, if both are float operations.
    pub(super) fn take_float_flags(self, from: Value) {
        if self.has_float_flags() && from.has_float_flags() {
            call!(LLVMSetFastMathFlags(self.0, call!(LLVMGetFastMathFlags(from.0))));
        }
    }
}

// Any value.
impl<'m> Value<'m> {
    pub(crate) fn kind(self) -> Option<Kind> {
        Kind::of(call!(LLVMGetValueKind(self.0)))
    }

    pub(crate) fn name(self) -> String {
        let mut len = 0;
        let start = call!(LLVMGetValueName2(self.0, &mut len));
        String::from_utf8_lossy(&copied(start, len)).into_owned()
    }

    pub(crate) fn set_name(self, name: &str) {
        call!(LLVMSetValueName2(self.0, name.as_ptr(), name.len()));
    }

    /// As IR is written.
    pub(crate) fn text(self) -> String {
        taken_text(call!(LLVMPrintValueToString(self.0)))
    }

    pub(crate) fn type_text(self) -> String {
        taken_text(call!(LLVMPrintTypeToString(call!(LLVMTypeOf(self.0)))))
    }

    pub(crate) fn is_f32(self) -> bool {
        call!(LLVMTypeOf(self.0)) == call!(LLVMFloatTypeInContext(self.arena()))
    }

    /// How wide it is, if it is an integer.
    pub(crate) fn integer_bits(self) -> Option<u32> {
        let ty = call!(LLVMTypeOf(self.0));
        TypeKind::of(call!(LLVMGetTypeKind(ty)))
            .map(|TypeKind::Integer| call!(LLVMGetIntTypeWidth(ty)))
    }

    /// Its low 64 bits, if it is a constant integer.
    pub(crate) fn small_constant(self) -> Option<u64> {
        (self.kind() == Some(Kind::Integer)).then(|| call!(LLVMConstIntGetZExtValue(self.0)))
    }

    pub(crate) fn float_constant(self) -> Option<f64> {
        (self.kind() == Some(Kind::Float)).then(|| call!(LLVMConstRealGetDouble(self.0, &mut 0)))
    }

    pub(crate) fn users(self) -> impl Iterator<Item = Self> {
        linked_list(call!(LLVMGetFirstUse(self.0)), |used| call!(LLVMGetNextUse(used)))
            .map(|used| Self::new(call!(LLVMGetUser(used))))
    }

    pub(crate) fn operands(self) -> impl Iterator<Item = Self> {
        let has_operands = matches!(
            self.kind(),
            Some(
                Kind::Instruction | Kind::Variable | Kind::Expression | Kind::Array | Kind::Struct
            )
        );
        let count = if has_operands { call!(LLVMGetNumOperands(self.0)) as u32 } else { 0 };
        (0..count).filter_map(move |index| Self::unless_null(call!(LLVMGetOperand(self.0, index))))
    }

    pub(crate) fn replace_with(self, other: Value) {
        assert!(
            call!(LLVMTypeOf(self.0)) == call!(LLVMTypeOf(other.0)),
            "a replacement of another type"
        );
        call!(LLVMReplaceAllUsesWith(self.0, other.0));
    }

    /// Has a constant stand for this truth value.
    pub(crate) fn replace_with_bool(self, constant: bool) {
        self.replace_with(self.constant_like(constant.into()));
    }
}

// Functions and variables.
impl<'m> Value<'m> {
    pub(crate) fn is_declaration(self) -> bool {
        call!(LLVMIsDeclaration(self.as_global())) != 0
    }

    pub(crate) fn linkage(self) -> Option<Linkage> {
        Linkage::of(call!(LLVMGetLinkage(self.as_global())))
    }

    pub(crate) fn set_linkage(self, linkage: Linkage) {
        call!(LLVMSetVisibility(self.as_global(), Visibility::Default.number()));
        call!(LLVMSetLinkage(self.0, linkage.number()));
    }

    pub(crate) fn is_in_section(self, name: &std::ffi::CStr) -> bool {
        let section = call!(LLVMGetSection(self.as_global()));
        // SAFETY: a section's name is a C string.
        !section.is_null() && unsafe { std::ffi::CStr::from_ptr(section) } == name
    }

    pub(crate) fn is_shared(self) -> bool {
        call!(LLVMGetPointerAddressSpace(call!(LLVMTypeOf(self.as_global())))) == SHARED_SPACE
    }

    pub(crate) fn set_alignment(self, bytes: u32) {
        call!(LLVMSetAlignment(self.of_kind(&[Kind::Variable]), bytes));
    }

    pub(crate) fn is_constant(self) -> bool {
        call!(LLVMIsGlobalConstant(self.of_kind(&[Kind::Variable]))) != 0
    }

    /// The bytes of a static with no pointers in it. Empty if they are all zero.
    pub(crate) fn bytes(self) -> Vec<u8> {
        let mut value =
            Self::unless_null(call!(LLVMGetInitializer(self.of_kind(&[Kind::Variable]))));
        if let Some(wrapper) = value.filter(|value| value.kind() == Some(Kind::Struct)) {
            value = Self::unless_null(call!(LLVMGetAggregateElement(wrapper.0, 0)));
        }
        let Some(array) = value.filter(|value| value.kind() == Some(Kind::DataArray)) else {
            return Vec::new();
        };
        let mut len = 0;
        let start = call!(LLVMGetAsString(array.0, &mut len));
        copied(start, len)
    }

    fn blocks(self) -> impl Iterator<Item = Ref> {
        linked_list(call!(LLVMGetFirstBasicBlock(self.of_kind(&[Kind::Function]))), |block| {
            call!(LLVMGetNextBasicBlock(block))
        })
    }

    pub(crate) fn instructions(self) -> impl Iterator<Item = Self> {
        let in_block = |block| {
            linked_list(call!(LLVMGetFirstInstruction(block)), |at| {
                call!(LLVMGetNextInstruction(at))
            })
        };
        self.blocks().flat_map(in_block).map(Self::new)
    }

    /// The last instruction of a function's first block.
    pub(crate) fn first_terminator(self) -> Option<Self> {
        Self::unless_null(call!(LLVMGetBasicBlockTerminator(self.blocks().next()?)))
    }

    fn attribute(self, name: &str) -> Ref {
        call!(LLVMCreateEnumAttribute(self.arena(), attribute_kind(name), 0))
    }

    pub(crate) fn has_attribute(self, name: &str) -> bool {
        !call!(LLVMGetEnumAttributeAtIndex(
            self.of_kind(&[Kind::Function]),
            FUNCTION,
            attribute_kind(name)
        ))
        .is_null()
    }

    /// For a function or a call.
    pub(crate) fn add_attribute(self, name: &str) {
        match self.callee() {
            Some(_) => call!(LLVMAddCallSiteAttribute(self.0, FUNCTION, self.attribute(name))),
            None => call!(LLVMAddAttributeAtIndex(
                self.of_kind(&[Kind::Function]),
                FUNCTION,
                self.attribute(name)
            )),
        }
    }

    /// For a function or a call.
    pub(crate) fn remove_attribute(self, name: &str) {
        match self.callee() {
            Some(_) => {
                call!(LLVMRemoveCallSiteEnumAttribute(self.0, FUNCTION, attribute_kind(name)))
            }
            None => call!(LLVMRemoveEnumAttributeAtIndex(
                self.of_kind(&[Kind::Function]),
                FUNCTION,
                attribute_kind(name)
            )),
        }
    }

    pub(crate) fn add_parameter_attribute(self, parameter: usize, name: &str) {
        call!(LLVMAddAttributeAtIndex(
            self.of_kind(&[Kind::Function]),
            parameter as u32 + 1,
            self.attribute(name)
        ));
    }

    /// Takes `noalias` off the parameters of a call, or off those that a function may write through.
    pub(crate) fn forget_exclusive_parameters(self) {
        let [noalias, readonly] = ["noalias", "readonly"].map(attribute_kind);
        if self.callee().is_some() {
            return (1..self.operands().count() as u32)
                .for_each(|index| call!(LLVMRemoveCallSiteEnumAttribute(self.0, index, noalias)));
        }
        for index in 1..=call!(LLVMCountParams(self.of_kind(&[Kind::Function]))) {
            if call!(LLVMGetEnumAttributeAtIndex(self.0, index, readonly)).is_null() {
                call!(LLVMRemoveEnumAttributeAtIndex(self.0, index, noalias));
            }
        }
    }

    /// Gives a function the attributes that another has as a whole.
    pub(crate) fn add_attributes_of(self, other: Value) {
        let other = other.of_kind(&[Kind::Function]);
        let count = call!(LLVMGetAttributeCountAtIndex(other, FUNCTION));
        let mut attributes = vec![std::ptr::null_mut(); count as usize];
        call!(LLVMGetAttributesAtIndex(other, FUNCTION, attributes.as_mut_ptr()));
        for attribute in attributes {
            call!(LLVMAddAttributeAtIndex(self.of_kind(&[Kind::Function]), FUNCTION, attribute));
        }
    }

    /// Sets or removes one of a function's attributes that have a value.
    pub(crate) fn set_property(self, key: &str, value: Option<&str>) {
        let function = self.of_kind(&[Kind::Function]);
        let Some(value) = value else {
            return call!(LLVMRemoveStringAttributeAtIndex(
                function,
                FUNCTION,
                key.as_ptr(),
                key.len() as u32
            ));
        };
        let attribute = call!(LLVMCreateStringAttribute(
            self.arena(),
            key.as_ptr(),
            key.len() as u32,
            value.as_ptr(),
            value.len() as u32
        ));
        call!(LLVMAddAttributeAtIndex(function, FUNCTION, attribute));
    }
}

// Instructions.
impl<'m> Value<'m> {
    pub(crate) fn opcode(self) -> Option<Opcode> {
        Opcode::of(call!(LLVMGetInstructionOpcode(self.0)))
    }

    /// The function that it is in, if it is an instruction.
    pub(crate) fn function(self) -> Option<Self> {
        let block = (self.kind() == Some(Kind::Instruction))
            .then(|| call!(LLVMGetInstructionParent(self.0)))?;
        Self::unless_null(call!(LLVMGetBasicBlockParent(block)))
    }

    /// What it calls, if it is a call.
    pub(crate) fn callee(self) -> Option<Self> {
        (self.opcode() == Some(Opcode::Call)).then(|| Self::new(call!(LLVMGetCalledValue(self.0))))
    }

    pub(crate) fn is_asm_with_effects(self) -> bool {
        self.kind() == Some(Kind::InlineAsm) && call!(LLVMGetInlineAsmHasSideEffects(self.0)) != 0
    }

    /// The last instruction of its block, if it is an instruction.
    pub(crate) fn terminator(self) -> Option<Self> {
        (self.kind() == Some(Kind::Instruction)).then(|| {
            Self::new(call!(LLVMGetBasicBlockTerminator(call!(LLVMGetInstructionParent(self.0)))))
        })
    }

    /// The last instructions of the blocks that this one's block leads to.
    pub(crate) fn next_terminators(self) -> Vec<Self> {
        let terminator = |block| call!(LLVMGetBasicBlockTerminator(block));
        let own = terminator(call!(LLVMGetInstructionParent(self.of_kind(&[Kind::Instruction]))));
        (0..call!(LLVMGetNumSuccessors(own)))
            .map(|index| Self::new(terminator(call!(LLVMGetSuccessor(own, index)))))
            .collect()
    }

    /// Lists this one's block straight after that of `other`, which is in the same function.
    pub(crate) fn move_block_after(self, other: Value) {
        assert!(
            self.function().is_some() && self.function() == other.function(),
            "not in one function"
        );
        let block = |instruction: Value| call!(LLVMGetInstructionParent(instruction.0));
        call!(LLVMMoveBasicBlockAfter(block(self), block(other)));
    }

    /// The file, line and column, which are empty without debug information.
    pub(crate) fn location(self) -> (String, usize, usize) {
        let mut len = 0;
        let file = call!(LLVMGetDebugLocFilename(self.of_kind(&[Kind::Instruction]), &mut len));
        let (line, column) =
            (call!(LLVMGetDebugLocLine(self.0)), call!(LLVMGetDebugLocColumn(self.0)));
        (
            String::from_utf8_lossy(&copied(file, len as usize)).into_owned(),
            line as usize,
            column as usize,
        )
    }

    /// Gives an inlined instruction the location of the call that it came from, if there was one.
    pub(crate) fn locate_at_caller(self) -> bool {
        let own = call!(LLVMInstructionGetDebugLoc(self.of_kind(&[Kind::Instruction])));
        let caller = if own.is_null() { own } else { call!(LLVMDILocationGetInlinedAt(own)) };
        if !caller.is_null() {
            call!(LLVMInstructionSetDebugLoc(self.0, caller));
        }
        !caller.is_null()
    }

    /// Adds fast-maths flags, if it is a float operation.
    pub(crate) fn allow(self, flags: FloatFlags) {
        if self.has_float_flags() {
            call!(LLVMSetFastMathFlags(
                self.0,
                call!(LLVMGetFastMathFlags(self.0)) | flags.number()
            ));
        }
    }

    /// Has the same call with no fast-maths flags stand for this one. LLVM's C API only adds flags.
    pub(crate) fn replace_by_strict_call(self) {
        let Some(callee) = self.callee().filter(|_| self.has_float_flags()) else { return };
        if call!(LLVMGetFastMathFlags(self.0)) != 0 {
            let (operands, name) = (Vec::from_iter(self.operands().map(Self::raw)), c"".as_ptr());
            // The callee is the last operand.
            let (signature, count) = (callee.value_type(), operands.len() as u32 - 1);
            self.replace_with(self.build_before(|builder| {
                call!(LLVMBuildCall2(builder, signature, callee.0, operands.as_ptr(), count, name))
            }));
        }
    }

    /// Takes `nsw` off a shift to the left.
    pub(crate) fn allow_signed_overflow(self) {
        assert!(self.opcode() == Some(Opcode::ShiftLeft), "not a shift");
        call!(LLVMSetNSW(self.0, 0));
    }

    /// Has an operand come through a move that LLVM cannot see into, and `ptxas` removes. It is an
    /// `f32`, an `f64`, or an integer of which only the low 32 bits matter.
    pub(crate) fn hide_operand(self, index: usize) {
        let operand = self.operands().nth(index).expect("it has that operand");
        let (own, nothing) = (call!(LLVMTypeOf(operand.0)), c"".as_ptr());
        let (ty, text, registers) = match &*operand.type_text() {
            "float" => (own, "mov.b32 $0, $1;", "=f,f"),
            "double" => (own, "mov.b64 $0, $1;", "=d,d"),
            _ if operand.integer_bits().is_some() => {
                (call!(LLVMInt32TypeInContext(self.arena())), "mov.b32 $0, $1;", "=r,r")
            }
            _ => return,
        };
        let signature = call!(LLVMFunctionType(ty, &ty, 1, 0));
        let copy = call!(LLVMGetInlineAsm(
            signature,
            text.as_ptr(),
            text.len(),
            registers.as_ptr(),
            registers.len(),
            0,
            0,
            0,
            0
        ));
        let hidden = self.build_before(|builder| {
            let cast = |value, to| {
                if ty == own {
                    value
                } else {
                    call!(LLVMBuildIntCast2(builder, value, to, 0, nothing))
                }
            };
            cast(
                call!(LLVMBuildCall2(builder, signature, copy, &cast(operand.0, ty), 1, nothing)),
                own,
            )
        });
        call!(LLVMSetOperand(self.0, index as u32, hidden.0));
    }

    /// Makes it synchronise with the device's threads alone, if it is atomic or a fence.
    pub(crate) fn limit_to_device(self) {
        const DEVICE: &str = "device";
        if call!(LLVMIsAtomic(self.of_kind(&[Kind::Instruction]))) != 0
            && call!(LLVMIsAtomicSingleThread(self.0)) == 0
        {
            call!(LLVMSetAtomicSyncScopeID(
                self.0,
                call!(LLVMGetSyncScopeID(self.arena(), DEVICE.as_ptr(), DEVICE.len()))
            ));
        }
    }

    /// If it is an atomic load, store or read-modify-write, makes it relaxed and returns the
    /// ordering that it had.
    pub(crate) fn take_ordering(self) -> Option<Ordering> {
        let has_ordering =
            matches!(self.opcode(), Some(Opcode::Load | Opcode::Store | Opcode::AtomicRmw));
        let ordering = Ordering::of(has_ordering.then(|| call!(LLVMGetOrdering(self.0)))?)?;
        call!(LLVMSetOrdering(self.0, Ordering::Relaxed.number()));
        Some(ordering)
    }

    pub(crate) fn next_instruction(self) -> Option<Self> {
        Self::unless_null(call!(LLVMGetNextInstruction(self.of_kind(&[Kind::Instruction]))))
    }

    pub(crate) fn fence_before(self, ordering: Ordering) {
        self.build_before(|builder| {
            call!(LLVMBuildFence(builder, ordering.number(), 0, c"".as_ptr()))
        })
        .limit_to_device();
    }
}

fn attribute_kind(name: &str) -> u32 {
    call!(LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()))
}
