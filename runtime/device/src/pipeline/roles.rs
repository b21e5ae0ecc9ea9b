//! The one thread that starts copies, and the warpgroups that use what it has fetched.

use super::member::Member;
use crate::Warp;
use crate::subwarp::Group;
use crate::target::pipeline::finish_tile_uses;
use core::marker::PhantomData;

/// The right to split a block: `#[roles] roles: Roles`. It makes a kernel cooperative.
///
/// The kernel declares a block of 128 threads for the producer and 128 for each consumer.
pub struct Roles<'a>(pub(super) &'a Member<'a>);

impl<'a> Roles<'a> {
    /// Has one of the first 128 threads call `producer`, and all the later ones `consumer`. The rest return.
    ///
    /// Every thread of the block calls it. On a target such as `sm_90a`, the producer's warpgroup first hands
    /// most of its registers to the consumers: each of two gets 232 a thread, and each of three 160.
    #[inline(always)]
    #[track_caller]
    pub fn split(self, producer: impl FnOnce(Producer<'a>), consumer: impl FnOnce(Warpgroup<'a>)) {
        let (member, peers) = (self.0, self.0.peers());
        // The consumers would wait for ever for the registers of a warp that has ended.
        assert!(
            peers.count(true) == member.threads(),
            "all of a block's threads must reach `split`"
        );
        let warp = peers.uniform(member.at.rank() / 32);
        if warp < 4 {
            peers.give_registers();
            if warp == 0 && peers.is_elected(member) {
                producer(Producer(PhantomData));
            }
        } else {
            peers.take_registers();
            consumer(Warpgroup { member, warp });
        }
    }
}

/// The one thread of a block that fills its pipelines.
pub struct Producer<'a>(PhantomData<&'a Member<'a>>);

/// Four consumer warps, which multiply and store tiles together.
///
/// All 128 threads must make the same calls of those that take it or are its methods, other than the ones
/// that only give a number. A call that finds some of them gone panics.
#[derive(Clone, Copy)]
pub struct Warpgroup<'a> {
    pub(super) member: &'a Member<'a>,
    /// The warp's number in the block.
    warp: u32,
}

impl<'a> Warpgroup<'a> {
    /// Threads in a warpgroup.
    pub const SIZE: usize = 128;

    /// Its number among the block's consumers, from 0.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.number().wrapping_sub(1)
    }

    /// This thread's number in the warpgroup.
    #[inline(always)]
    pub fn rank(self) -> usize {
        self.member.at.rank() as usize % Self::SIZE
    }

    /// This thread's warp.
    #[inline(always)]
    pub fn warp(self) -> Warp<'a> {
        Warp::new(self.member.at)
    }

    /// Of a product's 64 rows, the first of the 16 that this warp has the sums of.
    #[inline(always)]
    pub fn first_row(self) -> usize {
        self.warp as usize % 4 * 16
    }

    /// Waits for the other threads. What any wrote before it, all can read after it.
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        let (member, peers, board) = (self.member, self.member.peers(), self.member.board());
        let (barrier, phase) = (&board.meetings[self.number()], next(&member.meetings) & 1);
        finish_tile_uses();
        peers.sync_warp();
        let (is_whole, mut is_first) = (peers.ballot(Group::WARP, true) == u32::MAX, true);
        peers.arrive_if(is_whole & (self.warp().lane() == 0), barrier);
        // It gives up only where the phase can never end, so that all 128 go on, or none.
        while !peers.has_passed(barrier, phase) {
            // SAFETY: it is a flag in the block's own memory.
            if unsafe { board.has_left[self.number()].get().read_volatile() } != 0 {
                assert!(
                    peers.has_passed(barrier, phase),
                    "all of a warpgroup's threads must make this call, and some have ended"
                );
            }
            peers.stall(core::mem::take(&mut is_first));
        }
    }

    /// Waits until all but the newest `PENDING` of this warpgroup's stores have read their tiles. It includes
    /// a [`sync`](Self::sync).
    #[inline(always)]
    #[track_caller]
    pub fn wait_for_stores<const PENDING: usize>(self) {
        if self.rank() == 0 {
            self.member.peers().wait_for_stores::<PENDING>();
        }
        self.sync();
    }

    /// Runs `work` after the consumer before this one has run its own, round and round from consumer 0.
    ///
    /// Starting products in turn lets one consumer compute while another's products run. No consumer can
    /// be more than one turn ahead of another.
    ///
    /// ```
    /// # use warpfit::{F16, mma::Sums, pipeline::{Tile, Warpgroup}};
    /// fn scores(group: Warpgroup, queries: &Tile<F16, 64, 64>, keys: &Tile<F16, 64, 128>) -> [Sums; 8] {
    ///     group.in_turn(|| group.product(queries, keys.transposed())).wait()
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn in_turn<R>(self, work: impl FnOnce() -> R) -> R {
        let (member, turns) = (self.member, &self.member.board().turns);
        let head_start = u32::from(self.index() == 0);
        member.wait(&turns[self.number()], next(&member.turns).wrapping_sub(head_start));
        let result = work();
        let later = self.number() + 1;
        let later =
            if later < member.threads() as usize / Self::SIZE { later % turns.len() } else { 1 };
        member.peers().sync_warp();
        member.peers().arrive_if(self.warp().lane() == 0, &turns[later]);
        result
    }

    /// Its number in the block, where the producer's is 0.
    #[inline(always)]
    fn number(self) -> usize {
        self.warp as usize / 4 % 8
    }
}

/// The count, which is then one more.
#[inline(always)]
pub(super) fn next(count: &core::cell::Cell<u32>) -> u32 {
    count.replace(count.get().wrapping_add(1))
}
