//! What `inspect` prints.

use super::Options;
use super::fit::{Fit, Usage};
use super::module::Module;
use crate::show::counted;
use serde_json::{Value, json};
use warpfit::plan::Limiter;

const HEADINGS: &str =
    "    generation                  registers  shared  local  spilled  largest block  occupancy\n";

pub(super) fn tables(modules: &[Module], fits: &[Vec<Fit>]) -> String {
    let mut text = String::new();
    for (module, fits) in modules.iter().zip(fits) {
        text += &format!(
            "{module}: {} lines of PTX for {}\n",
            module.ptx.lines().count(),
            module.summary.target
        );
        if module.summary.has_dynamic_shared {
            text += "  its dynamic shared memory is sized at the launch, and not counted here\n";
        }
        for fits in fits.chunk_by(|a, b| a.entry == b.entry) {
            text += &format!("  entry {}\n{HEADINGS}", fits[0].entry);
            text.extend(fits.iter().map(|fit| row(module, fit)));
        }
        text += "\n";
    }
    text
}

fn row(module: &Module, Fit { gpu, usage, .. }: &Fit) -> String {
    let figures = match (usage, module.target_for(gpu.capability())) {
        (Some(usage), _) => figures(usage),
        (None, Some(other)) => format!("takes the kernel's module for {other}"),
        (None, None) => "older than the kernel's target".into(),
    };
    format!("    sm_{:<4} {:<19} {figures}\n", gpu.capability(), gpu.name())
}

fn figures(Usage { resources, largest_block, best_block, occupancy }: &Usage) -> String {
    let registers =
        if resources.registers == 0 { "?".into() } else { resources.registers.to_string() };
    format!(
        "{registers:>9} {:>7} {:>6} {:>8} {largest_block:>14}  {:>3.0}% at {best_block} threads, limited by {}",
        resources.static_shared_bytes,
        resources.local_bytes,
        resources.spilled_bytes,
        100.0 * occupancy.fraction,
        limiter(occupancy.limiter)
    )
}

pub(super) fn limiter(limiter: Limiter) -> &'static str {
    match limiter {
        Limiter::Blocks => "blocks",
        Limiter::Registers => "registers",
        Limiter::SharedMemory => "shared memory",
        _ => "threads",
    }
}

pub(super) fn ptx(module: &Module) -> String {
    format!("// {module}\n{}", module.ptx)
}

pub(super) fn summary(modules: usize, assembled: usize, failures: usize) -> String {
    let mut parts = vec![counted(modules, "module")];
    parts.extend((assembled > 0).then(|| counted(assembled, "run") + " of the assembler"));
    parts.extend((failures > 0).then(|| counted(failures, "failure")));
    parts.join(", ")
}

pub(super) fn json(
    modules: &[Module],
    fits: &[Vec<Fit>],
    failures: &[String],
    options: &Options,
) -> String {
    let describe = |(module, fits): (&Module, &Vec<Fit>)| {
        let entries = fits.chunk_by(|a, b| a.entry == b.entry).map(|fits| {
            json!({ "name": fits[0].entry, "generations": Value::from_iter(fits.iter().map(generation)) })
        });
        json!({
            "kernel": module.kernel,
            "binaries": module.binaries,
            "target": module.summary.target.capability,
            "is_architecture_specific": module.summary.target.is_specific,
            "declared_block": module.summary.threads,
            "has_dynamic_shared": module.summary.has_dynamic_shared,
            "entries": Value::from_iter(entries),
            "ptx": options.ptx.then_some(&module.ptx),
        })
    };
    let modules = Value::from_iter(modules.iter().zip(fits).map(describe));
    format!("{:#}", json!({ "modules": modules, "failures": failures }))
}

fn generation(Fit { gpu, usage, .. }: &Fit) -> Value {
    let usage = usage.as_ref().map(|Usage { resources, largest_block, best_block, occupancy }| {
        json!({
            "registers": Some(resources.registers).filter(|&registers| registers != 0),
            "static_shared_bytes": resources.static_shared_bytes,
            "local_bytes": resources.local_bytes,
            "spilled_bytes": resources.spilled_bytes,
            "largest_block": largest_block,
            "best_block": best_block,
            "occupancy": occupancy.fraction,
            "limited_by": limiter(occupancy.limiter),
        })
    });
    json!({ "capability": gpu.capability(), "gpu": gpu.name(), "usage": usage })
}
