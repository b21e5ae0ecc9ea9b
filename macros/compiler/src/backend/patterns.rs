//! Breaks up the patterns that LLVM gets wrong.

use super::llvm::{Module, Opcode, Value};

/// For each type, a function that gives its argument, and that LLVM's optimiser does not see through.
const FENCES: [(&str, &str); 2] =
    [("float", "llvm.arithmetic.fence.f32"), ("double", "llvm.arithmetic.fence.f64")];

/// The start of the name of such a function for integers. No two calls of it are taken for the same.
const ANNOTATION: &str = "llvm.annotation.";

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

/// Before the optimiser. It narrows a choice by an integer of an odd width, such as 128 bits, to the few
/// bits that matter, and then makes its table one entry too short. So each becomes comparisons
/// that cannot be joined.
pub(super) fn fence_odd_choices(module: &mut Module) -> Result<(), String> {
    let odd_width = |instruction: Value, opcode| {
        let bits = instruction.operands().next().filter(|_| instruction.opcode() == Some(opcode));
        bits?.integer_bits().filter(|bits| !matches!(bits, 1 | 8 | 16 | 32 | 64))
    };
    if module
        .functions()
        .flat_map(Value::instructions)
        .any(|it| odd_width(it, Opcode::Switch).is_some())
    {
        module.run_passes(c"function(lower-switch)", None)?;
    }
    for instruction in module.functions().flat_map(Value::instructions) {
        if let Some(bits) = odd_width(instruction, Opcode::Compare)
            && instruction.operands().nth(1).is_some_and(|it| it.small_constant().is_some())
        {
            module.annotate_operand(instruction, &format!("{ANNOTATION}i{bits}.p0"));
        }
    }
    Ok(())
}

/// Before the code generator. This is the last change to the IR.
pub(super) fn break_up(module: &Module) {
    let fences = module.functions().filter(|own| {
        ["llvm.arithmetic.fence.", ANNOTATION].iter().any(|start| own.name().starts_with(start))
    });
    for call in fences.flat_map(Value::users) {
        call.operands().next().into_iter().for_each(|fenced| call.replace_with(fenced));
    }
    let has_roots =
        ["llvm.sqrt.f32", "llvm.sqrt.f64"].iter().any(|name| module.function(name).is_some());
    for instruction in module.functions().flat_map(Value::instructions) {
        match instruction.opcode() {
            Some(Opcode::ShiftLeft | Opcode::ShiftRight) => shift(instruction),
            Some(Opcode::Select) => {
                zero_beside_compared(instruction);
                if has_roots {
                    nan_beside_root(instruction);
                }
            }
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
        // Of a constant amount for a narrow shift, `ptxas` takes only 16.
        None if comes_from_more_than(if bits > 16 { 32 } else { 16 }, amount) => {
            shift.hide_operand(1)
        }
        _ => {}
    }
}

fn comes_from_more_than<'m>(bits: u32, amount: Value<'m>) -> bool {
    let source = |value: &Value<'m>| {
        let is_copy =
            matches!(value.opcode(), Some(Opcode::Truncate | Opcode::ZeroExtend | Opcode::Freeze));
        value.operands().next().filter(|_| is_copy)
    };
    std::iter::successors(Some(amount), source).any(|value| {
        value.integer_bits() > Some(bits) && value.opcode() != Some(Opcode::ZeroExtend)
    })
}

/// LLVM takes `if x < 0.0 { NAN } else { x.sqrt() }` for the root alone, whose NaN is another one.
fn nan_beside_root(select: Value) {
    for (at, operand) in select.operands().enumerate() {
        if operand.float_constant().is_some_and(f64::is_nan) {
            select.hide_operand(at);
        }
    }
}

/// LLVM takes `if x < 0.0 { x } else { 0.0 }` for a minimum, which gives `-0.0` for that `x`.
fn zero_beside_compared(select: Value) {
    let [test, first, second] = Vec::from_iter(select.operands())[..] else { return };
    for (at, own, other) in [(1, first, second), (2, second, first)] {
        if own.float_constant() == Some(0.0) && test.operands().any(|compared| compared == other) {
            select.hide_operand(at);
        }
    }
}
