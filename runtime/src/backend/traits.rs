//! The traits that a back end implements. The caller's lock covers whatever changes a device.

use super::{Function, Profile, Side, Start, Step, TextureLayout};
use crate::error::Result;
use crate::kernel::{Image, Kernel};
use crate::plan::{Config, Resources};
use std::any::Any;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

/// The public handles hold these objects, and have all four of these traits.
pub(crate) trait Portable: Send + Sync + UnwindSafe + RefUnwindSafe {}

impl<T: Send + Sync + UnwindSafe + RefUnwindSafe> Portable for T {}

/// One opening of a device.
pub(crate) trait Backend: Portable {
    fn profile(&self) -> &Profile;

    /// Free and total bytes.
    fn memory(&self) -> Result<(u64, u64)>;

    /// The address of a new block of at least one byte, or `None` if there is no room.
    fn allocate(&self, side: Side, bytes: usize) -> Result<Option<u64>>;

    /// # Safety
    ///
    /// The block came from `allocate` with these arguments, and no work in flight uses it.
    unsafe fn free(&self, side: Side, address: u64, bytes: usize);

    /// Work of a higher `priority` is started first. Ordinary queues have 0.
    fn new_queue(self: Arc<Self>, priority: u32) -> Result<Arc<dyn Queue>>;

    /// The handle by which kernels sample a texture, and what keeps that valid.
    fn texture(self: Arc<Self>, _: &TextureLayout) -> Result<(u64, Box<dyn Portable>)> {
        Ok((0, Box::new(())))
    }

    /// Its memory that other processes can map.
    #[cfg(target_os = "linux")]
    fn shareable(self: Arc<Self>) -> Arc<dyn super::Shareable> {
        Arc::new(super::shareable::OnHost)
    }

    /// Takes in a queue that was made beside one of its own, by way of [`Queue::native`].
    fn adopt(self: Arc<Self>, queue: Arc<dyn Queue>) -> Arc<dyn Queue> {
        queue
    }

    /// Loads each of an image's entries. `None` means that there is no memory for them.
    fn load(
        &self,
        kernel: &'static Kernel,
        image: Option<&'static Image>,
    ) -> Result<Option<Vec<(Function, Resources)>>>;

    /// How many such blocks a multiprocessor holds, if the device knows better than the model.
    fn resident_blocks(&self, _: Function, _threads: usize, _shared_bytes: usize) -> Option<usize> {
        None
    }

    /// How many clusters of so many blocks the device holds, if it knows better than the model.
    fn resident_clusters(&self, _: Function, _: &Config, _blocks: usize) -> Option<usize> {
        None
    }

    /// The steps as one thing to run. `None` where submitting them one by one is no slower.
    fn prepare(self: Arc<Self>, _: &[Step], _: Start) -> Result<Option<Box<dyn Replay>>> {
        Ok(None)
    }

    /// Whether a kernel has left a panic for [`collect`](Self::collect). It costs one load.
    fn has_panic(&self) -> bool {
        false
    }

    /// Whether kernels may have left lines for [`collect`](Self::collect).
    fn may_have_lines(&self) -> bool {
        false
    }

    /// Prints what kernels have printed, and returns a panic as an error. No kernel is in flight.
    fn collect(&self, _: &dyn Queue) -> Result<()> {
        Ok(())
    }
}

/// Runs steps in order.
pub(crate) trait Queue: Portable {
    /// # Safety
    ///
    /// The step's memory is valid, and free of conflicting use, until it has run.
    unsafe fn submit(&self, step: &Step) -> Result<()>;

    fn sync(&self) -> Result<()>;

    /// Has later work here wait for what `other`, of the same device, has been given so far.
    fn follow(&self, other: &dyn Queue) -> Result<()>;

    fn mark(&self) -> Result<Box<dyn Marker>>;

    /// Starts to move some unified memory to one `side`. It is only a hint.
    fn prefetch(&self, _address: u64, _bytes: usize, _to: Side) -> Result<()> {
        Ok(())
    }

    /// Lets its copies write the memory of another device's queue, and says whether that is possible.
    fn connect(&self, _other: &dyn Queue) -> bool {
        false
    }

    /// The number of the graph that other code is capturing its work into, if there is one.
    fn capture(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Has that graph keep a `token` for as long as it can be replayed.
    fn attach(&self, _token: Arc<()>) -> Result<()> {
        Ok(())
    }

    /// Whether this thread may give it work.
    fn is_usable_here(&self) -> bool {
        true
    }

    /// The back end's own type for it, from behind any wrapper.
    fn native(&self) -> &dyn Any;
}

/// A point in a queue's work.
pub(crate) trait Marker: Portable + Any {
    fn is_reached(&self) -> Result<bool>;

    fn wait(&self) -> Result<()>;

    /// Waits for both, which are of one device. Zero if `earlier` is the later.
    fn since(&self, earlier: &dyn Marker) -> Result<Duration>;
}

/// A chain of steps that the device has prepared.
pub(crate) trait Replay: Portable + Any {
    /// Turns the `old` steps into the `new` in place. If that cannot be done, drop the replay.
    fn change(&self, old: &[Step], new: &[Step]) -> bool;

    /// # Safety
    ///
    /// The steps' memory is valid, and free of conflicting use, until they have run.
    unsafe fn launch(&self, queue: &dyn Queue) -> Result<()>;
}
