//! Open kernels: those that are compiled for whatever types and closures a program calls them with.
//!
//! The macros leave markers in the code, each with a record of its text. A census of the crate shows
//! which instances of the markers the host has, and each becomes an assembly for the slicer.

mod census;
mod naming;
mod site;
mod types;

pub(crate) use census::Census;
pub use naming::Wanted;
pub(crate) use naming::assemble;
pub use site::{SITE_MARK, Site, SiteKind, TAG_MARK, capture_mark};
