//! Matrix products. Each block computes a tile of the result, stepping along the shared axis.

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod api;
#[cfg(not(target_arch = "nvptx64"))]
mod choice;
mod epilogue;
mod hopper;
mod plain;
mod tensor;
mod transposed;
mod tuning;
