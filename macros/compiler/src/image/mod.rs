//! A finished module of PTX, and what the macro, the runtime and the command need to know of it.
//!
//! Only this folder reads the text for them. They get data.

mod early;
mod entries;
mod recent;
mod spills;
mod summary;
mod target;

pub use entries::DeclaredEntry;
pub use recent::Recent;
pub(crate) use recent::with_version;
pub use spills::PTXAS_VARIABLE;
pub use summary::{IMAGE_END, IMAGE_FORMAT, IMAGE_START, Summary};
pub use target::Target;

use crate::names::TARGETS_MARK;

/// One instance of a kernel, compiled for one target.
pub struct Image {
    /// The module's text.
    pub ptx: String,
    /// The GPUs that run it.
    pub target: Target,
    /// The version of the PTX language that it is written in, such as 60.
    pub ptx_version: u32,
    /// The scalar entry, then the wide one if there is one.
    pub entries: Vec<DeclaredEntry>,
    /// Whether it calls `gpu_println!`.
    pub prints: bool,
    /// Those that it uses.
    pub features: Vec<Feature>,
    /// What it does that not every target can.
    pub recent: Vec<&'static Recent>,
    /// The form that a graph may start before the kernel ahead of it has ended.
    pub early_ptx: Option<String>,
    /// The module with the strided entry, for the same target.
    pub strided: Option<Box<Image>>,
}

/// Something that not every target has, or that a kernel may deny.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// `match.any`.
    WarpMatch,
    /// Any instruction on an `f64`.
    F64,
    /// A variable in local memory.
    LocalMemory,
}

/// The text that shows each feature, in LLVM's instructions and in inline ones.
const SIGNS: [(Feature, &str); 3] =
    [(Feature::WarpMatch, "match.any"), (Feature::F64, ".f64"), (Feature::LocalMemory, "\t.local")];

impl Image {
    /// Reads a module that the back end has emitted.
    pub fn of(ptx: String) -> Self {
        let target = after(&ptx, ".target ").and_then(|rest| rest.split(',').next());
        let used = SIGNS.into_iter().filter(|(_, sign)| ptx.contains(sign));
        Self {
            target: target.and_then(|name| Target::named(name.trim())).unwrap_or_default(),
            ptx_version: version_of(&ptx),
            entries: entries::all(&ptx),
            prints: ptx.contains("__warpfit_prints"),
            features: used.map(|(feature, _)| feature).collect(),
            recent: recent::used_by(&ptx),
            early_ptx: None,
            strided: None,
            ptx,
        }
    }

    pub(crate) fn with_early_form(self) -> Self {
        // A texture must not change once a kernel that samples it has started.
        if self.ptx.contains("tex.2d.") {
            return self;
        }
        let early_ptx = early::waiting_first(&self.ptx, self.target.capability, self.ptx_version);
        Self { early_ptx: Some(early_ptx), ..self }
    }

    /// What `warpfit inspect` shows of it.
    pub fn summary(&self) -> Summary {
        let siblings = after(&self.ptx, TARGETS_MARK).unwrap_or_default().split(' ');
        let mut targets = Vec::from_iter(siblings.filter_map(Target::named));
        targets.extend(targets.is_empty().then_some(self.target));
        Summary {
            target: self.target,
            targets,
            entries: self.entries.iter().map(|entry| entry.name.clone()).collect(),
            threads: self.entries.first().and_then(|entry| entry.threads),
            has_dynamic_shared: after(&self.ptx, ".extern .shared ").is_some(),
        }
    }

    /// The text to put in a program for `kernel`, and where in that the part for the driver starts.
    ///
    /// The summary comes first, and marks lie around the module, so that tools find both there.
    pub fn embedded(&self, kernel: &str) -> (String, usize) {
        let summary = self.summary().line();
        let marked = format!("{IMAGE_START}{IMAGE_FORMAT} {kernel}\n{}{IMAGE_END}", self.ptx);
        (format!("{summary}{marked}"), summary.len())
    }
}

fn version_of(ptx: &str) -> u32 {
    after(ptx, ".version ").and_then(|text| text.trim().replace('.', "").parse().ok()).unwrap_or(0)
}

/// The rest of the first line that has this `start`.
fn after<'a>(ptx: &'a str, start: &str) -> Option<&'a str> {
    let at = if ptx.starts_with(start) { 0 } else { ptx.find(&format!("\n{start}"))? + 1 };
    ptx[at + start.len()..].lines().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = ".version 7.1\n.target sm_80\n.extern .shared .b8 d[];\n.visible .entry k(\n)\n\
                       .reqntid 32, 2\n{\n\tcp.async.wait_all;\n}\n// warpfit-targets sm_70 sm_80\n";

    #[test]
    fn a_module_is_described() {
        let image = Image::of(PTX.into());
        let target = Target::from(80);
        assert_eq!((image.target, image.ptx_version, image.prints), (target, 71, false));
        assert_eq!(
            Vec::from_iter(image.recent.iter().map(|it| it.deed)),
            ["copies asynchronously"]
        );
        let (targets, entries) = (vec![Target::from(70), target], vec!["k".into()]);
        let threads = Some(64);
        let expected = Summary { target, targets, entries, threads, has_dynamic_shared: true };
        assert_eq!(image.summary(), expected);
    }

    #[test]
    fn its_summary_is_found_only_right_before_it() {
        let image = Image::of(PTX.into());
        let (embedded, start) = image.embedded("k");
        let marked = embedded[start..].strip_prefix(IMAGE_START).unwrap();
        assert!(marked.starts_with(&format!("{IMAGE_FORMAT} k\n.version")));
        let before = format!("other bytes{}", &embedded[..start]);
        assert_eq!(Summary::at_end_of(before.as_bytes()), Some(image.summary()));
        assert_eq!(Summary::at_end_of(embedded.as_bytes()), None);
    }
}
