//! Floats whose bits must arrive as they are. In Rust only arithmetic may change a NaN.

use super::instruction::Instruction;
use super::registers::Registers;

pub(super) fn mended(instruction: &Instruction, registers: &Registers) -> Option<String> {
    match instruction.operation() {
        "neg" | "abs" => sign_on_bits(instruction, registers),
        "setp" => comparison_apart(instruction, registers),
        "st" => store_of_low_bits(instruction, registers),
        _ => None,
    }
}

/// PTX's `neg` and `abs` give any NaN for a NaN, where Rust's change the sign bit alone. They cost
/// nothing ahead of arithmetic, so they stay there. See llvm/llvm-project#219089.
fn sign_on_bits(instruction: &Instruction, registers: &Registers) -> Option<String> {
    let (name, mask) = match instruction.name {
        "neg.f32" => ("xor.b32", "0x80000000"),
        "abs.f32" => ("and.b32", "0x7fffffff"),
        "neg.f64" => ("xor.b64", "0x8000000000000000"),
        "abs.f64" => ("and.b64", "0x7fffffffffffffff"),
        _ => return None,
    };
    let [result, source] = instruction.operands()[..] else { return None };
    registers.seen.contains(result).then(|| format!("\t{name} \t{result}, {source}, {mask};"))
}

/// From sm_80 on, `ptxas` makes `if x > 1.0 { 1.0 } else { x }` a minimum that gives its own NaN. It
/// does not if what is compared is `x + -0.0`, which is the same number.
fn comparison_apart(instruction: &Instruction, registers: &Registers) -> Option<String> {
    let order = instruction.name.strip_prefix("setp.")?.strip_suffix(".f32")?;
    let [result, left, right] = instruction.operands()[..] else { return None };
    let is_constant =
        |operand: &str| !operand.starts_with('%') || registers.constant.contains(operand);
    let is_at_risk =
        |operand| registers.passed_on.contains(operand) && !registers.computed.contains(operand);
    let (value, operands) = match (is_constant(left), is_constant(right)) {
        (false, true) => (left, format!("%same, {right}")),
        (true, false) => (right, format!("{left}, %same")),
        _ => return None,
    };
    (matches!(order.trim_end_matches('u'), "lt" | "le" | "gt" | "ge") && is_at_risk(value)).then(|| {
        format!("\t{{ .reg .b32 %same; add.rn.f32 %same, {value}, 0f80000000; {} {result}, {operands}; }}", instruction.name)
    })
}

/// A store from a wider register takes its low bits. But if a float was put there, the `ptxas` of
/// CUDA 13.0 stores that float's value as an integer. An explicit mask keeps it from that.
fn store_of_low_bits(instruction: &Instruction, registers: &Registers) -> Option<String> {
    let bits: u32 = instruction.last_type().get(1..)?.parse().ok()?;
    let (mut masks, mut operands) = (String::new(), Vec::new());
    for (at, operand) in instruction.operands().into_iter().enumerate() {
        let register = operand.trim_matches(['{', '}']);
        let width = [("%rs", 16), ("%rd", 64), ("%r", 32)]
            .into_iter()
            .find(|(start, _)| register.starts_with(start));
        match width
            .filter(|&(_, width)| width > bits && registers.typed_as_floats.contains(register))
        {
            Some((_, width)) => {
                let (low, mask) = (format!("%low{at}"), (1u64 << bits) - 1);
                masks += &format!(".reg .b{width} {low}; and.b{width} {low}, {register}, {mask}; ");
                operands.push(operand.replace(register, &low));
            }
            None => operands.push(operand.to_owned()),
        }
    }
    (!masks.is_empty())
        .then(|| format!("\t{{ {masks}{} {}; }}", instruction.name, operands.join(", ")))
}
