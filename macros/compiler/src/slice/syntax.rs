//! Finds where items begin and end, and what they are called. It parses nothing finer.

use super::lexer::Kind;
use super::source::Source;
use std::ops::Range;

/// The keywords that are followed by the name of what they define.
pub(super) const DEFINERS: [&str; 9] =
    ["fn", "const", "static", "struct", "enum", "union", "type", "trait", "mod"];

#[derive(Clone)]
pub(super) struct ItemSyntax {
    /// With the attributes.
    pub tokens: Range<usize>,
    /// Where the attributes end and the visibility starts.
    pub head: usize,
    /// The keyword that says what it is, or the start of a macro's path.
    pub keyword: usize,
    pub is_macro_call: bool,
    /// The bracket that opens its body or a macro's input.
    pub body: Option<usize>,
}

impl ItemSyntax {
    /// What each outer attribute holds.
    pub(super) fn attributes(&self, source: &Source) -> Vec<Range<usize>> {
        let brackets =
            source.outer(self.tokens.start..self.head).filter(|&token| source.at(token) == "[");
        brackets.map(|bracket| source.inside(bracket)).collect()
    }

    pub(super) fn keyword<'a>(&self, source: &'a Source) -> &'a str {
        if self.is_macro_call { "!" } else { source.at(self.keyword) }
    }

    /// The name that it defines, or that of the macro that it calls.
    pub(super) fn name<'a>(&self, source: &'a Source) -> Option<&'a str> {
        match self.keyword(source) {
            "!" => source.name(self.body? - 2),
            "macro_rules" => source.name(self.keyword + 2),
            keyword if DEFINERS.contains(&keyword) => defined_name(source, self.keyword),
            _ => None,
        }
    }
}

/// The name after a defining keyword.
pub(super) fn defined_name(source: &Source, keyword: usize) -> Option<&str> {
    source.name(keyword + 1 + usize::from(matches!(source.at(keyword + 1), "mut" | "ref")))
}

/// What each inner attribute at the start of `range` holds.
pub(super) fn inner_attributes(source: &Source, range: Range<usize>) -> Vec<Range<usize>> {
    let starts = std::iter::successors(Some(range.start), |&start| Some(source.after(start + 2)));
    starts
        .take_while(|&start| {
            start < range.end && source.at(start) == "#" && source.at(start + 1) == "!"
        })
        .map(|start| source.inside(start + 2))
        .collect()
}

/// The items in a module, block, trait or impl. A block's other statements are passed over.
pub(super) fn items(source: &Source, range: Range<usize>) -> Vec<ItemSyntax> {
    let mut found = Vec::new();
    let mut at =
        inner_attributes(source, range.clone()).last().map_or(range.start, |last| last.end + 1);
    while at < range.end {
        if let Some(item) = item(source, at..range.end) {
            at = item.tokens.end;
            found.push(item);
        } else {
            let end =
                source.outer(at..range.end).find(|&token| matches!(source.at(token), ";" | "{"));
            at = end.map_or(range.end, |end| source.after(end));
        }
    }
    found
}

/// The item that `range` starts with.
pub(super) fn item(source: &Source, range: Range<usize>) -> Option<ItemSyntax> {
    let mut at = range.start;
    while source.at(at) == "#" {
        at = source.after(at + 1);
    }
    let head = at;
    if source.at(at) == "pub" {
        at = if source.at(at + 1) == "(" { source.after(at + 1) } else { at + 1 };
    }
    while is_qualifier(source, at) {
        at += 1;
    }
    let rest = at..range.end;
    let (last, is_macro_call) = match source.at(at) {
        "const" if source.at(at + 1) == "{" => return None,
        "use" | "const" | "static" | "type" => {
            (source.outer(rest).find(|&token| source.at(token) == ";")?, false)
        }
        "union" if !source.is(at + 1, Kind::Ident) => return None,
        "fn" | "struct" | "enum" | "union" | "trait" | "impl" | "mod" | "extern" => {
            (header_end(source, rest)?, false)
        }
        "macro_rules" if source.is(at + 3, Kind::Open) => (at + 3, false),
        _ => (macro_input(source, at)?, true),
    };
    let body = source.is(last, Kind::Open).then_some(last);
    let semicolon = body.is_some() && source.at(source.after(last)) == ";";
    if is_macro_call && !semicolon && source.at(last) != "{" {
        // It is part of an expression.
        return None;
    }
    let end = source.after(last) + usize::from(semicolon);
    (end <= range.end).then_some(ItemSyntax {
        tokens: range.start..end,
        head,
        keyword: at,
        is_macro_call,
        body,
    })
}

