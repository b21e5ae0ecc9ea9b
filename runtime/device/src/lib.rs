//! What Warpfit kernels call. Use it through the `warpfit` crate, which re-exports it.
//!
//! The crate is built twice: by cargo for the CPU device, and by Warpfit's compiler for the GPU,
//! where it stands in for `warpfit`. What differs is mostly in `cpu/` and `gpu/`, of which each build
//! takes one as `target`. The maths, the halves, tiles and some warp calls choose an instruction under a
//! `cfg` of their own. The GPU's build has no bytemuck, so `DeviceCopy` and `Pod` check nothing there: the
//! host's build of the same code does.

#![cfg_attr(target_arch = "nvptx64", no_std)]
// The compiler's `unstable.rs` has the features for the GPU's build.
#![cfg_attr(target_arch = "nvptx64", allow(incomplete_features))]

pub mod atomic;
mod block;
pub mod clock;
mod composite;
mod copy;
mod data;
mod entry;
mod fault;
mod grid;
mod layout;
mod marks;
pub mod math;
pub mod mma;
mod number;
pub mod pipeline;
mod print;
mod run;
mod slice;
mod slot;
mod subwarp;
pub mod texture;
mod warp;
mod words;

#[cfg(not(target_arch = "nvptx64"))]
#[path = "cpu/mod.rs"]
mod target;
#[cfg(target_arch = "nvptx64")]
#[path = "gpu/mod.rs"]
mod target;

#[cfg(not(target_arch = "nvptx64"))]
mod sources;

pub use block::{Dim3, ThreadBlock};
pub use composite::Composite;
pub use copy::prefetch;
pub use data::{DeviceCopy, Pod};
pub use grid::ThreadGrid;
pub use number::{Bf16, F8E4M3, F8E5M2, F16, Pair};
pub use slice::{Column, Slice2, Slice3};
pub use slot::{Scatter, Scatter2, Scatter3, Shared, Slot};
pub use subwarp::Subwarp;
pub use warp::{Reduction, Warp};

/// What `warpfit::prelude` holds inside a kernel.
pub mod prelude {
    pub use crate::atomic::{
        AtomicF32, AtomicF64, AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize,
    };
    #[cfg(target_arch = "nvptx64")]
    pub use crate::gpu_println;
    pub use crate::{
        DeviceCopy, Scatter, Scatter2, Scatter3, Shared, Slice2, Slice3, ThreadBlock, ThreadGrid,
        Warp,
    };
}

/// For generated code and the other Warpfit crates. Any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::composite::{captured, type_of};
    pub use crate::data::{AnyType, Type};
    pub use crate::entry::*;
    pub use crate::fault::*;
    pub use crate::layout::{Fields, Fingerprint};
    pub use crate::marks::*;
    pub use crate::pipeline::exported::*;
    pub use crate::print::*;
    #[cfg(not(target_arch = "nvptx64"))]
    pub use crate::sources::SOURCES;
    pub use crate::target::exported::*;
    pub use crate::texture::format::{Channel, Channels, Sampling};
}
