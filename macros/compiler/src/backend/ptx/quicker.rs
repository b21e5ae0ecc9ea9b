//! Changes that give the same results, and from which `ptxas` makes quicker code.

use super::instruction::{Instruction, registers};
use std::collections::HashMap;
use std::ops::Range;

/// The exponent of 2^-64. A sum with a constant that large, also a fused one, is zero or a normal number.
const LEAST_EXPONENT: u32 = 63;

/// A load, and the store of what it has read.
const MOST_SKIPPED_ACCESSES: usize = 2;

pub(super) fn quicker(function: &str) -> String {
    let mut lines = Vec::from_iter(function.lines().map(String::from));
    let read = Function::of(function);
    read.flush_roots(&mut lines);
    read.keep_tests_ahead_of_loops(&mut lines);
    read.find_addresses_ahead_of_tests(&mut lines);
    lines.into_iter().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n".into()]).collect()
}

struct Function<'a> {
    lines: Vec<&'a str>,
    instructions: Vec<Option<Instruction<'a>>>,
    /// The lines that name each register, in order.
    mentions: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Function<'a> {
    fn of(text: &'a str) -> Self {
        let (lines, mut mentions) = (Vec::from_iter(text.lines()), HashMap::<_, Vec<_>>::new());
        for (at, line) in lines.iter().enumerate() {
            registers(line).for_each(|register| mentions.entry(register).or_default().push(at));
        }
        let instructions = lines.iter().map(|line| Instruction::parse(line)).collect();
        Self { lines, instructions, mentions }
    }

    fn instruction(&self, at: usize) -> Option<&Instruction<'a>> {
        self.instructions.get(at)?.as_ref()
    }

    fn instructions(&self) -> impl Iterator<Item = (usize, &Instruction<'a>)> {
        (0..self.lines.len()).filter_map(|at| Some((at, self.instruction(at)?)))
    }

    /// `rsqrt(x + 0.01)` is never given a subnormal number, and the form that takes none is one instruction, not four.
    fn flush_roots(&self, lines: &mut [String]) {
        let mut is_normal = HashMap::new();
        for (at, root) in self.instructions().filter(|(_, it)| it.name == "rsqrt.approx.f32") {
            let Some(source) = root.sources().next() else { continue };
            let keeps_it_normal = |&at: &usize| {
                self.instruction(at).is_some_and(|other| match other.result() {
                    Some(result) => result != source || adds_a_large_constant(other),
                    None => other.operation() == "st",
                })
            };
            if *is_normal
                .entry(source)
                .or_insert_with(|| self.mentions[source].iter().all(keeps_it_normal))
            {
                lines[at] = lines[at].replace(".approx.", ".approx.ftz.");
            }
        }
    }

    /// LLVM takes the part of a bounds check that does not change out of a loop, and `ptxas` puts it back. It
    /// does not if it cannot see where the answer comes from.
    fn keep_tests_ahead_of_loops(&self, lines: &mut [String]) {
        let depths = self.loop_depths();
        for (at, test) in self.instructions().filter(|(_, it)| it.operation() == "setp") {
            let Some(answer) = test.result().filter(|_| test.last_type() == "u64") else {
                continue;
            };
            let is_joined_in_a_loop = |&user: &usize| {
                depths[user] > depths[at]
                    && self
                        .instruction(user)
                        .is_some_and(|it| matches!(it.name, "or.pred" | "and.pred"))
            };
            if self.mentions.get(answer).is_some_and(|users| users.iter().any(is_joined_in_a_loop))
            {
                lines[at] += &format!(
                    "\n\t{{ .reg .b32 %kept; selp.b32 %kept, 1, 0, {answer}; brev.b32 %kept, %kept; setp.ne.b32 {answer}, %kept, 0; }}"
                );
            }
        }
    }

    /// How many branches jump back over each line.
    fn loop_depths(&self) -> Vec<i32> {
        let (mut labels, mut changes) = (HashMap::new(), vec![0; self.lines.len() + 1]);
        for (at, line) in self.lines.iter().enumerate() {
            labels.extend(line.strip_suffix(':').map(|label| (label, at)));
            if let Some(&start) = branch_target(line).and_then(|label| labels.get(label)) {
                changes[start] += 1;
                changes[at + 1] -= 1;
            }
        }
        let add = |depth: &mut i32, change| {
            *depth += change;
            Some(*depth)
        };
        changes.into_iter().scan(0, add).collect()
    }

    /// Where a test skips just a load or a store, the address is worked out first. `ptxas` would read the buffer's
    /// pointer only after the test, and would keep a branch where a predicate does.
    fn find_addresses_ahead_of_tests(&self, lines: &mut [String]) {
        for branch in 0..self.lines.len() {
            let Some(Skipped { address, accesses }) = self.skipped_by(branch) else { continue };
            let is_used_only_here = |at: usize| {
                let result = self.instruction(at).and_then(|it| it.result());
                result.is_some_and(|result| {
                    self.mentions[result].iter().all(|user| (at..accesses.end).contains(user))
                })
            };
            if address.into_iter().all(is_used_only_here) {
                lines[branch..accesses.start].rotate_left(1);
                predicate_copy(&mut lines[accesses.start - 1..accesses.end]);
            }
        }
    }

    /// What this line jumps over, if it is a test that skips only a few loads and stores.
    fn skipped_by(&self, branch: usize) -> Option<Skipped> {
        let past =
            branch_target(self.lines[branch]).filter(|_| self.lines[branch].starts_with("\t@"))?;
        let run = |start: usize, is_wanted: fn(&str) -> bool| {
            let is_in_run = |&at: &usize| self.instruction(at).is_some_and(|it| is_wanted(it.name));
            start..start + (start..).take_while(is_in_run).count()
        };
        let address = run(branch + 1, |name| {
            matches!(name, "mul.lo.s64" | "mad.lo.s64" | "shl.b64" | "add.s64")
        });
        let accesses = run(address.end, |name| name.starts_with("ld.") || name.starts_with("st."));
        let is_all = self.lines.get(accesses.end)?.strip_suffix(':') == Some(past);
        (is_all && (1..=MOST_SKIPPED_ACCESSES).contains(&accesses.len()))
            .then_some(Skipped { address, accesses })
    }
}

