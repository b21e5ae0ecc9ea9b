//! Decides which items a kernel needs.
//!
//! Names lead to most of them. Impls and trait imports have no name at the place of use, so they
//! are kept when what they are about is kept, until nothing more is added. This is only a first
//! guess: what it misses comes back as an [`Extra`].

use super::cfg::Side;
use super::index::{Index, Item, ItemId, ItemKind, ScopeId, Target};
use super::mentions::{Mentions, mentions, path_at};
use super::needs::{Extra, Needs, Placed, Start};
use super::resolve::{Resolution, Resolver};
use super::source::Source;
use super::syntax::{self, ItemSyntax, Path};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

/// The modules of `std` that a GPU lacks.
const HOST_MODULES: [&str; 9] =
    ["backtrace", "env", "fs", "io", "net", "os", "path", "process", "thread"];
/// The modules of `std` whose imports are worth a try: they have traits, and a GPU has them.
const TRAIT_MODULES: [&str; 11] =
    ["any", "borrow", "cmp", "convert", "error", "fmt", "hash", "iter", "ops", "slice", "str"];
/// The traits that say a type is plain data. The GPU's build does without their impls.
const MARKERS: [&str; 6] =
    ["AnyBitPattern", "CheckedBitPattern", "DeviceCopy", "NoUninit", "Pod", "Zeroable"];

pub(super) struct Reach<'a> {
    index: &'a Index,
    side: Side,
    resolver: Resolver<'a>,
    needs: Needs,
    members: HashSet<String>,
    /// Names that are members too, once a macro is kept that makes members of its input.
    macro_inputs: BTreeSet<String>,
    has_member_from_input: bool,
    /// A macro's body is read once for each scope that calls it.
    read: HashSet<(ItemId, ScopeId)>,
    /// Grows with every discovery.
    progress: usize,
}

impl<'a> Reach<'a> {
    /// What one side's build needs.
    pub(super) fn needs(index: &'a Index, side: Side, start: &Start) -> Needs {
        let (Start { texts, uses, extras }, scope) = (*start, start.texts[0].placement.scope);
        let mut reach = Self {
            index,
            side,
            resolver: Resolver::new(index, side),
            needs: Needs::default(),
            members: HashSet::new(),
            macro_inputs: BTreeSet::new(),
            has_member_from_input: false,
            read: HashSet::new(),
            progress: 0,
        };
        for Placed { source, placement, .. } in texts {
            reach.keep_scope(placement.scope);
            reach.add(mentions(source, source.all()), placement.scope, placement.scope);
        }
        for path in uses {
            reach.members.extend(path.iter().cloned());
            reach.keep_path(scope, scope, path);
            reach.keep_calls_of(path);
        }
        for extra in extras {
            reach.keep_extra(extra, scope);
        }
        loop {
            let before = reach.progress;
            reach.keep_impls();
            reach.keep_imports();
            reach.keep_derives();
            if reach.progress == before {
                return reach.needs;
            }
        }
    }

    fn keep_extra(&mut self, extra: &Extra, scope: ScopeId) {
        match extra {
            &Extra::Item(id) if self.index.is_on(id, self.side) => {
                let item = &self.index.items[id];
                self.keep(id, item.scope);
                if matches!(item.kind, ItemKind::Impl | ItemKind::Trait) {
                    let members = members(item);
                    let names = members.iter().filter_map(|member| member.name(&item.source));
                    self.members.extend(names.map(str::to_owned));
                }
            }
            Extra::Item(_) | Extra::Positions => {}
            Extra::Attribute(name) => drop(self.needs.macros.insert(name.clone())),
            Extra::Crate(name) => self.keep_path(scope, scope, &[String::new(), name.clone()]),
        }
    }

    fn add(&mut self, mentions: Mentions, scope: ScopeId, home: ScopeId) {
        self.put_in_force(scope);
        self.macro_inputs.extend(mentions.macro_inputs);
        self.has_member_from_input |= mentions.has_member_from_input;
        let inputs = self.has_member_from_input.then(|| std::mem::take(&mut self.macro_inputs));
        for member in mentions.members.into_iter().chain(inputs.into_iter().flatten()) {
            self.progress += usize::from(self.members.insert(member));
        }
        self.needs.attributes.extend(mentions.derives.into_iter().map(|path| (scope, path)));
        for import in &mentions.imports {
            self.keep_path(scope, home, &import.path);
        }
        for path in &mentions.paths {
            self.keep_path(scope, home, path);
            for import in &mentions.imports {
                let rest = if import.name == "*" { &path[..] } else { &path[1..] };
                if import.name == "*" || import.name == path[0] {
                    self.keep_path(scope, home, &[&import.path, rest].concat());
                }
            }
        }
    }

