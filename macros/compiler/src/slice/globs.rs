//! All that a scope's globs lead to, directly or through other globs.
//!
//! It is found once. A name is then looked for in the few scopes that have it, and not behind every glob.

use super::index::{Index, ItemId, ScopeId, Target};
use std::collections::{HashMap, VecDeque};

pub(super) struct Reachable {
    /// For each scope but the first, the glob that leads to it and the scope that has that.
    steps: HashMap<ScopeId, Option<(ItemId, ScopeId)>>,
    /// The first scope of each crate.
    pub crates: Vec<ScopeId>,
    /// Each glob that names an item, with that item.
    pub enums: Vec<(ItemId, ItemId)>,
}

impl Reachable {
    /// `follow` gives what one glob names.
    pub(super) fn from(
        index: &Index,
        start: ScopeId,
        follow: impl Fn(ItemId) -> Vec<Target>,
    ) -> Self {
        let mut all =
            Self { steps: HashMap::from([(start, None)]), crates: Vec::new(), enums: Vec::new() };
        let mut pending = VecDeque::from([start]);
        while let Some(id) = pending.pop_front() {
            let scope = &index.scopes[id];
            if all.crates.iter().all(|&known| index.scopes[known].krate != scope.krate) {
                all.crates.push(id);
            }
            for &glob in scope.names.get("*").into_iter().flatten() {
                for target in follow(glob) {
                    match target {
                        Target::Module(module) if !all.contains(module) => {
                            all.steps.insert(module, Some((glob, id)));
                            pending.push_back(module);
                        }
                        Target::Item(item) => all.enums.push((glob, item)),
                        _ => {}
                    }
                }
            }
        }
        all
    }

    pub(super) fn contains(&self, scope: ScopeId) -> bool {
        self.steps.contains_key(&scope)
    }

    /// The globs that lead to a scope which it contains, the last first.
    pub(super) fn way_to(&self, scope: ScopeId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(self.steps[&scope], |(_, from)| self.steps[from])
            .map(|(glob, _)| glob)
    }
}
