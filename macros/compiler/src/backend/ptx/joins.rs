//! Integer instructions that `ptxas` joins wrongly to one that reads their result.

use super::copies::{Statement, Traced};
use super::instruction::Instruction;
use super::{Line, instructions};

pub(super) struct Joins<'a> {
    /// The registers that may become a float, as numbers without a sign.
    converted: Traced<'a>,
    has_signed_extremes: bool,
    has_carries: bool,
}

impl<'a> Joins<'a> {
    pub(super) fn of(lines: &[Line<'a>], has_calls: bool) -> Self {
        let has = |names: [&str; 2]| instructions(lines).any(|found| names.contains(&found.name));
        let converts = |it: &Statement| {
            it.operation == "cvt" && it.forms.starts_with("rn.") && it.forms.contains(".u")
        };
        Self {
            converted: Traced::read_by(converts, lines.iter().map(|line| line.text), has_calls),
            has_signed_extremes: has(["min.s32", "max.s32"]),
            has_carries: has(["addc.cc.s64", "subc.cc.s64"]),
        }
    }

    /// The same result, by instructions that are not joined so.
    pub(super) fn apart(&self, instruction: &Instruction) -> Option<String> {
        let (result, ty) = (instruction.result()?, instruction.last_type());
        match (instruction.name, &instruction.operands()[1..]) {
            // Two extremes become one of three operands, which drops an operand's sign. Unrolling may make two of one.
            ("neg.s32", [source]) if self.has_signed_extremes => Some(negated(32, result, source)),
            // Two sums with carries become one, and the first carry is not negated with the rest of its sum.
            ("neg.s64", [source]) if self.has_carries => Some(negated(64, result, source)),
            // In a wide difference, the product gets the negated number as an addend, and so borrows when that is zero.
            ("mul.hi.u32" | "mul.hi.s32", [left, right]) => Some(format!(
                "\t{{ .reg .b64 %whole; mul.wide.{ty} %whole, {left}, {right}; \
                     .reg .b32 %low; mov.b64 {{%low, {result}}}, %whole; }}"
            )),
            // The conversion reads the field itself, and takes it to have a sign.
            ("bfe.s32", [source, start, len]) if self.converted.contains(result) => {
                let (start, len) = (start.parse::<u32>().ok()?, len.parse::<u32>().ok()?);
                let (up, down) = (32u32.checked_sub(start + len)?, 32 - len);
                Some(format!(
                    "\t{{ shl.b32 {result}, {source}, {up}; shr.s32 {result}, {result}, {down}; }}"
                ))
            }
            _ => None,
        }
    }
}

/// `ptxas` does not take this form for a negation.
fn negated(bits: u32, result: &str, source: &str) -> String {
    format!("\t{{ not.b{bits} {result}, {source}; add.s{bits} {result}, {result}, 1; }}")
}
