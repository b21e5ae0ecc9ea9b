//! A launch that breaks a limit.

use super::Error;
use super::show::{Bytes, Count, Sizes, Version};
use crate::plan::{Config, Misfit, Resource};
use std::fmt;

/// Why a launch was not made, and the nearest one that would work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The kernel.
    pub kernel: &'static str,
    /// The device.
    pub device: String,
    /// What there is too little of.
    pub resource: Resource,
    /// How much of it the launch needs.
    pub need: u64,
    /// How much it may have.
    pub limit: u64,
    /// The launch that was refused, as far as it was settled.
    pub refused: Config,
    /// The nearest launch that works, if one does.
    pub nearest: Option<Config>,
    pub(crate) registers: usize,
}

impl Refusal {
    pub(crate) fn error(
        kernel: &'static str,
        device: &str,
        registers: usize,
        misfit: Misfit,
    ) -> Error {
        let Misfit { resource, need, limit, refused, nearest } = misfit;
        let (device, need, limit) = (device.to_owned(), need as u64, limit as u64);
        Error::Refused(Box::new(Self {
            kernel,
            device,
            resource,
            need,
            limit,
            refused,
            nearest,
            registers,
        }))
    }

    fn attempt(&self) -> String {
        let Config { block, grid, .. } = self.refused;
        match self.resource {
            Resource::ComputeCapability
            | Resource::Architecture
            | Resource::ClusterBlocks
            | Resource::PtxVersion
            | Resource::LocalMemory
            | Resource::ParameterBytes => "run".into(),
            Resource::GridAxis(_)
            | Resource::Coverage(_)
            | Resource::ResidentBlocks
            | Resource::WholeClusters => {
                format!("launch {} blocks", Sizes(grid))
            }
            _ => format!("launch {} threads per block", Sizes(block)),
        }
    }

    fn reason(&self) -> String {
        let (need, limit) = (Count(self.need), Count(self.limit));
        let name = |axis: usize| ["x", "y", "z"][axis];
        match self.resource {
            Resource::Threads => format!("that is {need} threads, and the limit is {limit}"),
            Resource::BlockAxis(axis) => {
                format!("block.{} is {need}, and must be from 1 to {limit}", name(axis))
            }
            Resource::WholeWarps => {
                format!("its threads cooperate, so a block is a multiple of {limit} threads")
            }
            Resource::DeclaredBlock => {
                "it declares another block size, and is compiled for that alone".into()
            }
            Resource::GridAxis(axis) => {
                format!("grid.{} is {need}, and the limit is {limit}", name(axis))
            }
            Resource::Coverage(axis) => format!(
                "its domain takes {need} blocks along {}, so {limit} would leave some undone",
                name(axis)
            ),
            Resource::Registers => format!(
                "it uses {} registers per thread, {need} per block, and the limit is {limit}",
                self.registers
            ),
            Resource::SharedMemory => format!(
                "it needs {need} bytes of shared memory per block, and the limit is {limit}"
            ),
            Resource::DeclaredSharedMemory => {
                format!("it declares {need} bytes of dynamic shared memory, and was given {limit}")
            }
            Resource::LocalMemory if self.need == 0 => {
                "the driver has too little free memory to launch it".into()
            }
            Resource::LocalMemory => format!(
                "each thread needs {} of local memory, and there is room for {}",
                Bytes(self.need),
                Bytes(self.limit)
            ),
            Resource::ParameterBytes => {
                format!("its parameters take {need} bytes, and the limit is {limit}")
            }
            Resource::ResidentBlocks => {
                format!("its grid barrier needs all {need} blocks to run at once, and {limit} can")
            }
            Resource::ComputeCapability => format!(
                "it is compiled for sm_{} and later, and this is sm_{}",
                self.need, self.limit
            ),
            Resource::Architecture => format!(
                "it is compiled for sm_{0}a, which only sm_{0} runs, and this is sm_{1}",
                self.need, self.limit
            ),
            Resource::WholeClusters => {
                format!("its blocks run in clusters, so grid.x is a multiple of {limit}")
            }
            Resource::ClusterBlocks => {
                format!(
                    "a cluster's {need} blocks must run side by side, and there is no room for that"
                )
            }
            Resource::PtxVersion => format!(
                "it is PTX {}, and the driver reads up to {}",
                Version::of_ptx(self.need),
                Version::of_ptx(self.limit)
            ),
        }
    }

    fn help(&self) -> String {
        let Some(nearest) = self.nearest else {
            return match self.resource {
                Resource::ComputeCapability if self.limit < 61 => {
                    "Warpfit supports sm_61 and later".into()
                }
                Resource::ComputeCapability => {
                    format!("add `targets(sm_{}, sm_{})` to its attribute", self.limit, self.need)
                }
                Resource::Architecture => format!(
                    "add `sm_{}` to its `targets(..)`, or choose another kernel by `gpu.capability()`",
                    self.limit
                ),
                Resource::ClusterBlocks => {
                    "declare a smaller `cluster`, or less shared memory".into()
                }
                Resource::PtxVersion => {
                    "update the driver, or add an older target to its `targets(..)`".into()
                }
                Resource::LocalMemory if self.need == 0 => {
                    "drop buffers, or see what else holds the GPU's memory".into()
                }
                Resource::LocalMemory => {
                    "make its local arrays smaller, or keep them in a buffer".into()
                }
                Resource::ParameterBytes => "pass large values in a buffer".into(),
                Resource::SharedMemory => "declare less shared memory".into(),
                Resource::GridAxis(_) => "split the domain over several launches".into(),
                _ => "declare a smaller `block`, or none".into(),
            };
        };
        if nearest.block != self.refused.block {
            let at_most = nearest.block[1..] == [1, 1]
                && nearest.block[0] < self.refused.block[0]
                && self.resource != Resource::DeclaredBlock;
            format!(
                "use {}{} threads, or leave `block` out to have it chosen",
                if at_most { "at most " } else { "" },
                Sizes(nearest.block)
            )
        } else if matches!(self.resource, Resource::SharedMemory | Resource::DeclaredSharedMemory) {
            format!(
                "use {} bytes, or leave `shared_bytes` out to have it chosen",
                Count(nearest.shared_bytes)
            )
        } else if self.resource == Resource::GridAxis(1) || self.resource == Resource::GridAxis(2) {
            "leave `grid` out, and the domain is covered by as many launches as it takes".into()
        } else {
            format!("use {} blocks, or leave `grid` out to have it chosen", Sizes(nearest.grid))
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "kernel `{}` cannot {} on {}:\n  {}\n  help: {}",
            self.kernel,
            self.attempt(),
            self.device,
            self.reason(),
            self.help()
        )
    }
}

#[test]
fn too_many_registers_are_explained_with_a_size_that_fits() {
    let config = |threads| Config { block: [threads, 1, 1], grid: [1; 3], shared_bytes: 0 };
    let misfit = Misfit {
        resource: Resource::Registers,
        need: 73_728,
        limit: 65_536,
        refused: config(1024),
        nearest: Some(config(896)),
    };
    let expected = "kernel `blur` cannot launch 1024 threads per block on GeForce GTX 1050 Ti:\n  \
        it uses 72 registers per thread, 73,728 per block, and the limit is 65,536\n  \
        help: use at most 896 threads, or leave `block` out to have it chosen";
    assert_eq!(Refusal::error("blur", "GeForce GTX 1050 Ti", 72, misfit).to_string(), expected);
}
