//! The names that a stretch of code may refer to. It errs on the side of too many.

use super::lexer::Kind;
use super::source::Source;
use super::syntax::{self, DEFINERS, Import, Path};
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Mentions {
    pub paths: BTreeSet<Path>,
    /// What follows a `.` or a `::`: methods, fields and associated items.
    pub members: BTreeSet<String>,
    /// The `use` declarations inside the code.
    pub imports: Vec<Import>,
    pub derives: Vec<Path>,
    /// Every name that is given to a macro.
    pub macro_inputs: BTreeSet<String>,
    /// Whether it is a macro that makes a member of its input, as in `x.$method()`.
    pub has_member_from_input: bool,
}

pub(super) fn mentions(source: &Source, range: Range<usize>) -> Mentions {
    let mut found = Mentions::default();
    // Where a variable is in scope, its name is not a function's, unless it is called like one.
    let (mut variables, mut lone_names) = (Vec::new(), Vec::new());
    let mut at = range.start;
    while at < range.end {
        let previous = source.before(at, 1);
        at = match source.at(at) {
            "#" if source.at(at + 1) == "[" => {
                found.add_attribute(source, source.inside(at + 1));
                source.after(at + 1)
            }
            "use" if source.at(at + 1) != "<" => {
                let end = source
                    .outer(at..range.end)
                    .find(|&token| source.at(token) == ";")
                    .unwrap_or(at);
                found.imports.extend(syntax::imports(source, at + 1..end, &[]));
                end + 1
            }
            text if source.is(at, Kind::Literal) => {
                lone_names.extend(placeholders(text).map(|name| (name, at)));
                at + 1
            }
            _ if !source.is(at, Kind::Ident) => at + 1,
            text if previous == "$" && text != "crate" => {
                found.has_member_from_input |= matches!(source.before(at, 2), "." | "::");
                at + 1
            }
            _ if DEFINERS.contains(&previous)
                && source.before(at, 2) != "*"
                && source.before(at, 2) != "raw" =>
            {
                at + 1
            }
            text if previous == "." && source.before(at, 2) != "." => {
                found.members.insert(text.trim_start_matches("r#").to_owned());
                at + 1
            }
            _ => {
                let (path, end) = path_at(source, at);
                let name = source.name(at).unwrap_or_default();
                found.members.extend(path.iter().skip(1).cloned());
                if source.at(end) == "!" && source.is(end + 1, Kind::Open) {
                    let names = source.inside(end + 1).filter_map(|token| source.name(token));
                    found.macro_inputs.extend(names.map(str::to_owned));
                }
                if path.len() > 1
                    || matches!(source.at(end), "(" | "!" | "::")
                    || name.starts_with(char::is_uppercase)
                {
                    found.paths.insert(path);
                } else if let Some(scope) = scope_of_binding(source, at) {
                    variables.push((name, scope));
                } else {
                    lone_names.push((name, at));
                }
                end
            }
        };
    }
    lone_names.retain(|(name, at)| {
        !variables.iter().any(|(own, scope)| own == name && scope.contains(at))
    });
    found.paths.extend(lone_names.into_iter().map(|(name, _)| vec![name.to_owned()]));
    found
}

impl Mentions {
    fn add_attribute(&mut self, source: &Source, attribute: Range<usize>) {
        for derive in attribute.clone().filter(|&token| source.at(token) == "derive") {
            let parts = source.split(source.inside(derive + 1));
            self.derives.extend(parts.into_iter().map(|part| derive_path(source, part)));
        }
        if source.is(attribute.start, Kind::Ident) {
            // A macro's attribute is treated like a derive: it counts if its crate is needed.
            self.derives.push(path_at(source, attribute.start).0);
        }
    }
}

pub(super) fn derive_path(source: &Source, part: Range<usize>) -> Path {
    part.clone()
        .find(|&token| source.is(token, Kind::Ident))
        .map_or_else(Vec::new, |first| path_at(source, first).0)
}

/// The path whose first name is at `start`, and the token after it. In `Vec::<T>::new`, the
/// last name is taken for `::new`, which makes it a member.
pub(super) fn path_at(source: &Source, start: usize) -> (Path, usize) {
    let mut path = Path::new();
    match source.before(start, 1) {
        "::" => path.push(String::new()),
        "$" => path.push("$crate".into()),
        _ => {}
    }
    if source.before(start, 1) != "$" {
        path.extend(source.name(start).map(str::to_owned));
    }
    let mut end = start + 1;
    while source.at(end) == "::"
        && let Some(name) = source.name(end + 1)
    {
        path.push(name.to_owned());
        end += 2;
    }
    (path, end)
}

/// The tokens that can see the name, if it is bound here by `let`, by `for`, or as a function's
/// parameter.
fn scope_of_binding(source: &Source, name: usize) -> Option<Range<usize>> {
    let opening = || (0..name).rfind(|&token| source.after(token) > name);
    let next = |start, wanted: &[&str]| {
        source.outer(start..source.tokens.len()).find(|&token| wanted.contains(&source.at(token)))
    };
    let body_after = |start| next(start, &["{", ";"]).map(|body| source.inside(body));
    let keyword = name.wrapping_sub(if source.before(name, 1) == "mut" { 2 } else { 1 });
    match (source.at(keyword), source.at(name + 1)) {
        ("let", _) if matches!(source.before(keyword, 1), "if" | "while" | "&" | "&&") => {
            body_after(name)
        }
        ("let", _) => Some(next(name, &[";", "}"])?..source.after(opening()?)),
        ("for", "in") => body_after(name),
        (_, ":") => body_after(opening().filter(|&opening| source.at(opening) == "(")?),
        _ => None,
    }
}

/// The names that a format string captures.
fn placeholders(literal: &str) -> impl Iterator<Item = &str> {
    let names = literal.split('{').skip(1).filter_map(|rest| rest.split([':', '}']).next());
    names.filter(|name| !name.is_empty() && name.chars().all(|c| c == '_' || c.is_alphanumeric()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_and_members_are_not_paths() {
        let text = r#"fn f(main: A) { let g = g(main); let x = y(k); let k = a::b(x.m(), ..N, h, "{W:?}"); use c::d; }"#;
        let source = Source::of_file("a.rs".as_ref(), "a.rs", 0, text.into());
        let found = mentions(&source, source.all());
        let paths: Vec<_> = found.paths.iter().map(|path| path.join("::")).collect();
        assert_eq!(paths, ["A", "N", "W", "a::b", "fn", "g", "h", "k", "let", "y"]);
        assert_eq!(Vec::from_iter(found.members), ["b", "m"]);
        assert_eq!(found.imports[0].path, ["c", "d"]);
    }
}
