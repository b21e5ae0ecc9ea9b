//! Changes to the text that LLVM has emitted, for faults that lie in its instructions or in `ptxas`.
//!
//! LLVM's code generator makes such instructions by itself, so no change to its input would do.

mod flags;
mod floats;
mod instruction;
mod integers;
mod loops;
mod narrow;
mod registers;

use flags::Flags;
use instruction::Instruction;
use integers::Sums;
use loops::Counters;
use registers::Registers;

pub(super) fn finish(ptx: &str) -> String {
    let mut finished = String::with_capacity(ptx.len());
    // Each function has registers of its own.
    for function in ptx.split_inclusive("\n}\n") {
        let lines = Vec::from_iter(lines(function));
        let (registers, counters) = (Registers::of(&lines), Counters::of(&lines));
        let (flags, sums) = (Flags::of(&lines), Sums::of(&lines));
        let has_extremes = integers::has_signed_extremes(&lines);
        for Line { text, is_inline } in lines {
            let mended = Instruction::parse(text).and_then(|instruction| {
                // Warpfit's own conversions of halves are inline.
                let hidden = flags.hidden(&instruction);
                if is_inline {
                    return hidden;
                }
                (hidden.or_else(|| narrow::mended(&instruction)))
                    .or_else(|| integers::absolute_by_sign(&instruction))
                    .or_else(|| integers::negated_by_bits(&instruction).filter(|_| has_extremes))
                    .or_else(|| sums.in_halves(&instruction))
                    .or_else(|| counters.end_apart(&instruction))
                    .or_else(|| floats::mended(&instruction, &registers))
            });
            finished.extend([mended.as_deref().unwrap_or(text), "\n"]);
        }
    }
    with_one_kind_of_barrier(finished)
}

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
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
        Some(Line { text: code.trim_end(), is_inline }).filter(|line| !line.text.is_empty())
    })
}

/// A GPU faults if some threads of a block count at a barrier while others only wait there.
fn with_one_kind_of_barrier(ptx: String) -> String {
    const COUNTING: &str = "{ .reg .pred vote; .reg .b32 votes; mov.pred vote, 0; \
                            barrier.red.popc.u32 votes, 0, vote; }";
    if ptx.contains("barrier.red.") { ptx.replace("barrier.sync 0;", COUNTING) } else { ptx }
}
