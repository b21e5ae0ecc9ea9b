//! Every item of the crate, by scope. Built once for all the kernels of a compilation.

mod files;

use super::cfg::{Cfg, Side, Sides, branches, predicate_of};
use super::source::Source;
use super::syntax::{self, DEFINERS, Import, ItemSyntax};
use crate::host::Host;
use crate::text::Place;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub(super) type ScopeId = usize;
pub(super) type ItemId = usize;

/// Deeper than this, files are taken to include each other.
const MOST_NESTED: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Index {
    /// The crate being built, then the libraries that kernels reach into.
    pub crates: Vec<Crate>,
    pub scopes: Vec<Scope>,
    pub items: Vec<Item>,
    /// The stretches of source that each scope's items are written in.
    pub extents: Vec<(Rc<Source>, Range<usize>, ScopeId)>,
    /// Files that only the GPU's build reads, so that cargo does not know of them.
    pub device_files: Vec<PathBuf>,
    /// The end of each `mod name;` in a macro whose modules it has read, by source and token.
    pub taken_from_macros: HashSet<(*const Source, usize)>,
}

#[derive(Clone)]
pub(super) struct Crate {
    pub name: String,
    pub root: ScopeId,
    pub cfg: Cfg,
    /// The crate's own `feature` and `recursion_limit` attributes.
    pub attributes: Vec<String>,
    pub macros: HashMap<String, Vec<ItemId>>,
    /// What no name leads to: impls, and macro calls, which may hold impls.
    pub impls: Vec<ItemId>,
}

#[derive(Clone)]
pub(super) struct Scope {
    pub krate: usize,
    pub parent: Option<ScopeId>,
    /// The item that opens it. A crate's root has none.
    pub opener: Option<ItemId>,
    /// A block has none, and nor has a crate's root.
    pub name: Option<String>,
    pub is_block: bool,
    /// Whether its macros stay in force after it.
    pub is_macro_use: bool,
    pub items: Vec<ItemId>,
    /// Globs are under `*`.
    pub names: HashMap<String, Vec<ItemId>>,
}

#[derive(Clone)]
pub(super) struct Item {
    pub scope: ScopeId,
    pub source: Rc<Source>,
    pub syntax: ItemSyntax,
    pub kind: ItemKind,
    /// Where its `cfg`s let it be. The GPU takes a host's item too, if nothing else has its name.
    pub sides: Sides,
    /// The place of a `cfg` that sets the sides apart for it, and does not name the GPU.
    pub unasked: Option<Place>,
}

#[derive(Clone)]
pub(super) enum ItemKind {
    /// A function, type or constant, or an `extern` block.
    Plain,
    Trait,
    Impl,
    Scope(ScopeId),
    Import(Import),
    ExternCrate(Import),
    MacroRules,
    /// A macro call, or a `const _`.
    Opaque,
    /// An item in a macro's definition, whose text depends on the macro's input.
    Template,
}

/// What a path may lead to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Module(ScopeId),
    Item(ItemId),
    /// A path in another crate, starting with that crate's name.
    External(syntax::Path),
}

/// Where a scope's items are being read from.
#[derive(Clone)]
pub(super) struct Surroundings {
    pub scope: ScopeId,
    /// Where `mod name;` looks, and what `#[path]` is relative to.
    pub module_dir: PathBuf,
    pub path_dir: PathBuf,
    /// Where the items can be at all, and the `cfg` that says so without naming the GPU.
    pub sides: Sides,
    pub unasked: Option<Place>,
    pub depth: usize,
}

impl Surroundings {
    pub(super) fn new(scope: ScopeId, file: &Path) -> Self {
        let dir = file.parent().unwrap_or(Path::new("")).to_owned();
        Self {
            scope,
            module_dir: dir.clone(),
            path_dir: dir,
            sides: Sides::BOTH,
            unasked: None,
            depth: 0,
        }
    }
}

impl Index {
    pub(super) fn add_crate(&mut self, name: &str, cfg: Cfg, source: Source) {
        let source = Rc::new(source);
        let attributes =
            cfg.expand(Side::Device, &source, syntax::inner_attributes(&source, source.all()));
        let attributes = attributes
            .into_iter()
            .filter(|attribute| matches!(source.at(attribute.start), "feature" | "recursion_limit"))
            .map(|attribute| format!("#![{}]", source.flat(attribute)))
            .collect();
        let root = self.new_scope(self.crates.len(), None, false);
        self.crates.push(Crate {
            name: name.into(),
            root,
            cfg,
            attributes,
            macros: HashMap::new(),
            impls: Vec::new(),
        });
        self.add_items(&Surroundings::new(root, &source.path), &source, source.all());
    }

    pub(super) fn krate(&self, scope: ScopeId) -> &Crate {
        &self.crates[self.scopes[scope].krate]
    }

