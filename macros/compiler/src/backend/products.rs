//! Keeps float products and quotients from LLVM 23's optimiser.
//!
//! From each product it works back to which values can be NaN, infinite or zero, and rewrites them on
//! that belief. Several of its rules are wrong, and one never ends. It also turns quotients and fused
//! sums into products. So while it runs, all three are calls of intrinsics that it does not know.

use super::llvm::{self, Module, Opcode, Value};

const FIRST_FAULTY_LLVM: u32 = 23;

/// LLVM takes any name that starts `llvm.` for one cheap instruction, so it still unrolls and inlines.
const STAND_IN: &str = "llvm.warpfit.";
const OPERATIONS: [(Opcode, &str); 2] = [(Opcode::FMul, "mul"), (Opcode::FDiv, "div")];
const TYPES: [&str; 2] = ["f32", "f64"];

/// `memory` is given no value, which means that it touches none.
const PURE: [&str; 5] = ["memory", "nofree", "nosync", "nounwind", "willreturn"];

pub(super) fn hide(module: &mut Module) {
    if llvm::major_version() < FIRST_FAULTY_LLVM {
        return;
    }
    module.turn_into_calls(|instruction| {
        let own = instruction.opcode()?;
        let (_, operation) = OPERATIONS.into_iter().find(|&(opcode, _)| opcode == own)?;
        Some(stand_in(operation, scalar_type(instruction)?))
    });
    TYPES.into_iter().for_each(|ty| redirect(module, &fused(ty), &stand_in("fma", ty)));
    for function in module.functions() {
        if let Some(operation) = function.name().strip_prefix(STAND_IN) {
            PURE.into_iter().for_each(|attribute| function.add_attribute(attribute));
            // A division is too dear to be done in case it is needed.
            if !operation.starts_with("div") {
                function.add_attribute("speculatable");
            }
        }
    }
}

pub(super) fn reveal(module: &mut Module) {
    for ty in TYPES {
        for (opcode, operation) in OPERATIONS {
            module.turn_into_operations(&stand_in(operation, ty), opcode);
        }
        redirect(module, &stand_in("fma", ty), &fused(ty));
    }
}

fn scalar_type(value: Value) -> Option<&'static str> {
    match &*value.type_text() {
        "float" => Some("f32"),
        "double" => Some("f64"),
        _ => None,
    }
}

fn stand_in(operation: &str, ty: &str) -> String {
    format!("{STAND_IN}{operation}.{ty}")
}

fn fused(ty: &str) -> String {
    format!("llvm.fma.{ty}")
}

fn redirect(module: &Module, from: &str, to: &str) {
    module.function(from).inspect(|&function| module.forward(function, to));
}
