//! Lets the CPU entry, which knows only whole rows, run a launch of strided views.

use crate::backend::Launch;
use crate::kernel::{Layout, Parameter};
use std::mem::MaybeUninit;
use warpfit_device::__private::{Arguments, Walk};

/// A copy of the launch's parameters, whose pointers are moved for each run of items.
pub(super) struct Strided<'a> {
    original: Arguments<'a>,
    moved: Vec<MaybeUninit<u8>>,
    walk: Walk,
    views: Vec<(&'static Parameter, Layout)>,
}

impl<'a> Strided<'a> {
    pub(super) fn of(launch: &'a Launch) -> Option<Self> {
        let (walk, original) = (launch.walk()?, Arguments(&launch.bytes));
        Some(Self { original, moved: launch.bytes.to_vec(), walk, views: launch.walked_views() })
    }

    /// The parameters for item `number`, to whose pointers the entry will add `x`, and how many items they serve.
    pub(super) fn at(&mut self, number: usize, x: usize) -> (Arguments<'_>, usize) {
        let (row, along) = (number / self.walk.width, number % self.walk.width);
        let place = self.walk.place(along, row);
        for (parameter, layout) in &self.views {
            let bytes = place.offset(&layout.stride).wrapping_sub(x).wrapping_mul(parameter.size);
            let packed = self.moved[parameter.offset..][..size_of::<*mut u8>()].as_mut_ptr();
            // SAFETY: a view is packed with its pointer first.
            unsafe {
                let start: *mut u8 = self.original.at(parameter.offset);
                packed.cast::<*mut u8>().write_unaligned(start.wrapping_add(bytes));
            }
        }
        let has_whole_rows = self.views.iter().all(|(_, layout)| layout.stride[0] == 1);
        (Arguments(&self.moved), if has_whole_rows { self.walk.width - along } else { 1 })
    }
}
