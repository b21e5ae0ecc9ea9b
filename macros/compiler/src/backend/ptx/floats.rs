//! NaNs and negative zeros, which must arrive as Rust has them. Only arithmetic may change a NaN.

use super::constants::Constants;
use super::flags::FLOAT_ONES;
use super::instruction::{Instruction, register_bits};
use super::registers::Registers;

const TWOS: [&str; 2] = ["0f40000000", "0fC0000000"];
const NEGATIVE_ZERO: &str = "0f80000000";

pub(super) fn mended(
    instruction: &Instruction,
    registers: &Registers,
    constants: &Constants,
) -> Option<String> {
    match instruction.operation() {
        "neg" | "abs" => sign_on_bits(instruction, registers),
        "setp" => comparison(instruction, registers, constants),
        "mul" => doubling_apart(instruction, constants),
        "selp" => choice_of_bits(instruction, constants),
        "min" | "max" => minimum_by_maximum(instruction, constants)
            .or_else(|| extreme_with_both_halves(instruction, registers)),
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

/// From sm_80 on, `ptxas` makes `if x > 1.0 { 1.0 } else { x }` a minimum that gives its own NaN, and
/// a minimum with 1.0 has the fault below. It makes none if what is compared is `x + -0.0`, which is the same number.
///
/// It also takes `x.abs() > -1.0` and `x * x >= 0.0` for true, though `x` may be a NaN. It leaves alone the
/// opposite test, which a NaN passes. Negating that takes no instruction, but `ptxas` then unrolls no loop that counts in floats.
fn comparison(
    instruction: &Instruction,
    registers: &Registers,
    constants: &Constants,
) -> Option<String> {
    let (order, forms) = instruction.name.strip_prefix("setp.")?.split_once('.')?;
    let opposite = match order {
        _ if instruction.last_type() != "f32" => return None,
        "ltu" | "leu" | "gtu" | "geu" => None,
        "lt" => Some("geu"),
        "le" => Some("gtu"),
        "gt" => Some("leu"),
        "ge" => Some("ltu"),
        _ => return None,
    };
    let [result, left, right] = instruction.operands()[..] else { return None };
    let (mut text, mut operands, one) = (String::new(), Vec::new(), FLOAT_ONES[0]);
    for (name, value, other) in [("%left", left, right), ("%right", right, left)] {
        let is_at_risk = constants.may_be_known(other) && registers.passes_a_nan_on(value)
            || constants.may_be(other, one)
                && registers.rivals_of(value).iter().any(|rival| constants.may_be(rival, one));
        if is_at_risk {
            text += &format!(".reg .b32 {name}; add.rn.f32 {name}, {value}, {NEGATIVE_ZERO}; ");
        }
        operands.push(if is_at_risk { name } else { value });
    }
    let is_changed = opposite.is_some() || !text.is_empty();
    text +=
        &format!("setp.{}.{forms} {result}, {};", opposite.unwrap_or(order), operands.join(", "));
    text.extend(opposite.map(|_| format!(" not.pred {result}, {result};")));
    is_changed.then(|| format!("\t{{ {text} }}"))
}

/// `ptxas` may take a `-0.0` that is chosen for `0.0`, but not in a choice of bits.
fn choice_of_bits(instruction: &Instruction, constants: &Constants) -> Option<String> {
    let operands = instruction.operands();
    let is_at_risk = operands.iter().skip(1).any(|value| constants.may_be(value, NEGATIVE_ZERO));
    (instruction.name == "selp.f32" && is_at_risk)
        .then(|| format!("\tselp.b32 \t{};", operands.join(", ")))
}

/// `ptxas` makes `-x` of `x * -2.0 + x`, which is a NaN for an infinite `x`. It leaves a rounded product alone.
fn doubling_apart(instruction: &Instruction, constants: &Constants) -> Option<String> {
    let operands = instruction.operands();
    let is_at_risk =
        operands.iter().skip(1).any(|factor| TWOS.iter().any(|two| constants.may_be(factor, two)));
    (instruction.name == "mul.f32" && is_at_risk)
        .then(|| format!("\tmul.rn.f32 \t{};", operands.join(", ")))
}

/// `ptxas` makes `x.min(1.0).max(0.0)` one instruction, which gives 0 for a NaN where that gives 1, and 0 for a
/// bound of `-0.0` too.
fn minimum_by_maximum(instruction: &Instruction, constants: &Constants) -> Option<String> {
    let (forms, ty) = (instruction.name.strip_prefix("min.")?, instruction.last_type());
    let [result, left, right] = instruction.operands()[..] else { return None };
    let (one, negation) = match ty {
        "f32" => (FLOAT_ONES[0], format!("neg.f32 {result}, %left")),
        // It uses both halves, for the reason below.
        "f64" => (FLOAT_ONES[1], format!("sub.rn.f64 {result}, 0d8000000000000000, %left")),
        _ => return None,
    };
    (constants.may_be(left, one) || constants.may_be(right, one)).then(|| {
        format!(
            "\t{{ .reg .{ty} %left, %right; neg.{ty} %left, {left}; neg.{ty} %right, {right}; \
             max.{forms} %left, %left, %right; {negation}; }}"
        )
    })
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
    for (at, operand) in instruction.operands().iter().copied().enumerate() {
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
