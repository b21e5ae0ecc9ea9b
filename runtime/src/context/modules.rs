//! The kernels that a device has loaded, and the occupancy answers that it has given for them.
//!
//! Invariant: a kernel is loaded at most once, from the newest image that the device can run.

use crate::backend::{Backend, Function, Profile};
use crate::error::{Error, Refusal, Resource, Result};
use crate::kernel::{Image, Kernel};
use crate::plan::{Config, Misfit, Resources, WARP};
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

/// No thread may have more local memory, whatever the GPU.
const MOST_LOCAL_BYTES: usize = 511 * 1024;

pub(crate) struct Modules {
    backend: Arc<dyn Backend>,
    most_local_bytes: usize,
    /// By the kernel's number.
    loaded: Vec<Option<Loaded>>,
}

pub(crate) struct Loaded {
    pub image: Option<&'static Image>,
    /// The scalar entry, then the wide one if there is one.
    entries: Vec<Entry>,
    /// What the layer above keeps about the kernel on this device.
    memo: Option<Box<dyn Any + Send>>,
}

pub(crate) struct Entry {
    pub function: Function,
    pub resources: Resources,
    /// By warps and dynamic shared bytes, rounded up to what every GPU allots.
    answers: RefCell<BTreeMap<(u16, u16), usize>>,
    /// By dynamic shared bytes. A kernel with clusters declares its block.
    cluster_answers: RefCell<BTreeMap<usize, usize>>,
}

impl Modules {
    pub(super) fn new(backend: Arc<dyn Backend>, total_bytes: u64) -> Self {
        let Profile { limits, is_gpu, .. } = backend.profile();
        // Local memory is reserved for every thread that the GPU can hold.
        let all_threads = limits.multiprocessors * limits.threads_per_multiprocessor;
        let room = if *is_gpu { total_bytes as usize / all_threads.max(1) } else { usize::MAX };
        Self { backend, most_local_bytes: room.min(MOST_LOCAL_BYTES), loaded: Vec::new() }
    }

    /// Loads a kernel, unless that has been done. `false` means that there is no memory for it.
    #[inline]
    pub(super) fn load(&mut self, kernel: &'static Kernel) -> Result<bool> {
        if self.find(kernel).is_some() { Ok(true) } else { self.load_anew(kernel) }
    }

    #[cold]
    fn load_anew(&mut self, kernel: &'static Kernel) -> Result<bool> {
        let (profile, room) = (self.backend.profile(), self.most_local_bytes);
        let image = best_image(profile, kernel)?;
        let Some(entries) = self.backend.load(kernel, image)? else { return Ok(false) };
        let need = entries.first().map_or(0, |(_, resources)| resources.local_bytes);
        if need > room {
            return Err(never_fits(profile, kernel, Resource::LocalMemory, need, room));
        }
        let entries = entries
            .into_iter()
            .map(|(function, resources)| Entry {
                function,
                resources,
                answers: RefCell::default(),
                cluster_answers: RefCell::default(),
            })
            .collect();
        let id = kernel.id.get();
        self.loaded.resize_with(self.loaded.len().max(id + 1), || None);
        self.loaded[id] = Some(Loaded { image, entries, memo: None });
        Ok(true)
    }

    /// A kernel that has been loaded.
    #[inline]
    pub(crate) fn get(&self, kernel: &Kernel) -> &Loaded {
        self.find(kernel).expect("a kernel is loaded before it is planned")
    }

    #[inline]
    fn find(&self, kernel: &Kernel) -> Option<&Loaded> {
        self.loaded.get(kernel.id.get())?.as_ref()
    }

    /// Where the layer above keeps what it knows of the kernel of this number, once that is loaded.
    #[inline]
    pub(crate) fn memo(&mut self, number: usize) -> Option<&mut Option<Box<dyn Any + Send>>> {
        Some(&mut self.loaded.get_mut(number)?.as_mut()?.memo)
    }

    /// How many such blocks a multiprocessor holds. Their sizes are within the device's limits.
    pub(crate) fn resident(&self, entry: &Entry, threads: usize, shared_bytes: usize) -> usize {
        const SHARED_UNIT: usize = 128;
        let key = (
            threads.div_ceil(WARP) as u16,
            (shared_bytes + entry.resources.static_shared_bytes).div_ceil(SHARED_UNIT) as u16,
        );
        *entry.answers.borrow_mut().entry(key).or_insert_with(|| {
            let limits = &self.backend.profile().limits;
            let by_model = || limits.occupancy(&entry.resources, threads, shared_bytes).blocks;
            let by_device = self.backend.resident_blocks(entry.function, threads, shared_bytes);
            by_device.unwrap_or_else(by_model)
        })
    }

