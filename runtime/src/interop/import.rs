//! Other libraries' memory as ordinary views.

use super::overlap::Reach;
use super::source::{Source, SourceMut};
use super::{check_context, not_a_gpu};
use crate::backend::Queue;
use crate::backend::cuda::CudaQueue;
use crate::context::RawStream;
use crate::error::{Error, Result};
use crate::kernel::Layout;
use crate::kernel::layout::padded;
use crate::memory::{Extent, Memory, RawView, View, ViewMut, checked};
use cudarc::driver::{CudaStream, SyncOnDrop};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use warpfit_device::Pod;

/// Makes views of memory that belongs to other code, within [`Stream::importing`](crate::Stream::importing).
///
/// Only that stream can use the views. No writable one may overlap another.
pub struct Importer<'a> {
    stream: &'a RawStream,
    /// `None` on the CPU device.
    queue: Option<&'a CudaQueue>,
    memory: Arc<Memory>,
    loans: RefCell<Loans<'a>>,
}

#[derive(Default)]
struct Loans<'a> {
    /// Each view so far, and whether it is writable.
    views: Vec<(Reach, bool)>,
    /// The other streams that cudarc's slices belong to.
    homes: Vec<Arc<CudaStream>>,
    /// They tell cudarc of the kernels when they are dropped.
    guards: Vec<SyncOnDrop<'a>>,
}

#[expect(private_bounds, reason = "each method lists what it takes")]
impl<'a> Importer<'a> {
    /// A view of one of cudarc's slices or views, or on the CPU device of a host slice, array or `Vec`.
    ///
    /// If cudarc's slice belongs to another stream, kernels come after that stream's work so far, and it then
    /// waits for them. [Adopting](crate::Device::adopt_stream) that stream spares the cost.
    #[inline]
    pub fn view<T: Pod>(&self, slice: &'a (impl Source<T> + ?Sized)) -> Result<View<'_, T>> {
        let (address, len) = slice.lend(self)?;
        self.admit::<T>(address, Layout::flat(len), false).map(View::new)
    }

    /// As [`view`](Self::view), for kernels to write too.
    #[inline]
    pub fn view_mut<T: Pod>(
        &self,
        slice: &'a mut (impl SourceMut<T> + ?Sized),
    ) -> Result<ViewMut<'_, T>> {
        let (address, len) = slice.lend_mut(self)?;
        self.admit::<T>(address, Layout::flat(len), true).map(ViewMut::new)
    }

