//! A copy between two views of one shape, with any strides.

use super::Step;
use crate::kernel::Layout;
use crate::kernel::layout::{merge_axes, sort_axes};
use warpfit_device::__private::{Divisor, MOST_AXES, access_width};

/// An element's own bytes are one more.
const AXES: usize = MOST_AXES + 1;

/// It moves units of a few bytes, which are numbered along the first axis first. `cuda/copy.ptx` reads these fields.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StridedCopy {
    to: u64,
    from: u64,
    unit_bytes: usize,
    first: usize,
    pub(super) end: usize,
    axes: [Axis; AXES],
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
struct Axis {
    len: Divisor,
    to_bytes: usize,
    from_bytes: usize,
}

impl StridedCopy {
    /// The step for elements of `size` bytes, from the address and layout of each side. Neither is empty.
    pub(crate) fn step(size: usize, to: (u64, &Layout), from: (u64, &Layout)) -> Step<'static> {
        let copy = Self::new(size, to, from);
        let Axis { len, to_bytes, from_bytes } = copy.axes[0];
        if len.by == copy.end && [to_bytes, from_bytes] == [copy.unit_bytes; 2] {
            Step::Copy { to: to.0, from: from.0, bytes: copy.end * copy.unit_bytes }
        } else {
            Step::StridedCopy(Box::new(copy))
        }
    }

    /// The step that copies a view's first element to all its others.
    pub(crate) fn spreading(size: usize, address: u64, layout: &Layout) -> Step<'static> {
        let copy = Self::new(
            size,
            (address, layout),
            (address, &Layout { stride: [0; MOST_AXES], ..*layout }),
        );
        Step::StridedCopy(Box::new(Self { first: size / copy.unit_bytes, ..copy }))
    }

    fn new(
        size: usize,
        (to, to_layout): (u64, &Layout),
        (from, from_layout): (u64, &Layout),
    ) -> Self {
        let with_bytes = |first: usize, rest: [usize; MOST_AXES]| -> [usize; AXES] {
            std::array::from_fn(|axis| axis.checked_sub(1).map_or(first, |axis| rest[axis]))
        };
        let mut extent = with_bytes(size, to_layout.extent);
        let mut strides = [to_layout, from_layout]
            .map(|it| with_bytes(1, it.stride.map(|apart| apart.wrapping_mul(size))));
        sort_axes(&mut extent, &mut strides, 0);
        let used = merge_axes(&mut extent, &mut strides);
        let mut unit_bytes = 1;
        if strides.iter().all(|stride| stride[0] == 1) {
            let steps = strides.iter().flat_map(|stride| &stride[1..used]);
            unit_bytes =
                access_width(steps.fold(extent[0] | (to | from) as usize, |all, step| all | step));
            extent[0] /= unit_bytes;
            strides.iter_mut().for_each(|stride| stride[0] = unit_bytes);
        }
        let axis = |at: usize| Axis {
            len: Divisor::new(extent[at]),
            to_bytes: strides[0][at],
            from_bytes: strides[1][at],
        };
        Self {
            to,
            from,
            unit_bytes,
            first: 0,
            end: extent.iter().product(),
            axes: std::array::from_fn(axis),
        }
    }

    /// The addresses to copy to and from, and the bytes to copy, for each unit.
    pub(super) fn units(&self) -> impl Iterator<Item = (u64, u64, usize)> {
        (self.first..self.end).map(|mut rest| {
            let (mut to, mut from, mut at);
            (to, from) = (self.to, self.from);
            for axis in &self.axes {
                (rest, at) = axis.len.divide(rest);
                (to, from) =
                    (to + (at * axis.to_bytes) as u64, from + (at * axis.from_bytes) as u64);
            }
            (to, from, self.unit_bytes)
        })
    }
}

#[test]
fn the_ptx_reads_each_field_where_it_is() {
    use std::mem::offset_of;
    let ptx = include_str!("cuda/copy.ptx");
    for expected in [
        format!("copy[{}]", size_of::<StridedCopy>()),
        format!("%to, [copy+{}]", offset_of!(StridedCopy, to)),
        format!("%from, [copy+{}]", offset_of!(StridedCopy, from)),
        format!("%bytes, [copy+{}]", offset_of!(StridedCopy, unit_bytes)),
        format!("%unit, [copy+{}]", offset_of!(StridedCopy, first)),
        format!("%end, [copy+{}]", offset_of!(StridedCopy, end)),
        format!("%axis, %axis, {};", offset_of!(StridedCopy, axes)),
        format!("%axis, %axis, {};", size_of::<Axis>()),
        format!("%to_bytes, [%axis+{}]", offset_of!(Axis, to_bytes)),
        format!("%from_bytes, [%axis+{}]", offset_of!(Axis, from_bytes)),
    ] {
        assert!(ptx.contains(&expected), "{expected}");
    }
}
