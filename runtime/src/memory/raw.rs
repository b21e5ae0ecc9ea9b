//! The arithmetic of views, and the check of who may use one.

use super::Memory;
use crate::context::RawStream;
use crate::error::show::{Count, Sizes};
use crate::error::{Error, Result};
use crate::plan::volume;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;
use warpfit_device::__private::Shape;

/// A view with its type and its right of access forgotten.
#[derive(Clone, Copy)]
pub(crate) struct RawView<'a> {
    pub(crate) memory: &'a Arc<Memory>,
    pub(crate) address: u64,
    pub(crate) shape: Shape,
}

impl<'a> RawView<'a> {
    /// The first `len` elements of a block.
    pub(crate) fn flat(memory: &'a Arc<Memory>, len: usize) -> Self {
        Self { memory, address: memory.address, shape: Shape::flat(len) }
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
        if only_on.is_none_or(|only| only == stream.id) {
            return Ok(());
        }
        let reason = format!(
            "`{operation}` was given `{argument}`, which another stream imported\n  help: import it on the stream that uses it"
        );
        Err(Error::Unsupported { reason })
    }

    /// Elements from its first to its last, with the gaps between rows.
    pub(crate) fn span(&self) -> usize {
        self.shape.span()
    }

    pub(super) fn window<const D: usize>(
        self,
        element: usize,
        origin: [usize; 3],
        extent: [usize; 3],
    ) -> Result<Self> {
        if !(0..3).all(|axis| {
            origin[axis].checked_add(extent[axis]).is_some_and(|end| end <= self.shape.extent[axis])
        }) {
            let join = |axes: [usize; 3], by| axes.map(|axis| axis.to_string())[..D].join(by);
            let (size, whole) = (join(extent, " x "), join(self.shape.extent, " x "));
            return Err(bad_view(format!(
                "a window of {size} at ({}) does not fit in a view of {whole}",
                join(origin, ", ")
            )));
        }
        // An empty window may start past the end, so it keeps the address that is known to be good.
        let offset = if volume(extent) == 0 { 0 } else { self.shape.offset(origin) * element };
        let pitch = if volume(extent) == 0 { [0; 2] } else { self.shape.pitch };
        Ok(Self { address: self.address + offset as u64, shape: Shape { extent, pitch }, ..self })
    }

    pub(super) fn slice(self, element: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let len = self.shape.extent[0];
        let start = match range.start_bound() {
            Bound::Included(&first) => first as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => len as u128,
        };
        if start > end || end > len as u128 {
            return Err(bad_view(format!(
                "the range {start}..{end} does not fit in a view of {} elements",
                Count(len)
            )));
        }
        Ok(Self {
            address: self.address + start as u64 * element as u64,
            shape: Shape::flat((end - start) as usize),
            ..self
        })
    }

    pub(super) fn shaped(self, extent: [usize; 3]) -> Result<Self> {
        let len = self.shape.extent[0];
        match extent[0].checked_mul(extent[1]) {
            Some(plane) if plane.checked_mul(extent[2]) == Some(len) => Ok(Self {
                shape: Shape { extent, pitch: if len == 0 { [0; 2] } else { [extent[0], plane] } },
                ..self
            }),
            _ => Err(bad_view(format!(
                "{} elements cannot take the shape {}",
                Count(len),
                Sizes(extent)
            ))),
        }
    }

    pub(super) fn cast<T, U>(self) -> Result<Self> {
        let ([width, height, depth], name) = (self.shape.extent, std::any::type_name::<U>());
        // Only an empty view can be that wide.
        let too_wide = || bad_view(format!("a row of {} elements is too wide", Count(width)));
        let bytes = width.checked_mul(size_of::<T>()).ok_or_else(too_wide)?;
        // A lone row or plane is no distance from the next.
        let row = if height > 1 { self.shape.pitch[0] * size_of::<T>() } else { bytes };
        let plane =
            if depth > 1 { self.shape.pitch[1] * size_of::<T>() } else { row.wrapping_mul(height) };
        let pitch = [row, plane];
        let is_ragged = |bytes: &usize| bytes.checked_rem(size_of::<U>()) != Some(0);
        if let Some(bytes) = [bytes, pitch[0], pitch[1]].into_iter().find(is_ragged) {
            Err(bad_view(format!("{} bytes are not a whole number of `{name}`", Count(bytes))))
        } else if !self.address.is_multiple_of(align_of::<U>() as u64) {
            Err(bad_view(format!(
                "the view does not start at a multiple of {} bytes, as `{name}` must",
                align_of::<U>()
            )))
        } else {
            let (extent, pitch) = (
                [bytes / size_of::<U>(), height, depth],
                pitch.map(|bytes| bytes / size_of::<U>()),
            );
            Ok(Self { shape: Shape { extent, pitch }, ..self })
        }
    }
}

fn bad_view(reason: String) -> Error {
    Error::BadView { reason }
}
