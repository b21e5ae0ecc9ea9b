//! Makes one view from another. Each stays within the first, and only `broadcast` and `strided` can repeat an element.

use super::RawView;
use crate::backend::ALIGNMENT;
use crate::context::State;
use crate::error::show::{Count, Sizes};
use crate::error::{Error, Result};
use crate::kernel::Layout;
use crate::kernel::layout::padded;
use std::ops::{Bound, RangeBounds};
use warpfit_device::__private::{Axes, MOST_AXES};

/// Items are numbered in 63 bits.
const MOST_ELEMENTS: usize = isize::MAX as usize;

impl RawView<'_> {
    fn with(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    fn moved(self, element: usize, origin: Axes) -> Self {
        Self { offset: self.offset + (self.layout.offset(origin) * element) as u64, ..self }
    }

    pub(super) fn window(self, element: usize, origin: &[usize], size: &[usize]) -> Result<Self> {
        let (whole, start, extent) = (self.layout.extent, padded(origin, 0), padded(size, 1));
        let fits = |axis: usize| {
            start[axis].checked_add(extent[axis]).is_some_and(|end| end <= whole[axis])
        };
        if !(0..MOST_AXES).all(fits) {
            let join =
                |axes: &[usize], by| Vec::from_iter(axes.iter().map(usize::to_string)).join(by);
            let (size, origin, whole) =
                (join(size, " x "), join(origin, ", "), join(&whole[..size.len()], " x "));
            return Err(bad_view(format!(
                "a window of {size} at ({origin}) does not fit in a view of {whole}"
            )));
        }
        // An empty window may start past the end, so it keeps the address that is known to be good.
        let moved = if extent.contains(&0) { self } else { self.moved(element, start) };
        Ok(moved.with(Layout { extent, ..self.layout }))
    }

    /// Every `step`th element of a `range` along one of its `axes`.
    pub(super) fn slice(
        self,
        element: usize,
        (axis, axes): (usize, usize),
        range: impl RangeBounds<usize>,
        step: usize,
    ) -> Result<Self> {
        if axis >= axes {
            return Err(bad_view(format!("a {axes}-D view has no axis {axis}: x is axis 0")));
        }
        let len = self.layout.extent[axis];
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
            let whole = if axes == 1 { "a view".into() } else { format!("axis {axis}") };
            return Err(bad_view(format!(
                "the range {start}..{end} does not fit in {whole} of {} elements",
                Count(len)
            )));
        } else if step == 0 {
            return Err(bad_view("a slice's step must be at least 1".into()));
        }
        let (mut layout, mut origin) = (self.layout, [0; MOST_AXES]);
        layout.extent[axis] = ((end - start) as usize).div_ceil(step);
        layout.stride[axis] *= if layout.extent[axis] > 1 { step } else { 1 };
        // An empty slice may start at the end of a plain row, and no further.
        if !layout.is_empty() || (axes == 1 && self.layout.stride[0] == 1) {
            origin[axis] = start as usize;
        }
        Ok(self.moved(element, origin).with(layout))
    }

    pub(super) fn shaped(self, shape: &[usize]) -> Result<Self> {
        let (len, extent) = (self.layout.len(), padded(shape, 1));
        if extent.into_iter().try_fold(1, usize::checked_mul) != Some(len) {
            return Err(bad_view(format!(
                "{} elements cannot take the shape {}",
                Count(len),
                Sizes(extent)
            )));
        }
        let uneven = || {
            self.misfit(
                "shaped",
                "self",
                &format!("evenly spaced along each axis of {}", Sizes(extent)),
            )
        };
        Ok(self.with(checked(self.layout.reshaped(extent).ok_or_else(uneven)?, false)?))
    }

    pub(super) fn permute(self, order: &[usize]) -> Result<Self> {
        if !(0..order.len()).all(|axis| order.contains(&axis)) {
            return Err(bad_view(format!(
                "the order {order:?} must name each axis from 0 to {} once",
                order.len() - 1
            )));
        }
        let ordered = |numbers: Axes| {
            std::array::from_fn(|axis| numbers[order.get(axis).copied().unwrap_or(axis)])
        };
        Ok(self.with(Layout {
            extent: ordered(self.layout.extent),
            stride: ordered(self.layout.stride),
        }))
    }

    pub(super) fn broadcast(self, shape: &[usize]) -> Result<Self> {
        let (own, extent) = (self.layout.extent, padded(shape, 1));
        if !(0..MOST_AXES).all(|axis| own[axis] == extent[axis] || own[axis] == 1) {
            return Err(bad_view(format!(
                "a view of {} cannot be broadcast to {}: only an axis of one element can grow\n  \
                 help: shapes list x first, and new axes come last",
                Sizes(own),
                Sizes(extent)
            )));
        }
        let stride = std::array::from_fn(|axis| {
            if own[axis] == extent[axis] { self.layout.stride[axis] } else { 0 }
        });
        Ok(self.with(checked(Layout { extent, stride }, false)?))
    }

    /// Any layout over a plain row.
    pub(super) fn strided(
        self,
        shape: &[usize],
        strides: &[usize],
        is_written: bool,
    ) -> Result<Self> {
        self.check_whole_rows("strided", "self")?;
        let layout =
            checked(Layout { extent: padded(shape, 1), stride: padded(strides, 0) }, is_written)?;
        // A span that is too large to count stays at the largest number.
        if layout.span() > self.layout.len().min(usize::MAX - 1) {
            return Err(bad_view(format!(
                "{} with strides of {strides:?} does not fit in a view of {} elements",
                Sizes(shape),
                Count(self.layout.len())
            )));
        }
        Ok(self.with(layout))
    }

    pub(super) fn cast<T, U>(self) -> Result<Self> {
        let (mut layout, name) = (self.layout, std::any::type_name::<U>());
        if size_of::<T>() != size_of::<U>() || size_of::<U>() == 0 {
            self.check_whole_rows("cast", "self")?;
            let recount = |elements: usize| {
                // Only an empty view can be that wide.
                let too_wide =
                    || bad_view(format!("a row of {} elements is too wide", Count(elements)));
                let bytes = elements.checked_mul(size_of::<T>()).ok_or_else(too_wide)?;
                let ragged = || {
                    bad_view(format!("{} bytes are not a whole number of `{name}`", Count(bytes)))
                };
                bytes
                    .checked_div(size_of::<U>())
                    .filter(|count| count * size_of::<U>() == bytes)
                    .ok_or_else(ragged)
            };
            (layout.extent[0], layout.stride[0]) = (recount(layout.extent[0])?, 1);
            for axis in 1..MOST_AXES {
                let is_used = layout.extent[axis] > 1 && !layout.is_empty();
                layout.stride[axis] = if is_used { recount(layout.stride[axis])? } else { 0 };
            }
        }
        // Every place that a block may move to is aligned for most types, but not for all.
        let fixed = |state: &mut State| {
            state.fix(self.memory.block);
            Ok(self.address(state))
        };
        let start = if align_of::<U>() > ALIGNMENT {
            self.memory.context.with(fixed)?
        } else {
            self.offset
        };
        if !start.is_multiple_of(align_of::<U>() as u64) {
            return Err(bad_view(format!(
                "the view does not start at a multiple of {} bytes, as `{name}` must",
                align_of::<U>()
            )));
        }
        Ok(self.with(checked(layout, false)?))
    }
}

/// Refuses a layout that no view may have, or no view that `is_written`.
pub(crate) fn checked(layout: Layout, is_written: bool) -> Result<Layout> {
    let fault = if layout.len() > MOST_ELEMENTS {
        "has more than 2^63 elements"
    } else if is_written && layout.may_overlap_itself() {
        "may overlap itself, so cannot be written"
    } else {
        // No arithmetic on the strides of an empty view can then overflow.
        return Ok(if layout.is_empty() {
            Layout { stride: [0; MOST_AXES], ..layout }
        } else {
            layout
        });
    };
    let axes = 1 + layout.extent.iter().rposition(|&len| len != 1).unwrap_or(0);
    Err(bad_view(format!(
        "a view of {} with strides of {:?} {fault}",
        Sizes(layout.extent),
        &layout.stride[..axes]
    )))
}

fn bad_view(reason: String) -> Error {
    Error::BadView { reason }
}
