//! How a module lies in a built program: a line of data about it, then its text between two marks.

use super::Target;
use serde_json::json;

/// Starts a module's first line, which goes on with the format's version, a space and the kernel's name.
pub const IMAGE_START: &str = "// warpfit-image ";
/// A module's last line.
pub const IMAGE_END: &str = "// warpfit-image end\n";
/// The version of what lies between those lines.
pub const IMAGE_FORMAT: u32 = 1;

const SUMMARY_START: &str = "// warpfit-summary ";
/// More than two entries' names and the rest could take.
const LONGEST_SUMMARY: usize = 1 << 16;

/// What `warpfit inspect` needs to know of a module.
#[derive(Debug, PartialEq, Eq)]
pub struct Summary {
    /// The GPUs that run it.
    pub target: Target,
    /// The targets of all its kernel's modules.
    pub targets: Vec<Target>,
    /// The scalar entry, then the wide one if there is one.
    pub entries: Vec<String>,
    /// The threads in a block, if the kernel declares them.
    pub threads: Option<usize>,
    /// Whether a launch sizes some of its shared memory.
    pub has_dynamic_shared: bool,
}

impl Summary {
    pub(super) fn line(&self) -> String {
        let Self { target, targets, entries, threads, has_dynamic_shared } = self;
        let targets = Vec::from_iter(targets.iter().map(Target::to_string));
        let fields = json!([target.to_string(), targets, entries, threads, has_dynamic_shared]);
        format!("{SUMMARY_START}{fields}\n")
    }

    /// The summary with which `bytes` end. Programs from before there were summaries have none.
    pub fn at_end_of(bytes: &[u8]) -> Option<Self> {
        let near = bytes[bytes.len().saturating_sub(LONGEST_SUMMARY)..].strip_suffix(b"\n")?;
        let line = String::from_utf8_lossy(near.rsplit(|&byte| byte == b'\n').next()?);
        let (target, targets, entries, threads, has_dynamic_shared) =
            serde_json::from_str::<(&str, Vec<&str>, _, _, _)>(line.rsplit_once(SUMMARY_START)?.1)
                .ok()?;
        let target = Target::named(target)?;
        let targets = targets.into_iter().map(Target::named).collect::<Option<_>>()?;
        Some(Self { target, targets, entries, threads, has_dynamic_shared })
    }
}
