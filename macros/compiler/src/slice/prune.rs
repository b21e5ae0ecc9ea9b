//! Cuts what does not compile for the GPU out of a slice.
//!
//! A slice may hold more than the kernel needs, such as a host-only method that shares a name with
//! one that it calls. A function with an error in its body becomes a call of an undefined symbol.
//! The error is the user's only if that call survives optimisation. Lines stay where they are.

use super::cfg::Sides;
use super::source::Source;
use super::syntax::{self, ItemSyntax};
use std::ops::Range;

/// The start of the symbols that stand for bodies which were cut. The error's number follows.
pub(crate) const CUT_SYMBOL: &str = "__warpfit_cut_";

/// The name of the constant that starts a block from which nothing may be cut.
pub(super) const KEPT_MARK: &str = "__WARPFIT_KEPT";

/// Cuts that are made together, from errors in one text.
pub(crate) struct Pruner {
    source: Source,
    /// The blocks that start with [`KEPT_MARK`].
    kept: Vec<Range<usize>>,
    cuts: Vec<(Range<usize>, String)>,
}

/// What was done about an error.
pub(crate) enum Cut {
    Body,
    /// The whole item went, along with the names that it defined.
    Item(Vec<String>),
}

impl Pruner {
    pub(crate) fn new(text: &str) -> Self {
        let source = Source::of_file("".as_ref(), "", 0, text.to_owned());
        let marks = source.all().filter(|&token| source.at(token) == KEPT_MARK);
        let kept = marks.map(|mark| source.inside(mark - 2)).collect();
        Self { source, kept, cuts: Vec::new() }
    }

    /// Whether a byte lies in the kernel, its entries or its closures, which cannot be cut.
    pub(crate) fn is_in_kernel(&self, byte: usize) -> bool {
        let token = self.source.token_at_byte(byte);
        self.kept.iter().any(|block| block.contains(&token))
    }

    /// Whether a byte lies in the definition of a macro, outside any function there.
    pub(crate) fn is_in_bare_macro(&self, byte: usize) -> bool {
        let token = self.source.token_at_byte(byte);
        self.function_around(token).is_none()
            && self
                .item_around(token)
                .is_some_and(|item| item.keyword(&self.source) == "macro_rules")
    }

    /// Whether a byte lies in code that the GPU's build leaves out.
    pub(crate) fn is_for_host(&self, byte: usize) -> bool {
        let (source, token) = (&self.source, self.source.token_at_byte(byte));
        let gate = format!("[cfg({})]", Sides::HOST.predicate());
        (0..token).filter(|&at| source.at(at) == "#").any(|at| {
            let mut rest = source.outer(at..source.tokens.len());
            source.flat(at + 1..source.after(at + 1)) == gate
                && rest
                    .find(|&end| matches!(source.at(end), "{" | ";" | "," | "}"))
                    .is_some_and(|end| token < source.after(end))
        })
    }

    /// Cuts out the error at `byte`. A body becomes a call of `symbol`.
    pub(crate) fn cut(&mut self, byte: usize, symbol: &str) -> Option<Cut> {
        let token = self.source.token_at_byte(byte);
        if let Some(body) = self.function_around(token) {
            let stub =
                format!("{{ unsafe extern \"C\" {{ safe fn {symbol}() -> !; }} {symbol}() }}");
            self.cuts.push((body..self.source.after(body), stub));
            return Some(Cut::Body);
        }
        let is_spare =
            |item: &ItemSyntax| !self.kept.iter().any(|it| item.tokens.contains(&it.start));
        let item = self.item_around(token).filter(is_spare)?;
        let names = match item.keyword(&self.source) {
            "use" => Vec::from_iter(self.source.name(item.tokens.end - 2)),
            "!" | "impl" => item
                .tokens
                .clone()
                .filter(|&token| syntax::DEFINERS.contains(&self.source.at(token)))
                .filter_map(|token| syntax::defined_name(&self.source, token))
                .collect(),
            _ => Vec::from_iter(item.name(&self.source)),
        };
        let placeholder =
            names.first().map_or_else(String::new, |name| self.placeholder(&item, name));
        let names = names.into_iter().map(str::to_owned).collect();
        self.cuts.push((item.tokens, placeholder));
        Some(Cut::Item(names))
    }

