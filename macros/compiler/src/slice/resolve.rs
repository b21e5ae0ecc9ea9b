//! Follows a path through modules and imports. It ignores namespaces and privacy, so a name may
//! lead to more than rustc will choose. It may also lead to less: it sees only the items that are written
//! out, and not those that a derive or another procedural macro adds.

use super::index::{Index, ItemId, ItemKind, ScopeId};
use super::syntax::Path;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Module(ScopeId),
    Item(ItemId),
    /// A path in another crate, starting with that crate's name.
    External(Path),
}

/// What a path leads to, and what it passes through.
#[derive(Default)]
pub(super) struct Resolution {
    pub targets: Vec<Target>,
    pub through: BTreeSet<ItemId>,
}

pub(super) struct Resolver<'a> {
    index: &'a Index,
    /// Where imports lead. One that is being followed leads nowhere, which ends circles.
    imports: RefCell<HashMap<ItemId, Resolution>>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(index: &'a Index) -> Self {
        Self { index, imports: RefCell::default() }
    }

    /// Resolves `path` as written in `scope`. `home` is where `$crate` leads from.
    pub(super) fn resolve(&self, scope: ScopeId, home: ScopeId, path: &[String]) -> Resolution {
        let mut through = BTreeSet::new();
        let targets = self.follow(scope, home, path, &mut through);
        Resolution { targets, through }
    }

    fn follow(
        &self,
        scope: ScopeId,
        home: ScopeId,
        path: &[String],
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        let (start, rest) = match path {
            [] => return Vec::new(),
            [empty, name, rest @ ..] if empty.is_empty() => {
                (self.other_crate(scope, name, through), rest)
            }
            [first, rest @ ..] => match &**first {
                "crate" => (vec![Target::Module(self.index.krate(scope).root)], rest),
                "$crate" => (vec![Target::Module(self.index.krate(home).root)], rest),
                "self" => (vec![Target::Module(self.module_of(scope))], rest),
                "super" => (vec![Target::Module(self.module_of(scope))], path),
                name => (self.in_lexical_scope(scope, name, through), rest),
            },
        };
        self.continue_from(start, rest, through)
    }

    /// Follows the rest of a path. Past a type or trait, it names members, so stays there.
    pub(super) fn continue_from(
        &self,
        mut targets: Vec<Target>,
        rest: &[String],
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        for name in rest {
            let step = |target| match target {
                Target::Module(module) if name == "super" => self.index.scopes[module]
                    .parent
                    .map(|parent| Target::Module(self.module_of(parent)))
                    .into_iter()
                    .collect(),
                Target::Module(module) => self.in_scope(module, name, &mut Vec::new(), through),
                Target::External(path) => {
                    vec![Target::External([path, vec![name.clone()]].concat())]
                }
                item => vec![item],
            };
            targets = targets.into_iter().flat_map(step).collect();
        }
        targets
    }

    fn module_of(&self, scope: ScopeId) -> ScopeId {
        self.lexical_scopes(scope).last().unwrap_or(scope)
    }

    /// The scope, the blocks around it, and their module.
    pub(super) fn lexical_scopes(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| {
            self.index.scopes[scope].parent.filter(|_| self.index.scopes[scope].is_block)
        })
    }

    fn in_lexical_scope(
        &self,
        scope: ScopeId,
        name: &str,
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        let mut targets = Vec::new();
        for scope in self.lexical_scopes(scope) {
            targets.extend(self.in_scope(scope, name, &mut Vec::new(), through));
        }
        if !targets.iter().any(|target| matches!(target, Target::Module(_) | Target::External(_))) {
            targets.extend(self.other_crate(scope, name, through));
        }
        targets
    }

    fn other_crate(
        &self,
        scope: ScopeId,
        name: &str,
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        let krate = self.index.krate(scope);
        for &id in self.index.scopes[krate.root].names.get(name).into_iter().flatten() {
            if let ItemKind::ExternCrate(import) = &self.index.items[id].kind {
                through.insert(id);
                return vec![self.crate_named(scope, import.path.get(1))];
            }
        }
        let is_crate = matches!(name, "std" | "core") || krate.cfg.host.externs.contains_key(name);
        Vec::from_iter(is_crate.then(|| self.crate_named(scope, Some(&name.to_owned()))))
    }

    fn crate_named(&self, scope: ScopeId, name: Option<&String>) -> Target {
        let Some(name) = name else { return Target::Module(self.index.krate(scope).root) };
        let library = self.index.crates[1..].iter().find(|library| library.name == *name);
        library.map_or_else(
            || Target::External(vec![name.clone()]),
            |library| Target::Module(library.root),
        )
    }

    fn in_scope(
        &self,
        scope: ScopeId,
        name: &str,
        searched: &mut Vec<ScopeId>,
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        if searched.contains(&scope) {
            return Vec::new();
        }
        searched.push(scope);
        let names = &self.index.scopes[scope].names;
        let macros = self.index.krate(scope).macros.get(name);
        let mut targets = Vec::new();
        for id in self.preferred(names.get(name)).chain(self.preferred(macros)) {
            through.insert(id);
            match &self.index.items[id].kind {
                ItemKind::Scope(module) => targets.push(Target::Module(*module)),
                ItemKind::Import(_) => targets.extend(self.follow_import(id, through)),
                ItemKind::ExternCrate(import) => {
                    targets.push(self.crate_named(scope, import.path.get(1)))
                }
                _ => targets.push(Target::Item(id)),
            }
        }
        for &glob in names.get("*").into_iter().flatten() {
            let mut behind = BTreeSet::from([glob]);
            let before = targets.len();
            for from in self.follow_import(glob, &mut behind) {
                match from {
                    Target::Module(module) => {
                        targets.extend(self.in_scope(module, name, searched, &mut behind))
                    }
                    Target::Item(id) if self.has_variant(id, name) => targets.push(from),
                    _ => {}
                }
            }
            if targets.len() > before {
                through.extend(behind);
            }
        }
        targets
    }

    /// Those of the items that are there on the GPU, or else all of them.
    fn preferred(&self, items: Option<&'a Vec<ItemId>>) -> impl Iterator<Item = ItemId> {
        let items = items.into_iter().flatten().copied();
        let any_on_device = items.clone().any(|id| !self.index.items[id].host_only);
        items.filter(move |&id| !(any_on_device && self.index.items[id].host_only))
    }

    fn has_variant(&self, id: ItemId, name: &str) -> bool {
        let item = &self.index.items[id];
        item.syntax.tokens.clone().any(|token| item.source.name(token) == Some(name))
    }

    pub(super) fn follow_import(&self, id: ItemId, through: &mut BTreeSet<ItemId>) -> Vec<Target> {
        let item = &self.index.items[id];
        let (ItemKind::Import(import) | ItemKind::ExternCrate(import)) = &item.kind else {
            return Vec::new();
        };
        if let Some(known) = self.imports.borrow().get(&id) {
            through.extend(&known.through);
            return known.targets.clone();
        }
        self.imports.borrow_mut().insert(id, Resolution::default());
        let found = self.resolve(item.scope, item.scope, &import.path);
        through.extend(&found.through);
        let targets = found.targets.clone();
        if targets.is_empty() && import.name != "*" {
            // It may have been cut short by a circle, and lead somewhere from another start.
            self.imports.borrow_mut().remove(&id);
        } else {
            self.imports.borrow_mut().insert(id, found);
        }
        targets
    }
}
