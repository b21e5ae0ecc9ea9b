//! Runs the stages for each kernel of a compilation, and keeps what they share.

use crate::backend::{BackEnd, LLVM_VARIABLE};
use crate::build::Build;
use crate::cache::{self, Cache, Section, digest, listing};
use crate::dependencies::{Built, Package};
use crate::host::Host;
use crate::image::Image;
use crate::interface::{Compiled, CompiledInstance, Emitted, Failure, LineRun, Options, Request};
use crate::names::{LIBRARY_FILE, MAIN_FILE};
use crate::outcome::Outcome;
use crate::setup::Setup;
use crate::slice::{Slice, Slicer};
use crate::sysroot::Sysroot;
use crate::toolchain::Toolchain;
use crate::{dump, line_info, os};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

/// A library, the sysroot that it is made from, and the `core` in that.
const MOST_REPAIRS: usize = 3;

thread_local! {
    /// Empty before the first kernel. Then the session, or why it could not be started.
    static SESSION: RefCell<Option<Result<Session, String>>> = const { RefCell::new(None) };
}

/// Compiles a kernel of the crate that rustc is working on.
///
/// Gives `None` under tools that only read code, such as rustdoc and rust-analyzer.
pub fn compile(kernel: impl Fn() -> Request) -> Result<Option<Compiled>, Failure> {
    SESSION.with_borrow_mut(|session| {
        let mut compiled = compile_in(session, &kernel);
        // Damage to the cache stops a stage in ways that say nothing of it. Making one folder again
        // may show that another, which it is made from, is damaged too.
        for _ in 0..MOST_REPAIRS {
            if compiled.as_ref().is_err_and(|failure| failure.is_news) && listing::find_damage() {
                *session = None;
                compiled = compile_in(session, &kernel);
            }
        }
        compiled.map_err(cache::blame_full_disk)
    })
}

fn compile_in(
    session: &mut Option<Result<Session, String>>,
    kernel: impl Fn() -> Request,
) -> Result<Option<Compiled>, Failure> {
    let is_first = session.is_none();
    let session = match session {
        Some(session) => session,
        None => match Host::current() {
            Some(host) => {
                session.insert(Session::start(host, &kernel()).map_err(|failure| failure.message))
            }
            None => return Ok(None),
        },
    };
    match session {
        Ok(session) => session.compile(&kernel()).map(Some),
        Err(message) => Err(Failure { is_news: is_first, ..Failure::new(message.clone()) }),
    }
}

struct Session {
    setup: Setup,
    slicer: Slicer,
    package: Option<Package>,
    dependencies: HashMap<BTreeSet<String>, Rc<Built>>,
    /// Files and variables that an earlier kernel has told cargo of.
    tracked: HashSet<PathBuf>,
    tracked_variables: HashSet<String>,
    host_has_errors: Option<bool>,
}

impl Session {
    fn start(host: Host, first: &Request) -> Result<Self, Failure> {
        line_info::check_variable()?;
        let toolchain = Toolchain::of(&host.rustc)?;
        if host.edition() == "2015" {
            return Err(Failure::new(
                "kernels need edition 2018 or later\nhelp: set `edition` in Cargo.toml",
            ));
        }
        let cache = Cache::open()?;
        let sysroot = Sysroot::get(&cache, &toolchain)?;
        let (host, macros) = (Rc::new(host), os::own_library().unwrap_or_default());
        let back_end = BackEnd::new(&toolchain, &sysroot.server(), &macros);
        Ok(Self {
            slicer: Slicer::new(host.clone(), first),
            setup: Setup {
                library: sysroot.library(&cache, &toolchain, &back_end)?,
                macros,
                back_end,
                host,
                toolchain,
                cache,
                sysroot,
            },
            package: None,
            dependencies: HashMap::new(),
            tracked: HashSet::new(),
            tracked_variables: HashSet::new(),
            host_has_errors: None,
        })
    }

    fn compile(&mut self, kernel: &Request) -> Result<Compiled, Failure> {
        self.compile_for_gpu(kernel).map_err(|failure| {
            // A type error or a typo stops the GPU's build too, and rustc says it better.
            let check = || {
                self.setup
                    .cache
                    .scratch()
                    .is_ok_and(|scratch| self.setup.host.has_errors(&scratch.0))
            };
            Failure { is_news: !*self.host_has_errors.get_or_insert_with(check), ..failure }
        })
    }

