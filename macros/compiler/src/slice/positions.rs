//! Lays a slice out so that its code has the file names, lines and columns that the user's has.
//!
//! Only code that reads its own position needs that. It then has to be compiled again whenever it moves.

use super::source::Source;
use super::syntax;
use crate::text::{MappedText, Place};
use std::ops::Range;
use std::rc::Rc;

/// A crate's root, which includes each part.
#[derive(Default)]
pub(crate) struct Positioned {
    pub root: String,
    /// The name of each part's file, the name that it is to be shown by, and its text.
    pub parts: Vec<(String, Option<Rc<str>>, String)>,
}

/// `text` has the lines of `origins`, though it may have been pruned.
pub(crate) fn positioned(text: &str, origins: &MappedText) -> Positioned {
    let source = Source::of_file("".as_ref(), "", 0, text.into());
    let start =
        syntax::inner_attributes(&source, source.all()).last().map_or(0, |last| last.end + 1);
    let mut out = Positioned { root: source.flat(0..start), ..Positioned::default() };
    out.add(&source, origins, start..source.tokens.len());
    out
}

impl Positioned {
    /// A block cannot include items, so each item of a module is one part.
    fn add(&mut self, source: &Source, origins: &MappedText, range: Range<usize>) {
        for item in syntax::items(source, range) {
            if let Some(body) = item.body.filter(|_| item.keyword(source) == "mod") {
                self.root += &source.flat(item.tokens.start..body + 1);
                self.add(source, origins, source.inside(body));
                self.root += "}";
            } else {
                let (name, (file, text)) = (
                    format!("warpfit_part_{}.rs", self.parts.len()),
                    part(source, origins, item.tokens),
                );
                self.root += &format!("include!({name:?});");
                self.parts.push((name, file, text));
            }
        }
    }
}

/// A token that cannot be at its own place, since the text is past that, just follows on.
fn part(source: &Source, origins: &MappedText, tokens: Range<usize>) -> (Option<Rc<str>>, String) {
    let origin = |token| source.place(token).and_then(|at| origins.origin(at.line, at.column));
    let own = tokens.clone().find_map(origin).map(|place| place.file);
    let (mut text, mut at) = (String::new(), (1, 1));
    for token in tokens {
        let gap = match origin(token).filter(|place| Some(&place.file) == own.as_ref()) {
            _ if source.touches_previous(token) && !text.is_empty() => String::new(),
            Some(Place { line, column, .. }) if line > at.0 => {
                "\n".repeat(line - at.0) + &" ".repeat(column - 1)
            }
            Some(Place { line, column, .. }) if line == at.0 && column > at.1 => {
                " ".repeat(column - at.1)
            }
            _ => " ".into(),
        };
        for letter in gap.chars().chain(source.at(token).chars()) {
            at = if letter == '\n' { (at.0 + 1, 1) } else { (at.0, at.1 + 1) };
            text.push(letter);
        }
    }
    (own, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_is_put_where_it_was_written() {
        let (mut text, at) =
            (MappedText::default(), |line, column| Place { file: "a.rs".into(), line, column });
        text.push_generated("#![a] mod m {");
        text.push("fn f() {", &at(2, 2));
        text.push("1}", &at(4, 3));
        text.push_generated("}");
        let found = positioned(&text.text, &text);
        assert_eq!(found.root, "#![a]mod m {include!(\"warpfit_part_0.rs\");}");
        assert_eq!(
            (found.parts[0].1.as_deref(), &*found.parts[0].2),
            (Some("a.rs"), "\n fn f() {\n\n  1}")
        );
    }
}
