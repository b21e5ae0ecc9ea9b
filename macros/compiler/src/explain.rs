//! Words what went wrong in terms of the user's own files and functions.

use crate::backend::{Call, Fault, Problem};
use crate::dependencies::Built;
use crate::interface::Failure;
use crate::rustc::{Diagnostic, Span};
use crate::slice::{CUT_SYMBOL, Slice, template_message};
use crate::text::Place;
use crate::toolchain::USE_TESTED;

/// An error that rustc found in a slice.
pub(crate) struct SliceError {
    code: String,
    pub message: String,
    pub span: Span,
    /// The name that it points at.
    pub text: String,
    /// The whole path that the name is part of.
    path: String,
    /// The names that went with the item, if a whole one was removed because of it.
    pub removed: Option<Vec<String>>,
    /// The statics that refer to each other in a ring, if that is the error.
    ring: Vec<String>,
}

impl SliceError {
    pub(crate) fn new(diagnostic: &Diagnostic, span: &Span, slice: &str) -> Self {
        let pointed_at = slice.get(span.bytes.clone()).unwrap_or_default().replace("r#", "");
        let text = pointed_at
            .split(|c: char| c != '_' && !c.is_alphanumeric())
            .find(|word| !word.is_empty())
            .unwrap_or_default();
        let import = diagnostic
            .message
            .strip_prefix("unresolved import `")
            .map(|path| path.trim_end_matches('`'));
        Self {
            code: diagnostic.code.clone(),
            message: diagnostic.message.clone(),
            span: span.clone(),
            text: text.into(),
            path: import.or_else(|| path_around(slice, span.bytes.start)).unwrap_or(text).into(),
            removed: None,
            ring: statics_in_ring(diagnostic),
        }
    }

    /// Whether this error is why the slice lacks that item, or has only a stand-in for it.
    fn accounts_for(&self, name: &str) -> bool {
        self.removed.iter().flatten().any(|removed| removed == name)
            || self.message == template_message(name)
    }

    pub(crate) fn is_unresolved(&self) -> bool {
        matches!(&*self.code, "E0432" | "E0433" | "E0599")
            || self.message.starts_with("cannot find")
    }
}

/// rustc marks each one's declaration, such as `static FIRST: Node`.
fn statics_in_ring(diagnostic: &Diagnostic) -> Vec<String> {
    let is_ring = diagnostic.message.starts_with("static initializer forms a cycle");
    let name =
        |declared: &String| Some(declared.split(':').next()?.split_whitespace().last()?.into());
    let mut names = Vec::from_iter(diagnostic.marked.iter().filter(|_| is_ring).filter_map(name));
    names.sort();
    names
}

fn path_around(slice: &str, byte: usize) -> Option<&str> {
    let is_in_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':');
    let start = slice.get(..byte)?.trim_end_matches(is_in_path).len();
    let path = slice[start..].split(|c| !is_in_path(c)).next()?.trim_matches(':');
    path.contains("::").then_some(path)
}

pub(crate) struct Wording<'a> {
    pub kernel: &'a str,
    pub slice: &'a Slice,
    /// The errors that were cut out, by number.
    pub errors: &'a [SliceError],
    pub built: &'a Built,
    /// That the toolchain is newer than the tested ones, if it is.
    pub untested: Option<String>,
}

