//! What the entry of a kernel with roles does for each thread, and how it makes that kernel's arguments.

#![allow(clippy::missing_safety_doc)]

use super::stages::Stages;
use super::tile::Tiles;
use super::{Barrier, Board, Bulk, Pipeline, Roles, Sink2, Sink3, Source2, Source3};
use crate::entry::{Position, Region, Shape};
use crate::target::Peers;
use core::cell::Cell;

/// One thread of a block with roles.
///
/// The entry joins once, takes the roles once, and leaves. The launch has checked each view and
/// reserved each region. Those facts are the safety contract of every function here.
pub struct Member<'a> {
    pub(crate) at: &'a Position<'a>,
    /// The blocks in its cluster.
    pub(crate) cluster: u32,
    pipelines: Cell<usize>,
    /// How many of each its warpgroup has had.
    pub(super) meetings: Cell<u32>,
    pub(super) turns: Cell<u32>,
    pub(super) products: Cell<u32>,
}

impl<'a> Member<'a> {
    /// Returns once every block of the cluster has its barriers, so that no panic can come before that.
    #[inline(always)]
    pub unsafe fn join(at: &'a Position<'a>, cluster: usize, pipelines: usize) -> Self {
        let (meetings, turns, products) = Default::default();
        let member = Self {
            at,
            cluster: cluster as u32,
            pipelines: Cell::new(0),
            meetings,
            turns,
            products,
        };
        at.peers.set_up(&member, pipelines as u32);
        member
    }

    /// On a GPU it ends the thread.
    #[inline(always)]
    pub unsafe fn leave(&self) {
        self.at.peers.leave(self);
    }

    /// The `Roles` parameter.
    #[inline(always)]
    pub unsafe fn roles(&self) -> Roles<'_> {
        Roles(self)
    }

    /// A parameter of tiles that are in no pipeline.
    #[inline(always)]
    pub unsafe fn tiles<S: Tiles>(&self, region: Region) -> &S {
        // SAFETY: the region is an `S`, and tiles may be unwritten.
        unsafe { &*self.at.region(region) }
    }

    /// The next `Pipeline` parameter.
    #[inline(always)]
    pub unsafe fn pipeline<A: Stages>(&self, region: Region) -> Pipeline<'_, A> {
        let number = self.pipelines.replace(self.pipelines.get() + 1);
        // SAFETY: as in `tiles`.
        Pipeline::new(self, unsafe { &*self.at.region(region) }, &self.board().rings[number])
    }

    #[inline(always)]
    pub(crate) fn peers(&self) -> Peers<'a> {
        self.at.peers
    }

    #[inline(always)]
    pub(crate) fn board(&self) -> &'a Board {
        self.at.peers.board()
    }

    /// Its block's number in the cluster.
    #[inline(always)]
    pub(crate) fn block(&self) -> u32 {
        self.at.block[0] % self.cluster
    }

    #[inline(always)]
    pub(crate) fn threads(&self) -> u32 {
        self.at.thread_block().thread_count() as u32
    }

    /// The arrivals that complete a phase of a ring's `empty` barriers.
    #[inline(always)]
    pub(crate) fn consumer_warps(&self) -> u32 {
        (self.threads() / 32 - 4) * self.cluster
    }

    /// Waits for the end of the barrier's phase that has this number's parity.
    #[inline(always)]
    #[track_caller]
    pub(super) fn wait(&self, barrier: &Barrier, phase: u32) {
        let mut is_first = true;
        while !self.peers().has_passed(barrier, phase & 1) {
            self.peers().give_up_if_broken();
            self.peers().stall(core::mem::take(&mut is_first));
        }
    }
}

macro_rules! views {
    ($($method:ident $view:ident),*) => {
        impl Member<'_> {$(
            /// A `#[bulk]` parameter. `map` is the address of its tensor map, on a GPU.
            #[inline(always)]
            pub unsafe fn $method<T>(&self, data: *mut T, shape: &Shape, map: usize) -> $view<'_, T> {
                $view(Bulk::new(data, *shape, map))
            }
        )*}
    };
}
views!(source2 Source2, source3 Source3, sink2 Sink2, sink3 Sink3);