fn is_qualifier(source: &Source, token: usize) -> bool {
    let next = source.at(token + 1);
    match source.at(token) {
        "unsafe" | "async" | "safe" | "default" | "auto" => source.is(token + 1, Kind::Ident),
        "const" => matches!(next, "fn" | "unsafe" | "async" | "extern"),
        "extern" => next == "fn" || source.at(token + 2) == "fn",
        _ => source.is(token, Kind::Literal) && next == "fn",
    }
}

/// The `;` or `{` that ends a header. A brace between angle brackets is a constant argument.
pub(super) fn header_end(source: &Source, range: Range<usize>) -> Option<usize> {
    let mut angles = 0usize;
    source.outer(range).find(|&token| {
        match source.at(token) {
            "<" => angles += 1,
            ">" => angles = angles.saturating_sub(1),
            text => return text == ";" || (text == "{" && angles == 0),
        }
        false
    })
}

/// The bracket after `path!`, if that starts here.
fn macro_input(source: &Source, start: usize) -> Option<usize> {
    let mut at = start + usize::from(source.at(start) == "::");
    while source.is(at, Kind::Ident) && source.at(at + 1) == "::" {
        at += 2;
    }
    let is_call =
        source.is(at, Kind::Ident) && source.at(at + 1) == "!" && source.is(at + 2, Kind::Open);
    (is_call && !matches!(source.at(at), "if" | "while" | "match" | "return")).then_some(at + 2)
}

/// A path. One that starts with `::` has an empty first segment.
pub(super) type Path = Vec<String>;

/// One leaf of a `use` tree.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Import {
    pub path: Path,
    /// The name that it binds: `*` for a glob, `_` for a nameless trait.
    pub name: String,
}

/// The leaves of the `use` tree in `range`.
pub(super) fn imports(source: &Source, range: Range<usize>, prefix: &[String]) -> Vec<Import> {
    let mut path = prefix.to_vec();
    let mut name = None;
    for token in source.outer(range.clone()) {
        match source.at(token) {
            "::" if token == range.start => path.push(String::new()),
            "{" => {
                return source
                    .split(source.inside(token))
                    .into_iter()
                    .flat_map(|part| imports(source, part, &path))
                    .collect();
            }
            "*" => name = Some("*"),
            "as" => {
                name = source.name(token + 1);
                break;
            }
            "self" if !path.is_empty() => {}
            "crate" if source.before(token, 1) == "$" => path.push("$crate".into()),
            _ => path.extend(source.name(token).map(str::to_owned)),
        }
    }
    let name = name.map(str::to_owned).or_else(|| path.last().cloned());
    name.map(|name| Import { path, name }).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(text: &str) -> Source {
        Source::of_file("a.rs".as_ref(), "a.rs", 0, text.into())
    }

    #[test]
    fn items_are_found_among_statements() {
        let source = source(
            r#"#![allow(unused)]
            let a = S { b: 1 }; unsafe { f() } const { 1 };
            #[inline] pub(crate) const unsafe extern "C" fn one() -> A<{ 1 }> where B: Fn() -> C {}
            if !(a) { fn hidden() {} }
            static mut TWO: S = S { b: 2 };
            struct Three(u8); impl<const N: usize> T for A<{ N }> {}
            macro_rules! four { () => {} } a::five![x]; extern "C" { fn six(); }"#,
        );
        let items = items(&source, source.all());
        let found: Vec<_> =
            items.iter().map(|item| (item.keyword(&source), item.name(&source))).collect();
        let expected = [
            ("fn", Some("one")),
            ("static", Some("TWO")),
            ("struct", Some("Three")),
            ("impl", None),
            ("macro_rules", Some("four")),
            ("!", Some("five")),
            ("extern", None),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_use_tree_is_flattened() {
        let source = source("::a::{self, b::{*, r#c as d}, E as _}");
        let leaves = imports(&source, source.all(), &[]);
        let found: Vec<_> =
            leaves.iter().map(|leaf| format!("{} {}", leaf.path.join("::"), leaf.name)).collect();
        assert_eq!(found, ["::a a", "::a::b *", "::a::b::c d", "::a::E _"]);
    }
}
