//! Instructions that put two 16-bit halves in one register.
//!
//! `ptxas` makes each a move into half of a register, and follows such moves badly where registers come in
//! pairs. It may join a move to one into the other register of the pair, or write over a half that is read later.
//! Either depends on which registers it has picked, so no form of these is safe.

use super::Line;
use super::copies::{Statement, Traced};
use super::flags::UNKNOWN_ZERO;
use super::instruction::{Instruction, register_bits};

/// The selectors of `prmt` that take a half of each operand, the first's for the low half.
const HALVES: [&str; 4] = ["0x5410U", "0x5432U", "0x7610U", "0x7632U"];

pub(super) struct Packs<'a> {
    /// A word of each may have only an upper half.
    raised: Traced<'a>,
    /// They may be part of a result that takes a pair of registers.
    paired: Traced<'a>,
}

impl<'a> Packs<'a> {
    pub(super) fn of(lines: &[Line<'a>], has_calls: bool) -> Self {
        let made_by = |chosen| Traced::made_by(chosen, lines.iter().map(|it| it.text), has_calls);
        Self { raised: made_by(raises), paired: made_by(takes_a_pair) }
    }

    /// The same result, by instructions that do not become such moves, or that move only from a register of their own.
    pub(super) fn mended(&self, instruction: &Instruction) -> Option<String> {
        match (instruction.name, instruction.operands()) {
            ("prmt.b32", &[result, low, high, selector]) if HALVES.contains(&selector) => {
                let exchanged = u32::from_str_radix(&selector[2..6], 16).ok()? ^ 0x4444;
                Some(format!("\tprmt.b32 {result}, {high}, {low}, {exchanged:#x}U;"))
            }
            ("or.b32" | "or.b64", &[result, left, right]) => {
                let bits = register_bits(left).and(register_bits(right))?;
                (self.raised.contains(left) || self.raised.contains(right)).then(|| {
                    format!(
                        "\t{{ .reg .b{bits} %both; and.b{bits} %both, {left}, {right}; \
                         xor.b{bits} %both, %both, {left}; xor.b{bits} {result}, %both, {right}; }}"
                    )
                })
            }
            (name, &[_, first, ..]) if first.starts_with('{') => {
                let packs = name.starts_with("mov.") || instruction.last_type() == "b16";
                packs.then(|| self.of_copies(instruction))?
            }
            _ => None,
        }
    }

    /// The instruction on copies of those halves that may lie in a pair. `ptxas` would drop a plain copy.
    fn of_copies(&self, instruction: &Instruction) -> Option<String> {
        let mut copies = String::new();
        let operands = Vec::from_iter(instruction.operands().iter().enumerate().map(|(at, operand)| {
            let half = operand.trim_matches(['{', '}']);
            if at == 0 || register_bits(half) != Some(16) || !self.paired.contains(half) {
                return (*operand).to_owned();
            }
            copies += &format!(
                ".reg .b16 %own{at}; cvt.u16.u32 %own{at}, %zero; xor.b16 %own{at}, %own{at}, {half}; "
            );
            operand.replace(half, &format!("%own{at}"))
        }));
        (!copies.is_empty()).then(|| {
            format!("\t{{ {UNKNOWN_ZERO} {copies}{} {}; }}", instruction.name, operands.join(", "))
        })
    }
}

fn raises(&Statement { operation, sources, .. }: &Statement) -> bool {
    let literal = || sources.rsplit_once(' ')?.1.parse::<i64>().ok();
    match operation {
        "shl" => matches!(literal(), Some(16 | 48)),
        "mul" => literal() == Some(1 << 16),
        "and" => literal()
            .is_some_and(|mask| [mask, mask >> 32].iter().any(|&word| word as u32 == 0xffff_0000)),
        _ => false,
    }
}

/// `ptxas` follows the halves of what it has loaded well.
fn takes_a_pair(statement: &Statement) -> bool {
    let is_wide = statement.result.starts_with("%rd");
    match statement.operation {
        "ld" | "shr" => false,
        "cvt" => is_wide && statement.forms.contains('f'),
        // It may be taken from the wide product of the same numbers.
        "mul" | "mad" if statement.forms == "lo.s32" => true,
        _ => is_wide && !statement.may_copy(),
    }
}
