//! Where the elements of a view lie, along up to six axes.

use warpfit_device::__private::{Axes, MOST_AXES, Shape};

/// Axes that a view lacks are one element long. The stride of such an axis means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub extent: Axes,
    /// Elements from one to its neighbour.
    pub stride: Axes,
}

impl Layout {
    #[inline]
    pub(crate) fn flat(len: usize) -> Self {
        Self { extent: [len, 1, 1, 1, 1, 1], stride: [1, len, len, len, len, len] }
    }

    /// Row by row, with no gaps.
    pub(crate) fn dense(extent: Axes) -> Self {
        let mut before = 1usize;
        let stride = extent.map(|len| {
            let own = before;
            before = before.saturating_mul(len);
            own
        });
        Self { extent, stride }
    }

    pub(crate) fn of(Shape { extent, pitch: [row, plane] }: Shape) -> Self {
        Self { extent: padded(&extent, 1), stride: padded(&[1, row, plane], 0) }
    }

    /// What an entry is told of a view that has at most three axes, and [whole rows](Self::has_whole_rows).
    #[inline]
    pub(crate) fn shape(&self) -> Shape {
        let [width, height, depth, ..] = self.extent;
        // A lone row or plane is no distance from the next.
        let row = if height > 1 { self.stride[1] } else { width };
        let plane = if depth > 1 { self.stride[2] } else { row.wrapping_mul(height) };
        let pitch = if self.is_empty() { [0; 2] } else { [row, plane] };
        Shape { extent: [width, height, depth], pitch }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.extent.into_iter().fold(1, usize::saturating_mul)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.extent.contains(&0)
    }

    /// Elements from its first to its last, with the gaps between them.
    pub(crate) fn span(&self) -> usize {
        if self.is_empty() {
            0
        } else {
            self.offset(self.extent.map(|len| len - 1)).saturating_add(1)
        }
    }

    pub(crate) fn offset(&self, place: Axes) -> usize {
        let along =
            place.into_iter().zip(self.stride).map(|(at, stride)| at.saturating_mul(stride));
        along.fold(0, usize::saturating_add)
    }

    /// The place of element `number`, counting along x first.
    pub(crate) fn place(&self, mut number: usize) -> Axes {
        self.extent.map(|len| {
            let at = number % len;
            number /= len;
            at
        })
    }

    /// Whether neighbours along x are neighbours in memory.
    #[inline]
    pub(crate) fn has_whole_rows(&self) -> bool {
        self.stride[0] == 1 || self.extent[0] == 1 || self.is_empty()
    }

    /// Whether its elements lie in their own order, with no gaps.
    #[inline]
    pub(crate) fn is_dense(&self) -> bool {
        let dense = Self::dense(self.extent).stride;
        (0..MOST_AXES).all(|axis| self.extent[axis] == 1 || self.stride[axis] == dense[axis])
            || self.is_empty()
    }

    /// False if each axis steps over all of those with smaller strides, so that no two places share an element.
    pub(crate) fn may_overlap_itself(&self) -> bool {
        let (mut extent, mut strides, mut span) = (self.extent, [self.stride], 1usize);
        sort_axes(&mut extent, &mut strides, 0);
        let mut long = extent.into_iter().zip(strides[0]).filter(|&(len, _)| len > 1);
        let steps_over = |(len, stride): (usize, usize)| {
            let before = span;
            span = span.saturating_add((len - 1).saturating_mul(stride));
            stride >= before
        };
        !self.is_empty() && !long.all(steps_over)
    }

    /// The same elements in the same order, with another extent of the same volume.
    pub(crate) fn reshaped(&self, extent: Axes) -> Option<Self> {
        if self.is_dense() {
            return Some(Self::dense(extent));
        }
        let (mut runs, mut strides) = (self.extent, [self.stride]);
        let last = merge_axes(&mut runs, &mut strides) - 1;
        let (mut stride, mut run, mut used) = ([0; MOST_AXES], 0, 1);
        for (stride, len) in stride.iter_mut().zip(extent) {
            if used == runs[run] && run < last {
                (run, used) = (run + 1, 1);
            }
            *stride = strides[0][run].saturating_mul(used);
            used *= len;
            runs[run].is_multiple_of(used).then_some(())?;
        }
        Some(Self { extent, stride })
    }
}

