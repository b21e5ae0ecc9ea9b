//! From an entry's pointers to the references that the user's function takes.
//!
//! The launch has checked every length against the domain, and borrows each view as the
//! parameter does. Those two facts are the safety contract of every function here.

#![allow(clippy::mut_from_ref, clippy::missing_safety_doc)]

use super::{Position, Region, Shape};
use crate::{Slice2, Slice3, Slot, ThreadBlock, ThreadGrid};
use core::slice;

impl Position<'_> {
    /// The `ThreadBlock` parameter.
    #[inline(always)]
    pub fn thread_block(&self) -> ThreadBlock<'_> {
        ThreadBlock::new(self)
    }

    /// The `ThreadGrid` parameter. `barrier` is a word that this launch alone uses.
    #[inline(always)]
    pub unsafe fn thread_grid(&self, barrier: *mut u32) -> ThreadGrid<'_> {
        // SAFETY: the word outlives the launch, and is only used atomically during it.
        ThreadGrid::new(self.thread_block(), unsafe { &*barrier.cast() })
    }

    /// A `&T` parameter, for a thread in the domain.
    #[inline(always)]
    pub unsafe fn element<T>(&self, data: *mut T, shape: &Shape) -> &T {
        // SAFETY: the view's extent is the domain.
        unsafe { &*self.own(data, shape) }
    }

    /// A `&mut T` parameter, for a thread in the domain.
    #[inline(always)]
    pub unsafe fn element_mut<T>(&self, data: *mut T, shape: &Shape) -> &mut T {
        // SAFETY: the view's extent is the domain, and no other thread has this index.
        unsafe { &mut *self.own(data, shape) }
    }

    /// One axis at a time, so that LLVM sees an address that is in bounds and not null.
    #[inline(always)]
    unsafe fn own<T>(&self, data: *mut T, shape: &Shape) -> *mut T {
        let ([x, y, z], [row, plane]) = (self.index, shape.pitch);
        if cfg!(not(target_arch = "nvptx64")) {
            // For a strided view, the CPU device passes a pointer that only this sum brings back into it.
            return data.wrapping_add(shape.offset(self.index));
        }
        // SAFETY: the item's plane, row and element all start within the view.
        unsafe { data.add(z.unchecked_mul(plane)).add(y.unchecked_mul(row)).add(x) }
    }

    /// A `&[T]` chunk or row, for a thread in the domain.
    #[inline(always)]
    pub unsafe fn chunk<T>(&self, data: *mut T, shape: &Shape) -> &[T] {
        // SAFETY: there is a chunk for each item.
        unsafe { &*self.chunk_of(data, shape) }
    }

    /// A `&mut [T]` chunk or row, for a thread in the domain.
    #[inline(always)]
    pub unsafe fn chunk_mut<T>(&self, data: *mut T, shape: &Shape) -> &mut [T] {
        // SAFETY: there is a chunk for each item, and chunks do not overlap.
        unsafe { &mut *self.chunk_of(data, shape) }
    }

    /// The launch passes a chunk's length as the x extent and the whole span as the z extent.
    #[inline(always)]
    fn chunk_of<T>(&self, data: *mut T, shape: &Shape) -> *mut [T] {
        let start = shape.offset([0, self.index[0], 0]);
        let len = shape.extent[0].min(shape.extent[2].saturating_sub(start));
        core::ptr::slice_from_raw_parts_mut(data.wrapping_add(start), len)
    }

    /// A `#[per_warp]` parameter: the first lane of each warp that has items gets the value.
    #[inline(always)]
    pub unsafe fn per_warp<T>(&self, data: *mut T) -> Option<&mut T> {
        let owns = self.index[0].is_multiple_of(32) && self.in_domain();
        // SAFETY: there is an element for each 32 items, and one thread is first among them.
        owns.then(|| unsafe { &mut *data.add(self.index[0] / 32) })
    }

    /// A `#[per_block]` parameter: each block's first thread gets the value.
    #[inline(always)]
    pub unsafe fn per_block<T>(&self, data: *mut T) -> Option<&mut T> {
        let ([x, y, z], [width, height, _]) = (widen(self.block), widen(self.blocks));
        // SAFETY: there is an element for each block, and one thread has rank zero in it.
        (self.rank() == 0).then(|| unsafe { &mut *data.add(x + width * (y + height * z)) })
    }

    /// Narrows a view to this block's tile, which is cut short at the view's edges.
    #[inline(always)]
    pub fn tile<T>(&self, data: *mut T, shape: &Shape, tile: [usize; 3]) -> (*mut T, Shape) {
        let block = widen(self.block);
        let start = [block[0] * tile[0], block[1] * tile[1], block[2] * tile[2]];
        let fit = |axis: usize| tile[axis].min(shape.extent[axis].saturating_sub(start[axis]));
        let extent = [fit(0), fit(1), fit(2)];
        (data.wrapping_add(shape.offset(start)), Shape { extent, ..*shape })
    }

    /// A whole 1-D view: of data, atomics or slots.
    #[inline(always)]
    pub unsafe fn slice1<T>(&self, data: *mut T, shape: &Shape) -> &[T] {
        // SAFETY: the view has this length.
        unsafe { slice::from_raw_parts(data, shape.extent[0]) }
    }

    /// A whole 2-D view.
    #[inline(always)]
    pub unsafe fn slice2<T>(&self, data: *mut T, shape: &Shape) -> Slice2<'_, T> {
        // SAFETY: the view has this shape.
        unsafe { Slice2::from_raw(data, shape.extent[0], shape.extent[1], shape.pitch[0]) }
    }

    /// A whole 3-D view.
    #[inline(always)]
    pub unsafe fn slice3<T>(&self, data: *mut T, shape: &Shape) -> Slice3<'_, T> {
        // SAFETY: the view has this shape.
        unsafe { Slice3::from_raw(data, *shape) }
    }

    /// A shared parameter of fixed size at `memory`, which belongs to this block alone.
    #[inline(always)]
    pub unsafe fn shared<T>(&self, memory: *mut T) -> &Slot<T> {
        // SAFETY: a `Slot` is laid out as its contents, and may be unwritten.
        unsafe { &*memory.cast() }
    }

    /// A shared parameter whose length the launch chose.
    #[inline(always)]
    pub unsafe fn shared_slice<T>(&self, region: Region) -> &Slot<[T]> {
        let memory = core::ptr::slice_from_raw_parts(self.region::<T>(region), region.len as usize);
        // SAFETY: the launch reserved the region. A `Slot` is laid out as its contents.
        unsafe { &*(memory as *const Slot<[T]>) }
    }

    /// The start of a region of the shared memory that the launch reserved.
    #[inline(always)]
    pub fn region<T>(&self, region: Region) -> *mut T {
        self.peers.shared_memory().wrapping_add(region.offset as usize).cast()
    }
}

#[inline(always)]
fn widen([x, y, z]: [u32; 3]) -> [usize; 3] {
    [x as usize, y as usize, z as usize]
}

/// What threads may share in place of a `T`: its atomic, or a slot.
#[diagnostic::on_unimplemented(message = "`{Self}` is not Warpfit's atomic form of `{T}`")]
pub trait CellOf<T>: sealed::Sealed<T> {}

mod sealed {
    pub trait Sealed<T> {}
    impl<T> Sealed<T> for crate::Slot<T> {}
    impl<A: crate::atomic::Atomic> Sealed<A::Value> for A {}
}

impl<T, C: sealed::Sealed<T>> CellOf<T> for C {}

/// A view's elements as cells, which are laid out the same.
#[inline(always)]
pub fn as_cells<T, C: CellOf<T>>(data: *mut T) -> *mut C {
    data.cast()
}
