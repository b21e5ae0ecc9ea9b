//! What could be added to a slice that lacks something, the likeliest first.

use super::cfg::Side;
use super::emit::is_built_in_attribute;
use super::index::{Index, Item, ItemId, ItemKind};
use super::needs::{Extra, Needs, Placed};
use crate::cache::digest;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// How far from the slice to look. Each takes in the ones before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Range {
    /// What the host reaches, and the imports, macro calls and attributes around kept code.
    Near,
    /// All that may hold an impl, or make items that the index does not know.
    Hidden,
    Everything,
}

/// `places` are where the functions are that the kernel reaches on the host.
pub(super) fn candidates(
    index: &Index,
    needs: &Needs,
    texts: &[Placed],
    range: Range,
    places: &[(PathBuf, usize)],
) -> BTreeSet<Extra> {
    let around = Vec::from_iter(texts.iter().flat_map(|text| index.outwards(text.placement.scope)));
    // A block that was opened for a kernel is also in the text of the item that holds it.
    let holds_kernel = |item: &Item| {
        let mut openers = around.iter().filter_map(|&scope| index.scopes[scope].opener);
        openers.any(|opener| {
            let Item { source, syntax, .. } = &index.items[opener];
            std::rc::Rc::ptr_eq(source, &item.source)
                && syntax.tokens.is_empty()
                && item.syntax.tokens.contains(&syntax.keyword)
        })
    };
    let is_open = |item: &Item| {
        index.outwards(item.scope).all(|scope| !index.is_late(scope) || around.contains(&scope))
            && !holds_kernel(item)
    };
    let is_wanted = |item: &Item| match item.kind {
        ItemKind::Scope(_) | ItemKind::Template => false,
        _ if range == Range::Everything || item.is_at(places) => true,
        ItemKind::ExternCrate(_) => true,
        ItemKind::Import(_) => needs.in_force.contains(&item.scope),
        ItemKind::Opaque => range == Range::Hidden || needs.scopes.contains(&item.scope),
        _ => range == Range::Hidden && may_hide_items(item),
    };
    let items = (0..index.items.len()).filter(|&id| {
        let item = &index.items[id];
        is_wanted(item) && is_open(item) && (index.is_on(id, Side::Host) || !item.sides.host)
    });
    let attributes = needs.attributes.iter().filter_map(|(_, path)| path.last());
    let attributes = attributes.filter(|name| !is_built_in_attribute(name)).cloned();
    let host = &index.crates[0].cfg.host;
    let others = host.externs.keys().filter(|name| range > Range::Near && **name != host.runtime);
    let crates = others.chain(&needs.marker_crates).cloned();
    items
        .map(Extra::Item)
        .chain(attributes.map(Extra::Attribute))
        .chain(crates.map(Extra::Crate))
        .collect()
}

fn may_hide_items(Item { source, syntax, .. }: &Item) -> bool {
    syntax.tokens.clone().any(|token| match source.at(token) {
        "impl" | "derive" => true,
        "#" => !is_built_in_attribute(source.at(token + 2)),
        _ => false,
    })
}

impl Item {
    fn is_at(&self, places: &[(PathBuf, usize)]) -> bool {
        let ends = [self.syntax.tokens.start, self.syntax.tokens.end.saturating_sub(1)];
        let [Some(first), Some(last)] = ends.map(|token| self.source.place(token)) else {
            return false;
        };
        let mut within = places.iter().filter(|(_, line)| (first.line..=last.line).contains(line));
        within.any(|(file, _)| crate::text::is_same_file(file, &first.file))
    }
}

/// What an item is remembered by from build to build. An edit of its body does not change it.
pub(super) fn lasting_name(index: &Index, id: ItemId) -> String {
    let Item { source, syntax, kind, scope, .. } = &index.items[id];
    let modules = index.outwards(*scope).map(|scope| &index.scopes[scope].name);
    let own = match (kind, syntax.body) {
        (ItemKind::Import(import), _) => import.path.join("::") + " " + &import.name,
        (ItemKind::Opaque, _) | (_, None) => source.flat(syntax.head..syntax.tokens.end),
        (_, Some(body)) => source.flat(syntax.head..body),
    };
    digest(&(&index.krate(*scope).name, Vec::from_iter(modules), own))
}