    fn keep_path(&mut self, scope: ScopeId, home: ScopeId, path: &[String]) {
        self.keep_resolved(self.resolver.resolve(scope, home, path), scope);
    }

    fn keep_resolved(&mut self, Resolution { targets, through }: Resolution, user: ScopeId) {
        for id in through {
            self.keep(id, user);
        }
        for target in targets {
            match target {
                Target::Module(module) => self.keep_scope(module),
                Target::Item(id) => self.keep(id, user),
                Target::External(path) if self.is_built_in(&path[0]) => {}
                Target::External(path) if self.is_for_host_alone(&path) => {
                    self.needs.marker_crates.insert(path[0].clone());
                }
                Target::External(path) => {
                    self.progress += usize::from(self.needs.crates.insert(path[0].clone()))
                }
            }
        }
    }

    fn keep_scope(&mut self, scope: ScopeId) {
        if self.needs.scopes.insert(scope) {
            self.progress += 1;
            if let Some(opener) = self.index.scopes[scope].opener {
                self.needs.items.insert(opener, Vec::new());
                self.keep_scope(self.index.items[opener].scope);
            }
        }
    }

    fn keep(&mut self, id: ItemId, user: ScopeId) {
        let item = &self.index.items[id];
        let scope = if matches!(item.kind, ItemKind::MacroRules) { user } else { item.scope };
        if !self.read.insert((id, scope)) {
            return;
        }
        self.progress += 1;
        self.keep_scope(item.scope);
        self.needs.items.insert(id, Vec::new());
        let (source, tokens) = (&item.source, item.syntax.tokens.clone());
        match &item.kind {
            ItemKind::Scope(inner) => self.keep_scope(*inner),
            ItemKind::Import(import) | ItemKind::ExternCrate(import) => {
                let found = self.resolver.resolve(scope, scope, &import.path);
                self.note_marker(id, &found.targets);
                // What a module re-exports from elsewhere cannot be listed, so must be there.
                self.put_in_force(scope);
                self.keep_resolved(found, scope);
            }
            ItemKind::Trait | ItemKind::Impl => {
                self.note_marker(id, &self.trait_of(item).unwrap_or_default());
                let header = tokens.start..item.syntax.body.unwrap_or(tokens.end);
                self.needs
                    .items
                    .insert(id, members(item).into_iter().map(|member| member.tokens).collect());
                self.add(mentions(source, header), scope, scope);
            }
            ItemKind::Plain => self.add(mentions(source, tokens), scope, scope),
            ItemKind::MacroRules | ItemKind::Opaque | ItemKind::Template => {
                let mut found = mentions(source, tokens.clone());
                found
                    .members
                    .extend(tokens.filter_map(|token| Some(source.name(token)?.to_owned())));
                self.add(found, scope, item.scope);
            }
        }
    }

    /// Keeps every call of a macro that the user named.
    fn keep_calls_of(&mut self, path: &[String]) {
        for &id in &self.index.crates[0].impls {
            let call = &self.index.items[id];
            if call.syntax.is_macro_call
                && call.syntax.name(&call.source) == path.last().map(String::as_str)
            {
                self.keep(id, call.scope);
            }
        }
    }

    fn keep_impls(&mut self) {
        let index = self.index;
        for &id in index.crates.iter().flat_map(|krate| &krate.impls) {
            let item = &index.items[id];
            if !self.needs.items.contains_key(&id)
                && self.is_about_kept_items(item)
                && index.is_on(id, self.side)
            {
                self.keep(id, item.scope);
            }
        }
        let mut partial: Vec<_> = self
            .needs
            .items
            .iter()
            .filter(|entry| !entry.1.is_empty())
            .map(|entry| *entry.0)
            .collect();
        // A trait that is imported, and has a method that is called, may be named nowhere else.
        partial.extend(self.imported_traits());
        for id in partial {
            self.keep(id, index.items[id].scope);
            self.keep_members(id);
        }
    }

    fn imported_traits(&self) -> Vec<ItemId> {
        let is_called = |&id: &ItemId| {
            let item = &self.index.items[id];
            matches!(item.kind, ItemKind::Trait)
                && item.sides.has(self.side)
                && self.has_used_member(item)
        };
        let visible =
            self.needs.in_force.iter().flat_map(|&scope| &self.index.scopes[scope].items).flat_map(
                |&id| {
                    let imported = self.resolver.follow_import(id, &mut BTreeSet::new());
                    imported
                        .into_iter()
                        .filter_map(
                            |target| if let Target::Item(id) = target { Some(id) } else { None },
                        )
                        .chain([id])
                },
            );
        visible.filter(is_called).collect()
    }

    fn has_used_member(&self, item: &Item) -> bool {
        members(item)
            .iter()
            .any(|member| member.name(&item.source).is_some_and(|name| self.members.contains(name)))
    }

