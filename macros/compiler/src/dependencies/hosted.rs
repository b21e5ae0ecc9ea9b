//! How cargo built the host's copy of each dependency, as its own records say.
//!
//! No manifest tells: features are the union of what every crate in the build asks for. The records
//! are not a stable interface, so where they cannot be read the manifest has to do.

use crate::host::Host;
use crate::json::OrEmpty;
use serde_json::Value;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(super) struct Hosted {
    pub package: String,
    pub features: Vec<String>,
    /// The `--cfg`s among its `rustflags`.
    pub cfgs: Vec<String>,
    /// The fingerprints of its dependencies.
    dependencies: Vec<u64>,
    folder: PathBuf,
}

impl Hosted {
    /// `library` is such as `target/debug/deps/libname-hash.rlib`.
    pub(super) fn of(library: &Path) -> Option<Self> {
        let ending = format!("-{}", library.file_stem()?.to_str()?.rsplit('-').next()?);
        let records = library.parent()?.with_file_name(".fingerprint");
        Self::read(entries(&records).find(|folder| folder.to_string_lossy().ends_with(&ending))?)
    }

    fn read(folder: PathBuf) -> Option<Self> {
        let record: Value = serde_json::from_slice(
            &std::fs::read(hash_file(&folder)?.with_extension("json")).ok()?,
        )
        .ok()?;
        let flags =
            Host::parse(record["rustflags"].items().map(|flag| flag.text().into()).collect());
        Some(Self {
            package: folder.file_name()?.to_str()?.rsplit_once('-')?.0.into(),
            features: serde_json::from_str(record["features"].as_str()?).ok()?,
            cfgs: flags.cfg_options().map(String::from).collect(),
            dependencies: record["deps"].items().filter_map(|each| each[3].as_u64()).collect(),
            folder,
        })
    }

    /// These and the libraries that they depend on, directly or not.
    pub(super) fn with_dependencies(mut found: Vec<Self>) -> Vec<Self> {
        let records = found.first().and_then(|first| first.folder.parent().map(Path::to_owned));
        let fingerprint = |folder: PathBuf| {
            let text = std::fs::read_to_string(hash_file(&folder)?).ok()?;
            Some((u64::from_str_radix(&text, 16).ok()?.swap_bytes(), folder))
        };
        let mut unseen: HashMap<_, _> =
            records.iter().flat_map(|records| entries(records)).filter_map(fingerprint).collect();
        let mut next = 0;
        while let Some(library) = found.get(next) {
            let folders = library.dependencies.iter().filter_map(|hash| unseen.remove(hash));
            let more = Vec::from_iter(folders.filter_map(Self::read));
            found.extend(more);
            next += 1;
        }
        found
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn hash_file(folder: &Path) -> Option<PathBuf> {
    entries(folder).find(|file| {
        file.extension().is_none()
            && file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("lib-"))
    })
}
