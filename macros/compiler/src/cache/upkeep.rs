//! Measures the cache, keeps it bounded, and empties it.
//!
//! Only what has a digest for its name, in one of the cache's sections, is ever removed. So the
//! cache can share a folder with other things.

use super::listing::{children, files};
use super::{Section, gate, root, touch};
use crate::interface::Failure;
use crate::os;
use std::fs::{self, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const DEFAULT_LIMIT_MIB: u64 = 1024;
const STALE: Duration = Duration::from_hours(30 * 24);
/// How often to prune. What was used more recently stays, for file systems that have no locks.
const INTERVAL: Duration = Duration::from_hours(1);

/// What the build cache holds.
pub struct CacheUsage {
    /// Where it is.
    pub root: PathBuf,
    /// The bytes that pruning brings it down to.
    pub limit: u64,
    /// Each section's name, entries and bytes.
    pub sections: Vec<(&'static str, usize, u64)>,
}

/// Measures the build cache, without making it.
pub fn cache_usage() -> Result<CacheUsage, Failure> {
    let root = root()?;
    let measure = |section: Section| {
        let entries = entries(&root, section);
        (section.name(), entries.len(), entries.iter().map(|entry| entry.bytes).sum())
    };
    Ok(CacheUsage { sections: Section::ALL.map(measure).into(), limit: limit()?, root })
}

/// Empties the build cache. If builds are using it, calls `on_wait` and waits for them.
pub fn clean_cache(on_wait: impl FnOnce()) -> Result<(), Failure> {
    clean(&root()?, on_wait)
}

fn clean(root: &Path, on_wait: impl FnOnce()) -> Result<(), Failure> {
    if !Section::ALL.iter().any(|section| root.join(section.name()).is_dir()) {
        return Ok(());
    }
    let gate = gate(root).map_err(|error| Failure::io("lock", root, error))?;
    if let Err(TryLockError::WouldBlock) = gate.try_lock() {
        on_wait();
        gate.lock().map_err(|error| Failure::io("lock", root, error))?;
    }
    for folder in Section::ALL.map(|section| root.join(section.name())) {
        for path in children(&folder).filter(|path| is_ours(path)) {
            remove(&path).map_err(|error| Failure::io("remove", &path, error))?;
        }
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

/// The size that the cache is kept to, in bytes.
pub(super) fn limit() -> Result<u64, Failure> {
    let Some(set) = std::env::var_os("WARPFIT_CACHE_MIB").filter(|set| !set.is_empty()) else {
        return Ok(DEFAULT_LIMIT_MIB << 20);
    };
    let mebibytes = set.to_str().and_then(|set| set.trim().parse::<u64>().ok());
    mebibytes.map(|mebibytes| mebibytes.saturating_mul(1 << 20)).ok_or_else(|| {
        Failure::new(format!(
            "WARPFIT_CACHE_MIB is `{}`, which is not a whole number\nhelp: give the cache's size in mebibytes, such as {DEFAULT_LIMIT_MIB}",
            set.display()
        ))
    })
}

/// Prunes, unless that was done lately or a build is running.
pub(super) fn prune_if_due(root: &Path, limit: u64) {
    let Ok(gate) = gate(root) else { return };
    let is_due = gate.metadata().is_ok_and(|about| age(&about) >= INTERVAL);
    if is_due && !matches!(gate.try_lock(), Err(TryLockError::WouldBlock)) {
        prune(root, limit);
        touch(&root.join(super::GATE));
    }
}

fn prune(root: &Path, limit: u64) {
    let mut all: Vec<_> = Section::ALL.into_iter().flat_map(|one| entries(root, one)).collect();
    all.sort_by_key(|entry| (entry.section == Section::Scratch, entry.unused_for));
    let mut total: u64 = all.iter().map(|entry| entry.bytes).sum();
    for entry in all.iter().rev().filter(|entry| entry.unused_for >= INTERVAL) {
        let is_spare =
            entry.section == Section::Scratch || entry.unused_for >= STALE || total > limit;
        if is_spare && remove(&entry.path).is_ok() {
            total -= entry.bytes;
            let _ = fs::remove_file(entry.path.with_extension("lock"));
        }
    }
}

struct Entry {
    section: Section,
    path: PathBuf,
    bytes: u64,
    unused_for: Duration,
}

fn entries(root: &Path, section: Section) -> Vec<Entry> {
    let paths = children(&root.join(section.name()));
    let entry = |path: PathBuf| {
        // Sysroots share files with their toolchains, through hard links.
        let bytes = files(&path).iter().map(|(_, about)| about.len() / os::links(about)).sum();
        Some(Entry { section, bytes, unused_for: age(&fs::symlink_metadata(&path).ok()?), path })
    };
    paths.filter(|path| is_ours(path) && path.extension().is_none()).filter_map(entry).collect()
}

fn is_ours(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let digest = name.strip_suffix(".lock").unwrap_or(name);
    digest.len() == 32 && digest.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

fn age(about: &fs::Metadata) -> Duration {
    // A time in the future counts too, or a clock that was once wrong would stop all pruning.
    let since = |time| SystemTime::now().duration_since(time).unwrap_or_else(|by| by.duration());
    about.modified().map_or(Duration::MAX, since)
}

pub(super) fn remove(path: &Path) -> std::io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(about) if about.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::{Cache, GATE, digest, write};

    fn make_old(path: &Path, hours: u64) {
        let then = SystemTime::now() - Duration::from_hours(hours);
        fs::File::open(path).unwrap().set_modified(then).unwrap();
    }

    /// An entry of 100 bytes that was last used so many hours ago.
    fn entry(root: &Path, section: Section, hours: u64) -> PathBuf {
        let path = root.join(section.name()).join(digest(&hours));
        let file = if section == Section::Kernels { path.clone() } else { path.join("a/b") };
        write(&file, [0; 100]).unwrap();
        make_old(&path, hours);
        path
    }

    #[test]
    fn the_least_recently_used_go_until_the_rest_fit() {
        let root = tempfile::tempdir().unwrap();
        let entries = [0, 2, 3, 4, 5].map(|hours| entry(root.path(), Section::Kernels, hours));
        Cache::at(root.path(), 0).unwrap().load(&entries[4]).unwrap();
        prune(root.path(), 300);
        assert_eq!(entries.each_ref().map(|path| path.exists()), [true, true, false, false, true]);
        prune(root.path(), 0);
        assert_eq!(entries.map(|path| path.exists()), [true, false, false, false, true]);
    }

    #[test]
    fn what_is_stale_or_abandoned_goes_even_when_there_is_room() {
        let root = tempfile::tempdir().unwrap();
        let stale = Section::ALL.map(|section| entry(root.path(), section, 31 * 24));
        let recent = Section::ALL.map(|section| entry(root.path(), section, 2));
        prune(root.path(), u64::MAX);
        assert_eq!(stale.map(|path| path.exists()), [false; 7]);
        assert_eq!(recent.map(|path| path.exists()), Section::ALL.map(|s| s != Section::Scratch));
    }

    #[test]
    fn a_build_prunes_now_and_then_but_never_beside_another() {
        let root = tempfile::tempdir().unwrap();
        let running = Cache::at(root.path(), 0).unwrap();
        let spare = entry(root.path(), Section::Sysroots, 2);
        make_old(&root.path().join(GATE), 2);
        Cache::at(root.path(), 0).unwrap();
        assert!(spare.exists());

        drop(running);
        Cache::at(root.path(), 0).unwrap();
        assert!(!spare.exists());

        let spare = entry(root.path(), Section::Sysroots, 2);
        Cache::at(root.path(), 0).unwrap();
        assert!(spare.exists());
    }

    #[test]
    fn cleaning_waits_for_builds() {
        let root = tempfile::tempdir().unwrap();
        let mut running = Some(Cache::at(root.path(), 0).unwrap());
        let used = entry(root.path(), Section::Sysroots, 0);
        clean(root.path(), || assert!(used.exists() && running.take().is_some())).unwrap();
        assert!(running.is_none() && !used.exists());
    }

    #[test]
    fn other_things_in_the_folder_are_left_alone() {
        let root = tempfile::tempdir().unwrap();
        let others = ["notes", "kernels/mine.rs", "scratch/a/b", &digest(&1)]
            .map(|name| write(&root.path().join(name), "mine").unwrap());
        others.iter().for_each(|path| make_old(path, 10_000));
        prune(root.path(), 0);
        clean(root.path(), || {}).unwrap();
        assert_eq!(others.map(|path| path.exists()), [true; 4]);
    }
}
