//! A ring of stages, which the producer fills and the consumers empty.
//!
//! Only a guard arrives at a stage's barriers, and only a wait for that stage makes one. So no barrier
//! gets more arrivals in a phase than it expects, whatever a kernel does.

use super::board::{Barrier, Ledger, MOST_STAGES, Ring};
use super::bulk::{Source, coordinates};
use super::member::Member;
use super::tile::Tiles;
use super::{PIECE_BYTES, Producer, Tile, Warpgroup};
use crate::Pod;
use crate::target::pipeline::finish_tile_uses;
use core::cell::Cell;
use core::marker::PhantomData;
use core::ops::Deref;

/// `N` stages of shared memory that each hold an `S`: `#[shared] stages: Pipeline<[S; N]>`.
///
/// `S` is a [`Tile`], or an array or tuple of them, and `N` is from 1 to 8. Every consumer takes every
/// stage, in the order in which they were filled. In a cluster, all blocks fill and take the same number.
pub struct Pipeline<'a, A> {
    member: &'a Member<'a>,
    stages: &'a A,
    ring: &'a Ring,
    /// This thread's place in the ring. A consumer uses only the position.
    ledger: Cell<Ledger>,
    /// The bytes of the tiles that the producer has loaded into the stage that it is filling.
    claimed: Cell<usize>,
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the stages of a pipeline",
    note = "write `Pipeline<[S; N]>`, where `S` is a `Tile`, or an array or tuple of them"
)]
pub trait Stages {
    const COUNT: usize;
}

impl<S: Tiles, const N: usize> Stages for [S; N] {
    const COUNT: usize = N;
}

impl<'a, A: Stages> Pipeline<'a, A> {
    #[inline(always)]
    pub(super) fn new(member: &'a Member<'a>, stages: &'a A, ring: &'a Ring) -> Self {
        const { assert!(A::COUNT >= 1 && A::COUNT <= MOST_STAGES, "a pipeline has from 1 to 8 stages") };
        let ledger = Cell::new(Ledger { stages: A::COUNT as u32, ..Ledger::default() });
        Self { member, stages, ring, ledger, claimed: Cell::new(0) }
    }
}

impl<'a, S: Tiles, const N: usize> Pipeline<'a, [S; N]> {
    /// Waits until the cluster's consumers are done with the next stage, and gives it to be filled.
    #[inline(always)]
    #[track_caller]
    pub fn acquire<'s>(&'s self, _: &'s mut Producer) -> Filling<'s, S, N> {
        let (stage, lap) = self.place();
        self.member.wait(&self.ring.empty[stage], lap.wrapping_sub(1));
        Filling { pipeline: self, producer: PhantomData }
    }

    /// Waits until the next stage's tiles have arrived. All the warpgroup's threads call it.
    #[inline(always)]
    #[track_caller]
    pub fn wait<'s>(&'s self, group: Warpgroup<'s>) -> Filled<'s, S> {
        let (stage, lap) = self.place();
        self.member.wait(&self.ring.full[stage], lap);
        self.advance();
        Filled { group, tiles: self.stage(stage), empty: &self.ring.empty[stage] }
    }

    /// The next stage, and how often this thread has been round them all.
    #[inline(always)]
    fn place(&self) -> (usize, u32) {
        let position = self.ledger.get().position;
        (if N == 1 { 0 } else { position as usize % MOST_STAGES }, position / MOST_STAGES as u32)
    }

    #[inline(always)]
    fn stage(&self, number: usize) -> &'a S {
        // SAFETY: `advance` passes over the numbers from `N` on.
        unsafe { self.stages.get_unchecked(number) }
    }

    #[inline(always)]
    fn advance(&self) {
        let step = if self.place().0 + 1 < N { 1 } else { 1 + MOST_STAGES - N };
        let position = self.ledger.get().position.wrapping_add(step as u32);
        self.ledger.set(Ledger { position, stages: N as u32, own_bytes: 0, shared_bytes: 0 });
    }

    /// Lets the block's last thread finish what the producer leaves half done.
    #[inline(always)]
    fn publish(&self) {
        // SAFETY: only the producer writes it, and it is read once all threads have ended.
        unsafe { self.ring.ledger.get().write(self.ledger.get()) };
    }
}

/// A stage that the producer is filling. Dropping it hands the stage to the consumers, who get it when its
/// copies have arrived.
pub struct Filling<'a, S: Tiles, const N: usize> {
    pipeline: &'a Pipeline<'a, [S; N]>,
    /// With two at once, the second would arrive at a stage that nothing has waited for.
    producer: PhantomData<&'a mut ()>,
}