    /// A view of the elements from `start` on. The `shape` and the `strides` list x first, and count elements.
    ///
    /// It is an error if the memory is not aligned, or if a GPU cannot reach it.
    ///
    /// # Safety
    ///
    /// Each element is valid until the work that uses the view has finished, which on a GPU may be after the
    /// closure has ended. Whatever else writes the elements is ordered with this stream. On the CPU device,
    /// `start` points to host memory.
    pub unsafe fn raw<T: Pod, const D: usize>(
        &self,
        start: *const T,
        shape: impl Extent<D>,
        strides: impl Extent<D>,
    ) -> Result<View<'_, T, D>> {
        self.admit_pointer(start, &shape.axes(), &strides.axes(), false).map(View::new)
    }

    /// As [`raw`](Self::raw), for kernels to write too. The view may not overlap itself.
    ///
    /// # Safety
    ///
    /// As for `raw`, and whatever else reads the elements is ordered with this stream too.
    pub unsafe fn raw_mut<T: Pod, const D: usize>(
        &self,
        start: *mut T,
        shape: impl Extent<D>,
        strides: impl Extent<D>,
    ) -> Result<ViewMut<'_, T, D>> {
        self.admit_pointer(start, &shape.axes(), &strides.axes(), true).map(ViewMut::new)
    }

    /// A closure bounds it, so that it cannot be leaked.
    #[inline]
    pub(crate) fn scope<R>(stream: &'a RawStream, work: impl FnOnce(&Self) -> R) -> R {
        let (queue, memory) = (CudaQueue::behind(&*stream.queue), Memory::imported(stream));
        work(&Self { stream, queue, memory, loans: RefCell::default() })
    }

    fn admit_pointer<T>(
        &self,
        start: *const T,
        shape: &[usize],
        strides: &[usize],
        is_written: bool,
    ) -> Result<RawView<'_>> {
        let layout = Layout { extent: padded(shape, 1), stride: padded(strides, 0) };
        let address = start.expose_provenance() as u64;
        self.stream
            .context
            .process
            .check(|| format!("the device {}", self.stream.context.name()))?;
        if !layout.is_empty()
            && (address == 0 || self.queue.is_some_and(|queue| !queue.reaches(address)))
        {
            return Err(
                self.on_another_device(format!("no memory of that device, at {address:#x}"))
            );
        }
        self.admit::<T>(address, checked(layout, is_written)?, is_written)
    }

    /// The caller knows that the memory is this device's, and that the layout is a view's.
    #[inline]
    pub(super) fn admit<T>(
        &self,
        address: u64,
        layout: Layout,
        is_written: bool,
    ) -> Result<RawView<'_>> {
        let (element, align, memory) = (size_of::<T>(), align_of::<T>() as u64, &self.memory);
        if layout.is_empty() || element == 0 {
            // Such memory is often null, which no reference may be.
            return Ok(RawView {
                memory,
                offset: align.max(crate::backend::ALIGNMENT as u64),
                layout,
            });
        }
        let bytes =
            layout.span().checked_mul(element).filter(|&bytes| bytes <= isize::MAX as usize);
        let last = bytes.and_then(|bytes| address.checked_add(bytes as u64 - 1));
        let views = &mut self.loans.borrow_mut().views;
        let fault = match last.map(|last| Reach { start: address, last, element, layout }) {
            None => "reaches past the end of memory".into(),
            Some(_) if !address.is_multiple_of(align) => {
                format!("is not aligned for `{}`", std::any::type_name::<T>())
            }
            Some(own) => match views.iter().position(|(other, is_writable)| {
                (is_written || *is_writable) && own.may_overlap(other)
            }) {
                Some(other) => format!(
                    "overlaps view {}, and one of them is writable\n  help: pass a copy, or use a kernel that works in place",
                    other + 1
                ),
                None => {
                    views.push((own, is_written));
                    return Ok(RawView { memory, offset: address, layout });
                }
            },
        };
        Err(Error::BadView { reason: format!("imported view {} {fault}", views.len() + 1) })
    }

    /// Orders this stream after the one that a slice belongs to, and gives it as cudarc's.
    #[inline]
    pub(super) fn follow(&self, home: &Arc<CudaStream>) -> Result<&'a CudaStream> {
        let queue = self.queue.ok_or_else(|| not_a_gpu(self.stream))?;
        self.stream
            .context
            .process
            .check(|| format!("the device {}", self.stream.context.name()))?;
        check_context(self.stream, queue, home, "import", "slice")?;
        if queue.raw_here()? != home.cu_stream() {
            self.stream.context.with(|_| queue.join(home))?;
            let homes = &mut self.loans.borrow_mut().homes;
            homes.extend(
                homes
                    .iter()
                    .all(|known| known.cu_stream() != home.cu_stream())
                    .then(|| home.clone()),
            );
        }
        Ok(queue.stream())
    }

    #[inline]
    pub(super) fn guarded(&self, (address, guard): (u64, SyncOnDrop<'a>)) -> u64 {
        if !matches!(guard, SyncOnDrop::Record(None)) {
            self.loans.borrow_mut().guards.push(guard);
        }
        address
    }

    /// The number of its GPU, or `None` on the CPU device.
    pub(super) fn ordinal(&self) -> Option<usize> {
        self.queue.map(|queue| queue.stream().context().ordinal())
    }

    pub(super) fn check_host(&self) -> Result<()> {
        self.ordinal().map_or(Ok(()), |_| Err(self.on_another_device("the host's memory".into())))
    }

    #[cold]
    pub(super) fn on_another_device(&self, what: String) -> Error {
        Error::BadView {
            reason: format!(
                "{} cannot import this, which is {what}\n  help: move it there first, or use the device that has it",
                self.stream.context.name()
            ),
        }
    }
}

impl Drop for Importer<'_> {
    #[inline]
    fn drop(&mut self) {
        if Arc::strong_count(&self.memory) > 1 {
            // A graph has it, which is launched under the lock.
            let _state = self.stream.context.lock_if_ours();
            self.memory.is_returned.store(true, Relaxed);
        }
        // A slice's own stream may free it next.
        for (queue, home) in self.queue.iter().cycle().zip(&self.loans.get_mut().homes) {
            if self.stream.context.with(|_| queue.precede(home.cu_stream())).is_err()
                && self.stream.context.process.is_current()
            {
                let _ = queue.sync();
            }
        }
    }
}
