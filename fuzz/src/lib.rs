//! What the fuzzer's generated programs call: it runs each kernel on the host and on a GPU.

mod harness;

pub use harness::{BLOCK, Case, DIFFERS, Edges, Trial, Value, run};
