//! Atomics that hold among fewer threads than a device has, or among more.

use super::{Number, Ordering};
use crate::Slot;
use crate::target::{memory, scoped};
use crate::words::{set_word, word};

/// Among whom an operation is atomic and ordered, in place of all the device's threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The threads of one block. Its fences cost much less, since they need not wait for the L2 cache.
    /// If two blocks use the same slot, that is a race, which the checking device reports.
    Block,
    /// The host and other GPUs too, for imported memory that they use while the kernel runs.
    System,
}

impl Scope {
    /// A [`fence`](super::fence) that holds within this scope. Unlike that one, it does nothing for `Relaxed`.
    #[inline(always)]
    pub fn fence(self, order: Ordering) {
        if !matches!(order, Ordering::Relaxed) {
            memory::note_fence(Some(self));
            scoped::fence(self, order);
        }
    }
}

/// A slot as an atomic within a [`Scope`], from [`Slot::atomic_in`]. It needs sm_70.
///
/// Its methods are those of the standard library's atomics. Each is one instruction, with a fence on either side where the ordering needs one.
///
/// ```
/// # use warpfit::{atomic::{Ordering, Scope}, prelude::*};
/// #[gpu_kernel(block = 256)]
/// fn count_odd(block: ThreadBlock, x: Option<&u32>, counts: Scatter<u32>) {
///     let of_block = counts[block.index().x].atomic_in(Scope::Block);
///     of_block.fetch_add(x.map_or(0, |x| x % 2), Ordering::Relaxed);
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Scoped<'a, T> {
    slot: &'a Slot<T>,
    scope: Scope,
}

/// What an instruction takes its operands for.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

impl Kind {
    #[inline(always)]
    pub(crate) fn has_64_bits(self) -> bool {
        matches!(self, Self::U64 | Self::I64 | Self::F64)
    }
}

/// Operands are bits, and those of 32 are in the lower half.
#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Load,
    Store,
    Swap,
    /// With the bits that it expects.
    SwapIf(u64),
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

#[diagnostic::on_unimplemented(
    message = "an atomic with a scope has 32 or 64 bits, and `{Self}` does not",
    note = "`atomic()` also takes numbers of 16 bits, and holds among all the device's threads"
)]
trait Scalar: Number {
    const KIND: Kind;
}

trait Integer: Scalar {}

macro_rules! scalars {
    ($($integer:ty: $kind:ident),*; $($float:ty: $float_kind:ident),*) => {
        $(impl Scalar for $integer { const KIND: Kind = Kind::$kind; } impl Integer for $integer {})*
        $(impl Scalar for $float { const KIND: Kind = Kind::$float_kind; })*
    };
}
scalars!(u32: U32, i32: I32, u64: U64, i64: I64, usize: U64; f32: F32, f64: F64);

#[expect(private_bounds, reason = "the description lists the types")]
impl<T: Scalar> Slot<T> {
    /// The slot as an atomic within a scope. It holds an integer or a float of 32 or 64 bits.
    #[inline(always)]
    #[track_caller]
    pub fn atomic_in(&self, scope: Scope) -> Scoped<'_, T> {
        memory::note_atomic(self.as_ptr(), Some(scope));
        Scoped { slot: self, scope }
    }
}

macro_rules! changes {
    ($($(#[$doc:meta])* $method:ident: $operation:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method(self, value: T, order: Ordering) -> T {
            self.apply(Operation::$operation, value, order)
        }
    )*};
}

#[expect(private_bounds, reason = "as for `atomic_in`")]
impl<T: Scalar> Scoped<'_, T> {
    /// Reads the value.
    #[inline(always)]
    pub fn load(self, order: Ordering) -> T {
        self.apply(Operation::Load, of_bits(0), order)
    }

    /// Writes the value.
    #[inline(always)]
    pub fn store(self, value: T, order: Ordering) {
        self.apply(Operation::Store, value, order);
    }

    changes! {
        /// Writes the value, and returns the one from before.
        swap: Swap;
        /// Adds, and returns the value from before. An integer wraps round.
        fetch_add: Add;
    }

    /// Writes `new` if the slot has the bits of `current`. Either way, it returns the value from before.
    #[inline(always)]
    pub fn compare_exchange(self, current: T, new: T, order: Ordering) -> Result<T, T> {
        let before = self.apply(Operation::SwapIf(bits(current)), new, order);
        if bits(before) == bits(current) { Ok(before) } else { Err(before) }
    }

    #[inline(always)]
    fn apply(self, operation: Operation, value: T, order: Ordering) -> T {
        if !matches!(order, Ordering::Relaxed | Ordering::Acquire) {
            scoped::fence(self.scope, order);
        }
        // SAFETY: a slot is aligned and never a thread's own variable, and all its other accesses tolerate races.
        let before = unsafe {
            scoped::apply(self.slot.as_ptr().cast(), T::KIND, self.scope, operation, bits(value))
        };
        if !matches!(order, Ordering::Relaxed | Ordering::Release) {
            scoped::fence(self.scope, Ordering::Acquire);
        }
        of_bits(before)
    }
}

#[expect(private_bounds, reason = "these are for integers")]
impl<T: Integer> Scoped<'_, T> {
    changes! {
        /// Keeps the smaller integer, and returns the one from before.
        fetch_min: Min;
        /// Keeps the larger integer, and returns the one from before.
        fetch_max: Max;
        /// Keeps the bits that both integers have set, and returns the one from before.
        fetch_and: And;
        /// Sets an integer's bits, and returns the one from before.
        fetch_or: Or;
        /// Flips an integer's bits, and returns the one from before.
        fetch_xor: Xor;
    }
}

#[inline(always)]
fn bits<T: Scalar>(value: T) -> u64 {
    u64::from(word(&value, 0)) | u64::from(word(&value, 1)) << 32
}

#[inline(always)]
fn of_bits<T: Scalar>(bits: u64) -> T {
    // SAFETY: any bytes are a number.
    let mut value = unsafe { core::mem::zeroed() };
    set_word(&mut value, 0, bits as u32);
    set_word(&mut value, 1, (bits >> 32) as u32);
    value
}
