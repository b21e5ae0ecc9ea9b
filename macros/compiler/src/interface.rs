//! What the compiler is given, and what it gives back.

use crate::image::{Image, Target};
use crate::text::{MappedText, Place};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::Arc;

/// A kernel to compile.
#[derive(Clone)]
pub struct Request {
    /// The function's name.
    pub name: String,
    /// From [`kernel_id`](crate::kernel_id).
    pub id: String,
    /// The function, then a block for each instance. Block `n` defines `FACTS_SYMBOL`,
    /// `ALIASING_SYMBOL` and `ROOT_SYMBOL`, followed by `n`, and has its entries or `ENTRIES_MARK` in it.
    pub text: MappedText,
    /// What takes the place of each mark: `ENTRY_SYMBOL` and perhaps `WIDE_SYMBOL`, followed by
    /// `n`. They name nothing of the user's that `text` does not, so the slicer need not read them.
    pub entries: Vec<String>,
    /// Where its attribute was written.
    pub attribute: Written,
    /// Where some of its tokens were written. They differ if a macro put them together.
    pub tokens: Vec<Written>,
    /// Paths to keep in the slice, whether or not it seems to need them.
    pub uses: Vec<Vec<String>>,
    /// What bears on the code alone.
    pub options: Options,
    /// For an instance of an open kernel. Its `text` then stands at the crate's root, and calls that.
    pub assembly: Option<Arc<Assembly>>,
}

/// The code from all over a program that one instance of an open kernel is put together from.
pub struct Assembly {
    pub(crate) pieces: Vec<Piece>,
    /// The symbol of the instance's root in the crate's census.
    pub(crate) root: String,
}

/// Code that goes into some scope of a slice.
pub(crate) struct Piece {
    /// The crate that it goes into, unless that is the one being built.
    pub library: Option<String>,
    pub spot: Spot,
    pub text: MappedText,
    /// Goes at that crate's root, where all can name it.
    pub at_root: String,
}

pub(crate) enum Spot {
    /// Where a macro was called, and some of the tokens that it was given.
    Written(Written, Vec<Written>),
    /// Beside the item at this path, which starts within the crate.
    Definition(Vec<String>),
}

/// Where a token was written.
#[derive(Clone, Hash)]
pub struct Written {
    /// The file, if it is on this machine.
    pub file: Option<PathBuf>,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

impl Written {
    pub(crate) fn to_json(&self) -> Value {
        json!([self.file.as_ref().and_then(|it| it.to_str()), self.line, self.column])
    }

    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        let (file, line, column) = serde_json::from_value(value.clone()).ok()?;
        Some(Self { file, line, column })
    }
}

/// How to turn a kernel's IR into PTX.
#[derive(Clone, Hash)]
pub struct Options {
    /// What each instance's entry is called in its PTX.
    pub entry_names: Vec<String>,
    /// How freely floats may be computed.
    pub floats: Floats,
    /// What to emit PTX for, oldest first. With none, that is sm_70, and each later generation that
    /// has an instruction for something which the kernel would otherwise emulate.
    pub targets: Vec<Target>,
    /// The oldest version of PTX to declare, such as 84, or zero.
    pub ptx_version: u32,
}

/// The first of an instance's facts, in this order. A number that the kernel does not declare is zero.
#[derive(Clone, Copy)]
pub struct Outline {
    /// Threads along each axis of a block.
    pub block: [u64; 3],
    /// Blocks in a cluster.
    pub cluster: u64,
    /// The most registers that a thread may have.
    pub max_registers: u64,
    /// The blocks that a multiprocessor must have registers for.
    pub min_blocks: u64,
    /// Items to a thread of the wide entry, and of the strided one.
    pub lanes: u64,
    /// Whether its threads split into a producer and consumers.
    pub has_roles: bool,
    /// How many of its views have a tensor map.
    pub maps: u64,
}

impl Outline {
    /// How many facts it takes.
    pub const WORDS: usize = 9;

    /// From the start of an instance's facts.
    pub fn of(facts: &[u64]) -> Option<Self> {
        let [x, y, z, cluster, max_registers, min_blocks, lanes, roles, maps] =
            *facts.first_chunk::<{ Self::WORDS }>()?;
        Some(Self {
            block: [x, y, z],
            cluster,
            max_registers,
            min_blocks,
            lanes,
            has_roles: roles != 0,
            maps,
        })
    }
}

/// How freely floats may be computed.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub enum Floats {
    /// Each operation is rounded as written.
    Exact,
    /// A multiplication and an addition may be fused.
    Fused,
    /// Approximations, any order, and subnormal `f32`s taken as zero.
    Fast,
}

/// A compiled kernel.
pub struct Compiled {
    /// In the order of the kernel's text.
    pub instances: Vec<CompiledInstance>,
    /// For each file name that a panic may report, where runs of its lines came from.
    pub lines: Vec<LineRun>,
    /// Files that the result depends on, and that cargo may not know of.
    pub files: Vec<PathBuf>,
    /// Environment variables that it depends on.
    pub variables: Vec<String>,
    /// Why the GPU's code may differ from the host's, where the user has not asked for that.
    pub warnings: Vec<Warning>,
}

/// Something that the user should know of a kernel that did compile.
#[derive(Clone, PartialEq)]
pub struct Warning {
    /// What differs, and the way out.
    pub message: String,
    /// The place that it is about.
    pub place: Option<Place>,
}

/// One instance of a kernel.
pub struct CompiledInstance {
    /// One for each target, oldest first.
    pub images: Vec<Image>,
    /// The `u64`s in its `FACTS_SYMBOL`, which start with its [`Outline`].
    pub facts: Vec<u64>,
    /// Whether an item's work has a loop or a call in it.
    pub is_heavy: bool,
}

/// An instance as the back end gives it and the cache keeps it.
#[derive(Clone)]
pub(crate) struct Emitted {
    /// A module for each target.
    pub ptx: Vec<String>,
    /// Another for each, with the strided entry, if there is one.
    pub strided_ptx: Vec<String>,
    pub facts: Vec<u64>,
    pub is_heavy: bool,
}

/// Consecutive lines of a slice that came from consecutive lines of a file.
pub struct LineRun {
    /// The name that the slice was compiled under.
    pub slice: String,
    /// The first line there.
    pub slice_line: usize,
    /// The user's file.
    pub file: Arc<str>,
    /// The first line there.
    pub line: usize,
}

/// Why a kernel was not compiled.
#[derive(Debug)]
pub struct Failure {
    /// What went wrong, and the way out.
    pub message: String,
    /// The place in the kernel's own text that led to it.
    pub place: Option<Place>,
    /// Whether to show it. Otherwise the build fails anyway, or makes no program.
    pub is_news: bool,
    /// Whether a name was not found, so that a larger slice may do.
    pub(crate) lacks_item: bool,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, is_news: true, lacks_item: false }
    }

    pub(crate) fn io(action: &str, path: &std::path::Path, error: std::io::Error) -> Self {
        Self::new(format!("Warpfit cannot {action} {}: {error}", path.display()))
    }
}
