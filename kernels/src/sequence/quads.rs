//! Moves four neighbouring elements at a time, in wide accesses where their address allows.
//!
//! Which thread has which element never depends on the address, so neither does a float result.

use warpfit::{Pod, Scatter};

pub(crate) type Quad<T> = [T; 4];

/// Elements in a row of quads across a warp.
pub(crate) const WARP_ROW: usize = 4 * 32;

/// A `T` that is aligned like an `A`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Aligned<A, T>([A; 0], T);

/// Where a thread's quads lie: `rows` of them, from element `first` on, `stride` elements apart.
#[derive(Clone, Copy)]
pub(crate) struct Quads {
    pub first: usize,
    pub stride: usize,
    pub rows: usize,
}

impl Quads {
    /// Elements past the end, and rows past `self.rows`, are `fill`.
    #[inline(always)]
    pub(crate) fn read<T: Copy, const R: usize>(self, from: &[T], fill: T) -> [Quad<T>; R] {
        let mut quads = [[fill; 4]; R];
        let from = from.get(self.first..).unwrap_or_default();
        if self.are_whole::<u128, T>(from) {
            for (row, quad) in quads[..self.rows].iter_mut().enumerate() {
                // SAFETY: `are_whole` has checked the bounds, the alignment and the size.
                *quad = unsafe { self.place::<u128, T>(from, row).read().1 };
            }
        } else if size_of::<T>() == 2 && self.are_whole::<u64, T>(from) {
            for (row, quad) in quads[..self.rows].iter_mut().enumerate() {
                // SAFETY: as above.
                *quad = unsafe { self.place::<u64, T>(from, row).read().1 };
            }
        } else {
            for (row, quad) in quads[..self.rows].iter_mut().enumerate() {
                for (i, element) in quad.iter_mut().enumerate() {
                    *element = from.get(row * self.stride + i).copied().unwrap_or(fill);
                }
            }
        }
        quads
    }

    /// As `read` with a fill of zero, but each quad is one word, and so takes one register.
    #[inline(always)]
    pub(crate) fn read_bytes<const R: usize>(self, from: &[u8]) -> [u32; R] {
        let mut words = [0; R];
        let from = from.get(self.first..).unwrap_or_default();
        if self.are_whole::<u32, u8>(from) {
            for (row, word) in words[..self.rows].iter_mut().enumerate() {
                // SAFETY: `are_whole` has checked the bounds, the alignment and the size.
                *word = unsafe { self.place::<u32, u8>(from, row).cast::<u32>().read() };
            }
        } else {
            for (row, word) in words[..self.rows].iter_mut().enumerate() {
                let byte = |i| from.get(row * self.stride + i).copied().unwrap_or(0);
                *word = u32::from_le_bytes(core::array::from_fn(byte));
            }
        }
        words
    }

    /// Writes the `quad` of each row. Elements past the end are dropped.
    #[inline(always)]
    pub(crate) fn write<T: Pod>(self, to: Scatter<T>, quad: impl Fn(usize) -> Quad<T>) {
        let to = to.get(self.first..).unwrap_or_default();
        // The CPU device needs every access to a slot to have the same size.
        #[cfg(target_arch = "nvptx64")]
        if self.are_whole::<u128, _>(to) {
            for row in 0..self.rows {
                let place = self.place::<u128, _>(to, row);
                // SAFETY: `are_whole` has checked the bounds, the alignment and the size, and a
                // `Slot` is laid out as its contents.
                let slot = unsafe { &*place.cast::<warpfit::Slot<Aligned<u128, Quad<T>>>>() };
                slot.set(Aligned([], quad(row)));
            }
            return;
        }
        for row in 0..self.rows {
            for (i, element) in quad(row).into_iter().enumerate() {
                if let Some(slot) = to.get(row * self.stride + i) {
                    slot.set(element);
                }
            }
        }
    }

    /// As `write`, for a type that slots cannot hold.
    ///
    /// # Safety
    ///
    /// No other thread uses these elements.
    #[inline(always)]
    pub(crate) unsafe fn write_own<T: Copy + 'static>(
        self,
        to: Scatter<T>,
        quad: impl Fn(usize) -> Quad<T>,
    ) {
        // A GPU's slots take any `Copy` type, and only reading one needs it to be `Pod`.
        #[cfg(target_arch = "nvptx64")]
        self.write(to, quad);
        #[cfg(not(target_arch = "nvptx64"))]
        for row in 0..self.rows {
            for (i, element) in quad(row).into_iter().enumerate() {
                if let Some(slot) = to.get(self.first + row * self.stride + i) {
                    // SAFETY: by this function's contract.
                    unsafe { slot.as_ptr().write(element) };
                }
            }
        }
    }

    /// What `fold` makes of each row, once `map` has had its elements. Those past the end are `outside`.
    #[inline(always)]
    pub(crate) fn read_mapped<T: Copy, U: Copy, V: Copy, const R: usize>(
        self,
        from: &[T],
        (map, outside): (impl Fn(T) -> U, U),
        (fold, unused): (impl Fn(Quad<U>) -> V, V),
    ) -> [V; R] {
        let mut rows = [unused; R];
        let from = from.get(self.first..).unwrap_or_default();
        if self.are_whole::<u128, T>(from) {
            // All the loads come first, so that none waits for a branch in `map`.
            let mut quads = [[from[0]; 4]; R];
            for (row, quad) in quads[..self.rows].iter_mut().enumerate() {
                // SAFETY: `are_whole` has checked the bounds, the alignment and the size.
                *quad = unsafe { self.place::<u128, T>(from, row).read().1 };
            }
            for (folded, [a, b, c, d]) in rows[..self.rows].iter_mut().zip(quads) {
                *folded = fold([map(a), map(b), map(c), map(d)]);
            }
        } else {
            for (row, folded) in rows[..self.rows].iter_mut().enumerate() {
                let element =
                    |i| from.get(row * self.stride + i).map_or(outside, |&value| map(value));
                *folded = fold([element(0), element(1), element(2), element(3)]);
            }
        }
        rows
    }

    /// Whether each quad lies within `rest`, and is a whole number of aligned `A`s.
    #[inline(always)]
    fn are_whole<A, T>(self, rest: &[T]) -> bool {
        size_of::<Quad<T>>().is_multiple_of(align_of::<A>())
            && self.stride.is_multiple_of(4)
            && rest.as_ptr().addr().is_multiple_of(align_of::<A>())
            && (self.rows - 1) * self.stride + 4 <= rest.len()
    }

    #[inline(always)]
    fn place<A, T>(self, rest: &[T], row: usize) -> *const Aligned<A, Quad<T>> {
        rest.as_ptr().wrapping_add(row * self.stride).cast()
    }
}
