//! Radix sort, a byte at a time from the lowest.
//!
//! One launch counts every digit. Then one launch for each digit moves the keys, whose blocks learn
//! their places from those before them: Adinets and Merrill's "Onesweep".

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod api;
mod kernels;
mod key;
mod look_back;
mod pass;
mod tile;
