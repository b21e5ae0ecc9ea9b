//! The greatest elements of each row. Each block keeps `k` of a segment, until one segment is left.

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod api;
mod kernel;
