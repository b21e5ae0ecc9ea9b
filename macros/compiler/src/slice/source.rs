//! A file's text and tokens, and ways to step through them.

use super::lexer::{Kind, Token, lex};
use crate::text::{MappedText, Place};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) struct Source {
    /// As rustc would open it. Paths in `include!` are relative to it.
    pub path: PathBuf,
    pub text: String,
    pub tokens: Vec<Token>,
    line_starts: Vec<usize>,
    origin: Origin,
}

enum Origin {
    /// The name that rustc shows, and how many lines of that file come before the text.
    File(Arc<str>, usize),
    Mapped(MappedText),
}

impl Source {
    pub(super) fn of_file(path: &Path, shown: &str, lines_before: usize, text: String) -> Self {
        Self::new(path, text, Origin::File(shown.into(), lines_before))
    }

    pub(super) fn of_mapped(path: &Path, mapped: &MappedText) -> Self {
        Self::new(path, mapped.text.clone(), Origin::Mapped(mapped.clone()))
    }

    fn new(path: &Path, text: String, origin: Origin) -> Self {
        let line_starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { path: path.to_owned(), tokens: lex(&text), text, line_starts, origin }
    }

    pub(super) fn all(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// The text of a token, or nothing past either end.
    pub(super) fn at(&self, token: usize) -> &str {
        self.tokens.get(token).map_or("", |token| &self.text[token.bytes.clone()])
    }

    /// The text of the token `distance` before this one.
    pub(super) fn before(&self, token: usize, distance: usize) -> &str {
        self.at(token.wrapping_sub(distance))
    }

    pub(super) fn is(&self, token: usize, kind: Kind) -> bool {
        self.tokens.get(token).is_some_and(|token| token.kind == kind)
    }

    /// The token's name, if it is an identifier.
    pub(super) fn name(&self, token: usize) -> Option<&str> {
        let text = self.is(token, Kind::Ident).then(|| self.at(token))?;
        Some(text.strip_prefix("r#").unwrap_or(text))
    }

    /// The value of a plain or raw string literal.
    pub(super) fn string(&self, token: usize) -> Option<String> {
        let text = self.at(token);
        let inside = |text: &str| Some(text.strip_prefix('"')?.strip_suffix('"')?.to_owned());
        match text.strip_prefix('r') {
            Some(raw) => inside(raw.trim_matches('#')),
            None => Some(inside(text)?.replace("\\\"", "\"").replace("\\\\", "\\")),
        }
    }

    /// The token after this one, or after the whole group that it opens.
    pub(super) fn after(&self, token: usize) -> usize {
        self.tokens.get(token).map_or(token, |token| token.last) + 1
    }

    /// What the group that this token opens holds.
    pub(super) fn inside(&self, token: usize) -> Range<usize> {
        token + 1..(self.after(token) - 1).max(token + 1)
    }

    /// The tokens of `range` that are in no group, and the brackets that open groups.
    pub(super) fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&token| Some(self.after(token)))
            .take_while(move |&token| token < range.end)
    }

    /// The parts of `range` between its commas.
    pub(super) fn split(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut start = range.start;
        let ends =
            self.outer(range.clone()).filter(|&token| self.at(token) == ",").chain([range.end]);
        ends.map(|end| std::mem::replace(&mut start, end + 1)..end)
            .filter(|part| !part.is_empty())
            .collect()
    }

    /// The tokens on one line, for text whose position does not matter.
    pub(super) fn flat(&self, range: Range<usize>) -> String {
        let mut text = String::new();
        for token in range.clone() {
            text += if token == range.start || self.touches_previous(token) { "" } else { " " };
            text += &self.at(token).replace('\n', "\\n");
        }
        text
    }

    pub(super) fn touches_previous(&self, token: usize) -> bool {
        token > 0 && self.tokens[token - 1].bytes.end == self.tokens[token].bytes.start
    }

    /// Whether a macro's parameter stands among the tokens.
    pub(super) fn has_metavariable(&self, mut range: Range<usize>) -> bool {
        range.any(|token| self.at(token) == "$" && self.at(token + 1) != "crate")
    }

    /// Where a token stands in the user's files, unless it was generated.
    pub(super) fn place(&self, token: usize) -> Option<Place> {
        let start = self.tokens.get(token)?.bytes.start;
        let line = self.line_starts.partition_point(|&line_start| line_start <= start);
        let column = self.text[self.line_starts[line - 1]..start].chars().count() + 1;
        match &self.origin {
            Origin::File(file, before) => {
                Some(Place { file: file.clone(), line: before + line, column })
            }
            Origin::Mapped(mapped) => mapped.origin(line, column),
        }
    }

    /// Whether a line of the text ends between this token and the one before.
    pub(super) fn starts_line(&self, token: usize) -> bool {
        token == 0
            || self.text[self.tokens[token - 1].bytes.end..self.tokens[token].bytes.start]
                .contains('\n')
    }

    /// The token at a line and column of the text, or the next one.
    pub(super) fn token_at(&self, line: usize, column: usize) -> Option<usize> {
        let start = *self.line_starts.get(line.checked_sub(1)?)?;
        let (offset, _) = self.text[start..].char_indices().nth(column.saturating_sub(1))?;
        Some(self.token_at_byte(start + offset)).filter(|&token| token < self.tokens.len())
    }

    /// The token that holds a byte of the text, or the next one.
    pub(super) fn token_at_byte(&self, byte: usize) -> usize {
        self.tokens.partition_point(|token| token.bytes.end <= byte)
    }
}
