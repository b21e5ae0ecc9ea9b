//! The checks that decide the exit status. Each failure is a message.

use super::fit::Fit;
use super::module::Module;
use super::{Options, in_parallel, report};
use crate::Result;
use crate::ptxas::Ptxas;
use warpfit::plan::GpuModel;
use warpfit_compiler::Target;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Denial {
    /// A stack frame, whether for arrays, calls or spills
    LocalMemory,
    /// Values that the registers have no room for
    Spills,
}

/// The kernels that have no module for a required generation.
pub(super) fn targets(modules: &[Module], required: &[GpuModel]) -> Vec<String> {
    let oldest = modules
        .iter()
        .filter(|module| module.summary.targets.iter().min() == Some(&module.summary.target));
    let pairs =
        oldest.flat_map(|module| required.iter().map(move |gpu| (module, gpu.capability())));
    pairs
        .filter(|&(module, capability)| module.target_for(capability).is_none())
        .map(|(module, capability)| {
            format!(
                "{module} needs {}, so cannot run on sm_{capability}\nhelp: add `targets(sm_{capability})` to its attribute",
                module.summary.target
            )
        })
        .collect()
}

pub(super) fn fit(
    module: &Module,
    fit: &Fit,
    options: &Options,
    ptxas: Option<&Ptxas>,
) -> Option<String> {
    let (usage, capability) = (fit.usage.as_ref()?, fit.gpu.capability());
    let resources = usage.resources;
    let denied = |denial: &Denial| {
        let (bytes, what) = match denial {
            Denial::LocalMemory => (resources.local_bytes, "local memory"),
            Denial::Spills => (resources.spilled_bytes, "spills"),
        };
        (bytes > 0).then(|| format!("has {bytes} bytes of {what} a thread"))
    };
    let fault = match ptxas {
        Some(ptxas) if resources.registers == 0 => {
            format!("is refused by the ptxas of CUDA {}", ptxas.release)
        }
        _ if usage.largest_block == 0 && options.require.contains(&fit.gpu) => format!(
            "cannot launch {} threads, for lack of {},",
            usage.best_block,
            report::limiter(usage.occupancy.limiter)
        ),
        _ => options.deny.iter().find_map(denied)?,
    };
    Some(format!("{module}: entry `{}` {fault} on sm_{capability}", fit.entry))
}

/// What came of each run of the assembler.
pub(super) fn assemble(ptxas: &Ptxas, modules: &[Module], gpus: &[GpuModel]) -> Vec<Result<()>> {
    let pairs =
        modules.iter().flat_map(|module| gpus.iter().map(move |gpu| (module, gpu.capability())));
    let jobs: Vec<_> =
        pairs.filter(|&(module, capability)| module.summary.target.runs_on(capability)).collect();
    in_parallel(&jobs, |&(module, capability)| {
        ptxas
            .assemble(&module.ptx, Target { capability, ..module.summary.target })
            .map_err(|said| format!("{module} does not assemble for sm_{capability}:\n{said}"))
    })
}
