//! The two factors of a product, and how they come from shared memory.

use super::element::sealed::{Element, Format, Piece};
use super::{Half, Octet, Packet};
use crate::target::convert::tf32_from_f32;
use crate::{Slot, Warp};
use core::marker::PhantomData;

/// This lane's part of a product's left factor. A factor of `f32` is rounded to TF32 as it is loaded.
#[derive(Clone, Copy)]
pub struct Left<T>(pub(crate) [u32; 4], pub(crate) PhantomData<T>);

/// This lane's part of a product's right factor.
#[derive(Clone, Copy)]
pub struct Right<T>(pub(crate) [u32; 4], PhantomData<T>);

impl<T: Element> Left<T> {
    /// As [`load`](Left::load), for elements that are not halves.
    #[inline(always)]
    #[track_caller]
    pub fn load_packet<const N: usize>(warp: Warp, packet: &Slot<Packet<T, N>>) -> Self
    where
        Packet<T, N>: Piece<T>,
    {
        Self(rounded::<T>(warp.at.peers.load_tile::<_, false>(packet)), PhantomData)
    }
}

impl<T: Half> Left<T> {
    /// Loads a tile, as the [module](super) describes. A GPU panics if it is not in shared memory.
    #[inline(always)]
    #[track_caller]
    pub fn load(warp: Warp, octet: &Slot<Octet<T>>) -> Self {
        Self(warp.at.peers.load_tile::<_, false>(octet), PhantomData)
    }

    /// Loads a tile of which each row in memory is a column of the factor. `octet_at` gives the octet at
    /// `(x, y)`, where `x` is below 2 and `y` below 16.
    #[inline(always)]
    #[track_caller]
    pub fn load_transposed<'a>(
        warp: Warp,
        octet_at: impl FnOnce((usize, usize)) -> &'a Slot<Octet<T>>,
    ) -> Self {
        Self(warp.at.peers.load_tile::<_, true>(octet_at(own_piece(warp))), PhantomData)
    }
}

impl<T: Half> Right<T> {
    /// Loads a tile, as the [module](super) describes. A GPU panics if it is not in shared memory.
    #[inline(always)]
    #[track_caller]
    pub fn load(warp: Warp, octet: &Slot<Octet<T>>) -> Self {
        Self(warp.at.peers.load_tile::<_, true>(octet), PhantomData)
    }
}

impl<T: Element> Right<T> {
    /// As [`Left::load_transposed`]. The hardware has no other way to load a right factor whose elements
    /// are not halves.
    #[inline(always)]
    #[track_caller]
    pub fn load_transposed<'a, P: Piece<T>>(
        warp: Warp,
        piece_at: impl FnOnce((usize, usize)) -> &'a Slot<P>,
    ) -> Self {
        let words = warp.at.peers.load_tile::<_, false>(piece_at(own_piece(warp)));
        Self(rounded::<T>(words), PhantomData)
    }
}

/// A tile is four squares. In a transposed one, the two that are off the diagonal change places.
#[inline(always)]
fn own_piece(warp: Warp) -> (usize, usize) {
    (warp.lane() / 8 % 2, warp.lane() / 16 * 8 + warp.lane() % 8)
}

#[inline(always)]
fn rounded<T: Element>(words: [u32; 4]) -> [u32; 4] {
    if const { matches!(T::TENSOR_FORMAT, Format::Tf32) } {
        words.map(tf32_from_f32)
    } else {
        words
    }
}
