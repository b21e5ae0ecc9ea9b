//! Parameters that are read through their addresses: an entry's `#[constant]` tables, and a choice among a function's arguments.

use super::lines;
use std::borrow::Cow;

/// What the device crate writes in place of the start of a parameter's name.
const MARK: &str = "__warpfit_parameter_";

pub(super) fn by_address(function: &str) -> Cow<'_, str> {
    match function.split_once(".entry ").and_then(|(_, rest)| rest.split_once('(')) {
        Some((name, _)) if function.contains(MARK) => with_tables(function, name).into(),
        None if function.lines().any(is_indirect) => with_local_arguments(function).into(),
        _ => function.into(),
    }
}

fn is_indirect(line: &str) -> bool {
    line.starts_with("\tld.param.") && line.contains("[%")
}

/// LLVM 23 chooses between two arguments' addresses, and reads that as a parameter. Outside an entry, such an
/// address is one in local memory.
fn with_local_arguments(function: &str) -> String {
    let mend = |line: &str| {
        if is_indirect(line) { line.replacen("ld.param.", "ld.local.", 1) } else { line.into() }
    };
    function.split_inclusive('\n').map(mend).collect()
}

/// LLVM has taken the tables for constant variables.
///
/// Where it converts such an address, that may be a `None`, which a real conversion would turn into a `Some`. Every
/// address of a table is then generic from the start, and is read like any other memory.
fn with_tables(function: &str, name: &str) -> String {
    let is_generic = ["cvta.const.", "cvta.to.const."].iter().any(|sign| function.contains(sign));
    let mut text = String::new();
    for line in lines(function) {
        if !line.is_inline {
            let load = line.text.replace("ld.const.", if is_generic { "ld." } else { "ld.param." });
            text += &(load.replace("cvta.const.", "mov.").replace("cvta.to.const.", "mov.") + "\n");
            continue;
        }
        let mut own = line.text.replace(MARK, &format!("{name}_param_"));
        if is_generic
            && let Some(address) =
                line.text.split([' ', ',']).nth(1).filter(|_| line.text.contains(MARK))
        {
            own += &format!(" cvta.param.u64 {address}, {address};");
        }
        text += &format!("\t// begin inline asm\n{own}\n\t// end inline asm\n");
    }
    text
}
