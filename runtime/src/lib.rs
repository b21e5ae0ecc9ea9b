//! Write a GPU kernel as an ordinary Rust function, and call it.
//!
//! ```
//! use warpfit::prelude::*;
//!
//! #[gpu_kernel]
//! fn saxpy(a: f32, x: &f32, y: &mut f32) {
//!     *y += a * x;
//! }
//!
//! fn main() -> warpfit::Result<()> {
//!     let gpu = Device::best()?;
//!     let x = gpu.upload(&[1.0f32; 1000])?;
//!     let mut y = gpu.zeros::<f32>(1000)?;
//!     saxpy(&gpu, 2.0, &x, &mut y)?;
//!     assert_eq!(y.to_vec()?, [2.0; 1000]);
//!     Ok(())
//! }
//! ```
//!
//! [`gpu_kernel`] compiles the function to PTX while the crate builds. The call picks a launch
//! that is legal and fast on the [`Device`], or returns an [`Error`] that says why there is none.

#![cfg_attr(target_arch = "nvptx64", no_std)]

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("Warpfit needs a 64-bit little-endian target, whose data is laid out like a GPU's");

#[cfg(target_arch = "nvptx64")]
extern crate warpfit_device;

pub use warpfit_device::{
    Bf16, Column, Composite, DeviceCopy, Dim3, F8E4M3, F8E5M2, F16, Pair, Pod, Reduction, Scatter,
    Scatter2, Scatter3, Shared, Slice2, Slice3, Slot, Subwarp, ThreadBlock, ThreadGrid, Warp,
    atomic, clock, math, mma, pipeline, prefetch, texture,
};
pub use warpfit_macros::{DeviceCopy, gpu_fn, gpu_kernel, gpu_map, instantiate, launch};

macro_rules! on_host {
    ($($item:item)*) => { $(#[cfg(not(target_arch = "nvptx64"))] $item)* };
}

// The layers, lowest first. Each imports only from those before it.
#[cfg(not(target_arch = "nvptx64"))]
pub mod plan;

#[cfg(not(target_arch = "nvptx64"))]
pub mod error;

#[cfg(not(target_arch = "nvptx64"))]
mod kernel;

#[cfg(not(target_arch = "nvptx64"))]
mod backend;

#[cfg(not(target_arch = "nvptx64"))]
mod context;

#[cfg(not(target_arch = "nvptx64"))]
mod memory;

#[cfg(not(target_arch = "nvptx64"))]
mod launch;

#[cfg(not(target_arch = "nvptx64"))]
mod interop;

#[cfg(not(target_arch = "nvptx64"))]
mod handle;

on_host! {
    /// The version of cudarc that Warpfit's buffers and streams work with.
    pub use cudarc;
    pub use backend::cuda::GpuInfo;
    pub use context::MemoryStats;
    #[doc(inline)]
    pub use error::{Error, Result};
    pub use handle::{Buffer, Completion, Device, Event, Explainer, Graph, Recorder, Stream, Target};
    #[cfg(target_os = "linux")]
    pub use handle::IpcBuffer;
    /// The version of dlpark whose tensors can be imported.
    #[cfg(feature = "dlpack")]
    pub use dlpark;
    #[cfg(feature = "dlpack")]
    pub use interop::DlpackElement;
    pub use interop::{Exported, ExportedMut, Importer};
    pub use launch::Report;
    pub use memory::{AsElements, AsElementsMut, AsView, AsViewMut, Extent, Pinned, Texture, Unified, View, ViewMut};
}

/// What most programs need: `use warpfit::prelude::*;`.
pub mod prelude {
    #[cfg(not(target_arch = "nvptx64"))]
    pub use crate::{AsView, AsViewMut, Buffer, Device, Stream, Target, View, ViewMut};
    pub use crate::{DeviceCopy, gpu_println};
    pub use warpfit_device::atomic::{
        AtomicF32, AtomicF64, AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize,
    };
    pub use warpfit_device::{
        Scatter, Scatter2, Scatter3, Shared, Slice2, Slice3, ThreadBlock, ThreadGrid, Warp,
    };
    pub use warpfit_macros::{gpu_fn, gpu_kernel, gpu_map, launch};
}

/// Prints a line from a kernel, for debugging.
///
/// It takes what `println!` does, for numbers, `bool`, `char`, `&str`, and arrays, slices, tuples
/// and options of them. Widths and precisions are literal numbers. A GPU's lines appear at the
/// next synchronisation, up to a mebibyte of them.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel]
/// fn show(#[index] i: usize, x: &f32) {
///     gpu_println!("x[{i}] = {:.2}", x);
/// }
/// ```
#[macro_export]
macro_rules! gpu_println {
    ($($input:tt)*) => { $crate::__private::__print_line!($crate, $($input)*) };
}

/// For generated code and the benchmarks. Any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use warpfit_device::__private::*;
    pub use warpfit_macros::__print_line;

    on_host! {
        pub use crate::handle::{Overridden, TargetOfUnsafe, launch, launch_fastest, launch_unsafe, start_in_order};
        pub use crate::kernel::{Declared, Form, Image, Kernel, KernelId, LineRun, Packed, PackedView};
        pub use crate::kernel::{Parameter, Role, has_offsets, has_walk_at, laid_out};
        pub use crate::kernel::{Instance, Instances, OpenKernel, Root, instance};
        pub use inventory::submit;
        pub use crate::launch::{Argument, Measures, ShowAny, ShowDebug, Shown, failed_requirement};
    }
}
