//! Finding room for a block: in the cache, by releasing that, or by moving small blocks together.
//!
//! Invariant: a block moves only within [`State::allocate`] and [`State::make_room`]. An address that is
//! kept past one of those, or past the lock, is that of a block which has been pinned or fixed.

use super::{BlockId, IMPORTED, MemoryStats, State};
use crate::backend::{Portable, Side, Step};
use crate::error::{Error, Result};
use std::sync::Arc;

impl State {
    pub(crate) fn allocate(&mut self, side: Side, bytes: u128) -> Result<BlockId> {
        // Not when it is dropped, which must not wait for a GPU.
        if side == Side::Unified && self.pool.is_hoarding(side) {
            let _ = self.release_cache();
        }
        match self.allocate_without_moving(side, bytes) {
            Err(Error::OutOfMemory(shortage)) if shortage.is_fragmented => {
                self.compact()?;
                self.allocate_or_explain(side, bytes, shortage.cached)
            }
            outcome => outcome,
        }
    }

    #[inline]
    pub(crate) fn allocate_without_moving(&mut self, side: Side, bytes: u128) -> Result<BlockId> {
        self.sweep();
        if let Some(block) = self.pool.allocate(side, bytes)? {
            return Ok(block);
        }
        let cached = self.pool.cached(side);
        self.release_cache()?;
        self.allocate_or_explain(side, bytes, cached)
    }

    fn allocate_or_explain(&mut self, side: Side, bytes: u128, cached: u64) -> Result<BlockId> {
        match self.pool.allocate(side, bytes)? {
            Some(block) => Ok(block),
            None => {
                Err(self.pool.shortage(side, bytes as u64, cached, self.pool.limit_on(side))?)
            }
        }
    }

    /// Has `make` take so many bytes of the device's memory that are not the pool's. It gives `None` if there is no room.
    #[cfg(target_os = "linux")]
    pub(crate) fn allocate_apart<T>(
        &mut self,
        bytes: u128,
        make: impl Fn(usize) -> Result<Option<T>>,
    ) -> Result<T> {
        let (bytes, cached) =
            (self.pool.check_size(Side::Device, bytes, None)?, self.pool.cached(Side::Device));
        if let Some(made) = make(bytes)? {
            return Ok(made);
        }
        self.make_room()?;
        make(bytes)?
            .map_or_else(|| Err(self.pool.shortage(Side::Device, bytes as u64, cached, None)?), Ok)
    }

    pub(crate) fn deallocate(&mut self, block: BlockId) {
        if !self.holds.take(block) {
            self.pool.give_back(block);
        }
        if self.pool.is_hoarding(Side::Device) {
            let _ = self.release_cache();
        }
    }

    /// Where a block is now. Offsets in imported memory count from zero.
    #[inline]
    pub(crate) fn address(&self, block: BlockId) -> u64 {
        if block == IMPORTED { 0 } else { self.pool.address(block) }
    }

    /// Keeps a block where it is for as long as its owner has it.
    #[inline]
    pub(crate) fn fix(&mut self, block: BlockId) {
        if block != IMPORTED {
            self.pool.fix(block);
        }
    }

    /// Keeps a block where it is until the result is dropped.
    pub(crate) fn pin(&mut self, block: BlockId) -> Arc<()> {
        if block == IMPORTED { Arc::new(()) } else { self.pool.pin(block) }
    }

    /// Fixes a block, and keeps a `companion` until all work on it has finished.
    pub(crate) fn accompany(&mut self, block: BlockId, companion: Box<dyn Portable>) {
        self.pool.accompany(block, companion);
        if self.pool.has_many_retired() {
            let _ = self.release_cache();
        }
    }

    /// Whether Warpfit's graph or another library's can use a block without borrowing it.
    pub(crate) fn is_in_graph(&mut self, block: BlockId) -> bool {
        self.sweep();
        self.pool.is_pinned(block) || self.holds.has(block)
    }

    /// Gives every cached block back.
    pub(super) fn release_cache(&mut self) -> Result<()> {
        self.finish_all()?;
        self.sweep();
        // SAFETY: nothing is in flight.
        unsafe { self.pool.release_cache() };
        Ok(())
    }

    /// Gives back all the memory that it can.
    pub(crate) fn make_room(&mut self) -> Result<()> {
        self.release_cache().and_then(|()| self.compact())
    }

    /// Follows [`release_cache`](Self::release_cache), so nothing is in flight. A block keeps its old
    /// place until its copy is known to be whole.
    #[cold]
    fn compact(&mut self) -> Result<()> {
        let queue = &*self.default_queue;
        let moved = self.pool.plan_moves().into_iter().try_for_each(|moves| {
            let submitted = moves.iter().try_for_each(|&(resident, to)| {
                let copy = Step::Copy { to, from: resident.address, bytes: resident.capacity };
                // SAFETY: it goes from a block to a hole, and the lock keeps all other work out.
                unsafe { queue.submit(&copy) }
            });
            queue.sync().and(submitted)?;
            moves.into_iter().for_each(|each| self.pool.note_moved(each));
            Ok(())
        });
        self.pool.free_empty_pages();
        moved
    }

    #[inline]
    fn sweep(&mut self) {
        self.holds.sweep(|block| self.pool.give_back(block));
    }

    /// For when the device's last handle goes.
    pub(super) fn close(&mut self) {
        let _ = self.release_cache();
        if !self.holds.is_empty() {
            // Another library's graph may still run its kernels, and sample its textures.
            std::mem::forget(self.backend.clone());
            self.pool.forget_companions();
        }
    }

    pub(crate) fn set_memory_limit(&mut self, bytes: Option<u64>) -> Result<()> {
        self.pool.set_limit(bytes);
        self.release_cache()
    }

    pub(crate) fn memory_stats(&self) -> Result<MemoryStats> {
        self.pool.stats()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::fake::Fake;

    #[test]
    fn the_cache_is_released_only_after_all_work_and_before_an_allocation_fails() {
        let fake = Arc::new(Fake::with_memory(4 << 20));
        let mut state = State::new(fake.clone(), fake.queue("default")).unwrap();
        let block = state.allocate(Side::Device, 2 << 20).unwrap();
        state.deallocate(block);
        fake.calls();
        state.allocate(Side::Device, 4 << 20).unwrap();
        assert_eq!(
            fake.calls(),
            ["allocate 4194304", "sync default", "free 2097152", "allocate 4194304"]
        );
        assert!(matches!(state.allocate(Side::Device, 1), Err(Error::OutOfMemory(_))));
    }
}
