//! Integer instructions of 32 and 64 bits that `ptxas` reasons about wrongly.

use super::instruction::Instruction;
use super::{Line, instructions};
use std::collections::{HashMap, HashSet};

/// `ptxas` takes an absolute value to be never negative, which that of the least number is. It also
/// folds one into a later subtraction, and loses the borrow. It knows neither of this form.
pub(super) fn absolute_by_sign(instruction: &Instruction) -> Option<String> {
    let bits: u32 =
        instruction.name.strip_prefix("abs.s")?.parse().ok().filter(|&bits| bits >= 32)?;
    let [result, source] = instruction.operands()[..] else { return None };
    Some(format!(
        "\t{{ .reg .b{bits} %sign; shr.s{bits} %sign, {source}, {}; xor.b{bits} {result}, {source}, %sign; \
         sub.s{bits} {result}, {result}, %sign; }}",
        bits - 1
    ))
}

/// Sums of one 64-bit product and several numbers.
///
/// `ptxas` makes each a multiplication with an addend in a pair of registers. If two addends have the same
/// low half, it may take them for the same, and compute only one sum.
pub(super) struct Sums<'a> {
    /// The products that are in more than one sum.
    products: HashSet<&'a str>,
    /// Masked or shifted, so that `ptxas` may know their low halves.
    patterned: HashSet<&'a str>,
}

impl<'a> Sums<'a> {
    pub(super) fn of(lines: &[Line<'a>]) -> Self {
        let (mut products, mut patterned, mut sums) = (HashSet::new(), HashSet::new(), Vec::new());
        for instruction in instructions(lines) {
            match (instruction.name, instruction.result()) {
                ("mul.lo.s64" | "mul.wide.u32" | "mul.wide.s32", Some(result)) => {
                    products.insert(result);
                }
                ("and.b64" | "or.b64" | "shl.b64", Some(result)) if fixes_low_half(instruction) => {
                    patterned.insert(result);
                }
                ("add.s64", Some(_)) => sums.push(instruction),
                _ => {}
            }
        }
        let (mut all, mut counts) = (Self { products, patterned }, HashMap::<_, usize>::new());
        for product in sums.iter().filter_map(|sum| all.product_in(sum)) {
            *counts.entry(product).or_default() += 1;
        }
        all.products.retain(|product| counts.get(product) > Some(&1));
        all
    }

    fn product_in(&self, sum: &Instruction<'a>) -> Option<&'a str> {
        let [_, left, right] = sum.operands()[..] else { return None };
        let is_patterned = |addend: &str| {
            self.patterned.contains(addend)
                || addend.parse::<i64>().is_ok_and(|n| i32::try_from(n).is_err())
        };
        let is_at_risk = |&(product, addend): &(&str, _)| {
            self.products.contains(product) && is_patterned(addend)
        };
        [(left, right), (right, left)].into_iter().find(is_at_risk).map(|(product, _)| product)
    }

    /// The same sum in halves, which `ptxas` does not join to the multiplication.
    pub(super) fn in_halves(&self, instruction: &Instruction<'a>) -> Option<String> {
        (instruction.name == "add.s64").then(|| self.product_in(instruction))??;
        let [result, left, right] = instruction.operands()[..] else { return None };
        Some(format!(
            "\t{{ .reg .b32 %half<4>; .reg .b64 %addend; mov.b64 %addend, {right}; mov.b64 {{%half0, %half1}}, {left}; \
             mov.b64 {{%half2, %half3}}, %addend; add.cc.u32 %half0, %half0, %half2; addc.u32 %half1, %half1, %half3; \
             mov.b64 {result}, {{%half0, %half1}}; }}"
        ))
    }
}

fn fixes_low_half(instruction: &Instruction) -> bool {
    let literal = instruction.operands().last().and_then(|operand| operand.parse::<i64>().ok());
    literal.is_some_and(|literal| match instruction.operation() {
        "and" => literal as u32 == 0,
        "or" => literal as u32 == u32::MAX,
        _ => literal >= 32,
    })
}

/// `ptxas` may make this shift a product with 2^31, which it then takes for negative. It does not shift halves so.
pub(super) fn shifted_in_halves(instruction: &Instruction) -> Option<String> {
    let ("shl.b64", &[result, source, "31"]) = (instruction.name, instruction.operands()) else {
        return None;
    };
    Some(format!(
        "\t{{ .reg .b32 %half<2>; mov.b64 {{%half0, %half1}}, {source}; shf.l.wrap.b32 %half1, %half0, %half1, 31; \
         shl.b32 %half0, %half0, 31; mov.b64 {result}, {{%half0, %half1}}; }}"
    ))
}
