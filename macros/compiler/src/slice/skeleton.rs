//! A file without the bodies that mean nothing to code outside them.
//!
//! While that stays the same, every name and method call in a kernel means what it did.

use super::emit::is_built_in_attribute;
use super::index::is_host_entry;
use super::lexer::Kind;
use super::source::Source;
use super::syntax::{self, DEFINERS};
use std::ops::Range;

/// Macros that make no items.
const PLAIN_MACROS: [&str; 24] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "cfg",
    "dbg",
    "debug_assert",
    "debug_assert_eq",
    "eprint",
    "eprintln",
    "format",
    "gpu_fn",
    "gpu_map",
    "gpu_println",
    "launch",
    "matches",
    "panic",
    "print",
    "println",
    "todo",
    "unimplemented",
    "unreachable",
    "vec",
    "write",
    "writeln",
];

pub(super) fn skeleton(source: &Source) -> String {
    let (mut text, mut at) = (String::new(), 0);
    // Whether the item in hand has an attribute that may make anything of its body.
    let mut is_transformed = false;
    while at < source.tokens.len() {
        let mut end = at + 1;
        match source.at(at) {
            "#" if source.at(at + 1) == "[" => {
                is_transformed |= !is_harmless(source, at);
                end = source.after(at + 1);
            }
            "!" => end = source.after(at + 1 + usize::from(source.before(at, 1) == "macro_rules")),
            "fn" if let Some(body) = opaque_body(source, at).filter(|_| !is_transformed) => {
                push(&mut text, source, at..body);
                let inside = source.inside(body);
                for tokens in macro_calls(source, inside.clone()).unwrap_or(vec![inside]) {
                    push(&mut text, source, tokens);
                }
                at = source.after(body);
                continue;
            }
            "{" if is_transformed => (end, is_transformed) = (source.after(at), false),
            ";" => is_transformed = false,
            _ => {}
        }
        push(&mut text, source, at..end.min(source.tokens.len()));
        at = end;
    }
    text
}

fn push(text: &mut String, source: &Source, tokens: Range<usize>) {
    for token in tokens {
        text.push_str(source.at(token));
        text.push(' ');
    }
}

fn is_harmless(source: &Source, hash: usize) -> bool {
    let name = source.at(hash + 2);
    (is_built_in_attribute(name) && name != "cfg_attr")
        || is_host_entry(source, source.inside(hash + 1))
}

/// A function's body, unless constants can run it or it decides a type.
fn opaque_body(source: &Source, keyword: usize) -> Option<usize> {
    source.name(keyword + 1)?;
    let body = syntax::header_end(source, keyword..source.tokens.len())?;
    let is_const = (1..=4).any(|distance| source.before(keyword, distance) == "const");
    let mut result = (keyword..body).skip_while(|&token| source.at(token) != "->");
    let hides_type = result.any(|token| source.at(token) == "impl");
    (source.at(body) == "{" && !is_const && !hides_type).then_some(body)
}

/// The calls of unknown macros in a body, or nothing if it has items or imports of its own.
fn macro_calls(source: &Source, body: Range<usize>) -> Option<Vec<Range<usize>>> {
    let mut calls = Vec::new();
    for token in body {
        match (source.tokens[token].kind, source.at(token)) {
            (Kind::Ident, "impl" | "use" | "macro_rules") => return None,
            (Kind::Ident, word) if DEFINERS.contains(&word) && word != "fn" => return None,
            (Kind::Punct, "#")
                if !is_harmless(source, token) && source.at(token + 2) != "index" =>
            {
                return None;
            }
            (Kind::Punct, "!")
                if source.is(token - 1, Kind::Ident)
                    && source.is(token + 1, Kind::Open)
                    && !matches!(source.before(token, 1), "if" | "while" | "return")
                    && !PLAIN_MACROS.contains(&source.before(token, 1)) =>
            {
                calls.push(token - 1..source.after(token + 1));
            }
            _ => {}
        }
    }
    Some(calls)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matters(text: &str) -> bool {
        let of =
            |number| skeleton(&Source::of_file("".as_ref(), "", 0, text.replace("EDITED", number)));
        of("1") != of("2")
    }

    #[test]
    fn a_plain_body_does_not_matter() {
        for text in [
            "fn f() { EDITED }",
            "impl A { #[inline] pub fn f(_: impl B) { println!(\"{}\", EDITED); log!(x) } }",
            "#[derive(X)] struct A { a: u8 } #[gpu_kernel] fn f() { EDITED }",
        ] {
            assert!(!matters(text), "{text}");
        }
    }

    #[test]
    fn all_that_other_code_can_see_does() {
        for text in [
            "const N: u8 = EDITED;",
            "fn f(_: [u8; EDITED]) {}",
            "pub const unsafe fn f() -> u8 { EDITED }",
            "fn f() -> impl Sized { [0; EDITED] }",
            "fn f() { impl T for A { const N: u8 = EDITED; } }",
            "fn f() { make!(EDITED); }",
            "make! { fn f() { EDITED } }",
            "macro_rules! m { () => { fn f() { EDITED } } }",
            "#[make] fn f() { EDITED }",
            "#[make] impl A { fn e() {} fn f() { EDITED } }",
        ] {
            assert!(matters(text), "{text}");
        }
    }
}
