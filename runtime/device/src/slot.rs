//! Memory that many threads may read and write.

use crate::atomic::{Atomic, Number, Ordering};
use crate::target::memory;
use crate::{Pod, Slice2, Slice3};
use core::cell::UnsafeCell;
use core::ops::Index;

/// A block's shared memory: `#[shared] tile: Shared<[[f32; 32]; 32]>`, or with a length chosen at
/// the launch, `#[shared(len = 2 * block_size)] values: Shared<[f32]>`. It starts unwritten.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel(block = 64)]
/// fn reverse_each_64(block: ThreadBlock, x: Option<&mut f32>, #[shared] near: Shared<[f32; 64]>) {
///     near[block.rank()].set(x.as_deref().copied().unwrap_or(0.0));
///     block.sync();
///     if let Some(x) = x {
///         *x = near[63 - block.rank()].get();
///     }
/// }
/// ```
pub type Shared<'a, T> = &'a Slot<T>;

/// A buffer that every thread may write anywhere. The caller passes `&mut Buffer<T>`.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel]
/// fn permute(x: &f32, place: &u32, out: Scatter<f32>) {
///     out[*place as usize].set(*x);
/// }
/// ```
pub type Scatter<'a, T> = &'a [Slot<T>];

/// A [`Scatter`] of two dimensions. The caller passes a 2-D `ViewMut`.
pub type Scatter2<'a, T> = Slice2<'a, Slot<T>>;

/// A [`Scatter`] of three dimensions. The caller passes a 3-D `ViewMut`.
pub type Scatter3<'a, T> = Slice3<'a, Slot<T>>;

/// A place that many threads reach. Like a `Cell`, it hands out copies and never references.
///
/// Threads that use one slot with no barrier between them race. Reading what nothing has written
/// is a mistake too. Either gives a wrong value and no undefined behaviour, because every bit
/// pattern is a valid `T`. The checking CPU device reports both.
///
/// ```
/// # use warpfit::{Slot, atomic::Ordering};
/// fn note(own: &Slot<u32>, visits: &Slot<u32>, greatest: &Slot<u32>) {
///     // Only this thread uses `own`. Many use the other two.
///     own.update(|count| count + 1);
///     visits.fetch_add(1);
///     greatest.atomic().fetch_max(own.get(), Ordering::Relaxed);
/// }
/// ```
#[repr(transparent)]
pub struct Slot<T: ?Sized>(UnsafeCell<T>);

impl<T: Pod> Slot<T> {
    /// Reads the value.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self) -> T {
        // SAFETY: the slot is in bounds and aligned, and any bytes are a `T`.
        unsafe { memory::read_slot(self.0.get()) }
    }

    /// Writes the value.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, value: T) {
        // SAFETY: the slot is in bounds and aligned, and nothing holds a reference into it.
        unsafe { memory::write_slot(self.0.get(), value) }
    }

    /// Reads the value and writes `change` of it, in two steps that are not atomic.
    #[inline(always)]
    #[track_caller]
    pub fn update(&self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }
}

impl<T: Number> Slot<T> {
    /// The slot as an atomic, such as `AtomicU32` or `AtomicF32`.
    ///
    /// Give a shared slot its first value with [`set`](Self::set).
    #[inline(always)]
    #[track_caller]
    pub fn atomic(&self) -> &T::Atomic {
        memory::note_atomic(self.0.get(), None);
        // SAFETY: `Number` promises the same layout, and all other accesses tolerate races.
        unsafe { &*self.0.get().cast() }
    }

    /// Adds atomically, ordering nothing else, and returns the value from before.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_add(&self, value: T) -> T {
        self.atomic().fetch_add(value, Ordering::Relaxed)
    }
}

impl<T> Slot<[T]> {
    /// A slot for each element.
    #[inline(always)]
    pub fn as_slots(&self) -> &[Slot<T>] {
        // SAFETY: a `Slot` is laid out as its contents.
        unsafe { &*(self.0.get() as *const [Slot<T>]) }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.as_slots().len()
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T, const N: usize> Slot<[T; N]> {
    /// A slot for each element.
    #[inline(always)]
    pub fn as_slots(&self) -> &[Slot<T>; N] {
        // SAFETY: a `Slot` is laid out as its contents.
        unsafe { &*self.0.get().cast() }
    }
}

impl<T: ?Sized> Slot<T> {
    /// The slot's address, for `unsafe` code.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        self.0.get()
    }
}

impl<T> Index<usize> for Slot<[T]> {
    type Output = Slot<T>;

    #[inline(always)]
    fn index(&self, index: usize) -> &Slot<T> {
        &self.as_slots()[index]
    }
}

impl<T, const N: usize> Index<usize> for Slot<[T; N]> {
    type Output = Slot<T>;

    #[inline(always)]
    fn index(&self, index: usize) -> &Slot<T> {
        &self.as_slots()[index]
    }
}
