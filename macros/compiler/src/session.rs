//! Runs the stages for each kernel of a compilation, and keeps what they share.

use crate::backend::{BackEnd, LLVM_VARIABLE};
use crate::cache::{self, Cache, digest, listing};
use crate::host::Host;
use crate::image::Image;
use crate::interface::{Compiled, CompiledInstance, Emitted, Failure, LineRun, Options};
use crate::interface::{Request, Warning, Written};
use crate::search::{Found, Search};
use crate::setup::Setup;
use crate::sysroot::Sysroot;
use crate::toolchain::Toolchain;
use crate::{disagreement, dump, line_info, os};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

/// A library, the sysroot that it is made from, and the `core` in that.
const MOST_REPAIRS: usize = 3;

thread_local! {
    /// Empty before the first kernel. Then the session, or why it could not be started.
    static SESSION: RefCell<Option<Result<Session, String>>> = const { RefCell::new(None) };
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
    search: Search,
    /// Files and variables that an earlier kernel has told cargo of, and what one has warned of.
    tracked: HashSet<PathBuf>,
    tracked_variables: HashSet<String>,
    warned: HashSet<String>,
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
        let library = sysroot.library(&cache, &toolchain, &back_end)?;
        let setup = Setup { library, macros, back_end, host, toolchain, cache, sysroot };
        let (tracked, tracked_variables, warned) = Default::default();
        Ok(Self { search: Search::new(setup, first), tracked, tracked_variables, warned })
    }

    fn compile(&mut self, kernel: &Request) -> Result<Compiled, Failure> {
        match self.search.find(kernel) {
            Ok(found) => {
                let compiled = self.finish(kernel, found);
                dump_modules(&kernel.options, &compiled).map(|()| compiled)
            }
            // A type error or a typo stops the GPU's build too, and rustc says it better.
            Err(failure) => Err(Failure { is_news: !self.search.host_has_errors(), ..failure }),
        }
    }

    fn finish(&mut self, kernel: &Request, Found { slice, built, mut outcome }: Found) -> Compiled {
        let texts = Vec::from_iter(slice.units.iter().map(|unit| (&*unit.file, &unit.text)));
        let mut variables = outcome.inputs.variables;
        variables.extend([dump::VARIABLE, line_info::VARIABLE, LLVM_VARIABLE].map(String::from));
        variables.retain(|name| self.tracked_variables.insert(name.clone()));
        if let Some(start) = kernel.text.start().filter(|_| line_info::is_wanted()) {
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
        let files =
            outcome.inputs.files.iter().chain(&built.files).chain(self.search.device_files());
        let files = files
            .filter_map(|file| std::path::absolute(file).ok())
            .filter(|file| self.tracked.insert(file.clone()));
        let unasked = slice.unasked.iter().filter(|place| self.warned.insert(place.to_string()));
        let mut warnings =
            Vec::from_iter(unasked.map(|place| disagreement::unasked(&kernel.name, place)));
        let of_crates = built.warnings.iter().filter(|text| self.warned.insert((*text).clone()));
        warnings.extend(of_crates.map(|text| Warning { message: text.clone(), place: None }));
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
                if options.targets.len() > 1 { format!("sm_{target}.") } else { String::new() };
            dump::write(name, &format!("{target}ptx"), ptx)?;
        }
    }
    Ok(())
}
