//! The registers that count time.

use core::arch::asm;

#[inline(always)]
pub(crate) fn cycles() -> u64 {
    let count;
    // SAFETY: it reads a register.
    unsafe { asm!("mov.u64 {}, %clock64;", out(reg64) count) };
    count
}

#[inline(always)]
pub(crate) fn nanoseconds() -> u64 {
    let count;
    // SAFETY: it reads a register.
    unsafe { asm!("mov.u64 {}, %globaltimer;", out(reg64) count) };
    count
}