    fn compile_for_gpu(&mut self, kernel: &Request) -> Result<Compiled, Failure> {
        let mut extra_crates = Vec::new();
        loop {
            let slice = self.slicer.slice(kernel, &extra_crates)?;
            let Some(built) = self.dependencies(&slice)? else { continue };
            dump::write(&kernel.name, "rs", &slice.main.text)?;
            let entry = self.setup.cache.path(Section::Kernels, &self.key(kernel, &slice, &built));
            let is_usable = |outcome: &Outcome| {
                // Only a build leaves its IR.
                dump::folder().is_none()
                    && outcome.more_crates.iter().all(|name| slice.spare_crates.contains(name))
            };
            let outcome = match self
                .setup
                .cache
                .load(&entry)
                .and_then(|record| Outcome::read(&record))
                .filter(is_usable)
            {
                Some(outcome) => outcome,
                None => {
                    let outcome = Build::new(&self.setup, kernel, &slice, &built)?.run()?;
                    self.setup.cache.store(&entry, &outcome.record())?;
                    outcome
                }
            };
            if outcome.more_crates.is_empty() {
                let compiled = self.finish(kernel, &slice, &built, outcome);
                dump_modules(&kernel.options, &compiled)?;
                return Ok(compiled);
            }
            extra_crates.extend(outcome.more_crates);
        }
    }

    /// The slice's dependencies, or `None` if one is the package's library, so that it must be
    /// sliced again with that open.
    fn dependencies(&mut self, slice: &Slice) -> Result<Option<Rc<Built>>, Failure> {
        if slice.crates.is_empty() && slice.spare_crates.is_empty() {
            return Ok(Some(Rc::default()));
        }
        let package = match &mut self.package {
            Some(package) => package,
            none => none.insert(Package::current(&self.setup.toolchain)?),
        };
        if let Some((name, root)) = package.library()
            && (slice.crates.contains(&name) || slice.spare_crates.contains(&name))
            && self.slicer.add_library(&name, &root)
        {
            return Ok(None);
        }
        if !slice.crates.is_empty() && !self.dependencies.contains_key(&slice.crates) {
            self.dependencies
                .insert(slice.crates.clone(), Rc::new(package.build(&self.setup, &slice.crates)?));
        }
        Ok(Some(self.dependencies.get(&slice.crates).cloned().unwrap_or_default()))
    }

    /// Stands for everything that goes into a build, but for the files that the slice includes.
    fn key(&self, kernel: &Request, slice: &Slice, built: &Built) -> String {
        let code = (
            &slice.main.text,
            slice.library.as_ref().map(|(name, library)| (name, &library.text)),
            &kernel.options,
        );
        let libraries: Vec<_> = built
            .bitcode
            .iter()
            .chain(built.externs.values())
            .chain([&self.setup.macros])
            .map(|file| cache::stamp(file))
            .collect();
        digest(&(
            code,
            libraries,
            &self.setup.library,
            &self.setup.host.runtime,
            self.setup.host.edition(),
            self.setup.flags(slice),
        ))
    }

    fn finish(
        &mut self,
        kernel: &Request,
        slice: &Slice,
        built: &Built,
        mut outcome: Outcome,
    ) -> Compiled {
        let texts: Vec<_> = [(MAIN_FILE, &slice.main)]
            .into_iter()
            .chain(slice.library.as_ref().map(|library| (LIBRARY_FILE, &library.1)))
            .collect();
        outcome
            .variables
            .extend([dump::VARIABLE, line_info::VARIABLE, LLVM_VARIABLE].map(String::from));
        outcome.variables.retain(|name| self.tracked_variables.insert(name.clone()));
        if let Some(start) = kernel.text.start().filter(|_| line_info::is_wanted()) {
            for ptx in outcome.instances.iter_mut().flat_map(|instance| &mut instance.ptx) {
                *ptx = line_info::relocate(ptx, &texts, &start);
            }
        }
        let lines = texts.into_iter().flat_map(|(slice, text)| {
            text.runs().into_iter().map(move |(slice_line, file, line)| LineRun {
                slice,
                slice_line,
                file,
                line,
            })
        });
        let files = outcome.files.iter().chain(&built.files).chain(self.slicer.device_files());
        let files = files
            .filter_map(|file| std::path::absolute(file).ok())
            .filter(|file| self.tracked.insert(file.clone()));
        let describe = |Emitted { ptx, facts, is_heavy }| {
            // A loop gains too little from an early start to give up its read-only loads.
            let image =
                |ptx| if is_heavy { Image::of(ptx) } else { Image::of(ptx).with_early_form() };
            CompiledInstance { images: ptx.into_iter().map(image).collect(), facts, is_heavy }
        };
        Compiled {
            lines: lines.collect(),
            files: files.collect(),
            instances: outcome.instances.into_iter().map(describe).collect(),
            variables: outcome.variables,
        }
    }
}

/// Each module gets a file of its own, so that `ptxas` can read it.
fn dump_modules(options: &Options, compiled: &Compiled) -> Result<(), Failure> {
    for (name, instance) in options.entry_names.iter().zip(&compiled.instances) {
        for Image { target, ptx, .. } in &instance.images {
            let target =
                if options.targets.len() > 1 { format!("sm_{target}.") } else { String::new() };
            dump::write(name, &format!("{target}ptx"), ptx)?;
        }
    }
    Ok(())
}
