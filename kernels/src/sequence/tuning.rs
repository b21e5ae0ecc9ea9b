//! Sizes of blocks and tiles, measured on an H200. Tiles that are for every GPU fit 64 KiB of shared memory.

pub(crate) mod reduce {
    /// Threads in a block.
    pub const THREADS: usize = 512;
    /// Quads that a thread has in flight.
    pub(crate) const ROWS: usize = 4;
    pub(crate) const TILE: usize = THREADS * ROWS * 4;
    /// Up to here, one block is done sooner than a second launch could be.
    pub(crate) const ONE_BLOCK: usize = 8 * TILE;
    /// Not tied to the device, so that neither is the order of a float sum.
    pub(crate) const MOST_BLOCKS: usize = TILE;
    /// For a block that keeps the order. One warp combines two of the warps' totals in each lane.
    pub(crate) const MOST_TILES: usize = 4;
}

/// Also for selection.
pub(crate) mod scan {
    /// Threads in a block.
    pub const THREADS: usize = 256;
    pub(crate) const WARPS: usize = THREADS / 32;
    pub(crate) const MOST_ROWS: usize = 8;

    /// Quads that a thread holds: 128 bytes of them.
    pub(crate) const fn rows<T>() -> usize {
        match size_of::<T>() {
            0..=4 => MOST_ROWS,
            size @ 5..=32 => 32 / size,
            _ => 1,
        }
    }

    /// How many bytes ahead of its own tile a block prefetches one. Much more than a tenth of the L2
    /// cache is a loss, so GPUs with a cache of a few MiB prefetch nothing.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn ahead(on: &impl warpfit::Target) -> usize {
        const PER_MULTIPROCESSOR: usize = 48 << 10;
        let device = on.device();
        let has_room = matches!(device.capability(), 80 | 89..);
        if has_room { device.multiprocessors() * PER_MULTIPROCESSOR } else { 0 }
    }

    /// A block's elements.
    pub const fn tile<T>() -> usize {
        THREADS * rows::<T>() * 4
    }
}

/// Also for the sort's count of digits.
pub(crate) mod histogram {
    pub(crate) const THREADS: usize = 512;
    /// Loads of 16 bytes that a thread has in flight.
    pub(crate) const ROWS: usize = 4;
    pub(crate) const TILE_BYTES: usize = THREADS * ROWS * 16;
    /// Up to here, one block is done sooner than the counts could be cleared for several.
    pub(crate) const ONE_BLOCK_BYTES: usize = 2 * TILE_BYTES;
    pub(crate) const BLOCKS_PER_MULTIPROCESSOR: usize = 4;
}

pub(crate) mod sort {
    pub(crate) const THREADS: usize = 384;
    pub(crate) const WARPS: usize = THREADS / 32;
    pub(crate) const MOST_ITEMS: usize = 24;
    /// A thread's items where one block does the whole sort.
    pub(crate) const FEW_ITEMS: usize = 6;
    pub(crate) const ONE_BLOCK: usize = THREADS * FEW_ITEMS;
    /// Earlier tiles whose counts are asked for at once.
    pub(crate) const LOOK_BACK: usize = 4;

    /// Pairs in a tile whose keys carry their values.
    pub(crate) const JOINED_TILE: usize = THREADS * 22;
    /// The GPUs whose shared memory holds two such tiles.
    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) const JOINING_GPUS: [u32; 3] = [90, 100, 103];

    /// A thread's keys and values.
    pub(crate) const fn items<K, V>() -> usize {
        match size_of::<K>() + size_of::<V>() {
            4 => MOST_ITEMS,
            bytes => 128 / bytes,
        }
    }

    pub(crate) const fn tile<K, V>() -> usize {
        THREADS * items::<K, V>()
    }
}
