//! Runs the stages for each kernel of a compilation, and keeps what they share.

use crate::backend::{BackEnd, LLVM_VARIABLE};
use crate::cache::{self, Cache, digest, listing};
use crate::host::{Host, is_survey, preview_folder};
use crate::image::Image;
use crate::interface::{Compiled, CompiledInstance, Emitted, Failure, LineRun, Options};
use crate::interface::{Request, Warning, Written};
use crate::open::{self, Census, Site, Wanted};
use crate::proof::Surveys;
use crate::search::{Found, Search};
use crate::setup::Setup;
use crate::slice::Slicer;
use crate::survey::{Part, Pending};
use crate::sysroot::Sysroot;
use crate::toolchain::Toolchain;
use crate::{disagreement, dump, line_info, os, preview, workers};
use serde_json::Value;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

/// A library, the sysroot that it is made from, and the `core` in that.
const MOST_REPAIRS: usize = 3;

thread_local! {
    /// Empty before the first kernel. Then the session if there is to be one, or why it could not be started.
    static SESSION: RefCell<Option<Result<Option<Session>, String>>> = const { RefCell::new(None) };
    /// How many kernels have had each name and place.
    static SEEN: RefCell<HashMap<String, usize>> = RefCell::default();
}

/// What tells a kernel from all others of its crate, in this compilation and in a survey alike.
/// Call it once for each expansion.
pub fn kernel_id(name: &str, attribute: &Written, tokens: &[Written]) -> String {
    let key = digest(&(name, attribute, tokens));
    let count =
        SEEN.with_borrow_mut(|seen| *seen.entry(key.clone()).and_modify(|n| *n += 1).or_default());
    format!("{key}_{count}")
}

/// Compiles a kernel of the crate that rustc is working on.
///
/// Gives `None` under tools that only read code, such as rustdoc and rust-analyzer, and on other systems than Linux.
pub fn compile(kernel: impl Fn() -> Request) -> Result<Option<Compiled>, Failure> {
    if let Some(folder) = preview_folder() {
        preview::leave(&folder, &kernel());
    }
    in_session(|session| session.compile(&kernel()))
}

/// Says which of the [`wanted`] instances are about to be compiled, so that they can be built side by side.
pub fn announce<'a>(instances: impl Iterator<Item = &'a Request>) {
    SESSION.with_borrow_mut(|session| {
        if let Some(Ok(Some(Session { open: Some(search), .. }))) = session {
            search.announce(instances);
        }
    });
}

/// The instances of open kernels that the crate calls. There are none in a build that makes no program.
pub fn wanted() -> Result<Vec<Result<Wanted, Failure>>, Failure> {
    in_session(Session::wanted).map(Option::unwrap_or_default)
}

/// What a census must be able to find of a site, in this crate's code or in its users'.
pub fn record(site: impl Fn() -> Site) -> String {
    if is_survey() {
        return site().record(Value::Null, &[]);
    }
    let for_users = |session: &mut Session| {
        let host = session.setup.host.clone();
        let census = if host.is_executable() { None } else { session.census()? };
        Ok(census.map(|census| {
            let site = site();
            site.record(host.to_json(&census.survey.inputs.variables), &census.probes_of(&site))
        }))
    };
    // Whoever asks what is wanted is told of a failure.
    in_session(for_users).ok().flatten().flatten().unwrap_or_default()
}

fn in_session<T>(work: impl Fn(&mut Session) -> Result<T, Failure>) -> Result<Option<T>, Failure> {
    SESSION.with_borrow_mut(|session| {
        let mut done = once(session, &work);
        // Damage to the cache stops a stage in ways that say nothing of it. Making one folder again
        // may show that another, which it is made from, is damaged too.
        for _ in 0..MOST_REPAIRS {
            if done.as_ref().is_err_and(|failure| failure.is_news) && listing::find_damage() {
                *session = None;
                done = once(session, &work);
            }
        }
        done.map_err(cache::blame_full_disk)
    })
}

