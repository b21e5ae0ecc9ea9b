//! The tools and libraries that a compilation has found or made.

use crate::backend::BackEnd;
use crate::cache::Cache;
use crate::host::Host;
use crate::line_info;
use crate::slice::Slice;
use crate::sysroot::Sysroot;
use crate::toolchain::Toolchain;
use std::path::PathBuf;
use std::rc::Rc;

/// What all the builds of a compilation share.
pub(crate) struct Setup {
    pub host: Rc<Host>,
    pub toolchain: Toolchain,
    pub cache: Cache,
    pub sysroot: Sysroot,
    /// The sysroot's bitcode.
    pub library: PathBuf,
    /// Warpfit's procedural macros, some of which a slice may call.
    pub macros: PathBuf,
    pub back_end: BackEnd,
}

impl Setup {
    /// The options that carry the crate's own settings over to a slice.
    pub(crate) fn flags(&self, slice: &Slice) -> Vec<String> {
        let mut flags = vec![
            format!("-Cdebug-assertions={}", self.host.debug_assertions()),
            format!("-Coverflow-checks={}", self.host.overflow_checks()),
        ];
        flags.extend(line_info::is_wanted().then(|| line_info::FLAG.into()));
        // The slicer settles every `cfg` but those that a macro puts together.
        let texts =
            [&slice.main].into_iter().chain(slice.library.as_ref().map(|library| &library.1));
        if texts.into_iter().any(|text| text.text.contains("macro_rules")) {
            flags.extend(self.host.cfg_options().map(|cfg| format!("--cfg={cfg}")));
        }
        flags
    }
}
