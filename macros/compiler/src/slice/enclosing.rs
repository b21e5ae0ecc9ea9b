//! What the function around a closure declares, which a macro's input does not say.

use super::index::read_source;
use super::lexer::Kind;
use super::source::Source;
use super::syntax::DEFINERS;
use crate::generics::Generics;
use crate::host::Host;
use crate::interface::Written;
use std::cell::RefCell;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::SystemTime;

thread_local! {
    /// The last file that was read, and its time then.
    static LAST: RefCell<Option<(PathBuf, SystemTime, Rc<Source>)>> = const { RefCell::new(None) };
}

/// The function that a token stands in.
pub struct Enclosing {
    source: Rc<Source>,
    token: usize,
    /// From `fn` to the body, and from `impl` to the members.
    function: Option<Range<usize>>,
    owner: Option<Range<usize>>,
    /// Where the first variable that the token can see may be.
    start: usize,
}

impl Enclosing {
    /// Nothing if the file does not have `text` there, as in a doctest or an editor.
    pub fn of(written: &Written, text: &str) -> Option<Self> {
        let file = written.file.as_ref()?;
        let time = file.metadata().and_then(|about| about.modified()).ok()?;
        let source = LAST.with_borrow_mut(|last| {
            if !last.as_ref().is_some_and(|last| last.0 == *file && last.1 == time) {
                *last = Some((file.clone(), time, Rc::new(read_source(&Host::default(), file)?)));
            }
            last.as_ref().map(|last| last.2.clone())
        })?;
        let token = source.token_at(written.line, written.column)?;
        source.at(token).starts_with(text).then(|| Self::at(source, token))
    }

    fn at(source: Rc<Source>, token: usize) -> Self {
        let (mut function, mut owner, mut start) = (None, None, None);
        let (mut range, mut is_in_owner) = (source.all(), false);
        while let Some(group) =
            source.outer(range.clone()).find(|&it| source.inside(it).contains(&token))
        {
            let ends =
                source.outer(range.start..group).filter(|&it| matches!(source.at(it), ";" | "{"));
            let header = ends.last().map_or(range.start, |end| source.after(end))..group;
            let keyword = |word| source.outer(header.clone()).find(|&it| source.at(it) == word);
            let named = keyword("fn").filter(|&it| source.at(it + 1) != "(");
            let was_in_owner = std::mem::take(&mut is_in_owner);
            match (source.at(group), named, keyword("impl").or(keyword("trait"))) {
                ("{", Some(named), _) => {
                    (function, start) = (Some(named..group), Some(named));
                    owner = owner.filter(|_| was_in_owner);
                }
                ("{", None, Some(first)) => (owner, is_in_owner) = (Some(first..group), true),
                _ if keyword("macro_rules").is_some() => start = start.or(Some(group)),
                _ => {}
            }
            range = source.inside(group);
        }
        Self { start: start.unwrap_or(token), source, token, function, owner }
    }

    /// Whether something before the token binds a variable of this name. It goes by the tokens around each.
    pub fn has_variable(&self, name: &str) -> bool {
        let source = &*self.source;
        let mut uses = (self.start..self.token).filter(|&token| source.name(token) == Some(name));
        uses.any(|token| self.binds(token, name) && self.is_in_scope(token))
    }

    fn binds(&self, token: usize, name: &str) -> bool {
        let source = &*self.source;
        let is_in_braces =
            || self.groups_around(token).next().is_some_and(|it| source.at(it) == "{");
        match (source.before(token, 1), source.at(token + 1)) {
            (_, "(" | "{" | "::" | "!") => false,
            ("let" | "mut" | "ref", _) if !matches!(source.before(token, 2), "&" | "static") => {
                true
            }
            (before, _) if matches!(before, "." | "::") || DEFINERS.contains(&before) => false,
            // A field's name, unless it is among a closure's parameters.
            ("{", ":") => false,
            (",", ":") if is_in_braces() && !is_among_bars(source, token) => false,
            (before, next) if name.starts_with(char::is_uppercase) => {
                next == ":" && matches!(before, "(" | "," | "|")
            }
            _ => ends_like_pattern(source, token + 1),
        }
    }

    /// Whether the block that a binding is in has not closed yet.
    fn is_in_scope(&self, binding: usize) -> bool {
        let source = &*self.source;
        let mut blocks = self
            .groups_around(binding)
            .filter(|&it| source.at(it) == "{" && !is_struct(source, it));
        blocks.next().is_none_or(|block| source.inside(block).contains(&self.token))
    }

    /// The innermost first.
    fn groups_around(&self, token: usize) -> impl Iterator<Item = usize> {
        (self.start..token).rev().filter(move |&group| self.source.after(group) > token)
    }

    /// Those of the function and of its impl.
    pub fn generics(&self) -> Generics {
        let mut generics = Generics::default();
        for header in self.owner.iter().chain(&self.function) {
            let (list, _, clause) = self.parts(header.clone());
            for parameter in self.split(list).chain(self.split(clause)) {
                self.add(&mut generics, parameter, header);
            }
        }
        generics
    }

    fn add(&self, generics: &mut Generics, part: Range<usize>, header: &Range<usize>) {
        let source = &*self.source;
        let colon = self.top_level(part.clone()).find(|&token| source.at(token) == ":");
        let is_declared = self.parts(header.clone()).0.contains(&part.start);
        let (bounded, bounds) =
            colon.map_or((part.clone(), 0..0), |at| (part.start..at, at + 1..part.end));
        match source.at(part.start) {
            _ if source.is(part.start, Kind::Lifetime) || source.has_metavariable(part.clone()) => {
            }
            "const" => generics
                .parameters
                .push((source.at(part.start + 1).into(), Some(self.text(bounds)))),
            name => {
                generics.parameters.extend(is_declared.then(|| (name.into(), None)));
                let bounds = self.text(bounds).replace("?Sized", "Sized");
                generics.predicates.extend(colon.map(|_| (self.text(bounded), bounds)));
            }
        }
    }

