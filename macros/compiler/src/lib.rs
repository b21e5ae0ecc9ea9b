//! Compiles a Rust function to PTX, from inside a procedural macro. Use it through `warpfit`.
//!
//! The stages are `slice`, then `rustc`, then `backend`, and beside them the `proof` that the slice is
//! what the host runs. `search` runs them and keeps the results in the `cache`. Nothing here knows of the CUDA driver. Any release may change this interface.

// The layers, lowest first. A module imports only from the groups above its own.
mod generics;
mod json;
mod names;
mod os;
mod text;
mod unstable;
mod workers;

mod image;

mod interface;

mod cache;
mod dump;
mod line_info;
mod rustc;

mod host;
mod ir;
mod record;
mod toolchain;

mod backend;
mod manifest;
mod outcome;
mod preview;
mod slice;

mod survey;
mod sysroot;

mod open;
mod setup;

mod dependencies;

mod explain;

mod units;

mod build;
mod twin;

mod proof;

mod disagreement;

mod search;

mod session;

pub use backend::serve;
pub use cache::{CacheUsage, cache_usage, check_cache, clean_cache};
pub use generics::Generics;
pub use host::is_survey;
pub use image::{
    DeclaredEntry, Feature, IMAGE_END, IMAGE_FORMAT, IMAGE_START, Image, PTXAS_VARIABLE, Recent,
    Summary, Target,
};
pub use interface::{
    Assembly, Compiled, CompiledInstance, Failure, Floats, LineRun, Options, Outline, Request,
    Warning, Written,
};
pub use manifest::{crate_of_macro, runtime_crate_name};
pub use names::{
    ALIASING_SYMBOL, ENTRIES_MARK, ENTRY_SYMBOL, FACTS_SYMBOL, ROOT_SYMBOL, STRIDED_SYMBOL,
    WIDE_SYMBOL,
};
pub use open::{SITE_MARK, Site, SiteKind, TAG_MARK, Wanted, capture_mark};
pub use os::{PLATFORM_VARIABLE, unsupported_platform};
pub use session::{announce, compile, kernel_id, record, wanted};
pub use slice::Enclosing;
pub use sysroot::device_arguments;
pub use text::{MappedText, Place};
pub use toolchain::Toolchain;
