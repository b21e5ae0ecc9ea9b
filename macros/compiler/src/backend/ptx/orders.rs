//! Values that are compared both with a sign and without one.
//!
//! Past `if x < y` in `i32`, `ptxas` takes `x < y` in `u32` to be true too, and the other way round.

use super::copies::{Statement, Traced};
use super::instruction::Instruction;

/// The registers of a function whose order may be tested without a sign.
pub(super) struct Unsigned<'a>(Traced<'a>);

impl<'a> Unsigned<'a> {
    pub(super) fn of(lines: impl Iterator<Item = &'a str>, has_calls: bool) -> Self {
        let is_test = |it: &Statement| it.operation == "setp" && order(it.forms, 'u').is_some();
        Self(Traced::read_by(is_test, lines, has_calls))
    }

    /// A signed test of such registers, as an unsigned one of other values.
    pub(super) fn without_sign(&self, instruction: &Instruction) -> Option<String> {
        let (order, bits) = order(instruction.name.strip_prefix("setp.")?, 's')?;
        let [result, left, right] = instruction.operands()[..] else { return None };
        // Without a sign these would always give one answer, so they have no twin.
        let is_of_the_sign = matches!((order, right), ("lt" | "ge", "0") | ("gt" | "le", "-1"));
        let may_have_a_twin = |operand: &str| !operand.starts_with('%') || self.0.contains(operand);
        (!is_of_the_sign && may_have_a_twin(left) && may_have_a_twin(right)).then(|| {
            let sign = i64::MIN >> (64 - bits);
            format!(
                "\t{{ .reg .b{bits} %left, %right; xor.b{bits} %left, {left}, {sign}; xor.b{bits} %right, {right}, {sign}; \
                 setp.{order}.u{bits} {result}, %left, %right; }}"
            )
        })
    }
}

/// `lt` and 32 for `lt.s32`, if `sign` is `s`.
fn order(forms: &str, sign: char) -> Option<(&str, u32)> {
    let (order, ty) = forms.split_once('.')?;
    let bits = ty.strip_prefix(sign)?.parse().ok()?;
    matches!(order, "lt" | "le" | "gt" | "ge").then_some((order, bits))
}
