//! The compilation of a library that the host's crate is built against.

use super::Host;
use serde_json::{Value, json};
use std::path::Path;

impl Host {
    /// How cargo built the library of the package whose program, test or example this is.
    pub(crate) fn of_library(&self, name: &str, root: &Path, edition: &str) -> Self {
        let mut library = self.clone();
        library.options.retain(|(option, value)| match &**option {
            "--test" | "--crate-type" => false,
            "--cfg" => value != "test",
            "-C" => !value.starts_with("metadata="),
            _ => true,
        });
        let own = [("--crate-name", name), ("--crate-type", "lib"), ("--edition", edition)];
        library.options.extend(own.map(|(option, value)| (option.into(), value.into())));
        library.variables.push(("CARGO_CRATE_NAME".into(), name.into()));
        library.externs.remove(name);
        Self { root: Some(root.into()), ..library }
    }

    /// The same compilation, with symbols of the same kind as this one.
    pub(crate) fn with_symbols_like(&self, symbol: &str) -> Self {
        let (mut host, kind) =
            (self.clone(), if symbol.starts_with("_ZN") { "legacy" } else { "v0" });
        host.options.push(("-C".into(), format!("symbol-mangling-version={kind}")));
        host.options.push(("-Z".into(), "unstable-options".into()));
        host
    }

    /// All that another compilation needs to repeat this one. The crate reads the variables `read`.
    pub(crate) fn to_json(&self, read: &[String]) -> Value {
        let unneeded = ["--check-cfg", "--emit", "--error-format", "--json", "--out-dir"];
        let options = self.options.iter().filter(|(name, _)| !unneeded.contains(&&**name));
        let is_cargos = |name: &str| {
            ["CARGO_CRATE_NAME", "CARGO_MANIFEST_", "CARGO_PKG_", "OUT_DIR"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, _)| is_cargos(name) || read.contains(name));
        json!([
            self.root.as_ref().and_then(|root| root.to_str()),
            Vec::from_iter(options),
            Vec::from_iter(variables)
        ])
    }

    /// The compilation that [`to_json`](Self::to_json) describes, by this one's rustc.
    pub(crate) fn of_json(&self, value: &Value) -> Option<Self> {
        let (root, options, variables) = serde_json::from_value(value.clone()).ok()?;
        Some(
            Self { rustc: self.rustc.clone(), root, variables, options, ..Self::default() }
                .with_externs(),
        )
    }
}