    /// How many clusters of so many such `blocks` the whole device holds.
    pub(crate) fn resident_clusters(&self, entry: &Entry, config: &Config, blocks: usize) -> usize {
        *entry.cluster_answers.borrow_mut().entry(config.shared_bytes).or_insert_with(|| {
            self.backend.resident_clusters(entry.function, config, blocks).unwrap_or_else(|| {
                let each = self.resident(entry, config.threads(), config.shared_bytes);
                // The CPU device runs a cluster on one core, however few it has.
                (each * self.backend.profile().limits.multiprocessors).div_ceil(blocks)
            })
        })
    }
}

impl Loaded {
    #[inline]
    pub(crate) fn entry(&self, is_wide: bool) -> &Entry {
        // A strided form has one entry, which takes packs or single items.
        &self.entries[usize::from(is_wide && self.entries.len() > 1)]
    }
}

/// The image for the newest target that the device and its driver can run.
fn best_image(device: &Profile, kernel: &'static Kernel) -> Result<Option<&'static Image>> {
    let Some(oldest) = kernel.images.first() else { return Ok(None) };
    let (capability, ptx) = (device.limits.capability, device.newest_ptx);
    let refuse = |resource, need: u32, limit: u32| {
        Err(never_fits(device, kernel, resource, need as usize, limit as usize))
    };
    match kernel.images.iter().rfind(|image| image.runs_on(capability) && image.ptx_version <= ptx)
    {
        Some(image) => Ok(Some(image)),
        None if device.runs_any_target => Ok(Some(oldest)),
        None if oldest.target > capability && !oldest.is_specific => {
            refuse(Resource::ComputeCapability, oldest.target, capability)
        }
        None => match kernel.images.iter().find(|image| image.runs_on(capability)) {
            Some(image) => refuse(Resource::PtxVersion, image.ptx_version, ptx),
            None => refuse(Resource::Architecture, oldest.target, capability),
        },
    }
}

/// A refusal that no other configuration would avoid.
#[cold]
pub(crate) fn never_fits(
    device: &Profile,
    kernel: &Kernel,
    resource: Resource,
    need: usize,
    limit: usize,
) -> Error {
    let refused = Config { block: kernel.block.unwrap_or([1; 3]), grid: [1; 3], shared_bytes: 0 };
    let misfit = Misfit { resource, need, limit, refused, nearest: None };
    Refusal::error(kernel.name, &device.name, 0, misfit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::fake::{Fake, kernel};

    fn modules(local_bytes: usize) -> (Modules, Arc<Fake>) {
        let mut fake = Fake::with_memory(1 << 30);
        fake.resources.local_bytes = local_bytes;
        let fake = Arc::new(fake);
        (Modules::new(fake.clone(), 1 << 30), fake)
    }

    fn refusal(local_bytes: usize, images: &[(u32, u32)]) -> Resource {
        let (mut modules, kernel) = (modules(local_bytes).0, &*kernel("k", images));
        let Err(Error::Refused(refusal)) = modules.load(kernel) else { panic!("it is loaded") };
        assert!(modules.find(kernel).is_none());
        refusal.resource
    }

    #[test]
    fn the_newest_image_that_the_card_and_its_driver_can_run_is_loaded_once() {
        let (mut modules, fake) = modules(0);
        let kernel = &*kernel("k", &[(61, 60), (70, 60), (75, 71), (80, 70)]);
        assert!(modules.load(kernel).unwrap() && modules.load(kernel).unwrap());
        assert_eq!(fake.calls(), ["load sm_70"]);
    }

    #[test]
    fn a_kernel_that_can_never_run_is_refused_for_the_right_reason() {
        assert_eq!(refusal(0, &[(80, 70)]), Resource::ComputeCapability);
        assert_eq!(refusal(0, &[(70, 71)]), Resource::PtxVersion);
        assert_eq!(refusal(100_000, &[(70, 60)]), Resource::LocalMemory);
    }

    #[test]
    fn sizes_that_are_allotted_alike_share_one_occupancy_query() {
        let ((mut modules, fake), kernel) = (modules(0), &*kernel("k", &[(70, 60)]));
        modules.load(kernel).unwrap();
        let entry = modules.get(kernel).entry(false);
        for (threads, shared_bytes) in [(64, 128), (33, 1), (65, 128)] {
            assert_eq!(modules.resident(entry, threads, shared_bytes), 3);
        }
        assert_eq!(fake.calls()[1..], ["occupancy of 64 and 128", "occupancy of 65 and 128"]);
    }
}
