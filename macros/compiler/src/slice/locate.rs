//! Finds the scope that a kernel stands in, from where its tokens were written.

use super::cfg::Sides;
use super::index::{Index, Item, ItemId, ItemKind, ScopeId, Surroundings};
use super::source::Source;
use super::syntax::{self, ItemSyntax};
use std::ops::Range;
use std::rc::Rc;

/// Stands for the name of a module that a macro declares.
const UNNAMED_MODULE: &str = "module_from_macro";

/// A token of one of the index's files.
pub(super) type Anchor = (Rc<Source>, usize);

/// Where a kernel stands. A `macro_rules!` is in force only after its definition, so the place
/// within the scope matters too.
#[derive(Clone)]
pub(super) struct Placement {
    pub scope: ScopeId,
    /// Its attribute, then the call of the macro that declares it, which may be the same.
    pub anchors: Option<[Anchor; 2]>,
    /// If the kernel is to be put where its attribute is, and the macro left to expand: the call.
    pub in_call: Option<ItemId>,
}

impl Placement {
    /// The same place, reached by expanding the outermost macro call around it.
    pub(super) fn through_macro(&self, index: &Index) -> Option<Self> {
        let [(source, attribute), call] = self.anchors.as_ref()?;
        let is_call = |&&id: &&ItemId| {
            let Item { source, syntax, kind, .. } = &index.items[id];
            matches!(kind, ItemKind::Opaque)
                && syntax.is_macro_call
                && Rc::ptr_eq(source, &call.0)
                && syntax.tokens.contains(&call.1)
        };
        let items = index.outwards(self.scope).flat_map(|scope| &index.scopes[scope].items);
        let id = *items.filter(is_call).last().filter(|_| source.at(*attribute) == "#")?;
        Some(Self { scope: index.items[id].scope, in_call: Some(id), ..self.clone() })
    }

    /// The kernel's place among the items of a scope that it is within: the first that follows it.
    pub(super) fn next_item(&self, index: &Index, scope: ScopeId) -> Option<ItemId> {
        let [attribute, call] = self.anchors.as_ref()?;
        let opener = index.scopes[scope].opener.map(|opener| &index.items[opener]);
        let holds_attribute = opener.is_some_and(|Item { source, syntax, .. }| {
            Rc::ptr_eq(source, &attribute.0)
                && syntax.tokens.is_empty()
                && source.inside(syntax.keyword).contains(&attribute.1)
        });
        let (source, token) = if holds_attribute { attribute } else { call };
        index.scopes[scope].items.iter().copied().find(|&id| {
            let Item { source: own, syntax, .. } = &index.items[id];
            Rc::ptr_eq(own, source) && !syntax.tokens.is_empty() && syntax.tokens.start > *token
        })
    }
}

/// The scopes that the attribute at `attribute` may have been expanded in. `tokens` are some of
/// the kernel's own, which tell one call of a macro from another.
pub(super) fn scopes(index: &mut Index, attribute: &Anchor, tokens: &[Anchor]) -> Vec<Placement> {
    let placement = |scope, call: &Anchor| Placement {
        scope,
        anchors: Some([attribute.clone(), call.clone()]),
        in_call: None,
    };
    let Some(definition) = macro_around(attribute) else {
        return Vec::from_iter(scope_of(index, attribute).map(|scope| placement(scope, attribute)));
    };
    let from_call = tokens.iter().find(|token| macro_around(token).is_none());
    let calls = from_call
        .map_or_else(|| calls_of(index, attribute, &definition, 0), |token| vec![token.clone()]);
    let scopes =
        Vec::from_iter(calls.iter().rev().filter_map(|call| Some((scope_of(index, call)?, call))));
    let (source, token) = attribute;
    let rules = definition.body.map_or(0..0, |body| source.inside(body));
    let rule = source.outer(rules).find(|&group| source.inside(group).contains(token));
    scopes
        .into_iter()
        .map(|(scope, call)| {
            let rule = rule.map_or(0..0, |rule| source.inside(rule));
            placement(descend(index, scope, attribute, rule), call)
        })
        .collect()
}

fn scope_of(index: &mut Index, anchor: &Anchor) -> Option<ScopeId> {
    let (source, token) = anchor;
    let around = index
        .extents
        .iter()
        .filter(|extent| Rc::ptr_eq(&extent.0, source) && extent.1.contains(token));
    let (_, range, scope) = around.min_by_key(|extent| extent.1.len())?.clone();
    Some(descend(index, scope, anchor, range))
}

