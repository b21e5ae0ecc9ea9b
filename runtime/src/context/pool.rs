//! Hands out blocks of memory, and keeps those of dropped buffers for the next allocation.
//!
//! Invariant: every block is live or cached, and no allocation takes the live bytes past the limit.
//!
//! A large block is one allocation of the back end's, and is never split. So it can be given back, and
//! the driver can map its pages into a larger block. Small blocks share [`Pages`]. A cached block keeps
//! its list of uses, which orders the next owner's work after the last one's.

use super::order::Uses;
use super::pages::{Move, PAGE, Pages, Resident};
use crate::backend::{ALIGNMENT, Backend, Portable, Side, host_memory};
use crate::error::{Error, OutOfMemory, Result};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Weak};

pub(crate) type BlockId = usize;

/// Stands for any memory that has been imported. One stream has it, so its uses need no ordering.
pub(crate) const IMPORTED: BlockId = usize::MAX;

/// A system that overcommits never refuses memory, so little of the CPU device's is cached, or of unified memory.
const MOST_OVERCOMMITTED: u64 = 256 << 20;
const MOST_RETIRED: usize = 1024;

/// How a device's memory is being used, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// In its buffers.
    pub live: u64,
    /// The most that has been live at once.
    pub peak: u64,
    /// From dropped buffers, kept for the next ones.
    pub cached: u64,
    /// Free, as the driver or the system sees it.
    pub free: u64,
    /// All that the device has.
    pub total: u64,
    /// The limit on live bytes, if one is set.
    pub limit: Option<u64>,
}

struct Block {
    side: Side,
    address: u64,
    /// Zero for an empty buffer, and for a free place in the list.
    capacity: usize,
    /// The bytes that its owner asked for. Zero while it is cached.
    len: usize,
    uses: Uses,
    is_in_page: bool,
    /// Whether other code has seen its address, so that it can never be moved.
    is_fixed: bool,
    /// It cannot be moved while this is alive.
    pin: Weak<()>,
    /// The driver's object that describes it, which work in flight may need after its owner has gone.
    companion: Option<Box<dyn Portable>>,
}

pub(super) struct Pool {
    backend: Arc<dyn Backend>,
    total_bytes: u64,
    blocks: Vec<Block>,
    vacant: Vec<BlockId>,
    cache: BTreeMap<(Side, usize), Vec<BlockId>>,
    limit: Option<u64>,
    live: u64,
    peak: u64,
    /// By side.
    cached: [u64; 3],
    pages: Pages,
    /// Whether new small blocks go into those.
    pub packs: bool,
    /// The companions of blocks that have been given back.
    retired: Vec<Box<dyn Portable>>,
}

/// What is allocated for `bytes`: whole pages, or one of eight sizes to each power of two.
fn capacity_for(bytes: usize) -> usize {
    let unit =
        if bytes > PAGE / 2 { PAGE } else { (bytes.next_power_of_two() / 16).max(ALIGNMENT) };
    bytes.next_multiple_of(unit)
}

impl Pool {
    pub(super) fn new(backend: Arc<dyn Backend>, total_bytes: u64) -> Self {
        let (blocks, vacant, cache, pages, retired) = Default::default();
        Self {
            backend,
            total_bytes,
            blocks,
            vacant,
            cache,
            limit: None,
            live: 0,
            peak: 0,
            cached: [0; 3],
            pages,
            packs: false,
            retired,
        }
    }

    /// `None` means that there is no room, at least beside what is cached.
    pub(super) fn allocate(&mut self, side: Side, requested: u128) -> Result<Option<BlockId>> {
        let bytes = self.check_size(side, requested, self.limit_on(side))?;
        if bytes == 0 {
            return Ok(Some(self.add(side, ALIGNMENT as u64, 0, 0)));
        }
        if self.allows(side, bytes as u64)
            && let Some(found) = self.reuse(side, bytes)
        {
            return Ok(Some(found));
        }
        if !self.allows(side, bytes as u64 + self.cached(side)) {
            return Ok(None);
        }
        let capacity = capacity_for(bytes);
        let address = match self.goes_in_page(side, capacity) {
            true => self.place_in_page(capacity)?,
            false => self.backend.allocate(side, capacity)?,
        };
        Ok(address.map(|address| self.add(side, address, capacity, bytes)))
    }

