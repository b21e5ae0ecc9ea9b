//! Sorts a block's keys by one digit, from registers into shared memory.

use super::key::{Bits, Flip, Joined};
use crate::sequence::bins::BINS;
use crate::sequence::tuning::sort::{MOST_ITEMS, WARPS};
use warpfit::{Pod, Shared, Slot, ThreadBlock, Warp};

/// For each warp and digit, how many keys it has, and later where the next of them goes.
pub(super) type Counters = [[u32; BINS]; WARPS];

/// Keys and their values. Values of no size are never touched, and may be missing.
pub(super) type Pairs<'a, K, V> = (&'a [K], &'a [V]);

/// A thread's part of a tile. A warp's elements are neighbours, and lie across its lanes.
pub(super) struct Tile<'a, K, V> {
    block: ThreadBlock<'a>,
    items: usize,
    keys: [K; MOST_ITEMS],
    values: [V; MOST_ITEMS],
}

impl<'a, K: Bits, V: Pod + Default> Tile<'a, K, V> {
    pub(super) const HAS_VALUES: bool = size_of::<V>() != 0;

    /// Reads `items` elements for each thread. Keys past the end are ones that stay there.
    #[inline(always)]
    pub(super) fn read<A, B>(
        block: ThreadBlock<'a>,
        items: usize,
        (keys, values): Pairs<A, B>,
        (key, value): (impl Fn(&A) -> K, impl Fn(&B) -> V),
    ) -> Self {
        let keys = read(block, items, keys, key, K::LAST);
        let values =
            read(block, if Self::HAS_VALUES { items } else { 0 }, values, value, V::default());
        Self { block, items, keys, values }
    }

    /// Flips those keys that are among the tile's first `len`.
    #[inline(always)]
    pub(super) fn flip(&mut self, flip: Flip, len: usize) {
        let own = len.saturating_sub(first(self.block, self.items)).div_ceil(Warp::SIZE) as u32;
        for item in 0..self.items {
            if (item as u32) < own {
                self.keys[item] = self.keys[item].flipped(flip);
            }
        }
    }

    /// Counts the digits. Thread `n` gets the number of keys with digit `n`.
    #[inline(always)]
    pub(super) fn count(&self, pass: usize, counters: Shared<Counters>) -> u32 {
        let (warp, digit) = (self.block.warp(), self.block.rank());
        let own = &counters[warp.index()];
        for step in 0..BINS / Warp::SIZE {
            own[step * Warp::SIZE + warp.lane()].set(0);
        }
        warp.sync();
        for item in 0..self.items {
            own[self.keys[item].digit(pass)].fetch_add(1);
        }
        self.block.sync();
        if digit < BINS { (0..WARPS).map(|warp| counters[warp][digit].get()).sum() } else { 0 }
    }

    /// Writes the elements in order, given what `count` gave. Thread `n` gets the place of the
    /// first key with digit `n`. A barrier must follow.
    #[inline(always)]
    pub(super) fn arrange(
        &self,
        pass: usize,
        count: u32,
        counters: Shared<Counters>,
        (keys, values): Pairs<Slot<K>, Slot<V>>,
    ) -> u32 {
        let (warp, digit) = (self.block.warp(), self.block.rank());
        let start = self.block.exclusive_scan(count, 0, |a, b| a + b);
        if digit < BINS {
            let mut next = start;
            for warp in 0..WARPS {
                let count = counters[warp][digit].get();
                counters[warp][digit].set(next);
                next += count;
            }
        }
        self.block.sync();

        let own = &counters[warp.index()];
        let (lanes_below, lanes_above) = ((1u32 << warp.lane()) - 1, !1u32 << warp.lane());
        for item in 0..self.items {
            let digit = self.keys[item].digit(pass);
            let alike = warp.match_any(digit as u8);
            let place = own[digit].get() + (alike & lanes_below).count_ones();
            warp.sync();
            if alike & lanes_above == 0 {
                own[digit].set(place + 1);
            }
            warp.sync();
            // It changes nothing, and is cheaper than a bounds check's branch.
            let place = (place as usize).min(keys.len() - 1);
            keys[place].set(self.keys[item]);
            if Self::HAS_VALUES {
                values[place].set(self.values[item]);
            }
        }
        start
    }
}

impl<'a> Tile<'a, u32, u32> {
    #[inline(always)]
    pub(super) fn joined(self) -> Tile<'a, Joined, ()> {
        let keys =
            core::array::from_fn(|item| Joined { key: self.keys[item], value: self.values[item] });
        Tile { block: self.block, items: self.items, keys, values: [(); MOST_ITEMS] }
    }
}

#[inline(always)]
fn first(block: ThreadBlock, items: usize) -> usize {
    block.warp().index() * items * Warp::SIZE + block.warp().lane()
}

#[inline(always)]
fn read<A, T: Copy>(
    block: ThreadBlock,
    items: usize,
    from: &[A],
    get: impl Fn(&A) -> T,
    fill: T,
) -> [T; MOST_ITEMS] {
    let mut own = [fill; MOST_ITEMS];
    let from = from.get(first(block, items)..).unwrap_or_default();
    // A whole tile needs one bounds check.
    if from.len() > items.saturating_sub(1) * Warp::SIZE {
        for (item, own) in own[..items].iter_mut().enumerate() {
            *own = get(&from[item * Warp::SIZE]);
        }
    } else {
        for (item, own) in own[..items].iter_mut().enumerate() {
            *own = from.get(item * Warp::SIZE).map_or(fill, &get);
        }
    }
    own
}
