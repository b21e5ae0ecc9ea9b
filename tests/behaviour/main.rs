//! What kernels do. Each test runs on the device that `WARPFIT_DEVICE` names, or the best one.

// As a crate must that has inline PTX and is built for the GPU as a dependency too.
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]

mod answers;
mod atomics;
mod boundaries;
mod captures;
mod checker;
mod compared;
mod cooperation;
mod data;
mod dependencies;
mod elements;
mod fragments;
mod graphs;
mod imports;
mod lanes;
mod language;
mod launches;
mod limits;
mod maths;
mod memory;
mod numbers;
mod panics;
mod pipelines;
mod processes;
mod rows;
mod scopes;
mod sharing;
mod soundness;
mod streams;
mod strides;
mod tables;
mod textures;
mod tiles;
mod variants;
