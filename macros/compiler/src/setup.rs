//! The tools and libraries that a compilation has found or made.

use crate::backend::BackEnd;
use crate::cache::Cache;
use crate::host::Host;
use crate::line_info;
use crate::slice::Slice;
use crate::sysroot::Sysroot;
use crate::toolchain::Toolchain;
use std::path::PathBuf;
use std::sync::Arc;

/// What all the builds of a compilation share.
pub(crate) struct Setup {
    pub host: Arc<Host>,
    pub toolchain: Toolchain,
    pub cache: Cache,
    pub sysroot: Sysroot,
    /// The folder of the sysroot's bitcode.
    pub library: PathBuf,
    /// Warpfit's procedural macros, some of which a slice may call.
    pub macros: PathBuf,
    pub back_end: BackEnd,
}

impl Setup {
    /// The options that carry a crate's own settings over to the GPU's build of its slice.
    pub(crate) fn flags(slice: &Slice, host: &Host) -> Vec<String> {
        let mut flags = vec![
            format!("-Cdebug-assertions={}", host.debug_assertions()),
            format!("-Coverflow-checks={}", host.overflow_checks()),
        ];
        flags.extend(line_info::is_wanted().then(|| line_info::FLAG.into()));
        // The slicer settles every `cfg` but those that a macro puts together.
        if slice.has_macros {
            let all = host.cfg_options().chain(host.platform_cfg());
            flags.extend(all.map(|cfg| format!("--cfg={cfg}")));
        }
        flags
    }
}
