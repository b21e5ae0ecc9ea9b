//! What the compiler needs of the operating system. Only Linux provides it all so far.

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use unsupported::*;

/// Lets a test build as another operating system would.
pub const PLATFORM_VARIABLE: &str = "__WARPFIT_PLATFORM";

/// The operating system that the build runs on, unless kernels can be compiled there.
pub fn unsupported_platform() -> Option<String> {
    Some(std::env::var(PLATFORM_VARIABLE).unwrap_or(std::env::consts::OS.into()))
        .filter(|name| name != "linux")
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{CStr, OsStr, c_void};
    use std::fs;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    /// With no file, all that this process has loaded already.
    pub(crate) fn open_library(file: Option<&Path>) -> Result<libloading::Library, String> {
        let Some(file) = file else { return Ok(libloading::os::unix::Library::this().into()) };
        // SAFETY: the user has named it as LLVM, which may be loaded at any time.
        unsafe { libloading::Library::new(file) }.map_err(|error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        })
    }

    /// The file that this code was loaded from: the macros' library.
    pub(crate) fn own_library() -> Option<PathBuf> {
        // SAFETY: zeros are a valid `Dl_info`, and on success it holds a C string.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            let found = libc::dladdr(own_library as *const c_void, &mut info) != 0;
            (found && !info.dli_fname.is_null())
                .then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
        }
    }

    /// The working folder of the process that started this one.
    pub(crate) fn parents_folder() -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", std::os::unix::process::parent_id())).ok()
    }

    /// The first argument of that process that is no option, such as `doc` for `cargo doc`.
    pub(crate) fn parents_command() -> Option<String> {
        let line =
            fs::read_to_string(format!("/proc/{}/cmdline", std::os::unix::process::parent_id()))
                .ok()?;
        line.split('\0').skip(1).find(|word| !word.starts_with(['-', '+'])).map(str::to_owned)
    }

    pub(crate) use std::os::unix::fs::symlink;

    /// How many names a file has.
    pub(crate) fn links(file: &fs::Metadata) -> u64 {
        std::os::unix::fs::MetadataExt::nlink(file).max(1)
    }
}

#[cfg(not(target_os = "linux"))]
mod unsupported {
    pub(crate) fn open_library(_: Option<&std::path::Path>) -> Result<libloading::Library, String> {
        Err("this is not Linux".into())
    }

    pub(crate) fn own_library() -> Option<std::path::PathBuf> {
        None
    }

    pub(crate) fn parents_folder() -> Option<std::path::PathBuf> {
        None
    }

    pub(crate) fn parents_command() -> Option<String> {
        None
    }

    pub(crate) fn symlink<A, B>(_: A, _: B) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn links(_file: &std::fs::Metadata) -> u64 {
        1
    }
}