    /// What keeps an item's name taken, where another of that name would silently stand in for it.
    /// Any use of a placeholder is an error.
    fn placeholder(&self, item: &ItemSyntax, name: &str) -> String {
        let source = &self.source;
        let defines = |token| {
            source.name(token) == Some(name)
                && (source.before(token, 1) == "as"
                    || syntax::DEFINERS.contains(&source.before(token, 1)))
        };
        let has_namesake =
            source.all().any(|token| !item.tokens.contains(&token) && defines(token));
        let constant = format!("pub const r#{name}: [(); 0] = [];");
        // A variable may have a function's name, but not a constant's. `N` cannot be inferred.
        let function = format!("pub fn r#{name}<const N: usize>(_: [[(); N]; 0]) {{}}");
        let kind = format!("pub mod r#{name} {{}}");
        let text = source.flat(item.tokens.clone());
        match item.keyword(source) {
            _ if !has_namesake || [&constant, &function, &kind].contains(&&text) => String::new(),
            "const" | "static" => constant,
            "fn" => function,
            "struct" | "enum" | "union" | "type" => kind,
            "use" => function + " " + &kind,
            _ => String::new(),
        }
    }

    /// The body of the innermost function around a token, unless a stub could not stand for it.
    fn function_around(&self, token: usize) -> Option<usize> {
        let source = &self.source;
        (0..token)
            .rev()
            .filter(|&keyword| source.at(keyword) == "fn" && source.at(keyword + 1) != "(")
            .find_map(|keyword| {
                let body = syntax::header_end(source, keyword..source.tokens.len())?;
                let is_const = (1..=2).any(|distance| source.before(keyword, distance) == "const");
                let is_stub = source.at(body + 7).starts_with(CUT_SYMBOL);
                (source.inside(body).contains(&token) && !is_const && !is_stub).then_some(body)
            })
    }

    /// The innermost item around a token that can be removed by itself.
    fn item_around(&self, token: usize) -> Option<ItemSyntax> {
        let source = &self.source;
        let (mut range, mut found) = (source.all(), None);
        while let Some(item) =
            syntax::items(source, range).into_iter().find(|item| item.tokens.contains(&token))
        {
            let container = match (item.keyword(source), item.name(source)) {
                ("const", Some("_")) => source
                    .outer(item.keyword..item.tokens.end)
                    .find(|&group| source.at(group) == "{"),
                ("mod" | "impl" | "trait" | "extern", _) => item.body,
                _ => None,
            };
            range = container.map_or(0..0, |container| source.inside(container));
            // Without an impl's constant, the trait's default would silently stand in for it.
            let has = |tokens, word| source.outer(tokens).any(|token| source.at(token) == word);
            let is_trait_impl = |outer: &ItemSyntax| {
                outer.keyword(source) == "impl"
                    && has(outer.keyword..outer.body.unwrap_or(0), "for")
            };
            let is_in_value = item.keyword(source) == "const" && has(item.keyword..token, "=");
            if !(is_in_value && found.as_ref().is_some_and(is_trait_impl)) {
                found = Some(item);
            }
        }
        found
    }

    /// The text with the cuts made.
    pub(crate) fn finish(mut self) -> String {
        self.cuts.sort_by_key(|(tokens, _)| (tokens.start, std::cmp::Reverse(tokens.end)));
        let (mut text, mut done) = (String::new(), 0);
        for (tokens, replacement) in &self.cuts {
            let bytes = self.source.tokens[tokens.start].bytes.start
                ..self.source.tokens[tokens.end - 1].bytes.end;
            if bytes.start >= done {
                text += &self.source.text[done..bytes.start];
                text += replacement;
                text.extend(self.source.text[bytes.clone()].matches('\n'));
                done = bytes.end;
            }
        }
        text + &self.source.text[done..]
    }
}

