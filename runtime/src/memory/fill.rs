//! Sets every element of a view to one value.

use super::{RawView, transfer};
use crate::backend::{Step, StridedCopy};
use crate::context::{Access, RawStream, State};
use crate::error::Result;
use std::mem::MaybeUninit;

/// `to` holds `T`s, and is borrowed for writing.
pub(crate) fn fill<T: Copy>(stream: &RawStream, to: RawView, value: T) -> Result<()> {
    to.check_owner(stream, "fill", "to")?;
    // SAFETY: the steps stay within `to`, which is borrowed for writing.
    unsafe { transfer::run(stream, &[(to, Access::Write)], |state| steps(state, to, value)) }
}

pub(crate) fn steps<T: Copy>(state: &State, view: RawView, value: T) -> Vec<Step<'static>> {
    let (address, mut value) = (view.address(state), MaybeUninit::new(value));
    // SAFETY: the instruction does nothing. It might have written any bytes where the value has padding, so
    // all of them can be read after it.
    let bytes = unsafe {
        std::arch::asm!("/* {} */", in(reg) value.as_mut_ptr(), options(nostack, preserves_flags));
        std::slice::from_raw_parts(value.as_ptr().cast(), size_of::<T>())
    };
    // A writable view repeats no element, so this says that it has no gaps.
    if view.span() == view.layout.len() || bytes.is_empty() {
        return in_a_row(address, view.span(), bytes);
    }
    let mut steps = in_a_row(address, 1, bytes);
    steps.push(StridedCopy::spreading(bytes.len(), address, &view.layout));
    steps
}

/// The driver repeats a byte or a word. A longer pattern is set once, and doubled by copies.
fn in_a_row(to: u64, len: usize, value: &[u8]) -> Vec<Step<'static>> {
    let bytes = len * value.len();
    let (words, rest) = value.as_chunks::<4>();
    let words: Vec<_> = words.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    let is_in_words = rest.is_empty() && to.is_multiple_of(4);
    let mut steps: Vec<_> = match value {
        _ if bytes == 0 => return Vec::new(),
        [first, others @ ..] if others.iter().all(|byte| byte == first) => {
            return vec![Step::SetBytes { to, value: *first, count: bytes }];
        }
        _ if is_in_words && words.iter().all(|&word| word == words[0]) => {
            return vec![Step::SetWords { to, value: words[0], count: bytes / 4 }];
        }
        _ if is_in_words => (to..)
            .step_by(4)
            .zip(words)
            .map(|(to, value)| Step::SetWords { to, value, count: 1 })
            .collect(),
        _ => (to..).zip(value).map(|(to, &value)| Step::SetBytes { to, value, count: 1 }).collect(),
    };
    let doubling = std::iter::successors(Some(value.len()), |done| Some(done * 2))
        .take_while(|&done| done < bytes);
    steps.extend(doubling.map(|done| Step::Copy {
        to: to + done as u64,
        from: to,
        bytes: done.min(bytes - done),
    }));
    steps
}
