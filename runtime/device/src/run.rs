//! Several neighbours in a row at a time, which a GPU moves in accesses of up to 16 bytes.

use crate::entry::access_width;
use crate::target::memory;
use crate::{Pod, Slice2, Slot};

impl<T: Pod> Slice2<'_, T> {
    /// The `N` elements from `(x, y)` along the row, with `outside` for any not in the view.
    ///
    /// It is fastest where the run starts at a multiple of its size, or of 16 bytes.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// fn double_four(from: Slice2<f32>, to: Scatter2<f32>, place: (usize, usize)) {
    ///     to.set_run(place, from.get_run::<4>(place, 0.0).map(|x| 2.0 * x));
    /// }
    /// ```
    #[inline(always)]
    pub fn get_run<const N: usize>(self, (x, y): (usize, usize), outside: T) -> [T; N] {
        if let Some(run) = self.aligned_run::<N>(x, y) {
            // SAFETY: the run is in the view, and aligned to that width.
            return unsafe { memory::load(run, const { access_width(size_of::<[T; N]>()) }) };
        }
        let (mut run, row) = ([outside; N], self.rest_of_row(x, y));
        for (at, value) in run.iter_mut().enumerate() {
            if let Some(inside) = row.get(at) {
                *value = *inside;
            }
        }
        run
    }
}

impl<T: Pod> Slice2<'_, Slot<T>> {
    /// The `N` elements from `(x, y)` along the row, with `outside` for any not in the view.
    ///
    /// It is fastest where the run starts at a multiple of its size, or of 16 bytes.
    #[inline(always)]
    #[track_caller]
    pub fn get_run<const N: usize>(self, (x, y): (usize, usize), outside: T) -> [T; N] {
        #[cfg(target_arch = "nvptx64")]
        if let Some(run) = self.aligned_run::<N>(x, y) {
            // SAFETY: as in `set_run`. A load that races gives some bytes, and any are a `T`.
            return unsafe {
                memory::load(run.cast(), const { access_width(size_of::<[T; N]>()) })
            };
        }
        let (mut run, row) = ([outside; N], self.rest_of_row(x, y));
        for (at, value) in run.iter_mut().enumerate() {
            if let Some(slot) = row.get(at) {
                *value = slot.get();
            }
        }
        run
    }

    /// Writes `N` elements from `(x, y)` along the row, leaving out any not in the view.
    ///
    /// It is fastest where the run starts at a multiple of its size, or of 16 bytes.
    #[inline(always)]
    #[track_caller]
    pub fn set_run<const N: usize>(self, (x, y): (usize, usize), values: [T; N]) {
        // On the CPU, all accesses to a slot must have the same size.
        #[cfg(target_arch = "nvptx64")]
        if let Some(run) = self.aligned_run::<N>(x, y) {
            let width = const { access_width(size_of::<[T; N]>()) };
            // SAFETY: the slots are in the view, aligned to that width, and laid out as `T`s.
            return unsafe { memory::store(run.cast_mut().cast(), width, values) };
        }
        let row = self.rest_of_row(x, y);
        for (at, value) in values.iter().enumerate() {
            if let Some(slot) = row.get(at) {
                slot.set(*value);
            }
        }
    }
}

impl<'a, T> Slice2<'a, T> {
    /// The run at `(x, y)`, if all of it is in the view and it is aligned for the widest accesses.
    #[inline(always)]
    fn aligned_run<const N: usize>(self, x: usize, y: usize) -> Option<*const [T; N]> {
        let first = self.address(x, y);
        let is_inside = (x < self.width().saturating_sub(N.max(1) - 1)) & (y < self.height());
        let is_aligned = first.addr().is_multiple_of(const { access_width(size_of::<[T; N]>()) });
        (is_inside & is_aligned).then_some(first.cast())
    }

    #[inline(always)]
    fn rest_of_row(self, x: usize, y: usize) -> &'a [T] {
        let len = if y < self.height() { self.width().saturating_sub(x) } else { 0 };
        // SAFETY: those elements are in the view.
        if len == 0 { &[] } else { unsafe { core::slice::from_raw_parts(self.address(x, y), len) } }
    }
}