/// The text with each impl's `Pod` and `DeviceCopy` bounds as the GPU's build takes them, if it has any.
pub(crate) fn with_loose_bounds(text: &str) -> Option<String> {
    let mut pruner =
        (text.contains("Pod") || text.contains("DeviceCopy")).then(|| Pruner::new(text))?;
    let source = &pruner.source;
    let is_marker = |token| matches!(source.name(token), Some("Pod" | "DeviceCopy"));
    let renamed = source.all().filter(|&token| is_marker(token) && source.at(token + 1) == "as");
    let aliases = Vec::from_iter(renamed.map(|token| source.name(token + 2)));
    let impls =
        source.all().filter(|&token| source.at(token) == "impl" && source.at(token + 1) == "<");
    for token in impls.flat_map(|first| {
        first..syntax::header_end(source, first..source.tokens.len()).unwrap_or(0)
    }) {
        let is_in_path = |&token: &usize| source.at(token) == "::" || source.name(token).is_some();
        let start = (0..token).rev().take_while(is_in_path).last().unwrap_or(token);
        if (is_marker(token) || aliases.contains(&source.name(token)))
            && matches!(source.before(start, 1), ":" | "+")
        {
            pruner.cuts.push((start..token + 1, "Copy + 'static".into()));
        }
    }
    (!pruner.cuts.is_empty()).then(|| pruner.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pruned(text: &str) -> String {
        let mut pruner = Pruner::new(text);
        for (number, (byte, _)) in text.match_indices("BAD").enumerate() {
            pruner.cut(byte, &format!("{CUT_SYMBOL}{number}")).unwrap();
        }
        pruner.finish()
    }

    #[test]
    fn a_bad_body_becomes_a_stub_on_the_same_lines() {
        let stub = "{ unsafe extern \"C\" { safe fn __warpfit_cut_0() -> !; } __warpfit_cut_0() }";
        assert_eq!(
            pruned("fn a() {\n BAD; BAD\n}\nfn b() {}"),
            format!("fn a() {stub}\n\n\nfn b() {{}}")
        );
    }

    #[test]
    fn a_bad_constant_takes_its_impl_along_if_a_default_could_replace_it() {
        assert_eq!(pruned("impl T for A { const N: u8 = BAD; fn a() {} }"), "");
        assert_eq!(pruned("impl A { const N: u8 = BAD; fn a() {} }"), "impl A {  fn a() {} }");
    }

    #[test]
    fn code_for_the_host_is_known_by_its_gate() {
        let gate = format!("#[cfg({})]", Sides::HOST.predicate());
        let is_for_host = |text: String| Pruner::new(&text).is_for_host(text.find("BAD").unwrap());
        assert!(is_for_host(format!("{gate} mod m {{ fn f() {{ BAD }} }}")));
        assert!(is_for_host(format!("fn f() {{ {gate} let a = BAD; }}")));
        assert!(!is_for_host(format!("fn f() {{ {gate} let a = 1; BAD }}")));
    }

    #[test]
    fn a_removed_item_does_not_uncover_its_namesake() {
        let others = "mod m { pub const K: u8 = 1; } use m::*;";
        assert_eq!(
            pruned(&format!("{others} const K: u8 = BAD;")),
            format!("{others} pub const r#K: [(); 0] = [];")
        );
        let others = "mod m { pub fn f() {} } fn g(f: u8) {}";
        assert_eq!(
            pruned(&format!("{others} fn f(_: BAD) {{}}")),
            format!("{others} pub fn r#f<const N: usize>(_: [[(); N]; 0]) {{}}")
        );
    }

    #[test]
    fn a_bad_signature_removes_only_its_own_item() {
        assert_eq!(
            pruned("mod m { impl A { pub fn a(_: BAD) {} fn b() {} } }"),
            "mod m { impl A {  fn b() {} } }"
        );
        assert_eq!(
            pruned("impl BAD for A { fn a() {} } const fn b() { BAD } struct C;"),
            "  struct C;"
        );
    }
}
