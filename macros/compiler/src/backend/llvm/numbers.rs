//! The numbers that LLVM's C API has for kinds of value, opcodes and the like.
//!
//! They move between releases, so none is written here. Each is read off a sample in LLVM's own
//! language, by the LLVM that is in use.

use super::api::{self, Ref};
use super::{Arena, call};
use std::sync::OnceLock;

macro_rules! learnt {
    ($($name:ident from $read:ident { $($variant:ident = $sample:literal,)* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum $name {
            $($variant),*
        }

        #[allow(dead_code)] // Some are only read, and some only written.
        impl $name {
            fn numbers() -> &'static [i32] {
                static NUMBERS: OnceLock<Vec<i32>> = OnceLock::new();
                NUMBERS.get_or_init(|| Arena::with(|arena| vec![$($read(arena, $sample)),*]))
            }

            pub(super) fn number(self) -> i32 {
                Self::numbers()[self as usize]
            }

            pub(super) fn of(number: i32) -> Option<Self> {
                // An iterator is several times slower here, since macros are built unoptimised.
                let numbers = Self::numbers();
                $(if numbers[Self::$variant as usize] == number {
                    return Some(Self::$variant);
                })*
                None
            }
        }
    )*};
}

learnt! {
    Kind from kind_of_operand {
        Instruction = "%own = freeze i8 %own",
        Function = "freeze ptr @sample",
        Variable = "freeze ptr @variable",
        Integer = "freeze i8 1",
        Float = "freeze float 1.0",
        Expression = "freeze i64 ptrtoint (ptr @variable to i64)",
        Array = "freeze [1 x ptr] [ptr @variable]",
        Struct = "freeze { ptr } { ptr @variable }",
        DataArray = "freeze [1 x i8] c\"a\"",
        InlineAsm = "call void asm \"\", \"\"()",
    }
    Opcode from opcode {
        Call = "call void @sample()",
        Load = "load i8, ptr null",
        Store = "store i8 0, ptr null",
        Alloca = "alloca i8",
        Offset = "getelementptr i8, ptr null, i64 1",
        Add = "add i8 1, 1",
        Or = "or i8 1, 1",
        Multiply = "mul i8 1, 1",
        FMul = "fmul float 1.0, 1.0",
        FDiv = "fdiv float 1.0, 1.0",
        FRem = "frem float 1.0, 1.0",
        ShiftLeft = "shl i8 1, 1",
        ShiftRight = "lshr i8 1, 1",
        Truncate = "trunc i8 1 to i1",
        ZeroExtend = "zext i1 1 to i8",
        Widen = "fpext float 1.0 to double",
        Narrow = "fptrunc double 1.0 to float",
        Phi = "phi i8 [ 1, %0 ]",
        Select = "select i1 true, i8 1, i8 1",
        Freeze = "freeze i8 1",
        Compare = "icmp eq i8 1, 1",
        Switch = "switch i8 1, label %own [] own:",
        CompareExchange = "cmpxchg ptr null, i32 0, i32 0 monotonic monotonic",
        AtomicRmw = "atomicrmw add ptr null, i32 0 monotonic",
    }
    Ordering from ordering {
        Relaxed = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
    TypeKind from kind_of_type {
        Integer = "i8 1",
    }
    Linkage from linkage {
        External = "external",
        OnDemand = "linkonce_odr",
        Internal = "internal",
    }
    Visibility from visibility {
        Default = "default",
    }
    FloatFlags from float_flags {
        Contract = "contract",
        Approximate = "afn",
        // Never "no NaNs" or "no infinities", which make such a value undefined behaviour.
        Fast = "reassoc nsz arcp contract afn",
    }
}

fn function(arena: Arena, prefix: &str, body: &str) -> Ref {
    let text =
        format!("@variable = global i8 0\ndefine {prefix} void @sample() {{\n{body}\nret void\n}}");
    let module = arena
        .parse(text.as_bytes())
        .unwrap_or_else(|said| panic!("this LLVM cannot read `{prefix}{body}`: {said}"));
    call!(LLVMGetFirstFunction(module.0))
}

fn instruction(arena: Arena, text: &str) -> Ref {
    call!(LLVMGetFirstInstruction(call!(LLVMGetFirstBasicBlock(function(arena, "", text)))))
}

fn kind_of_operand(arena: Arena, text: &str) -> i32 {
    call!(LLVMGetValueKind(call!(LLVMGetOperand(instruction(arena, text), 0))))
}

fn kind_of_type(arena: Arena, constant: &str) -> i32 {
    call!(LLVMGetTypeKind(call!(LLVMTypeOf(instruction(arena, &format!("freeze {constant}"))))))
}

fn opcode(arena: Arena, text: &str) -> i32 {
    call!(LLVMGetInstructionOpcode(instruction(arena, text)))
}

fn ordering(arena: Arena, word: &str) -> i32 {
    call!(LLVMGetOrdering(instruction(arena, &format!("atomicrmw add ptr null, i32 0 {word}"))))
}

fn linkage(arena: Arena, word: &str) -> i32 {
    call!(LLVMGetLinkage(function(arena, word, "")))
}

fn visibility(arena: Arena, word: &str) -> i32 {
    call!(LLVMGetVisibility(function(arena, word, "")))
}

fn float_flags(arena: Arena, words: &str) -> i32 {
    call!(LLVMGetFastMathFlags(instruction(arena, &format!("fadd {words} float 1.0, 1.0"))))
}
