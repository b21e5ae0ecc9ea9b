//! Heads' rows in shared memory, for the kernels whose warps load their own factors.

use warpfit::mma::{Half, Octet, Right};
use warpfit::{Slot, Warp};

/// Octets from one row to the next. The gap puts any eight rows in different banks.
pub(super) const fn pitch(head_size: usize) -> usize {
    head_size / 8 + 1
}

/// Rows of `SIZE` halves.
pub(super) struct SharedRows<'a, T, const SIZE: usize>(&'a [Slot<Octet<T>>]);

impl<T, const SIZE: usize> Clone for SharedRows<'_, T, SIZE> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const SIZE: usize> Copy for SharedRows<'_, T, SIZE> {}

impl<'a, T: Half, const SIZE: usize> SharedRows<'a, T, SIZE> {
    /// So many rows of `all`, from the `first` on.
    #[inline(always)]
    pub(super) fn of(all: &'a [Slot<Octet<T>>], first: usize, count: usize) -> Self {
        Self(&all[first * pitch(SIZE)..][..count * pitch(SIZE)])
    }

    #[inline(always)]
    pub(super) fn octet(self, x: usize, row: usize) -> &'a Slot<Octet<T>> {
        &self.0[row * pitch(SIZE) + x]
    }

    /// The tile at `(x, y)`, which count tiles, as a right factor whose columns are its rows.
    #[inline(always)]
    pub(super) fn transposed(self, warp: Warp, (x, y): (usize, usize)) -> Right<T> {
        Right::load_transposed(warp, |(half, row)| self.octet(2 * x + half, 16 * y + row))
    }

    /// What this lane passes to load the tile at `(x, y)`, which count tiles.
    #[inline(always)]
    pub(super) fn tile(self, warp: Warp, (x, y): (usize, usize)) -> &'a Slot<Octet<T>> {
        self.octet(2 * x + warp.lane() / 16, 16 * y + warp.lane() % 16)
    }
}
