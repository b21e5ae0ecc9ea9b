//! Loads and stores that Rust cannot express. The compiler's IR prelude defines them.

use crate::atomic::{AtomicBf16, AtomicF16, AtomicF32, AtomicF64, Ordering, Scope};
use crate::entry::access_width;
use crate::{Bf16, F16, Pod, Slot};
use core::arch::asm;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::sync::atomic::fence;

unsafe extern "C" {
    /// One aligned load of `width` bytes. If it races or is unwritten, the bytes are arbitrary.
    fn __warpfit_load(to: *mut u8, from: *const u8, width: usize);
    /// One aligned store of `width` bytes.
    fn __warpfit_store(to: *mut u8, from: *const u8, width: usize);
    fn __warpfit_atomic_add_f32(place: *const AtomicF32, value: f32) -> f32;
    fn __warpfit_atomic_add_f64(place: *const AtomicF64, value: f64) -> f64;
    safe fn __warpfit_in_parameters(address: usize) -> *const u8;
    safe fn __warpfit_is_shared(place: *const u8) -> bool;
    safe fn __warpfit_is_global(place: *const u8) -> bool;
    #[link_name = "__warpfit_shared_address"]
    pub(super) safe fn address_in_shared(place: *const u8) -> u32;
}

/// Reads a `T` in accesses of `width` bytes, which divides its size and aligns `place`.
#[inline(always)]
pub(crate) unsafe fn load<T>(place: *const T, width: usize) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    let (to, from) = (value.as_mut_ptr().cast::<u8>(), place.cast::<u8>());
    // SAFETY: `at..at + width` lies within a `T`.
    each_access::<T>(width, |at| unsafe { __warpfit_load(to.add(at), from.add(at), width) });
    // SAFETY: every byte was read.
    unsafe { value.assume_init() }
}

/// Writes a `T` in accesses of `width` bytes, which divides its size and aligns `place`.
#[inline(always)]
pub(crate) unsafe fn store<T>(place: *mut T, width: usize, value: T) {
    let value = ManuallyDrop::new(value);
    let (to, from) = (place.cast::<u8>(), (&raw const value).cast::<u8>());
    // SAFETY: `at..at + width` lies within a `T`.
    each_access::<T>(width, |at| unsafe { __warpfit_store(to.add(at), from.add(at), width) });
}

/// Most values take one access, which is simplified sooner if it is not in a loop.
#[inline(always)]
fn each_access<T>(width: usize, mut access: impl FnMut(usize)) {
    if size_of::<T>() == width {
        return access(0);
    }
    let mut at = 0;
    while at < size_of::<T>() {
        access(at);
        at += width;
    }
}

/// Reads a slot, which other threads may be writing.
#[inline(always)]
pub(crate) unsafe fn read_slot<T>(place: *mut T) -> T {
    // SAFETY: a type's alignment divides its size, and the slot has that alignment.
    unsafe { load(place, const { access_width(align_of::<T>()) }) }
}

/// Writes a slot, which other threads may be using.
#[inline(always)]
pub(crate) unsafe fn write_slot<T>(place: *mut T, value: T) {
    // SAFETY: as in `read_slot`.
    unsafe { store(place, const { access_width(align_of::<T>()) }, value) }
}

#[inline(always)]
pub(crate) fn note_atomic<T>(_place: *mut T, _: Option<Scope>) {}

#[inline(always)]
pub(crate) fn note_fence(_: Option<Scope>) {}

#[inline(always)]
pub(crate) fn atomic_add_f32(place: &AtomicF32, value: f32, order: Ordering) -> f32 {
    // SAFETY: the place is an atomic.
    ordered(order, || unsafe { __warpfit_atomic_add_f32(place, value) })
}

#[inline(always)]
pub(crate) fn atomic_add_f64(place: &AtomicF64, value: f64, order: Ordering) -> f64 {
    // SAFETY: the place is an atomic.
    ordered(order, || unsafe { __warpfit_atomic_add_f64(place, value) })
}

