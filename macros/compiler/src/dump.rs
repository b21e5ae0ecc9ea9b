//! Leaves each stage's text in a folder, for whoever wants to read it.

use crate::interface::Failure;
use std::path::{Path, PathBuf};

pub(crate) const VARIABLE: &str = "WARPFIT_DUMP";

pub(crate) fn folder() -> Option<PathBuf> {
    std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Where a stage's text goes, if it is wanted.
pub(crate) fn path(name: &str, extension: &str) -> Option<PathBuf> {
    Some(folder()?.join(name).with_extension(extension))
}

pub(crate) fn write(name: &str, extension: &str, text: &str) -> Result<(), Failure> {
    let write = |file: &Path| {
        std::fs::create_dir_all(file.with_file_name("")).and_then(|()| std::fs::write(file, text))
    };
    path(name, extension).map_or(Ok(()), |file| {
        write(&file).map_err(|error| {
            Failure::new(format!(
                "{VARIABLE} asks for {}, which cannot be written: {}\nhelp: name a folder that can be written, or unset it",
                file.display(),
                error.kind()
            ))
        })
    })
}
