//! Decides whether a launch's views of elements need the strided entry, and how its threads then share the items.

use super::argument::{Argument, views};
use crate::kernel::layout::{merge_axes, padded, sort_axes};
use crate::kernel::{Kernel, Layout, Parameter};
use crate::memory::RawView;
use warpfit_device::__private::{Axes, Divisor, Walk, access_width};

/// The views of elements, along the axes that they share.
pub(super) struct Strides {
    extent: Axes,
    axes: usize,
    /// For each view.
    pub all: Vec<Axes>,
}

/// The arguments of which each item gets one element.
pub(super) fn elements<'a, 'b>(
    kernel: &'static Kernel,
    arguments: &'b [Argument<'a>],
) -> impl Iterator<Item = (&'static Parameter, &'b RawView<'a>)> {
    views(kernel, arguments).filter(|(parameter, _)| parameter.role.is_element())
}

/// Whether the plain entries take all the views as they are.
pub(super) fn are_plain(kernel: &'static Kernel, arguments: &[Argument]) -> bool {
    let is_plain = if kernel.axes == 1 { Layout::is_dense } else { Layout::has_whole_rows };
    elements(kernel, arguments).all(|(_, view)| is_plain(&view.layout))
}

impl Strides {
    /// For a domain that is not empty, and that the views have been checked against.
    pub(super) fn of(kernel: &'static Kernel, arguments: &[Argument], domain: [usize; 3]) -> Self {
        let (mut extent, mut all) = (padded(&domain, 1), Vec::new());
        for (_, RawView { layout, .. }) in elements(kernel, arguments) {
            extent = if kernel.axes == 1 { layout.extent } else { extent };
            all.push(match layout.extent == extent {
                true => layout.stride,
                // A declared domain takes a view of one axis, row by row.
                false => {
                    Layout::dense(extent).stride.map(|items| items.wrapping_mul(layout.stride[0]))
                }
            });
        }
        if kernel.axes > 1 {
            return Self { extent, axes: kernel.axes, all };
        }
        // Where no item can tell its number, neighbouring threads may as well write neighbouring elements.
        if !kernel.counts_items {
            let written = kernel.elements().position(|parameter| parameter.written.is_some());
            sort_axes(&mut extent, &mut all, written.unwrap_or(0));
        }
        let axes = merge_axes(&mut extent, &mut all);
        Self { extent, axes, all }
    }

    /// Whether all the views have come down to plain rows.
    pub(super) fn are_flat(&self) -> bool {
        self.axes == 1 && self.all.iter().all(|strides| strides[0] == 1)
    }

    pub(super) fn width(&self) -> usize {
        self.extent[0]
    }

    pub(super) fn walk(
        &self,
        kernel: &'static Kernel,
        arguments: &[Argument],
        has_packs: bool,
    ) -> Walk {
        let (width, mut adjacent) = (self.extent[0], 0);
        let (lanes, packs) = if has_packs { (kernel.lanes, width / kernel.lanes) } else { (1, 0) };
        for (number, ((parameter, view), strides)) in
            elements(kernel, arguments).zip(&self.all).enumerate()
        {
            let rows = (1..self.axes)
                .filter(|&axis| self.extent[axis] > 1)
                .map(|axis| strides[axis] * parameter.size);
            let starts = rows.fold(view.offset as usize, |all, bytes| all | bytes);
            let is_aligned = starts.is_multiple_of(access_width(parameter.size * lanes));
            adjacent |= u64::from(is_aligned && (strides[0] == 1 || lanes == 1)) << number;
        }
        // A warp's accesses are then side by side, which suits views that move one element at a time.
        let has_whole_views = views(kernel, arguments).count() > self.all.len();
        let is_spread = lanes > 1 && (adjacent == 0 || has_whole_views);
        let in_row = width - packs * (lanes - 1);
        Walk {
            axes: self.axes,
            width,
            packs,
            lead: if is_spread { 1 } else { lanes },
            spacing: if is_spread { packs } else { 1 },
            threads: in_row * self.extent[1..].iter().product::<usize>(),
            adjacent: if is_spread { 0 } else { adjacent },
            divisors: std::array::from_fn(|axis| {
                Divisor::new(if axis == 0 { in_row } else { self.extent[axis] })
            }),
        }
    }

    /// The threads that the walk has along each axis of a grid.
    pub(super) fn threads(&self, kernel: &Kernel, lanes: usize) -> [usize; 3] {
        let [width, height, depth, ..] = self.extent;
        let in_row = width / lanes + width % lanes;
        if kernel.axes == 1 {
            [in_row * self.extent[1..].iter().product::<usize>(), 1, 1]
        } else {
            [in_row, height, depth]
        }
    }
}
