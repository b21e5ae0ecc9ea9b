//! The walk of a launch of a strided entry, as the back ends read it from the packed bytes.

use super::Launch;
use crate::kernel::{Layout, Parameter};
use warpfit_device::__private::{Arguments, Axes, MOST_AXES, Walk};

impl Launch<'_> {
    pub(super) fn walk(&self) -> Option<Walk> {
        // SAFETY: that parameter starts with one.
        self.kernel.walk().map(|walk| unsafe { Arguments(&self.bytes).at(walk.offset) })
    }

    /// Each view of elements, with the walk's axes. There are none if it has no walk.
    pub(super) fn walked_views(&self) -> Vec<(&'static Parameter, Layout)> {
        let Some((parameter, walk)) = self.kernel.walk().zip(self.walk()) else {
            return Vec::new();
        };
        let (mut extent, mut rows) =
            ([1; MOST_AXES], self.domain.iter().product::<usize>() / walk.width);
        extent[0] = walk.width;
        for (len, divisor) in extent.iter_mut().zip(walk.divisors).take(walk.axes - 1).skip(1) {
            (*len, rows) = (divisor.by, rows / divisor.by);
        }
        extent[walk.axes - 1] *= rows;
        let view = |(number, view)| {
            let offset = parameter.offset + size_of::<Walk>() + number * size_of::<Axes>();
            // SAFETY: each view's strides follow the walk.
            (view, Layout { extent, stride: unsafe { Arguments(&self.bytes).at(offset) } })
        };
        self.kernel.elements().enumerate().map(view).collect()
    }
}
