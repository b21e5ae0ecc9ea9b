//! Runs rustc for the GPU's target, and reads what it says.

use crate::interface::Failure;
use crate::json::{self, OrEmpty};
use crate::unstable;
use serde_json::Value;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub(crate) const TARGET: &str = "nvptx64-nvidia-cuda";

/// The flags for every crate that is built for the GPU.
///
/// No pass may move a barrier before the back end has marked it convergent. So LLVM runs none
/// here, and MIR's jump threading, which copies calls into branches, is off.
pub(crate) fn device_flags(sysroot: &Path) -> Vec<OsString> {
    let flags = [
        "-Ctarget-cpu=sm_70",
        "-Copt-level=3",
        "-Cno-prepopulate-passes",
        "-Ccodegen-units=1",
        "-Cpanic=abort",
        "-Csymbol-mangling-version=v0",
        unstable::NO_JUMP_THREADING,
        unstable::NO_UB_CHECKS,
        "--sysroot",
    ];
    flags.iter().map(OsString::from).chain([sysroot.into()]).collect()
}

/// A command that builds a library for the GPU, to metadata and unoptimised bitcode.
pub(crate) fn command(
    rustc: &Path,
    sysroot: &Path,
    name: &str,
    edition: &str,
    root: &Path,
    out: &Path,
) -> Command {
    let mut command = for_device(rustc, sysroot, name, edition);
    command.arg(root).arg("--out-dir").arg(out);
    command
}

/// The same, with no word yet of its files.
pub(crate) fn for_device(rustc: &Path, sysroot: &Path, name: &str, edition: &str) -> Command {
    let mut command = bare_command(rustc);
    command.args([
        "--target",
        TARGET,
        "--crate-type=rlib",
        "--emit=metadata,llvm-bc",
        "--cap-lints=allow",
        "--error-format=json",
    ]);
    command.args(device_flags(sysroot)).args(["--crate-name", name, "--edition", edition]);
    command.env("RUSTC_BOOTSTRAP", "1").stdin(Stdio::null());
    command
}

/// `rustc`, without what is meant only for the compilation that the macro runs in.
pub(crate) fn bare_command(rustc: &Path) -> Command {
    let mut command = Command::new(rustc);
    for variable in [
        "CARGO_MAKEFLAGS",
        "MAKEFLAGS",
        "MFLAGS",
        "UNSTABLE_RUSTDOC_TEST_PATH",
        "UNSTABLE_RUSTDOC_TEST_LINE",
    ] {
        command.env_remove(variable);
    }
    // A macro may print, and this process's output is cargo's to read.
    command.stdout(Stdio::null());
    command
}

/// Runs rustc, and gives its errors.
pub(crate) fn run(command: &mut Command) -> Result<Vec<Diagnostic>, Failure> {
    Running::start(command)?.finish()
}

/// A rustc that works while this process does something else. Dropping it stops it.
pub(crate) struct Running(Child);

impl Running {
    pub(crate) fn start(command: &mut Command) -> Result<Self, Failure> {
        let child = command.stderr(Stdio::piped()).spawn();
        child.map(Self).map_err(|error| Failure::io("run", command.get_program().as_ref(), error))
    }

    pub(crate) fn finish(self) -> Result<Vec<Diagnostic>, Failure> {
        self.said().map(|(errors, _)| errors)
    }

    /// Its errors, and all that it has written to standard error.
    pub(crate) fn said(mut self) -> Result<(Vec<Diagnostic>, Vec<u8>), Failure> {
        let mut printed = Vec::new();
        let read = self.0.stderr.take().map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut printed));
        let status = read.and_then(|_| self.0.wait());
        let status = status.map_err(|error| Failure::io("run", "rustc".as_ref(), error))?;
        let errors = if status.success() { Vec::new() } else { errors(&printed) };
        if status.success() || (status.code() == Some(1) && !errors.is_empty()) {
            return Ok((errors, printed));
        }
        let said = String::from_utf8_lossy(&printed);
        let start: Vec<_> = said.lines().filter(|line| !line.is_empty()).take(6).collect();
        let start = start.join("\n");
        Err(Failure::new(format!("rustc stopped while compiling for the GPU ({status})\n{start}")))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[derive(Clone)]
pub(crate) struct Diagnostic {
    pub code: String,
    pub message: String,
    /// Where the error is, then each macro call that led there.
    pub spans: Vec<Span>,
    /// The source's text at each place that it marks.
    pub marked: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Span {
    pub file: String,
    pub bytes: std::ops::Range<usize>,
    pub line: usize,
    pub column: usize,
}

/// The errors among rustc's JSON messages.
pub(crate) fn errors(printed: &[u8]) -> Vec<Diagnostic> {
    let messages = json::lines(printed);
    messages.iter().filter_map(Diagnostic::of).collect()
}

impl Diagnostic {
    pub(crate) fn of(message: &Value) -> Option<Self> {
        let is_summary = message["message"].text().starts_with("aborting due to");
        (message["level"].text() == "error" && !is_summary).then(|| Self::read(message))
    }

    /// The text of an assertion that has failed in a constant, if that is the error.
    pub(crate) fn failed_assertion(&self) -> Option<&str> {
        self.message.strip_prefix("evaluation panicked: ").filter(|_| self.code == "E0080")
    }

    fn read(message: &Value) -> Self {
        let primary = message["spans"].items().find(|span| span["is_primary"] == true);
        let chain = std::iter::successors(primary, |span| span["expansion"].get("span"));
        let spans = chain.map(|span| Span {
            file: span["file_name"].text().to_owned(),
            bytes: span["byte_start"].number()..span["byte_end"].number(),
            line: span["line_start"].number(),
            column: span["column_start"].number(),
        });
        let (code, text) = (message["code"]["code"].text(), message["message"].text());
        let marked = message["spans"].items().filter_map(|span| {
            let line = span["text"].items().next()?;
            let [start, end] = ["highlight_start", "highlight_end"].map(|key| line[key].number());
            Some(
                line["text"]
                    .text()
                    .chars()
                    .take(end.saturating_sub(1))
                    .skip(start.saturating_sub(1))
                    .collect(),
            )
        });
        Self {
            code: code.into(),
            message: text.into(),
            spans: spans.collect(),
            marked: marked.collect(),
        }
    }
}

/// The files and environment variables in a dependency file that rustc wrote.
pub(crate) fn inputs(dependency_file: &Path) -> (Vec<PathBuf>, Vec<String>) {
    let text = std::fs::read_to_string(dependency_file).unwrap_or_default();
    let files = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.strip_suffix(':'));
    let variables =
        text.lines().filter_map(|line| line.strip_prefix("# env-dep:")?.split('=').next());
    (
        files.map(|file| file.replace("\\ ", " ").into()).collect(),
        variables.map(str::to_owned).collect(),
    )
}
