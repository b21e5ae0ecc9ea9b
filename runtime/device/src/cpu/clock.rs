//! The host's clock, in place of both of a GPU's.

use std::sync::LazyLock;
use std::time::Instant;

pub(crate) use nanoseconds as cycles;

pub(crate) fn nanoseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
