//! How each entry of a module fits each generation of GPU.

use super::in_parallel;
use super::module::Module;
use warpfit::plan::{GpuModel, Occupancy, Resources};

const WARP: usize = 32;

pub(super) struct Fit<'a> {
    pub entry: &'a str,
    pub gpu: GpuModel,
    /// `None` if this GPU does not load the module.
    pub usage: Option<Usage>,
}

pub(super) struct Usage {
    pub resources: Resources,
    /// Zero if no launch is legal.
    pub largest_block: usize,
    /// The declared block, or else the largest of those that give the highest occupancy.
    pub best_block: usize,
    pub occupancy: Occupancy,
}

/// For each module, each of its entries on each of `gpus`.
pub(super) fn all<'a>(modules: &'a [Module], gpus: &[GpuModel]) -> Vec<Vec<Fit<'a>>> {
    let fits = |module: &'a Module| {
        let entries = module.summary.entries.iter().map(String::as_str);
        let jobs: Vec<_> =
            entries.flat_map(|entry| gpus.iter().map(move |&gpu| (entry, gpu))).collect();
        in_parallel(&jobs, |&(entry, gpu)| {
            let is_loaded = module.target_for(gpu.capability()) == Some(module.summary.target);
            Fit { entry, gpu, usage: is_loaded.then(|| usage(module, entry, &gpu)) }
        })
    };
    modules.iter().map(fits).collect()
}

fn usage(module: &Module, entry: &str, gpu: &GpuModel) -> Usage {
    let resources = Resources::of_ptx(&module.ptx, entry, gpu);
    let occupancy = |threads| gpu.occupancy(&resources, threads, 0);
    let (largest_block, best_block) = match module.summary.threads {
        Some(threads) => (if occupancy(threads).blocks > 0 { threads } else { 0 }, threads),
        None => {
            let largest = gpu.largest_block(&resources, 0);
            let sizes = (WARP..=largest).step_by(WARP);
            (largest, sizes.max_by_key(|&size| size * occupancy(size).blocks).unwrap_or(WARP))
        }
    };
    Usage { resources, largest_block, best_block, occupancy: occupancy(best_block) }
}