    /// Refuses what could never fit.
    #[inline]
    pub(super) fn check_size(
        &self,
        side: Side,
        requested: u128,
        limit: Option<u64>,
    ) -> Result<usize> {
        let total = if side == Side::Device { self.total_bytes } else { host_memory::total() };
        let most = total.min(limit.unwrap_or(u64::MAX));
        if requested > most.into() {
            return Err(Error::TooLarge { device: self.name_of(side), requested, most });
        }
        Ok(requested as usize)
    }

    fn goes_in_page(&self, side: Side, capacity: usize) -> bool {
        self.packs && side == Side::Device && (1..PAGE).contains(&capacity)
    }

    fn place_in_page(&mut self, capacity: usize) -> Result<Option<u64>> {
        loop {
            if let Some(address) = self.pages.take(capacity) {
                return Ok(Some(address));
            }
            let Some(page) = self.backend.allocate(Side::Device, PAGE)? else { return Ok(None) };
            self.pages.add(page);
        }
    }

    /// Live blocks stay, even past the limit.
    pub(super) fn set_limit(&mut self, bytes: Option<u64>) {
        self.limit = bytes;
    }

    pub(super) fn limit_on(&self, side: Side) -> Option<u64> {
        self.limit.filter(|_| side == Side::Device)
    }

    /// Whether so many more bytes stay within the limit.
    fn allows(&self, side: Side, more: u64) -> bool {
        self.limit_on(side).is_none_or(|limit| self.live + more <= limit)
    }

    /// A cached block for `bytes`, which is at most an eighth larger than a new one would be.
    fn reuse(&mut self, side: Side, bytes: usize) -> Option<BlockId> {
        let capacity = capacity_for(bytes);
        let id = self
            .cache
            .range_mut((side, capacity)..=(side, capacity + capacity / 8))
            .find_map(|(_, blocks)| blocks.pop())?;
        self.cached[side as usize] -= self.blocks[id].capacity as u64;
        self.hand_out(id, bytes);
        Some(id)
    }

    fn add(&mut self, side: Side, address: u64, capacity: usize, bytes: usize) -> BlockId {
        let block = Block {
            side,
            address,
            capacity,
            len: 0,
            uses: Uses::new(),
            is_in_page: self.goes_in_page(side, capacity),
            is_fixed: false,
            pin: Weak::new(),
            companion: None,
        };
        let id = self.vacant.pop().unwrap_or(self.blocks.len());
        match self.blocks.get_mut(id) {
            Some(place) => *place = block,
            None => self.blocks.push(block),
        }
        self.hand_out(id, bytes);
        id
    }

    fn hand_out(&mut self, id: BlockId, bytes: usize) {
        self.blocks[id].len = bytes;
        if self.blocks[id].side == Side::Device {
            self.live += bytes as u64;
            self.peak = self.peak.max(self.live);
        }
    }

    pub(super) fn give_back(&mut self, id: BlockId) {
        let block = &mut self.blocks[id];
        let len = std::mem::take(&mut block.len);
        (block.is_fixed, block.pin) = (false, Weak::new());
        if let Some(companion) = block.companion.take() {
            self.retired.push(companion);
        }
        self.live -= if block.side == Side::Device { len as u64 } else { 0 };
        if block.capacity == 0 {
            return self.vacant.push(id);
        }
        self.cached[block.side as usize] += block.capacity as u64;
        self.cache.entry((block.side, block.capacity)).or_default().push(id);
    }

    #[inline]
    pub(super) fn uses(&mut self, id: BlockId) -> &mut Uses {
        &mut self.blocks[id].uses
    }

    #[inline]
    pub(super) fn address(&self, id: BlockId) -> u64 {
        self.blocks[id].address
    }

