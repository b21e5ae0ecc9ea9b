//! Negation in 16 bits, which `ptxas` gets wrong.
//!
//! It negates in a 32-bit register, and takes the result for one that fits in 16. So `-i16::MIN` is
//! then widened or compared as 32768. A difference counts too, since `ptxas` may find that its first
//! operand is zero. See llvm/llvm-project#160482.

use super::Instruction;

/// The same in 32 bits, which is what a GPU computes in anyway.
pub(super) fn widened(instruction: &Instruction) -> Option<String> {
    if !matches!(instruction.name, "neg.s16" | "abs.s16" | "sub.s16") {
        return None;
    }
    let (operation, operands) = (instruction.operation(), instruction.operands());
    let (result, sources) = operands.split_first()?;
    // Only `abs` looks at the bits above the result's.
    let widen = if operation == "abs" { "cvt.s32.s16" } else { "cvt.u32.u16" };
    let (mut text, mut wide) = ("\t{ .reg .b32 %wide<2>; ".to_owned(), String::new());
    for (at, source) in sources.iter().enumerate() {
        text += &format!("{widen} %wide{at}, {source}; ");
        wide += &format!(", %wide{at}");
    }
    Some(text + &format!("{operation}.s32 %wide0{wide}; cvt.u16.u32 {result}, %wide0; }}"))
}
