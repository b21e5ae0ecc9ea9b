//! Registers that hold one or zero, as an integer or as a float.
//!
//! `ptxas` converts such a choice by choosing between the new type's one and zero. It does not look at
//! which type the conversion takes its operand for, so the bits of the integer 1 become the float 1.0.

use super::instruction::{Instruction, register_bits};
use super::{Line, instructions};
use std::collections::{HashMap, HashSet};

pub(super) const FLOAT_ONES: [&str; 2] = ["0f3F800000", "0d3FF0000000000000"];

/// Sets `%zero` to a zero that `ptxas` cannot know.
pub(super) const UNKNOWN_ZERO: &str =
    ".reg .b32 %zero; mov.u32 %zero, %dynamic_smem_size; shr.u32 %zero, %zero, 31;";

/// Each register that may be such a choice, with whether it is a float's.
pub(super) struct Flags<'a>(HashSet<(&'a str, bool)>);

impl<'a> Flags<'a> {
    pub(super) fn of(lines: &[Line<'a>]) -> Self {
        let (mut pending, mut followers) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for instruction in instructions(lines) {
            let (Some(result), operation @ ("mov" | "selp" | "cvt")) =
                (instruction.result(), instruction.operation())
            else {
                continue;
            };
            let becomes_float = (operation == "cvt").then(|| gives_float(instruction));
            for &operand in &instruction.operands()[1..] {
                match operand {
                    "1" => pending.push((result, false)),
                    _ if FLOAT_ONES.contains(&operand) => pending.push((result, true)),
                    _ => followers.entry(operand).or_default().push((result, becomes_float)),
                }
            }
        }
        let mut all = HashSet::new();
        while let Some((register, is_float)) = pending.pop() {
            if all.insert((register, is_float)) {
                let next = followers.get(register).into_iter().flatten();
                pending
                    .extend(next.map(|&(result, becomes)| (result, becomes.unwrap_or(is_float))));
            }
        }
        Self(all)
    }

    /// The instruction, if it converts a flag's bits as the other kind of number. They then pass through
    /// `xor` with a zero that `ptxas` cannot know. A narrow store and a shift's amount are conversions too, and
    /// arithmetic on halves is treated as one.
    pub(super) fn hidden(&self, instruction: &Instruction) -> Option<String> {
        let (operation, ty) = (instruction.operation(), instruction.last_type());
        let operands = instruction.operands();
        let (first, always_converts) = match operation {
            "add" | "sub" | "mul" | "fma" if ty.contains("f16") => (1, true),
            "cvt" | "st" | "shl" | "shr" => (operands.len().checked_sub(1)?, operation == "cvt"),
            _ => return None,
        };
        let (mut operands, mut hiding) = (operands.to_vec(), String::new());
        for (source, hidden) in
            operands[first..].iter_mut().zip(["%hidden", "%hidden2", "%hidden3"])
        {
            let Some(bits) = register_bits(source) else { continue };
            let is_converted = always_converts || ty.get(1..)?.parse() != Ok(bits);
            if is_converted && self.0.contains(&(source, !is_float(ty))) {
                let flag = std::mem::replace(source, hidden);
                hiding += &format!(
                    ".reg .b{bits} {hidden}; cvt.u{bits}.u32 {hidden}, %zero; xor.b{bits} {hidden}, {hidden}, {flag}; "
                );
            }
        }
        (!hiding.is_empty()).then(|| {
            format!("\t{{ {UNKNOWN_ZERO} {hiding}{} {}; }}", instruction.name, operands.join(", "))
        })
    }
}

fn gives_float(conversion: &Instruction) -> bool {
    conversion.name.rsplit('.').nth(1).is_some_and(is_float)
}

fn is_float(ty: &str) -> bool {
    ty.starts_with('f') || ty.starts_with("bf")
}
