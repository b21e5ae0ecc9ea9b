//! `cuda:compared`: a back end that has the CPU repeat each of a GPU's launches. Their results must agree.

mod comparer;
mod elements;
mod mirror;

use super::{Backend, Function, Marker, Portable, Profile, Queue, Side, Step, TextureLayout};
use crate::error::Result;
use crate::kernel::{Image, Kernel};
use crate::plan::{Config, Resources};
use comparer::Comparer;
use std::any::Any;
use std::sync::Arc;

/// It prepares no chains, so a graph's launches are compared one by one. Each has ended, and its panic
/// and lines have been collected, by the time that `submit` returns.
pub(crate) struct Compared {
    gpu: Arc<dyn Backend>,
    profile: Profile,
    comparer: Comparer,
}

struct ComparedQueue {
    on_gpu: Arc<dyn Queue>,
    backend: Arc<Compared>,
}

impl Compared {
    pub(crate) fn new(gpu: Arc<dyn Backend>) -> Self {
        let profile = Profile { is_comparing: true, ..gpu.profile().clone() };
        Self { gpu, profile, comparer: Comparer::new() }
    }
}

impl Backend for Compared {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn memory(&self) -> Result<(u64, u64)> {
        self.gpu.memory()
    }

    fn allocate(&self, side: Side, bytes: usize) -> Result<Option<u64>> {
        self.gpu.allocate(side, bytes)
    }

    unsafe fn free(&self, side: Side, address: u64, bytes: usize) {
        // SAFETY: by this function's contract.
        unsafe { self.gpu.free(side, address, bytes) }
    }

    fn new_queue(self: Arc<Self>, priority: u32) -> Result<Arc<dyn Queue>> {
        self.gpu.clone().new_queue(priority).map(|queue| self.adopt(queue))
    }

    fn texture(self: Arc<Self>, layout: &TextureLayout) -> Result<(u64, Box<dyn Portable>)> {
        self.gpu.clone().texture(layout)
    }

    #[cfg(target_os = "linux")]
    fn shareable(self: Arc<Self>) -> Arc<dyn super::Shareable> {
        self.gpu.clone().shareable()
    }

    fn adopt(self: Arc<Self>, queue: Arc<dyn Queue>) -> Arc<dyn Queue> {
        Arc::new(ComparedQueue { on_gpu: queue, backend: self })
    }

    fn load(
        &self,
        kernel: &'static Kernel,
        image: Option<&'static Image>,
    ) -> Result<Option<Vec<(Function, Resources)>>> {
        self.gpu.load(kernel, image)
    }

    fn resident_blocks(&self, function: Function, threads: usize, shared: usize) -> Option<usize> {
        self.gpu.resident_blocks(function, threads, shared)
    }

    fn resident_clusters(
        &self,
        function: Function,
        config: &Config,
        blocks: usize,
    ) -> Option<usize> {
        self.gpu.resident_clusters(function, config, blocks)
    }
}

impl Queue for ComparedQueue {
    unsafe fn submit(&self, step: &Step) -> Result<()> {
        let queue = &*self.on_gpu;
        // SAFETY: by this function's contract.
        let submit = || unsafe { queue.submit(step) };
        let Step::Launch(launch) = step else { return submit() };
        // Nothing runs while it is captured.
        if queue.capture()?.is_some() {
            return submit();
        }
        queue.sync()?;
        let on_gpu =
            || submit().and_then(|()| queue.sync()).and_then(|()| self.backend.gpu.collect(queue));
        // SAFETY: by this function's contract. Work that conflicts was ordered before the wait above.
        unsafe { self.backend.comparer.run(queue, launch, on_gpu) }
    }

    fn sync(&self) -> Result<()> {
        self.on_gpu.sync()
    }

    fn follow(&self, other: &dyn Queue) -> Result<()> {
        self.on_gpu.follow(other)
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        self.on_gpu.mark()
    }

    fn prefetch(&self, address: u64, bytes: usize, to: Side) -> Result<()> {
        self.on_gpu.prefetch(address, bytes, to)
    }

    fn connect(&self, other: &dyn Queue) -> bool {
        self.on_gpu.connect(other)
    }

    fn capture(&self) -> Result<Option<u64>> {
        self.on_gpu.capture()
    }

    fn attach(&self, token: Arc<()>) -> Result<()> {
        self.on_gpu.attach(token)
    }

    fn is_usable_here(&self) -> bool {
        self.on_gpu.is_usable_here()
    }

    fn native(&self) -> &dyn Any {
        self.on_gpu.native()
    }
}
