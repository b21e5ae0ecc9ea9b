//! Which attributes and derives a slice keeps, and for which side's build.

use super::super::cfg::{Side, Sides, predicate_of};
use super::super::index::is_host_entry;
use super::super::mentions::derive_path;
use super::super::source::Source;
use super::Emitter;
use std::ops::Range;

const BUILT_IN_DERIVES: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
/// Built-in attributes that bear on what a kernel does.
const KEPT_ATTRIBUTES: [&str; 9] = [
    "cold",
    "default",
    "inline",
    "link_name",
    "macro_export",
    "macro_use",
    "non_exhaustive",
    "repr",
    "track_caller",
];
/// Those that do not, and those that would export a symbol.
const DROPPED_ATTRIBUTES: [&str; 17] = [
    "allow",
    "automatically_derived",
    "clippy",
    "deny",
    "deprecated",
    "diagnostic",
    "doc",
    "expect",
    "export_name",
    "forbid",
    "link",
    "must_use",
    "no_mangle",
    "rustfmt",
    "unsafe",
    "used",
    "warn",
];

/// Whether rustc itself knows an attribute or derive of this name.
pub(in crate::slice) fn is_built_in_attribute(name: &str) -> bool {
    let lists = [&BUILT_IN_DERIVES[..], &KEPT_ATTRIBUTES, &DROPPED_ATTRIBUTES];
    lists.iter().any(|list| list.contains(&name))
        || matches!(name, "DeviceCopy" | "cfg" | "cfg_attr" | "derive" | "path")
}

impl Emitter<'_> {
    /// What stands for the attribute whose bracket is at `bracket`.
    pub(super) fn attributes(
        &mut self,
        source: &Source,
        bracket: usize,
        is_items_own: bool,
    ) -> String {
        let written = source.inside(bracket);
        let [on_host, on_device] = [Side::Host, Side::Device]
            .map(|side| self.cfg.expand(side, source, vec![written.clone()]));
        let mut text = String::new();
        for attribute in on_host.iter().chain(on_device.iter().filter(|it| !on_host.contains(it))) {
            let sides =
                Sides { host: on_host.contains(attribute), device: on_device.contains(attribute) };
            if is_items_own && source.at(attribute.start) == "cfg" {
                continue;
            }
            for (own, kept) in self.attribute(source, attribute.clone()) {
                text += &match sides.and(own) {
                    Sides::BOTH => format!("#[{kept}]"),
                    sides => format!("#[cfg_attr({}, {kept})]", sides.predicate()),
                };
                if let Some(predicate) = predicate_of(source, &written) {
                    self.notice(source, predicate);
                }
            }
        }
        text
    }

    /// What is kept of one attribute, and for which builds.
    fn attribute(&mut self, source: &Source, attribute: Range<usize>) -> Vec<(Sides, String)> {
        let (name, input) = (source.at(attribute.start), source.inside(attribute.start + 1));
        let is_needed = derive_path(source, attribute.clone())
            .last()
            .is_some_and(|name| self.needs.macros.contains(name));
        let kept = match name {
            _ if is_host_entry(source, attribute.clone()) => Some("cfg(false)".into()),
            _ if source.has_metavariable(attribute.clone()) => Some(source.flat(attribute)),
            "cfg" => Some(format!("cfg({})", self.predicate(source, input))),
            "derive" => return self.derives(source, input),
            _ if DROPPED_ATTRIBUTES.contains(&name) => None,
            _ => (KEPT_ATTRIBUTES.contains(&name) || is_needed || !self.dropped_derive)
                .then(|| source.flat(attribute)),
        };
        Vec::from_iter(kept.map(|kept| (Sides::BOTH, kept)))
    }

    fn derives(&mut self, source: &Source, input: Range<usize>) -> Vec<(Sides, String)> {
        let (mut on_both, mut on_host) = (Vec::new(), Vec::new());
        for derive in source.split(input) {
            match source.at(derive.end - 1) {
                "DeviceCopy" => on_both.push("::__warpfit_macros::DeviceCopy".into()),
                name if BUILT_IN_DERIVES.contains(&name) || self.needs.macros.contains(name) => {
                    on_both.push(source.flat(derive))
                }
                name if self.needs.marker_macros.contains(name) => {
                    on_host.push(source.flat(derive))
                }
                _ => self.dropped_derive = true,
            }
        }
        self.noticed.has_sides |= !on_host.is_empty();
        let lists = [(Sides::BOTH, on_both), (Sides::HOST, on_host)].into_iter();
        let lists = lists.filter(|(_, list)| !list.is_empty());
        lists.map(|(sides, list)| (sides, format!("derive({})", list.join(", ")))).collect()
    }
}
