//! One block's part in a pass: it finds where each element of its tile goes.

use super::key::{Bits, Flip};
use super::look_back::Chain;
use super::tile::{Counters, Pairs, Tile};
use crate::sequence::bins::BINS;
use crate::sequence::tuning::sort::THREADS;
use warpfit::atomic::{AtomicU64, Ordering::Relaxed};
use warpfit::{Pod, Shared, Slot, ThreadBlock};

/// Keys are flipped from the first pass to the last.
pub(super) struct Pass<'a, K, V> {
    pub block: ThreadBlock<'a>,
    pub number: usize,
    pub flip: Flip,
    /// Elements in this block's tile.
    pub len: usize,
    /// What `count_digits` found, and then the tiles' words.
    pub scratch: &'a [AtomicU64],
    pub counters: Shared<'a, Counters>,
    /// For each digit, how far its elements' places are from their places in `near`.
    pub shifts: Shared<'a, [usize; BINS]>,
    /// Room for a whole tile.
    pub near: Pairs<'a, Slot<K>, Slot<V>>,
}

impl<K: Bits, V: Pod + Default> Pass<'_, K, V> {
    /// Puts the tile in order in shared memory, and learns from the tiles before it where it goes.
    #[inline(always)]
    pub(super) fn arrange(&self, mut tile: Tile<K, V>) {
        let &Self { block, number: pass, counters, .. } = self;
        let (index, digit) = (block.index().x, block.rank());
        if pass == 0 {
            tile.flip(self.flip, self.len);
        }

        // The last tile counts its padding too, but no tile comes after it to be misled.
        let count = tile.count(pass, counters);
        let (counts, words) = self.scratch.split_at(K::DIGITS * BINS);
        let chain = Chain { words, digit, pass };
        let mut start = 0;
        if index == 0 {
            let of_all = if digit < BINS { counts[pass * BINS + digit].load(Relaxed) } else { 0 };
            start = block.exclusive_scan(of_all, 0, |a, b| a + b);
            if digit < BINS {
                chain.publish_end(index, start + u64::from(count));
            }
        } else if digit < BINS {
            chain.publish_count(index, count.into());
        }
        // The same number, but `ptxas` cannot tell. It would keep every digit in a register since the count.
        let again = block.warp().shuffle(pass as u32, 0) as usize;
        let near_start = tile.arrange(again, count, counters, self.near);
        if digit < BINS {
            if index != 0 {
                start = chain.start(block, index);
                chain.publish_end(index, start + u64::from(count));
            }
            self.shifts[digit].set((start as usize).wrapping_sub(near_start as usize));
        }
        block.sync();
    }

    /// Gives `write` the place of each element, with its key and its index in `near`.
    #[inline(always)]
    pub(super) fn write(&self, write: impl Fn(usize, K, usize)) {
        let flip = if self.number + 1 == K::DIGITS { self.flip.inverse() } else { Flip::NONE };
        let (keys, rank) = (self.near.0, self.block.rank());
        let write = |near: usize| {
            let key = keys[near].get();
            let place = self.shifts[key.digit(self.number)].get().wrapping_add(near);
            write(place, key.flipped(flip), near);
        };
        if self.len == keys.len() {
            (0..keys.len() / THREADS).for_each(|item| write(item * THREADS + rank));
        } else {
            (rank..self.len).step_by(THREADS).for_each(write);
        }
    }
}
