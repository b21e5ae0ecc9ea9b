//! This crate's own source, from which Warpfit's compiler builds it for the GPU.

macro_rules! sources {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("../", $path)))),*] };
}

/// The path and text of every file that the GPU's build reads.
pub const SOURCES: &[(&str, &str)] = sources![
    "src/atomic.rs"
    "src/block.rs"
    "src/composite.rs"
    "src/copy.rs"
    "src/data.rs"
    "src/entry/aliasing.rs"
    "src/entry/bind.rs"
    "src/entry/mod.rs"
    "src/entry/wide.rs"
    "src/fault.rs"
    "src/gpu/convert.rs"
    "src/gpu/data.rs"
    "src/gpu/memory.rs"
    "src/gpu/mod.rs"
    "src/gpu/panic.rs"
    "src/gpu/peers.rs"
    "src/gpu/tensor.rs"
    "src/grid.rs"
    "src/half.rs"
    "src/layout.rs"
    "src/lib.rs"
    "src/marks.rs"
    "src/math/gpu.rs"
    "src/math/mod.rs"
    "src/math/single/exponential.rs"
    "src/math/single/hardware.rs"
    "src/math/single/logarithm.rs"
    "src/math/single/mod.rs"
    "src/math/single/power.rs"
    "src/math/single/trigonometric.rs"
    "src/mma.rs"
    "src/print.rs"
    "src/run.rs"
    "src/slice.rs"
    "src/slot.rs"
    "src/warp.rs"
    "std/float.rs"
    "std/lib.rs"
    "std/support.rs"
];
