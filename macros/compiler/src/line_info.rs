//! Source lines in PTX, for NVIDIA's profilers.
//!
//! LLVM writes the slice's lines, and the cache keeps those. They become the user's only here, so
//! an entry stays good when its code moves.

use crate::interface::Failure;
use crate::text::{MappedText, Place};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub(crate) const VARIABLE: &str = "WARPFIT_LINE_INFO";
/// Line tables proper would mark the module `debug`, which turns the assembler's optimiser off.
pub(crate) const FLAG: &str = "-Cdebuginfo=line-directives-only";

/// Whether the variable turns them on, if it says either.
fn setting() -> Result<bool, String> {
    let value = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
    match &*value.trim().to_ascii_lowercase() {
        "" | "0" | "false" | "no" | "off" => Ok(false),
        "1" | "true" | "yes" | "on" => Ok(true),
        _ => Err(value),
    }
}

pub(crate) fn check_variable() -> Result<(), Failure> {
    setting().map(drop).map_err(|value| {
        Failure::new(format!(
            "{VARIABLE} is `{value}`\nhelp: set it to 1 for source lines in PTX, or to 0"
        ))
    })
}

pub(crate) fn is_wanted() -> bool {
    setting() == Ok(true)
}

/// `ptx` with its places in `texts` replaced by their origins. Code with no origin, such as the
/// generated entries, is put down to `kernel`.
pub(crate) fn relocate(ptx: &str, texts: &[(&str, &MappedText)], kernel: &Place) -> String {
    let text_by_number: HashMap<_, _> = ptx
        .lines()
        .filter_map(|line| {
            let number = operands(line, ".file")?.next()?;
            let (_, text) = texts.iter().find(|(name, _)| line.contains(&format!("{name}\"")))?;
            Some((number, *text))
        })
        .collect();
    let (mut code, mut files) = (String::new(), Vec::<Arc<str>>::new());
    for line in ptx.lines().filter(|line| operands(line, ".file").is_none()) {
        match operands(line, ".loc").map(Vec::from_iter).as_deref() {
            None => code.extend([line, "\n"]),
            Some(&[number, line, column]) if line > 0 => {
                let origin = text_by_number.get(&number).and_then(|text| text.origin(line, column));
                let Place { file, line, column } = origin.unwrap_or_else(|| kernel.clone());
                let at = files.iter().position(|known| *known == file).unwrap_or(files.len());
                files.extend((at == files.len()).then_some(file));
                code += &format!("\t.loc\t{} {line} {column}\n", at + 1);
            }
            // Line 0 is code that LLVM has merged from several lines.
            Some(_) => {}
        }
    }
    code.extend(
        (1..).zip(files).map(|(at, file)| format!("\t.file\t{at} \"{}\"\n", full_name(&file))),
    );
    code
}

/// The numbers that a directive starts with, if `line` is that directive.
fn operands(line: &str, directive: &str) -> Option<impl Iterator<Item = usize>> {
    let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    (words.next()? == directive).then(|| words.map_while(|word| word.parse().ok()))
}

/// A path by which a profiler finds the file from any folder. PTX is ASCII and its strings have no
/// escapes, so a full path that it cannot hold gives way to rustc's own name for the file.
fn full_name(file: &str) -> String {
    let is_allowed = |c: char| matches!(c, ' '..='~') && !matches!(c, '"' | '\\');
    let full = Path::new(file)
        .canonicalize()
        .ok()
        .and_then(|path| path.into_os_string().into_string().ok());
    full.filter(|full| full.chars().all(is_allowed))
        .unwrap_or_else(|| file.replace(|c| !is_allowed(c), "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_become_the_users_or_else_the_kernels() {
        let place = |file: &str, line| Place { file: file.into(), line, column: 1 };
        let mut text = MappedText::default();
        text.push_generated("entry");
        text.push("x", &place("/é.rs", 40));
        let ptx = ".local a;\n.loc 2 2 9\nb;\n.loc 2 0 9\nc;\n.loc 2 1 3\nd;\n.loc 1 2 9\ne;\n\
                   .file 1 \"/core.rs\"\n.file 2 \"/w/slice\"\n";
        assert_eq!(
            relocate(ptx, &[("slice", &text)], &place("/k.rs", 7)).replace('\t', " "),
            ".local a;\n .loc 1 40 9\nb;\nc;\n .loc 2 7 1\nd;\n .loc 2 7 1\ne;\n \
             .file 1 \"/_.rs\"\n .file 2 \"/k.rs\"\n"
        );
    }
}