fn once<T>(
    session: &mut Option<Result<Option<Session>, String>>,
    work: impl Fn(&mut Session) -> Result<T, Failure>,
) -> Result<Option<T>, Failure> {
    let is_first = session.is_none();
    let session = match session {
        Some(session) => session,
        None => match Host::current() {
            Some(host) => session.insert(Session::start(host).map_err(|failure| failure.message)),
            None => return Ok(None),
        },
    };
    match session {
        Ok(session) => session.as_mut().map(work).transpose(),
        Err(message) => Err(Failure { is_news: is_first, ..Failure::new(message.clone()) }),
    }
}

struct Session {
    setup: Arc<Setup>,
    /// For kernels whose instances are listed, and for open ones, which have more libraries sliced.
    listed: Option<Search>,
    open: Option<Search>,
    census: Option<Result<Option<Rc<Census>>, String>>,
    /// Files and variables that an earlier kernel has told cargo of, and what one has warned of.
    tracked: HashSet<PathBuf>,
    tracked_variables: HashSet<String>,
    warned: HashSet<String>,
}

impl Session {
    /// An editor checks the code with no `rust-src` too. A build then says what is missing.
    fn start(host: Host) -> Result<Option<Self>, Failure> {
        workers::slots();
        line_info::check_variable()?;
        let toolchain = Toolchain::of(&host.rustc)?;
        if host.edition() == "2015" {
            return Err(Failure::new(
                "kernels need edition 2018 or later\nhelp: set `edition` in Cargo.toml",
            ));
        }
        if !host.makes_code() && toolchain.rust_src().is_err() {
            return Ok(None);
        }
        let cache = Cache::open()?;
        let sysroot = Sysroot::get(&cache, &toolchain)?;
        let (host, macros) = (Arc::new(host), os::own_library().unwrap_or_default());
        let back_end = BackEnd::new(&toolchain, &sysroot.server(), &macros);
        let library = sysroot.library(&cache, &toolchain, &back_end)?;
        let setup = Arc::new(Setup { library, macros, back_end, host, toolchain, cache, sysroot });
        let (listed, open, census, tracked, tracked_variables, warned) = Default::default();
        Ok(Some(Self { setup, listed, open, census, tracked, tracked_variables, warned }))
    }

    fn census(&mut self) -> Result<Option<Rc<Census>>, Failure> {
        let Setup { host, cache, .. } = &*self.setup;
        let take = || {
            let pending =
                if host.makes_code() { Pending::start(cache, host, Part::Census)? } else { None };
            let survey = pending.map(Pending::finish).transpose()?;
            Ok(survey.map(|survey| Rc::new(Census::of(survey, host.clone()))))
        };
        let taken = self.census.get_or_insert_with(|| take().map_err(|it: Failure| it.message));
        taken.clone().map_err(Failure::new)
    }

    fn wanted(&mut self) -> Result<Vec<Result<Wanted, Failure>>, Failure> {
        let census = self.census().map_err(|failure| {
            let has_errors =
                self.setup.cache.scratch().is_ok_and(|it| self.setup.host.has_errors(&it.0));
            Failure { is_news: !has_errors, ..failure }
        })?;
        let Some(census) = census else { return Ok(Vec::new()) };
        let search = self.open_search(&census);
        Ok(open::assemble(&census, &mut |name| {
            search.slicer().has_library(name)
                || search.open_library(|own| own == name).is_ok_and(|is_new| is_new)
        }))
    }

    fn open_search(&mut self, census: &Census) -> &mut Search {
        self.open.get_or_insert_with(|| {
            let host = &self.setup.host;
            let mut slicer = Slicer::new(host.clone(), None);
            for library in census.libraries() {
                slicer.add_library(library.clone());
            }
            Search::new(
                self.setup.clone(),
                slicer,
                Surveys::with_census(host, census.survey.clone()),
            )
        })
    }

