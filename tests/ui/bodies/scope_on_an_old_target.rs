use warpfit::atomic::{Ordering, Scope};
use warpfit::prelude::*;

#[gpu_kernel(targets(sm_61), domain = 1)]
fn count(counts: Scatter<u32>) {
    counts[0].atomic_in(Scope::System).fetch_add(1, Ordering::Relaxed);
}

fn main() {}
