//! The runtime and the compiler import only downwards.
//!
//! Each crate's `lib.rs` declares its modules in groups, with an empty line between two. A group is a
//! layer, and the lowest is first.

use proc_macro2::{TokenStream, TokenTree};
use std::path::{Path, PathBuf};

/// The folders and files of the runtime that may name the CUDA back end or cudarc.
const KNOW_CUDA: [&str; 5] = ["backend/cuda", "backend/mod.rs", "interop", "handle", "lib.rs"];

#[test]
fn the_runtime_imports_only_downwards() {
    assert_eq!(upward_imports(&source_of("runtime")), [""; 0]);
}

#[test]
fn the_compiler_imports_only_downwards() {
    assert_eq!(upward_imports(&source_of("macros/compiler")), [""; 0]);
}

#[test]
fn nothing_neutral_names_cuda() {
    let names_cuda = |text: &str| {
        let words = flat(text.parse().unwrap());
        words.windows(2).any(|pair| matches!(&*pair[0], "cuda" | "cudarc") && pair[1] == ":")
    };
    let (known, neutral): (Vec<_>, Vec<_>) = (source_of("runtime").into_iter())
        .filter(|(_, text)| names_cuda(text))
        .map(|(file, _)| file)
        .partition(|file| KNOW_CUDA.iter().any(|known| file.starts_with(known)));
    assert!(!known.is_empty() && neutral.is_empty(), "{neutral:?}");
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    let found = |file: &str, text: &str| {
        let root = "mod low;\n\n#[cfg(unix)]\nmod middle;\nmod beside;\n\npub mod high;";
        upward_imports(&[("lib.rs".into(), root.into()), (file.into(), text.into())]).len()
    };
    for text in [
        "use crate::high::Thing;",
        "use crate::{low::A, high::{B, C}};",
        "use crate::beside;",
        "use crate::Reexported;",
        "use crate::*;",
        "fn f() { println!(\"{}\", crate::high::N) }",
        "use super::high;",
        "mod tests { use super::super::high; }",
    ] {
        assert_eq!([found("middle.rs", text), found("middle/mod.rs", text)], [1, 1], "{text}");
    }
    for text in [
        "use crate::{low::high, middle};",
        "use super::high;",
        "/// [`crate::high`]\npub(crate) mod tests { use super::super::high; }",
    ] {
        assert_eq!(found("middle/inner.rs", text), 0, "{text}");
    }
}

/// The text of each of a package's files, by its path below `src`.
fn source_of(package: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(package).join("src");
    let (mut pending, mut files) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|kind| kind == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            files.push((path.strip_prefix(&root).unwrap().to_owned(), text));
        }
    }
    files
}

fn upward_imports(files: &[(PathBuf, String)]) -> Vec<String> {
    let (_, root) = files.iter().find(|(file, _)| file == Path::new("lib.rs")).unwrap();
    let lines = Vec::from_iter(root.lines());
    let layer = |module: &str| {
        let declares = |line: &&str| line.trim_start_matches("pub ") == format!("mod {module};");
        lines.split(|line| line.is_empty()).position(|group| group.iter().any(declares))
    };
    let mut found = Vec::new();
    for (file, text) in files.iter().filter(|(file, _)| file != Path::new("lib.rs")) {
        let path = file.with_extension("");
        let modules = Vec::from_iter(
            path.iter().flat_map(|part| part.to_str()).filter(|&part| part != "mod"),
        );
        let mut names = Vec::new();
        names_in_root(text.parse().unwrap(), modules.len(), &mut names);
        // A name that is no module is re-exported by the root, which is above every layer.
        let is_below = |name: &str| layer(name).is_some_and(|its| Some(its) < layer(modules[0]));
        names.retain(|name| name != modules[0] && !is_below(name));
        found.extend(names.iter().map(|name| format!("{} imports `{name}`", file.display())));
    }
    found
}

/// Adds what the paths among `tokens` name in the crate's root, from a module so many levels below it.
fn names_in_root(tokens: TokenStream, depth: usize, names: &mut Vec<String>) {
    let tokens = Vec::from_iter(tokens);
    let is = |at: usize, word: &str| match tokens.get(at) {
        Some(TokenTree::Group(_)) | None => false,
        Some(token) => token.to_string() == word,
    };
    for (at, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            names_in_root(
                group.stream(),
                depth + usize::from(is(at.wrapping_sub(2), "mod")),
                names,
            );
        }
        // Each step of a path is a name and two colons.
        let climbs = (at..).step_by(3).take_while(|&at| is(at, "super") && is(at + 1, ":")).count();
        let steps = if is(at, "crate") && is(at + 1, ":") {
            1
        } else if climbs == depth {
            climbs
        } else {
            continue;
        };
        match &tokens[at + 3 * steps] {
            TokenTree::Group(list) => {
                let list = Vec::from_iter(list.stream().into_iter().map(|token| token.to_string()));
                names.extend(
                    list.split(|word| word == ",").filter_map(|path| path.first().cloned()),
                );
            }
            name => names.push(name.to_string()),
        }
    }
}

fn flat(tokens: TokenStream) -> Vec<String> {
    let words = |token| match token {
        TokenTree::Group(group) => flat(group.stream()),
        token => vec![token.to_string()],
    };
    tokens.into_iter().flat_map(words).collect()
}
