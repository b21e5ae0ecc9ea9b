//! What the compiler needs of the operating system. Only Linux provides it all so far.

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use unsupported::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{CStr, CString, OsStr, c_void};
    use std::fs;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    /// A shared library that stays loaded.
    pub(crate) struct Library(*mut c_void);

    impl Library {
        /// With no file, all that this process has loaded already.
        pub(crate) fn open(file: Option<&Path>) -> Result<Self, String> {
            let Some(file) = file else { return Ok(Self(libc::RTLD_DEFAULT)) };
            let name = CString::new(file.as_os_str().as_bytes()).unwrap_or_default();
            // SAFETY: the name is a C string, and after a failure so is `dlerror`'s result.
            unsafe {
                match libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) {
                    handle if handle.is_null() => {
                        Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
                    }
                    handle => Ok(Self(handle)),
                }
            }
        }

        /// # Safety
        ///
        /// `F` is the function's pointer type.
        pub(crate) unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
            let name = CString::new(name).ok()?;
            // SAFETY: the handle is never closed, and the rest is this function's contract.
            unsafe {
                let address = libc::dlsym(self.0, name.as_ptr());
                (!address.is_null()).then(|| std::mem::transmute_copy(&address))
            }
        }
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

    /// How many names a file has.
    pub(crate) fn links(file: &fs::Metadata) -> u64 {
        std::os::unix::fs::MetadataExt::nlink(file).max(1)
    }
}

#[cfg(not(target_os = "linux"))]
mod unsupported {
    pub(crate) enum Library {}

    impl Library {
        pub(crate) fn open(_file: Option<&std::path::Path>) -> Result<Self, String> {
            Err("this is not Linux".into())
        }

        pub(crate) unsafe fn function<F: Copy>(&self, _name: &str) -> Option<F> {
            None
        }
    }

    pub(crate) fn own_library() -> Option<std::path::PathBuf> {
        None
    }

    pub(crate) fn parents_folder() -> Option<std::path::PathBuf> {
        None
    }

    pub(crate) fn links(_file: &std::fs::Metadata) -> u64 {
        1
    }
}
