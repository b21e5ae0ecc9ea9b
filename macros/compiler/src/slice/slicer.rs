//! Places a kernel in the crate's index, and cuts slices for it.

use super::candidates::{self, Range};
use super::cfg::{Cfg, Side};
use super::emit::{self, Additions};
use super::index::{self, Index};
use super::locate::{self, Anchor, Placement};
use super::needs::{BothNeeds, Extra, Placed, Start};
use super::reach::Reach;
use super::source::Source;
use super::{Slice, Unit, doctest, skeleton};
use crate::cache::digest;
use crate::host::Host;
use crate::interface::{Failure, Piece, Request, Spot, Written};
use crate::names::SLICE_FILE;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// A kernel, and the places that it may stand in, the likeliest first.
pub(crate) struct Located<'a> {
    pub request: &'a Request,
    source: Source,
    placements: Vec<Placement>,
    /// The same for each piece of an open kernel's instance.
    pieces: Vec<(&'a Piece, Source, Vec<Placement>)>,
}

impl Located<'_> {
    pub(crate) fn placements(&self) -> usize {
        self.pieces.iter().map(|piece| piece.2.len()).fold(self.placements.len(), usize::max)
    }

    fn texts(&self, placement: usize) -> Vec<Placed<'_>> {
        let pieces = self.pieces.iter().map(|(piece, source, all)| (source, all, &*piece.at_root));
        let texts = [(&self.source, &self.placements, "")].into_iter().chain(pieces);
        Vec::from_iter(texts.map(|(source, all, at_root)| Placed {
            source,
            placement: &all[placement.min(all.len() - 1)],
            at_root,
        }))
    }

    /// Whether a placement leaves a macro to expand, which may make several kernels there.
    pub(crate) fn is_in_call(&self, placement: usize) -> bool {
        self.texts(placement)[0].placement.in_call.is_some()
    }

    /// Whether its module is known at all.
    pub(crate) fn is_placed(&self) -> bool {
        self.placements[0].anchors.is_some() || !self.pieces.is_empty()
    }
}

/// All that decides a kernel's slice. The default is the slicer's own guess.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Choice {
    pub placement: usize,
    /// If that is in a macro's call, which of the call's expansions of the attribute is meant.
    pub expansion: usize,
    pub extras: Vec<Extra>,
}

#[derive(Clone)]
pub(crate) struct Slicer {
    host: Arc<Host>,
    index: Index,
    /// The index's files, by the paths that spans give.
    files: HashMap<PathBuf, Vec<Rc<Source>>>,
    /// Of each file in turn, as far as they have been asked for.
    skeletons: Vec<String>,
    /// The same for each item's lasting name.
    names: Vec<String>,
}

impl Slicer {
    /// Reads the crate. `kernel` picks the example, if the crate is a doctest with no file.
    pub(crate) fn new(host: Arc<Host>, kernel: Option<&Request>) -> Self {
        let source = match &host.root {
            Some(root) => index::read_source(&host, root),
            None => host.doctest.as_ref().zip(kernel).and_then(|((file, offset), kernel)| {
                let line = kernel.attribute.line.saturating_add_signed(*offset);
                // The attribute may be in a macro that the example only calls.
                doctest::source(file, line, &[&kernel.name, "gpu_"])
                    .or_else(|| doctest::source(file, line, &[&kernel.name, "!"]))
            }),
        };
        let source = source.unwrap_or_else(|| Source::of_file("".as_ref(), "", 0, String::new()));
        let mut index = Index::default();
        index.add_crate("", Cfg { host: host.clone() }, source);
        let (files, skeletons, names) = Default::default();
        Self { host, index, files, skeletons, names }
    }

    /// Lets kernels reach into a library, which is sliced like the crate itself. Says whether it is new.
    pub(crate) fn add_library(&mut self, library: Host) -> bool {
        let name = library.crate_name();
        let is_new = self.index.crates[1..].iter().all(|known| known.name != name);
        let root = library.root.as_ref().filter(|_| is_new);
        let source = root.and_then(|root| index::read_source(&library, root));
        let cfg = Cfg { host: Arc::new(library) };
        self.files.retain(|_, _| source.is_none());
        source.map(|source| self.index.add_crate(&name, cfg, source)).is_some()
    }

