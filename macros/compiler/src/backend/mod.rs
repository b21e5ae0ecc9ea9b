//! From rustc's bitcode to PTX, with the toolchain's own LLVM.
//!
//! `pipeline` does the work, in the process that `process` starts and talks to by `message`.

mod layout;
mod library;
mod llvm;
mod local_atomics;
mod message;
mod passes;
mod patterns;
mod pipeline;
mod process;
mod products;
mod ptx;
mod roles;
mod rows;
mod statics;
mod validate;

pub use process::serve;
pub(crate) use process::{BackEnd, LLVM_VARIABLE, SERVER};

use crate::interface::{Emitted, Options};
use std::path::PathBuf;

/// Changes whenever the library's bitcode would.
pub(crate) const RECIPE: [&str; 6] = [
    include_str!("prelude.ll"),
    include_str!("library.rs"),
    include_str!("passes.rs"),
    include_str!("llvm/mod.rs"),
    include_str!("llvm/module.rs"),
    include_str!("llvm/value.rs"),
];

pub(crate) enum Job {
    /// Links the sysroot's crates into a library, in the folder `out`.
    Library { parts: Vec<PathBuf>, out: PathBuf },
    /// Compiles the kernel in the first of `bitcode`. The others, then that `library`, supply what it needs.
    Kernel { bitcode: Vec<PathBuf>, library: PathBuf, options: Options },
}

pub(crate) type Answer = Result<Vec<Emitted>, Problem>;

pub(crate) struct Problem {
    pub fault: Fault,
    /// From the entry to the fault's symbol.
    pub chain: Vec<Call>,
}

pub(crate) enum Fault {
    Undefined(String),
    Recursive(String),
    /// Only if a call through a pointer reaches every function that fits it.
    MayRecur(String),
    MutableStatic(String),
    SharedBytes(u64),
    /// What the back end said as it gave up.
    Llvm(String),
}

pub(crate) struct Call {
    pub caller: String,
    pub callee: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl From<String> for Problem {
    fn from(said: String) -> Self {
        Self { fault: Fault::Llvm(said), chain: Vec::new() }
    }
}
