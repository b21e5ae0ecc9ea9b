//! What a function does with each of its registers, as far as floats are concerned.

use super::Line;
use super::instruction::{Instruction, registers};
use std::collections::{HashMap, HashSet};

/// On floats, these take one NaN for another, and may give any.
const ARITHMETIC: [&str; 20] = [
    "add", "sub", "mul", "fma", "div", "rcp", "sqrt", "rsqrt", "min", "max", "setp", "testp",
    "cvt", "ex2", "lg2", "sin", "cos", "tanh", "atom", "red",
];

#[derive(Default)]
pub(super) struct Registers<'a> {
    /// Their bits may be stored, or looked at.
    pub seen: HashSet<&'a str>,
    /// They are the result of arithmetic on floats.
    computed: HashSet<&'a str>,
    /// They are set in some other way too, or only so.
    copied: HashSet<&'a str>,
    /// They are the result of an instruction that names a float type, or of inline PTX.
    pub typed_as_floats: HashSet<&'a str>,
    /// What a `selp` may choose in place of each.
    rivals: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Registers<'a> {
    pub(super) fn of(lines: &[Line<'a>]) -> Self {
        let (mut all, mut moves) = (Self::default(), Vec::new());
        for line in lines {
            match (line.instruction.as_ref())
                .and_then(|instruction| Some((instruction, instruction.result()?)))
            {
                Some((instruction, result)) => all.note(instruction, result, &mut moves),
                None => all.seen.extend(registers(line.text)),
            }
            if line.text.starts_with("\tld.") {
                all.copied.extend(registers(line.text));
            }
            if line.is_inline {
                all.typed_as_floats.extend(registers(line.text));
            }
        }
        // Most moves follow what they move, so going backwards takes few rounds.
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for &(source, result) in moves.iter().rev() {
                if all.seen.contains(result) {
                    is_growing |= all.seen.insert(source);
                }
            }
        }
        all
    }

    /// What a `selp` may choose in place of it.
    pub(super) fn rivals_of(&self, register: &str) -> &[&'a str] {
        self.rivals.get(register).map_or(&[], Vec::as_slice)
    }

    /// Whether it may hold a NaN whose bits Rust fixes, and those may be seen.
    pub(super) fn passes_a_nan_on(&self, register: &str) -> bool {
        let is_only_computed = self.computed.contains(register) && !self.copied.contains(register);
        self.seen.contains(register) && !is_only_computed
    }

    fn note(
        &mut self,
        instruction: &Instruction<'a>,
        result: &'a str,
        moves: &mut Vec<(&'a str, &'a str)>,
    ) {
        let (operation, is_on_floats) =
            (instruction.operation(), instruction.last_type().starts_with('f'));
        if instruction.name.contains(".f") || instruction.name.contains(".bf") {
            self.typed_as_floats.insert(result);
        }
        if is_on_floats && ARITHMETIC.contains(&operation) {
            self.computed.insert(result);
            return;
        }
        self.copied.insert(result);
        // To `ptxas` this is the wider register, which may be seen.
        if instruction.name == "cvt.u32.u64" {
            self.seen.insert(result);
        }
        if let ("selp", &[_, first, second, _]) = (operation, instruction.operands()) {
            self.rivals.entry(first).or_default().push(second);
            self.rivals.entry(second).or_default().push(first);
        }
        if matches!((operation, is_on_floats), ("mov" | "selp", _) | ("neg" | "abs", true)) {
            moves.extend(instruction.sources().map(|source| (source, result)));
        } else {
            self.seen.extend(instruction.sources());
        }
    }
}
