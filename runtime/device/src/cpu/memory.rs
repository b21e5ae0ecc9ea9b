//! Slots on the CPU. Blocks run on several cores, so every access is made of relaxed atomics.

use crate::atomic::{AtomicBf16, AtomicF16, AtomicF32, AtomicF64, Scope};
use crate::{Bf16, F16, Pod, Slot};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::panic::Location;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

/// What a thread does to a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// `get`.
    Read,
    /// `set`.
    Write,
    /// An operation that is atomic for all of the device's threads.
    Atomic,
    /// One that is atomic only within the block.
    BlockAtomic,
}

/// Work that goes on beside a thread, and ends in the order of its batches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Queue {
    /// From `start_copy`.
    Copies,
    /// A warpgroup's products.
    Products,
    /// A warpgroup's stores of tiles.
    Stores,
}

/// What a thread does that concerns such work. A piece of a tile, or a barrier, goes by its address.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Event {
    /// It has just written these bytes, in pieces of `align`, and a GPU would do so later.
    StartCopy { address: usize, len: usize, align: usize },
    /// It ends a batch.
    Commit(Queue),
    /// It waits for all but the newest batches.
    Wait { queue: Queue, pending: usize },
    /// It starts a load, which those who pass that barrier can rely on.
    Load { piece: usize, barrier: usize },
    /// It starts work that reads a piece.
    Read { piece: usize, by: Queue },
    /// It is about to read or write one element of a piece by itself.
    Touch { piece: usize, is_write: bool },
    /// It arrives for its whole warp, and may end the barrier's phase.
    Arrive { barrier: usize, is_last: bool },
    /// It finds that a phase has ended.
    Pass { barrier: usize },
}

/// The checking device's view of a kernel's slots.
pub trait Observer {
    /// The running thread is about to use `len` bytes, in pieces of `align`, at `address`.
    fn access(
        &self,
        access: Access,
        address: usize,
        len: usize,
        align: usize,
        at: &'static Location<'static>,
    );
    /// The running thread passes a fence. With no scope, that is the device's.
    fn fence(&self, scope: Option<Scope>);
    /// The running thread starts, or waits for, work that goes on beside it.
    fn event(&self, event: Event, at: &'static Location<'static>);
}

thread_local! {
    static OBSERVER: Cell<Option<*const dyn Observer>> = const { Cell::new(None) };
}

/// Runs `kernel` with `observer` told of what it does on this thread.
pub fn observed<R>(observer: &(dyn Observer + 'static), kernel: impl FnOnce() -> R) -> R {
    struct Restore(Option<*const dyn Observer>);
    impl Drop for Restore {
        fn drop(&mut self) {
            OBSERVER.set(self.0);
        }
    }
    let _restore = Restore(OBSERVER.replace(Some(observer)));
    kernel()
}

#[inline]
fn tell(event: impl FnOnce(&dyn Observer)) {
    if let Some(observer) = OBSERVER.get() {
        // SAFETY: `observed` borrows the observer for as long as it is set.
        event(unsafe { &*observer });
    }
}

#[inline]
#[track_caller]
fn note<T>(access: Access, place: *mut T) {
    let at = Location::caller();
    tell(|observer| observer.access(access, place.addr(), size_of::<T>(), align_of::<T>(), at));
}

#[inline]
#[track_caller]
pub(crate) fn note_atomic<T>(place: *mut T, scope: Option<Scope>) {
    note(if scope == Some(Scope::Block) { Access::BlockAtomic } else { Access::Atomic }, place);
}

#[inline]
#[track_caller]
pub(super) fn note_event(event: Event) {
    let at = Location::caller();
    tell(|observer| observer.event(event, at));
}

#[inline]
pub(crate) fn note_fence(scope: Option<Scope>) {
    tell(|observer| observer.fence(scope));
}

/// Runs `$body` for each piece of a `$value`, with `$atomic` and `$plain` pointing at that piece.
/// The pieces' size follows the alignment, so every access to one slot uses the same size.
macro_rules! for_each_piece {
    ($value:ty, $atomic:ident in $slot:expr, $plain:ident in $copy:expr, $body:expr) => {
        match align_of::<$value>() {
            1 => for_each_piece!(@ AtomicU8, u8, $value, $atomic, $slot, $plain, $copy, $body),
            2 => for_each_piece!(@ AtomicU16, u16, $value, $atomic, $slot, $plain, $copy, $body),
            4 => for_each_piece!(@ AtomicU32, u32, $value, $atomic, $slot, $plain, $copy, $body),
            _ => for_each_piece!(@ AtomicU64, u64, $value, $atomic, $slot, $plain, $copy, $body),
        }
    };
    (@ $kind:ty, $word:ty, $value:ty, $atomic:ident, $slot:expr, $plain:ident, $copy:expr, $body:expr) => {
        for piece in 0..size_of::<$value>() / size_of::<$word>() {
            let $atomic = &*$slot.cast::<$kind>().add(piece);
            let $plain = $copy.cast::<$word>().add(piece);
            $body;
        }
    };
}

/// Reads an aligned, initialised slot, which other threads may be writing.
#[inline]
#[track_caller]
pub(crate) unsafe fn read_slot<T: Pod>(place: *mut T) -> T {
    note(Access::Read, place);
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the pieces cover the `T` exactly and are aligned, and any bytes are a `T`.
    unsafe {
        for_each_piece!(T, from in place, to in value.as_mut_ptr(), *to = from.load(Ordering::Relaxed));
        value.assume_init()
    }
}

/// Writes an aligned slot, which other threads may be using.
#[inline]
#[track_caller]
pub(crate) unsafe fn write_slot<T: Pod>(place: *mut T, value: T) {
    note(Access::Write, place);
    // SAFETY: the pieces cover the `T` exactly and are aligned, and a `Pod` has no padding.
    unsafe {
        for_each_piece!(T, to in place, from in &raw const value, to.store(*from, Ordering::Relaxed))
    }
}

macro_rules! atomic_sums {
    ($($name:ident: $atomic:ty, $float:ty;)*) => {$(
        #[inline]
        pub(crate) fn $name(place: &$atomic, value: $float, order: Ordering) -> $float {
            place.update(order, |old| old + value)
        }
    )*};
}
atomic_sums! {
    atomic_add_f16: AtomicF16, F16;
    atomic_add_bf16: AtomicBf16, Bf16;
    atomic_add_f32: AtomicF32, f32;
    atomic_add_f64: AtomicF64, f64;
}

/// The CPU copies at once. The checker is told of each copy that a GPU might make later.
#[inline]
#[track_caller]
pub(crate) fn start_copy<T: Pod>(from: &T, to: &Slot<T>) -> bool {
    to.set(*from);
    if align_of::<T>() >= 16 {
        let (address, len, align) = (to.as_ptr().addr(), size_of::<T>(), align_of::<T>());
        note_event(Event::StartCopy { address, len, align });
    }
    true
}

#[inline]
pub(crate) fn prefetch(_place: *const u8) {}

#[inline]
pub(crate) fn commit_copies() {
    note_event(Event::Commit(Queue::Copies));
}

#[inline]
pub(crate) fn wait_for_copies<const PENDING: usize>() {
    note_event(Event::Wait { queue: Queue::Copies, pending: PENDING });
}

/// Reads a `T` that nothing is writing. The width of the accesses matters only to a GPU.
#[inline]
pub(crate) unsafe fn load<T>(place: *const T, _width: usize) -> T {
    // SAFETY: the caller gives an aligned, readable place.
    unsafe { place.read() }
}
