//! The user's build cache. Everything in it appears by a rename, so is whole or absent, and
//! everything can be made again.

pub(crate) mod listing;
mod upkeep;

pub use upkeep::{CacheUsage, cache_usage, clean_cache};

use crate::interface::Failure;
use siphasher::sip128::{Hasher128, SipHasher13};
use std::fs::{self, File};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Builds hold this file's lock shared, and whatever removes entries holds it alone. Its time is
/// that of the last pruning.
const GATE: &str = "warpfit.lock";
const HELP: &str = "help: set WARPFIT_CACHE_DIR to a folder that can be written";

/// 32 hexadecimal digits that stand for `value`.
pub(crate) fn digest(value: &(impl Hash + ?Sized)) -> String {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    format!("{:032x}", hasher.finish128().as_u128())
}

/// Tells one build of a file from another, without reading it.
pub(crate) fn stamp(file: &Path) -> (PathBuf, Option<(u64, SystemTime)>) {
    (
        file.to_owned(),
        fs::metadata(file).and_then(|about| Ok((about.len(), about.modified()?))).ok(),
    )
}

/// Warpfit's folder under an XDG base directory.
pub(crate) fn user_dir(variable: &str, default: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(default)))?.join("warpfit"))
}

/// A folder of the cache. Each entry in it has a [`digest`] for its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Kernels,
    Proofs,
    Dependencies,
    Libraries,
    Sysroots,
    Toolchains,
    Scratch,
}

impl Section {
    const ALL: [Self; 7] = [
        Self::Kernels,
        Self::Proofs,
        Self::Dependencies,
        Self::Libraries,
        Self::Sysroots,
        Self::Toolchains,
        Self::Scratch,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Kernels => "kernels",
            Self::Proofs => "proofs",
            Self::Dependencies => "dependencies",
            Self::Libraries => "libraries",
            Self::Sysroots => "sysroots",
            Self::Toolchains => "toolchains",
            Self::Scratch => "scratch",
        }
    }
}

fn root() -> Result<PathBuf, Failure> {
    let named = std::env::var_os("WARPFIT_CACHE_DIR").filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(|| user_dir("XDG_CACHE_HOME", ".cache")).ok_or_else(|| {
        Failure::new(format!("Warpfit finds no home folder for its build cache\n{HELP}"))
    })
}

fn gate(root: &Path) -> std::io::Result<File> {
    File::options().read(true).append(true).create(true).open(root.join(GATE))
}

/// Where the file system has no locks, builds only repeat each other's work.
fn if_supported(locked: std::io::Result<()>) -> std::io::Result<()> {
    locked.or_else(|error| {
        if error.kind() == std::io::ErrorKind::Unsupported { Ok(()) } else { Err(error) }
    })
}

/// Marks an entry as just used.
pub(crate) fn touch(entry: &Path) {
    let _ = File::open(entry).and_then(|file| file.set_modified(SystemTime::now()));
}

/// The same failure, or else the true one if it comes of a full disk, which stops any stage in its own words.
pub(crate) fn blame_full_disk(failure: Failure) -> Failure {
    let causes = ["No space left on device", "Disk quota exceeded"];
    match (causes.into_iter().find(|cause| failure.message.contains(cause)), root()) {
        (Some(cause), Ok(root)) => Failure {
            is_news: failure.is_news,
            ..Failure::new(format!(
                "Warpfit cannot write to its build cache at {}: {cause}\n\
             help: free some space there, as `warpfit cache clean` does, or set WARPFIT_CACHE_DIR to another disk",
                root.display()
            ))
        },
        _ => failure,
    }
}

/// Checks that a build could use the cache.
pub fn check_cache() -> Result<(), Failure> {
    Cache::open()?.scratch().map(drop)
}

/// While this lives, nothing is pruned or cleaned.
pub(crate) struct Cache {
    root: PathBuf,
    _gate: File,
}

impl Cache {
    pub(crate) fn open() -> Result<Self, Failure> {
        let root = root()?;
        Self::at(&root, upkeep::limit()?).map_err(|error| {
            Failure::new(format!(
                "Warpfit cannot make its build cache at {}: {error}\n{HELP}",
                root.display()
            ))
        })
    }

    fn at(root: &Path, limit: u64) -> std::io::Result<Self> {
        fs::create_dir_all(root)?;
        upkeep::prune_if_due(root, limit);
        let gate = gate(root)?;
        if_supported(gate.lock_shared())?;
        Ok(Self { root: root.canonicalize()?, _gate: gate })
    }

    pub(crate) fn path(&self, section: Section, key: &str) -> PathBuf {
        self.root.join(section.name()).join(key)
    }

