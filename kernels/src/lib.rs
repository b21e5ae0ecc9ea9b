//! Standard algorithms for Warpfit, written on its public API.
//!
//! Each runs on any `warpfit::Device` or stream, takes views of any length and alignment, and
//! manages its own scratch memory. Those that return no number can be recorded in a graph. Each
//! family has a cargo feature of its name.

#![cfg_attr(target_arch = "nvptx64", no_std)]

// Algorithms on sequences.
#[cfg(feature = "histogram")]
mod histogram;
#[cfg(all(feature = "map", not(target_arch = "nvptx64")))]
mod map;
#[cfg(feature = "reduce")]
mod reduce;
#[cfg(feature = "scan")]
mod scan;
#[cfg(feature = "select")]
mod select;
#[cfg(any(
    feature = "reduce",
    feature = "scan",
    feature = "select",
    feature = "histogram",
    feature = "sort"
))]
mod sequence;
#[cfg(feature = "sort")]
mod sort;

#[cfg(all(feature = "histogram", not(target_arch = "nvptx64")))]
pub use histogram::api::{Binnable, histogram, histogram_between};
#[cfg(all(feature = "map", not(target_arch = "nvptx64")))]
pub use map::{map, zip_map};
#[cfg(all(feature = "reduce", not(target_arch = "nvptx64")))]
pub use reduce::api::{
    Reducible, argmax, argmax_into, dot, dot_into, map_reduce, map_reduce_into, max, max_into, min,
    min_into, reduce, sum, sum_into,
};
#[cfg(all(feature = "scan", not(target_arch = "nvptx64")))]
pub use scan::api::{Scannable, exclusive_scan, inclusive_scan, scan};
#[cfg(all(feature = "select", not(target_arch = "nvptx64")))]
pub use select::api::{Selectable, filter, filter_into, select, select_into};
#[cfg(all(feature = "sort", not(target_arch = "nvptx64")))]
pub use sort::api::{Sortable, sort, sort_by_key, sort_pairs};

/// For what `define_reduce!` declares. Any release may change it.
#[cfg(feature = "reduce")]
#[doc(hidden)]
pub mod __reduce {
    #[cfg(not(target_arch = "nvptx64"))]
    pub use crate::reduce::api::{download, in_stages};
    pub use crate::reduce::custom::in_order;
    pub use crate::sequence::tuning::reduce::THREADS;
}

/// For what `define_scan!` declares. Any release may change it.
#[cfg(feature = "scan")]
#[doc(hidden)]
pub mod __scan {
    pub use crate::scan::kernels::{Kind, scan_tile};
    pub use crate::sequence::prefix::Totals;
    pub use crate::sequence::tuning::scan::{THREADS, tile};
    #[cfg(not(target_arch = "nvptx64"))]
    pub use crate::{scan::api::tiles, sequence::prefix::tree, sequence::tuning::scan::ahead};
}

// Algorithms on matrices, and random numbers.

// For the float methods.
#[cfg(target_arch = "nvptx64")]
extern crate std;

#[cfg(feature = "attention")]
mod attention;
#[cfg(any(feature = "matmul", feature = "rows"))]
mod float;
#[cfg(feature = "matmul")]
mod matmul;
#[cfg(feature = "random")]
mod random;
#[cfg(all(
    any(feature = "matmul", feature = "attention", feature = "top_k"),
    not(target_arch = "nvptx64")
))]
mod refusal;
#[cfg(feature = "rows")]
mod rows;
#[cfg(any(feature = "matmul", feature = "attention"))]
mod tiles;
#[cfg(feature = "top_k")]
mod top_k;
#[cfg(feature = "transpose")]
mod transpose;

#[cfg(all(feature = "attention", not(target_arch = "nvptx64")))]
pub use attention::api::{AttentionElement, Mask, PagedCache, attention, decode_attention};
#[cfg(all(feature = "matmul", not(target_arch = "nvptx64")))]
pub use matmul::api::{Matmul, MatmulElement, matmul};
#[cfg(all(feature = "random", not(target_arch = "nvptx64")))]
pub use random::api::{fill_normal, fill_uniform};
#[cfg(feature = "random")]
pub use random::{Philox, RandomElement};
#[cfg(all(feature = "rows", not(target_arch = "nvptx64")))]
pub use rows::api::{RowElement, row_norms, row_softmax};
#[cfg(all(feature = "top_k", not(target_arch = "nvptx64")))]
pub use top_k::api::{TopKElement, top_k};
#[cfg(all(feature = "transpose", not(target_arch = "nvptx64")))]
pub use transpose::api::{TransposeElement, transpose};
