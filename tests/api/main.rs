//! Fails if a program that was written against one version of a crate might not build with another.
//!
//! `scripts/check-api` runs it, with rustdoc's JSON for the released version and for the present one.

use std::collections::BTreeSet;
use std::process::ExitCode;

/// One line for each public item, as in `pub fn warpfit::Device::cuda(usize) -> Result<Self>`.
type Api = BTreeSet<String>;

/// Rustdoc lists these, though they are hidden and only generated code names them.
const NOT_PUBLIC: [&str; 3] = ["::prelude::launch", "::Overridden<", "::Fields for "];

/// Changes to a line that ask no more of a program, and give it no less.
const HARMLESS: [(&str, &str); 13] = [
    // Each is a supertrait of the bound that it replaces.
    (": warpfit_device::DeviceCopy", ": core::Copy"),
    ("add_product<T: warpfit_device::Half>", "add_product<T: warpfit_device::Float>"),
    ("&impl warpfit::AsView<T>", "&impl warpfit::AsElements<T>"),
    ("impl warpfit::AsViewMut<T>", "impl warpfit::AsElementsMut<T>"),
    // Every `Pod` has it.
    ("<T: bytemuck::Pod>", "<T: warpfit_device::DeviceCopy>"),
    // Only Warpfit implements these two traits.
    (": warpfit::Readable<T, D>", ": warpfit::AsElements<T> + warpfit::Readable<T, D>"),
    ("+ warpfit::Writable<T, D>", "+ warpfit::AsElementsMut<T> + warpfit::Writable<T, D>"),
    // A method of views of one axis becomes one of all views.
    (", T>::", ", T, D>::"),
    ("> warpfit::ViewMut<'_, T>", ", const D: usize> warpfit::ViewMut<'_, T, D>"),
    (", T>::shaped", ", T, FROM>::shaped"),
    ("pub struct", "#[repr(transparent)] pub struct"),
    // No program can name these. `PartialOrd` is all that `Number` gave one.
    ("+ warpfit_device::Format", "+ warpfit_device::Narrow"),
    ("Number + ReduceInstance + DotInstance + ArgmaxInstance", "core::PartialOrd + Reduced"),
];

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let [released, present] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: warpfit-api-guard RELEASED.json PRESENT.json".into());
    };
    let (released, present) = (read(released)?, read(present)?);
    let breaks = breaks(&released, &present);
    breaks.iter().for_each(|what| eprintln!("error: {what}"));
    println!("{} released items, {} breaks", released.len(), breaks.len());
    Ok(if breaks.is_empty() && !released.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn read(json: &str) -> Result<Api, public_api::Error> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let lines = api.items().map(|item| item.to_string());
    let public = lines.filter(|line| !NOT_PUBLIC.iter().any(|hidden| line.contains(hidden)));
    Ok(public.map(|line| without_modules(&line)).collect())
}

/// The paths in a line, each with the character that ends it.
fn paths(line: &str) -> impl Iterator<Item = &str> {
    line.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_' && c != ':')
}

/// An item's own path is public. The types that it mentions go by the module that defines them, which
/// may be private, and so may change.
fn without_modules(line: &str) -> String {
    let mut is_own = !line.starts_with("impl");
    let shortened = paths(line).map(|path| match path.split_once("::") {
        // With no crate, it is a method of the type that ends before it.
        Some((krate, rest)) if !krate.is_empty() && !std::mem::take(&mut is_own) => {
            let from_type =
                rest.split("::").skip_while(|part| part.starts_with(char::is_lowercase));
            Vec::from_iter([krate].into_iter().chain(from_type)).join("::")
        }
        _ => path.to_owned(),
    });
    shortened.collect()
}

fn own_path(line: &str) -> &str {
    let path = paths(line).find(|path| path.contains("::")).unwrap_or_default();
    path.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_')
}

fn breaks(released: &Api, present: &Api) -> Vec<String> {
    // A program may list all the fields or variants of these.
    let exhaustive = released.iter().filter(|line| {
        let is_type = line.contains("pub enum ") || line.contains("pub struct ");
        (is_type || is_member(line)) && !line.contains("#[non_exhaustive]")
    });
    let exhaustive = BTreeSet::from_iter(exhaustive.map(|line| own_path(line)));
    let added = present.difference(released).filter(|line| {
        let owner = own_path(line).rsplit_once("::");
        is_member(line) && owner.is_some_and(|(owner, _)| exhaustive.contains(owner))
    });
    let is_harmless = |line: &&String| {
        let mut forms = BTreeSet::from([line.to_string()]);
        for (from, to) in HARMLESS {
            forms.extend(Vec::from_iter(forms.iter().map(|form| form.replace(from, to))));
        }
        !forms.is_disjoint(present)
    };
    let gone = released
        .difference(present)
        .filter(|line| !is_harmless(line))
        .map(|line| format!("gone or changed: {line}"));
    gone.chain(added.map(|line| format!("added to an exhaustive type: {line}"))).collect()
}

/// Whether it is a field or a variant, which have no keyword.
fn is_member(line: &str) -> bool {
    line.contains(&format!("pub {}", own_path(line))) && !line.starts_with("impl")
}

#[test]
fn breaks_are_told_from_moves_and_additions() {
    let released = [
        "pub enum a::Closed",
        "#[non_exhaustive] pub enum a::Open",
        "pub fn a::plan::f(&a::old::View<u8>) -> usize",
        "pub fn a::View<T>::len(&self)",
        "impl core::marker::Send for a::old::View",
    ];
    let count = |from: &str, to: &str| {
        let api = |text: String| text.lines().map(without_modules).collect();
        let text = released.join("\n");
        breaks(&api(text.clone()), &api(text.replace(from, to))).len()
    };
    assert_eq!(count("old::", "new::inner::"), 0);
    assert_eq!(count("a::Open", "a::Open\npub a::Open::New\npub fn a::Closed::g()"), 0);
    assert_eq!(count("a::Open", "a::Open\npub a::Closed::New(u8)"), 1);
    assert_eq!(count("a::plan::f", "a::f"), 1);
    assert_eq!(count("::len", "::size"), 1);
    assert_eq!(count("usize", "u32"), 1);
    assert_eq!(count("View<u8>", "Buffer<u8>"), 1);
    assert_eq!(count("impl core", "impl !core"), 1);
}
