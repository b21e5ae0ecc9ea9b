//! Which limit a launch breaks, and by how much.

use super::Config;

/// A refusal, before the kernel's and device's names are added.
#[derive(Debug)]
pub(crate) struct Misfit {
    pub resource: Resource,
    pub need: usize,
    pub limit: usize,
    pub refused: Config,
    pub nearest: Option<Config>,
}

/// What a [`Refusal`](crate::error::Refusal) is about, and the unit of its numbers. Axes count from 0, for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// Threads in a block.
    Threads,
    /// Threads along one axis of a block. Zero is refused too.
    BlockAxis(usize),
    /// Threads in a cooperative kernel's block, which must be a multiple of the limit.
    WholeWarps,
    /// Threads in a block, whose shape must be the one that the kernel declares.
    DeclaredBlock,
    /// Blocks along one axis of the grid.
    GridAxis(usize),
    /// Blocks that the domain needs along an axis, against those that were given.
    Coverage(usize),
    /// Registers in a block, as the hardware rounds them.
    Registers,
    /// Bytes of static and dynamic shared memory in a block.
    SharedMemory,
    /// Bytes of dynamic shared memory that the kernel declares, against those that were given.
    DeclaredSharedMemory,
    /// Bytes of local memory for a thread.
    LocalMemory,
    /// Bytes of parameters.
    ParameterBytes,
    /// Blocks of a cooperative launch, which must all run at once.
    ResidentBlocks,
    /// The compute capability, such as 70.
    ComputeCapability,
    /// The version of PTX, such as 78, against the newest that the driver reads.
    PtxVersion,
    /// The one compute capability that an architecture-specific target such as `sm_90a` serves.
    Architecture,
    /// Blocks along x, which must be a multiple of the limit: the blocks in a cluster.
    WholeClusters,
    /// Blocks in a cluster, against those that the GPU can run as such.
    ClusterBlocks,
}
