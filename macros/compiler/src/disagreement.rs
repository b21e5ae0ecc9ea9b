//! Words how the GPU's code would differ from the host's.

use crate::explain::readable;
use crate::interface::{Failure, Warning};
use crate::ir::Difference;
use crate::outcome::Removal;
use crate::proof::Mismatch;
use crate::slice::{Located, Slice};
use crate::text::{Place, is_same_file};
use std::path::PathBuf;

const HELP: &str = "help: write that part in another way, or put each device's own code under `#[cfg(target_arch = \"nvptx64\")]` and its opposite";

/// `removals` are those of the GPU's build.
pub(crate) fn mismatch(
    kernel: &Located,
    slice: &Slice,
    mismatch: &Mismatch,
    removals: &[Removal],
) -> Failure {
    let name = &kernel.request.name;
    if !kernel.is_placed() {
        return Failure::new(format!(
            "cannot tell which module `{name}` is in, and so what its names mean\n\
             help: declare the module with a plain `mod` item, outside any macro or function"
        ));
    }
    let (what, place) = match mismatch {
        Mismatch::Code(difference) => code(slice, difference),
        Mismatch::Layout => ("one of its types is laid out differently there".into(), None),
        Mismatch::Absent => ("its macro does not expand alone".into(), None),
        Mismatch::Refused(said) => (format!("without the rest of the crate, {said}"), None),
    };
    let note = |Removal { file, line, reason }: &Removal| {
        let Place { file, line, .. } = slice.origin(file, *line, 1)?;
        Some(format!("note: the GPU's build leaves out the item at {file}:{line}: {reason}\n"))
    };
    let notes = String::from_iter(removals.iter().filter_map(note).take(3));
    let message =
        format!("kernel `{name}` would not run the same code on a GPU: {what}\n{notes}{HELP}");
    Failure { place, ..Failure::new(message) }
}

fn code(slice: &Slice, difference: &Difference) -> (String, Option<Place>) {
    let Difference { functions, definitions, lines, way } = difference;
    let origin = |(file, line): &(PathBuf, usize)| slice.origin(&file.to_string_lossy(), *line, 1);
    let shown = |place: &Option<(PathBuf, usize)>| {
        place.as_ref().map_or_else(String::new, |place| match origin(place) {
            Some(Place { file, line, .. }) => format!(" at {file}:{line}"),
            None if place.0.starts_with("/rustc") => " in the standard library".into(),
            None => format!(" at {}:{}", place.0.display(), place.1),
        })
    };
    let is_one_function = match (&definitions[0], definitions[1].as_ref().and_then(origin)) {
        (Some((file, line)), Some(own)) => *line == own.line && is_same_file(file, &own.file),
        _ => definitions[0] == definitions[1],
    };
    let [ours, theirs] = functions.each_ref().map(|symbol| readable(symbol));
    let what = match is_one_function {
        true => format!(
            "`{ours}`{} has another constant, type or call there{}",
            shown(&definitions[0]),
            shown(&lines[1])
        ),
        false => format!(
            "the host runs `{ours}`{}, and a GPU would run `{theirs}`{}",
            shown(&definitions[0]),
            shown(&definitions[1])
        ),
    };
    (what, way.iter().find_map(origin))
}

pub(crate) fn unasked(kernel: &str, place: &Place) -> Warning {
    let message = format!(
        "kernel `{kernel}` has other code on a GPU than on the host, because of the `cfg` at {place}\n\
         help: if that is meant, say so by naming `target_arch = \"nvptx64\"` in the `cfg`"
    );
    Warning { message, place: Some(place.clone()) }
}
