//! Breaks up the patterns that LLVM gets wrong.

use super::llvm::{Module, Opcode, Value};

/// For each type, a function that gives its argument, and that LLVM's optimiser does not see through.
const FENCES: [(&str, &str); 2] =
    [("float", "llvm.arithmetic.fence.f32"), ("double", "llvm.arithmetic.fence.f64")];

/// Before the optimiser. It takes `if x > 0.0 { 0.0 } else { x as f64 }` for a minimum, and moves that
/// ahead of the conversion with another comparison, which makes `-0.0` into `0.0`.
pub(super) fn fence_conversions(module: &Module) {
    let may_choose =
        |user: Value| matches!(user.opcode(), Some(Opcode::Phi | Opcode::Select | Opcode::Store));
    for instruction in module.functions().flat_map(Value::instructions) {
        if matches!(instruction.opcode(), Some(Opcode::Widen | Opcode::Narrow))
            && instruction.users().any(may_choose)
            && let Some((_, fence)) = FENCES.iter().find(|(ty, _)| *ty == instruction.type_text())
        {
            module.pass_through(instruction, fence);
        }
    }
}

/// Whether the code chooses by an integer of more than 64 bits. LLVM 23 makes the table for such a
/// choice one entry too short.
pub(super) fn has_wide_choice(module: &Module) -> bool {
    module.functions().flat_map(Value::instructions).any(|instruction| {
        matches!(instruction.opcode(), Some(Opcode::Switch | Opcode::Compare))
            && instruction.operands().next().and_then(Value::integer_bits) > Some(64)
    })
}

/// Before the code generator. This is the last change to the IR.
pub(super) fn break_up(module: &Module) {
    let fences = module.functions().filter(|own| own.name().starts_with("llvm.arithmetic.fence."));
    for call in fences.flat_map(Value::users) {
        call.operands().next().into_iter().for_each(|fenced| call.replace_with(fenced));
    }
    let has_roots =
        ["llvm.sqrt.f32", "llvm.sqrt.f64"].iter().any(|name| module.function(name).is_some());
    for instruction in module.functions().flat_map(Value::instructions) {
        match instruction.opcode() {
            Some(Opcode::ShiftLeft | Opcode::ShiftRight) => shift(instruction),
            Some(Opcode::Select) if has_roots => nan_beside_root(instruction),
            _ => {}
        }
    }
}

fn shift(shift: Value) {
    let Some((amount, bits)) = shift.operands().nth(1).zip(shift.integer_bits()) else { return };
    match amount.small_constant() {
        // Widened, this becomes a product with the top bit, which is taken as negative.
        // See llvm/llvm-project#200924.
        Some(amount)
            if amount == u64::from(bits - 1) && shift.opcode() == Some(Opcode::ShiftLeft) =>
        {
            shift.allow_signed_overflow();
        }
        // PTX's shifts give zero past the width, so LLVM drops a test for that. But they take only 32
        // bits of the amount, and the test had more. See llvm/llvm-project#201165.
        None if comes_from_more_than_32_bits(amount) => shift.hide_operand(1),
        _ => {}
    }
}

fn comes_from_more_than_32_bits<'m>(amount: Value<'m>) -> bool {
    let source = |value: &Value<'m>| {
        let is_copy =
            matches!(value.opcode(), Some(Opcode::Truncate | Opcode::ZeroExtend | Opcode::Freeze));
        value.operands().next().filter(|_| is_copy)
    };
    std::iter::successors(Some(amount), source)
        .any(|value| value.integer_bits() > Some(32) && value.opcode() != Some(Opcode::ZeroExtend))
}

/// LLVM takes `if x < 0.0 { NAN } else { x.sqrt() }` for the root alone, whose NaN is another one.
fn nan_beside_root(select: Value) {
    for (at, _) in select.operands().enumerate().filter(|(_, operand)| operand.is_constant_nan()) {
        select.hide_operand(at);
    }
}