impl<S: Tiles, const N: usize> Filling<'_, S, N> {
    /// Starts to copy the elements from `place` on into one of this stage's tiles. Those past the view's
    /// edges are zero.
    ///
    /// `place` is `(x, y)` or `(x, y, z)`. It panics unless `x` is a multiple of 16 bytes, if the tile is not
    /// in the stage, or if more is loaded than the stage holds.
    #[inline(always)]
    #[track_caller]
    pub fn load<T: Pod, V: Source<T>, const W: usize, const H: usize>(
        &self,
        tile: &Tile<T, W, H>,
        from: V,
        place: V::Place,
    ) {
        self.load_among(1, tile, from, place);
    }

    /// As [`load`](Self::load), where each producer of the cluster makes the same call. Each fetches a
    /// share of the tile and multicasts that to all, so the tile is read from memory only once.
    #[inline(always)]
    #[track_caller]
    pub fn load_for_cluster<T: Pod, V: Source<T>, const W: usize, const H: usize>(
        &self,
        tile: &Tile<T, W, H>,
        from: V,
        place: V::Place,
    ) {
        self.load_among(self.pipeline.member.cluster, tile, from, place);
    }

    #[inline(always)]
    #[track_caller]
    fn load_among<T: Pod, V: Source<T>, const W: usize, const H: usize>(
        &self,
        blocks: u32,
        tile: &Tile<T, W, H>,
        from: V,
        place: V::Place,
    ) {
        let (pipeline, member, (from, place)) =
            (self.pipeline, self.pipeline.member, from.at(place));
        let offset = tile.start().addr().wrapping_sub(core::ptr::from_ref::<S>(self).addr());
        assert!(offset < size_of::<S>(), "a tile must be loaded through the stage that it is in");
        // A barrier can count only so many bytes.
        pipeline.claimed.set(pipeline.claimed.get().wrapping_add(size_of_val(tile)));
        assert!(pipeline.claimed.get() <= size_of::<S>(), "more is loaded than the stage holds");
        let ([x, y, z], mut ledger) = (coordinates::<T>(place), pipeline.ledger.get());
        let (pieces, full) = (Tile::<T, W, H>::PIECES, &pipeline.ring.full[pipeline.place().0]);
        for round in 0..pieces.div_ceil(blocks as usize) {
            let number = round * blocks as usize + (member.block() % blocks) as usize;
            if pieces.is_multiple_of(blocks as usize) || number < pieces {
                let (piece, (right, down)) = tile.piece(number);
                let at = [x.wrapping_add(right as u32), y.wrapping_add(down as u32), z];
                // SAFETY: the piece is one of a tile's, x is aligned, and the ledger tells of the bytes.
                unsafe { member.peers().load_piece(from, at, piece, full, blocks) };
                ledger.own_bytes = ledger.own_bytes.wrapping_add(PIECE_BYTES as u32);
                let shared = if blocks > 1 { PIECE_BYTES as u32 } else { 0 };
                ledger.shared_bytes = ledger.shared_bytes.wrapping_add(shared);
            }
        }
        pipeline.ledger.set(ledger);
        pipeline.publish();
    }
}

impl<S: Tiles, const N: usize> Deref for Filling<'_, S, N> {
    type Target = S;

    #[inline(always)]
    fn deref(&self) -> &S {
        self.pipeline.stage(self.pipeline.place().0)
    }
}

impl<S: Tiles, const N: usize> Drop for Filling<'_, S, N> {
    #[inline(always)]
    fn drop(&mut self) {
        let (pipeline, member) = (self.pipeline, self.pipeline.member);
        let (ledger, full) = (pipeline.ledger.get(), &pipeline.ring.full[pipeline.place().0]);
        member.peers().announce(full, None, ledger.own_bytes);
        for distance in 1..member.cluster {
            let block = (member.block() + distance) % member.cluster;
            member.peers().announce(full, Some(block), ledger.shared_bytes);
        }
        pipeline.claimed.set(0);
        pipeline.advance();
        pipeline.publish();
    }
}

/// A stage whose tiles have arrived. The producer gets it back when all consumers have dropped it.
pub struct Filled<'a, S> {
    group: Warpgroup<'a>,
    tiles: &'a S,
    pub(super) empty: &'a Barrier,
}

impl<S> Deref for Filled<'_, S> {
    type Target = S;

    #[inline(always)]
    fn deref(&self) -> &S {
        self.tiles
    }
}

impl<S> Drop for Filled<'_, S> {
    #[inline(always)]
    fn drop(&mut self) {
        release(self.group, self.empty);
    }
}

/// Tells the cluster's producers that this warp is done with a stage, which it has waited for.
#[inline(always)]
pub(super) fn release(group: Warpgroup, empty: &Barrier) {
    let (member, lane) = (group.member, group.warp().lane() as u32);
    finish_tile_uses();
    member.peers().sync_warp();
    match member.cluster {
        1 => member.peers().arrive_if(lane == 0, empty),
        blocks => member.peers().arrive_in_block_if(lane < blocks, empty, lane),
    }
}
