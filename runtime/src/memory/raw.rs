//! A view as the runtime handles it, and the checks of who may use one.

use super::Memory;
use crate::context::{RawStream, State};
use crate::error::show::Sizes;
use crate::error::{Error, Result};
use crate::kernel::Layout;
use std::sync::Arc;

/// A view with its type and its right of access forgotten.
#[derive(Clone, Copy)]
pub(crate) struct RawView<'a> {
    pub(crate) memory: &'a Arc<Memory>,
    /// Bytes from the start of the block, which is aligned to 256 bytes.
    pub(crate) offset: u64,
    pub(crate) layout: Layout,
}

impl<'a> RawView<'a> {
    /// The first `len` elements of a block.
    pub(crate) fn flat(memory: &'a Arc<Memory>, len: usize) -> Self {
        Self { memory, offset: 0, layout: Layout::flat(len) }
    }

    /// Where it is now. The block may move at the next allocation.
    #[inline]
    pub(crate) fn address(&self, state: &State) -> u64 {
        state.address(self.memory.block) + self.offset
    }

    /// Refuses a view that `stream` may not use.
    #[inline]
    pub(crate) fn check_owner(
        &self,
        stream: &RawStream,
        operation: &'static str,
        argument: &'static str,
    ) -> Result<()> {
        let Memory { context, only_on, .. } = &**self.memory;
        context.process.check(|| format!("the argument `{argument}` of `{operation}`"))?;
        stream.context.check_owns(context, operation, argument)?;
        if only_on.is_none_or(|only| only == stream.id || stream.id == RawStream::UNDECIDED) {
            return Ok(());
        }
        let reason = format!(
            "`{operation}` was given `{argument}`, which another stream imported\n  help: import it on the stream that uses it"
        );
        Err(Error::Unsupported { reason })
    }

    /// Refuses a view with gaps within a row.
    #[inline]
    pub(crate) fn check_whole_rows(&self, operation: &str, argument: &str) -> Result<()> {
        let misfit = || self.misfit(operation, argument, "side by side along x");
        self.layout.has_whole_rows().then_some(()).ok_or_else(misfit)
    }

    /// The error for a view whose elements are not `as_wanted`.
    #[cold]
    pub(crate) fn misfit(&self, operation: &str, argument: &str, as_wanted: &str) -> Error {
        let Layout { extent, stride } = self.layout;
        let axes = 1 + extent.iter().rposition(|&len| len != 1).unwrap_or(0);
        let reason = format!(
            "`{operation}` needs the elements of `{argument}` to be {as_wanted}, and it is {} with strides of {:?}\n  \
             help: `gpu.transfer(&view)?` copies a view to a buffer",
            Sizes(extent),
            &stride[..axes]
        );
        Error::BadView { reason }
    }

    /// Whether other code may be using the memory between its elements.
    pub(crate) fn has_foreign_gaps(&self) -> bool {
        self.memory.only_on.is_some() && self.span() != self.layout.len()
    }

    /// Elements from its first to its last, with the gaps between them.
    pub(crate) fn span(&self) -> usize {
        self.layout.span()
    }
}

/// Refuses a view whose shape is not that of the `other`. Each has a name, an extent and so many axes.
pub(crate) fn check_same_shape(
    operation: &'static str,
    (argument, found, axes): (&'static str, &Layout, usize),
    (other, expected, other_axes): (&'static str, &Layout, usize),
) -> Result<()> {
    // Two plain lengths have an error of their own.
    if found.extent == expected.extent || axes.max(other_axes) == 1 {
        return Ok(());
    }
    let (found, expected) = (found.extent[..axes].into(), expected.extent[..other_axes].into());
    Err(Error::ShapeMismatch { operation, argument, found, other, expected })
}
