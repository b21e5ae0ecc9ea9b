//! Decides whether a slice is the program that the host runs.

use crate::cache::{self, Section, digest};
use crate::host::Host;
use crate::interface::{Failure, Request};
use crate::ir::{self, Difference, Program, Symbol, Verdict};
use crate::names::{FACTS_SYMBOL, ROOT_SYMBOL};
use crate::outcome::Inputs;
use crate::record::{Reader, Writer};
use crate::setup::Setup;
use crate::slice::{Slice, Slicer, with_loose_bounds};
use crate::survey::{Part, Pending, Survey};
use crate::text::is_same_file;
use crate::twin::{self, Twin};
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

/// The surveys of one compilation. Each is made at most once, and only if a kernel needs it.
#[derive(Default)]
pub(crate) struct Surveys(HashMap<Option<PathBuf>, State>);

enum State {
    Pending(Pending),
    Done(Result<Option<Rc<Survey>>, String>),
}

/// What one kernel is on the host.
pub(crate) struct Truth {
    program: Program,
    /// One for each instance.
    roots: Vec<Symbol>,
    /// Where the functions are that they lead to.
    pub places: Vec<(PathBuf, usize)>,
    /// Stands for all of that code, wherever it stands.
    pub digest: String,
    /// The symbols that they lead to, and that it does not define.
    foreign: Vec<String>,
    inputs: Inputs,
}

/// Why a slice is not what the host has.
pub(crate) enum Mismatch {
    Code(Box<Difference>),
    /// The host's rustc refuses it, and says this.
    Refused(String),
    /// The kernel is in a macro, which has not expanded it.
    Absent,
    /// The data of an open kernel's instance lies otherwise in memory.
    Layout,
}

impl Surveys {
    /// With the crate's census in place of its survey.
    pub(crate) fn with_census(host: &Host, census: Rc<Survey>) -> Self {
        Self(HashMap::from([(host.root.clone(), State::Done(Ok(Some(census))))]))
    }

    /// Gets a crate's survey going, unless it has been.
    pub(crate) fn start(&mut self, setup: &Setup, host: &Host, part: Part) -> Result<(), Failure> {
        if let Entry::Vacant(new) = self.0.entry(host.root.clone()) {
            let pending = Pending::start(&setup.cache, host, part)?;
            new.insert(pending.map_or(State::Done(Ok(None)), State::Pending));
        }
        Ok(())
    }

    /// The same for the crate being built, if `kernel` has not had this text before. It will then need a proof.
    pub(crate) fn start_if_new(&mut self, setup: &Setup, kernel: &Request) -> Result<(), Failure> {
        let Setup { host, cache, .. } = setup;
        let note = cache.path(Section::Proofs, &digest(&(&host.root, &kernel.text.text)));
        if !host.makes_code() || cache.load(&note).is_some() {
            return Ok(());
        }
        self.start(setup, host, Part::Main).and_then(|()| cache.store(&note, &[]))
    }

    fn get(
        &mut self,
        setup: &Setup,
        host: &Host,
        part: Part,
    ) -> Result<Option<Rc<Survey>>, Failure> {
        self.start(setup, host, part)?;
        let is_news = matches!(self.0.get(&host.root), Some(State::Pending(_)));
        let done = match self.0.remove(&host.root) {
            Some(State::Pending(pending)) => {
                pending.finish().map(|survey| Some(Rc::new(survey))).map_err(|it| it.message)
            }
            Some(State::Done(done)) => done,
            None => Ok(None),
        };
        self.0.insert(host.root.clone(), State::Done(done.clone()));
        done.map_err(|message| Failure { is_news, ..Failure::new(message) })
    }

    /// Whether one has shown that the crate has no errors.
    pub(crate) fn has_passed(&self, host: &Host) -> bool {
        matches!(self.0.get(&host.root), Some(State::Done(Ok(Some(_)))))
    }

