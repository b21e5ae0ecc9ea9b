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
#[cfg(feature = "attention")]
mod attention;
#[cfg(feature = "matmul")]
mod matmul;
#[allow(unused, reason = "each family uses a part of it")]
mod matrix;
#[cfg(feature = "random")]
mod random;
#[cfg(feature = "rows")]
mod rows;
#[cfg(feature = "top_k")]
mod top_k;
#[cfg(feature = "transpose")]
mod transpose;

/// Whether the device has time for long inputs. `BRIEF_TESTS` is set under racecheck, where a GPU has none.
#[allow(dead_code, reason = "some families have no long inputs")]
fn has_time(device: &warpfit::Device) -> bool {
    device.is_gpu() && std::env::var_os("BRIEF_TESTS").is_none()
}
