//! Floats whose bits must arrive as they are. In Rust only arithmetic may change a NaN.

use super::instruction::{Instruction, register_bits};
use super::registers::Registers;

pub(super) fn mended(instruction: &Instruction, registers: &Registers) -> Option<String> {
    match instruction.operation() {
        "neg" | "abs" => sign_on_bits(instruction, registers),
        "setp" => comparison_apart(instruction, registers),
        "min" | "max" => extreme_with_both_halves(instruction, registers),
        "st" | "shl" | "shr" => bits_of_floats(instruction, registers),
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
    let (mut copies, mut operands) = (String::new(), Vec::new());
    for (name, value, other) in [("%left", left, right), ("%right", right, left)] {
        let is_at_risk = is_constant(other) && registers.passes_a_nan_on(value);
        if is_at_risk {
            copies += &format!(".reg .b32 {name}; add.rn.f32 {name}, {value}, 0f80000000; ");
        }
        operands.push(if is_at_risk { name } else { value });
    }
    (matches!(order.trim_end_matches('u'), "lt" | "le" | "gt" | "ge") && !copies.is_empty())
        .then(|| format!("\t{{ {copies}{} {result}, {}; }}", instruction.name, operands.join(", ")))
}

/// Where only the low half of an `f64`'s minimum or maximum is used, `ptxas` may make another comparison
/// of it, or crash. Adding `-0.0` gives the same number, and uses both halves.
fn extreme_with_both_halves(instruction: &Instruction, registers: &Registers) -> Option<String> {
    let [result, left, right] = instruction.operands()[..] else { return None };
    (instruction.last_type() == "f64" && registers.seen.contains(result)).then(|| {
        format!(
            "\t{{ .reg .b64 %whole; {} %whole, {left}, {right}; add.rn.f64 {result}, %whole, 0d8000000000000000; }}",
            instruction.name
        )
    })
}

/// Where an operand is not as wide as its instruction, the `ptxas` of CUDA 13.0 converts it. If a float
/// was put in that register, it converts the float's value, and not its bits. That happens to what a
/// narrow store takes, and to the amount of a shift. A copy has no such type.
fn bits_of_floats(instruction: &Instruction, registers: &Registers) -> Option<String> {
    let bits: u32 = instruction.last_type().get(1..)?.parse().ok()?;
    let (mut copies, mut operands) = (String::new(), Vec::new());
    for (at, operand) in instruction.operands().into_iter().enumerate() {
        let register = operand.trim_matches(['{', '}']);
        let is_float = at > 0 && registers.typed_as_floats.contains(register);
        match register_bits(register).filter(|&width| is_float && width != bits) {
            Some(width) => {
                copies +=
                    &format!(".reg .b{width} %bits{at}; mov.b{width} %bits{at}, {register}; ");
                operands.push(operand.replace(register, &format!("%bits{at}")));
            }
            None => operands.push(operand.to_owned()),
        }
    }
    (!copies.is_empty())
        .then(|| format!("\t{{ {copies}{} {}; }}", instruction.name, operands.join(", ")))
}
