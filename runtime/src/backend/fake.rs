//! A back end for unit tests, which runs nothing and writes down what it is asked.

use super::{Backend, Function, Marker, Profile, Queue, Side, Step};
use crate::error::Result;
use crate::kernel::{Image, Kernel, KernelId};
use crate::plan::{GpuModel, Resources};
use std::any::Any;
use std::sync::{Arc, Mutex};

pub(crate) struct Fake {
    pub profile: Profile,
    /// What every entry that it loads takes.
    pub resources: Resources,
    total_bytes: u64,
    used_bytes: Mutex<u64>,
    calls: Mutex<Vec<String>>,
}

impl Fake {
    /// A T4 whose driver reads PTX 7.0.
    pub(crate) fn with_memory(total_bytes: u64) -> Self {
        let profile = Profile {
            name: "fake".into(),
            model: "fake".into(),
            limits: GpuModel::T4,
            is_gpu: true,
            newest_ptx: 70,
            runs_any_target: false,
            runs_wide_entries: true,
            is_comparing: false,
        };
        let resources = Resources::new(32, 0);
        Self { profile, resources, total_bytes, used_bytes: 0.into(), calls: Mutex::default() }
    }

    /// What it has been asked since this was last called.
    pub(crate) fn calls(&self) -> Vec<String> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    fn note(&self, call: String) {
        self.calls.lock().unwrap().push(call);
    }

    pub(crate) fn queue(self: &Arc<Self>, name: &'static str) -> Arc<dyn Queue> {
        Arc::new(FakeQueue(name, self.clone()))
    }
}

impl Backend for Fake {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn memory(&self) -> Result<(u64, u64)> {
        Ok((self.total_bytes - *self.used_bytes.lock().unwrap(), self.total_bytes))
    }

    fn allocate(&self, _: Side, bytes: usize) -> Result<Option<u64>> {
        let mut used = self.used_bytes.lock().unwrap();
        let address = Some(*used).filter(|used| used + bytes as u64 <= self.total_bytes);
        *used += address.map_or(0, |_| bytes as u64);
        self.note(format!("allocate {bytes}"));
        Ok(address)
    }

    unsafe fn free(&self, _: Side, _: u64, bytes: usize) {
        *self.used_bytes.lock().unwrap() -= bytes as u64;
        self.note(format!("free {bytes}"));
    }

    fn new_queue(self: Arc<Self>, _priority: u32) -> Result<Arc<dyn Queue>> {
        Ok(self.queue("queue"))
    }

    fn load(
        &self,
        _: &'static Kernel,
        image: Option<&'static Image>,
    ) -> Result<Option<Vec<(Function, Resources)>>> {
        self.note(format!("load sm_{}", image.unwrap().target));
        Ok(Some(vec![(Function::default(), self.resources)]))
    }

    fn resident_blocks(&self, _: Function, threads: usize, shared_bytes: usize) -> Option<usize> {
        self.note(format!("occupancy of {threads} and {shared_bytes}"));
        Some(3)
    }
}

struct FakeQueue(&'static str, Arc<Fake>);

impl Queue for FakeQueue {
    unsafe fn submit(&self, _: &Step) -> Result<()> {
        self.1.note(format!("submit to {}", self.0));
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        self.1.note(format!("sync {}", self.0));
        Ok(())
    }

    fn follow(&self, other: &dyn Queue) -> Result<()> {
        let other: &Self = other.native().downcast_ref().unwrap();
        self.1.note(format!("{} follows {}", self.0, other.0));
        Ok(())
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        Ok(Box::new(std::time::Instant::now()))
    }

    fn native(&self) -> &dyn Any {
        self
    }
}

/// A kernel with no code, and an image for each of these targets and versions of PTX.
pub(crate) fn kernel(name: &'static str, images: &[(u32, u32)]) -> &'static mut Kernel {
    let image = |&(target, ptx_version): &(u32, u32)| Image {
        target,
        is_specific: false,
        ptx_version,
        ptx: "",
        entries: &[],
        early_ptx: None,
        strided: None,
    };
    Box::leak(Box::new(Kernel {
        name,
        entry: name,
        file: "",
        line: 0,
        is_unsafe: false,
        is_unproved: false,
        axes: 1,
        is_cooperative: false,
        counts_items: false,
        block: None,
        cluster: 1,
        is_persistent: false,
        parameters: &[],
        images: Vec::from_iter(images.iter().map(image)).leak(),
        lanes: 0,
        is_heavy: false,
        prints: false,
        lines: &[],
        on_cpu: |_, _| {},
        id: KernelId::new(),
    }))
}
