//! A record of a folder's files and their lengths, which tells when some are lost or cut short.

use crate::cache::{digest, write};
use crate::interface::Failure;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

const LISTING: &str = "listing";

/// Records what `folder` holds now.
pub(crate) fn seal(folder: &Path) -> Result<(), Failure> {
    write(&folder.join(LISTING), summary(folder)).map(drop)
}

/// Whether `folder` holds what it did when it was sealed.
pub(crate) fn is_whole(folder: &Path) -> bool {
    fs::read_to_string(folder.join(LISTING)).is_ok_and(|sealed| sealed == summary(folder))
}

/// Makes way for changes to `folder`. It goes if it was damaged since it was sealed.
pub(crate) fn unseal(folder: &Path) {
    if folder.join(LISTING).exists() && !is_whole(folder) {
        let _ = fs::remove_dir_all(folder);
    }
    let _ = fs::remove_file(folder.join(LISTING));
}

fn summary(folder: &Path) -> String {
    let files = files(folder);
    let mut lengths: Vec<_> = files
        .iter()
        .filter_map(|(path, about)| Some((path.strip_prefix(folder).ok()?, about.len())))
        .filter(|(path, _)| *path != Path::new(LISTING))
        .collect();
    lengths.sort();
    digest(&lengths)
}

/// The files at or under `path`. Links are not followed.
pub(super) fn files(path: &Path) -> Vec<(PathBuf, Metadata)> {
    match fs::symlink_metadata(path) {
        Ok(about) if about.is_dir() => children(path).flat_map(|child| files(&child)).collect(),
        Ok(about) => vec![(path.to_owned(), about)],
        Err(_) => Vec::new(),
    }
}

pub(super) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
}
