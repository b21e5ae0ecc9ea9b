//! Atomics with a scope. The host's hold among all of its threads.

use crate::atomic::scoped::{Kind, Operation};
use crate::atomic::{AtomicU32, AtomicU64, Ordering, Scope};

#[inline]
pub(crate) fn fence(_: Scope, order: Ordering) {
    std::sync::atomic::fence(order);
}

/// A relaxed operation, which returns the bits from before.
///
/// # Safety
///
/// The place is a slot of that kind.
#[inline]
pub(crate) unsafe fn apply(
    place: *mut u8,
    kind: Kind,
    _: Scope,
    operation: Operation,
    value: u64,
) -> u64 {
    const ORDER: Ordering = Ordering::Relaxed;
    let change = |old| changed(kind, operation, old, value);
    if kind.has_64_bits() {
        // SAFETY: by this function's contract.
        let atomic = unsafe { AtomicU64::from_ptr(place.cast()) };
        atomic.try_update(ORDER, ORDER, change).unwrap_or_else(|old| old)
    } else {
        // SAFETY: by this function's contract.
        let atomic = unsafe { AtomicU32::from_ptr(place.cast()) };
        let change = |old: u32| change(old.into()).map(|new| new as u32);
        atomic.try_update(ORDER, ORDER, change).unwrap_or_else(|old| old).into()
    }
}

/// `None` if nothing is written.
fn changed(kind: Kind, operation: Operation, old: u64, value: u64) -> Option<u64> {
    let number = |&bits: &u64| match kind {
        Kind::I32 => i128::from(bits as i32),
        Kind::I64 => i128::from(bits as i64),
        _ => i128::from(bits),
    };
    let single = |bits: u64| f32::from_bits(bits as u32);
    Some(match (operation, kind) {
        (Operation::Load, _) => return None,
        (Operation::SwapIf(current), _) if current != old => return None,
        (Operation::Store | Operation::Swap | Operation::SwapIf(_), _) => value,
        (Operation::Add, Kind::F32) => (single(old) + single(value)).to_bits().into(),
        (Operation::Add, Kind::F64) => (f64::from_bits(old) + f64::from_bits(value)).to_bits(),
        (Operation::Add, _) => old.wrapping_add(value),
        (Operation::Min, _) => std::cmp::min_by_key(old, value, number),
        (Operation::Max, _) => std::cmp::max_by_key(old, value, number),
        (Operation::And, _) => old & value,
        (Operation::Or, _) => old | value,
        (Operation::Xor, _) => old ^ value,
    })
}
