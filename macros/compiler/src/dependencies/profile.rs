//! The checks that cargo's profile turns on for each dependency.

use super::package::Package;
use crate::host::Host;
use crate::manifest;
use toml::{Table, Value};

const CHECKS: [&str; 2] = ["debug-assertions", "overflow-checks"];

/// The GPU's profile, with the host's settings of those checks for every package.
pub(super) fn profile(package: &Package, host: &Host) -> Table {
    let files = [".cargo/config.toml", "Cargo.toml"].map(|file| package.workspace.join(file));
    let declared = files.map(|file| manifest::read(&file));
    let library = host.externs.get(&host.runtime);
    let folder = library.and_then(|library| library.ancestors().nth(2)?.file_name()?.to_str());
    let name = match (folder.unwrap_or_default(), host.is_test()) {
        ("debug", true) => "test",
        ("debug", false) => "dev",
        (name, _) => name,
    };
    let own = [host.debug_assertions(), host.overflow_checks()];
    from_tables(&declared, name, own, package.name(), &package.members)
}

/// `own` is what the package `name` has got from the profile.
fn from_tables(
    files: &[Table],
    profile: &str,
    own: [bool; 2],
    name: &str,
    members: &[String],
) -> Table {
    let tables = |profile: &str| {
        Vec::from_iter(files.iter().filter_map(|file| file.get("profile")?.get(profile)))
    };
    let parent = |&profile: &&str| match profile {
        "test" => Some("dev"),
        _ => tables(profile).into_iter().find_map(|table| table.get("inherits")?.as_str()),
    };
    // Cargo refuses a circle, so the limit only guards against a file that it did not read.
    let names = Vec::from_iter(std::iter::successors(Some(profile), parent).take(16));
    let chain = Vec::from_iter(names.iter().flat_map(|name| tables(name)));
    let overrides = || chain.iter().filter_map(|table| table.get("package")?.as_table()).flatten();

    let (mut found, mut packages) = (Table::new(), Table::new());
    for (check, own) in CHECKS.into_iter().zip(own) {
        let is_overridden =
            overrides().any(|(spec, table)| spec == name && table.get(check).is_some());
        let declared = chain.iter().find_map(|table| table.get(check)?.as_bool());
        let common = if is_overridden { declared.unwrap_or(names.contains(&"dev")) } else { own };
        found.insert(check.into(), common.into());
        let settings =
            overrides().filter_map(|(spec, table)| Some((spec, table.get(check)?.as_bool()?)));
        let settings = Vec::from_iter(settings);
        // `*` leaves out the workspace's members, which are no members of the GPU's workspace.
        let exempt = members.iter().filter(|_| settings.iter().any(|(spec, _)| *spec == "*"));
        for (spec, on) in settings.iter().copied().chain(exempt.map(|member| (member, common))) {
            if let Value::Table(table) = packages.entry(spec).or_insert(Table::new().into()) {
                table.entry(check).or_insert(on.into());
            }
        }
    }
    found.insert("package".into(), packages.into());
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_package_keeps_its_own_checks() {
        let manifest = "[profile.quick]\ninherits = 'dev'\npackage.a.overflow-checks = true\n\
            [profile.dev.package]\na.overflow-checks = false\n'*'.debug-assertions = false\n\
            app.overflow-checks = false";
        let files = [manifest.parse().unwrap()];
        let found = from_tables(&files, "quick", [true, false], "app", &["b".into()]);
        let expected = "debug-assertions = true\noverflow-checks = true\n[package]\n\
            a.overflow-checks = true\napp.overflow-checks = false\n\
            '*'.debug-assertions = false\nb.debug-assertions = true";
        assert_eq!(found, expected.parse().unwrap());
    }
}
