//! Cuts a kernel, and the items that it reaches, out of the crate around it.
//!
//! It works on tokens and names, not types, so it takes too much where it is unsure, and may miss
//! what a macro makes. [`Pruner`] removes the excess once rustc has pointed at it, and a [`Choice`]
//! adds what was missed.

mod candidates;
mod cfg;
mod doctest;
mod emit;
mod enclosing;
mod globs;
mod index;
mod lexer;
mod locate;
mod mentions;
mod needs;
mod positions;
mod prune;
mod reach;
mod resolve;
mod skeleton;
mod slicer;
mod source;
mod syntax;

pub(crate) use candidates::Range;
pub(crate) use emit::template_message;
pub use enclosing::Enclosing;
pub(crate) use needs::Extra;
pub(crate) use positions::positioned;
pub(crate) use prune::{CUT_SYMBOL, Cut, Pruner, with_loose_bounds};
pub(crate) use slicer::{Choice, Located, Slicer};

use crate::cache::digest;
use crate::host::Host;
use crate::text::{MappedText, Place};
use std::collections::BTreeSet;
use std::sync::Arc;

/// What rustc is given for one kernel.
#[derive(Clone)]
pub(crate) struct Slice {
    /// What is needed of each library, then the crate that holds the kernel.
    pub units: Vec<Unit>,
    /// The other crates that the GPU's build names, and those that the host's does.
    pub crates: BTreeSet<String>,
    pub host_crates: BTreeSet<String>,
    /// Crates that it may use through a glob or a trait.
    pub imported_crates: BTreeSet<String>,
    /// The `cfg`s that set the two builds apart, and do not name the GPU.
    pub unasked: Vec<Place>,
    /// Whether some of the user's code is for one build alone.
    pub has_sides: bool,
    /// Whether a macro in it may ask about a `cfg`, or declare a module, unseen.
    pub has_macros: bool,
    /// Whether its code is compiled at the positions that the user's has.
    pub has_positions: bool,
}

/// A crate of a slice.
#[derive(Clone)]
pub(crate) struct Unit {
    /// The compilation of the crate that it is cut from.
    pub host: Arc<Host>,
    /// The name that its file is compiled under.
    pub file: String,
    pub text: MappedText,
}

impl Slice {
    pub(crate) fn texts(&self) -> Vec<String> {
        self.units.iter().map(|unit| unit.text.text.clone()).collect()
    }

    /// Stands for all that rustc is given of it.
    pub(crate) fn digest(&self) -> String {
        let positions =
            self.units.iter().filter(|_| self.has_positions).map(|unit| unit.text.runs());
        digest(&(self.texts(), Vec::from_iter(positions), &self.host_crates))
    }

    /// Where a place in one of its files came from.
    pub(crate) fn origin(&self, file: &str, line: usize, column: usize) -> Option<Place> {
        self.units.iter().find(|unit| file.ends_with(&unit.file))?.text.origin(line, column)
    }
}
