//! Values that a branch has found equal to a constant.
//!
//! Past `if x == 5`, `ptxas` writes 5 in place of `x`, and forgets how the instruction there reads it. So
//! `y & !x` becomes `y & 5`, and the upper half of `x` becomes 5 too. It learns nothing from a test of order.

use super::instruction::{Instruction, registers};
use std::collections::{HashMap, HashSet};

/// The registers of a function that may be read inverted or in halves, and their copies and halves.
pub(super) struct Exposed<'a>(HashSet<&'a str>);

impl<'a> Exposed<'a> {
    /// A line may have several instructions. `has_calls` says that `ptxas` may join this function and another.
    pub(super) fn of(lines: impl Iterator<Item = &'a str>, has_calls: bool) -> Self {
        let (mut pending, mut copies) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (name, operands) in lines.flat_map(|line| line.split(';')).filter_map(name_and_operands)
        {
            let (operation, forms) = name.split_once('.').unwrap_or_default();
            let is_unpacked = operation == "mov" && operands.starts_with('{');
            let end_of_result = if operands.starts_with('{') { '}' } else { ',' };
            let (result, sources) = operands.split_once(end_of_result).unwrap_or_default();
            let is_exposed = match operation {
                "not" | "subc" | "mma" | "wgmma" => true,
                "xor" => sources.ends_with(" -1"),
                "clz" | "popc" | "brev" | "bfind" => forms.ends_with("64"),
                "div" | "rcp" | "sqrt" | "rsqrt" | "copysign" => forms.ends_with("f64"),
                _ => is_unpacked || forms.ends_with("x2") || forms.contains("f16"),
            };
            // `ptxas` may turn these into copies, of which this function shows only one end.
            let is_passed = matches!(operation, "ld" | "st")
                && (forms.starts_with("local") || has_calls && forms.starts_with("param"));
            if is_passed {
                pending.extend(registers(operands));
            } else if is_exposed {
                pending.extend(registers(sources));
            } else if matches!(operation, "mov" | "cvt" | "selp" | "prmt" | "bfe")
                || (operation == "shr" && sources.ends_with(" 16"))
            {
                for source in registers(sources).filter(|source| !source.starts_with("%p")) {
                    copies.entry(source).or_default().push(result);
                    copies.entry(result).or_default().push(source);
                }
            }
        }
        let mut all = HashSet::new();
        while let Some(register) = pending.pop() {
            if all.insert(register) {
                pending.extend(copies.get(register).into_iter().flatten());
            }
        }
        Self(all)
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

/// Without the braces and the predicate that may stand ahead of it.
fn name_and_operands(statement: &str) -> Option<(&str, &str)> {
    let statement = statement.trim_start_matches(['{', '}', ' ', '\t']);
    let statement =
        if statement.starts_with('@') { statement.split_once(' ')?.1 } else { statement };
    statement.split_once(char::is_whitespace).map(|(name, operands)| (name, operands.trim()))
}
