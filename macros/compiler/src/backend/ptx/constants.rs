//! Registers whose value `ptxas` may work out.
//!
//! It knows more than LLVM, since it sees through inline PTX, local memory and the loops that it unrolls.
//! So a register counts if it is set to a constant, read from local memory, or computed from one that counts.

use super::Line;
use super::instruction::{Instruction, register_bits, registers};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
enum Constant {
    Bits(u64),
    Any,
}

/// What each such register may hold, on some path.
pub(super) struct Constants<'a>(HashMap<&'a str, Constant>);

impl<'a> Constants<'a> {
    pub(super) fn of(lines: &[Line<'a>]) -> Self {
        let mut flows = Flows::default();
        lines.iter().for_each(|line| flows.note(line));
        let mut all = HashMap::new();
        while let Some((register, found)) = flows.pending.pop() {
            let before = all.get(register).copied();
            let now = if before.is_none_or(|it| it == found) { found } else { Constant::Any };
            if before != Some(now) {
                all.insert(register, now);
                for &(next, is_copy) in flows.followers.get(register).into_iter().flatten() {
                    flows.pending.push((next, if is_copy { now } else { Constant::Any }));
                }
            }
        }
        Self(all)
    }

    pub(super) fn may_be_known(&self, operand: &str) -> bool {
        !operand.starts_with('%') || self.0.contains_key(operand)
    }

    /// Whether `ptxas` may know an operand to be that float.
    pub(super) fn may_be(&self, operand: &str, literal: &str) -> bool {
        match self.0.get(operand) {
            Some(&Constant::Bits(own)) => bits(literal) == Some(own),
            Some(Constant::Any) => true,
            None => operand == literal,
        }
    }
}

#[derive(Default)]
struct Flows<'a> {
    pending: Vec<(&'a str, Constant)>,
    /// What is made of each register, and whether that is a plain copy.
    followers: HashMap<&'a str, Vec<(&'a str, bool)>>,
}

impl<'a> Flows<'a> {
    fn note(&mut self, line: &Line<'a>) {
        let (text, instruction) = (line.text, line.instruction.as_ref());
        if text.starts_with("\tld.local") {
            self.pending.extend(registers(text).map(|register| (register, Constant::Any)));
        }
        if instruction.is_some_and(|it| matches!(it.operation(), "ld" | "st" | "atom")) {
            return;
        }
        if let Some((instruction, result)) = instruction.and_then(|it| Some((it, it.result()?))) {
            self.note_result(instruction, result);
        } else if line.is_inline || text.contains("mov.") {
            // Any of its registers may be a result, so each leads to all, by way of the line.
            for register in registers(text) {
                self.lead(register, text, false);
                self.lead(text, register, false);
            }
        }
    }

    fn note_result(&mut self, instruction: &Instruction<'a>, result: &'a str) {
        let copied = match (instruction.operation(), instruction.operands()) {
            ("mov", &[_, source]) => Some(source),
            _ => None,
        };
        instruction.sources().for_each(|source| self.lead(source, result, copied.is_some()));
        if instruction.sources().next().is_none() {
            let unused = 64 - register_bits(result).unwrap_or(1);
            // What is moved and is no number is an address.
            let constant = copied.map_or(Some(Constant::Any), |literal| {
                bits(literal).map(|bits| Constant::Bits(bits << unused >> unused))
            });
            self.pending.extend(constant.map(|constant| (result, constant)));
        }
    }

    fn lead(&mut self, from: &'a str, to: &'a str, is_copy: bool) {
        self.followers.entry(from).or_default().push((to, is_copy));
    }
}

/// LLVM writes the same bits as a float or as an integer.
fn bits(literal: &str) -> Option<u64> {
    match literal.split_at_checked(2) {
        Some(("0f" | "0d" | "0x", digits)) => {
            u64::from_str_radix(digits.trim_end_matches('U'), 16).ok()
        }
        _ => literal.parse::<i64>().ok().map(i64::cast_unsigned),
    }
}
