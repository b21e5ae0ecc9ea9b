//! The part of LLVM's C API that Warpfit uses.

#![allow(non_snake_case)]

use libloading::Library;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

/// Any of LLVM's handles.
pub(super) type Ref = *mut c_void;
type Text = *const c_char;

pub(super) static API: OnceLock<Api> = OnceLock::new();

macro_rules! api {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            /// The functions, or the name of one that is missing.
            pub(super) fn find(library: &'static Library) -> Result<Self, &'static str> {
                Ok(Self {$(
                    // SAFETY: the signature is the one in LLVM's C headers, which do not change.
                    $name: *unsafe { library.get(stringify!($name)) }.map_err(|_| stringify!($name))?,
                )*})
            }
        }
    };
}

api! {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMParseCommandLineOptions(c_int, *const Text, Text);
    LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    LLVMContextCreate() -> Ref;
    LLVMContextDispose(Ref);
    LLVMDisposeMemoryBuffer(Ref);
    LLVMDisposeMessage(Text);
    LLVMDisposeModule(Ref);
    LLVMDisposePassBuilderOptions(Ref);
    LLVMGetModuleContext(Ref) -> Ref;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Ref;
    LLVMGetBufferStart(Ref) -> *const u8;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Text) -> c_int;
    LLVMGetBitcodeModuleInContext2(Ref, Ref, *mut Ref) -> c_int;
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LLVMLinkModules2(Ref, Ref) -> c_int;
    LLVMPrintModuleToFile(Ref, Text, *mut Text) -> c_int;
    LLVMCloneModule(Ref) -> Ref;
    LLVMGetModuleDataLayout(Ref) -> Ref;
    LLVMABISizeOfType(Ref, Ref) -> u64;
    LLVMOffsetOfElement(Ref, Ref, c_uint) -> u64;
    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    LLVMGetErrorMessage(Ref) -> Text;
    LLVMGetTargetFromTriple(Text, *mut Ref, *mut Text) -> c_int;
    LLVMCreateTargetMachineOptions() -> Ref;
    LLVMTargetMachineOptionsSetCPU(Ref, Text);
    LLVMTargetMachineOptionsSetFeatures(Ref, Text);
    LLVMTargetMachineOptionsSetCodeGenOptLevel(Ref, c_int);
    LLVMCreateTargetMachineWithOptions(Ref, Text, Ref) -> Ref;
    LLVMDisposeTargetMachineOptions(Ref);
    LLVMDisposeTargetMachine(Ref);
    LLVMCreateTargetDataLayout(Ref) -> Ref;
    LLVMSetModuleDataLayout(Ref, Ref);
    LLVMDisposeTargetData(Ref);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Text, *mut Ref) -> c_int;

    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetFirstGlobal(Ref) -> Ref;
    LLVMGetNextGlobal(Ref) -> Ref;
    LLVMGetNamedFunction(Ref, Text) -> Ref;
    LLVMGetNamedGlobal(Ref, Text) -> Ref;
    LLVMAddFunction(Ref, Text, Ref) -> Ref;
    LLVMAddGlobalInAddressSpace(Ref, Ref, Text, c_uint) -> Ref;
    LLVMGetFirstBasicBlock(Ref) -> Ref;
    LLVMGetNextBasicBlock(Ref) -> Ref;
    LLVMGetBasicBlockTerminator(Ref) -> Ref;
    LLVMMoveBasicBlockAfter(Ref, Ref);
    LLVMGetNumSuccessors(Ref) -> c_uint;
    LLVMGetSuccessor(Ref, c_uint) -> Ref;
    LLVMGetFirstInstruction(Ref) -> Ref;
    LLVMGetNextInstruction(Ref) -> Ref;
    LLVMGetInstructionParent(Ref) -> Ref;
    LLVMGetBasicBlockParent(Ref) -> Ref;
    LLVMGetInstructionOpcode(Ref) -> c_int;
    LLVMGetCalledValue(Ref) -> Ref;
    LLVMGetCalledFunctionType(Ref) -> Ref;
    LLVMGetInlineAsmHasSideEffects(Ref) -> c_int;
    LLVMGetNumOperands(Ref) -> c_int;
    LLVMGetOperand(Ref, c_uint) -> Ref;
    LLVMGetFirstUse(Ref) -> Ref;
    LLVMGetNextUse(Ref) -> Ref;
    LLVMGetUser(Ref) -> Ref;
    LLVMGetValueKind(Ref) -> c_int;
    LLVMGetValueName2(Ref, *mut usize) -> *const u8;
    LLVMSetValueName2(Ref, *const u8, usize);
    LLVMReplaceAllUsesWith(Ref, Ref);
    LLVMTypeOf(Ref) -> Ref;
    LLVMGetTypeKind(Ref) -> c_int;
    LLVMGetIntTypeWidth(Ref) -> c_uint;
    LLVMInt32TypeInContext(Ref) -> Ref;
    LLVMVoidTypeInContext(Ref) -> Ref;
    LLVMFloatTypeInContext(Ref) -> Ref;
    LLVMGetPointerAddressSpace(Ref) -> c_uint;
    LLVMFunctionType(Ref, *const Ref, c_uint, c_int) -> Ref;
    LLVMGetReturnType(Ref) -> Ref;
    LLVMCountParamTypes(Ref) -> c_uint;
    LLVMGetParamTypes(Ref, *mut Ref);
    LLVMGlobalGetValueType(Ref) -> Ref;
    LLVMIsDeclaration(Ref) -> c_int;
    LLVMGetLinkage(Ref) -> c_int;
    LLVMSetLinkage(Ref, c_int);
    LLVMGetVisibility(Ref) -> c_int;
    LLVMSetVisibility(Ref, c_int);
    LLVMGetSection(Ref) -> Text;
    LLVMSetSection(Ref, Text);
    LLVMGetAlignment(Ref) -> c_uint;
    LLVMSetAlignment(Ref, c_uint);
    LLVMIsGlobalConstant(Ref) -> c_int;
    LLVMGetInitializer(Ref) -> Ref;
    LLVMSetInitializer(Ref, Ref);
    LLVMSetExternallyInitialized(Ref, c_int);
    LLVMGetUndef(Ref) -> Ref;
    LLVMConstInt(Ref, u64, c_int) -> Ref;
    LLVMConstIntGetZExtValue(Ref) -> u64;
    LLVMConstRealGetDouble(Ref, *mut c_int) -> f64;
    LLVMGetInlineAsm(Ref, *const u8, usize, *const u8, usize, c_int, c_int, c_int, c_int) -> Ref;
    LLVMConstAddrSpaceCast(Ref, Ref) -> Ref;
    LLVMGetAggregateElement(Ref, c_uint) -> Ref;
    LLVMGetAsString(Ref, *mut usize) -> *const u8;
    LLVMGetDebugLocFilename(Ref, *mut c_uint) -> *const u8;
    LLVMDILocationGetInlinedAt(Ref) -> Ref;
    LLVMGetDebugLocLine(Ref) -> c_uint;
    LLVMGetDebugLocColumn(Ref) -> c_uint;

    LLVMGetEnumAttributeKindForName(*const u8, usize) -> c_uint;
    LLVMCreateEnumAttribute(Ref, c_uint, u64) -> Ref;
    LLVMCreateStringAttribute(Ref, *const u8, c_uint, *const u8, c_uint) -> Ref;
    LLVMGetEnumAttributeAtIndex(Ref, c_uint, c_uint) -> Ref;
    LLVMGetAttributeCountAtIndex(Ref, c_uint) -> c_uint;
    LLVMGetAttributesAtIndex(Ref, c_uint, *mut Ref);
    LLVMAddAttributeAtIndex(Ref, c_uint, Ref);
    LLVMRemoveEnumAttributeAtIndex(Ref, c_uint, c_uint);
    LLVMRemoveStringAttributeAtIndex(Ref, c_uint, *const u8, c_uint);
    LLVMAddCallSiteAttribute(Ref, c_uint, Ref);
    LLVMRemoveCallSiteEnumAttribute(Ref, c_uint, c_uint);
    LLVMGetTypeContext(Ref) -> Ref;
    LLVMGetFastMathFlags(Ref) -> c_int;
    LLVMSetFastMathFlags(Ref, c_int);
    LLVMCanValueUseFastMathFlags(Ref) -> c_int;
    LLVMIsAtomic(Ref) -> c_int;
    LLVMGetOrdering(Ref) -> c_int;
    LLVMSetOrdering(Ref, c_int);
    LLVMIsAtomicSingleThread(Ref) -> c_int;
    LLVMGetSyncScopeID(Ref, *const u8, usize) -> c_uint;
    LLVMSetAtomicSyncScopeID(Ref, c_uint);
    LLVMCreateBuilderInContext(Ref) -> Ref;
    LLVMDisposeBuilder(Ref);
    LLVMPositionBuilderBeforeInstrAndDbgRecords(Ref, Ref);
    LLVMBuildFence(Ref, c_int, c_int, Text) -> Ref;
    LLVMBuildBinOp(Ref, c_int, Ref, Ref, Text) -> Ref;
    LLVMInt8TypeInContext(Ref) -> Ref;
    LLVMBuildGEP2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    LLVMGetGEPSourceElementType(Ref) -> Ref;
    LLVMGetIsDisjoint(Ref) -> c_int;
    LLVMBuildIntCast2(Ref, Ref, Ref, c_int, Text) -> Ref;
    LLVMSetOperand(Ref, c_uint, Ref);
    LLVMSetNSW(Ref, c_int);
    LLVMBuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    LLVMInstructionGetDebugLoc(Ref) -> Ref;
    LLVMInstructionSetDebugLoc(Ref, Ref);
    LLVMAppendBasicBlockInContext(Ref, Ref, Text) -> Ref;
    LLVMPositionBuilderAtEnd(Ref, Ref);
    LLVMCountParams(Ref) -> c_uint;
    LLVMGetParam(Ref, c_uint) -> Ref;
    LLVMBuildRet(Ref, Ref) -> Ref;
    LLVMBuildRetVoid(Ref) -> Ref;
    LLVMInstructionEraseFromParent(Ref);
    LLVMPrintValueToString(Ref) -> Text;
    LLVMPrintTypeToString(Ref) -> Text;
}
