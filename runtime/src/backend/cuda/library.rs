//! NVIDIA's shared libraries, which are loaded only where they are installed.

/// A library that stays loaded, so that its functions may be kept.
#[derive(Clone, Copy)]
pub(super) struct Library(&'static libloading::Library);

impl Library {
    pub(super) fn open(name: &str) -> Option<Self> {
        // SAFETY: NVIDIA's libraries may be loaded at any time.
        let library = unsafe { libloading::Library::new(name) }.ok()?;
        Some(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    ///
    /// `F` is the function's pointer type.
    pub(super) unsafe fn function<F: Copy>(self, name: &std::ffi::CStr) -> Option<F> {
        // SAFETY: by this function's contract.
        unsafe { self.0.get::<F>(name) }.ok().map(|function| *function)
    }
}
