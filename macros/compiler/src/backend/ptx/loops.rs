//! Loops that end when a counter equals something.
//!
//! When `ptxas` unrolls one, it tests for the end as if the counter were signed. A counter that steps
//! over the greatest signed number just before its end, as in `start..1u32 << 31`, then runs on.

use super::instruction::Instruction;
use super::{Line, instructions};
use std::collections::{HashMap, HashSet};

/// What is known of a function's registers.
pub(super) struct Counters<'a> {
    /// They may count a loop's steps.
    all: HashSet<&'a str>,
    /// They do not just start small and take small steps, so even in 64 bits they may be anywhere.
    unbounded: HashSet<&'a str>,
}

impl<'a> Counters<'a> {
    pub(super) fn of(lines: &[Line<'a>]) -> Self {
        let (mut set, mut carried, mut unbounded) = (HashSet::new(), Vec::new(), Vec::new());
        let mut followers = HashMap::<_, Vec<_>>::new();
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
        Self { all: with_followers(carried), unbounded: with_followers(unbounded) }
    }

    /// The same test in a form that `ptxas` does not unroll, and that takes no more instructions. Loops
    /// that cannot end near that number stay as they are.
    pub(super) fn end_apart(&self, instruction: &Instruction) -> Option<String> {
        let name = instruction.name;
        let bits = name.strip_prefix("setp.ne.b").or_else(|| name.strip_prefix("setp.eq.b"))?;
        let [result, left, right] = instruction.operands()[..] else { return None };
        let is_at_risk = |counter, end| {
            let could_get_there = bits == "32" || bits == "64" && self.unbounded.contains(counter);
            self.all.contains(counter) && could_get_there && !is_small_literal(end)
        };
        (is_at_risk(left, right) || is_at_risk(right, left)).then(|| {
            format!("\t{{ .reg .b{bits} %apart; xor.b{bits} %apart, {left}, {right}; {name} {result}, %apart, 0; }}")
        })
    }
}

/// Far from the greatest signed number, in 32 bits.
fn is_small_literal(operand: &str) -> bool {
    operand.parse::<i64>().is_ok_and(|value| value.unsigned_abs() < 1 << 30)
}
