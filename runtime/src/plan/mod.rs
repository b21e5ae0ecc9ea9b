//! How a launch is chosen and checked, and the limits of GPUs that you do not have.
//!
//! The planner is a pure function of a GPU's limits, a kernel's resources, the occupancy answers
//! and the request. [`GpuModel`] can give those answers with no GPU:
//!
//! ```
//! use warpfit::plan::{GpuModel, Resources};
//!
//! let kernel = Resources::new(72, 0);
//! assert_eq!(GpuModel::GTX_1050_TI.largest_block(&kernel, 0), 896);
//! assert_eq!(GpuModel::JETSON_TX2.largest_block(&kernel, 0), 384);
//! assert_eq!(GpuModel::T4.occupancy(&kernel, 256, 0).blocks, 3);
//! ```

mod check;
mod choose;
pub(crate) mod misfit;
mod model;
mod ptxas;
#[cfg(test)]
mod tests;

pub(crate) use misfit::{Misfit, Resource};
pub use model::{GpuModel, Limiter, Occupancy, Resources};
pub(crate) use ptxas::named_assemblers_fault;

pub(crate) const WARP: usize = 32;

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// Threads along each axis of a block.
    pub block: [usize; 3],
    /// Blocks along each axis. Past the driver's limits, that takes several launches.
    pub grid: [usize; 3],
    /// Dynamic shared memory for each block, in bytes.
    pub shared_bytes: usize,
}

impl Config {
    /// Threads in a block.
    pub fn threads(&self) -> usize {
        volume(self.block)
    }

    /// Whether the grid is within the driver's limits.
    #[inline]
    pub(crate) fn is_one_part(&self) -> bool {
        self.grid[0] <= MAX_GRID[0] && self.grid[1] <= MAX_GRID[1] && self.grid[2] <= MAX_GRID[2]
    }

    /// The launches that make up the grid: each one's first block and size.
    pub(crate) fn parts(&self) -> impl Iterator<Item = ([u32; 3], [u32; 3])> + use<> {
        let (grid, mut next) = (self.grid, Some([0; 3]).filter(|_| volume(self.grid) > 0));
        std::iter::from_fn(move || {
            let first = next?;
            let size = [0, 1, 2].map(|axis| (grid[axis] - first[axis]).min(MAX_GRID[axis]));
            next = (0..3).find(|&axis| first[axis] + size[axis] < grid[axis]).map(|moved| {
                [0, 1, 2].map(|axis| {
                    if axis < moved {
                        0
                    } else {
                        first[axis] + if axis == moved { size[axis] } else { 0 }
                    }
                })
            });
            Some((first.map(|block| block as u32), size.map(|blocks| blocks as u32)))
        })
    }
}

// The same on every supported GPU.
const MAX_THREADS: usize = 1024;
const MAX_BLOCK: [usize; 3] = [1024, 1024, 64];
const MAX_GRID: [usize; 3] = [(1 << 31) - 1, 65_535, 65_535];
pub(crate) const MAX_PARAMETER_BYTES: usize = 32_764;

pub(crate) fn volume([x, y, z]: [usize; 3]) -> usize {
    x.saturating_mul(y).saturating_mul(z)
}

/// What the caller has settled. The planner chooses the rest.
#[derive(Clone, Copy, Default)]
pub(crate) struct Forced {
    pub block: Option<[usize; 3]>,
    pub grid: Option<[usize; 3]>,
    pub shared_bytes: Option<usize>,
}

/// How a kernel's threads depend on each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cooperation {
    None,
    Block,
    /// There are no more blocks than can run at once, and they loop over the domain.
    Persistent,
    /// As that, and they must all run at once.
    Grid,
}

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub axes: usize,
    /// Threads that are needed along each axis.
    pub extent: [usize; 3],
    pub cooperation: Cooperation,
    pub declared_block: Option<[usize; 3]>,
    /// Blocks in a cluster.
    pub cluster: usize,
    /// The dynamic shared memory that the kernel declares for a block of so many threads.
    pub shared_bytes: &'a dyn Fn(usize) -> usize,
    pub forced: Forced,
}

pub(crate) struct Planner<'a> {
    pub gpu: &'a GpuModel,
    pub resources: &'a Resources,
    /// How many blocks, of so many threads and dynamic shared bytes, a multiprocessor can hold.
    pub resident: &'a dyn Fn(usize, usize) -> usize,
    /// How many of the request's clusters of such blocks the whole device can hold.
    pub resident_clusters: &'a dyn Fn(&Config) -> usize,
}

impl Planner<'_> {
    /// A legal launch that covers the request.
    pub(crate) fn plan(&self, request: &Request) -> Result<Config, Box<Misfit>> {
        let block = request
            .forced
            .block
            .or(request.declared_block)
            .unwrap_or_else(|| self.choose_block(request));
        self.complete(request, block)
            .map_err(|misfit| Box::new(Misfit { nearest: self.nearest(request, block), ..*misfit }))
    }
}