    /// An impl of another crate's trait is needed whole. Elsewhere, a member has to be named.
    fn keep_members(&mut self, id: ItemId) {
        let item = &self.index.items[id];
        let is_whole = self.trait_of(item).is_some_and(|targets| {
            !targets.iter().any(|target| matches!(target, Target::Item(id) if matches!(self.index.items[*id].kind, ItemKind::Trait)))
        });
        for member in members(item) {
            let is_optional = !is_whole && matches!(member.keyword(&item.source), "fn" | "const");
            let is_used = member.name(&item.source).is_some_and(|name| self.members.contains(name));
            if (is_used || !is_optional)
                && let Some(left_out) = self.needs.items.get_mut(&id)
                && let Some(position) = left_out.iter().position(|tokens| *tokens == member.tokens)
            {
                left_out.remove(position);
                self.progress += 1;
                self.add(mentions(&item.source, member.tokens), item.scope, item.scope);
            }
        }
    }

    /// What the trait's path leads to, if the item is an impl of a trait.
    fn trait_of(&self, item: &Item) -> Option<Vec<Target>> {
        let (source, syntax) = (&item.source, &item.syntax);
        let (mut angles, mut first) = (0, None);
        for token in source
            .outer(syntax.keyword + 1..syntax.body.filter(|_| matches!(item.kind, ItemKind::Impl))?)
        {
            match source.at(token) {
                "<" => angles += 1,
                ">" => angles -= 1,
                "where" => break,
                "for" if angles == 0 => {
                    return Some(
                        self.resolver
                            .resolve(item.scope, item.scope, &path_at(source, first?).0)
                            .targets,
                    );
                }
                _ if angles == 0 && source.name(token).is_some() => first = first.or(Some(token)),
                _ => {}
            }
        }
        None
    }

    fn is_about_kept_items(&self, item: &Item) -> bool {
        let types_in = |source: &Source, tokens| -> Vec<Vec<ItemId>> {
            let Mentions { paths, imports, .. } = mentions(source, tokens);
            let paths = paths.into_iter().chain(imports.into_iter().map(|import| import.path));
            let types = paths.map(|path| {
                self.types_among(self.resolver.resolve(item.scope, item.scope, &path).targets)
            });
            types.filter(|types| !types.is_empty()).collect()
        };
        let is_kept = |types: &Vec<ItemId>| types.iter().any(|&id| self.is_kept_or_alias(id));
        if matches!(item.kind, ItemKind::Opaque) {
            let texts: Vec<_> = self.index.macros_behind(item).into_iter().chain([item]).collect();
            let has_impl = texts.iter().any(|text| {
                text.syntax.tokens.clone().any(|token| text.source.at(token) == "impl")
            });
            return has_impl
                && texts.iter().any(|text| {
                    types_in(&text.source, text.syntax.tokens.clone()).iter().any(is_kept)
                });
        }
        let types = types_in(&item.source, subject(item));
        let is_from_unused_crate =
            self.trait_of(item).into_iter().flatten().any(|target| match target {
                Target::External(path) if self.is_for_host_alone(&path) => false,
                Target::External(path) if is_marker(&path) && self.is_built_in(&path[0]) => true,
                Target::External(path) => !self.is_available(&path) && !self.has_used_member(item),
                _ => false,
            });
        !types.is_empty() && types.iter().all(is_kept) && !is_from_unused_crate
    }

    fn types_among(&self, targets: Vec<Target>) -> Vec<ItemId> {
        let items = targets
            .into_iter()
            .filter_map(|target| if let Target::Item(id) = target { Some(id) } else { None });
        let keyword =
            |id: ItemId| self.index.items[id].syntax.keyword(&self.index.items[id].source);
        items
            .filter(|&id| {
                matches!(keyword(id), "struct" | "enum" | "union" | "trait" | "type" | "!")
            })
            .collect()
    }

    /// An impl may name a kept type by an alias that nothing else uses.
    fn is_kept_or_alias(&self, id: ItemId) -> bool {
        let item = &self.index.items[id];
        let aliases_kept_types = || {
            let paths = mentions(&item.source, item.syntax.tokens.clone()).paths.into_iter();
            let mut types = paths.flat_map(|path| {
                self.types_among(self.resolver.resolve(item.scope, item.scope, &path).targets)
            });
            types.all(|id| self.needs.items.contains_key(&id))
        };
        self.needs.items.contains_key(&id)
            || (item.syntax.keyword(&item.source) == "type" && aliases_kept_types())
    }

    fn put_in_force(&mut self, scope: ScopeId) {
        for scope in self.resolver.lexical_scopes(scope) {
            self.progress += usize::from(self.needs.in_force.insert(scope));
        }
    }

