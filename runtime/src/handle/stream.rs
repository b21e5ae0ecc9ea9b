//! A sequence of work on a device.

use super::{Buffer, Device, Event, Explainer, Graph, Recorder};
use crate::backend::Side;
use crate::context::RawStream;
use crate::error::{Error, Result};
use crate::interop::{self, Exported, ExportedMut, Importer};
use crate::kernel::Layout;
use crate::launch::Report;
use crate::memory::{
    AsElements, AsElementsMut, AsView, AsViewMut, Elements, Pinned, RawView, Texture, Unified,
    View, ViewMut, fill, transfer,
};
use cudarc::driver::{CudaStream, CudaView, CudaViewMut};
use std::fmt;
use std::sync::Arc;
use warpfit_device::__private::Sampling;
use warpfit_device::texture::{Edge, Filter, Texel};
use warpfit_device::{Composite, DeviceCopy, Pod};

/// A sequence of work on a device, from [`Device::stream`]. A `Device` is its own default stream.
///
/// Pass one to a kernel in place of the device. Work on different streams may overlap, except that
/// whatever uses a buffer comes after earlier work that conflicts with it, on any stream. Dropping
/// the last clone waits for the stream's work.
#[derive(Clone)]
pub struct Stream {
    pub(super) raw: RawStream,
}

impl Stream {
    /// The device that it runs on.
    pub fn device(&self) -> Device {
        Device::of(self.raw.context.clone())
    }

    /// Waits for its work, and returns a kernel's panic if the device has had one.
    pub fn sync(&self) -> Result<()> {
        self.raw.context.wait(|| self.raw.queue.sync())
    }

    /// Marks the end of the work that it has been given so far, to wait for, await or time.
    pub fn event(&self) -> Result<Event> {
        let marker = self.raw.context.with(|_| self.raw.queue.mark())?;
        Ok(Event::new(self.raw.context.clone(), marker))
    }

    /// A buffer with a copy of `host`.
    pub fn upload<T: DeviceCopy>(&self, host: &[T]) -> Result<Buffer<T>> {
        self.upload_plain(host)
    }

    /// As [`upload`](Self::upload), for elements that are tuples, `Option`s or arrays of derived types.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// #[gpu_kernel]
    /// fn settle(entry: &mut (u8, Option<f32>)) {
    ///     entry.1.get_or_insert(entry.0.into());
    /// }
    ///
    /// let gpu = Device::best()?;
    /// let mut entries = gpu.upload_composite(&[(1, None), (2, Some(0.5))])?;
    /// settle(&gpu, &mut entries)?;
    /// assert_eq!(entries.to_vec()?, [(1, Some(1.0)), (2, Some(0.5))]);
    /// # Ok::<(), warpfit::Error>(())
    /// ```
    pub fn upload_composite<T: Composite<Shape>, Shape>(&self, host: &[T]) -> Result<Buffer<T>> {
        self.upload_plain(host)
    }

    /// The caller knows that `T` is plain data. Whatever takes a buffer or a view relies on that.
    fn upload_plain<T: Copy>(&self, host: &[T]) -> Result<Buffer<T>> {
        let buffer = Buffer::unwritten(&self.raw.context, host.len())?;
        transfer::upload(Some(&self.raw), buffer.view().raw, host)?;
        Ok(buffer)
    }

