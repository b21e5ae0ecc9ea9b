//! The quick way for a launch that is like its kernel's last one, as most in a loop are.
//!
//! Every check and the plan depend only on the views' layouts and alignments and on the domain. If
//! those are as before, the new addresses and values are written over the old ones.

use super::argument::{Argument, Given};
use super::call::{Call, Choice};
use super::memo::{LastLaunch, Memo, SeenValue, SeenView};
use super::pack::{self, Packer};
use crate::backend::{Launch, Step};
use crate::context::{Access, RawStream, State};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Parameter};
use std::borrow::Cow;
use std::sync::Arc;

/// The bits of an address that decide whether the wide entry can take it.
const ALIGNMENT_BITS: u64 = 15;

/// Makes the launch if it is like the kernel's last one on this device, and says whether it did.
/// The error is boxed so that the result passes in registers.
///
/// # Safety
///
/// As for [`launch`](super::launch).
#[inline]
pub(super) unsafe fn repeat(
    stream: &RawStream,
    kernel: &'static Kernel,
    declared: Option<[usize; 3]>,
    arguments: &[Argument],
) -> Result<bool, Box<Error>> {
    let Some(mut state) = stream.context.lock_if_ours().filter(|state| !state.is_lost()) else {
        return Ok(false);
    };
    let mut again = |kernel| {
        Memo::lend(&mut state, kernel, |memo, state| {
            let last = memo.last.as_mut().filter(|last| last.declared == declared)?;
            update(last, state, stream, arguments)?;
            let uses = last.views.iter().map(|view| view.used);
            // SAFETY: by this function's contract. The same shapes have passed every check.
            let run = |state: &mut State| unsafe { state.run(&*stream.queue, &last.step) };
            Some(state.submit(stream.id, uses, run).map_err(|error| Box::new(state.explain(error))))
        })
    };
    let repeated = again(kernel).or_else(|| again(kernel.strided_if_made()?));
    repeated.transpose().map(|done| done.is_some())
}

/// Packs the arguments over the last ones. `None` means that they are not alike.
#[inline]
fn update(
    last: &mut LastLaunch,
    state: &mut State,
    stream: &RawStream,
    arguments: &[Argument],
) -> Option<()> {
    let Step::Launch(Launch { kernel, bytes: Cow::Owned(bytes), .. }) = &mut last.step else {
        return None;
    };
    for seen in &mut last.views {
        let Given::View { raw, chunk_len, .. } = &arguments[seen.argument].0 else { return None };
        let is_alike = Arc::ptr_eq(&raw.memory.context, &stream.context)
            && raw.memory.only_on.is_none_or(|only| only == stream.id)
            && raw.layout == seen.layout
            && *chunk_len == seen.chunk_len
            && raw.offset & ALIGNMENT_BITS == seen.alignment;
        is_alike.then_some(())?;
        seen.used.0 = raw.memory.block;
        if kernel.is_unsafe {
            state.fix(raw.memory.block);
        }
        pack::write(bytes, seen.offset, raw.address(state));
    }
    for &SeenValue { argument, offset, size } in &last.values {
        let Given::Value(value, _) = arguments[argument].0 else { return None };
        // SAFETY: the argument borrows a value of the parameter's type.
        unsafe { pack::write_bytes(bytes, offset, value, size) };
    }
    Some(())
}

/// Keeps a launch that has been made, if nothing but its views and its domain went into its plan.
/// After a kernel's first, that allocates nothing.
pub(super) fn remember(
    call: &Call,
    state: &mut State,
    declared: Option<[usize; 3]>,
    choice: Choice,
) -> Result<()> {
    let kernel = call.kernel;
    if !call.to.is_plain() || kernel.has_grid_barrier() || kernel.has_dynamic_shared() {
        return Ok(());
    }
    let mut packer = Packer::new();
    let launch = call.pack(state, choice, &mut packer)?;
    let last = Memo::of(state, kernel).last.get_or_insert_with(|| LastLaunch {
        step: Step::Launch(launch.clone()).to_owned(),
        declared,
        views: Vec::new(),
        values: Vec::new(),
    });
    if let Step::Launch(kept) = &mut last.step {
        kept.bytes.to_mut().copy_from_slice(&launch.bytes);
        *kept = Launch { bytes: std::mem::take(&mut kept.bytes), ..launch };
    }
    last.declared = declared;
    last.views.clear();
    last.values.clear();
    for (argument, (parameter, given)) in kernel.parameters.iter().zip(call.arguments).enumerate() {
        let Parameter { offset, size, .. } = *parameter;
        match given.0 {
            Given::View { raw, chunk_len, .. } => last.views.push(SeenView {
                argument,
                offset,
                layout: raw.layout,
                chunk_len,
                alignment: raw.offset & ALIGNMENT_BITS,
                used: (raw.memory.block, Access::of(parameter)),
            }),
            Given::Value(..) => last.values.push(SeenValue { argument, offset, size }),
            Given::SharedLength(_) | Given::Nothing => {}
        }
    }
    Ok(())
}
