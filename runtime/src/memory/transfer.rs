//! Copies and fills.

use super::{Memory, RawView};
use crate::backend::Step;
use crate::context::{Access, RawStream, State};
use crate::error::{Error, Result};

/// `from` is borrowed for reading and `to` for writing, and both hold `T`s.
pub(crate) fn copy<T>(
    stream: &RawStream,
    operation: &'static str,
    from: RawView,
    to: RawView,
) -> Result<()> {
    let step = copy_step::<T>(stream, operation, from, to)?;
    // SAFETY: the step stays within the two, which are borrowed as it uses them.
    unsafe { run(stream, &[(from, Access::Read), (to, Access::Write)], step.as_slice()) }
}

/// `to` is borrowed for writing, and `value` is the bytes of one of its elements.
pub(crate) fn fill(stream: &RawStream, to: RawView, value: &[u8]) -> Result<()> {
    to.check_owner(stream, "fill", "to")?;
    // SAFETY: the steps stay within `to`, which is borrowed for writing.
    unsafe { run(stream, &[(to, Access::Write)], &fill_steps(to, value)) }
}

/// # Safety
///
/// The steps use only these views, which are this device's, and only as they are listed.
unsafe fn run(stream: &RawStream, views: &[(RawView, Access)], steps: &[Step]) -> Result<()> {
    let uses = views.iter().map(|(view, access)| (view.memory.block, *access));
    let run = |state: &mut State| {
        // SAFETY: by this function's contract.
        steps.iter().try_for_each(|step| unsafe { state.run(&*stream.queue, step) })
    };
    stream.context.with(|state| state.submit(stream.id, uses, run))
}

/// Checks a copy. There is no step if there is nothing to copy.
pub(crate) fn copy_step<T>(
    stream: &RawStream,
    operation: &'static str,
    from: RawView,
    to: RawView,
) -> Result<Option<Step<'static>>> {
    from.check_owner(stream, operation, "from")?;
    to.check_owner(stream, operation, "to")?;
    let bytes = same_length::<T>(operation, "to", to.span(), "`from`", from.span())?;
    Ok((bytes > 0).then_some(Step::Copy { to: to.address, from: from.address, bytes }))
}

/// The driver repeats a byte or a word. A longer pattern is set once, and doubled by copies.
pub(crate) fn fill_steps(view: RawView, value: &[u8]) -> Vec<Step<'static>> {
    let (to, bytes) = (view.address, view.span() * value.len());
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

/// With no `stream`, it uses the one that last used the view.
pub(crate) fn upload<T>(stream: Option<&RawStream>, view: RawView, host: &[T]) -> Result<()> {
    let bytes = same_length::<T>("copy_from", "host", host.len(), "the view", view.span())?;
    let step =
        Step::Copy { to: view.address, from: host.as_ptr().expose_provenance() as u64, bytes };
    // SAFETY: the lengths agree, and the caller borrows the view for writing.
    unsafe { with_host(stream, view, Access::Write, step) }
}

pub(super) fn download<T>(view: RawView, host: &mut [T]) -> Result<()> {
    same_length::<T>("copy_to", "host", host.len(), "the view", view.span())?;
    // SAFETY: the lengths agree, and the view holds valid values.
    unsafe { download_to(view, host.as_mut_ptr()) }
}

pub(super) fn to_vec<T>(view: RawView) -> Result<Vec<T>> {
    let mut host = Vec::new();
    let cannot = |error: std::collections::TryReserveError| Error::System {
        action: format!("download {} elements", view.span()),
        cause: error.to_string(),
    };
    host.try_reserve_exact(view.span()).map_err(cannot)?;
    // SAFETY: there is room for the view, all of which the download writes if it succeeds.
    unsafe {
        download_to(view, host.as_mut_ptr())?;
        host.set_len(view.span());
    }
    Ok(host)
}

/// # Safety
///
/// `host` has room for the view.
unsafe fn download_to<T>(view: RawView, host: *mut T) -> Result<()> {
    let step = Step::Copy {
        to: host.expose_provenance() as u64,
        from: view.address,
        bytes: view.span() * size_of::<T>(),
    };
    // SAFETY: by this function's contract.
    unsafe { with_host(None, view, Access::Read, step) }
}

/// Runs a copy to or from ordinary host memory, and waits for it.
///
/// # Safety
///
/// The step uses the view as `access` says, and host memory that the caller borrows likewise.
unsafe fn with_host(
    stream: Option<&RawStream>,
    view: RawView,
    access: Access,
    step: Step,
) -> Result<()> {
    let Memory { context, block, only_on, .. } = &**view.memory;
    context.process.check(|| format!("a buffer on {}", context.name()))?;
    let choose = |state: &mut State| {
        let last = || state.conflicts(*block, access).next().map(|(id, _)| id);
        let chosen = stream.map(|stream| stream.id).or(*only_on).or_else(last);
        state.stream_or_default(chosen)
    };
    // The driver blocks in such a copy until its queue is empty. Wait for that without the lock.
    let (_, queue) = context.with(|state| Ok(choose(state)))?;
    context.wait(|| queue.sync())?;
    if matches!(step, Step::Copy { bytes: 0, .. }) {
        return Ok(());
    }
    let mut used = queue;
    let submitted = context.with(|state| {
        let id;
        (id, used) = choose(state);
        // SAFETY: by this function's contract. The copy has finished before the borrows end.
        state.submit(id, [(*block, access)], |state| unsafe { state.run(&*used, &step) })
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