    /// Nothing for a crate that has no file.
    pub(crate) fn truth(
        &mut self,
        setup: &Setup,
        kernel: &Request,
        slice: &Slice,
    ) -> Result<Option<Truth>, Failure> {
        let Some(own) = self.get(setup, &setup.host, Part::Main)? else { return Ok(None) };
        let mut libraries = Vec::from_iter(slice.units.iter().rev().skip(1).map(|unit| &unit.host));
        let mut program = Program::default().linked([&own.program]);
        loop {
            let truth =
                Truth::of(program, kernel, &format!("{}_", kernel.id)).ok_or_else(|| {
                    Failure::new(format!(
                        "Warpfit cannot find kernel `{}` when it compiles the crate again\n\
                     help: the macros that declare it must expand in the same way each time",
                        kernel.name
                    ))
                })?;
            // The crate has its own copy of a library's generic and inline code, which is often all.
            let called = libraries.iter().enumerate().find_map(|(at, library)| {
                Some((
                    at,
                    truth.foreign.iter().find(|symbol| symbol.contains(&library.crate_name()))?,
                ))
            });
            let Some((next, symbol)) = called else {
                return Ok(Some(Truth { inputs: own.inputs.clone(), ..truth }));
            };
            // The two are linked by paths, which each kind of symbol spells in its own way.
            let library = libraries.remove(next).with_symbols_like(symbol);
            let library = self.get(setup, &library, Part::Library)?;
            program = truth.program.linked(library.iter().map(|survey| &survey.program));
        }
    }
}

fn roots(program: &Program, kernel: &Request, tag: &str) -> Option<Vec<Symbol>> {
    if let Some(assembly) = kernel.assembly.as_ref().filter(|_| !tag.is_empty()) {
        return Some(vec![program.root(&assembly.root)?]);
    }
    let root = |number| program.uses(&program.root(&format!("{ROOT_SYMBOL}{tag}{number}"))?).pop();
    (0..kernel.options.entry_names.len()).map(root).collect()
}

impl Truth {
    /// `tag` is what the names of the kernel's roots have before their numbers.
    pub(crate) fn of(program: Program, kernel: &Request, tag: &str) -> Option<Self> {
        let roots = roots(&program, kernel, tag)?;
        let (reached, digest) = program.reached(&roots);
        let places = reached.iter().filter_map(|symbol| program.place(symbol, 0));
        let places = places.collect::<HashSet<_>>().into_iter().collect();
        let foreign = reached.into_iter().filter(Symbol::is_foreign).map(|it| it.name).collect();
        Some(Self { program, roots, places, digest, foreign, inputs: Inputs::default() })
    }

    /// `facts` are those of the GPU's build, if there is one yet.
    pub(crate) fn compare(
        &self,
        kernel: &Request,
        twin: twin::Finished,
        facts: Option<&[u64]>,
    ) -> Option<Mismatch> {
        let copy = match twin {
            Ok(compiled) => compiled.program(),
            Err(said) => return Some(Mismatch::Refused(said)),
        };
        let Some(roots) = roots(&copy, kernel, "") else {
            return Some(Mismatch::Absent);
        };
        // A listed instance has its facts checked by the code that the macro makes.
        if let Some(facts) = facts.filter(|_| kernel.assembly.is_some()) {
            let own = copy.root(&format!("{FACTS_SYMBOL}0")).and_then(|symbol| copy.bytes(&symbol));
            if own != Some(facts.iter().flat_map(|fact| fact.to_le_bytes()).collect()) {
                return Some(Mismatch::Layout);
            }
        }
        let differences = self.roots.iter().cloned().zip(roots).filter_map(|(ours, theirs)| {
            ir::compare([&self.program, &copy], [ours, theirs], twin::judge)
        });
        differences.map(Box::new).map(Mismatch::Code).next()
    }