    /// Each file, once for each time that it is a module.
    pub(super) fn files(&self) -> impl Iterator<Item = &Rc<Source>> {
        self.extents
            .iter()
            .filter(|(source, range, _)| *range == source.all())
            .map(|extent| &extent.0)
    }

    /// Each library after those that it depends on, and last the crate being built.
    pub(super) fn in_order_of_building(&self) -> Vec<&Crate> {
        let (mut order, mut rest) = (Vec::new(), Vec::from_iter(&self.crates[1..]));
        let needs = |user: &Crate, library: &Crate| {
            let host = &user.cfg.host;
            host.externs.keys().any(|name| host.library_name(name).as_ref() == Some(&library.name))
        };
        while !rest.is_empty() {
            let ready = rest.iter().position(|user| !rest.iter().any(|other| needs(user, other)));
            order.push(rest.remove(ready.unwrap_or(0)));
        }
        order.push(&self.crates[0]);
        order
    }

    /// The scope, and all that are around it.
    pub(super) fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    /// Whether it was opened for a kernel in it, and lies within the text of another item.
    pub(super) fn is_late(&self, scope: ScopeId) -> bool {
        self.scopes[scope].opener.is_some_and(|opener| self.items[opener].syntax.tokens.is_empty())
    }

    /// Whether an item is there for one side, without being named.
    pub(super) fn is_on(&self, id: ItemId, side: Side) -> bool {
        let is_replaced = |opener: &Item| {
            let name = opener.syntax.name(&opener.source).unwrap_or_default();
            let mut namesakes = self.scopes[opener.scope].names.get(name).into_iter().flatten();
            namesakes.any(|&id| self.items[id].sides.has(side))
        };
        let item = &self.items[id];
        let openers = self.outwards(item.scope).filter_map(|scope| self.scopes[scope].opener);
        let mut openers = openers.map(|opener| &self.items[opener]);
        item.sides.has(side) && openers.all(|opener| opener.sides.has(side) || !is_replaced(opener))
    }

    fn new_scope(&mut self, krate: usize, parent: Option<ScopeId>, is_block: bool) -> ScopeId {
        self.scopes.push(Scope {
            krate,
            parent,
            opener: None,
            name: None,
            is_block,
            is_macro_use: false,
            items: Vec::new(),
            names: HashMap::new(),
        });
        self.scopes.len() - 1
    }

    /// Adds a module or block, which `opener` starts.
    pub(super) fn open_scope(&mut self, mut opener: Item, name: Option<&str>) -> ScopeId {
        let scope =
            self.new_scope(self.scopes[opener.scope].krate, Some(opener.scope), name.is_none());
        opener.kind = ItemKind::Scope(scope);
        self.scopes[scope].name = name.map(String::from);
        self.scopes[scope].opener = Some(self.push(opener, name));
        scope
    }

