//! The compilation that the macro is running in, as its command line describes it.

mod library;
mod repeat;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// Set for every other look at the host's code, in which kernels are not compiled.
const ROLE: &str = "__WARPFIT_ROLE";
const SURVEY: &str = "survey";
/// Starts the role of a preview, and is followed by its folder.
const PREVIEW: &str = "preview:";

/// The `-C` options that bear on what code means.
const MEANINGFUL: [&str; 4] = ["panic", "symbol-mangling-version", "target-cpu", "target-feature"];

/// The options of rustc that take a value, which may be the next argument.
const WITH_VALUE: [&str; 28] = [
    "--allow",
    "--cap-lints",
    "--cfg",
    "--check-cfg",
    "--codegen",
    "--color",
    "--crate-name",
    "--crate-type",
    "--deny",
    "--diagnostic-width",
    "--edition",
    "--emit",
    "--error-format",
    "--explain",
    "--extern",
    "--forbid",
    "--force-warn",
    "--json",
    "--out-dir",
    "--print",
    "--remap-path-prefix",
    "--remap-path-scope",
    "--sysroot",
    "--target",
    "--warn",
    "-L",
    "-l",
    "-o",
];

#[derive(Clone, Default)]
pub(crate) struct Host {
    /// The compiler beside the running one, which may be clippy's.
    pub rustc: PathBuf,
    /// The crate's first file, unless its source came on standard input.
    pub root: Option<PathBuf>,
    /// For such a doctest, its file and what rustdoc adds to line numbers.
    pub doctest: Option<(PathBuf, isize)>,
    /// Each dependency's name in the code, and its compiled library.
    pub externs: BTreeMap<String, PathBuf>,
    /// What the code calls the `warpfit` crate.
    pub runtime: String,
    /// Where its environment is not this process's.
    pub variables: Vec<(String, String)>,
    options: Vec<(String, String)>,
    built_in_cfg: OnceLock<BTreeSet<String>>,
}

/// The command line, with argument files read in.
fn arguments() -> Vec<String> {
    let expand = |argument: String| match argument.strip_prefix('@').map(std::fs::read_to_string) {
        Some(Ok(lines)) => lines.lines().map(str::to_owned).collect(),
        _ => vec![argument],
    };
    std::env::args_os()
        .skip(1)
        .flat_map(|argument| expand(argument.to_string_lossy().into_owned()))
        .collect()
}

/// Whether this compilation is a survey, for which a kernel expands to its code and its roots.
pub fn is_survey() -> bool {
    std::env::var_os(ROLE).is_some_and(|role| role == SURVEY)
}

/// If this compilation is a preview, the folder that its kernels' requests go to.
pub(crate) fn preview_folder() -> Option<PathBuf> {
    std::env::var(ROLE).ok()?.strip_prefix(PREVIEW).map(PathBuf::from)
}

/// Whether a `-Z` option has rustc make no code, as under `cargo expand`.
fn stops_early(option: &str) -> bool {
    option.starts_with("unpretty") || option.starts_with("no-codegen")
}

impl Host {
    /// The compilation in progress, if it is one whose kernels may run.
    pub(crate) fn current() -> Option<Self> {
        let program = std::env::current_exe().ok()?;
        if !Self::is_compiler()
            || program.ends_with("rustdoc")
            || std::env::var_os(ROLE).is_some()
            || crate::os::unsupported_platform().is_some()
        {
            return None;
        }
        let mut host = Self::parse(arguments());
        let beside = program.with_file_name("rustc");
        host.rustc = if beside.is_file() {
            beside
        } else {
            std::env::var_os("RUSTC").unwrap_or("rustc".into()).into()
        };
        let offset =
            std::env::var("UNSTABLE_RUSTDOC_TEST_LINE").ok().and_then(|line| line.parse().ok());
        host.doctest =
            std::env::var_os("UNSTABLE_RUSTDOC_TEST_PATH").map(PathBuf::from).zip(offset);
        // A dependency that is being built for the GPU gives its helpers, and not its kernels.
        (host.value("--target") != Some(crate::rustc::TARGET) && !host.is_only_read())
            .then_some(host)
    }

    /// Whether cargo wants only the crate's interface: to check another crate, or to write docs.
    fn is_only_read(&self) -> bool {
        let is_set = |name| std::env::var_os(name).is_some();
        let is_dependency = is_set("CARGO_CRATE_NAME") && !is_set("CARGO_PRIMARY_PACKAGE");
        let is_for_docs = || {
            crate::os::parents_command().is_some_and(|it| matches!(&*it, "doc" | "d" | "rustdoc"))
        };
        !self.makes_code() && (is_dependency || is_for_docs())
    }

