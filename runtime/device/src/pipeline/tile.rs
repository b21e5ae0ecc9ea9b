//! Matrices in shared memory, laid out as the copy engine writes them and the tensor cores read them.

use super::{Factor, Warpgroup};
use crate::mma::{Half, Sums};
use crate::target::pipeline::{note_tile_use, publish_tile_writes};
use crate::{Pod, Slot};
use core::cell::UnsafeCell;

/// The copy engine moves a tile in pieces of so many rows,
pub const PIECE_ROWS: usize = 64;
/// which are each so many bytes long.
pub const PIECE_ROW_BYTES: usize = 128;
pub(crate) const PIECE_BYTES: usize = PIECE_ROWS * PIECE_ROW_BYTES;

/// A matrix in shared memory, `W` elements wide and `H` high. It starts unwritten.
///
/// An element has 1, 2, 4 or 8 bytes, a row is a multiple of 128 bytes, and `H` is a multiple of 64.
/// As with a [`Slot`], a race gives a wrong value and no undefined behaviour.
///
/// ```
/// # use warpfit::pipeline::{Tile, Warpgroup};
/// fn negate(group: Warpgroup, tile: &Tile<f32, 32, 64>) {
///     for at in (group.rank()..32 * 64).step_by(Warpgroup::SIZE) {
///         let place = (at % 32, at / 32);
///         tile.set(place, -tile.get(place));
///     }
///     group.sync();
/// }
/// ```
#[repr(C, align(1024))]
pub struct Tile<T, const W: usize, const H: usize>(UnsafeCell<[[T; W]; H]>);

/// Where a byte of a row lies in a tile that is so many `rows` high.
///
/// The first 128 bytes of all rows come first. Within those, each row's runs of 16 bytes are in an
/// order of its own, so that a column of them lies in different banks.
#[inline(always)]
pub(crate) const fn swizzled(byte: usize, row: usize, rows: usize) -> usize {
    (byte / PIECE_ROW_BYTES * rows + row) * PIECE_ROW_BYTES
        + ((byte % PIECE_ROW_BYTES) ^ (row % 8 * 16))
}

impl<T: Pod, const W: usize, const H: usize> Tile<T, W, H> {
    pub(super) const PIECES: usize = size_of::<Self>() / PIECE_BYTES;

    /// The element at `(x, y)`. Panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, place: (usize, usize)) -> T {
        let slot = self.slot(place);
        note_tile_use(self.start(), slot.as_ptr().cast(), false);
        slot.get()
    }

    /// Writes the element at `(x, y)`. Panics if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, place: (usize, usize), value: T) {
        let slot = self.slot(place);
        note_tile_use(self.start(), slot.as_ptr().cast(), true);
        slot.set(value);
    }

    /// The same memory as a tile of another shape, and the same size. What was written in one shape
    /// is in no useful order in the other.
    #[inline(always)]
    pub fn reshaped<const W2: usize, const H2: usize>(&self) -> &Tile<T, W2, H2> {
        const { assert!(W * H == W2 * H2, "both shapes must have the same number of elements") };
        // SAFETY: it has the same size and alignment, and is made of the same cells.
        unsafe { &*self.start().cast() }
    }

    #[inline(always)]
    #[track_caller]
    fn slot(&self, (x, y): (usize, usize)) -> &Slot<T> {
        let () = [[(); W]; H][y][x];
        // SAFETY: the element is in the tile, and a `Slot` is laid out as its contents.
        unsafe { &*self.start().add(swizzled(x * size_of::<T>(), y, H)).cast() }
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        const {
            assert!(
                matches!(size_of::<T>(), 1 | 2 | 4 | 8),
                "a tile's elements have 1, 2, 4 or 8 bytes"
            );
            assert!(
                W > 0 && (W * size_of::<T>()).is_multiple_of(PIECE_ROW_BYTES),
                "a tile's rows are a multiple of 128 bytes"
            );
            assert!(H > 0 && H.is_multiple_of(PIECE_ROWS), "a tile's height is a multiple of 64");
        }
        self.0.get().cast()
    }

    /// Where a piece is in memory, and the `(x, y)` of its first element.
    #[inline(always)]
    pub(super) fn piece(&self, number: usize) -> (*mut u8, (usize, usize)) {
        let (across, down) = (number / (H / PIECE_ROWS), number % (H / PIECE_ROWS));
        let place = (across * (PIECE_ROW_BYTES / size_of::<T>()), down * PIECE_ROWS);
        (self.start().wrapping_add(number.wrapping_mul(PIECE_BYTES)), place)
    }
}

impl<T: Half, const W: usize, const H: usize> Tile<T, W, H> {
    /// The tile with its rows as columns, as a factor of a product. Nothing moves.
    #[inline(always)]
    pub fn transposed(&self) -> Factor<'_, T, H, W> {
        Factor::new(self.start(), true)
    }
}

impl<T: Half, const W: usize> Tile<T, W, 64> {
    /// Fills the tile with a warpgroup's sums, rounded. Panics unless there is one for each 16 columns.
    ///
    /// All the warpgroup's threads call it.
    #[inline(always)]
    #[track_caller]
    pub fn set_sums(&self, group: Warpgroup, sums: &[Sums]) {
        assert!(sums.len() == W / 16, "the sums must be as wide as the tile");
        for (number, sums) in sums.iter().enumerate() {
            let origin = (16 * number, group.first_row());
            // SAFETY: those 16 rows and columns are in the tile.
            unsafe {
                group.member.peers().set_square(
                    self.start(),
                    group.warp(),
                    origin,
                    sums.to_left::<T>().0,
                )
            };
        }
        publish_tile_writes();
    }
}

/// # Safety
///
/// It is made of [`Tile`]s alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of tiles",
    note = "a stage, or a `#[shared]` reference, holds a `Tile`, or an array or tuple of them; other data goes in a `Shared`"
)]
pub unsafe trait Tiles {}

// SAFETY: it is one.
unsafe impl<T: Pod, const W: usize, const H: usize> Tiles for Tile<T, W, H> {}
// SAFETY: each part is.
unsafe impl<A: Tiles, const N: usize> Tiles for [A; N] {}
// SAFETY: each part is.
unsafe impl<A: Tiles, B: Tiles> Tiles for (A, B) {}
// SAFETY: each part is.
unsafe impl<A: Tiles, B: Tiles, C: Tiles> Tiles for (A, B, C) {}