    /// A buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::unwritten(&self.raw.context, len)?;
        self.fill(&mut buffer, T::zeroed()).map(|()| buffer)
    }

    /// A buffer of `len` copies of `value`.
    pub fn filled<T: DeviceCopy>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        let mut buffer = self.written_next("filled", len)?;
        self.fill(&mut buffer, value)?;
        Ok(buffer)
    }

    /// A buffer of `len` arbitrary elements, for a kernel that is going to write them all.
    pub fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // To the CPU, memory that was never written is not even arbitrary.
        if self.raw.context.profile.is_gpu {
            Buffer::unwritten(&self.raw.context, len)
        } else {
            self.zeros(len)
        }
    }

    /// A buffer on this stream's device with a copy of `source`, row by row. That may be on any device.
    /// From another GPU it goes directly where the driver allows that, and otherwise by way of the host. Both ways wait for the copy.
    pub fn transfer<T: Copy>(&self, source: &impl AsElements<T>) -> Result<Buffer<T>> {
        let from = source.__elements();
        let home = RawStream::default_of(from.raw.memory.context.clone());
        if !Arc::ptr_eq(&home.context, &self.raw.context) {
            self.raw.context.check_usable()?;
            if !home.context.with(|_| Ok(home.queue.connect(&*self.raw.queue)))? {
                return self.upload_plain(&transfer::to_vec(from.raw)?);
            }
            let buffer = Buffer::unwritten(&self.raw.context, from.raw.layout.len())?;
            return transfer::copy_across::<T>(from.raw, buffer.view().raw.memory).map(|()| buffer);
        }
        let buffer = self.written_next("transfer", from.raw.layout.len())?;
        let raw = RawView { layout: Layout::dense(from.raw.layout.extent), ..buffer.view().raw };
        transfer::copy::<T>(&self.raw, "copy", from, Elements { raw, ..from })?;
        Ok(buffer)
    }

    /// A texture with a copy of a 2-D view, which has from 1 to 65,000 texels along each axis.
    pub fn texture<T: Texel>(
        &self,
        texels: &impl AsView<T, 2>,
        filter: Filter,
        edge: Edge,
    ) -> Result<Texture<T>> {
        texels.view().raw.check_owner(&self.raw, "texture", "texels")?;
        let mut texture = Texture::unwritten(
            &self.raw.context,
            texels.view().shape(),
            Sampling { filter, edge },
        )?;
        self.copy(texels, &mut texture).map(|()| texture)
    }

    /// Starts to move unified memory to the GPU, after the work that writes it. Kernels then need not fetch it page by page.
    pub fn prefetch<T: DeviceCopy>(&self, memory: &Unified<T>) -> Result<()> {
        memory.prefetch(&self.raw, Side::Device)
    }

    /// As [`prefetch`](Self::prefetch), but to the host.
    pub fn prefetch_to_host<T: DeviceCopy>(&self, memory: &Unified<T>) -> Result<()> {
        memory.prefetch(&self.raw, Side::Host)
    }

    /// A buffer that the caller's next step fills. In a capture that step would not run.
    fn written_next<T: Copy>(&self, operation: &str, len: usize) -> Result<Buffer<T>> {
        if self.raw.context.with(|state| state.is_captured(self.raw.id))? {
            return Err(Error::unsupported(format!(
                "`{operation}` cannot make a buffer on a stream that is being captured into a CUDA graph\n  \
                 help: make it on another stream, or with `zeros`"
            )));
        }
        Buffer::unwritten(&self.raw.context, len)
    }

    /// Copies one view of this device's memory to another of the same shape.
    pub fn copy<T: Copy>(
        &self,
        from: &impl AsElements<T>,
        to: &mut impl AsElementsMut<T>,
    ) -> Result<()> {
        transfer::copy::<T>(&self.raw, "copy", from.__elements(), to.__elements())
    }

    /// Sets every element to `value`.
    pub fn fill<T: DeviceCopy>(&self, to: &mut impl AsElementsMut<T>, value: T) -> Result<()> {
        fill::fill(&self.raw, to.__elements().raw, value)
    }

    /// Starts a copy from pinned memory to a view of the same length.
    pub fn copy_from_pinned<T: DeviceCopy>(
        &self,
        from: &Pinned<T>,
        to: &mut impl AsViewMut<T>,
    ) -> Result<()> {
        transfer::copy::<T>(&self.raw, "copy_from_pinned", from.elements(), to.__elements())
    }

    /// Starts a copy from a view to pinned memory of the same length.
    pub fn copy_to_pinned<T: DeviceCopy>(
        &self,
        from: &impl AsView<T>,
        to: &mut Pinned<T>,
    ) -> Result<()> {
        transfer::copy::<T>(&self.raw, "copy_to_pinned", from.__elements(), to.elements())
    }

    /// Records what `work` launches on its argument. One launch or many are checked and planned
    /// here, so that running them later costs little. What it launches on anything else runs at once.
    ///
    /// An `unsafe` kernel's contract must hold at every replay. So its call has to be written in the
    /// closure itself, or say `launch!(.., replayable)`.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// # #[gpu_kernel] fn add(n: u32, x: &mut u32) { *x += n; }
    /// # fn main() -> warpfit::Result<()> {
    /// # let gpu = Device::best()?;
    /// let mut x = gpu.zeros(4)?;
    /// let mut graph = gpu.record(|on| add(on, 1, &mut x))?;
    /// graph.launch(&gpu)?;
    /// graph.update(|on| add(on, 10, &mut x))?;
    /// graph.launch(&gpu)?;
    /// assert_eq!(x.to_vec()?, [11; 4]);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn record(&self, work: impl FnOnce(&Recorder) -> Result<()>) -> Result<Graph> {
        let mut graph = Graph::empty(self.raw.context.clone());
        graph.update(work).map(|()| graph)
    }

    /// Checks and plans the one launch that `call` makes, and launches nothing.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// # #[gpu_kernel] fn double(x: &mut f32) { *x *= 2.0; }
    /// # fn main() -> warpfit::Result<()> {
    /// # let gpu = Device::best()?;
    /// let mut x = gpu.zeros(1000)?;
    /// println!("{}", gpu.explain(|on| double(on, &mut x))?);
    /// # Ok(()) }
    /// ```
    pub fn explain(&self, call: impl FnOnce(&Explainer) -> Result<()>) -> Result<Report> {
        let explainer = Explainer::new(&self.raw);
        call(&explainer).and_then(|()| explainer.only_report())
    }

    /// This stream as cudarc's, for cuBLAS, NCCL and the like.
    pub fn cuda_stream(&self) -> Result<Arc<CudaStream>> {
        Ok(interop::cuda_queue(&self.raw).inspect(|queue| queue.expose())?.stream().clone())
    }

    /// Lends a view to cudarc for reading, with no copy. Work that cudarc puts on this stream is
    /// ordered with Warpfit's own, on any stream. On another stream it is waited for.
    pub fn export<'a, T: Pod>(&'a self, view: &'a impl AsView<T>) -> Result<Exported<'a, T>> {
        Exported::new(&self.raw, view.view().raw)
    }

    /// As [`export`](Self::export), for writing too.
    pub fn export_mut<'a, T: Pod>(
        &'a self,
        view: &'a mut impl AsViewMut<T>,
    ) -> Result<ExportedMut<'a, T>> {
        Exported::new(&self.raw, view.view_mut().raw).map(ExportedMut)
    }

    /// Lets `work` make views of other code's memory, with no copy, for kernels on this stream.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// # #[gpu_kernel] fn add(x: &f32, y: &mut f32) { *y += x; }
    /// let cpu = Device::cpu()?;
    /// let (x, mut y) = (vec![1.0, 2.0], vec![10.0, 20.0]);
    /// cpu.importing(|import| add(&cpu, &import.view(&x)?, &mut import.view_mut(&mut y)?))?;
    /// assert_eq!(y, [11.0, 22.0]);
    /// # Ok::<(), warpfit::Error>(())
    /// ```
    #[inline]
    pub fn importing<'a, R>(&'a self, work: impl FnOnce(&Importer<'a>) -> R) -> R {
        Importer::scope(&self.raw, work)
    }

    /// Short for [`importing`](Self::importing) one of cudarc's views.
    pub fn import<T: Pod, R>(
        &self,
        slice: &CudaView<T>,
        work: impl FnOnce(View<T>) -> Result<R>,
    ) -> Result<R> {
        self.importing(|import| work(import.view(slice)?))
    }

    /// As [`import`](Self::import), for kernels to write too.
    pub fn import_mut<T: Pod, R>(
        &self,
        slice: &mut CudaViewMut<T>,
        work: impl FnOnce(ViewMut<T>) -> Result<R>,
    ) -> Result<R> {
        self.importing(|import| work(import.view_mut(slice)?))
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} of {})", self.raw.id, self.raw.context.name())
    }
}