    /// In the GPU's build every `Copy` type is `Pod` and `DeviceCopy`, so more impls may apply. This
    /// looks for a call that then goes elsewhere, in a twin whose impls ask no more than that.
    pub(crate) fn compare_loosened(
        &self,
        setup: &Setup,
        kernel: &Request,
        (slice, texts): (&Slice, &[String]),
    ) -> Result<Option<Mismatch>, Failure> {
        let loosened = Vec::from_iter(
            texts.iter().map(|text| with_loose_bounds(text).unwrap_or(text.clone())),
        );
        if loosened == texts {
            return Ok(None);
        }
        let Ok(copy) = Twin::start(setup, slice, loosened)?.finish()? else { return Ok(None) };
        let copy = copy.program();
        // A body that needs the true bound does not compile now, and has been compared already.
        let judge = |symbol: &str| twin::judge(symbol).map(|_| Verdict::Same);
        let pairs = self.roots.iter().cloned().zip(roots(&copy, kernel, "").unwrap_or_default());
        let mut differences =
            pairs.filter_map(|pair| ir::compare([&self.program, &copy], pair.into(), judge));
        Ok(differences.next().map(Box::new).map(Mismatch::Code))
    }

    /// What could change the kernel on the host, and change neither its slice nor the crate's skeleton.
    fn unseen_inputs(&self, slice: &Slice, slicer: &Slicer) -> Inputs {
        let origins = slice.units.iter().flat_map(|unit| unit.text.origins());
        let mut files_by_line = HashMap::<_, HashSet<_>>::new();
        for (file, line) in origins {
            files_by_line.entry(*line).or_default().insert(file);
        }
        let outside = self.places.iter().filter(|(file, line)| {
            !files_by_line.get(line).into_iter().flatten().any(|own| is_same_file(file, own))
        });
        let outside = HashSet::<_>::from_iter(outside.map(|(file, _)| file.file_name()));
        let indexed = HashSet::<_>::from_iter(slicer.paths());
        let files = self.inputs.files.iter().filter(|file| {
            !indexed.contains(file.as_path()) || outside.contains(&file.file_name())
        });
        let files = files.filter_map(|file| std::path::absolute(file).ok());
        Inputs { files: files.collect(), variables: self.inputs.variables.clone() }
    }
}

/// Where the cache notes that one build of a slice has been proved.
pub(crate) struct Certificate {
    /// It holds while the crate's skeleton and its dependencies stay the same.
    by_skeleton: PathBuf,
    build: String,
}

impl Certificate {
    /// `occurrence` tells kernels apart that have the same slice.
    pub(crate) fn new(setup: &Setup, slicer: &mut Slicer, build: &str, occurrence: usize) -> Self {
        let host = &setup.host;
        let libraries = Vec::from_iter(host.externs.values().map(|file| cache::stamp(file)));
        let settings = (host.settings(), Vec::from_iter(host.cfg_options()), &host.root);
        let key = digest(&(build, occurrence, slicer.skeleton(), libraries, settings));
        Self { by_skeleton: setup.cache.path(Section::Proofs, &key), build: build.into() }
    }

    pub(crate) fn holds(&self, setup: &Setup) -> bool {
        let record = setup.cache.load(&self.by_skeleton).unwrap_or_default();
        Reader::new(&record).and_then(|mut fields| Inputs::read(&mut fields)).is_some()
    }

    /// It also holds while the host's code for the kernel stays the same.
    fn by_code(&self, setup: &Setup, truth: &Truth, inputs: &Inputs) -> PathBuf {
        let inputs = inputs.write(&mut Writer::default()).finish();
        setup.cache.path(Section::Proofs, &digest(&(&self.build, &truth.digest, inputs)))
    }

    /// `inputs` are those of the GPU's build.
    pub(crate) fn holds_for(&self, setup: &Setup, truth: &Truth, inputs: &Inputs) -> bool {
        setup.cache.load(&self.by_code(setup, truth, inputs)).is_some()
    }

    pub(crate) fn grant(
        &self,
        setup: &Setup,
        truth: &Truth,
        inputs: &Inputs,
        (slice, slicer): (&Slice, &Slicer),
    ) -> Result<(), Failure> {
        let mut unseen = truth.unseen_inputs(slice, slicer);
        unseen.files.extend(inputs.files.iter().cloned());
        setup.cache.store(&self.by_code(setup, truth, inputs), &[])?;
        setup.cache.store(&self.by_skeleton, &unseen.write(&mut Writer::default()).finish())
    }
}
