//! Changes to the text that LLVM has emitted, for faults that lie in its instructions or in `ptxas`, and for speed.
//!
//! LLVM's code generator makes such instructions by itself, so no change to its input would do.

mod constants;
mod copies;
mod equalities;
mod flags;
mod floats;
mod instruction;
mod integers;
mod joins;
mod loops;
mod narrow;
mod orders;
mod packs;
mod parameters;
mod quicker;
mod registers;

use super::passes::REPORT;
use constants::Constants;
use equalities::Exposed;
use flags::Flags;
use instruction::Instruction;
use integers::Sums;
use joins::Joins;
use loops::Counters;
use orders::Unsigned;
use packs::Packs;
use registers::Registers;
use std::borrow::Cow;

pub(super) fn finish(ptx: &str) -> String {
    let has_calls = ptx.lines().any(|line| line.starts_with("\tcall") && !line.contains(REPORT));
    // Each function has registers of its own.
    let functions = ptx.split_inclusive("\n}\n");
    let finish = |function| quicker::quicker(&mended(&parameters::by_address(function), has_calls));
    with_one_kind_of_barrier(functions.map(finish).collect())
}

fn mended(function: &str, has_calls: bool) -> String {
    let lines = Vec::from_iter(lines(function));
    let (registers, counters) = (Registers::of(&lines), Counters::of(&lines));
    let (constants, flags, sums) = (Constants::of(&lines), Flags::of(&lines), Sums::of(&lines));
    let (joins, packs) = (Joins::of(&lines, has_calls), Packs::of(&lines, has_calls));
    let mend = |instruction: &Instruction| {
        (flags.hidden(instruction).or_else(|| narrow::mended(instruction)))
            .or_else(|| integers::absolute_by_sign(instruction))
            .or_else(|| joins.apart(instruction))
            .or_else(|| integers::shifted_in_halves(instruction))
            .or_else(|| sums.in_halves(instruction))
            .or_else(|| counters.end_apart(instruction))
            .or_else(|| floats::mended(instruction, &registers, &constants))
            .or_else(|| packs.mended(instruction))
    };
    let first = Vec::from_iter(lines.iter().map(|line| {
        let instruction = line.instruction.as_ref();
        // Warpfit's own conversions of halves are inline.
        let mended =
            instruction.and_then(|it| if line.is_inline { flags.hidden(it) } else { mend(it) });
        mended.map_or(Cow::Borrowed(line.text), Cow::Owned)
    }));
    // Some of those changes read a register in halves, and the next one makes tests without a sign.
    let exposed = Exposed::of(first.iter().map(|text| &**text), has_calls);
    let second = changed(&lines, &first, |instruction| exposed.by_order(instruction));
    let unsigned = Unsigned::of(second.iter().map(|text| &**text), has_calls);
    changed(&lines, &second, |instruction| unsigned.without_sign(instruction)).join("\n") + "\n"
}

/// `texts`, but for the `lines` that are not inline and that `change` has other text for.
fn changed<'a>(
    lines: &[Line],
    texts: &'a [Cow<str>],
    change: impl Fn(&Instruction) -> Option<String>,
) -> Vec<Cow<'a, str>> {
    let change = |(line, text): (&Line, &'a Cow<str>)| {
        let instruction = line.instruction.as_ref().filter(|_| !line.is_inline);
        instruction.and_then(&change).map_or(Cow::Borrowed(&**text), Cow::Owned)
    };
    lines.iter().zip(texts).map(change).collect()
}

struct Line<'a> {
    text: &'a str,
    instruction: Option<Instruction<'a>>,
    /// Whether it is inline PTX, whose instructions stay as they were written.
    is_inline: bool,
}

/// Without comments and empty lines.
fn lines(ptx: &str) -> impl Iterator<Item = Line<'_>> {
    let mut is_inline = false;
    ptx.lines().filter_map(move |line| {
        let (code, comment) =
            line.split_once("//").filter(|_| !line.contains('"')).unwrap_or((line, ""));
        match comment {
            " begin inline asm" => is_inline = true,
            " end inline asm" => is_inline = false,
            _ => {}
        }
        let text = code.trim_end();
        (!text.is_empty()).then(|| Line { text, instruction: Instruction::parse(text), is_inline })
    })
}

fn instructions<'l, 'a>(lines: &'l [Line<'a>]) -> impl Iterator<Item = &'l Instruction<'a>> {
    lines.iter().filter_map(|line| line.instruction.as_ref())
}

/// A GPU faults if some threads of a block count at a barrier while others only wait there.
fn with_one_kind_of_barrier(ptx: String) -> String {
    const COUNTING: &str = "{ .reg .pred vote; .reg .b32 votes; mov.pred vote, 0; \
                            barrier.red.popc.u32 votes, 0, vote; }";
    if ptx.contains("barrier.red.") { ptx.replace("barrier.sync 0;", COUNTING) } else { ptx }
}