impl Wording<'_> {
    pub(crate) fn error_in_kernel(&self, error: &SliceError) -> Failure {
        let (what, notes, help) = self.describe(error);
        let failure = self.failure(&what, self.place_of(&error.span), notes, &help);
        Failure { lacks_item: true, ..failure }
    }

    pub(crate) fn unplaced(&self, error: &Diagnostic) -> Failure {
        let (what, help) = match error.failed_assertion() {
            Some(rule) => (rule, "change the sizes or types that break that rule"),
            None => (&*error.message, "move what the kernel needs into items of its own"),
        };
        self.failure(what, None, Vec::new(), help)
    }

    pub(crate) fn problem(&self, Problem { fault, chain }: Problem) -> Failure {
        let mut notes = self.calls(&chain);
        let lacks_item =
            matches!(&fault, Fault::Undefined(symbol) if symbol.starts_with(CUT_SYMBOL));
        let (what, help) = match fault {
            Fault::Undefined(symbol) => match symbol.strip_prefix(CUT_SYMBOL).and_then(|number| self.errors.get(number.parse::<usize>().ok()?)) {
                Some(error) => {
                    let (what, causes, help) = self.describe(error);
                    let function = chain.last().map_or_else(String::new, |call| readable(&call.caller));
                    notes.truncate(chain.len().saturating_sub(1));
                    notes.extend(self.place_of(&error.span).map(|place| format!("`{function}` does so at {place}")));
                    notes.extend(causes);
                    (what, help)
                }
                None if symbol.contains("__rust_") => {
                    ("it allocates memory".into(), "use an array, or pass in a buffer for the kernel to fill".into())
                }
                None => (
                    format!("it needs `{}`, which is not defined there", readable(&symbol)),
                    "a kernel cannot call C or other foreign code; write that part in Rust".into(),
                ),
            },
            Fault::Recursive(symbol) if format!("{:#}", rustc_demangle::demangle(&symbol)).starts_with("core::slice::sort") => (
                "the standard library's sorting is recursive, and could overflow a GPU thread's small stack".into(),
                "sort a few elements by insertion, or a whole buffer with `warpfit_kernels::sort`".into(),
            ),
            Fault::Recursive(symbol) => (
                format!("`{}` is recursive, and could overflow a GPU thread's small stack", readable(&symbol)),
                "write it as a loop, with an array for the stack if it needs one".into(),
            ),
            Fault::MayRecur(symbol) => (
                format!("`{}` may call itself through `dyn` or a function pointer, and could overflow a GPU thread's small stack", readable(&symbol)),
                "such a call counts as reaching every function with parameters of the same sizes; use an enum and `match`, or generics".into(),
            ),
            Fault::MutableStatic(symbol) => (
                format!("`{}` is a static that can change, and the GPU would have a copy of its own", readable(&symbol)),
                "pass a buffer as `&[AtomicU32]` or `Scatter<T>`".into(),
            ),
            Fault::SharedBytes(bytes) => (
                format!("it has {bytes} bytes of static shared memory, and the limit is 49152"),
                "use less, or declare it as `#[shared(len = ..)] name: Shared<[T]>`, which may be larger".into(),
            ),
            Fault::Llvm(said) => {
                notes.extend(self.untested.clone());
                let otherwise = if self.untested.is_some() { USE_TESTED } else { "this is a bug in Warpfit" };
                (
                    format!("LLVM cannot turn it into PTX: {said}"),
                    format!("check its inline assembly and unstable features; otherwise {otherwise}"),
                )
            }
        };
        let place = chain.iter().find_map(|call| self.place(&call.file, call.line, call.column));
        Failure { lacks_item, ..self.failure(&what, place, notes, &help) }
    }

    /// The calls that are made in the user's own code.
    fn calls(&self, chain: &[Call]) -> Vec<String> {
        let describe = |call: &Call| {
            let place = self.place(&call.file, call.line, call.column)?;
            Some(format!(
                "`{}` uses `{}` at {place}",
                readable(&call.caller),
                readable(&call.callee)
            ))
        };
        chain
            .iter()
            .filter(|call| !call.callee.starts_with(CUT_SYMBOL))
            .filter_map(describe)
            .collect()
    }

    /// What is wrong at the root, how that led to `error`, and the way out.
    fn describe<'e>(&'e self, mut error: &'e SliceError) -> (String, Vec<String>, String) {
        let mut notes = Vec::new();
        while let Some(cause) = self
            .errors
            .iter()
            .take_while(|cause| !std::ptr::eq(*cause, error))
            .find(|cause| cause.accounts_for(&error.text))
        {
            notes.extend(
                self.place_of(&cause.span)
                    .map(|place| format!("`{}` comes from {place}", error.text)),
            );
            error = cause;
        }
        let (name, message) = (&error.text, &error.message);
        let (what, help) = if let Some(reason) = self.built.failures.get(name) {
            (
                format!("the crate `{name}` does not build for it: {reason}"),
                format!(
                    "choose its features in `[package.metadata.warpfit.dependencies.{name}]`, or put its host code under `#[cfg(not(target_arch = \"nvptx64\"))]`"
                ),
            )
        } else if !error.ring.is_empty() {
            (
                format!(
                    "PTX cannot hold statics that refer to each other in a ring, as these do: `{}`",
                    error.ring.join("`, `")
                ),
                "keep them in one array, and refer to each by its index".into(),
            )
        } else if let Some((what, help)) =
            message.split_once("; ").filter(|_| error.code.is_empty())
        {
            (what.to_owned(), help.to_owned())
        } else if error.is_unresolved()
            && (message.contains("`std") || message.contains("`warpfit"))
        {
            (
                format!("it uses `{}`, which only the host has", error.path),
                "do that on the host, and pass the result to the kernel".into(),
            )
        } else if error.is_unresolved()
            && let Some(krate) = self
                .built
                .without_defaults
                .iter()
                .find(|krate| error.path.starts_with(*krate) || message.contains(*krate))
        {
            (
                format!("it uses `{}`, which Warpfit could not find for the GPU", error.path),
                format!(
                    "`{krate}` builds there only without its default features; if one of them provides this, name it in `[package.metadata.warpfit.dependencies.{krate}]`, with `default-features = false`"
                ),
            )
        } else if error.is_unresolved() {
            (
                format!("it uses `{name}`, which Warpfit could not find for the GPU"),
                "only the host has it; keep it out of the kernel, and pass the result in".into(),
            )
        } else {
            (message.clone(), "the same code compiles for the host, so look for a `cfg` or a crate's feature that differs for the GPU".into())
        };
        (what, notes, help)
    }

    fn failure(&self, what: &str, place: Option<Place>, notes: Vec<String>, help: &str) -> Failure {
        let notes: String = notes.iter().map(|note| format!("note: {note}\n")).collect();
        let message =
            format!("kernel `{}` cannot run on a GPU: {what}\n{notes}help: {help}", self.kernel);
        Failure { place, ..Failure::new(message) }
    }

    fn place_of(&self, span: &Span) -> Option<Place> {
        self.place(&span.file, span.line, span.column)
    }

    fn place(&self, file: &str, line: usize, column: usize) -> Option<Place> {
        self.slice.origin(file, line, column)
    }
}

/// A symbol as the user would write it, without modules and type arguments.
pub(crate) fn readable(symbol: &str) -> String {
    let full = format!("{:#}", rustc_demangle::demangle(symbol));
    let (owner, rest) = full
        .strip_prefix('<')
        .and_then(|inside| inside.rsplit_once(">::"))
        .filter(|(_, rest)| !rest.starts_with('<'))
        .unwrap_or(("", &full));
    let last = |path: &str| {
        let path = path.split(['<', ' ']).next().unwrap_or(path);
        path.rsplit("::")
            .find(|name| !name.is_empty() && !name.starts_with('{'))
            .unwrap_or(path)
            .to_owned()
    };
    if owner.is_empty() { last(rest) } else { format!("{}::{}", last(owner), last(rest)) }
}
