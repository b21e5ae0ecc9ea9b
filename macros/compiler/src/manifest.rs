//! What is read from cargo's own files: manifests and lock files.

use crate::host::Host;
use crate::interface::Written;
use std::path::Path;
use toml::{Table, Value};

const DEPENDENCY_TABLES: [&str; 2] = ["dependencies", "dev-dependencies"];

/// What the crate being compiled calls `warpfit`, which it may have renamed.
pub fn runtime_crate_name() -> String {
    static NAME: std::sync::OnceLock<Option<String>> = std::sync::OnceLock::new();
    // An editor's macro server has no command line, and serves many crates.
    let in_manifest = || {
        let folder = std::env::var_os("CARGO_MANIFEST_DIR")?;
        renamed_runtime(&read(&Path::new(&folder).join("Cargo.toml")))
    };
    NAME.get_or_init(Host::runtime_name).clone().or_else(in_manifest).unwrap_or("warpfit".into())
}

/// The path that stands for a `$crate` which was written at `written`.
pub fn crate_of_macro(written: &Written) -> String {
    let package = |path: &Path| {
        path.canonicalize()
            .ok()?
            .ancestors()
            .map(|dir| dir.join("Cargo.toml"))
            .find(|manifest| manifest.is_file())
    };
    let own = std::env::var_os("CARGO_MANIFEST_DIR").and_then(|dir| package(dir.as_ref()));
    let other =
        written.file.as_deref().and_then(package).filter(|manifest| Some(manifest) != own.as_ref());
    let name = other.and_then(|manifest| library_name(&read(&manifest)));
    name.map_or("crate".into(), |name| format!("::{name}"))
}

/// The `[patch]` table of the workspace in `folder`, with its paths made absolute.
pub(crate) fn patches(folder: &Path) -> Table {
    let Some(Value::Table(mut sources)) = read(&folder.join("Cargo.toml")).remove("patch") else {
        return Table::new();
    };
    let tables = sources.iter_mut().filter_map(|(_, source)| source.as_table_mut());
    for (_, patch) in tables.flatten() {
        if let Some(Value::String(path)) = patch.get_mut("path") {
            *path = folder.join(&path).to_string_lossy().into_owned();
        }
    }
    sources
}

/// Whether a lock file lists a package of this name.
pub(crate) fn is_locked(lock_file: &Path, name: &str) -> bool {
    let lock = read(lock_file);
    let mut packages = lock.get("package").and_then(Value::as_array).into_iter().flatten();
    packages.any(|package| package.get("name").and_then(Value::as_str) == Some(name))
}

/// Empty if the file is missing or wrong. Cargo reports that, if it matters.
pub(crate) fn read(file: &Path) -> Table {
    std::fs::read_to_string(file).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn library_name(manifest: &Table) -> Option<String> {
    let name_in = |table| manifest.get(table)?.get("name")?.as_str();
    Some(name_in("lib").or_else(|| name_in("package"))?.replace('-', "_"))
}

fn renamed_runtime(manifest: &Table) -> Option<String> {
    let by_target = manifest.get("target").and_then(Value::as_table).into_iter().flatten();
    let owners = [manifest].into_iter().chain(by_target.filter_map(|(_, own)| own.as_table()));
    let tables = owners.flat_map(|owner| DEPENDENCY_TABLES.map(|name| owner.get(name)?.as_table()));
    let is_runtime =
        |value: &Value| value.get("package").and_then(Value::as_str) == Some("warpfit");
    let (name, _) = tables.flatten().flatten().find(|(_, dependency)| is_runtime(dependency))?;
    Some(name.replace('-', "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_carry_over_with_absolute_paths_however_the_file_was_saved() {
        let folder = tempfile::Builder::new().prefix("a é").tempdir().unwrap();
        let clean = "[dependencies]\na = '1'\n[patch.crates-io]\nb.git = 'u'\n[patch.crates-io.a]\npath = '../a'\n";
        for text in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', "\r\n"))] {
            std::fs::write(folder.path().join("Cargo.toml"), text).unwrap();
            let found = &patches(folder.path())["crates-io"];
            assert_eq!(found["a"]["path"].as_str(), folder.path().join("../a").to_str());
            assert_eq!(found["b"]["git"].as_str(), Some("u"));
        }
    }

    #[test]
    fn a_renamed_runtime_is_found_in_any_spelling() {
        for text in [
            "[dependencies]\nmy-gpu = { package = \"warpfit\" }",
            "[dependencies.my-gpu]\npackage = 'warpfit'",
            "[target.'cfg(unix)'.dev-dependencies]\nmy-gpu.package = 'warpfit'",
        ] {
            assert_eq!(renamed_runtime(&text.parse().unwrap()).as_deref(), Some("my_gpu"));
        }
        assert_eq!(renamed_runtime(&"# package = \"warpfit\"".parse().unwrap()), None);
    }

    #[test]
    fn a_library_goes_by_its_own_name_or_else_its_packages() {
        let name = |text: &str| library_name(&text.parse().unwrap()).unwrap();
        assert_eq!(name("[[bin]]\nname = 'tool'\n[package]\nname = 'a-b'"), "a_b");
        assert_eq!(name("[package]\nname = 'md-5'\n[lib]\nname = 'md5'"), "md5");
    }
}