/// With `rest` for the axes that it lacks.
#[inline]
pub(crate) fn padded(numbers: &[usize], rest: usize) -> Axes {
    std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(rest))
}

/// Orders the axes of views of one extent as view number `by` lies in memory. Those that it repeats go last.
pub(crate) fn sort_axes<const N: usize>(
    extent: &mut [usize; N],
    strides: &mut [[usize; N]],
    by: usize,
) {
    let mut order: [usize; N] = std::array::from_fn(|axis| axis);
    order.sort_by_key(|&axis| strides[by][axis].wrapping_sub(1));
    for numbers in strides.iter_mut().chain([extent]) {
        *numbers = order.map(|axis| numbers[axis]);
    }
}

/// Joins each axis to the one before it where all views go straight on, and gives how many are left.
/// The views are not empty.
pub(crate) fn merge_axes<const N: usize>(
    extent: &mut [usize; N],
    strides: &mut [[usize; N]],
) -> usize {
    let mut kept = 0;
    for axis in 0..N {
        let len = std::mem::replace(&mut extent[axis], 1);
        let goes_on = |stride: &[usize; N]| {
            stride[kept - 1].checked_mul(extent[kept - 1]) == Some(stride[axis])
        };
        if len > 1 && kept > 0 && strides.iter().all(goes_on) {
            extent[kept - 1] *= len;
        } else if len > 1 {
            extent[kept] = len;
            strides.iter_mut().for_each(|stride| stride[kept] = stride[axis]);
            kept += 1;
        }
    }
    if kept == 0 {
        strides.iter_mut().for_each(|stride| stride[0] = 1);
    }
    kept.max(1)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use std::collections::HashSet;

    pub(crate) fn random(rng: &mut fastrand::Rng) -> Layout {
        let extent = std::array::from_fn(|_| [1, 1, 1, 2, 2, 3, 4][rng.usize(..7)]);
        let dense = Layout::dense(extent).stride;
        Layout {
            extent,
            stride: dense.map(|dense| if rng.u8(..3) == 0 { rng.usize(..40) } else { dense }),
        }
    }

    pub(crate) fn offsets(layout: &Layout) -> Vec<usize> {
        (0..layout.len()).map(|number| layout.offset(layout.place(number))).collect()
    }

    #[test]
    fn merging_and_reshaping_keep_every_element_in_its_turn() {
        let (mut rng, mut reshaped) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let layout = random(&mut rng);
            let (mut extent, mut strides) = (layout.extent, [layout.stride]);
            merge_axes(&mut extent, &mut strides);
            assert_eq!(offsets(&Layout { extent, stride: strides[0] }), offsets(&layout));
            assert_eq!(layout.reshaped(extent).map(|it| offsets(&it)), Some(offsets(&layout)));
            extent = layout.extent;
            rng.shuffle(&mut extent);
            if let Some(other) = layout.reshaped(extent) {
                assert_eq!(offsets(&other), offsets(&layout), "{layout:?} as {extent:?}");
                reshaped += 1;
            }
        }
        assert!((500..1900).contains(&reshaped), "{reshaped}");
    }

    #[test]
    fn a_layout_that_repeats_an_element_is_never_taken_for_one_that_does_not() {
        let mut rng = fastrand::Rng::with_seed(2);
        for layout in std::iter::repeat_with(|| random(&mut rng)).take(2000) {
            let repeats = HashSet::<usize>::from_iter(offsets(&layout)).len() < layout.len();
            assert!(!repeats || layout.may_overlap_itself(), "{layout:?}");
            assert!(!layout.is_dense() || !layout.may_overlap_itself(), "{layout:?}");
        }
    }
}
