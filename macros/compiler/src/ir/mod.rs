//! Reads the host's unoptimised LLVM IR, to tell whether two builds made the same code.
//!
//! Both come from one rustc with the same flags, so the same Rust gives the same instructions.
//! Only names, metadata and places differ.

mod body;
mod compare;
mod program;

pub(crate) use compare::{Difference, Verdict, compare};
pub(crate) use program::{Program, Symbol};
