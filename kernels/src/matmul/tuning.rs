//! Tile sizes. Large tiles reuse the most, and small ones spread a small product over the GPU.

/// The tiles of the kernel that uses no tensor cores.
#[derive(Clone, Copy)]
pub(super) struct Plain {
    /// The side of a block's square of the result.
    pub side: usize,
    /// How far a step goes along the shared axis.
    pub depth: usize,
    /// The places along that axis in one turn of the inner loop.
    pub unrolled: usize,
}

impl Plain {
    pub(super) const SMALL: Self = Self { side: 32, depth: 32, unrolled: 4 };
    pub(super) const LARGE: Self = Self { side: 128, depth: 16, unrolled: 2 };

    /// The threads across a block.
    pub(super) const COLUMNS: usize = 8;

    /// Each thread fetches 16 elements of each factor in a step.
    pub(super) const fn threads(self) -> usize {
        self.side * self.depth / 16
    }
}

/// The tiles of the kernel that uses tensor cores.
#[derive(Clone, Copy)]
pub(super) struct Tensor {
    /// The size of a block's part of the result.
    pub width: usize,
    pub height: usize,
    /// How far a step goes along the shared axis: 32 or 64.
    pub depth: usize,
    /// The steps whose factors are in shared memory, or on their way.
    pub stages: usize,
    /// The side of a warp's square, in tiles of 16.
    pub per_warp: usize,
}

impl Tensor {
    pub(super) const OLDEST_GPU: u32 = 80;

    pub(super) const fn threads(self) -> usize {
        self.width * self.height / (8 * self.per_warp * self.per_warp)
    }
}

pub(super) const MOST_PER_WARP: usize = 4;

/// Small, large, then deep.
pub(super) const TENSOR: [Tensor; 3] = [
    Tensor { width: 32, height: 32, depth: 64, stages: 4, per_warp: 1 },
    // It takes 98 KiB of shared memory, which every GPU from sm_80 on has.
    Tensor { width: 256, height: 128, depth: 32, stages: 4, per_warp: 4 },
    // It takes 147 KiB of shared memory.
    Tensor { width: 256, height: 128, depth: 64, stages: 3, per_warp: 4 },
];

/// The GPUs whose shared memory holds the deep tiles.
pub(super) const ROOMY_GPUS: [u32; 4] = [80, 90, 100, 103];

/// Large tiles win once there is one for every so many multiprocessors.
pub(super) const MULTIPROCESSORS_PER_LARGE_TILE: usize = 3;

/// Hopper's pipelines serve this generation alone.
pub(super) const HOPPER: u32 = 90;
/// Rows of clusters' tiles that are done together, so that their factors stay in the L2 cache.
pub(super) const BAND: u32 = 8;
/// The narrow pipeline wins over the small tiles once there is a tile of it for every so many multiprocessors.
pub(super) const MULTIPROCESSORS_PER_NARROW_TILE: usize = 8;
