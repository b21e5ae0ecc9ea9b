//! The limits of each generation of GPU, and the occupancy that follows from them.
//!
//! The figures are those of CCCL's `arch_traits.h` and NVIDIA's occupancy calculator.

use super::{MAX_THREADS, WARP};

const KIB: usize = 1024;
const REGISTERS_PER_MULTIPROCESSOR: usize = 64 * KIB;
/// A warp's registers are allotted in multiples of this.
const REGISTER_UNIT: usize = 256;

/// What a kernel takes of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Registers for each thread. Zero where no assembler was at hand to say.
    pub registers: usize,
    /// Shared memory of fixed size for each block.
    pub static_shared_bytes: usize,
    /// Local memory for each thread: its stack, with what is spilled.
    pub local_bytes: usize,
    /// The part of that which holds values that the registers had no room for.
    pub spilled_bytes: usize,
    pub(crate) max_threads: usize,
}

impl Resources {
    /// A kernel with these registers and static shared memory, as `ptxas -v` prints them.
    pub const fn new(registers: usize, static_shared_bytes: usize) -> Self {
        Self {
            registers,
            static_shared_bytes,
            local_bytes: 0,
            spilled_bytes: 0,
            max_threads: MAX_THREADS,
        }
    }
}

/// How many of a kernel's blocks a multiprocessor holds at once.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// That number. Zero means that the launch is illegal.
    pub blocks: usize,
    /// Their warps, as a share of the most that it can hold.
    pub fraction: f64,
    /// What keeps it from holding more.
    pub limiter: Limiter,
}

/// What bounds an [`Occupancy`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limiter {
    /// The threads that a multiprocessor can hold.
    Threads,
    /// The blocks that it can hold.
    Blocks,
    /// Its registers.
    Registers,
    /// Its shared memory.
    SharedMemory,
}

/// A GPU's limits. Pass one to [`Device::cpu_like`](crate::Device::cpu_like) to test against them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuModel {
    name: &'static str,
    pub(crate) capability: u32,
    pub(crate) multiprocessors: usize,
    pub(crate) threads_per_multiprocessor: usize,
    pub(crate) blocks_per_multiprocessor: usize,
    pub(crate) registers_per_block: usize,
    pub(crate) shared_per_multiprocessor: usize,
    pub(crate) shared_per_block: usize,
    pub(crate) reserved_shared: usize,
    shared_unit: usize,
}

