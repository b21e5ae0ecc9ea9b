//! Writes the items that a kernel needs as a crate of their own, in their modules.

mod attributes;

pub(super) use attributes::is_built_in_attribute;

use super::cfg::{Cfg, Sides, predicates};
use super::index::{Crate, Index, Item, ItemId, ItemKind, ScopeId};
use super::lexer::Kind;
use super::locate::Placement;
use super::needs::{BothNeeds, Needs, Placed};
use super::prune::KEPT_MARK;
use super::source::Source;
use super::syntax::Import;
use crate::names::ENTRIES_MARK;
use crate::text::{MappedText, Place};
use crate::unstable::SLICE_FEATURES;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

/// One crate of a slice, and what was noticed on the way.
#[derive(Default)]
pub(super) struct Emitted {
    pub text: MappedText,
    /// The `cfg`s that set the sides apart, and do not name the GPU.
    pub unasked: Vec<Place>,
    /// Whether some of the user's code is for one side alone.
    pub has_sides: bool,
}

/// What goes into a slice beside the crate's own items.
pub(super) struct Additions<'a> {
    /// The kernel's own first.
    pub texts: &'a [Placed<'a>],
    /// Which expansion is meant, of a kernel that is placed in a macro's call.
    pub expansion: usize,
    pub entries: &'a [String],
}

/// The text of one crate, with those additions that stand in its scopes.
pub(super) fn emit(
    index: &Index,
    needs: &BothNeeds,
    krate: &Crate,
    additions: &Additions,
) -> Emitted {
    let mut emitter = Emitter {
        index,
        needs: &needs.all,
        gates: &needs.gates,
        krate,
        cfg: &krate.cfg,
        additions,
        entries: additions.entries.iter(),
        out: MappedText::default(),
        noticed: Emitted::default(),
        dropped_derive: false,
        predicates: Vec::new(),
    };
    // A crate that is also another's dependency declares some itself, and twice is an error.
    let own = krate.attributes.concat();
    let features =
        Vec::from_iter(SLICE_FEATURES.into_iter().filter(|feature| !own.contains(feature)));
    emitter.out.push_generated(&format!("#![feature({})]{own}", features.join(", ")));
    let own =
        additions.texts.iter().filter(|text| index.krate(text.placement.scope).root == krate.root);
    for text in own.filter(|text| !text.at_root.is_empty()) {
        emitter.out.push_generated(text.at_root);
    }
    emitter.scope(krate.root);
    Emitted { text: emitter.out, ..emitter.noticed }
}

struct Emitter<'a> {
    index: &'a Index,
    needs: &'a Needs,
    gates: &'a BTreeMap<ItemId, Sides>,
    krate: &'a Crate,
    cfg: &'a Cfg,
    additions: &'a Additions<'a>,
    entries: std::slice::Iter<'a, String>,
    out: MappedText,
    noticed: Emitted,
    /// Whether unknown attributes in the current item are that derive's helpers.
    dropped_derive: bool,
    /// Those of the `cfg_select!`s that are being copied, which are still to come.
    predicates: Vec<Range<usize>>,
}

