//! Follows a path through modules and imports. It ignores namespaces and privacy, so a name may
//! lead to more than rustc will choose. It may also lead to less: it sees only the items that are written
//! out, and not those that a derive or another procedural macro adds.

use super::cfg::Side;
use super::globs::Reachable;
use super::index::{Index, ItemId, ItemKind, ScopeId, Target};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

/// A scope with no more globs than this asks the modules that they name, whose answers others share.
const FEW_GLOBS: usize = 4;

/// What a path leads to, and what it passes through.
#[derive(Default)]
pub(super) struct Resolution {
    pub targets: Vec<Target>,
    pub through: BTreeSet<ItemId>,
}

pub(super) struct Resolver<'a> {
    index: &'a Index,
    side: Side,
    /// Where imports lead. One that is being followed leads nowhere, which ends circles.
    imports: RefCell<HashMap<ItemId, Resolution>>,
    /// How many of them are globs that are being followed.
    open_globs: Cell<usize>,
    /// What the globs of a scope lead to, directly or not.
    reachable: RefCell<HashMap<ScopeId, Rc<Reachable>>>,
    /// The scopes that have each name.
    owners: OnceCell<HashMap<&'a str, Vec<ScopeId>>>,
}

/// What a name may stand for, where it is in a path.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    /// Something that has members. A module of that name hides any that a glob brings.
    Parent,
    Anything,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(index: &'a Index, side: Side) -> Self {
        let (imports, open_globs, reachable, owners) = Default::default();
        Self { index, side, imports, open_globs, reachable, owners }
    }

    /// Resolves `path` as written in `scope`. `home` is where `$crate` leads from.
    pub(super) fn resolve(&self, scope: ScopeId, home: ScopeId, path: &[String]) -> Resolution {
        self.resolve_as(scope, home, path, Wanted::Anything)
    }

    fn resolve_as(
        &self,
        scope: ScopeId,
        home: ScopeId,
        path: &[String],
        last: Wanted,
    ) -> Resolution {
        let mut through = BTreeSet::new();
        let targets = self.follow(scope, home, path, last, &mut through);
        Resolution { targets, through }
    }

    fn follow(
        &self,
        scope: ScopeId,
        home: ScopeId,
        path: &[String],
        last: Wanted,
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
                name => {
                    let wanted = if rest.is_empty() { last } else { Wanted::Parent };
                    (self.in_lexical_scope(scope, name, wanted, through), rest)
                }
            },
        };
        self.continue_from(start, rest, last, through)
    }

    /// Follows the rest of a path. Past a type or trait, it names members, so stays there.
    fn continue_from(
        &self,
        mut targets: Vec<Target>,
        rest: &[String],
        last: Wanted,
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        for (at, name) in rest.iter().enumerate() {
            let wanted = if at + 1 == rest.len() { last } else { Wanted::Parent };
            let step = |target| match target {
                Target::Module(module) if name == "super" => self.index.scopes[module]
                    .parent
                    .map(|parent| Target::Module(self.module_of(parent)))
                    .into_iter()
                    .collect(),
                Target::Module(module) => self.in_scope(module, name, wanted, through),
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
        wanted: Wanted,
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        let mut targets = Vec::new();
        for scope in self.lexical_scopes(scope) {
            targets.extend(self.in_scope(scope, name, wanted, through));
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
        let own = self.index.krate(scope).cfg.host.library_name(name);
        let library =
            self.index.crates[1..].iter().find(|library| Some(&library.name) == own.as_ref());
        library.map_or_else(
            || Target::External(vec![name.clone()]),
            |library| Target::Module(library.root),
        )
    }

    fn in_scope(
        &self,
        scope: ScopeId,
        name: &str,
        wanted: Wanted,
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        let (names, macros) = (&self.index.scopes[scope].names, &self.index.krate(scope).macros);
        let mut targets = self.named(scope, names.get(name), through);
        targets.extend(self.named(scope, macros.get(name), through));
        if wanted == Wanted::Parent && targets.iter().any(|own| matches!(own, Target::Module(_))) {
            return targets;
        }
        let globs = names.get("*").map_or(&[][..], Vec::as_slice);
        if globs.len() > FEW_GLOBS {
            targets.extend(self.behind_globs(scope, scope, name, through));
            return targets;
        }
        for &glob in globs {
            let (mut behind, before) = (BTreeSet::from([glob]), targets.len());
            for from in self.follow_import(glob, &mut behind) {
                match from {
                    Target::Module(module) => {
                        targets.extend(self.behind_globs(scope, module, name, &mut behind))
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

    /// What `name` stands for in `start` and in all that its globs lead to, but for `asking` itself.
    fn behind_globs(
        &self,
        asking: ScopeId,
        start: ScopeId,
        name: &str,
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        let (index, reachable, mut targets) = (self.index, self.reachable_from(start), Vec::new());
        let owners = self.owners().get(name).into_iter().flatten().copied();
        let items = owners
            .filter(|&owner| owner != asking && reachable.contains(owner))
            .map(|owner| (owner, index.scopes[owner].names.get(name)));
        let macros =
            reachable.crates.iter().map(|&owner| (owner, index.krate(owner).macros.get(name)));
        let foreign =
            macros.filter(|&(owner, _)| index.scopes[owner].krate != index.scopes[asking].krate);
        let mut ways = Vec::new();
        for (owner, items) in items.chain(foreign) {
            let found = self.named(owner, items, through);
            ways.extend(reachable.way_to(owner).filter(|_| !found.is_empty()));
            targets.extend(found);
        }
        for &(glob, id) in reachable.enums.iter().filter(|&&(_, id)| self.has_variant(id, name)) {
            ways.extend(reachable.way_to(index.items[glob].scope).chain([glob]));
            targets.push(Target::Item(id));
        }
        for glob in ways {
            through.insert(glob);
            self.follow_import(glob, through);
        }
        targets
    }

    /// What some of a scope's own items stand for.
    fn named(
        &self,
        scope: ScopeId,
        items: Option<&'a Vec<ItemId>>,
        through: &mut BTreeSet<ItemId>,
    ) -> Vec<Target> {
        let mut targets = Vec::new();
        for id in self.preferred(items) {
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
        targets
    }

    fn reachable_from(&self, start: ScopeId) -> Rc<Reachable> {
        if let Some(known) = self.reachable.borrow().get(&start) {
            return known.clone();
        }
        let follow = |glob| self.follow_import(glob, &mut BTreeSet::new());
        let found = Rc::new(Reachable::from(self.index, start, follow));
        // A glob that is being followed leads nowhere yet.
        if self.open_globs.get() == 0 {
            self.reachable.borrow_mut().insert(start, found.clone());
        }
        found
    }

    fn owners(&self) -> &HashMap<&'a str, Vec<ScopeId>> {
        self.owners.get_or_init(|| {
            let mut owners = HashMap::<_, Vec<_>>::new();
            for (id, scope) in self.index.scopes.iter().enumerate() {
                scope.names.keys().for_each(|name| owners.entry(&**name).or_default().push(id));
            }
            owners
        })
    }

    /// Those of the items that are there on this side. If the GPU has none, it takes the host's.
    fn preferred(&self, items: Option<&'a Vec<ItemId>>) -> impl Iterator<Item = ItemId> {
        let items = items.into_iter().flatten().copied();
        let is_own = |id: ItemId| self.index.items[id].sides.has(self.side);
        let borrows = self.side == Side::Device && !items.clone().any(is_own);
        items.filter(move |&id| borrows || is_own(id))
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
        let (open, is_glob) = (self.open_globs.get(), import.name == "*");
        self.open_globs.set(open + usize::from(is_glob));
        let wanted = if is_glob { Wanted::Parent } else { Wanted::Anything };
        let found = self.resolve_as(item.scope, item.scope, &import.path, wanted);
        self.open_globs.set(open);
        through.extend(&found.through);
        let targets = found.targets.clone();
        if targets.is_empty() && !is_glob {
            // It may have been cut short by a circle, and lead somewhere from another start.
            self.imports.borrow_mut().remove(&id);
        } else {
            self.imports.borrow_mut().insert(id, found);
        }
        targets
    }
}

#[cfg(test)]
mod tests {
    use super::super::cfg::Cfg;
    use super::super::source::Source;
    use super::*;

    fn index(text: &str) -> Index {
        let (mut index, cfg) = (Index::default(), Cfg { host: Default::default() });
        index.add_crate("", cfg, Source::of_file("".as_ref(), "", 0, text.into()));
        index
    }

    /// The text of each item that a path leads to from the crate's root.
    fn found(resolver: &Resolver, path: &str) -> BTreeSet<String> {
        let (index, path) = (resolver.index, Vec::from_iter(path.split("::").map(String::from)));
        let root = index.crates[0].root;
        let text = |target| match target {
            Target::Item(id) => Some(
                index.items[id].source.flat(index.items[id].syntax.tokens.clone()).replace(' ', ""),
            ),
            _ => None,
        };
        resolver.resolve(root, root, &path).targets.into_iter().filter_map(text).collect()
    }

    #[test]
    fn a_module_does_not_hide_a_function_of_its_name_that_a_glob_brings() {
        let index = index("mod blur { pub fn blur() {} } pub use blur::*;");
        let resolver = Resolver::new(&index, Side::Device);
        for path in ["blur", "blur::blur"] {
            assert_eq!(found(&resolver, path), ["pubfnblur(){}".into()].into());
        }
    }

    #[test]
    fn a_variant_is_found_behind_two_globs() {
        let index =
            index("enum E { A } mod m { pub use crate::E::*; } mod n { pub use crate::m::*; }");
        let resolver = Resolver::new(&index, Side::Device);
        assert_eq!(found(&resolver, "n::A"), ["enumE{A}".into()].into());
        assert!(found(&resolver, "n::B").is_empty());
    }

    #[test]
    fn a_name_is_found_just_where_globs_lead_however_they_circle() {
        const MODULES: usize = 9;
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let density = random.usize(1..7);
            let mut leads =
                [[false; MODULES]; MODULES].map(|row| row.map(|_| random.usize(..10) < density));
            let module = |(from, row): (usize, &[bool; MODULES])| {
                let globs = (0..MODULES)
                    .filter(|&to| row[to])
                    .map(|to| format!("pub use crate::m{to}::*;"));
                format!("mod m{from} {{ pub struct S{from}; {} }}", String::from_iter(globs))
            };
            let index = index(&String::from_iter(leads.iter().enumerate().map(module)));
            let pairs = || (0..MODULES).flat_map(|from| (0..MODULES).map(move |to| (from, to)));
            for by in 0..MODULES {
                pairs().for_each(|(from, to)| leads[from][to] |= leads[from][by] && leads[by][to]);
            }
            let resolver = Resolver::new(&index, Side::Device);
            for (from, to) in pairs() {
                let count = found(&resolver, &format!("m{from}::S{to}")).len();
                assert_eq!(count, usize::from(from == to || leads[from][to]));
            }
        }
    }
}
