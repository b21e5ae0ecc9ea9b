//! Follows a value from register to register, as `ptxas` does when it drops copies.

use super::instruction::registers;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

/// One instruction, which may share its line with others.
pub(super) struct Statement<'a> {
    /// Such as `add`.
    pub operation: &'a str,
    /// Such as `rn.f32`.
    pub forms: &'a str,
    /// It starts with a brace if it is several registers.
    pub result: &'a str,
    pub sources: &'a str,
}

impl<'a> Statement<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim_start_matches(['{', '}', ' ', '\t']);
        let text = if text.starts_with('@') { text.split_once(' ')?.1 } else { text };
        let (name, operands) = text.split_once(char::is_whitespace)?;
        let (operation, forms) = name.split_once('.').unwrap_or_default();
        let operands = operands.trim();
        let end_of_result = if operands.starts_with('{') { '}' } else { ',' };
        let (result, sources) = operands.split_once(end_of_result).unwrap_or_default();
        Some(Self { operation, forms, result, sources })
    }

    /// Whether all or half of its result may be a copy. `ptxas` does 64 bits in halves, of which one may be zero.
    pub(super) fn may_copy(&self) -> bool {
        let is_wide = self.forms.ends_with("64");
        match self.operation {
            "mov" | "cvt" | "selp" | "prmt" | "bfe" => true,
            "shr" if self.sources.ends_with(" 16") => true,
            "shl" | "shr" => is_wide && self.sources.ends_with(" 32"),
            "and" | "or" | "xor" => is_wide,
            _ => false,
        }
    }
}

/// The registers that a `chosen` statement may read or make, with their copies and halves.
pub(super) struct Traced<'a> {
    chosen: fn(&Statement) -> bool,
    is_from_results: bool,
    lines: Vec<&'a str>,
    /// Whether `ptxas` may join this function and another.
    has_calls: bool,
    /// Most functions are never asked about.
    found: OnceCell<HashSet<&'a str>>,
}

impl<'a> Traced<'a> {
    pub(super) fn read_by(
        chosen: fn(&Statement) -> bool,
        lines: impl Iterator<Item = &'a str>,
        has_calls: bool,
    ) -> Self {
        Self {
            chosen,
            is_from_results: false,
            lines: lines.collect(),
            has_calls,
            found: OnceCell::new(),
        }
    }

    pub(super) fn made_by(
        chosen: fn(&Statement) -> bool,
        lines: impl Iterator<Item = &'a str>,
        has_calls: bool,
    ) -> Self {
        Self { is_from_results: true, ..Self::read_by(chosen, lines, has_calls) }
    }

    pub(super) fn contains(&self, register: &str) -> bool {
        self.found.get_or_init(|| trace(self)).contains(register)
    }
}

fn trace<'a>(
    &Traced { chosen, is_from_results, ref lines, has_calls, .. }: &Traced<'a>,
) -> HashSet<&'a str> {
    let (mut pending, mut copies) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for statement in lines.iter().flat_map(|line| line.split(';')).filter_map(Statement::parse) {
        let Statement { operation, forms, result, sources } = statement;
        // `ptxas` may turn these into copies, of which this function shows only one end.
        let is_passed = matches!(operation, "ld" | "st")
            && (forms.starts_with("local") || has_calls && forms.starts_with("param"));
        if is_passed {
            pending.extend(registers(result).chain(registers(sources)));
        } else if chosen(&statement) {
            pending.extend(registers(if is_from_results { result } else { sources }));
        } else if statement.may_copy() {
            for source in registers(sources).filter(|source| !source.starts_with("%p")) {
                for result in registers(result) {
                    copies.entry(source).or_default().push(result);
                    copies.entry(result).or_default().push(source);
                }
            }
        }
    }
    let mut all = HashSet::new();
    while let Some(register) = pending.pop() {
        if all.insert(register) {
            pending.extend(copies.get(register).into_iter().flatten());
        }
    }
    all
}
