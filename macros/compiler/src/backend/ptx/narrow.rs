//! Integers that are narrower than a GPU's registers, whose upper bits `ptxas` loses track of.

use super::instruction::{Instruction, register_bits};

pub(super) fn mended(instruction: &Instruction) -> Option<String> {
    match instruction.name {
        "neg.s16" | "abs.s16" | "sub.s16" => widened(instruction),
        // `ptxas` may join one with a comparison of its operands, though a loop changes them in between.
        "min.s16" | "min.u16" | "max.s16" | "max.u16" => widened(instruction),
        "ld.param.s8" | "ld.param.s16" | "ld.param.s32" => extended_apart(instruction),
        "prmt.b32" => swapped_by_arithmetic(instruction),
        _ => None,
    }
}

/// `ptxas` negates in 32 bits, and takes the result for one that fits in 16. So `-i16::MIN` is then
/// widened or compared as 32768. A difference counts too, since `ptxas` may find that its first
/// operand is zero. Written in 32 bits, each is right. See llvm/llvm-project#160482.
fn widened(instruction: &Instruction) -> Option<String> {
    let (operation, operands) = (instruction.operation(), instruction.operands());
    let (result, sources) = operands.split_first()?;
    // A difference does not depend on the bits above the result's.
    let is_signed = instruction.last_type() == "s16" && !matches!(operation, "neg" | "sub");
    let widen = if is_signed { "cvt.s32.s16" } else { "cvt.u32.u16" };
    let (mut text, mut wide) = ("\t{ .reg .b32 %wide<2>; ".to_owned(), String::new());
    for (at, source) in sources.iter().enumerate() {
        text += &format!("{widen} %wide{at}, {source}; ");
        wide += &format!(", %wide{at}");
    }
    Some(text + &format!("{operation}.s32 %wide0{wide}; cvt.u16.u32 {result}, %wide0; }}"))
}

/// A signed parameter that is loaded into a wider register keeps its sign above that register too, when
/// that is next widened with zeros. It does not if it is loaded first, and then given its sign.
fn extended_apart(instruction: &Instruction) -> Option<String> {
    let ([result, place], from) =
        (<[_; 2]>::try_from(instruction.operands()).ok()?, instruction.last_type());
    let (bits, own_bits) = (register_bits(result)?, &from[1..]);
    Some(format!(
        "\t{{ .reg .b{bits} %own; ld.param.b{own_bits} %own, {place}; cvt.s{bits}.{from} {result}, %own; }}"
    ))
}

/// `ptxas` repeats a swap of two bytes at each use of its result, even after it has given the swap's own
/// register to something else. It does not repeat arithmetic.
fn swapped_by_arithmetic(instruction: &Instruction) -> Option<String> {
    let [result, source, "0", "0x7701U"] = instruction.operands()[..] else { return None };
    Some(format!(
        "\t{{ .reg .b32 %byte<2>; and.b32 %byte0, {source}, 255; bfe.u32 %byte1, {source}, 8, 8; \
         mad.lo.u32 {result}, %byte0, 256, %byte1; }}"
    ))
}
