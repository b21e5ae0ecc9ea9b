//! Cuts a kernel, and the items that it reaches, out of the crate around it.
//!
//! It works on tokens and names, not types, so it takes too much where it is unsure. [`Pruner`]
//! removes the excess once rustc has pointed at it.

mod cfg;
mod doctest;
mod emit;
mod globs;
mod index;
mod lexer;
mod locate;
mod mentions;
mod prune;
mod reach;
mod resolve;
mod source;
mod syntax;

pub(crate) use prune::{CUT_SYMBOL, Cut, Pruner};

use crate::host::Host;
use crate::interface::{Failure, Request, Written};
use crate::text::MappedText;
use cfg::Cfg;
use index::Index;
use locate::{Anchor, Placement};
use source::Source;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What rustc is given for one kernel.
pub(crate) struct Slice {
    /// The crate that holds the kernel.
    pub main: MappedText,
    /// The name of the package's library and what is needed of it, if anything is.
    pub library: Option<(String, MappedText)>,
    /// The other crates that it names.
    pub crates: BTreeSet<String>,
    /// Crates that it may use through a glob or a trait.
    pub spare_crates: BTreeSet<String>,
}

pub(crate) struct Slicer {
    host: Rc<Host>,
    index: Index,
    /// The index's files, by the paths that spans give.
    files: HashMap<PathBuf, Vec<Rc<Source>>>,
}

impl Slicer {
    /// Reads the crate. `kernel` picks the example, if the crate is a doctest with no file.
    pub(crate) fn new(host: Rc<Host>, kernel: &Request) -> Self {
        let source = match &host.root {
            Some(root) => index::read_source(&host, root),
            None => host.doctest.as_ref().and_then(|(file, offset)| {
                let line = kernel.attribute.line.saturating_add_signed(*offset);
                // The attribute may be in a macro that the example only calls.
                doctest::source(file, line, &[&kernel.name, "gpu_"])
                    .or_else(|| doctest::source(file, line, &[&kernel.name, "!"]))
            }),
        };
        let source = source.unwrap_or_else(|| Source::of_file("".as_ref(), "", 0, String::new()));
        let mut index = Index::default();
        index.add_crate("", Cfg { host: host.clone(), is_library: false }, source);
        Self { host, index, files: HashMap::new() }
    }

    /// Lets kernels reach into the package's own library, which is sliced like the crate itself.
    pub(crate) fn add_library(&mut self, name: &str, root: &Path) -> bool {
        let source =
            (self.index.crates.len() == 1).then(|| index::read_source(&self.host, root)).flatten();
        let cfg = Cfg { host: self.host.clone(), is_library: true };
        source.map(|source| self.index.add_crate(name, cfg, source)).is_some()
    }

    pub(crate) fn device_files(&self) -> &[PathBuf] {
        &self.index.device_files
    }

    /// The slice for `kernel`, with the crates in `extra_crates` taken to be needed.
    pub(crate) fn slice(
        &mut self,
        kernel: &Request,
        extra_crates: &[String],
    ) -> Result<Slice, Failure> {
        let file = kernel.attribute.file.as_deref().unwrap_or("".as_ref());
        let source = Source::of_mapped(file, &kernel.text);
        let uses = kernel
            .uses
            .iter()
            .cloned()
            .chain(extra_crates.iter().map(|name| vec![String::new(), name.clone()]));
        let uses: Vec<_> = uses.collect();
        let mut scopes = self.scopes(kernel);
        let is_placed = !scopes.is_empty();
        scopes.extend(
            (!is_placed).then_some(Placement { scope: self.index.crates[0].root, anchors: None }),
        );
        let mut needs: Vec<_> = scopes
            .iter()
            .map(|place| reach::Reach::needs(&self.index, place.scope, &source, &uses))
            .collect();
        if needs.iter().any(|other| self.definitions(other) != self.definitions(&needs[0])) {
            return Err(Failure::new(format!(
                "cannot tell which module this `{}` is in: its text is expanded in several, where its names mean different things\n\
                 help: have the macro that declares it take the kernel's name as an argument",
                kernel.name
            )));
        }
        let needs = needs.swap_remove(0);
        if !is_placed && !self.definitions(&needs).is_empty() {
            return Err(Failure::new(format!(
                "cannot tell which module `{}` is in, and so what its names mean\n\
                 help: declare the module with a plain `mod` item, outside any macro or function",
                kernel.name
            )));
        }
        let emit =
            |krate| emit::emit(&self.index, &needs, krate, (&source, &scopes[0]), &kernel.entries);
        let library =
            self.index.crates.get(1).filter(|library| needs.scopes.contains(&library.root));
        let (main, library) = (emit(0), library.map(|library| (library.name.clone(), emit(1))));
        Ok(Slice { main, library, crates: needs.crates, spare_crates: needs.spare_crates })
    }

    /// The text of what is needed, without the modules and imports that lead to it.
    fn definitions(&self, needs: &reach::Needs) -> Vec<String> {
        let items = needs.items.keys().map(|&id| &self.index.items[id]);
        let items = items.filter(|item| {
            !matches!(item.kind, index::ItemKind::Scope(_) | index::ItemKind::Import(_))
        });
        items.map(|item| item.source.flat(item.syntax.tokens.clone())).collect()
    }

    /// The scopes that the kernel may stand in.
    fn scopes(&mut self, kernel: &Request) -> Vec<Placement> {
        let tokens: Vec<_> = kernel.tokens.iter().flat_map(|token| self.anchors(token)).collect();
        let mut attributes = self.anchors(&kernel.attribute);
        if self.host.root.is_none() {
            // Rustdoc's lines and columns are its own, so go by the name.
            let named = |source: &Rc<Source>| {
                Some((
                    source.clone(),
                    source.all().find(|&token| source.name(token) == Some(&kernel.name))?,
                ))
            };
            attributes = self.index.files().filter_map(named).take(1).collect();
        } else if attributes.is_empty() {
            // The attribute is in another crate's macro.
            attributes.extend(tokens.first().cloned());
        }
        attributes
            .iter()
            .flat_map(|attribute| locate::scopes(&mut self.index, attribute, &tokens))
            .collect()
    }

    fn anchors(&mut self, written: &Written) -> Vec<Anchor> {
        let Some(file) = written.file.as_ref().filter(|_| self.host.root.is_some()) else {
            return Vec::new();
        };
        let sources = self.files.entry(file.clone()).or_insert_with(|| {
            let wanted = file.canonicalize().ok();
            let is_same = |path: &Path| {
                path.file_name() == file.file_name() && path.canonicalize().ok() == wanted
            };
            self.index.files().filter(|source| is_same(&source.path)).cloned().collect()
        });
        sources
            .iter()
            .filter_map(|source| {
                Some((source.clone(), source.token_at(written.line, written.column)?))
            })
            .collect()
    }
}