    /// What `Self` stands for, in a form that an expression can have too.
    pub fn self_type(&self) -> Option<String> {
        let header = self.owner.clone().filter(|it| self.source.at(it.start) == "impl")?;
        let (_, subject, _) = self.parts(header);
        let after_for = self.top_level(subject.clone()).find(|&it| self.source.at(it) == "for");
        let start = after_for.map_or(subject.start, |keyword| keyword + 1);
        Some(self.source.flat(start..subject.end).replacen('<', "::<", 1))
    }

    /// With `Self` spelt out, and the function's own lifetimes as `'static`.
    fn text(&self, range: Range<usize>) -> String {
        let source = &*self.source;
        let is_own = |lifetime: &str| {
            let lists = self.owner.iter().chain(&self.function).map(|it| self.parts(it.clone()).0);
            lists.flat_map(|list| self.split(list)).any(|part| source.at(part.start) == lifetime)
        };
        String::from_iter(range.map(|token| {
            let space = if source.touches_previous(token) { "" } else { " " };
            match source.at(token) {
                "Self" => format!("{space}{}", self.self_type().unwrap_or_default()),
                word if source.is(token, Kind::Lifetime) && is_own(word) => {
                    format!("{space}'static")
                }
                word => format!("{space}{word}"),
            }
        }))
    }

    /// A header's generic parameters, what follows them, and what follows `where`.
    fn parts(&self, header: Range<usize>) -> (Range<usize>, Range<usize>, Range<usize>) {
        let source = &*self.source;
        let open = header.start + if source.at(header.start) == "impl" { 1 } else { 2 };
        let after = self.top_level(open..header.end).next().unwrap_or(header.end);
        let clause = self.top_level(after..header.end).find(|&token| source.at(token) == "where");
        let list = if after > open { open + 1..after - 1 } else { 0..0 };
        (list, after..clause.unwrap_or(header.end), clause.map_or(0..0, |at| at + 1..header.end))
    }

    /// The tokens that are in no brackets, angled ones included.
    fn top_level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        self.source.outer(range).filter(move |&token| {
            let step =
                i32::from(self.source.at(token) == "<") - i32::from(self.source.at(token) == ">");
            depth += step;
            depth == 0 && step == 0
        })
    }

    fn split(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut start = range.start;
        let ends = self
            .top_level(range.clone())
            .filter(|&it| self.source.at(it) == ",")
            .chain([range.end]);
        ends.map(move |end| std::mem::replace(&mut start, end + 1)..end)
            .filter(|part| !part.is_empty())
    }
}

/// Whether a brace follows the name of a struct or a variant.
fn is_struct(source: &Source, brace: usize) -> bool {
    let name = source.before(brace, 1);
    name.starts_with(char::is_uppercase)
        && !matches!(source.before(brace, 2), "->" | "<" | ">" | "=" | ".")
}

/// Whether a `|` comes before the token in its statement, with no expression between.
fn is_among_bars(source: &Source, token: usize) -> bool {
    let mut earlier = (0..token).rev().map(|token| source.at(token));
    earlier.find(|word| matches!(*word, "|" | "{" | "}" | ";" | "=")) == Some("|")
}

/// Whether the tokens from `at` on are the rest of a pattern, and then what follows one.
fn ends_like_pattern(source: &Source, mut at: usize) -> bool {
    loop {
        match source.at(at) {
            ":" | "@" | "in" | "=>" | "if" => return true,
            "=" | "|" => return source.at(at + 1) != source.at(at),
            "." if source.at(at + 1) == "." => at += 2,
            "," | "&" | "-" | "::" | ")" | "]" | "}" | "(" | "[" => at = source.after(at),
            "{" if is_struct(source, at) => at = source.after(at),
            _ if source.is(at, Kind::Literal) => at += 1,
            _ if source.is(at, Kind::Ident) && !matches!(source.at(at), "let" | "for" | "as") => {
                at += 1
            }
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(text: &str) -> Enclosing {
        let source = Rc::new(Source::of_file("".as_ref(), "", 0, text.into()));
        let token = source.token_at_byte(text.find("HERE").unwrap());
        Enclosing::at(source, token)
    }

    #[test]
    fn variables_are_told_from_items() {
        let found = around(
            "fn early(z: u8) {} fn f(a: u8, (b, _): P) { let (mut c, S { d, .. }) = g(h); use m::{i};
             { let l = 1; } C { m: 1, n: 2 }; let (o, 0, S { .. }) = p;
             let M = x.map(j); for e in k { match N { None => 0, Some(f) => v.each(|g| { HERE }) } } }",
        );
        let names = "a b c d e f g M z h i j k l m n o N None".split(' ');
        assert_eq!(String::from_iter(names.filter(|name| found.has_variable(name))), "abcdefgMo");
    }

    #[test]
    fn generics_come_from_the_function_and_its_impl() {
        let found = around(
            "impl<'a, T: A<u8, u8> + 'a> B for C<T> where T: D {
                fn e() {} pub fn f<const N: usize, F>(_: impl G) -> H<u8> where F: Fn(Self) -> T { HERE }
            }",
        );
        let generics = found.generics();
        assert_eq!(generics.declared("").replace(' ', ""), "T,constN:usize,F,");
        assert_eq!(generics.clause().replace(' ', ""), "T:A<u8,u8>+'static,T:D,F:Fn(C::<T>)->T,");
        assert_eq!(around("impl<T> A<T> { fn f() { fn g() { HERE } } }").generics().names(), "");
    }
}