    fn listed_search(&mut self, first: &Request) -> Result<&mut Search, Failure> {
        let none = match &mut self.listed {
            Some(search) => return Ok(search),
            none => none,
        };
        let census = self.census.iter().flatten().flatten().next();
        let surveys = census.map(|it| Surveys::with_census(&self.setup.host, it.survey.clone()));
        let mut surveys = surveys.unwrap_or_default();
        // A large crate is then read while it is surveyed.
        surveys.start_if_new(&self.setup, first)?;
        let slicer = Slicer::new(self.setup.host.clone(), Some(first));
        Ok(none.insert(Search::new(self.setup.clone(), slicer, surveys)))
    }

    fn compile(&mut self, kernel: &Request) -> Result<Compiled, Failure> {
        let census = if kernel.assembly.is_some() { self.census()? } else { None };
        let search = match census {
            Some(census) => self.open_search(&census),
            None => self.listed_search(kernel)?,
        };
        match search.find(kernel) {
            Ok(mut found) => {
                found.outcome.inputs.files.extend(search.slicer().device_files().iter().cloned());
                let compiled = self.finish(kernel, found);
                dump_modules(&kernel.options, &compiled).map(|()| compiled)
            }
            // A type error or a typo stops the GPU's build too, and rustc says it better.
            Err(failure) => {
                Err(Failure { is_news: failure.is_news && !search.host_has_errors(), ..failure })
            }
        }
    }

    fn finish(&mut self, kernel: &Request, Found { slice, built, mut outcome }: Found) -> Compiled {
        let texts = Vec::from_iter(slice.units.iter().map(|unit| (&*unit.file, &unit.text)));
        let mut variables = outcome.inputs.variables;
        variables.extend([dump::VARIABLE, line_info::VARIABLE, LLVM_VARIABLE].map(String::from));
        variables.retain(|name| self.tracked_variables.insert(name.clone()));
        let start = kernel.text.start().or_else(|| texts.iter().find_map(|(_, text)| text.start()));
        if let Some(start) = start.filter(|_| line_info::is_wanted()) {
            for ptx in outcome.instances.iter_mut().flat_map(|instance| &mut instance.ptx) {
                *ptx = line_info::relocate(ptx, &texts, &start);
            }
        }
        let lines = texts.into_iter().flat_map(|(slice, text)| {
            text.runs().into_iter().map(move |(slice_line, file, line)| LineRun {
                slice: slice.into(),
                slice_line,
                file,
                line,
            })
        });
        let files = outcome.inputs.files.iter().chain(&built.files);
        let files = files
            .filter_map(|file| std::path::absolute(file).ok())
            .filter(|file| self.tracked.insert(file.clone()));
        let unasked = slice.unasked.iter().filter(|place| self.warned.insert(place.to_string()));
        let mut warnings =
            Vec::from_iter(unasked.map(|place| disagreement::unasked(&kernel.name, place)));
        let of_crates = built.warnings.iter().filter(|text| self.warned.insert((*text).clone()));
        warnings.extend(of_crates.map(|text| Warning { message: text.clone(), place: None }));
        let describe = |Emitted { ptx, strided_ptx, facts, is_heavy }| {
            // A loop gains too little from an early start to give up its read-only loads.
            let image =
                |ptx| if is_heavy { Image::of(ptx) } else { Image::of(ptx).with_early_form() };
            let mut strided = strided_ptx.into_iter().map(image).map(Box::new);
            let images = ptx.into_iter().map(|ptx| Image { strided: strided.next(), ..image(ptx) });
            CompiledInstance { images: images.collect(), facts, is_heavy }
        };
        Compiled {
            lines: lines.collect(),
            files: files.collect(),
            instances: outcome.instances.into_iter().map(describe).collect(),
            variables,
            warnings,
        }
    }
}

/// Each module gets a file of its own, so that `ptxas` can read it.
fn dump_modules(options: &Options, compiled: &Compiled) -> Result<(), Failure> {
    for (name, instance) in options.entry_names.iter().zip(&compiled.instances) {
        for Image { target, ptx, .. } in &instance.images {
            let target =
                if instance.images.len() > 1 { format!("{target}.") } else { String::new() };
            dump::write(name, &format!("{target}ptx"), ptx)?;
        }
    }
    Ok(())
}