    /// Keeps a block where it is for as long as its owner has it.
    #[inline]
    pub(super) fn fix(&mut self, id: BlockId) {
        self.blocks[id].is_fixed = true;
    }

    /// Keeps a block where it is until the result is dropped.
    pub(super) fn pin(&mut self, id: BlockId) -> Arc<()> {
        let pin = self.blocks[id].pin.upgrade().unwrap_or_default();
        self.blocks[id].pin = Arc::downgrade(&pin);
        pin
    }

    pub(super) fn is_pinned(&self, id: BlockId) -> bool {
        self.blocks[id].pin.strong_count() > 0
    }

    pub(super) fn accompany(&mut self, id: BlockId, companion: Box<dyn Portable>) {
        (self.blocks[id].is_fixed, self.blocks[id].companion) = (true, Some(companion));
    }

    pub(super) fn forget_companions(&mut self) {
        self.blocks.iter_mut().for_each(|block| std::mem::forget(block.companion.take()));
    }

    /// As [`Pages::plan`].
    pub(super) fn plan_moves(&self) -> Vec<Vec<Move>> {
        let in_pages = self.blocks.iter().enumerate().filter(|(_, block)| block.is_in_page);
        self.pages.plan(in_pages.map(|(id, block)| Resident {
            block: id,
            address: block.address,
            capacity: block.capacity,
            is_movable: !block.is_fixed && !self.is_pinned(id),
        }))
    }

    /// Notes that a block has been copied, and that no work in flight uses its old place.
    pub(super) fn note_moved(&mut self, (resident, to): Move) {
        self.pages.claim(to, resident.capacity);
        self.pages.release(resident.address, resident.capacity);
        self.blocks[resident.block].address = to;
    }

    pub(super) fn cached(&self, side: Side) -> u64 {
        self.cached[side as usize]
    }

    /// Whether the cache should be released, though no allocation on that `side` has failed.
    #[inline]
    pub(super) fn is_hoarding(&self, side: Side) -> bool {
        self.cached(side) > MOST_OVERCOMMITTED
            && (side == Side::Unified || !self.backend.profile().is_gpu)
    }

    pub(super) fn has_many_retired(&self) -> bool {
        self.retired.len() > MOST_RETIRED
    }

    /// Gives every cached block back to the back end.
    ///
    /// # Safety
    ///
    /// No work is in flight.
    pub(super) unsafe fn release_cache(&mut self) {
        self.cached = [0; 3];
        self.retired.clear();
        for id in std::mem::take(&mut self.cache).into_values().flatten() {
            let block = &mut self.blocks[id];
            let capacity = std::mem::take(&mut block.capacity);
            if std::mem::take(&mut block.is_in_page) {
                self.pages.release(block.address, capacity);
            } else {
                // SAFETY: by this function's contract, and with no capacity the block is never used again.
                unsafe { self.backend.free(block.side, block.address, capacity) };
            }
            self.vacant.push(id);
        }
        self.free_empty_pages();
    }

    pub(super) fn free_empty_pages(&mut self) {
        for page in self.pages.surplus() {
            // SAFETY: no block lies in it, and a hole has no work in flight.
            unsafe { self.backend.free(Side::Device, page, PAGE) };
        }
    }

    /// Why there is no room for an allocation, though the `cached` bytes have been released for it.
    #[cold]
    pub(super) fn shortage(
        &self,
        side: Side,
        requested: u64,
        cached: u64,
        limit: Option<u64>,
    ) -> Result<Error> {
        let limit = limit.filter(|_| !self.allows(side, requested));
        let (free, stranded) = if side == Side::Device && self.backend.profile().is_gpu {
            (self.backend.memory()?.0, self.stranded())
        } else {
            (host_memory::available_and_total().0, 0)
        };
        Ok(Error::OutOfMemory(Box::new(OutOfMemory {
            device: self.name_of(side),
            requested,
            live: self.live,
            cached,
            free,
            limit,
            is_fragmented: limit.is_none() && stranded > 0 && free + stranded >= requested,
            stranded,
        })))
    }