    /// What the crate that rustc is compiling calls `warpfit`. Other programs have no such command line.
    pub(crate) fn runtime_name() -> Option<String> {
        Self::is_compiler().then(|| Self::parse(arguments()).runtime)
    }

    fn is_compiler() -> bool {
        std::env::args_os().any(|argument| {
            argument.to_string_lossy().starts_with(['@'])
                || argument.to_string_lossy().starts_with("--extern")
        })
    }

    pub(crate) fn parse(arguments: Vec<String>) -> Self {
        let (mut host, mut arguments) = (Self::default(), arguments.into_iter());
        while let Some(argument) = arguments.next() {
            let (name, value) = match argument.split_once('=') {
                Some((name, value)) if argument.starts_with("--") => (name, value.to_owned()),
                _ if WITH_VALUE.contains(&&*argument)
                    || matches!(&*argument, "-A" | "-C" | "-D" | "-F" | "-W" | "-Z") =>
                {
                    (&*argument, arguments.next().unwrap_or_default())
                }
                _ if argument.starts_with("--") || argument == "-" => (&*argument, String::new()),
                _ if argument.starts_with('-') && argument.is_char_boundary(2) => {
                    (&argument[..2], argument[2..].to_owned())
                }
                _ => {
                    // Clippy is given the compiler's path ahead of the crate's.
                    host.root = Some(PathBuf::from(&argument))
                        .filter(|path| !path.ends_with("rustc"))
                        .or(host.root);
                    continue;
                }
            };
            host.options.push((if name == "--codegen" { "-C" } else { name }.to_owned(), value));
        }
        host.with_externs()
    }

    fn with_externs(self) -> Self {
        let mut host = self;
        let externs = host.values("--extern").filter_map(|value| value.split_once('='));
        host.externs = externs
            .map(|(name, path)| (name.rsplit(':').next().unwrap_or(name).to_owned(), path.into()))
            .collect();
        let is_runtime = |path: &Path| {
            path.file_name().is_some_and(|file| {
                ["libwarpfit-", "libwarpfit.", "libwarpfit_device."]
                    .iter()
                    .any(|start| file.to_string_lossy().starts_with(start))
            })
        };
        host.runtime = host
            .externs
            .iter()
            .find(|(_, path)| is_runtime(path))
            .map_or("warpfit", |(name, _)| name)
            .to_owned();
        host
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |option| option.0 == name).map(|option| &*option.1)
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// The last setting of a `-C` option. One with no value is `yes`.
    pub(crate) fn codegen(&self, name: &str) -> Option<&str> {
        let settings =
            self.values("-C").map(|setting| setting.split_once('=').unwrap_or((setting, "yes")));
        settings.filter(|(key, _)| key.replace('_', "-") == name).last().map(|(_, value)| value)
    }

    fn switch(&self, name: &str) -> Option<bool> {
        self.codegen(name).map(|value| matches!(value, "y" | "yes" | "on" | "true"))
    }

    pub(crate) fn edition(&self) -> &str {
        self.value("--edition").unwrap_or("2015")
    }

    pub(crate) fn crate_name(&self) -> String {
        let stem = || Some(self.root.as_ref()?.file_stem()?.to_str()?.replace('-', "_"));
        self.value("--crate-name").map(str::to_owned).or_else(stem).unwrap_or("rust_out".into())
    }

    pub(crate) fn is_test(&self) -> bool {
        self.value("--test").is_some()
    }

    pub(crate) fn is_executable(&self) -> bool {
        self.is_test() || self.values("--crate-type").all(|kind| kind == "bin")
    }

    /// Not so under `cargo check`, whose libraries have no code to compare.
    pub(crate) fn makes_code(&self) -> bool {
        let mut kinds = self.values("--emit").flat_map(|kinds| kinds.split(',')).peekable();
        let is_emitted = kinds.peek().is_none()
            || kinds.any(|kind| !(kind.starts_with("dep-info") || kind.starts_with("metadata")));
        is_emitted && !self.values("-Z").any(stops_early)
    }

    pub(crate) fn opt_level(&self) -> &str {
        self.codegen("opt-level").unwrap_or(if self.value("-O").is_some() { "3" } else { "0" })
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        self.value("-g").is_some()
            || self.codegen("debuginfo").is_some_and(|level| !matches!(level, "0" | "none"))
    }

