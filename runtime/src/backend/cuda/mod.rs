//! The GPU back end. Warpfit's own calls to the driver are all made in this module.

mod capture;
mod copy;
mod discover;
mod driver;
mod early;
mod event;
mod library;
mod mailbox;
mod maps;
mod module;
mod nvml;
mod queue;
mod replay;
#[cfg(target_os = "linux")]
mod shareable;
mod texture;

pub(crate) use capture::Capture;
pub use discover::GpuInfo;
pub(crate) use discover::list;
pub(crate) use queue::CudaQueue;

use super::{
    Backend, Function, Portable, Process, Profile, Queue, Replay, Side, Start, Step, TextureLayout,
};
use crate::error::{Error, Result};
use crate::kernel::{BUILT_WITHOUT_PTX, Image, Kernel};
use crate::plan::Config;
use crate::plan::Resources;
use capture::beside_captures;
use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUresult};
use discover::Card;
use driver::Driver;
use mailbox::Mailbox;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// One opening of a GPU, in the primary context that CUDA's own libraries use too.
pub(crate) struct Gpu {
    profile: Profile,
    driver: &'static Driver,
    card: Card,
    context: ManuallyDrop<Arc<CudaContext>>,
    process: Process,
    mailbox: Mailbox,
    /// Each loaded module, and its kernel. A panic's record gives the place in this list.
    modules: Mutex<Vec<(Handle<sys::CUmod_st>, &'static Kernel)>>,
    originals: Mutex<Vec<early::Original>>,
    /// Loaded by the first strided copy.
    copier: Mutex<Option<copy::Copier>>,
    spare_events: Mutex<Vec<Handle<sys::CUevent_st>>>,
}

/// One of the driver's objects.
struct Handle<T>(*mut T);

// SAFETY: any thread that has bound the context may pass the driver its handles.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Copy for Handle<T> {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl Gpu {
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        BUILT_WITHOUT_PTX.map_or(Ok(()), |platform| Err(Error::NoPtx { platform }))?;
        let (driver, card) = (Driver::get()?, Card::get(ordinal)?);
        let name = format!("{} (cuda:{ordinal})", card.name);
        let failed = |code| match code {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => card.no_memory_for_context(&name),
            code => failure(code, &name, "open the device"),
        };
        let context = CudaContext::new(ordinal).map_err(|error| failed(error.0))?;
        Ok(Self {
            mailbox: beside_captures(Mailbox::new).map_err(failed)?,
            profile: Profile {
                limits: card.limits()?,
                model: card.name.clone(),
                name,
                is_gpu: true,
                newest_ptx: driver.newest_ptx(),
                runs_any_target: false,
                runs_wide_entries: true,
                is_comparing: false,
            },
            driver,
            card,
            context: ManuallyDrop::new(context),
            process: Process::current(),
            modules: Mutex::default(),
            originals: Mutex::default(),
            copier: Mutex::default(),
            spare_events: Mutex::default(),
        })
    }

    /// Makes a call with the context current on this thread, and gives its code.
    #[inline]
    fn bound(&self, call: impl FnOnce() -> CUresult) -> CUresult {
        let mut current = null_mut();
        // SAFETY: the context is retained for as long as `self` lives.
        let code = unsafe {
            sys::cuCtxGetCurrent(&mut current);
            if current == self.context.cu_ctx() {
                CUresult::CUDA_SUCCESS
            } else {
                sys::cuCtxSetCurrent(self.context.cu_ctx())
            }
        };
        if code == CUresult::CUDA_SUCCESS { call() } else { code }
    }

    /// As [`bound`](Self::bound), with a failure worded as "cannot `action`".
    #[inline]
    fn call(&self, action: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        self.check(self.bound(call), action)
    }

    #[inline]
    fn check(&self, code: CUresult, action: &str) -> Result<()> {
        if code == CUresult::CUDA_SUCCESS {
            Ok(())
        } else {
            Err(failure(code, &self.profile.name, action))
        }
    }

    /// Lets it use another GPU's memory directly, if the driver allows that.
    fn reach(&self, peer: &Self) -> bool {
        if self.card.device == peer.card.device {
            return true;
        }
        let mut is_possible = 0;
        // SAFETY: one number is written, and both contexts are retained.
        unsafe {
            sys::cuDeviceCanAccessPeer(&mut is_possible, self.card.device, peer.card.device);
            let enable = || self.bound(|| sys::cuCtxEnablePeerAccess(peer.context.cu_ctx(), 0));
            is_possible != 0
                && matches!(
                    beside_captures(enable),
                    CUresult::CUDA_SUCCESS | CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
                )
        }
    }

    /// For destructors, which have no one to tell, and must leave a parent process's driver alone.
    fn clean_up(&self, call: impl FnOnce() -> CUresult) {
        if self.process.is_current() {
            beside_captures(|| self.bound(call));
        }
    }
}

