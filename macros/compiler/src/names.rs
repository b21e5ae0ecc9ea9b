//! The names by which the macro and the stages find each other's work.

/// The identifier in a [`Request`](crate::Request)'s text that stands for an instance's entries.
pub const ENTRIES_MARK: &str = "__warpfit_entries";

/// The start of the name of an instance's entry.
pub const ENTRY_SYMBOL: &str = "__warpfit_entry_";
/// The start of the name of an instance's wide entry. In PTX, its name ends in `_wide`.
pub const WIDE_SYMBOL: &str = "__warpfit_wide_";
/// The start of the name of an instance's strided entry, which gets a module of its own. There its name
/// ends in `_strided`.
pub const STRIDED_SYMBOL: &str = "__warpfit_strided_";
/// The start of the name of an instance's static array of `u64`s.
pub const FACTS_SYMBOL: &str = "__warpfit_facts_";
/// The start of the name of an instance's static array with an `Aliasing` for each parameter of its entries.
pub const ALIASING_SYMBOL: &str = "__warpfit_aliasing_";

/// The start of the name of the static that leads to an instance's code on the host.
pub const ROOT_SYMBOL: &str = "__warpfit_root_";

/// Followed by a sliced library's name, what the other crates of the slice can call it.
pub(crate) const LIBRARY_PREFIX: &str = "__library_";

/// The `cfg` that holds in the GPU's build alone.
pub(crate) const ON_GPU: &str = "target_arch = \"nvptx64\"";

/// The start of the file name that each crate of a slice is compiled under.
pub(crate) const SLICE_FILE: &str = "warpfit:";

/// Starts a comment in a module that lists the targets of all its kernel's modules.
pub(crate) const TARGETS_MARK: &str = "// warpfit-targets";

/// Followed by its number, a tensor map that an entry takes after its own parameters.
pub(crate) const MAP_SYMBOL: &str = "__warpfit_map_";
