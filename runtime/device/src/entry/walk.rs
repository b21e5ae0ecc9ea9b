//! The strided entry, in which a thread finds its elements from each view's strides.
//!
//! The items are rows of one width. As in the wide entry, a row's first threads take a pack of items
//! each, and the items that are left over get a thread each.

use super::Position;

/// The most axes that a view has.
pub const MOST_AXES: usize = 6;

/// A number for each axis, x first.
pub type Axes = [usize; MOST_AXES];

/// A number to divide by, with what turns that into a product.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Divisor {
    /// The number itself.
    pub by: usize,
    factor: usize,
    shift: usize,
}

impl Divisor {
    /// For a number from 1 to 2^63.
    pub const fn new(by: usize) -> Self {
        let shift = by.next_power_of_two().ilog2() as usize;
        Self { by, factor: (1u128 << (63 + shift)).div_ceil(by as u128) as usize, shift }
    }

    /// The quotient and the remainder of a number below 2^63.
    #[inline(always)]
    pub fn divide(&self, number: usize) -> (usize, usize) {
        let high = (number.wrapping_shl(1) as u128).wrapping_mul(self.factor as u128) >> 64;
        let quotient = (high as usize).wrapping_shr(self.shift as u32);
        (quotient, number.wrapping_sub(quotient.wrapping_mul(self.by)))
    }
}

/// Which items each thread of a launch takes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Walk {
    /// How many axes are in use.
    pub axes: usize,
    /// Items in a row.
    pub width: usize,
    /// Threads of a row that take a pack.
    pub packs: usize,
    /// Items from the start of one pack to that of the next.
    pub lead: usize,
    /// Items from one of a pack's to the next.
    pub spacing: usize,
    /// Threads of all rows.
    pub threads: usize,
    /// A bit for each view whose packs are neighbours in memory, and aligned for one access.
    pub adjacent: u64,
    /// The threads in a row, and then the length of each further axis but the last.
    pub divisors: [Divisor; MOST_AXES - 1],
}

/// The last parameter of a strided entry that has `N` views of elements.
#[repr(C)]
pub struct Strided<const N: usize> {
    /// Which items each thread takes.
    pub walk: Walk,
    /// For each view, how many elements lie between neighbours along each axis.
    pub strides: [Axes; N],
}

/// Where a thread's first item is.
#[derive(Clone, Copy)]
pub struct Place {
    coordinates: Axes,
    /// Whether any axis past the third is in use.
    is_deep: bool,
    /// Whether it has a whole pack of items.
    pub has_pack: bool,
}

impl Walk {
    /// Gives the thread at `at` its first item, if it has one. The kernel's domain has so many `AXES`.
    #[inline(always)]
    pub fn enter<const AXES: usize, const LANES: usize>(&self, at: &mut Position) -> Option<Place> {
        let [thread, y, z] = at.index;
        let (row, slot) = if AXES == 1 { self.divisors[0].divide(thread) } else { (0, thread) };
        let has_pack = slot < self.packs;
        let x = match has_pack {
            true => slot.wrapping_mul(self.lead),
            false => slot.wrapping_add(self.packs.wrapping_mul(LANES.wrapping_sub(1))),
        };
        at.index[0] = row.wrapping_mul(self.width).wrapping_add(x);
        if AXES == 1 {
            (thread < self.threads).then(|| Place { has_pack, ..self.place(x, row) })
        } else {
            let place = Place { coordinates: [x, y, z, 0, 0, 0], is_deep: false, has_pack };
            at.in_domain().then_some(place)
        }
    }

    /// The place of item `x` of a row.
    #[inline(always)]
    pub fn place(&self, x: usize, row: usize) -> Place {
        let mut at = [x, row, 0, 0, 0, 0];
        macro_rules! split {
            () => {};
            ($axis:literal $($later:literal)*) => {
                if $axis < self.axes {
                    (at[$axis], at[$axis - 1]) = self.divisors[$axis - 1].divide(at[$axis - 1]);
                    split!($($later)*);
                }
            };
        }
        split!(2 3 4 5);
        Place { coordinates: at, is_deep: self.axes > 3, has_pack: false }
    }
}