    fn name_of(&self, side: Side) -> String {
        match side {
            Side::Device => self.backend.profile().name.clone(),
            Side::Host => "the host, as pinned memory".into(),
            Side::Unified => "the host, as unified memory".into(),
        }
    }

    /// Unused bytes in the pages that live blocks lie in.
    fn stranded(&self) -> u64 {
        let live = self.blocks.iter().filter(|block| block.side == Side::Device && block.len > 0);
        let (small, large): (Vec<_>, Vec<_>) = live.partition(|block| block.capacity < PAGE);
        let pages: HashSet<_> = small.iter().map(|block| block.address / PAGE as u64).collect();
        ((pages.len() * PAGE + large.iter().map(|block| block.capacity).sum::<usize>()) as u64)
            .saturating_sub(self.live)
    }

    pub(super) fn stats(&self) -> Result<MemoryStats> {
        let (free, total) = self.backend.memory()?;
        Ok(MemoryStats {
            live: self.live,
            peak: self.peak,
            cached: self.cached(Side::Device),
            free,
            total,
            limit: self.limit,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::fake::Fake;

    fn pool() -> (Pool, Arc<Fake>) {
        let fake = Arc::new(Fake::with_memory(1 << 30));
        (Pool::new(fake.clone(), 1 << 30), fake)
    }

    fn allocate(pool: &mut Pool, bytes: usize) -> Option<BlockId> {
        pool.allocate(Side::Device, bytes as u128).unwrap()
    }

    #[test]
    fn a_dropped_block_serves_a_like_size_and_no_other() {
        let (mut pool, fake) = pool();
        let block = allocate(&mut pool, 4096).unwrap();
        pool.give_back(block);
        assert_ne!(allocate(&mut pool, 2048), Some(block));
        assert_eq!(allocate(&mut pool, 4000), Some(block));
        assert_eq!(fake.calls(), ["allocate 4096", "allocate 2048"]);
    }

    #[test]
    fn the_limit_holds_and_every_byte_is_accounted_for() {
        const LIMIT: u64 = 1 << 20;
        let ((mut pool, _), mut live, mut refused) = (pool(), Vec::new(), 0);
        let mut random = fastrand::Rng::with_seed(2);
        pool.set_limit(Some(LIMIT));
        for _ in 0..5000 {
            let bytes = random.usize(1..1 << 17);
            match random.u8(..8) {
                // SAFETY: the fake runs nothing.
                0 => unsafe { pool.release_cache() },
                1 | 2 if !live.is_empty() => {
                    let (block, _) = live.swap_remove(random.usize(..live.len()));
                    pool.give_back(block);
                }
                _ => match allocate(&mut pool, bytes) {
                    Some(block) => live.push((block, bytes as u64)),
                    None => refused += 1,
                },
            }
            let stats = pool.stats().unwrap();
            let held: usize = live.iter().map(|&(block, _)| pool.blocks[block].capacity).sum();
            assert_eq!(stats.live, live.iter().map(|&(_, bytes)| bytes).sum());
            assert_eq!(stats.total - stats.free, held as u64 + stats.cached);
            assert!(stats.peak <= LIMIT);
        }
        assert!(refused > 100, "{refused}");
    }

    #[test]
    fn rounding_wastes_at_most_an_eighth_or_a_page() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let bytes = random.usize(1..1 << 31) >> random.u32(0..24) | 1;
            let waste = capacity_for(bytes) - bytes;
            assert!(
                waste < if bytes > PAGE / 2 { PAGE } else { (bytes / 8 + 1).max(ALIGNMENT) },
                "{bytes}"
            );
        }
    }

    #[test]
    fn half_used_pages_count_as_stranded() {
        let ((mut pool, _), half) = (pool(), PAGE / 2);
        let ids: Vec<_> = (0..8).map(|_| allocate(&mut pool, half).unwrap()).collect();
        assert_eq!(pool.stranded(), 0);
        ids.iter().step_by(2).for_each(|&id| pool.give_back(id));
        assert_eq!(pool.stranded(), 4 * half as u64);
    }
}
