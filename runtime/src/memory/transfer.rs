//! Copies.

use super::{Elements, Memory, RawView, check_same_shape};
use crate::backend::{Side, Step, StridedCopy};
use crate::context::{Access, RawStream, State};
use crate::error::{Error, Result};
use crate::kernel::Layout;

/// `from` is borrowed for reading and `to` for writing, and both hold `T`s.
pub(crate) fn copy<T>(
    stream: &RawStream,
    operation: &'static str,
    from: Elements,
    to: Elements,
) -> Result<()> {
    check_copy::<T>(stream, operation, from, to)?;
    let views = [(from.raw, Access::Read), (to.raw, Access::Write)];
    // SAFETY: the step stays within the two, which are borrowed as it uses them.
    unsafe { run(stream, &views, |state| copy_step::<T>(state, from.raw, to.raw)) }
}

/// # Safety
///
/// The steps use only these views, which are this device's, and only as they are listed.
pub(super) unsafe fn run<Steps: IntoIterator<Item = Step<'static>>>(
    stream: &RawStream,
    views: &[(RawView, Access)],
    steps: impl FnOnce(&State) -> Steps,
) -> Result<()> {
    let uses = views.iter().map(|(view, access)| (view.memory.block, *access));
    let run = |state: &mut State| {
        // SAFETY: by this function's contract.
        steps(state).into_iter().try_for_each(|step| unsafe { state.run(&*stream.queue, &step) })
    };
    stream.context.with(|state| state.submit(stream.id, uses, run))
}

pub(crate) fn check_copy<T>(
    stream: &RawStream,
    operation: &'static str,
    from: Elements,
    to: Elements,
) -> Result<()> {
    from.raw.check_owner(stream, operation, "from")?;
    to.raw.check_owner(stream, operation, "to")?;
    check_same_shape(
        operation,
        ("to", &to.raw.layout, to.axes),
        ("from", &from.raw.layout, from.axes),
    )?;
    same_length::<T>(operation, "to", to.raw.layout.len(), "`from`", from.raw.layout.len())
        .map(drop)
}

/// For a copy that has been checked. There is no step if there is nothing to copy.
pub(crate) fn copy_step<T>(state: &State, from: RawView, to: RawView) -> Option<Step<'static>> {
    let bytes = Some(size_of::<T>() * to.layout.len()).filter(|&bytes| bytes > 0)?;
    let [source, destination] = [from, to].map(|view| view.address(state));
    Some(match from.layout.is_dense() && to.layout.is_dense() {
        true => Step::Copy { to: destination, from: source, bytes },
        false => {
            StridedCopy::step(size_of::<T>(), (destination, &to.layout), (source, &from.layout))
        }
    })
}

/// Copies a view to a new block of another device, whose memory the view's device can write.
pub(crate) fn copy_across<T>(from: RawView, to: &Memory) -> Result<()> {
    let _pin = to.context.with(|state| Ok(state.pin(to.block)))?;
    // A cached block may still be in its last owner's work.
    let start = to.settle::<T>(Access::Write)?;
    // SAFETY: the block has room for the view, stays where it is, and nothing else has it yet.
    unsafe { download_to(from, start) }
}

/// With no `stream`, it uses the one that last used the view.
pub(crate) fn upload<T>(stream: Option<&RawStream>, view: RawView, host: &[T]) -> Result<()> {
    let bytes = same_length::<T>("copy_from", "host", host.len(), "the view", view.layout.len())?;
    let from = host.as_ptr().expose_provenance() as u64;
    // SAFETY: the lengths agree, and the caller borrows the view for writing.
    unsafe { with_host::<T>(stream, view, Access::Write, |to| Step::Copy { to, from, bytes }) }
}

pub(super) fn download<T>(view: RawView, host: &mut [T]) -> Result<()> {
    same_length::<T>("copy_to", "host", host.len(), "the view", view.layout.len())?;
    // SAFETY: the lengths agree, and the view holds valid values.
    unsafe { download_to(view, host.as_mut_ptr()) }
}

