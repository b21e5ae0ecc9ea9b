//! `warpfit inspect`: finds the modules, fits them to each generation, checks, and reports.

mod check;
mod fit;
mod module;
mod report;

use crate::ptxas::Ptxas;
use crate::{Result, Verdict, show};
use module::Module;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use warpfit::plan::GpuModel;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Built programs or libraries
    #[arg(required = true, value_name = "BINARY")]
    binaries: Vec<PathBuf>,
    /// Take only the kernels whose names contain this
    #[arg(long, value_name = "TEXT")]
    kernel: Option<String>,
    /// Pass over programs that hold no kernels
    #[arg(long)]
    skip_empty: bool,
    /// Print each kernel's PTX instead of its table, or with --json as well
    #[arg(long)]
    ptx: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print only failed checks and a summary
    #[arg(long, short, conflicts_with_all = ["ptx", "json"])]
    quiet: bool,
    /// Fail unless every kernel can launch on these generations, such as sm_75,sm_90
    #[arg(long, value_name = "SM", value_delimiter = ',', value_parser = generation)]
    require: Vec<GpuModel>,
    /// Fail if a kernel has this, on the required generations or else on any
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    deny: Vec<check::Denial>,
    /// Run ptxas for these generations on each module that is old enough, and fail on any error
    #[arg(long, value_name = "SM", value_delimiter = ',', value_parser = generation)]
    assemble: Vec<GpuModel>,
}

pub(crate) fn run(options: &Options) -> Result<Verdict> {
    let modules = modules(options)?;
    let is_tabled = options.json || !(options.quiet || options.ptx);
    let ptxas = match Ptxas::find() {
        Ok(ptxas) => Some(ptxas),
        Err(why) if !options.assemble.is_empty() || !options.deny.is_empty() => return Err(why),
        Err(why) if is_tabled || !options.require.is_empty() => {
            show::remark(&format!("note: registers are not counted: {why}"));
            None
        }
        Err(_) => None,
    };

    // Each fit is a run of the assembler, so there are only those that are shown or checked.
    let checked = match (&*options.require, &*options.deny) {
        ([], [_, ..]) => GpuModel::ALL,
        (required, _) => required,
    };
    let fits = fit::all(&modules, if is_tabled { GpuModel::ALL } else { checked });
    let mut failures = check::targets(&modules, &options.require);
    for (module, fits) in modules.iter().zip(&fits) {
        let fits = fits.iter().filter(|fit| checked.contains(&fit.gpu));
        failures.extend(fits.filter_map(|fit| check::fit(module, fit, options, ptxas.as_ref())));
    }
    let assembled = ptxas.map(|ptxas| check::assemble(&ptxas, &modules, &options.assemble));
    let runs = assembled.as_ref().map_or(0, Vec::len);
    failures.extend(assembled.into_iter().flatten().filter_map(Result::err));

    if options.json {
        show::print(&report::json(&modules, &fits, &failures, options))?;
    } else if options.ptx {
        modules.iter().try_for_each(|module| show::print(&report::ptx(module)))?;
    } else {
        if is_tabled {
            show::print(&report::tables(&modules, &fits))?;
        }
        show::print(&report::summary(modules.len(), runs, failures.len()))?;
    }
    failures.iter().for_each(|failure| show::remark(&format!("error: {failure}")));
    Ok(if failures.is_empty() { Verdict::Passed } else { Verdict::Failed })
}

/// Each distinct module once, by name.
fn modules(options: &Options) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    for binary in &options.binaries {
        let found = module::read(binary)?;
        if found.is_empty() && !options.skip_empty {
            return Err(format!(
                "{} holds no Warpfit kernels\nnote: the linker drops a kernel that nothing calls",
                binary.display()
            ));
        }
        modules.extend(found);
    }
    if let Some(text) = &options.kernel {
        modules.retain(|module| module.kernel.contains(text));
    }
    if modules.is_empty() {
        return Err(match &options.kernel {
            Some(text) => format!("no kernel has `{text}` in its name"),
            None => "none of the programs holds a Warpfit kernel".into(),
        });
    }
    modules.sort_by(|a, b| {
        (&a.kernel, a.summary.target, &a.ptx).cmp(&(&b.kernel, b.summary.target, &b.ptx))
    });
    modules.dedup_by(|later, first| {
        let is_same = (&later.kernel, &later.ptx) == (&first.kernel, &first.ptx);
        if is_same && first.binaries.last() != later.binaries.last() {
            first.binaries.append(&mut later.binaries);
        }
        is_same
    });
    Ok(modules)
}

fn generation(name: &str) -> Result<GpuModel> {
    let number = name.trim().to_ascii_lowercase().trim_start_matches("sm_").parse().ok();
    number.and_then(GpuModel::with_capability).ok_or_else(|| {
        let known: Vec<_> =
            GpuModel::ALL.iter().map(|gpu| format!("sm_{}", gpu.capability())).collect();
        format!("the generations are {}", known.join(", "))
    })
}

/// The result of `work` for each job, in order, from a thread for each core.
fn in_parallel<J: Sync, R: Send>(jobs: &[J], work: impl Fn(&J) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let (sender, results) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for at in numbers.take_while(|&at| at < jobs.len()) {
                    let _ = sender.send((at, work(&jobs[at])));
                }
            });
        }
    });
    let mut results: Vec<_> = results.try_iter().collect();
    results.sort_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}
