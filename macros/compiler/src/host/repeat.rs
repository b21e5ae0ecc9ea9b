//! rustc, run again with the host's settings.

use super::{Host, PREVIEW, ROLE, SURVEY, stops_early};
use std::path::Path;
use std::process::{Command, Stdio};

impl Host {
    /// What code means to this compilation, with no word of its `cfg`s, its crates or its output.
    pub(crate) fn settings(&self) -> Vec<String> {
        let same = ["--sysroot", "--target", "-L", "-Z"];
        let options = self.options.iter().filter(|(name, _)| same.contains(&&**name));
        let options = options.filter(|(_, value)| !stops_early(value));
        let own = [
            format!("--crate-name={}", self.crate_name()),
            format!("--edition={}", self.edition()),
            format!("-Cdebug-assertions={}", self.debug_assertions()),
            format!("-Coverflow-checks={}", self.overflow_checks()),
        ];
        let options = options.flat_map(|(name, value)| [name.clone(), value.clone()]);
        options.chain(own).chain(self.meaningful_options()).collect()
    }

    /// rustc with those settings. It compiles no kernels.
    pub(crate) fn command(&self) -> Command {
        let mut rustc = crate::rustc::bare_command(&self.rustc);
        rustc.args(self.settings()).args(["--cap-lints=allow", "--error-format=json"]);
        rustc.envs(self.variables.iter().cloned()).env(ROLE, "check").stdin(Stdio::null());
        rustc
    }

    /// The same, for the whole crate as it stands.
    fn whole_crate(&self) -> Option<Command> {
        let mut rustc = self.command();
        for name in ["--cfg", "--remap-path-prefix"] {
            rustc.args(self.values(name).flat_map(|value| [name, value]));
        }
        for (name, library) in &self.externs {
            rustc.arg(format!("--extern={name}={}", library.display()));
        }
        let in_sysroot = self.values("--extern").filter(|value| !value.contains('='));
        rustc.args(in_sysroot.flat_map(|name| ["--extern", name]));
        rustc.args(self.is_test().then_some("--test")).arg(self.root.as_ref()?);
        Some(rustc)
    }

    /// The same, with each kernel expanded for a survey.
    pub(crate) fn survey(&self) -> Option<Command> {
        let mut rustc = self.whole_crate()?;
        let metadata = self.values("-C").filter(|setting| setting.starts_with("metadata="));
        rustc.args(metadata.map(|setting| format!("-C{setting}"))).env(ROLE, SURVEY);
        Some(rustc)
    }

    /// The same, to expand the macros and stop. Each kernel leaves its request in `folder`.
    pub(crate) fn preview(&self, folder: &Path) -> Option<Command> {
        let mut rustc = self.whole_crate()?;
        rustc.args(["--emit=dep-info", "--out-dir"]).arg(folder);
        rustc.env(ROLE, format!("{PREVIEW}{}", folder.to_str()?));
        Some(rustc)
    }

    /// Whether rustc is going to reject the crate anyway. It checks the crate once more to see.
    pub(crate) fn has_errors(&self, scratch: &Path) -> bool {
        let Some(mut rustc) = self.whole_crate() else { return false };
        rustc.args(self.values("--crate-type").map(|kind| format!("--crate-type={kind}")));
        let output = rustc.args(["--emit=metadata", "--out-dir"]).arg(scratch).output();
        output.is_ok_and(|output| {
            crate::rustc::errors(&output.stderr).iter().any(|error| !error.spans.is_empty())
        })
    }
}
