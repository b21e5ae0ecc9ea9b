//! Writes the items that a kernel needs as a crate of their own, in their modules.

use super::cfg::{Cfg, Side, predicates};
use super::index::{Index, Item, ItemId, ItemKind, ScopeId, is_host_entry};
use super::lexer::Kind;
use super::locate::{Placement, UNNAMED_MODULE};
use super::mentions::derive_path;
use super::reach::Needs;
use super::source::Source;
use super::syntax::Import;
use crate::names::ENTRIES_MARK;
use crate::text::MappedText;
use crate::unstable::SLICE_FEATURES;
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

/// The text of one crate, with the kernel in its scope if that is in this crate.
pub(super) fn emit(
    index: &Index,
    needs: &Needs,
    krate: usize,
    kernel: (&Source, &Placement),
    entries: &[String],
) -> MappedText {
    let krate = &index.crates[krate];
    let mut emitter = Emitter {
        index,
        needs,
        cfg: &krate.cfg,
        kernel,
        entries: entries.iter(),
        out: MappedText::default(),
        dropped_derive: false,
        predicates: Vec::new(),
    };
    // A crate that is also another's dependency declares some itself, and twice is an error.
    let own = krate.attributes.concat();
    let features =
        Vec::from_iter(SLICE_FEATURES.into_iter().filter(|feature| !own.contains(feature)));
    emitter.out.push_generated(&format!("#![feature({})]{own}", features.join(", ")));
    emitter.scope(krate.root);
    emitter.out
}

struct Emitter<'a> {
    index: &'a Index,
    needs: &'a Needs,
    cfg: &'a Cfg,
    kernel: (&'a Source, &'a Placement),
    entries: std::slice::Iter<'a, String>,
    out: MappedText,
    /// Whether unknown attributes in the current item are that derive's helpers.
    dropped_derive: bool,
    /// Those of the `cfg_select!`s that are being copied, which are still to come.
    predicates: Vec<Range<usize>>,
}