impl Emitter<'_> {
    fn scope(&mut self, scope: ScopeId) {
        let (index, all) = (self.index, &self.index.scopes[scope].items);
        // An addition goes before the item that follows it in the source. So does a block around
        // one, which was opened late and is out of order in the index.
        let (mut blocks, mut texts) = (BTreeMap::new(), Vec::new());
        for text @ Placed { placement, .. } in self.additions.texts {
            let openers = index.outwards(placement.scope).filter(|&inner| index.is_late(inner));
            let mut openers = openers.filter_map(|inner| index.scopes[inner].opener);
            if let Some(block) = openers.find(|&id| index.items[id].scope == scope) {
                blocks.entry(block).or_insert_with(|| placement.next_item(index, scope));
            } else if placement.scope == scope && placement.in_call.is_none() {
                texts.push((text.source, placement.next_item(index, scope)));
            }
        }
        for next in
            all.iter().copied().filter(|id| !blocks.contains_key(id)).map(Some).chain([None])
        {
            for (&block, _) in blocks.iter().filter(|block| *block.1 == next) {
                self.items(&[block]);
            }
            for (text, _) in texts.iter().filter(|text| text.1 == next) {
                self.addition(text, "");
            }
            self.items(next.as_slice());
        }
    }

    fn addition(&mut self, text: &Source, attribute: &str) {
        let outer = std::mem::take(&mut self.predicates);
        self.out
            .push_generated(&format!("{attribute}const _: () = {{ const {KEPT_MARK}: () = ();"));
        self.tokens(text, text.all(), 0);
        self.out.push_generated("};");
        self.predicates = outer;
    }

    /// Puts the kernel before its attribute, if it is to be expanded along with a macro.
    fn kernel_at(&mut self, source: &Source, token: usize) {
        let Additions { texts: [kernel, ..], expansion, .. } = self.additions else { return };
        if let Placement { anchors: Some([attribute, _]), in_call: Some(_), .. } = kernel.placement
            && attribute.1 == token
            && std::ptr::eq(Rc::as_ptr(&attribute.0), source)
        {
            self.addition(kernel.source, &format!("#[::__warpfit_macros::__nth({expansion})] "));
        }
    }

    /// A predicate that means on each side what the user's does.
    fn predicate(&mut self, source: &Source, predicate: Range<usize>) -> String {
        self.notice(source, predicate.clone());
        self.cfg.sides(source, predicate).predicate()
    }

    fn notice(&mut self, source: &Source, predicate: Range<usize>) {
        let sides = self.cfg.sides(source, predicate.clone());
        self.noticed.has_sides |= sides.host != sides.device;
        if self.cfg.differs_unasked(source, predicate.clone()) {
            self.noticed.unasked.extend(source.place(predicate.start));
        }
    }

    /// Those that are needed.
    fn items(&mut self, items: &[ItemId]) {
        for (id, left_out) in items.iter().filter_map(|id| self.needs.items.get_key_value(id)) {
            let item = &self.index.items[*id];
            if let Some(sides) = self.gates.get(id) {
                self.out.push_generated(&format!("#[cfg({})]", sides.predicate()));
                self.noticed.has_sides = true;
                self.noticed.unasked.extend(item.unasked.clone());
            }
            self.item(item, left_out);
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
                let name = self.index.scopes[*inner].name.as_deref().unwrap_or_default();
                let visibility = if syntax.is_macro_call { "pub" } else { &visibility };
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
                let message = template_message(name);
                self.line_for(
                    source,
                    syntax.keyword,
                    &format!("compile_error!({message:?}); type r#{name} = (); fn r#{name}() {{}}"),
                );
            }
            kind => {
                let mut start = syntax.tokens.start;
                // An open kernel's types are named from outside their modules and crates.
                if self.additions.texts.len() > 1
                    && matches!(kind, ItemKind::Plain | ItemKind::Trait)
                    && matches!(syntax.keyword(source), "struct" | "enum" | "union" | "trait")
                {
                    self.tokens(source, start..syntax.head, syntax.head);
                    self.out.push_generated("pub");
                    start =
                        syntax.keyword - usize::from(source.before(syntax.keyword, 1) == "unsafe");
                }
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
            self.kernel_at(source, at);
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
            return Some((self.predicate(source, predicate), end));
        }
        let is_macro = source.at(at + 1) == "!" && source.is(at + 2, Kind::Open);
        let is_call = is_macro && source.before(at, 1) != "::";
        let is_standard = (is_call && !self.krate.macros.contains_key(source.at(at)))
            || (is_macro && !is_call && matches!(source.before(at, 2), "std" | "core"));
        let input =
            || Some(source.inside(at + 2)).filter(|input| !source.has_metavariable(input.clone()));
        let text = match source.at(at) {
            "#" if source.at(at + 1) == "[" && source.place(at).is_some() => {
                return Some((self.attributes(source, at + 1, at < head), source.after(at + 1)));
            }
            ";" if self.index.taken_from_macros.contains(&(std::ptr::from_ref(source), at)) => {
                return Some((" { #![cfg(false)] }".into(), at + 1));
            }
            ENTRIES_MARK => return Some((self.entries.next()?.clone(), at + 1)),
            "cfg" if is_standard => {
                format!("cfg!({})", self.predicate(source, input()?))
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
            _ if starts_included_path(source, at) => {
                let folder = std::path::absolute(source.path.with_file_name(".")).ok()?;
                return Some((format!("{:?}", folder.join(source.string(at)?)), at + 1));
            }
            _ => return None,
        };
        Some((text, source.after(at + 2)))
    }
}

/// Whether the token is the string that starts the path of an `include!` or its kin.
fn starts_included_path(source: &Source, token: usize) -> bool {
    let is_input_of = |token, names: &[&str]| {
        source.before(token, 2) == "!" && names.contains(&source.before(token, 3))
    };
    let includes = ["include", "include_bytes", "include_str"];
    source.is(token, Kind::Literal)
        && (is_input_of(token, &includes)
            || (is_input_of(token, &["concat"]) && is_input_of(token - 3, &includes)))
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

/// What the slice says in place of an item whose text only a macro's expansion has.
pub(crate) fn template_message(name: &str) -> String {
    format!(
        "the text of `{name}` depends on a macro's input; declare it outside the macro's modules and functions"
    )
}
