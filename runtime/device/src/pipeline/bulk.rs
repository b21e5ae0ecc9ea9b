//! Views that the copy engine moves tiles from and to.

use super::{Tile, Warpgroup};
use crate::Pod;
use crate::entry::Shape;
use core::marker::PhantomData;

/// The engine's coordinates are `i32`s. This leaves room for a tile past any edge.
pub const LONGEST_BULK_AXIS: usize = 1 << 30;

/// A view, and on a GPU the address of the tensor map that describes it.
#[derive(Clone, Copy)]
pub struct Bulk<'a, T> {
    #[cfg_attr(target_arch = "nvptx64", expect(dead_code))]
    pub(crate) data: *mut T,
    pub(crate) shape: Shape,
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    pub(crate) map: usize,
    borrow: PhantomData<&'a ()>,
}

impl<T> Bulk<'_, T> {
    #[inline(always)]
    pub(super) fn new(data: *mut T, shape: Shape, map: usize) -> Self {
        Self { data, shape, map, borrow: PhantomData }
    }
}

/// A place as the engine takes it. One that is past the view stays so.
#[inline(always)]
#[track_caller]
pub(super) fn coordinates<T>([x, y, z]: [usize; 3]) -> [u32; 3] {
    assert!(
        x.wrapping_mul(size_of::<T>()).is_multiple_of(16),
        "a tile must start at a multiple of 16 bytes along x"
    );
    let narrow = |start: usize| start.min(LONGEST_BULK_AXIS) as u32;
    [narrow(x), narrow(y), narrow(z)]
}

pub trait Source<T>: Copy {
    /// `(x, y)` or `(x, y, z)`.
    type Place;

    fn at(&self, place: Self::Place) -> (&Bulk<'_, T>, [usize; 3]);
}

macro_rules! views {
    ($($(#[$doc:meta])* $view:ident $axes:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// Each of its rows starts at a multiple of 16 bytes, and it is not empty. The launch checks that.
        #[derive(Clone, Copy)]
        pub struct $view<'a, T>(pub(super) Bulk<'a, T>);

        impl<T> $view<'_, T> {
            /// Elements along each axis, x first.
            #[inline(always)]
            pub fn shape(self) -> [usize; $axes] {
                core::array::from_fn(|axis| self.0.shape.extent[axis])
            }
        }
    )*};
}
views! {
    /// What a producer loads tiles from: `#[bulk] a: Source2<T>`. The caller passes a 2-D `View`.
    Source2 2;
    /// A [`Source2`] with several planes. The caller passes a 3-D `View`.
    Source3 3;
    /// What consumers store tiles to: `#[bulk] c: Sink2<T>`. The caller passes a 2-D `ViewMut`, whose
    /// rows are a multiple of 16 bytes long.
    Sink2 2;
    /// A [`Sink2`] with several planes. The caller passes a 3-D `ViewMut`.
    Sink3 3;
}

impl<T: Pod> Source<T> for Source2<'_, T> {
    type Place = (usize, usize);

    #[inline(always)]
    fn at(&self, (x, y): Self::Place) -> (&Bulk<'_, T>, [usize; 3]) {
        (&self.0, [x, y, 0])
    }
}

impl<T: Pod> Source<T> for Source3<'_, T> {
    type Place = (usize, usize, usize);

    #[inline(always)]
    fn at(&self, place: Self::Place) -> (&Bulk<'_, T>, [usize; 3]) {
        (&self.0, place.into())
    }
}

impl<T: Pod> Sink2<'_, T> {
    /// Starts to copy a tile to `(x, y)`, leaving out what lies past the view's edges. `x` is a multiple
    /// of 16 bytes, or it panics.
    ///
    /// All the warpgroup's threads call it. It includes a [`sync`](Warpgroup::sync). Call
    /// [`wait_for_stores`](Warpgroup::wait_for_stores) before the tile is written again.
    #[inline(always)]
    #[track_caller]
    pub fn store<const W: usize, const H: usize>(
        self,
        group: Warpgroup,
        tile: &Tile<T, W, H>,
        (x, y): (usize, usize),
    ) {
        Sink3(self.0).store(group, tile, (x, y, 0));
    }
}

impl<T: Pod> Sink3<'_, T> {
    /// As [`Sink2::store`], to `(x, y)` in plane `z`.
    #[inline(always)]
    #[track_caller]
    pub fn store<const W: usize, const H: usize>(
        self,
        group: Warpgroup,
        tile: &Tile<T, W, H>,
        place: (usize, usize, usize),
    ) {
        let peers = group.member.peers();
        let [x, y, z] = coordinates::<T>(place.into());
        group.sync();
        if group.rank() == 0 {
            for number in 0..Tile::<T, W, H>::PIECES {
                let (piece, (right, down)) = tile.piece(number);
                let to = [x.wrapping_add(right as u32), y.wrapping_add(down as u32), z];
                // SAFETY: the piece is one of a tile's, and x is aligned.
                unsafe { peers.store_piece(piece, &self.0, to) };
            }
            peers.commit_stores();
        }
    }
}