/// Opens each block and module between `range` and the token. The index leaves those inside
/// functions and macros closed.
fn descend(
    index: &mut Index,
    mut scope: ScopeId,
    (source, token): &Anchor,
    mut range: Range<usize>,
) -> ScopeId {
    loop {
        let mut header = Vec::new();
        let mut outer = source.outer(range);
        let group = loop {
            match outer.next() {
                Some(group) if source.inside(group).contains(token) => break group,
                Some(passed) if passed >= *token => return scope,
                Some(end) if matches!(source.at(end), ";" | "{") => header.clear(),
                Some(word) => header.push(source.at(word)),
                None => return scope,
            }
        };
        let has = |keyword| header.contains(&keyword);
        let holds_members = (has("impl") || has("trait")) && !has("fn");
        if source.at(group) == "{" && header.last() != Some(&"!") && !holds_members {
            scope = open(
                index,
                scope,
                source,
                group,
                has("mod").then(|| source.name(group - 1)).flatten(),
            );
        }
        range = source.inside(group);
    }
}

fn open(
    index: &mut Index,
    parent: ScopeId,
    source: &Rc<Source>,
    group: usize,
    name: Option<&str>,
) -> ScopeId {
    for item in index.scopes[parent].items.iter().map(|&id| &index.items[id]) {
        if let ItemKind::Scope(scope) = item.kind
            && Rc::ptr_eq(&item.source, source)
            && item.syntax.body == Some(group)
        {
            return scope;
        }
    }
    let syntax = ItemSyntax {
        tokens: group..group,
        head: group,
        keyword: group,
        is_macro_call: false,
        body: Some(group),
    };
    let opener = Item {
        scope: parent,
        source: source.clone(),
        syntax,
        kind: ItemKind::Plain,
        sides: Sides::BOTH,
        unasked: None,
    };
    let scope = index.open_scope(opener, name.map(|_| UNNAMED_MODULE));
    let extents = index.extents.len();
    index.add_items(&Surroundings::new(scope, &source.path), source, source.inside(group));
    // A macro's blocks are opened once for each scope that calls it, so they place nothing.
    index.extents.truncate(extents);
    scope
}

/// The `macro_rules!` whose definition holds the token.
fn macro_around((source, token): &Anchor) -> Option<ItemSyntax> {
    let mut keywords =
        source.text.match_indices("macro_rules").map(|(at, _)| source.token_at_byte(at));
    let keyword = keywords.find(|&keyword| {
        source.at(keyword) == "macro_rules" && source.inside(keyword + 3).contains(token)
    })?;
    syntax::item(source, keyword..source.tokens.len())
}

/// Where the macro around `anchor` is called, directly or through other macros.
fn calls_of(index: &Index, anchor: &Anchor, definition: &ItemSyntax, depth: usize) -> Vec<Anchor> {
    let name = definition.name(&anchor.0);
    let mut calls = Vec::new();
    for source in index.files() {
        for token in
            source.all().filter(|&token| source.at(token + 1) == "!" && source.name(token) == name)
        {
            let call = (source.clone(), token);
            match macro_around(&call) {
                None => calls.push(call),
                Some(outer) if depth < 4 && outer.name(source) != name => {
                    calls.extend(calls_of(index, &call, &outer, depth + 1))
                }
                Some(_) => {}
            }
        }
    }
    calls
}

/// Each scope with an item whose path from `root` is `path`. Past its modules, it leads through functions.
pub(super) fn definition(index: &mut Index, root: ScopeId, path: &[String]) -> Vec<Placement> {
    let Some((name, mut way)) = path.split_last() else { return Vec::new() };
    let mut scope = root;
    while let Some((first, rest)) = way.split_first()
        && let Some(inner) =
            index.scopes[scope].names.get(first).into_iter().flatten().find_map(|&id| {
                match index.items[id].kind {
                    ItemKind::Scope(inner) if index.items[id].sides.host => Some(inner),
                    _ => None,
                }
            })
    {
        (scope, way) = (inner, rest);
    }
    let Some(function) = way.iter().rfind(|word| !word.starts_with('{')) else {
        return vec![Placement { scope, anchors: None, in_call: None }];
    };
    // The module's own text comes before that of the modules within it.
    let within = index.extents.iter().filter(|it| index.outwards(it.2).any(|outer| outer == scope));
    let mut extents = Vec::from_iter(within);
    extents.sort_by_key(|extent| extent.2 != scope);
    let mut anchors = Vec::new();
    for (source, range, _) in extents {
        let defines = |token: usize, name: &str| {
            syntax::DEFINERS.contains(&source.at(token)) && source.name(token + 1) == Some(name)
        };
        let holders = range.clone().filter(|&token| defines(token, function));
        let bodies = holders.filter_map(|holder| syntax::header_end(source, holder..range.end));
        let found =
            bodies.flat_map(|body| source.inside(body)).filter(|&token| defines(token, name));
        anchors.extend(found.map(|token| (source.clone(), token)));
    }
    anchors.iter().flat_map(|anchor| scopes(index, anchor, &[])).collect()
}
