//! Lays a slice out so that its code has the file names, lines and columns that the user's has.
//!
//! Only code that reads its own position needs that. It then has to be compiled again whenever it moves.

use super::source::Source;
use super::syntax;
use crate::text::{MappedText, Place};
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

/// A crate's root, and the files that it includes.
///
/// rustc takes files of one name for one file. So all the items of a user's file go into one, each
/// in a call of a macro. The root includes that file for each, with a macro that drops the others.
#[derive(Default)]
pub(crate) struct Positioned {
    pub root: String,
    pub files: Vec<File>,
}

pub(crate) struct File {
    pub name: String,
    /// What rustc is to call it.
    pub shown: Arc<str>,
    pub text: String,
    /// Each item's first line there, its number, and its tokens.
    items: Vec<(usize, usize, Range<usize>)>,
}

/// `text` has the lines of `origins`, though it may have been pruned.
pub(crate) fn positioned(text: &str, origins: &MappedText) -> Positioned {
    let source = Source::of_file("".as_ref(), "", 0, text.into());
    let origin = |token| source.place(token).and_then(|at| origins.origin(at.line, at.column));
    let start =
        syntax::inner_attributes(&source, source.all()).last().map_or(0, |last| last.end + 1);
    let mut out = Positioned { root: source.flat(0..start), files: Vec::new() };
    out.add(&source, &origin, start..source.tokens.len());
    out.files.iter_mut().for_each(|file| file.write(&source, &origin));
    out
}

impl Positioned {
    /// A block cannot include items, so only modules are taken apart.
    fn add(
        &mut self,
        source: &Source,
        origin: &impl Fn(usize) -> Option<Place>,
        range: Range<usize>,
    ) {
        for item in syntax::items(source, range) {
            if let Some(body) = item.body.filter(|_| item.keyword(source) == "mod") {
                self.root += &source.flat(item.tokens.start..body + 1);
                self.add(source, origin, source.inside(body));
                self.root += "}";
            } else if let Some(Place { file: shown, line, .. }) =
                item.tokens.clone().find_map(origin)
            {
                let at = self
                    .files
                    .iter()
                    .position(|file| file.shown == shown)
                    .unwrap_or(self.files.len());
                let (name, number) = (format!("warpfit_file_{at}.rs"), item.tokens.start);
                self.root += &format!(
                    "macro_rules! __item {{ ({number} $($t:tt)*) => {{ $($t)* }}; ($($t:tt)*) => {{}} }} include!({name:?});"
                );
                if at == self.files.len() {
                    self.files.push(File { name, shown, text: String::new(), items: Vec::new() });
                }
                self.files[at].items.push((line, number, item.tokens));
            } else {
                self.root += &source.flat(item.tokens);
            }
        }
    }
}

impl File {
    /// A token that cannot be at its own place, since the text is past that, just follows on.
    fn write(&mut self, source: &Source, origin: &impl Fn(usize) -> Option<Place>) {
        self.items.sort_by_key(|item| item.0);
        let (text, at) = (&mut self.text, Cell::new((1, 1)));
        let mut push = |piece: &str| {
            let after = |(line, column), letter| {
                if letter == '\n' { (line + 1, 1) } else { (line, column + 1) }
            };
            at.set(piece.chars().fold(at.get(), after));
            text.push_str(piece);
        };
        for (_, number, tokens) in &self.items {
            push(&format!("__item!{{{number} "));
            for token in tokens.clone() {
                let (here, column_here) = at.get();
                push(&match origin(token).filter(|place| place.file == self.shown) {
                    _ if source.touches_previous(token) => String::new(),
                    Some(Place { line, column, .. }) if line > here => {
                        "\n".repeat(line - here) + &" ".repeat(column - 1)
                    }
                    Some(Place { line, column, .. }) if line == here && column > column_here => {
                        " ".repeat(column - column_here)
                    }
                    _ => " ".into(),
                });
                push(source.at(token));
            }
            push("}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_is_put_where_it_was_written() {
        let (mut text, at) =
            (MappedText::default(), |line, column| Place { file: "a.rs".into(), line, column });
        text.push_generated("mod m {");
        text.push("struct B;", &at(4, 3));
        text.push_generated("}");
        text.push("struct A;", &at(2, 2));
        let found = positioned(&text.text, &text);
        assert_eq!(found.root.matches("include!(\"warpfit_file_0.rs\");").count(), 2);
        assert_eq!(found.files[0].text, "__item!{7 \n struct A;}__item!{3 \n\n  struct B;}");
    }
}
