//! The names by which the macro and the stages find each other's work.

/// The identifier in a [`Request`](crate::Request)'s text that stands for an instance's entries.
pub const ENTRIES_MARK: &str = "__warpfit_entries";

/// The start of the name of an instance's entry.
pub const ENTRY_SYMBOL: &str = "__warpfit_entry_";
/// The start of the name of an instance's wide entry. In PTX, its name ends in `_wide`.
pub const WIDE_SYMBOL: &str = "__warpfit_wide_";
/// The start of the name of an instance's static array of `u64`s.
pub const FACTS_SYMBOL: &str = "__warpfit_facts_";
/// The start of the name of an instance's static array with an `Aliasing` for each parameter of its entries.
pub const ALIASING_SYMBOL: &str = "__warpfit_aliasing_";

/// The file names that a slice's two crates are compiled under.
pub(crate) const MAIN_FILE: &str = "warpfit:kernel";
pub(crate) const LIBRARY_FILE: &str = "warpfit:library";
pub(crate) const MAIN_CRATE: &str = "warpfit_slice";

/// Starts a comment in a module that lists the targets of all its kernel's modules.
pub(crate) const TARGETS_MARK: &str = "// warpfit-targets";
