//! Hands out blocks of memory, and keeps those of dropped buffers for the next allocation.
//!
//! Invariant: every block is live or cached, and no allocation takes the live bytes past the limit.
//!
//! A block is one allocation of the back end's, and is never split. So all that is cached can be
//! given back, and the driver can map its pages into a larger block. A cached block keeps its list
//! of uses, which orders the next owner's work after the last one's.

use super::order::Uses;
use crate::backend::{ALIGNMENT, Backend, Side, host_memory};
use crate::error::{Error, OutOfMemory, Result};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub(crate) type BlockId = usize;

/// Stands for any memory that has been imported. One stream has it, so its uses need no ordering.
pub(crate) const IMPORTED: BlockId = usize::MAX;

/// The size of the driver's pages. It packs smaller blocks into shared ones.
const PAGE: usize = 2 << 20;
/// A system that overcommits never refuses memory, so the CPU device caches little.
const MOST_CACHED_ON_CPU: u64 = 256 << 20;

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
    /// Of the device's memory, and of the host's.
    cached: [u64; 2],
}

/// What is allocated for `bytes`: whole pages, or one of eight sizes to each power of two.
fn capacity_for(bytes: usize) -> usize {
    let unit =
        if bytes > PAGE / 2 { PAGE } else { (bytes.next_power_of_two() / 16).max(ALIGNMENT) };
    bytes.next_multiple_of(unit)
}

impl Pool {
    pub(super) fn new(backend: Arc<dyn Backend>, total_bytes: u64) -> Self {
        let (blocks, vacant, cache) = Default::default();
        Self {
            backend,
            total_bytes,
            blocks,
            vacant,
            cache,
            limit: None,
            live: 0,
            peak: 0,
            cached: [0; 2],
        }
    }

    /// A block and its address. `None` means that there is no room, at least beside what is cached.
    pub(super) fn allocate(
        &mut self,
        side: Side,
        requested: u128,
    ) -> Result<Option<(BlockId, u64)>> {
        let total = if side == Side::Device { self.total_bytes } else { host_memory::total() };
        let most = total.min(self.limit_on(side).unwrap_or(u64::MAX));
        if requested > most.into() {
            return Err(Error::TooLarge { device: self.name_of(side), requested, most });
        }
        let bytes = requested as usize;
        if bytes == 0 {
            return Ok(Some((self.add(side, 0, 0, 0), ALIGNMENT as u64)));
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
        let address = self.backend.allocate(side, capacity)?;
        Ok(address.map(|address| (self.add(side, address, capacity, bytes), address)))
    }

    /// Live blocks stay, even past the limit.
    pub(super) fn set_limit(&mut self, bytes: Option<u64>) {
        self.limit = bytes;
    }

    fn limit_on(&self, side: Side) -> Option<u64> {
        self.limit.filter(|_| side == Side::Device)
    }

    /// Whether so many more bytes stay within the limit.
    fn allows(&self, side: Side, more: u64) -> bool {
        self.limit_on(side).is_none_or(|limit| self.live + more <= limit)
    }

    /// A cached block for `bytes`, which is at most an eighth larger than a new one would be.
    fn reuse(&mut self, side: Side, bytes: usize) -> Option<(BlockId, u64)> {
        let capacity = capacity_for(bytes);
        let id = self
            .cache
            .range_mut((side, capacity)..=(side, capacity + capacity / 8))
            .find_map(|(_, blocks)| blocks.pop())?;
        self.cached[side as usize] -= self.blocks[id].capacity as u64;
        self.hand_out(id, bytes);
        Some((id, self.blocks[id].address))
    }

    fn add(&mut self, side: Side, address: u64, capacity: usize, bytes: usize) -> BlockId {
        let block = Block { side, address, capacity, len: 0, uses: Uses::new() };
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

    pub(super) fn cached(&self, side: Side) -> u64 {
        self.cached[side as usize]
    }

    /// Whether the cache should be released, though no allocation has failed.
    pub(super) fn is_hoarding(&self) -> bool {
        self.cached(Side::Device) > MOST_CACHED_ON_CPU && !self.backend.profile().is_gpu
    }

    /// Gives every cached block back to the back end.
    ///
    /// # Safety
    ///
    /// No work is in flight.
    pub(super) unsafe fn release_cache(&mut self) {
        self.cached = [0; 2];
        for id in std::mem::take(&mut self.cache).into_values().flatten() {
            let block = &mut self.blocks[id];
            // SAFETY: by this function's contract, and with no capacity the block is never used again.
            unsafe {
                self.backend.free(block.side, block.address, std::mem::take(&mut block.capacity))
            };
            self.vacant.push(id);
        }
    }

    /// Why there is no room for an allocation, though the `cached` bytes have been released for it.
    #[cold]
    pub(super) fn shortage(&self, side: Side, requested: u64, cached: u64) -> Result<Error> {
        let limit = self.limit.filter(|_| !self.allows(side, requested));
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
        pool.allocate(Side::Device, bytes as u128).unwrap().map(|(block, _)| block)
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
