//! What the copy engine demands of a view. Every device checks it, so that all refuse the same launches.

use super::argument::{Argument, views};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use warpfit_device::__private::{LONGEST_BULK_AXIS, Shape};

const ALIGNMENT: usize = 16;

pub(super) fn check(kernel: &'static Kernel, arguments: &[Argument]) -> Result<()> {
    for (parameter, view) in views(kernel, arguments).filter(|(it, _)| it.role.has_map()) {
        let Shape { extent: [width, height, depth], pitch: [row, plane] } = view.layout.shape();
        let is_aligned = |elements: usize| (elements * parameter.size).is_multiple_of(ALIGNMENT);
        let fault =
            if [width, height, depth].iter().any(|len| !(1..=LONGEST_BULK_AXIS).contains(len)) {
                "each axis must have from 1 to 2^30 elements"
            } else if !view.offset.is_multiple_of(ALIGNMENT as u64)
                || (height > 1 && !is_aligned(row))
                || (depth > 1 && !is_aligned(plane))
            {
                "each row must start at a multiple of 16 bytes"
            } else if parameter.written.is_some() && !is_aligned(width) {
                "each row that is written must be a multiple of 16 bytes long"
            } else {
                continue;
            };
        let reason = format!(
            "kernel `{}` cannot move `{}` in tiles: {fault}\n  \
             it is {}, with rows of {} bytes that lie {} apart, and starts {} bytes past such a multiple\n  \
             help: pad its rows, or use a kernel that takes a `Slice2` or a `Scatter2`",
            kernel.name,
            parameter.name,
            crate::error::show::Sizes(view.layout.extent),
            width * parameter.size,
            row * parameter.size,
            view.offset % ALIGNMENT as u64
        );
        return Err(Error::BadView { reason });
    }
    Ok(())
}
