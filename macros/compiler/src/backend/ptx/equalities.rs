//! Values that a branch has found equal to a constant.
//!
//! Past `if x == 5`, `ptxas` writes 5 in place of `x`, and forgets how the instruction there reads it. So
//! `y & !x` becomes `y & 5`, and the upper half of `x` becomes 5 too. It learns nothing from a test of order.

use super::copies::{Statement, Traced};
use super::instruction::Instruction;

/// The registers of a function that may be read inverted or in halves, and their copies and halves.
pub(super) struct Exposed<'a>(Traced<'a>);

impl<'a> Exposed<'a> {
    pub(super) fn of(lines: impl Iterator<Item = &'a str>, has_calls: bool) -> Self {
        let exposes = |&Statement { operation, forms, result, sources }: &Statement| match operation
        {
            "not" | "subc" | "mma" | "wgmma" => true,
            "xor" => sources.ends_with(" -1"),
            "clz" | "popc" | "brev" | "bfind" => forms.ends_with("64"),
            "div" | "rcp" | "sqrt" | "rsqrt" | "copysign" => forms.ends_with("f64"),
            "mov" if result.starts_with('{') => true,
            _ => forms.ends_with("x2") || forms.contains("f16"),
        };
        Self(Traced::read_by(exposes, lines, has_calls))
    }

    /// The instruction as a test of order, if it tests one of these registers for equality.
    pub(super) fn by_order(&self, instruction: &Instruction) -> Option<String> {
        let (test, ty) = instruction.name.strip_prefix("setp.")?.split_once('.')?;
        let (bits, order) = match (ty.strip_prefix(['b', 's', 'u'])?.parse::<u32>().ok()?, test) {
            (bits, "eq") => (bits, "lt"),
            (bits, "ne") => (bits, "ge"),
            _ => return None,
        };
        let [result, left, right] = instruction.operands()[..] else { return None };
        (self.0.contains(left) || self.0.contains(right)).then(|| match right {
            "0" => format!("\tsetp.{order}.u{bits} {result}, {left}, 1;"),
            _ => format!("\t{{ .reg .b{bits} %apart; xor.b{bits} %apart, {left}, {right}; setp.{order}.u{bits} {result}, %apart, 1; }}"),
        })
    }
}
