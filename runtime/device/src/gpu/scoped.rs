//! The instructions of atomics with a scope.

use crate::atomic::scoped::{Kind, Operation};
use crate::atomic::{Ordering, Scope};
use core::arch::asm;

/// Runs an instruction, whose scope goes between its two halves.
macro_rules! within {
    ($scope:expr, $start:literal, $end:expr $(, $($operands:tt)*)?) => {
        match $scope {
            Scope::Block => asm!(concat!($start, ".cta", $end) $(, $($operands)*)?),
            Scope::System => asm!(concat!($start, ".sys", $end) $(, $($operands)*)?),
        }
    };
}

#[inline(always)]
pub(crate) fn fence(scope: Scope, order: Ordering) {
    // SAFETY: a fence changes no memory.
    unsafe {
        match order {
            Ordering::SeqCst => within!(scope, "fence.sc", ";"),
            _ => within!(scope, "fence.acq_rel", ";"),
        }
    }
}

/// A relaxed operation, which returns the bits from before.
///
/// # Safety
///
/// The place is a slot of that kind.
#[inline(always)]
pub(crate) unsafe fn apply(
    place: *mut u8,
    kind: Kind,
    scope: Scope,
    operation: Operation,
    value: u64,
) -> u64 {
    macro_rules! of_width {
        ($bits:ident, $class:ident, $width:literal, $signed:ident, $float:ident) => {{
            let (value, mut before): ($bits, $bits) = (value as _, 0);
            macro_rules! atom {
                ($name:literal) => {
                    within!(scope, "atom.relaxed", concat!($name, $width, " {}, [{}], {};"), out($class) before, in(reg64) place, in($class) value)
                };
            }
            match (operation, kind) {
                (Operation::Load, _) => within!(scope, "ld.relaxed", concat!(".b", $width, " {}, [{}];"), out($class) before, in(reg64) place),
                (Operation::Store, _) => within!(scope, "st.relaxed", concat!(".b", $width, " [{}], {};"), in(reg64) place, in($class) value),
                (Operation::SwapIf(current), _) => within!(
                    scope, "atom.relaxed", concat!(".cas.b", $width, " {}, [{}], {}, {};"),
                    out($class) before, in(reg64) place, in($class) current as $bits, in($class) value
                ),
                (Operation::Swap, _) => atom!(".exch.b"),
                (Operation::Add, Kind::$float) => atom!(".add.f"),
                (Operation::Add, _) => atom!(".add.u"),
                (Operation::Min, Kind::$signed) => atom!(".min.s"),
                (Operation::Min, _) => atom!(".min.u"),
                (Operation::Max, Kind::$signed) => atom!(".max.s"),
                (Operation::Max, _) => atom!(".max.u"),
                (Operation::And, _) => atom!(".and.b"),
                (Operation::Or, _) => atom!(".or.b"),
                (Operation::Xor, _) => atom!(".xor.b"),
            }
            before
        }};
    }
    // SAFETY: by this function's contract.
    unsafe {
        match kind.has_64_bits() {
            true => of_width!(u64, reg64, "64", I64, F64),
            false => of_width!(u32, reg32, "32", I32, F32).into(),
        }
    }
}
