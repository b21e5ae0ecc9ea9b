//! Follows modules and `include!`s into other files.

use super::super::cfg::{Branch, Side, Sides};
use super::super::source::Source;
use super::super::syntax::{self, ItemSyntax};
use super::{Index, Item, ItemKind, Surroundings, read_source, unasked_among};
use crate::host::Host;
use std::path::{Path, PathBuf};
use std::rc::Rc;

impl Index {
    /// Reads the modules that a macro call seems to declare with `mod name;`, so that they are sliced
    /// like any other.
    pub(super) fn add_modules_of_call(&mut self, around: &Surroundings, call: &Item) {
        let input = call.syntax.body.map_or(0..0, |body| call.source.inside(body));
        let given = Vec::from_iter(input.filter_map(|token| call.source.name(token)));
        let mut declared = Vec::new();
        for Item { source, syntax, .. } in self.macros_behind(call).into_iter().chain([call]) {
            for keyword in syntax.tokens.clone().filter(|&token| source.at(token) == "mod") {
                let (names, end) = match source.name(keyword + 1) {
                    Some(name) => (vec![name], keyword + 2),
                    None => (given.clone(), keyword + 3),
                };
                let names = names.into_iter().filter(|_| source.at(end) == ";");
                declared.extend(names.map(|name| (name.to_owned(), (Rc::as_ptr(source), end))));
            }
        }
        for (name, semicolon) in declared {
            let files = [format!("{name}.rs"), format!("{name}/mod.rs")];
            let mut namesakes = self.scopes[around.scope].names.get(&name).into_iter().flatten();
            if files.iter().any(|file| around.module_dir.join(file).is_file())
                && !namesakes.any(|&id| matches!(self.items[id].kind, ItemKind::Scope(_)))
            {
                let syntax = ItemSyntax { body: None, ..call.syntax.clone() };
                self.add_module_at(around, Item { syntax, ..call.clone() }, &name, None);
                self.taken_from_macros.insert(semicolon);
            }
        }
    }

    pub(super) fn add_module(&mut self, around: &Surroundings, item: Item, name: &str) {
        let (source, cfg) = (item.source.clone(), self.krate(around.scope).cfg.clone());
        let [on_device, on_host] = [Side::Device, Side::Host].map(|side| {
            let attributes = cfg.expand(side, &source, item.syntax.attributes(&source));
            let path =
                attributes.into_iter().find(|attribute| source.at(attribute.start) == "path");
            path.and_then(|path| source.string(path.start + 2))
                .map(|path| around.path_dir.join(path))
        });
        if on_device == on_host {
            return self.add_module_at(around, item, name, on_host);
        }
        // `cfg_attr` gives each side a file of its own.
        for (own, path) in [(Side::Device, on_device), (Side::Host, on_host)] {
            let sides = item.sides.and(Sides::by(|side| side == own));
            self.add_module_at(around, Item { sides, ..item.clone() }, name, path);
        }
    }

    fn add_module_at(
        &mut self,
        around: &Surroundings,
        mut item: Item,
        name: &str,
        path: Option<PathBuf>,
    ) {
        let (source, cfg) = (item.source.clone(), self.krate(around.scope).cfg.clone());
        let mut inner = Surroundings { sides: item.sides, unasked: None, ..around.clone() };
        let (contents, range) = if let Some(body) = item.syntax.body {
            inner.module_dir = path.unwrap_or_else(|| around.module_dir.join(name));
            inner.path_dir = inner.module_dir.clone();
            (source.clone(), source.inside(body))
        } else {
            let plain = around.module_dir.join(format!("{name}.rs"));
            let is_plain = path.is_none() && plain.is_file();
            let file = path.unwrap_or_else(|| {
                if is_plain { plain } else { around.module_dir.join(name).join("mod.rs") }
            });
            let Some(contents) = self.read(&inner, &cfg.host, &file) else { return };
            inner.path_dir = file.parent().unwrap_or(Path::new("")).to_owned();
            inner.module_dir =
                if is_plain { around.module_dir.join(name) } else { inner.path_dir.clone() };
            (contents.clone(), contents.all())
        };
        let attributes = syntax::inner_attributes(&contents, range.clone());
        item.sides = item.sides.and(Sides::by(|side| cfg.enables(side, &contents, &attributes)));
        item.unasked = item.unasked.or_else(|| unasked_among(&cfg, &contents, &attributes));
        // If the GPU takes a host's module, it takes it as its own.
        inner.sides = Sides { device: true, ..item.sides };
        if item.sides.is_any() {
            let outer = item.syntax.attributes(&source);
            let is_macro_use =
                [(&source, outer), (&contents, attributes)].into_iter().any(|(text, all)| {
                    let all = cfg.expand(Side::Device, text, all);
                    all.iter().any(|attribute| text.at(attribute.start) == "macro_use")
                });
            inner.scope = self.open_scope(item, Some(name));
            self.scopes[inner.scope].is_macro_use = is_macro_use;
            self.add_items(&inner, &contents, range);
        }
    }

    pub(super) fn add_included(
        &mut self,
        around: &Surroundings,
        source: &Source,
        call: &ItemSyntax,
    ) {
        let host = self.krate(around.scope).cfg.host.clone();
        let input = call.body.map_or(0..0, |body| source.inside(body));
        // The input is a string, or a `concat!` of strings and `env!`s.
        let part = |token| match source.string(token)? {
            name if source.before(token, 3) == "env" => host.variable(&name),
            text => Some(text),
        };
        let file = source.path.with_file_name("").join(input.filter_map(part).collect::<String>());
        if let Some(contents) = self.read(around, &host, &file) {
            let inner = Surroundings {
                sides: around.sides,
                unasked: around.unasked.clone(),
                depth: around.depth,
                ..Surroundings::new(around.scope, &file)
            };
            self.add_items(&inner, &contents, contents.all());
        }
    }

    /// Reads the branch that each side takes. It is common for those to declare modules.
    pub(super) fn add_branches(
        &mut self,
        around: &Surroundings,
        source: &Rc<Source>,
        branches: &[Branch],
    ) {
        let (cfg, mut inner) = (self.krate(around.scope).cfg.clone(), around.clone());
        let mut undecided = around.sides;
        for Branch { predicate, body } in branches {
            let holds = predicate.clone().map_or(Sides::BOTH, |test| cfg.sides(source, test));
            let unasked = predicate.clone().filter(|test| {
                undecided == Sides::BOTH && cfg.differs_unasked(source, test.clone())
            });
            inner.unasked = inner.unasked.or(unasked.and_then(|test| source.place(test.start)));
            inner.sides = undecided.and(holds);
            if inner.sides.is_any() {
                self.add_items(&inner, source, source.inside(*body));
            }
            undecided = undecided.and(Sides::by(|side| !holds.has(side)));
        }
    }

    fn read(&mut self, around: &Surroundings, host: &Host, file: &Path) -> Option<Rc<Source>> {
        let source = read_source(host, file)?;
        if !around.sides.host {
            self.device_files.push(file.to_owned());
        }
        Some(Rc::new(source))
    }
}
