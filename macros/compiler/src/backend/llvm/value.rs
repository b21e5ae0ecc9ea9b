//! Functions, variables, constants and instructions. The numbers are those of `llvm-c/Core.h`.

use super::api::{self, Ref};
use super::{Module, call, copied, copied_text, linked_list};
use std::marker::PhantomData;

pub(super) const SHARED_SPACE: u32 = 3;
pub(super) const VOID: i32 = 0;
/// The attribute index that means the function itself. Parameters count from 1.
const FUNCTION: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Value<'m>(Ref, PhantomData<&'m Module>);

macro_rules! numbered {
    ($($name:ident { $($variant:ident = $number:literal),* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum $name {
            $($variant = $number),*
        }

        impl $name {
            fn of(number: i32) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|&variant| variant as i32 == number)
            }
        }
    )*};
}
numbered! {
    Kind { Function = 5, Variable = 8, Expression = 10, Array = 11, Struct = 12, DataArray = 16, InlineAsm = 23, Instruction = 24 }
    Opcode { FRem = 19, Alloca = 26, Load = 27, Store = 28, Call = 45, CompareExchange = 56, AtomicRmw = 57 }
    Linkage { External = 0, OnDemand = 3, Internal = 8 }
    Ordering { Relaxed = 2, Acquire = 4, Release = 5, AcqRel = 6, SeqCst = 7 }
}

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
    fn of_kind(self, kinds: &[Kind]) -> Ref {
        assert!(self.kind().is_some_and(|kind| kinds.contains(&kind)), "wrong kind of LLVM value");
        self.0
    }

    fn as_global(self) -> Ref {
        self.of_kind(&[Kind::Function, Kind::Variable])
    }

    fn context(self) -> Ref {
        call!(LLVMGetTypeContext(call!(LLVMTypeOf(self.0))))
    }

    fn type_kind(self) -> i32 {
        call!(LLVMGetTypeKind(call!(LLVMTypeOf(self.0))))
    }

    pub(super) fn value_type(self) -> Ref {
        call!(LLVMGlobalGetValueType(self.as_global()))
    }

    pub(super) fn is_void(self) -> bool {
        self.type_kind() == VOID
    }

    /// The instruction that `build` puts ahead of this one.
    pub(super) fn build_before(self, build: impl FnOnce(Ref) -> Ref) -> Self {
        let builder = call!(LLVMCreateBuilderInContext(self.context()));
        call!(LLVMPositionBuilderBeforeInstrAndDbgRecords(
            builder,
            self.of_kind(&[Kind::Instruction])
        ));
        let built = build(builder);
        call!(LLVMInstructionSetDebugLoc(built, call!(LLVMInstructionGetDebugLoc(self.0))));
        call!(LLVMDisposeBuilder(builder));
        Self::new(built)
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
        copied_text(call!(LLVMPrintValueToString(self.0)))
    }

    pub(crate) fn type_text(self) -> String {
        copied_text(call!(LLVMPrintTypeToString(call!(LLVMTypeOf(self.0)))))
    }

    pub(crate) fn is_f32(self) -> bool {
        self.type_kind() == 2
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
        self.replace_with(Self::new(call!(LLVMConstInt(
            call!(LLVMTypeOf(self.0)),
            constant.into(),
            0
        ))));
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
        call!(LLVMSetVisibility(self.as_global(), 0));
        call!(LLVMSetLinkage(self.0, linkage as i32));
    }

    pub(crate) fn is_in_section(self, name: &std::ffi::CStr) -> bool {
        let section = call!(LLVMGetSection(self.as_global()));
        // SAFETY: a section's name is a C string.
        !section.is_null() && unsafe { std::ffi::CStr::from_ptr(section) } == name
    }

    pub(crate) fn is_shared(self) -> bool {
        call!(LLVMGetPointerAddressSpace(call!(LLVMTypeOf(self.as_global())))) == SHARED_SPACE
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
        call!(LLVMCreateEnumAttribute(self.context(), attribute_kind(name), 0))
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
            self.context(),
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

    /// The last instructions of the blocks that this one's block leads to.
    pub(crate) fn next_terminators(self) -> Vec<Self> {
        let terminator = |block| call!(LLVMGetBasicBlockTerminator(block));
        let own = terminator(call!(LLVMGetInstructionParent(self.of_kind(&[Kind::Instruction]))));
        (0..call!(LLVMGetNumSuccessors(own)))
            .map(|index| Self::new(terminator(call!(LLVMGetSuccessor(own, index)))))
            .collect()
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
    pub(crate) fn allow(self, flags: u32) {
        if call!(LLVMCanValueUseFastMathFlags(self.of_kind(&[Kind::Instruction]))) != 0 {
            call!(LLVMSetFastMathFlags(self.0, call!(LLVMGetFastMathFlags(self.0)) | flags));
        }
    }

    /// Makes it synchronise with the device's threads alone, if it is atomic or a fence.
    pub(crate) fn limit_to_device(self) {
        const DEVICE: &str = "device";
        if call!(LLVMIsAtomic(self.of_kind(&[Kind::Instruction]))) != 0
            && call!(LLVMIsAtomicSingleThread(self.0)) == 0
        {
            call!(LLVMSetAtomicSyncScopeID(
                self.0,
                call!(LLVMGetSyncScopeID(self.context(), DEVICE.as_ptr(), DEVICE.len()))
            ));
        }
    }

    /// If it is an atomic load, store or read-modify-write, makes it relaxed and returns the
    /// ordering that it had.
    pub(crate) fn take_ordering(self) -> Option<Ordering> {
        let has_ordering =
            matches!(self.opcode(), Some(Opcode::Load | Opcode::Store | Opcode::AtomicRmw));
        let ordering = Ordering::of(has_ordering.then(|| call!(LLVMGetOrdering(self.0)))?)?;
        call!(LLVMSetOrdering(self.0, Ordering::Relaxed as i32));
        Some(ordering)
    }

    pub(crate) fn next_instruction(self) -> Option<Self> {
        Self::unless_null(call!(LLVMGetNextInstruction(self.of_kind(&[Kind::Instruction]))))
    }

    pub(crate) fn fence_before(self, ordering: Ordering) {
        self.build_before(|builder| {
            call!(LLVMBuildFence(builder, ordering as i32, 0, c"".as_ptr()))
        })
        .limit_to_device();
    }
}

fn attribute_kind(name: &str) -> u32 {
    call!(LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()))
}