pub(crate) fn to_vec<T>(view: RawView) -> Result<Vec<T>> {
    let mut host = Vec::new();
    let cannot = |error: std::collections::TryReserveError| Error::System {
        action: format!("download {} elements", view.layout.len()),
        cause: error.to_string(),
    };
    host.try_reserve_exact(view.layout.len()).map_err(cannot)?;
    // SAFETY: there is room for the view, all of which the download writes if it succeeds.
    unsafe {
        download_to(view, host.as_mut_ptr())?;
        host.set_len(view.layout.len());
    }
    Ok(host)
}

/// # Safety
///
/// `host` has room for the view. It may be another GPU's memory.
unsafe fn download_to<T>(view: RawView, host: *mut T) -> Result<()> {
    let (to, bytes) = (host.expose_provenance() as u64, view.layout.len() * size_of::<T>());
    // SAFETY: by this function's contract.
    unsafe { with_host::<T>(None, view, Access::Read, |from| Step::Copy { to, from, bytes }) }
}

/// Runs a copy to or from ordinary host memory, and waits for it. `step` is given the address of the view's
/// elements in a row, which is that of a buffer in between if the view has them otherwise.
///
/// # Safety
///
/// The step uses that row as `access` says, and host memory that the caller borrows likewise.
unsafe fn with_host<T>(
    stream: Option<&RawStream>,
    view: RawView,
    access: Access,
    step: impl FnOnce(u64) -> Step<'static>,
) -> Result<()> {
    let Memory { context, block, only_on, .. } = &**view.memory;
    context.process.check(|| format!("a buffer on {}", context.name()))?;
    let choose = |state: &mut State| {
        let last = || state.conflicts(*block, access).next().map(|(id, _)| id);
        let chosen = stream.map(|stream| stream.id).or(*only_on).or_else(last);
        state.stream_or_default(chosen)
    };
    // The driver blocks in such a copy until its queue is empty. Wait for that without the lock.
    let (id, queue) = context.with(|state| Ok(choose(state)))?;
    if only_on.is_some_and(|only| only != id) {
        return Err(Error::unsupported(
            "this view was imported on another thread's per-thread stream\n  help: copy it on that thread",
        ));
    }
    context.wait(|| queue.sync())?;
    if view.layout.is_empty() || size_of::<T>() == 0 {
        return Ok(());
    }
    let row = || Memory::allocate::<T>(context, Side::Device, view.layout.len());
    let row = (!view.layout.is_dense()).then(row).transpose()?;
    let mut used = queue;
    let submitted = context.with(|state| {
        let id;
        (id, used) = choose(state);
        let layout = Layout::dense(view.layout.extent);
        let dense = row.as_ref().map(|memory| RawView { memory, offset: 0, layout });
        let step = Some(step(dense.unwrap_or(view).address(state)));
        let steps = match access {
            Access::Write => [step, dense.and_then(|dense| copy_step::<T>(state, dense, view))],
            Access::Read => [dense.and_then(|dense| copy_step::<T>(state, view, dense)), step],
        };
        let uses =
            [(*block, access)].into_iter().chain(row.iter().map(|row| (row.block, Access::Write)));
        state.submit(id, uses, |state| {
            // SAFETY: by this function's contract. The copy has finished before the borrows end.
            steps.iter().flatten().try_for_each(|step| unsafe { state.run(&*used, step) })
        })
    });
    let finished = used.sync();
    submitted.and_then(|()| context.wait(|| finished))
}

/// The bytes in `found` elements, which must be as many as `other` has.
fn same_length<T>(
    operation: &'static str,
    argument: &'static str,
    found: usize,
    other: &str,
    expected: usize,
) -> Result<usize> {
    if found == expected {
        return Ok(found * size_of::<T>());
    }
    Err(Error::LengthMismatch {
        operation,
        argument,
        found: [found, 1, 1],
        expected: [expected, 1, 1],
        because: format!("that is the length of {other}"),
    })
}