macro_rules! models {
    ($($constant:ident $name:literal: $sm:literal $sms:literal $threads:literal $blocks:literal $registers:literal $shared:literal $per_block:literal;)*) => {
        impl GpuModel {
            $(
                #[doc = concat!("The ", $name, ", which is sm_", $sm, ".")]
                pub const $constant: Self = Self {
                    name: $name,
                    capability: $sm,
                    multiprocessors: $sms,
                    threads_per_multiprocessor: $threads,
                    blocks_per_multiprocessor: $blocks,
                    registers_per_block: $registers * KIB,
                    shared_per_multiprocessor: $shared * KIB,
                    shared_per_block: $per_block * KIB,
                    reserved_shared: if $sm >= 80 { KIB } else { 0 },
                    shared_unit: if $sm >= 80 { 128 } else { 256 },
                };
            )*

            /// One GPU of each generation, oldest first.
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

models! {
    //                                 sm  SMs threads blocks Kregs KiB/SM KiB/block
    P100        "Tesla P100":          60   56    2048     32    64     64     48;
    GTX_1050_TI "GeForce GTX 1050 Ti": 61    6    2048     32    64     96     48;
    JETSON_TX2  "Jetson TX2":          62    2    2048     32    32     64     48;
    V100        "Tesla V100":          70   80    2048     32    64     96     96;
    XAVIER      "Jetson AGX Xavier":   72    8    2048     32    64     96     96;
    T4          "Tesla T4":            75   40    1024     16    64     64     64;
    A100        "A100":                80  108    2048     32    64    164    163;
    RTX_3090    "GeForce RTX 3090":    86   82    1536     16    64    100     99;
    JETSON_ORIN "Jetson AGX Orin":     87   16    1536     16    64    164    163;
    RTX_4090    "GeForce RTX 4090":    89  128    1536     24    64    100     99;
    H100        "H100":                90  132    2048     32    64    228    227;
    B200        "B200":               100  148    2048     32    64    228    227;
    B300        "B300":               103  148    2048     32    64    228    227;
    JETSON_THOR "Jetson AGX Thor":    110   20    1536     24    64    228    227;
    RTX_5090    "GeForce RTX 5090":   120  170    1536     24    64    100     99;
    GB10        "GB10":               121   48    1536     24    64    100     99;
}

impl GpuModel {
    /// The model of the generation with this compute capability, such as 75.
    pub fn with_capability(capability: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|model| model.capability == capability)
    }

    /// The nearest generation that is no newer, for a real GPU's figures to be written over.
    pub(crate) fn near(capability: u32) -> Self {
        Self {
            capability,
            ..Self::ALL
                .iter()
                .copied()
                .rfind(|model| model.capability <= capability)
                .unwrap_or(Self::GTX_1050_TI)
        }
    }

    /// The card's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The compute capability, such as 75.
    pub fn capability(&self) -> u32 {
        self.capability
    }

    /// How blocks of `threads` threads, with so much dynamic shared memory, fill a multiprocessor.
    pub fn occupancy(
        &self,
        kernel: &Resources,
        threads: usize,
        dynamic_shared_bytes: usize,
    ) -> Occupancy {
        let warps = threads.div_ceil(WARP).max(1);
        let most_warps = self.threads_per_multiprocessor / WARP;
        let shared = kernel.static_shared_bytes.saturating_add(dynamic_shared_bytes);
        let by_threads = if (1..=MAX_THREADS).contains(&threads) { most_warps / warps } else { 0 };
        // Each partition of a multiprocessor has its own registers, and holds whole warps.
        let by_registers = match (REGISTERS_PER_MULTIPROCESSOR / self.partitions())
            .checked_div(registers_per_warp(kernel))
        {
            _ if self.registers_for(kernel, threads) > self.registers_per_block => 0,
            Some(warps_each) => warps_each * self.partitions() / warps,
            None => usize::MAX,
        };
        let by_shared = match shared {
            _ if shared > self.shared_per_block => 0,
            _ => self
                .shared_per_multiprocessor
                .checked_div((shared + self.reserved_shared).next_multiple_of(self.shared_unit))
                .unwrap_or(usize::MAX),
        };
        let bounds = [
            (self.blocks_per_multiprocessor, Limiter::Blocks),
            (by_registers, Limiter::Registers),
            (by_shared, Limiter::SharedMemory),
        ];
        let (blocks, limiter) =
            bounds.into_iter().fold((by_threads, Limiter::Threads), |least, bound| {
                if bound.0 < least.0 { bound } else { least }
            });
        Occupancy { blocks, fraction: (blocks * warps) as f64 / most_warps as f64, limiter }
    }

    /// The most threads that a block of the kernel may have here. Zero if it cannot launch.
    pub fn largest_block(&self, kernel: &Resources, dynamic_shared_bytes: usize) -> usize {
        let mut sizes = (1..=kernel.max_threads.div_ceil(WARP))
            .rev()
            .map(|warps| (warps * WARP).min(kernel.max_threads));
        sizes
            .find(|&threads| self.occupancy(kernel, threads, dynamic_shared_bytes).blocks > 0)
            .unwrap_or(0)
    }

    /// The registers that count against a block's limit.
    pub(crate) fn registers_for(&self, kernel: &Resources, threads: usize) -> usize {
        registers_per_warp(kernel)
            .saturating_mul(threads.div_ceil(WARP).next_multiple_of(self.partitions()))
    }

    fn partitions(&self) -> usize {
        if self.capability == 60 { 2 } else { 4 }
    }
}

fn registers_per_warp(kernel: &Resources) -> usize {
    (kernel.registers.min(1 << 20) * WARP).next_multiple_of(REGISTER_UNIT)
}