    pub(crate) fn has_library(&self, name: &str) -> bool {
        self.index.crates[1..].iter().any(|library| library.name == name)
    }

    pub(crate) fn device_files(&self) -> &[PathBuf] {
        &self.index.device_files
    }

    /// The files that it has read, as rustc would open them.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.index.files().map(|source| &*source.path)
    }

    /// Stands for all of those files, but for the bodies of plain functions.
    pub(crate) fn skeleton(&mut self) -> String {
        let new = self.index.files().skip(self.skeletons.len());
        self.skeletons.extend(new.map(|source| digest(&skeleton::skeleton(source))));
        digest(&self.skeletons)
    }

    pub(crate) fn locate<'a>(&mut self, request: &'a Request) -> Result<Located<'a>, Failure> {
        let plain = match request.assembly {
            None => self.scopes(&request.name, &request.attribute, &request.tokens),
            Some(_) => Vec::new(),
        };
        let in_calls = plain.iter().filter_map(|placement| placement.through_macro(&self.index));
        let in_calls = Vec::from_iter(in_calls);
        let mut placements = Vec::from_iter(one_for_each_scope(plain).chain(in_calls));
        if placements.is_empty() {
            let scope = self.index.crates[0].root;
            placements.push(Placement { scope, anchors: None, in_call: None });
        }
        let pieces = request.assembly.iter().flat_map(|assembly| &assembly.pieces);
        let pieces =
            pieces.map(|piece| self.locate_piece(request, piece)).collect::<Result<_, _>>()?;
        let file = request.attribute.file.as_deref().unwrap_or("".as_ref());
        Ok(Located { request, source: Source::of_mapped(file, &request.text), placements, pieces })
    }

    fn locate_piece<'a>(
        &mut self,
        request: &Request,
        piece: &'a Piece,
    ) -> Result<(&'a Piece, Source, Vec<Placement>), Failure> {
        let name = piece.library.as_deref().unwrap_or_default();
        let root =
            self.index.crates.iter().find(|krate| krate.name == name).map(|krate| krate.root);
        let (mut placements, file, what) = match &piece.spot {
            Spot::Written(at, tokens) => {
                let file = at.file.as_deref().unwrap_or("".as_ref());
                (
                    self.scopes("", at, tokens),
                    file,
                    format!("the code at {}:{}", file.display(), at.line),
                )
            }
            Spot::Definition(path) => {
                let found = root.map(|root| locate::definition(&mut self.index, root, path));
                (found.unwrap_or_default(), "".as_ref(), format!("`{}`", path.join("::")))
            }
        };
        placements.retain(|placement| Some(self.index.krate(placement.scope).root) == root);
        if placements.is_empty() {
            return Err(Failure::new(format!(
                "kernel `{}` uses {what}, and Warpfit cannot tell which module that is in\n\
                 help: declare it in a plain `mod` item, outside any macro",
                request.name
            )));
        }
        Ok((piece, Source::of_mapped(file, &piece.text), one_for_each_scope(placements).collect()))
    }

    fn needs(&self, kernel: &Located, choice: &Choice) -> BothNeeds {
        let texts = kernel.texts(choice.placement);
        let call = texts[0].placement.in_call.map(Extra::Item);
        let extras = Vec::from_iter(choice.extras.iter().cloned().chain(call));
        let start = Start { texts: &texts, uses: &kernel.request.uses, extras: &extras };
        let [host, device] =
            [Side::Host, Side::Device].map(|side| Reach::needs(&self.index, side, &start));
        BothNeeds::of(&self.index, host, device)
    }

    pub(crate) fn slice(&self, kernel: &Located, choice: &Choice) -> Slice {
        let (needs, texts) = (self.needs(kernel, choice), kernel.texts(choice.placement));
        let additions = Additions {
            texts: &texts,
            expansion: choice.expansion,
            entries: &kernel.request.entries,
        };
        let (mut units, mut unasked, mut has_sides) = (Vec::new(), Vec::new(), false);
        let crates = self.index.in_order_of_building().into_iter();
        for krate in crates.filter(|krate| needs.all.scopes.contains(&krate.root)) {
            let emitted = emit::emit(&self.index, &needs, krate, &additions);
            let file = format!("{SLICE_FILE}{}:kernel", krate.name);
            units.push(Unit { host: krate.cfg.host.clone(), file, text: emitted.text });
            unasked.extend(emitted.unasked);
            has_sides |= emitted.has_sides;
        }
        let BothNeeds { all, device_crates: crates, .. } = needs;
        let has_macros = !all.crates.is_empty()
            || units.iter().any(|unit| unit.text.text.contains("macro_rules"));
        let host_crates = all.crates.into_iter().chain(all.marker_crates).collect();
        let (imported_crates, has_positions) =
            (all.imported_crates, choice.extras.contains(&Extra::Positions));
        Slice {
            units,
            crates,
            host_crates,
            imported_crates,
            unasked,
            has_sides,
            has_macros,
            has_positions,
        }
    }

    /// The same choice with all that lies in `range`. The host reaches functions at `places`.
    pub(crate) fn widest(
        &self,
        kernel: &Located,
        mut choice: Choice,
        range: Range,
        places: &[(PathBuf, usize)],
    ) -> Choice {
        loop {
            let (needs, texts) = (self.needs(kernel, &choice).all, kernel.texts(choice.placement));
            let mut found = candidates::candidates(&self.index, &needs, &texts, range, places);
            found.extend(choice.extras.iter().cloned());
            if found.len() == choice.extras.len() {
                return choice;
            }
            choice.extras = found.into_iter().collect();
        }
    }

    /// Words by which another build can make the same choice.
    pub(crate) fn lasting(&self, choice: &Choice) -> Vec<String> {
        let word = |extra: &Extra| match extra {
            Extra::Item(id) => candidates::lasting_name(&self.index, *id),
            Extra::Attribute(name) => format!("#{name}"),
            Extra::Crate(name) => format!(":{name}"),
            Extra::Positions => "@".into(),
        };
        [choice.placement, choice.expansion]
            .map(|number| number.to_string())
            .into_iter()
            .chain(choice.extras.iter().map(word))
            .collect()
    }

    /// The choice that [`lasting`](Self::lasting) gave the words for, if all of it is still there.
    pub(crate) fn recall(&mut self, kernel: &Located, words: &[String]) -> Option<Choice> {
        let ([placement, expansion], words) = words.split_first_chunk()?;
        let expansion = expansion.parse().ok()?;
        let placement = placement.parse().ok().filter(|&at| at < kernel.placements())?;
        let new = self.names.len()..self.index.items.len();
        self.names.extend(new.map(|id| candidates::lasting_name(&self.index, id)));
        let extras = |word: &String| match word.split_at_checked(1)? {
            ("@", _) => Some(vec![Extra::Positions]),
            ("#", name) => Some(vec![Extra::Attribute(name.into())]),
            (":", name) => Some(vec![Extra::Crate(name.into())]),
            _ => {
                let items = (0..self.names.len()).filter(|&id| self.names[id] == *word);
                Some(Vec::from_iter(items.map(Extra::Item))).filter(|items| !items.is_empty())
            }
        };
        Some(Choice {
            placement,
            expansion,
            extras: words.iter().map(extras).collect::<Option<Vec<_>>>()?.concat(),
        })
    }

    /// The scopes that the kernel `name` may stand in.
    fn scopes(&mut self, name: &str, attribute: &Written, tokens: &[Written]) -> Vec<Placement> {
        let tokens: Vec<_> = tokens.iter().flat_map(|token| self.anchors(token)).collect();
        let mut attributes = self.anchors(attribute);
        if self.host.root.is_none() {
            // Rustdoc's lines and columns are its own, so go by the name.
            let named = |source: &Rc<Source>| {
                Some((
                    source.clone(),
                    source.all().find(|&token| source.name(token) == Some(name))?,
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

fn one_for_each_scope(placements: Vec<Placement>) -> impl Iterator<Item = Placement> {
    let mut scopes = BTreeSet::new();
    placements.into_iter().filter(move |placement| scopes.insert(placement.scope))
}
