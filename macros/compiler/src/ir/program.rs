//! The definitions in some modules of IR, and what each refers to.

use super::body::{Body, digits, symbol_at, unescaped};
use crate::cache::digest;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

/// A crate's module, then those of the libraries whose code counts too.
#[derive(Default)]
pub(crate) struct Program {
    modules: Vec<Rc<Module>>,
}

struct Module {
    text: String,
    definitions: HashMap<String, Range<usize>>,
    metadata: HashMap<usize, Range<usize>>,
    bodies: RefCell<HashMap<String, Rc<Body>>>,
    /// The symbols with each path.
    paths: OnceCell<HashMap<String, Vec<String>>>,
}

/// A function or global. One that no module defines is foreign.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol {
    module: Option<usize>,
    pub name: String,
}

impl Symbol {
    pub(crate) fn is_foreign(&self) -> bool {
        self.module.is_none()
    }
}

impl Module {
    fn parse(text: String) -> Self {
        let (mut definitions, mut metadata) = (HashMap::new(), HashMap::new());
        let end_of =
            |mark: &str, at: usize| text[at..].find(mark).map_or(text.len(), |len| at + len);
        let mut at = 0;
        while at < text.len() {
            let mut end = end_of("\n", at);
            let line = &text[at..end];
            if line.starts_with("define ") {
                end = end_of("\n}", at);
                let name = symbol_at(line, line.find('@').unwrap_or(0)).0;
                definitions.insert(name.to_owned(), at..end);
            } else if line.starts_with('@') {
                let (name, after) = symbol_at(line, 0);
                if !line[after..].starts_with(" = extern") {
                    definitions.insert(name.to_owned(), at..end);
                }
            } else if let Some(Ok(number)) = line.strip_prefix('!').map(|rest| digits(rest).parse())
            {
                metadata.insert(number, at..end);
            }
            at = end + 1;
        }
        Self { text, definitions, metadata, bodies: RefCell::default(), paths: OnceCell::new() }
    }

    /// A library that was compiled again has other hashes in its symbols.
    fn with_path_of(&self, name: &str) -> &[String] {
        let paths = self.paths.get_or_init(|| {
            let mut paths = HashMap::<_, Vec<_>>::new();
            let mut names = Vec::from_iter(&self.definitions);
            names.sort_by_key(|(_, place)| place.start);
            for (name, _) in names {
                paths.entry(path_of(name)).or_default().push(name.clone());
            }
            paths
        });
        paths.get(&path_of(name)).map_or(&[], Vec::as_slice)
    }

    /// What follows `name: ` in a node of metadata.
    fn field(&self, node: usize, name: &str) -> Option<&str> {
        let text = &self.text[self.metadata.get(&node)?.clone()];
        let after = |before| Some(text.split_once(&format!("{before}{name}: "))?.1);
        after("(").or_else(|| after(", "))
    }

    fn number(&self, node: usize, name: &str) -> Option<usize> {
        digits(self.field(node, name)?.trim_start_matches('!')).parse().ok()
    }

    fn place(&self, node: usize) -> Option<(PathBuf, usize)> {
        let mut scopes = std::iter::successors(Some(node), |&node| self.number(node, "scope"));
        let file = scopes.find_map(|scope| self.number(scope, "file"))?;
        let name = unescaped(self.field(file, "filename")?.split('"').nth(1)?);
        Some((String::from_utf8(name).ok()?.into(), self.number(node, "line")?))
    }
}