    pub(crate) fn scratch(&self) -> Result<Scratch, Failure> {
        let dir = self.path(
            Section::Scratch,
            &digest(&(std::process::id(), std::thread::current().id(), SystemTime::now())),
        );
        fs::create_dir_all(&dir).map_err(|error| Failure::io("make", &dir, error))?;
        Ok(Scratch(dir))
    }

    /// Waits until no other build holds `path`, and holds it until the file is dropped.
    pub(crate) fn lock(&self, path: &Path) -> Result<File, Failure> {
        let path = path.with_extension("lock");
        let lock = || {
            fs::create_dir_all(path.with_file_name(""))?;
            let file = File::create(&path)?;
            if_supported(file.lock()).map(|()| file)
        };
        lock().map_err(|error| Failure::io("lock", &path, error))
    }

    /// The folder for `key`. If there is no whole one, one build fills it while the others wait.
    pub(crate) fn folder(
        &self,
        section: Section,
        key: &str,
        fill: impl FnOnce(&Path) -> Result<(), Failure>,
    ) -> Result<PathBuf, Failure> {
        let folder = self.path(section, key);
        if !listing::is_whole(&folder) {
            let _lock = self.lock(&folder)?;
            if !listing::is_whole(&folder) {
                let _ = upkeep::remove(&folder);
                let scratch = self.scratch()?;
                fill(&scratch.0)?;
                listing::seal(&scratch.0, &listing::Listing::default())?;
                fs::rename(&scratch.0, &folder).or_else(|error| {
                    if listing::is_whole(&folder) {
                        Ok(())
                    } else {
                        Err(Failure::io("make", &folder, error))
                    }
                })?;
            }
        }
        touch(&folder);
        Ok(folder)
    }

    pub(crate) fn load(&self, path: &Path) -> Option<Vec<u8>> {
        touch(path);
        fs::read(path).ok()
    }

    pub(crate) fn store(&self, path: &Path, bytes: &[u8]) -> Result<(), Failure> {
        let scratch = self.scratch()?;
        let written = scratch.write("entry", bytes)?;
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::rename(written, path))
            .map_err(|error| Failure::io("write", path, error))
    }
}

/// A folder that is removed when it is dropped.
pub(crate) struct Scratch(pub PathBuf);

impl Scratch {
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf, Failure> {
        write(&self.0.join(name), contents)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Writes a file, and the folders that lead to it.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<PathBuf, Failure> {
    let written =
        fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, contents));
    written.map(|()| path.to_owned()).map_err(|error| Failure::io("write", path, error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[test]
    fn a_folder_is_filled_once_and_a_failed_fill_leaves_nothing() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::at(root.path(), 0).unwrap();
        let failed = cache.folder(Section::Sysroots, "key", |dir| {
            write(&dir.join("half"), "").and(Err(Failure::new("stopped")))
        });
        assert!(failed.is_err() && !cache.path(Section::Sysroots, "key").exists());

        let fills = AtomicUsize::new(0);
        let fill = |dir: &Path| {
            write(&dir.join("whole"), fills.fetch_add(1, Ordering::SeqCst).to_string()).map(drop)
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    assert!(
                        cache
                            .folder(Section::Sysroots, "key", fill)
                            .unwrap()
                            .join("whole")
                            .is_file()
                    )
                });
            }
        });
        assert_eq!(fills.into_inner(), 1);
        assert_eq!(fs::read_dir(root.path().join("scratch")).unwrap().count(), 0);
    }

    #[test]
    fn a_full_disk_is_blamed_in_place_of_the_stage_that_met_it() {
        let error = fs::write("/dev/full", "x").unwrap_err();
        let said = |text: String| blame_full_disk(Failure::new(text)).message;
        let blamed = said(format!("rustc stopped: {error}\nhelp: move the kernel's code"));
        assert!(blamed.contains(root().unwrap().to_str().unwrap()), "{blamed}");
        assert!(blamed.contains("`warpfit cache clean`") && !blamed.contains("kernel's code"));
        assert_eq!(said("another failure".into()), "another failure");
    }

    #[test]
    fn a_folder_that_has_lost_something_is_filled_again() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::at(root.path(), 0).unwrap();
        let fill = |dir: &Path| write(&dir.join("a/b"), "whole").map(drop);
        let file = || cache.folder(Section::Sysroots, "key", fill).unwrap().join("a/b");
        fs::remove_file(file()).unwrap();
        assert_eq!(fs::read(file()).unwrap(), b"whole");
        fs::write(file(), "wh").unwrap();
        assert_eq!(fs::read(file()).unwrap(), b"whole");
    }
}
