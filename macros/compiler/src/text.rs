//! Source text that remembers where each of its lines came from.
//!
//! Only the text is compiled and cached, so moving a kernel up or down its file costs nothing.

use serde_json::{Value, json};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A place in a source file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file, as rustc names it.
    pub file: Arc<str>,
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Whether debug information, which may shorten a path, means the file that rustc shows so.
pub(crate) fn is_same_file(path: &Path, shown: &str) -> bool {
    path.file_name() == Path::new(shown).file_name()
        && std::path::absolute(path).ok() == std::path::absolute(shown).ok()
}

/// Text in which each token keeps its column, and each line knows its origin.
#[derive(Clone, Default)]
pub struct MappedText {
    pub(crate) text: String,
    /// The file and line of each line, unless it was generated.
    lines: Vec<Option<(Arc<str>, usize)>>,
    column: usize,
}

impl MappedText {
    /// Adds a token at its column, apart from the one before.
    pub fn push(&mut self, token: &str, place: &Place) {
        let origin = Some((place.file.clone(), place.line));
        // A token with no room for a space before its column starts a line of the same origin.
        if self.lines.last() != Some(&origin) || self.column >= place.column {
            self.start_line(origin);
        }
        self.text.extend(std::iter::repeat_n(' ', place.column.saturating_sub(self.column)));
        self.column = self.column.max(place.column);
        self.append(token);
    }

    /// Adds text directly after what is there.
    pub fn append(&mut self, text: &str) {
        if self.lines.is_empty() {
            self.start_line(None);
        }
        self.text += text;
        self.column += text.chars().count();
        for rest in text.split('\n').skip(1) {
            let next =
                self.lines[self.lines.len() - 1].clone().map(|(file, line)| (file, line + 1));
            self.lines.push(next);
            self.column = rest.chars().count() + 1;
        }
    }

    /// Adds lines that come from no file.
    pub fn push_generated(&mut self, text: &str) {
        for line in text.split('\n') {
            self.start_line(None);
            self.text += line;
        }
    }

    fn start_line(&mut self, origin: Option<(Arc<str>, usize)>) {
        if !self.lines.is_empty() {
            self.text.push('\n');
        }
        self.lines.push(origin);
        self.column = 1;
    }

    /// Adds another text, on lines of its own.
    pub(crate) fn extend(&mut self, other: &Self) {
        self.text += if self.lines.is_empty() { "" } else { "\n" };
        self.text += &other.text;
        self.lines.extend(other.lines.iter().cloned());
        self.column = other.column;
    }

    /// `to` has no line break.
    pub(crate) fn replace(&mut self, from: &str, to: &str) {
        self.text = self.text.replace(from, to);
    }

    pub(crate) fn to_json(&self) -> Value {
        let lines = self.lines.iter().map(|line| line.as_ref().map(|(file, line)| (&**file, line)));
        json!([self.text, Vec::from_iter(lines)])
    }

    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        let (text, lines): (_, Vec<Option<(String, usize)>>) =
            serde_json::from_value(value.clone()).ok()?;
        let lines = lines.into_iter().map(|line| line.map(|(file, line)| (file.into(), line)));
        Some(Self { text, lines: lines.collect(), column: usize::MAX / 2 })
    }

    /// Where a place in this text came from.
    pub(crate) fn origin(&self, line: usize, column: usize) -> Option<Place> {
        let (file, line) = self.lines.get(line.checked_sub(1)?)?.clone()?;
        Some(Place { file, line, column })
    }

    /// The file and line of each line that came from one.
    pub(crate) fn origins(&self) -> impl Iterator<Item = &(Arc<str>, usize)> {
        self.lines.iter().flatten()
    }

    /// The first line that came from a file.
    pub(crate) fn start(&self) -> Option<Place> {
        (1..=self.lines.len()).find_map(|line| self.origin(line, 1))
    }

    /// The origins as runs of consecutive lines: the first line here, its file, and its line there.
    pub(crate) fn runs(&self) -> Vec<(usize, Arc<str>, usize)> {
        let mut runs: Vec<(usize, Arc<str>, usize)> = Vec::new();
        for (here, origin) in (1..).zip(&self.lines) {
            if let Some((file, there)) = origin
                && !runs
                    .last()
                    .is_some_and(|run| run.1 == *file && run.2 + (here - run.0) == *there)
            {
                runs.push((here, file.clone(), *there));
            }
        }
        runs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn laid_out(first_line: usize) -> MappedText {
        let place = |line, column| Place { file: "a.rs".into(), line: first_line + line, column };
        let mut text = MappedText::default();
        text.push_generated("mod a {");
        text.push("f", &place(0, 3));
        text.append("(");
        text.push("\"x\ny\"", &place(0, 6));
        text.push(")", &place(5, 1));
        text
    }

    #[test]
    fn columns_are_kept_and_lines_are_mapped() {
        let text = laid_out(10);
        assert_eq!(text.text, "mod a {\n  f( \"x\ny\"\n)");
        assert_eq!(text.origin(1, 1), None);
        assert_eq!(text.origin(4, 1).unwrap().to_string(), "a.rs:15:1");
        assert_eq!(text.runs(), [(2, "a.rs".into(), 10), (4, "a.rs".into(), 15)]);
    }

    #[test]
    fn the_text_does_not_depend_on_where_the_code_stands() {
        assert_eq!(laid_out(10).text, laid_out(700).text);
    }
}
