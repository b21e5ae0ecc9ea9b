//! Loops that end by a test of a counter, which `ptxas` may unroll wrongly.
//!
//! It turns a test of equality into one of signed order. A counter that steps over the greatest signed number
//! just before its end, as in `start..1u32 << 31`, then runs on. For a test of order, it assumes that neither
//! the counter nor its distance from the end wraps, and that a falling counter starts above its end.

use super::instruction::Instruction;
use super::{Line, instructions};
use std::collections::{HashMap, HashSet};

/// `ptxas` takes up to 16 steps at a time.
const LEAP: u64 = 1 << 27;

const OPPOSITES: [(&str, &str); 4] = [("lt", "ge"), ("le", "gt"), ("gt", "le"), ("ge", "lt")];

/// What is known of a function's registers.
pub(super) struct Counters<'a> {
    /// They may count a loop's steps.
    all: HashSet<&'a str>,
    /// They do not just start small and take small steps, so even in 64 bits they may be anywhere.
    unbounded: HashSet<&'a str>,
    /// A few of their steps may add up to more than a signed number holds.
    leaping: HashSet<&'a str>,
    /// A loop may go on if they hold.
    repeating: HashSet<&'a str>,
}

impl<'a> Counters<'a> {
    pub(super) fn of(lines: &[Line<'a>]) -> Self {
        let (mut set, mut carried, mut unbounded) = (HashSet::new(), Vec::new(), Vec::new());
        let (mut followers, mut leaping) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for instruction in instructions(lines) {
            let Some(result) = instruction.result() else { continue };
            // Only what passes from step to step, or comes from one of several branches, is set twice.
            carried.extend((!set.insert(result)).then_some(result));
            if matches!(instruction.operation(), "mov" | "add" | "sub") {
                instruction
                    .sources()
                    .for_each(|source| followers.entry(source).or_default().push(result));
            }
            let is_bounded = match (instruction.operation(), &instruction.operands()[1..]) {
                ("mov", [value]) => is_small_literal(value) || value.starts_with("%rd"),
                ("add" | "sub", [_, step]) => step.parse::<i16>().is_ok(),
                _ => false,
            };
            unbounded.extend((!is_bounded).then_some(result));
            if let ("add" | "sub", [_, _, step]) = (instruction.operation(), instruction.operands())
                && step.parse::<i64>().is_ok_and(|step| step.unsigned_abs() >= LEAP)
            {
                leaping.push(result);
            }
        }
        let with_followers = |mut pending: Vec<&'a str>| {
            let mut reached = HashSet::new();
            while let Some(register) = pending.pop() {
                if reached.insert(register) {
                    pending.extend(followers.get(register).into_iter().flatten());
                }
            }
            reached
        };
        // Inline PTX and loads of several values set registers that have not been seen here.
        unbounded.extend(followers.keys().filter(|&source| !set.contains(source)));
        Self {
            all: with_followers(carried),
            unbounded: with_followers(unbounded),
            leaping: with_followers(leaping),
            repeating: repeating(lines),
        }
    }

    /// The same test in a form that `ptxas` does not unroll, and that takes no more instructions.
    pub(super) fn end_apart(&self, instruction: &Instruction) -> Option<String> {
        self.equality_by_xor(instruction).or_else(|| self.order_by_opposite(instruction))
    }

    fn order_by_opposite(&self, instruction: &Instruction) -> Option<String> {
        let (order, ty) = instruction.name.strip_prefix("setp.")?.split_once('.')?;
        let (_, opposite) = OPPOSITES.into_iter().find(|&(own, _)| own == order)?;
        let [result, left, right] = instruction.operands()[..] else { return None };
        let is_at_risk = matches!(ty, "u32" | "s32" | "u64" | "s64")
            && self.repeating.contains(result)
            && (self.all.contains(left) || self.all.contains(right));
        is_at_risk.then(|| {
            format!("\t{{ setp.{opposite}.{ty} {result}, {left}, {right}; not.pred {result}, {result}; }}")
        })
    }

    /// Loops that cannot come near the greatest signed number stay as they are.
    fn equality_by_xor(&self, instruction: &Instruction) -> Option<String> {
        let name = instruction.name;
        let bits = name.strip_prefix("setp.ne.b").or_else(|| name.strip_prefix("setp.eq.b"))?;
        let [result, left, right] = instruction.operands()[..] else { return None };
        let is_at_risk = |counter, end| {
            let could_get_there = bits == "32" || bits == "64" && self.unbounded.contains(counter);
            let could_leap = bits != "16" && self.leaping.contains(counter);
            self.all.contains(counter) && (could_get_there && !is_small_literal(end) || could_leap)
        };
        (is_at_risk(left, right) || is_at_risk(right, left)).then(|| {
            format!("\t{{ .reg .b{bits} %apart; xor.b{bits} %apart, {left}, {right}; {name} {result}, %apart, 0; }}")
        })
    }
}

/// The predicates of branches that go back, or that come before a jump and so may go to a loop's start.
fn repeating<'a>(lines: &[Line<'a>]) -> HashSet<&'a str> {
    let (mut labels, mut predicates) = (HashSet::new(), HashSet::new());
    for (at, line) in lines.iter().enumerate() {
        labels.extend(line.text.strip_suffix(':'));
        if let Some(branch) = line.text.strip_prefix("\t@")
            && let Some((predicate, target)) = branch.split_once(" bra")
            && let Some(target) = target.trim_end_matches(';').split_whitespace().last()
            && (labels.contains(target)
                || lines.get(at + 1).is_some_and(|next| next.text.starts_with("\tbra")))
        {
            predicates.insert(predicate);
        }
    }
    predicates
}

/// Far from the greatest signed number, in 32 bits.
fn is_small_literal(operand: &str) -> bool {
    operand.parse::<i64>().is_ok_and(|value| value.unsigned_abs() < 1 << 30)
}