impl Backend for Gpu {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn memory(&self) -> Result<(u64, u64)> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes the two numbers.
        self.call("ask for the free memory", || unsafe {
            sys::cuMemGetInfo_v2(&mut free, &mut total)
        })?;
        Ok((free as u64, total as u64))
    }

    fn allocate(&self, side: Side, bytes: usize) -> Result<Option<u64>> {
        if side == Side::Unified && !self.card.shares_pages_with_host()? {
            return Err(Error::unsupported(format!(
                "on {}, the host may not touch unified memory while any kernel runs, so Warpfit does not offer it\n  \
                 help: use a buffer and `pinned` memory",
                self.profile.name
            )));
        }
        let (mut on_device, mut on_host) = (0, null_mut());
        // SAFETY: each writes one address.
        let allocate = || unsafe {
            match side {
                Side::Device => sys::cuMemAlloc_v2(&mut on_device, bytes),
                Side::Unified => sys::cuMemAllocManaged(
                    &mut on_device,
                    bytes,
                    sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32,
                ),
                Side::Host => {
                    sys::cuMemHostAlloc(&mut on_host, bytes, sys::CU_MEMHOSTALLOC_PORTABLE)
                }
            }
        };
        let code = beside_captures(|| self.bound(allocate));
        if code == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            return Ok(None);
        }
        self.check(code, "allocate memory")
            .map(|()| Some(on_device | on_host.expose_provenance() as u64))
    }

    unsafe fn free(&self, side: Side, address: u64, _: usize) {
        // SAFETY: by this function's contract.
        self.clean_up(|| unsafe {
            match side {
                Side::Device | Side::Unified => sys::cuMemFree_v2(address),
                Side::Host => {
                    sys::cuMemFreeHost(std::ptr::with_exposed_provenance_mut(address as usize))
                }
            }
        });
    }

    fn new_queue(self: Arc<Self>, priority: u32) -> Result<Arc<dyn Queue>> {
        Ok(Arc::new(CudaQueue::new(&self, priority)?))
    }

    fn texture(self: Arc<Self>, layout: &TextureLayout) -> Result<(u64, Box<dyn Portable>)> {
        texture::create(self, layout)
    }

    #[cfg(target_os = "linux")]
    fn shareable(self: Arc<Self>) -> Arc<dyn super::Shareable> {
        self
    }

    fn load(
        &self,
        kernel: &'static Kernel,
        image: Option<&'static Image>,
    ) -> Result<Option<Vec<(Function, Resources)>>> {
        let no_ptx = || Error::Unsupported {
            reason: format!(
                "kernel `{}` has no PTX, because its crate was not built by rustc\n  help: build it with `cargo build`",
                kernel.name
            ),
        };
        beside_captures(|| module::load(self, kernel, image.ok_or_else(no_ptx)?))
    }

    fn resident_blocks(&self, function: Function, threads: usize, shared: usize) -> Option<usize> {
        module::resident_blocks(self, function, threads, shared)
    }

    fn resident_clusters(
        &self,
        function: Function,
        config: &Config,
        blocks: usize,
    ) -> Option<usize> {
        module::resident_clusters(self, function, config, blocks)
    }

    fn prepare(self: Arc<Self>, steps: &[Step], start: Start) -> Result<Option<Box<dyn Replay>>> {
        match beside_captures(|| replay::CudaGraph::new(self, steps, start)) {
            // One that allocates cannot be part of another.
            Err(_) if steps.iter().any(|step| matches!(step, Step::Captured(_))) => Ok(None),
            graph => Ok(Some(Box::new(graph?))),
        }
    }

    fn has_panic(&self) -> bool {
        self.mailbox.has_panic()
    }

    fn may_have_lines(&self) -> bool {
        self.mailbox.may_have_lines()
    }

    fn collect(&self, queue: &dyn Queue) -> Result<()> {
        self.mailbox.collect(queue, |number| Some(lock(&self.modules).get(number)?.1))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: every queue, event and graph holds the GPU, so nothing uses these any more.
        unsafe {
            let copier = lock(&self.copier).map(|(module, _)| module);
            for module in lock(&self.modules).drain(..).map(|(module, _)| module).chain(copier) {
                self.clean_up(|| sys::cuModuleUnload(module.0));
            }
            for event in lock(&self.spare_events).drain(..) {
                self.clean_up(|| sys::cuEventDestroy_v2(event.0));
            }
            self.clean_up(|| self.mailbox.free());
            if self.process.is_current() {
                ManuallyDrop::drop(&mut self.context);
            }
        }
    }
}

#[cold]
fn failure(code: CUresult, device: &str, action: &str) -> Error {
    if driver::is_sticky(code) {
        Error::ContextLost {
            device: device.into(),
            fault: driver::describe(code),
            suspects: Vec::new(),
        }
    } else {
        Error::System { action: format!("{action} on {device}"), cause: driver::describe(code) }
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
