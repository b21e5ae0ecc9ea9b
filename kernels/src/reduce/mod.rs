//! Reductions. Each block reduces a share of the input, and one more block their results.

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod api;
pub(crate) mod custom;
mod kernels;
mod ordered;
mod stored;
