//! Scaled dot-product attention. No kernel stores the scores: each keeps a running softmax.

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod api;
mod decode;
mod hopper;
mod problem;
mod rows;
mod softmax;
mod tensor;
