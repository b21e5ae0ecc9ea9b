//! A record of a folder's files, which tells when some are lost or damaged.
//!
//! It has two digests for each file. The first is of its length and time, and is quick to check. The second
//! is of its bytes, and is checked if any first one differs, or once a build has failed.

use crate::cache::{digest, write};
use crate::interface::Failure;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

const LISTING: &str = "listing";

/// The folders that this process has taken for whole without reading them.
static TRUSTED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// The digest of each file's bytes, by that of its length and time.
#[derive(Default)]
pub(crate) struct Listing(BTreeMap<String, String>);

impl Listing {
    /// Of a folder as it is now. Files that look as they did `before` are not read.
    fn of(folder: &Path, before: &Self) -> Self {
        let entry = |(outside, name): (String, PathBuf)| {
            let read = || {
                digest(&(&name, fs::read(folder.join(&name)).ok().map(|bytes| checksum(&bytes))))
            };
            let inside = before.0.get(&outside).cloned().unwrap_or_else(read);
            (outside, inside)
        };
        Self(outsides(folder).into_iter().map(entry).collect())
    }

    fn read(folder: &Path) -> Option<Self> {
        let text = fs::read_to_string(folder.join(LISTING)).ok()?;
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        Some(Self(pairs.map(|(outside, inside)| (outside.into(), inside.into())).collect()))
    }

    fn write(&self, folder: &Path) -> Result<(), Failure> {
        // Other builds may be reading it.
        let writer = digest(&(std::process::id(), std::thread::current().id()));
        let lines = self.0.iter().map(|(outside, inside)| format!("{outside} {inside}\n"));
        let new = write(&folder.join(LISTING).with_extension(writer), String::from_iter(lines))?;
        fs::rename(&new, folder.join(LISTING)).map_err(|error| Failure::io("write", &new, error))
    }

    fn has_the_bytes_of(&self, other: &Self) -> bool {
        BTreeSet::from_iter(self.0.values()) == BTreeSet::from_iter(other.0.values())
    }
}

/// Records what `folder` holds now. `before` is what [`unseal`] gave, or is empty.
pub(crate) fn seal(folder: &Path, before: &Listing) -> Result<(), Failure> {
    Listing::of(folder, before).write(folder)
}

/// Whether `folder` holds what it did when it was sealed.
pub(crate) fn is_whole(folder: &Path) -> bool {
    let Some(sealed) = Listing::read(folder) else { return false };
    TRUSTED.lock().unwrap_or_else(PoisonError::into_inner).insert(folder.into());
    let now = Listing::of(folder, &sealed);
    let is_same = now.has_the_bytes_of(&sealed);
    // A copy of a cache has other times.
    if is_same && now.0 != sealed.0 {
        let _ = now.write(folder);
    }
    is_same
}

/// Reads the folders that were trusted, and says whether any is damaged. That one is then no longer whole.
pub(crate) fn find_damage() -> bool {
    let trusted = std::mem::take(&mut *TRUSTED.lock().unwrap_or_else(PoisonError::into_inner));
    let nothing = Listing::default();
    // No folder matches it, not even one that has lost all of its files.
    let damaged = Listing([("damaged".into(), "damaged".into())].into());
    let found = trusted.iter().filter(|folder| {
        let is_damaged = |sealed| !Listing::of(folder, &nothing).has_the_bytes_of(&sealed);
        Listing::read(folder).is_some_and(is_damaged) && damaged.write(folder).is_ok()
    });
    found.count() > 0
}

/// Makes way for changes to `folder`. It goes if it was damaged since it was sealed.
pub(crate) fn unseal(folder: &Path) -> Listing {
    if folder.join(LISTING).exists() && !is_whole(folder) {
        let _ = fs::remove_dir_all(folder);
    }
    let listing = Listing::read(folder).unwrap_or_default();
    let _ = fs::remove_file(folder.join(LISTING));
    listing
}

/// For each file: the digest of its name, length and time, and its name.
fn outsides(folder: &Path) -> Vec<(String, PathBuf)> {
    let describe = |(path, about): (PathBuf, Metadata)| {
        let name = path
            .strip_prefix(folder)
            .ok()
            .filter(|name| name.with_extension("") != Path::new(LISTING))?;
        Some((digest(&(name, about.len(), about.modified().ok())), name.to_owned()))
    };
    files(folder).into_iter().filter_map(describe).collect()
}

/// Macros are built unoptimised, and a library's hash then takes seconds over a sysroot.
fn checksum(bytes: &[u8]) -> (usize, u128, Vec<u8>) {
    let (mut sum, (mut words, last)) = (0u128, bytes.as_chunks());
    while let [word, rest @ ..] = words {
        // An odd factor loses no change to any one word.
        (sum, words) = (sum.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ u128::from_le_bytes(*word), rest);
    }
    (bytes.len(), sum, last.into())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_byte_is_found_and_a_changed_time_is_no_damage() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, file) = (folder.path(), folder.path().join("file"));
        let put = |at: usize, byte: u8, seconds: u64| {
            let mut bytes = [7; 40];
            bytes[at] = byte;
            fs::write(&file, bytes).unwrap();
            let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            fs::File::open(&file).unwrap().set_modified(time).unwrap();
        };
        for at in 0..40 {
            put(at, 7, 1);
            seal(folder, &Listing::default()).unwrap();
            put(at, 7, 2);
            assert!(is_whole(folder));
            put(at, 135, 3);
            assert!(!is_whole(folder));
            // As after a loss of power, which leaves the times as they were.
            put(at, 135, 2);
            assert!(is_whole(folder) && find_damage() && !is_whole(folder));
        }
        fs::remove_file(&file).unwrap();
        assert!(!is_whole(folder));
    }
}