    pub(crate) fn debug_assertions(&self) -> bool {
        self.switch("debug-assertions").unwrap_or(self.opt_level() == "0")
    }

    /// What a dependency calls itself, whatever the code calls it.
    pub(crate) fn library_name(&self, name: &str) -> Option<String> {
        let file = self.externs.get(name)?.file_stem()?.to_string_lossy();
        Some(file.strip_prefix("lib")?.split('-').next()?.to_owned())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let own = self.variables.iter().rfind(|(own, _)| own == name);
        own.map(|(_, value)| value.clone()).or_else(|| std::env::var(name).ok())
    }

    pub(crate) fn overflow_checks(&self) -> bool {
        self.switch("overflow-checks").unwrap_or(self.debug_assertions())
    }

    /// The `--cfg` options, with that for `--test`.
    pub(crate) fn cfg_options(&self) -> impl Iterator<Item = &str> {
        self.values("--cfg").chain(self.value("--test").map(|_| "test"))
    }

    pub(crate) fn has_cfg(&self, name: &str, value: Option<&str>) -> bool {
        let wanted = value.map_or_else(|| name.to_owned(), |value| format!("{name}={value:?}"));
        match name {
            _ if self.cfg_options().any(|option| option == wanted) => true,
            "debug_assertions" => self.debug_assertions(),
            "unix" | "windows" | "panic" => self.built_in_cfg().contains(&wanted),
            _ => name.starts_with("target_") && self.built_in_cfg().contains(&wanted),
        }
    }

    /// The platform's `cfg`s that a kernel sees too, as `--cfg` takes them.
    pub(crate) fn platform_cfg(&self) -> Vec<&str> {
        let names = ["unix", "windows", "panic", "target_env", "target_family", "target_vendor"];
        let all = self.built_in_cfg().iter().map(String::as_str);
        all.filter(|cfg| names.contains(&cfg.split('=').next().unwrap_or(cfg))).collect()
    }

    fn built_in_cfg(&self) -> &BTreeSet<String> {
        self.built_in_cfg.get_or_init(|| {
            let mut rustc = Command::new(&self.rustc);
            rustc
                .args(["--print", "cfg"])
                .args(self.value("--target").map(|target| format!("--target={target}")));
            rustc.args(self.meaningful_options());
            let printed = rustc.output().map(|output| output.stdout).unwrap_or_default();
            String::from_utf8_lossy(&printed).lines().map(str::to_owned).collect()
        })
    }

    /// A path as `file!()` would give it.
    pub(crate) fn shown_path(&self, path: &Path) -> String {
        let remaps = self.values("--remap-path-prefix").filter_map(|remap| remap.rsplit_once('='));
        let remapped = remaps
            .filter_map(|(from, to)| Some(Path::new(to).join(path.strip_prefix(from).ok()?)))
            .last();
        remapped.as_deref().unwrap_or(path).to_string_lossy().into_owned()
    }

    fn meaningful_options(&self) -> impl Iterator<Item = String> {
        MEANINGFUL.iter().filter_map(|name| Some(format!("-C{name}={}", self.codegen(name)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(line: &str) -> Host {
        Host::parse(line.split(' ').map(str::to_owned).collect())
    }

    #[test]
    fn a_command_line_from_cargo_is_understood() {
        let host = host(
            r#"/t/rustc --crate-name a --edition=2021 src/a.rs -C opt-level=3 -Coverflow-checks --cfg feature="x" --test -L d=/d --extern priv:wf=/d/libwarpfit-1.rlib"#,
        );
        assert_eq!(host.root.as_deref(), Some("src/a.rs".as_ref()));
        assert_eq!((host.edition(), &*host.runtime), ("2021", "wf"));
        assert!(!host.debug_assertions() && host.overflow_checks());
        assert!(
            host.has_cfg("feature", Some("x"))
                && host.has_cfg("test", None)
                && !host.has_cfg("feature", Some("y"))
        );
    }

    #[test]
    fn source_on_standard_input_has_no_root() {
        assert_eq!(host("--edition 2024 -o /t/out -").root, None);
    }

    #[test]
    fn paths_are_shown_remapped() {
        assert_eq!(
            host("--remap-path-prefix /home/a=/src").shown_path("/home/a/b.rs".as_ref()),
            "/src/b.rs"
        );
    }
}