    /// Keeps the imports that code may use without naming them: globs and traits.
    fn keep_imports(&mut self) {
        let index = self.index;
        let scopes =
            self.needs.in_force.iter().copied().chain(index.crates.iter().map(|krate| krate.root));
        for id in scopes.flat_map(|scope| index.scopes[scope].items.clone()).collect::<Vec<_>>() {
            let item = &index.items[id];
            let (ItemKind::Import(import) | ItemKind::ExternCrate(import)) = &item.kind else {
                continue;
            };
            let is_crate = matches!(item.kind, ItemKind::ExternCrate(_));
            let is_glob = import.name == "*" || is_crate;
            let applies = is_crate || self.needs.in_force.contains(&item.scope);
            let is_there = item.sides.has(self.side) || self.side == Side::Device;
            if !applies || !is_there || self.needs.items.contains_key(&id) {
                continue;
            }
            for target in self.resolver.follow_import(id, &mut BTreeSet::new()) {
                match target {
                    Target::Module(module) if is_glob => self.put_in_force(module),
                    Target::Item(id)
                        if matches!(index.items[id].kind, ItemKind::Trait)
                            && self.needs.items.contains_key(&id) => {}
                    Target::External(path)
                        if !self.is_built_in(&path[0]) && !self.is_available(&path) =>
                    {
                        self.needs.imported_crates.insert(path[0].clone());
                        continue;
                    }
                    Target::External(path)
                        if self.is_available(&path)
                            && (is_glob || self.may_have_methods(&path))
                            && item.sides.has(self.side) => {}
                    _ => continue,
                }
                self.keep(id, item.scope);
            }
        }
    }

    /// Keeps the derives and attributes that come from a needed crate, or are asked for.
    fn keep_derives(&mut self) {
        for (scope, path) in self.needs.attributes.clone() {
            let (found, Some(name)) = (self.resolver.resolve(scope, scope, &path), path.last())
            else {
                continue;
            };
            let is_from = |is_wanted: &dyn Fn(&Path) -> bool| {
                found
                    .targets
                    .iter()
                    .any(|to| matches!(to, Target::External(path) if is_wanted(path)))
            };
            if self.needs.macros.contains(name)
                || is_from(&|path| self.needs.crates.contains(&path[0]))
            {
                self.needs.macros.insert(name.clone());
            } else if is_from(&|path| self.is_for_host_alone(path) && !self.is_built_in(&path[0])) {
                self.needs.marker_macros.insert(name.clone());
            } else {
                continue;
            }
            self.keep_resolved(found, scope);
        }
    }

    fn is_for_host_alone(&self, path: &[String]) -> bool {
        self.side == Side::Host
            && is_marker(path)
            && (path[0] == "bytemuck" || self.is_built_in(&path[0]))
    }

    fn note_marker(&mut self, id: ItemId, targets: &[Target]) {
        if matches!(targets, [Target::External(path), ..] if self.is_for_host_alone(path)) {
            self.needs.markers.insert(id);
        }
    }

    fn is_built_in(&self, krate: &str) -> bool {
        matches!(krate, "std" | "core" | "alloc") || krate == self.index.crates[0].cfg.host.runtime
    }

    fn is_available(&self, path: &[String]) -> bool {
        let is_host_module =
            path[0] == "std" && path.get(1).is_some_and(|module| HOST_MODULES.contains(&&**module));
        self.needs.crates.contains(&path[0]) || (self.is_built_in(&path[0]) && !is_host_module)
    }

    fn may_have_methods(&self, path: &[String]) -> bool {
        let module = path.get(1).map_or("", String::as_str);
        !self.is_built_in(&path[0]) || TRAIT_MODULES.contains(&module) || module == "atomic"
    }
}

fn is_marker(path: &[String]) -> bool {
    path.last().is_some_and(|name| MARKERS.contains(&&**name))
}

/// An impl's trait and type. Code can use an impl without ever naming the traits in its bounds.
fn subject(Item { source, syntax, .. }: &Item) -> Range<usize> {
    let (mut start, body) = (syntax.keyword + 1, syntax.body.unwrap_or(0));
    if source.at(start) == "<" {
        let mut angles = 0;
        let last = source.outer(start..body).find(|&token| {
            angles += i32::from(source.at(token) == "<") - i32::from(source.at(token) == ">");
            angles == 0
        });
        start = last.map_or(start, |last| last + 1);
    }
    start..source.outer(start..body).find(|&token| source.at(token) == "where").unwrap_or(body)
}

fn members(item: &Item) -> Vec<ItemSyntax> {
    item.syntax
        .body
        .map_or_else(Vec::new, |body| syntax::items(&item.source, item.source.inside(body)))
}
