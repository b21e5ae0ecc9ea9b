//! Lets a graph start a kernel while the one before it still runs, from sm_90 on.
//!
//! The compiler gives such a kernel a second form of its PTX, which first waits for the earlier one's writes.

use super::{Gpu, lock, module};
use crate::backend::{Function, Launch};
use crate::kernel::{Declared, Kernel};
use crate::plan::{Resources, volume};

const FIRST_TARGET: u32 = 90;
/// With no more registers than this, any block fits.
const FEW_REGISTERS: usize = 32;

/// A loaded entry, and what its early form is made from.
pub(super) struct Original {
    pub function: Function,
    pub resources: Resources,
    pub kernel: &'static Kernel,
    pub entry: &'static Declared,
    pub early_ptx: Option<&'static str>,
    /// Empty until it is first asked for.
    pub early: Option<Option<Function>>,
}

/// The form of a launch's entry that may start early, if that is a gain. Any launch that is
/// legal for the entry is legal for that form.
pub(super) fn early_form(gpu: &Gpu, launch: &Launch) -> Option<Function> {
    gpu.driver.add_edges.filter(|_| gpu.profile.limits.capability >= FIRST_TARGET)?;
    // Each block pays a little to wait, which adds up once they no longer all start together.
    let resident =
        gpu.profile.limits.multiprocessors * gpu.profile.limits.threads_per_multiprocessor;
    let threads = volume(launch.config.grid).saturating_mul(launch.config.threads());
    let function = Some(launch.function).filter(|_| threads <= resident)?;
    let mut originals = lock(&gpu.originals);
    let original = originals.iter_mut().find(|entry| entry.function == function)?;
    if original.early.is_none() {
        original.early = Some(load_early_form(gpu, original));
    }
    original.early.flatten()
}

/// A failure only costs the graph some speed.
fn load_early_form(gpu: &Gpu, original: &Original) -> Option<Function> {
    let ptx = original.early_ptx.filter(|_| !original.kernel.has_grid_barrier())?;
    let entry = std::slice::from_ref(original.entry);
    let (function, needs) = module::load_text(gpu, original.kernel, ptx, entry).ok()??.pop()?;
    let has = &original.resources;
    (needs.registers <= has.registers.next_multiple_of(8).max(FEW_REGISTERS)
        && needs.local_bytes <= has.local_bytes
        && needs.static_shared_bytes <= has.static_shared_bytes)
        .then_some(function)
}