impl Place {
    /// How many elements lie before this item's, in a view with these strides.
    #[inline(always)]
    pub fn offset(&self, strides: &Axes) -> usize {
        let along = |axis: usize| self.coordinates[axis].wrapping_mul(strides[axis]);
        let three = |first: usize| {
            along(first).wrapping_add(along(first + 1)).wrapping_add(along(first + 2))
        };
        if self.is_deep { three(0).wrapping_add(three(3)) } else { three(0) }
    }
}

#[cfg(target_arch = "nvptx64")]
pub use on_gpu::*;

#[cfg(target_arch = "nvptx64")]
mod on_gpu {
    use super::{Place, Strided};
    use crate::entry::{each_lane, load_pack, store_pack};
    use core::mem::{ManuallyDrop, MaybeUninit};

    unsafe extern "C" {
        /// Whether an item has so much work that packs are no gain. The launch then plans none.
        #[link_name = "__warpfit_is_heavy"]
        pub safe fn is_heavy() -> bool;
    }

    /// A thread's elements of one view.
    pub struct Own<T> {
        /// That of its first item.
        pub first: *mut T,
        apart: usize,
        is_adjacent: bool,
    }

    impl<const N: usize> Strided<N> {
        /// # Safety
        ///
        /// `data` starts view number `VIEW`, and the place is this walk's.
        #[inline(always)]
        pub unsafe fn own<T, const VIEW: usize>(&self, data: *mut T, place: &Place) -> Own<T> {
            Own {
                // SAFETY: the view has an element for each item.
                first: unsafe { data.add(place.offset(&self.strides[VIEW])) },
                apart: self.strides[VIEW][0].wrapping_mul(self.walk.spacing),
                is_adjacent: self.walk.adjacent >> VIEW & 1 != 0,
            }
        }
    }

    impl<T> Own<T> {
        /// # Safety
        ///
        /// The thread has a pack.
        #[inline(always)]
        pub unsafe fn load<const LANES: usize>(&self) -> [T; LANES] {
            let mut pack = MaybeUninit::<[T; LANES]>::uninit();
            let lanes = pack.as_mut_ptr().cast::<T>();
            // SAFETY: each lane's element is in the view, and the launch has checked what is adjacent.
            unsafe {
                if self.is_adjacent {
                    return load_pack(self.first, 0);
                }
                each_lane::<LANES>(
                    #[inline(always)]
                    |lane| lanes.add(lane).write(self.at(lane).read()),
                );
                pack.assume_init()
            }
        }

        /// # Safety
        ///
        /// As for [`load`](Self::load), and the view may be written.
        #[inline(always)]
        pub unsafe fn store<const LANES: usize>(&self, pack: [T; LANES]) {
            // SAFETY: as in `load`, and no two items share an element of such a view.
            unsafe {
                if self.is_adjacent {
                    return store_pack(self.first, 0, pack);
                }
                let pack = ManuallyDrop::new(pack);
                each_lane::<LANES>(
                    #[inline(always)]
                    |lane| self.at(lane).write(pack.as_ptr().add(lane).read()),
                );
            }
        }

        #[inline(always)]
        unsafe fn at(&self, lane: usize) -> *mut T {
            // SAFETY: the caller's lane has an element.
            unsafe { self.first.add(lane.wrapping_mul(self.apart)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn a_product_divides_exactly_at_every_edge() {
        let edges = || {
            (0..=63).flat_map(|bits| {
                [(1usize << bits) - 1, 1 << bits, (1 << bits) + 1, (1 << bits) / 3]
            })
        };
        for by in edges().filter(|by| (1..=1 << 63).contains(by)) {
            let last_multiple = isize::MAX as usize / by * by;
            let near = [by - 1, by, last_multiple, last_multiple.saturating_sub(1)];
            for number in edges().chain(near).filter(|&number| number < 1 << 63) {
                assert_eq!(
                    Divisor::new(by).divide(number),
                    (number / by, number % by),
                    "{number} / {by}"
                );
            }
        }
    }
}
