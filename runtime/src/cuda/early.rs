//! Lets a graph start a kernel while the one before it still runs, from sm_90 on.
//!
//! Such a kernel is a second form of its PTX, which first waits for the earlier one's writes.

use super::{Function, Gpu, lock};
use crate::device::backend::Launch;
use crate::kernel::{Image, Kernel};
use crate::plan::{Resources, volume};

const FIRST_TARGET: u32 = 90;
const FIRST_PTX: u32 = 78;
/// With no more registers than this, any block fits.
const FEW_REGISTERS: usize = 32;

/// A loaded entry, and what its early form is made from.
pub(super) struct Original {
    pub function: Function,
    pub resources: Resources,
    pub kernel: &'static Kernel,
    pub image: &'static Image,
    pub name: String,
    /// Empty until it is first asked for.
    pub early: Option<Option<Function>>,
}

impl Gpu {
    /// The form of a launch's entry that may start early, if that is a gain. Any launch that is
    /// legal for the entry is legal for that form.
    pub(super) fn early_form(&self, launch: &Launch) -> Option<Function> {
        self.driver.add_edges.filter(|_| self.limits.capability >= FIRST_TARGET)?;
        // Each block pays a little to wait, which adds up once they no longer all start together.
        let resident = self.limits.multiprocessors * self.limits.threads_per_multiprocessor;
        let threads = volume(launch.config.grid).saturating_mul(launch.config.threads());
        let function = Some(launch.function).filter(|_| threads <= resident)?;
        let mut originals = lock(&self.originals);
        let original = originals.iter_mut().find(|entry| entry.function.raw() == function.raw())?;
        if original.early.is_none() {
            original.early = Some(self.load_early_form(original));
        }
        original.early.flatten()
    }

    /// A failure only costs the graph some speed.
    fn load_early_form(&self, original: &Original) -> Option<Function> {
        // A loop gains too little to give up its read-only loads.
        if original.kernel.is_heavy || original.kernel.has_grid_barrier() {
            return None;
        }
        let (ptx, name) = (waiting_first(original.image), std::slice::from_ref(&original.name));
        let (function, needs) = self.load_text(original.kernel, &ptx, name).ok()??.pop()?;
        let has = &original.resources;
        (needs.registers <= has.registers.next_multiple_of(8).max(FEW_REGISTERS)
            && needs.local_bytes <= has.local_bytes
            && needs.static_shared_bytes <= has.static_shared_bytes)
            .then_some(function)
    }
}

/// The module, with each entry waiting for the kernel before it and then admitting the next.
fn waiting_first(image: &Image) -> String {
    let (mut text, mut is_before_body) = (String::new(), false);
    for line in image.ptx.lines() {
        is_before_body |= line.starts_with(".visible .entry ");
        if line.starts_with(".version ") && image.ptx_version() < FIRST_PTX {
            text += &format!(".version {}.{}", FIRST_PTX / 10, FIRST_PTX % 10);
        } else if line.starts_with(".target ") && image.target < FIRST_TARGET {
            text += &line.replace(&format!("sm_{}", image.target), &format!("sm_{FIRST_TARGET}"));
        } else if line == "{" && std::mem::take(&mut is_before_body) {
            text += "{\n\tgriddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;";
        } else {
            // These promise that nothing writes the memory once the kernel has started.
            text += &line.replace("ld.global.nc.", "ld.global.");
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::{Image, waiting_first};

    #[test]
    fn every_entry_waits_before_anything_else_and_no_load_is_read_only() {
        let ptx = ".version 6.0\n.target sm_70, debug\n.func f()\n{\n\tld.global.nc.b8 %rs1, [%rd1];\n}\n\
                   .visible .entry k(\n)\n.reqntid 32\n{\n{\n}\n}\n.visible .entry k_wide(\n)\n{\n}\n";
        let start = "{\n\tgriddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;";
        assert_eq!(
            waiting_first(&Image { target: 70, ptx }),
            format!(
                ".version 7.8\n.target sm_90, debug\n.func f()\n{{\n\tld.global.b8 %rs1, [%rd1];\n}}\n\
                 .visible .entry k(\n)\n.reqntid 32\n{start}\n{{\n}}\n}}\n.visible .entry k_wide(\n)\n{start}\n}}\n"
            )
        );
    }

    #[test]
    fn a_newer_target_and_version_stay() {
        let ptx = ".version 8.7\n.target sm_120\n";
        assert_eq!(waiting_first(&Image { target: 120, ptx }), ptx);
    }
}