    pub(super) fn push<'a>(
        &mut self,
        item: Item,
        names: impl IntoIterator<Item = &'a str>,
    ) -> ItemId {
        let id = self.items.len();
        let scope = &mut self.scopes[item.scope];
        scope.items.push(id);
        for name in names {
            scope.names.entry(name.into()).or_default().push(id);
        }
        self.items.push(item);
        id
    }

    pub(super) fn add_items(
        &mut self,
        around: &Surroundings,
        source: &Rc<Source>,
        range: Range<usize>,
    ) {
        if around.depth > MOST_NESTED {
            return;
        }
        self.extents.push((source.clone(), range.clone(), around.scope));
        let cfg = self.krate(around.scope).cfg.clone();
        for syntax in syntax::items(source, range) {
            let attributes = syntax.attributes(source);
            let sides = around.sides.and(Sides::by(|side| cfg.enables(side, source, &attributes)));
            if sides.is_any()
                && !attributes.iter().any(|attribute| is_host_entry(source, attribute.clone()))
            {
                let unasked = unasked_among(&cfg, source, &attributes).or(around.unasked.clone());
                let item = Item {
                    scope: around.scope,
                    source: source.clone(),
                    syntax,
                    kind: ItemKind::Plain,
                    sides,
                    unasked: unasked.clone(),
                };
                let depth = around.depth + 1;
                self.add_item(&Surroundings { sides, unasked, depth, ..around.clone() }, item);
            }
        }
    }

    fn add_item(&mut self, around: &Surroundings, item: Item) {
        let (source, syntax) = (item.source.clone(), item.syntax.clone());
        let (name, krate) = (syntax.name(&source), self.scopes[around.scope].krate);
        let as_kind = |kind| Item { kind, ..item.clone() };
        match (syntax.keyword(&source), name) {
            ("macro_rules", Some(name)) => {
                let id = self.push(as_kind(ItemKind::MacroRules), None);
                self.crates[krate].macros.entry(name.into()).or_default().push(id);
            }
            _ if self.is_template(&item) => {
                self.push(as_kind(ItemKind::Template), name);
            }
            ("mod", Some(name)) => self.add_module(around, item.clone(), name),
            ("use", _) => {
                for import in
                    syntax::imports(&source, syntax.keyword + 1..syntax.tokens.end - 1, &[])
                {
                    self.push(as_kind(ItemKind::Import(import.clone())), [&*import.name]);
                }
            }
            ("extern", _) if syntax.body.is_none() => {
                for import in syntax::imports(
                    &source,
                    syntax.keyword + 2..syntax.tokens.end - 1,
                    &[String::new()],
                ) {
                    self.push(as_kind(ItemKind::ExternCrate(import.clone())), [&*import.name]);
                }
            }
            ("extern", _) => drop(self.push(item.clone(), defined_names(&source, syntax.tokens))),
            ("trait", _) => drop(self.push(as_kind(ItemKind::Trait), name)),
            ("impl", _) => {
                let id = self.push(as_kind(ItemKind::Impl), None);
                self.crates[krate].impls.push(id);
            }
            ("!", Some("include")) => self.add_included(around, &source, &syntax),
            ("!", Some(name @ ("cfg_if" | "cfg_select")))
                if let Some(branches) = branches(&source, &syntax, name) =>
            {
                self.add_branches(around, &source, &branches)
            }
            ("!", _) | ("const", Some("_")) => {
                let names =
                    if syntax.is_macro_call { self.names_from_macro(&item) } else { Vec::new() };
                let id = self.push(as_kind(ItemKind::Opaque), names.iter().map(String::as_str));
                self.crates[krate].impls.push(id);
                if syntax.is_macro_call && !self.is_late(around.scope) {
                    self.add_modules_of_call(around, &item);
                }
            }
            _ => drop(self.push(item.clone(), name)),
        }
    }

    /// Whether the item lies in a `macro_rules!` and uses its input.
    fn is_template(&self, item: &Item) -> bool {
        if !self.is_late(item.scope) || !item.source.has_metavariable(item.syntax.tokens.clone()) {
            return false;
        }
        let mut definitions =
            self.krate(item.scope).macros.values().flatten().map(|&id| &self.items[id]);
        definitions.any(|definition| {
            Rc::ptr_eq(&definition.source, &item.source)
                && definition.syntax.tokens.contains(&item.syntax.keyword)
        })
    }

    /// The macros of this crate that the tokens call, directly or through each other.
    pub(super) fn macros_behind(&self, item: &Item) -> Vec<&Item> {
        let macros = &self.krate(item.scope).macros;
        let (mut found, mut next) = (Vec::new(), 0);
        let mut caller = item;
        loop {
            let calls =
                caller.syntax.tokens.clone().filter(|&token| caller.source.at(token + 1) == "!");
            for &id in calls.filter_map(|token| macros.get(caller.source.name(token)?)).flatten() {
                if !found.contains(&id) {
                    found.push(id);
                }
            }
            let Some(&id) = found.get(next) else { break };
            (caller, next) = (&self.items[id], next + 1);
        }
        found.into_iter().map(|id| &self.items[id]).collect()
    }

    /// The names that a macro call may define.
    fn names_from_macro(&self, call: &Item) -> Vec<String> {
        let (source, input) =
            (&call.source, call.syntax.body.map_or(0..0, |body| call.source.inside(body)));
        let mut names = defined_names(source, input.clone());
        for Item { source: template, syntax, .. } in self.macros_behind(call) {
            names.extend(defined_names(template, syntax.tokens.clone()));
            let names_a_parameter =
                |token| DEFINERS.contains(&template.at(token)) && template.at(token + 1) == "$";
            if syntax.tokens.clone().any(names_a_parameter) {
                names.extend(input.clone().filter_map(|token| source.name(token)));
            }
        }
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(str::to_owned).collect()
    }
}

/// A file that cannot be read is left to rustc to report.
pub(super) fn read_source(host: &Host, file: &Path) -> Option<Source> {
    let text = std::fs::read_to_string(file).ok()?;
    let text = text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text);
    Some(Source::of_file(file, &host.shown_path(file), 0, text))
}

/// Whether the attribute makes its function a kernel or a test, neither of which a kernel calls.
pub(super) fn is_host_entry(source: &Source, attribute: Range<usize>) -> bool {
    let path = attribute.take_while(|&token| {
        source.at(token) == "::" || source.at(token) == "$" || source.name(token).is_some()
    });
    path.last().is_some_and(|last| matches!(source.at(last), "gpu_kernel" | "test" | "bench"))
}

fn unasked_among(cfg: &Cfg, source: &Source, attributes: &[Range<usize>]) -> Option<Place> {
    let mut predicates = attributes.iter().filter_map(|attribute| predicate_of(source, attribute));
    source.place(predicates.find(|predicate| cfg.differs_unasked(source, predicate.clone()))?.start)
}

fn defined_names(source: &Source, range: Range<usize>) -> Vec<&str> {
    let keywords = range.filter(|&token| DEFINERS.contains(&source.at(token)));
    keywords.filter_map(|keyword| syntax::defined_name(source, keyword)).collect()
}