impl Emitter<'_> {
    fn scope(&mut self, scope: ScopeId) {
        let (index, (kernel, place)) = (self.index, self.kernel);
        // A block around the kernel was opened late, so is out of order in the index.
        let late = std::iter::successors(Some(place.scope), |&inner| index.scopes[inner].parent)
            .filter_map(|inner| index.scopes[inner].opener)
            .find(|&id| index.items[id].scope == scope && index.items[id].syntax.tokens.is_empty());
        let items = Vec::from_iter(
            index.scopes[scope].items.iter().copied().filter(|&id| Some(id) != late),
        );
        let next =
            place.next_item(index, scope).and_then(|next| items.iter().position(|&id| id == next));
        let (earlier, later) = items.split_at(next.unwrap_or(items.len()));
        self.items(earlier);
        self.items(late.as_slice());
        if place.scope == scope {
            self.out.push_generated("const _: () = {");
            self.tokens(kernel, kernel.all(), 0);
            self.out.push_generated("};");
        }
        self.items(later);
    }

    /// Those that are needed.
    fn items(&mut self, items: &[ItemId]) {
        for (id, left_out) in items.iter().filter_map(|id| self.needs.items.get_key_value(id)) {
            self.item(&self.index.items[*id], left_out);
        }
    }

    fn item(&mut self, item: &Item, left_out: &[Range<usize>]) {
        let (source, syntax) = (&*item.source, &item.syntax);
        let visibility = source.flat(syntax.head..syntax.keyword);
        self.dropped_derive = false;
        match &item.kind {
            ItemKind::Scope(inner) if self.index.scopes[*inner].is_block => {
                self.out.push_generated("const _: () = {");
                self.scope(*inner);
                self.out.push_generated("};");
            }
            ItemKind::Scope(inner) => {
                let name = syntax.name(source).unwrap_or(UNNAMED_MODULE);
                let attribute =
                    if self.index.scopes[*inner].is_macro_use { "#[macro_use] " } else { "" };
                self.out.push_generated(&format!("{attribute}{visibility} mod r#{name} {{"));
                self.scope(*inner);
                self.out.push_generated("}");
            }
            ItemKind::Import(import) => self.line_for(
                source,
                syntax.keyword,
                &format!("{visibility} use {};", import_text(import)),
            ),
            ItemKind::Template => {
                let name = syntax.name(source).unwrap_or("an item");
                let message = format!(
                    "the text of `{name}` depends on a macro's input; declare it outside the macro's modules and functions"
                );
                self.line_for(
                    source,
                    syntax.keyword,
                    &format!("compile_error!({message:?}); type r#{name} = (); fn r#{name}() {{}}"),
                );
            }
            _ => {
                let mut start = syntax.tokens.start;
                for gap in left_out.iter().chain([&(syntax.tokens.end..0)]) {
                    self.tokens(source, start..gap.start, syntax.head);
                    start = gap.end;
                }
            }
        }
    }

    /// A line of generated text that stands for the item at `token`.
    fn line_for(&mut self, source: &Source, token: usize, text: &str) {
        match source.place(token) {
            Some(place) => self.out.push(text.trim_start(), &place),
            None => self.out.push_generated(text),
        }
    }

    /// Copies tokens. The `cfg`s before `head` are the item's own, and were settled by the index.
    fn tokens(&mut self, source: &Source, range: Range<usize>, head: usize) {
        let (mut at, mut follows_source) = (range.start, false);
        self.predicates.clear();
        while at < range.end {
            let (text, next) = self
                .rewritten(source, at, head)
                .unwrap_or_else(|| (source.at(at).to_owned(), at + 1));
            if follows_source && source.touches_previous(at) {
                self.out.append(&text);
            } else if let Some(place) = source.place(at) {
                if !text.is_empty() {
                    self.out.push(&text, &place);
                }
            } else if source.starts_line(at) {
                self.out.push_generated(&text);
            } else {
                self.out.append(&format!(" {text}"));
            }
            (at, follows_source) = (next, next == at + 1 || source.at(at) != "#");
        }
    }

    /// What stands for the construct at `at` on the GPU, if it differs, and where that ends.
    fn rewritten(&mut self, source: &Source, at: usize, head: usize) -> Option<(String, usize)> {
        if let Some(position) = self.predicates.iter().position(|predicate| predicate.start == at) {
            let predicate = self.predicates.swap_remove(position);
            let end = predicate.end;
            return Some((self.cfg.holds(Side::Device, source, predicate).to_string(), end));
        }
        let is_macro = source.at(at + 1) == "!" && source.is(at + 2, Kind::Open);
        let is_call = is_macro && source.before(at, 1) != "::";
        let is_standard = is_call || (is_macro && matches!(source.before(at, 2), "std" | "core"));
        let input =
            || Some(source.inside(at + 2)).filter(|input| !source.has_metavariable(input.clone()));
        let text = match source.at(at) {
            "#" if source.at(at + 1) == "[" && source.place(at).is_some() => {
                let attributes = self.cfg.expand(Side::Device, source, vec![source.inside(at + 1)]);
                let kept = attributes
                    .into_iter()
                    .filter(|attribute| at >= head || source.at(attribute.start) != "cfg");
                let kept: Vec<_> =
                    kept.filter_map(|attribute| self.attribute(source, attribute)).collect();
                return Some((
                    kept.iter().map(|text| format!("#[{text}]")).collect(),
                    source.after(at + 1),
                ));
            }
            ENTRIES_MARK => return Some((self.entries.next()?.clone(), at + 1)),
            "cfg" if is_standard => {
                format!("cfg!({})", self.cfg.holds(Side::Device, source, input()?))
            }
            "cfg_select" if is_standard => {
                self.predicates.extend(predicates(source, at + 2).into_iter().filter(
                    |predicate| {
                        source.at(predicate.start) != "_"
                            && source.before(predicate.start, 1) != "$"
                            && !source.has_metavariable(predicate.clone())
                    },
                ));
                return None;
            }
            "line" if is_call => format!("{}u32", source.place(at)?.line),
            "file" if is_call => format!("{:?}", source.place(at)?.file),
            _ if matches!(source.before(at, 3), "include" | "include_str" | "include_bytes")
                && source.before(at, 2) == "!" =>
            {
                let file =
                    std::path::absolute(source.path.with_file_name("").join(source.string(at)?))
                        .ok()?;
                return Some((format!("{file:?}"), at + 1));
            }
            _ => return None,
        };
        Some((text, source.after(at + 2)))
    }

    fn attribute(&mut self, source: &Source, attribute: Range<usize>) -> Option<String> {
        let (name, input) = (source.at(attribute.start), source.inside(attribute.start + 1));
        let is_needed = derive_path(source, attribute.clone())
            .last()
            .is_some_and(|name| self.needs.macros.contains(name));
        match name {
            _ if is_host_entry(source, attribute.clone()) => Some("cfg(false)".into()),
            _ if source.has_metavariable(attribute.clone()) => Some(source.flat(attribute)),
            "cfg" => Some(format!("cfg({})", self.cfg.holds(Side::Device, source, input))),
            "derive" => {
                let derives: Vec<_> = source
                    .split(input)
                    .into_iter()
                    .filter_map(|derive| self.derive(source, derive))
                    .collect();
                Some(format!("derive({})", derives.join(", ")))
            }
            _ if DROPPED_ATTRIBUTES.contains(&name) => None,
            _ => (KEPT_ATTRIBUTES.contains(&name) || is_needed || !self.dropped_derive)
                .then(|| source.flat(attribute)),
        }
    }

    fn derive(&mut self, source: &Source, derive: Range<usize>) -> Option<String> {
        let name = source.at(derive.end - 1);
        if name == "DeviceCopy" {
            return Some("::__warpfit_macros::DeviceCopy".into());
        }
        let is_kept = BUILT_IN_DERIVES.contains(&name) || self.needs.macros.contains(name);
        self.dropped_derive |= !is_kept;
        is_kept.then(|| source.flat(derive))
    }
}

fn import_text(Import { path, name }: &Import) -> String {
    let word = |name: &String| match &**name {
        "" | "crate" | "self" | "super" | "_" => name.clone(),
        "$crate" => "crate".into(),
        name => format!("r#{name}"),
    };
    let path = path.iter().map(word).collect::<Vec<_>>().join("::");
    if name == "*" { format!("{path}::*") } else { format!("{path} as {}", word(name)) }
}
