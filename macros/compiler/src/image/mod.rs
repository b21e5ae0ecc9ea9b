//! A finished module of PTX, and what the macro, the runtime and the command need to know of it.
//!
//! Only this folder reads the text for them. They get data.

mod early;
mod entries;
mod summary;

pub use entries::DeclaredEntry;
pub use summary::{IMAGE_END, IMAGE_FORMAT, IMAGE_START, Summary};

use crate::names::TARGETS_MARK;

/// One instance of a kernel, compiled for one target.
pub struct Image {
    /// The module's text.
    pub ptx: String,
    /// The oldest compute capability that runs it, such as 70.
    pub target: u32,
    /// The version of the PTX language that it is written in, such as 60.
    pub ptx_version: u32,
    /// The scalar entry, then the wide one if there is one.
    pub entries: Vec<DeclaredEntry>,
    /// Whether it calls `gpu_println!`.
    pub prints: bool,
    /// Those that it uses.
    pub features: Vec<Feature>,
    /// The form that a graph may start before the kernel ahead of it has ended.
    pub early_ptx: Option<String>,
}

/// Something that not every target has, or that a kernel may deny.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// `match.any`.
    WarpMatch,
    /// `mma` on tiles of 16 by 8 by 16.
    TileProduct,
    /// `ldmatrix`.
    TileLoad,
    /// `cp.async`.
    AsyncCopy,
    /// Any instruction on an `f64`.
    F64,
    /// A variable in local memory.
    LocalMemory,
}

/// The text that shows each feature, in LLVM's instructions and in inline ones.
const SIGNS: [(Feature, &str); 6] = [
    (Feature::WarpMatch, "match.any"),
    (Feature::TileProduct, "mma.sync.aligned.m16n8k16"),
    (Feature::TileLoad, "ldmatrix."),
    (Feature::AsyncCopy, "cp.async."),
    (Feature::F64, ".f64"),
    (Feature::LocalMemory, "\t.local"),
];

impl Image {
    /// Reads a module that the back end has emitted.
    pub fn of(ptx: String) -> Self {
        let number = |start| {
            let digits = after(&ptx, start).unwrap_or_default().split(',').next();
            digits.and_then(|digits| digits.trim().replace('.', "").parse().ok()).unwrap_or(0)
        };
        let used = SIGNS.into_iter().filter(|(_, sign)| ptx.contains(sign));
        Self {
            target: number(".target sm_"),
            ptx_version: number(".version "),
            entries: entries::all(&ptx),
            prints: ptx.contains("__warpfit_prints"),
            features: used.map(|(feature, _)| feature).collect(),
            early_ptx: None,
            ptx,
        }
    }

    pub(crate) fn with_early_form(self) -> Self {
        let early_ptx = early::waiting_first(&self.ptx, self.target, self.ptx_version);
        Self { early_ptx: Some(early_ptx), ..self }
    }

    /// What `warpfit inspect` shows of it.
    pub fn summary(&self) -> Summary {
        let siblings = after(&self.ptx, TARGETS_MARK).unwrap_or_default().split(" sm_");
        let mut targets = Vec::from_iter(siblings.filter_map(|target| target.parse().ok()));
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
        assert_eq!((image.target, image.ptx_version, image.prints), (80, 71, false));
        assert!(image.features == [Feature::AsyncCopy]);
        let (targets, entries, threads) = (vec![70, 80], vec!["k".into()], Some(64));
        let expected = Summary { target: 80, targets, entries, threads, has_dynamic_shared: true };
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
