//! The code that a kernel is linked with: its dependencies, and the sysroot's crates as one prepared library.

use super::llvm::{Arena, Linkage, Module, Value};
use super::passes;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const WHOLE: &str = "whole.bc";
/// The part that is enough for most small kernels. Just to open the whole takes a tenth of their time.
const COMMON: &str = "common.bc";
/// How the paths in that part start.
const COMMON_PATHS: [&str; 5] =
    [OWN, "warpfit_device::", "core::panicking::", "core::option::", "core::slice::index::"];
const OWN: &str = "__warpfit_";

pub(super) fn build(arena: Arena, parts: &[PathBuf], folder: &Path) -> Result<(), String> {
    let write = |name, library: &Module| {
        std::fs::write(folder.join(name), library.bitcode()).map_err(|error| error.to_string())
    };
    let mut library = arena.parse(&read(&parts[0])?)?;
    for part in &parts[1..] {
        library.link(arena.parse(&read(part)?)?)?;
    }
    library.link(arena.parse(include_bytes!("prelude.ll"))?)?;
    passes::keep_signs_in_extremes(&library);
    passes::prepare(&library);
    library.run_passes(c"verify", None)?;
    write(WHOLE, &library)?;
    for value in library.exports() {
        let path = format!("{:#}", rustc_demangle::demangle(&value.name()));
        if !COMMON_PATHS.iter().any(|start| path.starts_with(start)) {
            value.set_linkage(Linkage::OnDemand);
        }
    }
    library.run_passes(c"globaldce", None)?;
    write(COMMON, &library)
}

/// Adds what `module` needs of the library in `folder`.
pub(super) fn link<'c>(
    arena: Arena<'c>,
    module: &mut Module<'c>,
    folder: &Path,
) -> Result<(), String> {
    let common = arena.open(&read(&folder.join(COMMON))?)?;
    let needs = module.functions().chain(module.globals()).filter(|it| it.is_declaration());
    let is_enough = needs.map(Value::name).all(|name| {
        name.starts_with("llvm.")
            || name.starts_with(OWN)
            || common.function(&name).or_else(|| common.global(&name)).is_some()
    });
    module.link_needed(if is_enough { common } else { arena.open(&read(&folder.join(WHOLE))?)? })
}

/// The crate in `main`, and what it needs of each of the others in turn.
pub(super) fn with_dependencies<'c>(
    arena: Arena<'c>,
    main: &Path,
    others: &[PathBuf],
) -> Result<Module<'c>, String> {
    let mut module = arena.parse(&read(main)?)?;
    for dependency in others {
        bitcode_in(read(dependency)?)
            .map_err(|error| format!("cannot read {}: {error}", dependency.display()))?
            .iter()
            .try_for_each(|bitcode| module.link_needed(arena.open(bitcode)?))?;
    }
    Ok(module)
}

/// The bitcode in an `rlib`, which is an `ar` archive. Any other file is bitcode itself.
fn bitcode_in(file: Vec<u8>) -> io::Result<Vec<Vec<u8>>> {
    const BITCODE: &[u8] = b"BC\xc0\xde";
    if file.starts_with(BITCODE) {
        return Ok(vec![file]);
    }
    let (mut archive, mut members) = (ar::Archive::new(&file[..]), Vec::new());
    while let Some(member) = archive.next_entry() {
        let mut bytes = Vec::new();
        member?.read_to_end(&mut bytes)?;
        members.extend(bytes.starts_with(BITCODE).then_some(bytes));
    }
    Ok(members)
}

fn read(file: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))
}