/// The lines that a branch jumps over.
struct Skipped {
    address: Range<usize>,
    accesses: Range<usize>,
}

/// A branch past a copy to or from shared memory becomes a predicate on its load and its store. `ptxas` would
/// end with that too, but this way it starts the loads sooner.
fn predicate_copy(lines: &mut [String]) {
    let [branch, load, store] = lines else { return };
    let copies = |from, to| load.starts_with(from) && store.starts_with(to);
    if (copies("\tld.global.", "\tst.shared.") || copies("\tld.shared.", "\tst.global."))
        && let Some((test, _)) = branch["\t@".len()..].split_once(' ')
    {
        let opposite = test.strip_prefix('!').map_or_else(|| format!("!{test}"), String::from);
        [load, store].into_iter().for_each(|line| line.insert_str(1, &format!("@{opposite} ")));
        branch.clear();
    }
}

fn branch_target(line: &str) -> Option<&str> {
    let (before, label) = line.strip_suffix(';')?.rsplit_once('\t')?;
    (before.ends_with("bra ") || before.ends_with("bra.uni ")).then_some(label)
}

fn adds_a_large_constant(instruction: &Instruction) -> bool {
    let bits = |literal: &str| u32::from_str_radix(literal.strip_prefix("0f")?, 16).ok();
    matches!(instruction.name, "add.f32" | "add.rn.f32" | "fma.rn.f32")
        && (instruction.operands().last().and_then(|last| bits(last)))
            .is_some_and(|bits| (bits >> 23) & 0xff >= LEAST_EXPONENT)
}
