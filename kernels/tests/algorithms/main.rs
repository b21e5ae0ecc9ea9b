//! Each algorithm against a plain reference, on the device that `WARPFIT_DEVICE` names.

// Algorithms on sequences.
#[cfg(all(
    feature = "map",
    feature = "reduce",
    feature = "scan",
    feature = "select",
    feature = "sort"
))]
mod closures;
#[cfg(all(feature = "reduce", feature = "scan", feature = "sort"))]
mod graph;
#[cfg(feature = "histogram")]
mod histogram;
#[cfg(feature = "reduce")]
mod reduce;
#[cfg(feature = "scan")]
mod scan;
#[cfg(feature = "select")]
mod select;
#[allow(unused, reason = "each family uses a part of it")]
mod sequence;
#[cfg(feature = "sort")]
mod sort;

// Algorithms on matrices, and random numbers.
#[cfg(feature = "matmul")]
mod matmul;
#[cfg(any(feature = "matmul", feature = "rows", feature = "transpose"))]
mod matrix;
#[cfg(feature = "random")]
mod random;
#[cfg(feature = "rows")]
mod rows;
#[cfg(feature = "transpose")]
mod transpose;