pub(super) fn path_of(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

impl Program {
    pub(crate) fn parse(text: String) -> Self {
        Self { modules: vec![Rc::new(Module::parse(text))] }
    }

    /// With the definitions of `libraries` for what it only declares.
    pub(crate) fn linked<'a>(&self, libraries: impl IntoIterator<Item = &'a Self>) -> Self {
        let theirs = libraries.into_iter().flat_map(|library| library.modules.iter().cloned());
        Self { modules: self.modules.iter().cloned().chain(theirs).collect() }
    }

    pub(crate) fn root(&self, name: &str) -> Option<Symbol> {
        let module = self.modules.iter().position(|each| each.definitions.contains_key(name))?;
        Some(Symbol { module: Some(module), name: name.into() })
    }

    /// The definitions in the first module whose names have `part` in them.
    pub(crate) fn named_like(&self, part: &str) -> Vec<Symbol> {
        let names = self.modules.iter().take(1).flat_map(|module| module.definitions.keys());
        let mut names = Vec::from_iter(names.filter(|name| name.contains(part)));
        names.sort();
        Vec::from_iter(names.into_iter().map(|name| Symbol { module: Some(0), name: name.clone() }))
    }

    /// What a definition refers to, in order.
    pub(crate) fn uses(&self, symbol: &Symbol) -> Vec<Symbol> {
        let body = self.body(symbol);
        let names = body.iter().flat_map(|body| &body.lines).flat_map(|line| &line.symbols);
        names.map(|name| self.meanings(symbol, name).swap_remove(0)).collect()
    }

    /// The bytes of a constant that holds nothing else.
    pub(crate) fn bytes(&self, symbol: &Symbol) -> Option<Vec<u8>> {
        self.body(symbol)?.bytes()
    }

    /// The bits of a constant `TypeId`.
    pub(crate) fn type_id(&self, symbol: &Symbol) -> Option<[u64; 2]> {
        let body = self.body(symbol)?;
        let halves = body.lines.first()?.text.split("inttoptr (i64 ").skip(1);
        let halves = halves.map(|rest| Some(rest.split(' ').next()?.parse::<i64>().ok()? as u64));
        halves.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// What `name` may stand for in the body of `user`. There is at least one.
    pub(super) fn meanings(&self, user: &Symbol, name: &str) -> Vec<Symbol> {
        let symbol = |module, name: &str| Symbol { module, name: name.into() };
        let first = user.module.unwrap_or(0);
        let modules = || self.modules.iter().enumerate().skip(first);
        if let Some((at, _)) = modules().find(|(_, module)| module.definitions.contains_key(name)) {
            return vec![symbol(Some(at), name)];
        }
        let namesakes = modules().skip(1).flat_map(|(at, module)| {
            module.with_path_of(name).iter().map(move |name| symbol(Some(at), name))
        });
        Some(Vec::from_iter(namesakes))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| vec![symbol(None, name)])
    }

    pub(super) fn body(&self, symbol: &Symbol) -> Option<Rc<Body>> {
        let module = &self.modules[symbol.module?];
        let mut bodies = module.bodies.borrow_mut();
        let body = bodies.entry(symbol.name.clone()).or_insert_with(|| {
            Rc::new(Body::of(&module.text[module.definitions[&symbol.name].clone()]))
        });
        Some(body.clone())
    }

    /// The file and line of a function's line of IR. The first is the function's own.
    pub(crate) fn place(&self, symbol: &Symbol, line: usize) -> Option<(PathBuf, usize)> {
        let body = self.body(symbol)?;
        let node = body.lines.get(line..)?.iter().find_map(|line| line.place)?;
        self.modules[symbol.module?].place(node).filter(|place| place.1 != 0)
    }

    /// If a global is a `core::panic::Location`, its file, and its line and column as bytes. The file's name
    /// ends in a zero, which its length leaves out.
    pub(super) fn location(&self, symbol: &Symbol, body: &Body) -> Option<(Vec<u8>, Vec<u8>)> {
        let [line] = &body.lines[..] else { return None };
        let rest = line.text.strip_prefix("@ = constant <{ ptr, [16 x i8] }> <{ ptr @, ")?;
        let fields = unescaped(rest.split('"').nth(1)?);
        let (len, place) = fields.split_first_chunk()?;
        let file = self.body(&self.meanings(symbol, &line.symbols[0])[0])?.bytes()?;
        let is_name =
            file.len() as u64 == u64::from_le_bytes(*len).wrapping_add(1) && file.ends_with(&[0]);
        is_name.then(|| (file, place.into()))
    }

    /// Whether this code may look into a `Location`, and does not only pass it to a panic. What another
    /// crate does with one cannot be seen.
    pub(super) fn reads_places(&self, reached: &[Symbol]) -> bool {
        let readers =
            ["8Location4line", "8Location4file", "8Location6column", "8Location13file_as_c_str"];
        let crate_of = |name: &str| {
            path_of(name).trim_start_matches(['<', '&']).split("::").next().map(String::from)
        };
        let own = reached
            .iter()
            .find(|symbol| self.place(symbol, 0).is_some())
            .and_then(|it| crate_of(&it.name));
        let may_read = |callee: &String| {
            let known = ["core", "alloc", "std", "warpfit"];
            let is_known = |name: &str| known.iter().any(|known| name.starts_with(known));
            let of_trait =
                path_of(callee).split_once(" as ").is_some_and(|(_, name)| is_known(name));
            let krate = crate_of(callee)
                .filter(|name| name.chars().all(|c| c == '_' || c.is_alphanumeric()));
            !of_trait && krate != own && krate.is_some_and(|name| !is_known(&name))
        };
        reached.iter().any(|user| {
            let is_place = |name: &String| {
                let used = self.meanings(user, name).swap_remove(0);
                self.body(&used).and_then(|it| self.location(&used, &it)).is_some()
            };
            let body = self.body(user);
            let mut calls = body.iter().flat_map(|body| &body.lines).map(|line| &line.symbols[..]);
            readers.iter().any(|reader| user.name.contains(reader))
                || calls.any(|call| matches!(call, [callee, .., last] if callee.starts_with('_') && is_place(last) && may_read(callee)))
        })
    }

    /// All that `roots` lead to, in an order that does not depend on names, and a digest of it.
    pub(crate) fn reached(&self, roots: &[Symbol]) -> (Vec<Symbol>, String) {
        let mut found = roots.to_vec();
        let mut numbers: HashMap<_, _> = found.iter().cloned().zip(0..).collect();
        let (mut text, mut links, mut next) = (String::new(), Vec::new(), 0);
        let mut places = Vec::new();
        while let Some(symbol) = found.get(next).cloned() {
            next += 1;
            match self.body(&symbol) {
                None => text += &symbol.name,
                Some(body) if let Some(place) = self.location(&symbol, &body) => places.push(place),
                Some(body) => {
                    text.extend(body.lines.iter().map(|line| &*line.text));
                    let names = body.lines.iter().flat_map(|line| &line.symbols);
                    for used in names.flat_map(|name| self.meanings(&symbol, name)) {
                        links.push(*numbers.entry(used).or_insert_with_key(|used| {
                            found.push(used.clone());
                            found.len() - 1
                        }));
                    }
                }
            }
            text.push('\n');
        }
        let places = self.reads_places(&found).then_some(places);
        (found, digest(&(text, links, places)))
    }
}