/// Adds a half to the one at a place that is not a thread's own, and gives the bits from before.
macro_rules! add_half {
    ($kind:literal, $place:expr, $value:expr) => {{
        let before;
        // SAFETY: the place is an atomic, which only a buffer or a slot can hold.
        unsafe {
            asm!(
                concat!("atom.add.noftz.", $kind, " {}, [{}], {};"),
                out(reg16) before,
                in(reg64) core::ptr::from_ref($place),
                in(reg16) $value.to_bits(),
            );
        }
        before
    }};
}

#[inline(always)]
pub(crate) fn atomic_add_f16(place: &AtomicF16, value: F16, order: Ordering) -> F16 {
    ordered(order, || F16::from_bits(add_half!("f16", place, value)))
}

#[inline(always)]
pub(crate) fn atomic_add_bf16(place: &AtomicBf16, value: Bf16, order: Ordering) -> Bf16 {
    match super::has_sm_90() {
        true => ordered(order, || Bf16::from_bits(add_half!("bf16", place, value))),
        false => place.update(order, |old| old + value),
    }
}

/// Where an entry's parameter number `NUMBER` lies. Only the entry itself may call it.
#[inline(always)]
pub fn table<T, const NUMBER: usize>() -> *const T {
    let address;
    // SAFETY: it computes an address. The compiler puts the parameter's name in.
    unsafe {
        asm!("mov.b64 {}, __warpfit_parameter_{};", out(reg64) address, const NUMBER, options(pure, nomem));
    }
    __warpfit_in_parameters(address).cast()
}

/// Gives a relaxed operation an ordering.
#[inline(always)]
fn ordered<T>(order: Ordering, relaxed: impl FnOnce() -> T) -> T {
    if !matches!(order, Ordering::Relaxed | Ordering::Acquire) {
        fence(order);
    }
    let before = relaxed();
    if !matches!(order, Ordering::Relaxed | Ordering::Release) {
        fence(Ordering::Acquire);
    }
    before
}

/// A slot's address within shared memory, if it is there. This is nearly always known at build time.
#[inline(always)]
pub(crate) fn shared_address<T>(slot: &Slot<T>) -> Option<u32> {
    let place = slot.as_ptr().cast();
    __warpfit_is_shared(place).then(|| address_in_shared(place))
}

#[inline(always)]
pub(crate) fn prefetch(place: *const u8) {
    if __warpfit_is_global(place) {
        // SAFETY: it is a hint, which neither faults nor changes memory.
        unsafe {
            asm!(
                "{{ .reg .b64 place; cvta.to.global.u64 place, {}; prefetch.global.L2 [place]; }}",
                in(reg64) place.addr(),
                options(nomem),
            );
        }
    }
}

/// Starts an asynchronous copy, or says that the hardware cannot make this one.
#[inline(always)]
pub(crate) fn start_copy<T: Pod>(from: &T, to: &Slot<T>) -> bool {
    let from = core::ptr::from_ref(from).cast::<u8>();
    let is_possible = align_of::<T>() >= 16 && __warpfit_is_global(from);
    let Some(to) = shared_address(to).filter(|_| is_possible) else { return false };
    // SAFETY: both pieces are aligned and in their spaces, and last as long as the block. However
    // late the copy is made, it only leaves arbitrary bytes in a slot.
    each_access::<T>(16, |at| unsafe {
        asm!(
            "{{ .reg .b64 from; cvta.to.global.u64 from, {1}; cp.async.cg.shared.global [{0}], [from], 16; }}",
            in(reg32) to + at as u32,
            in(reg64) from.add(at),
        );
    });
    true
}

#[inline(always)]
pub(crate) fn commit_copies() {
    // SAFETY: it only counts copies.
    unsafe { asm!("cp.async.commit_group;") }
}

#[inline(always)]
pub(crate) fn wait_for_copies<const PENDING: usize>() {
    // SAFETY: it only waits.
    unsafe { asm!("cp.async.wait_group {};", const PENDING) }
}
