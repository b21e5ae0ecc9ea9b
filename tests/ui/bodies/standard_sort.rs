use warpfit::prelude::*;

#[gpu_kernel]
fn sort_rows(#[row] row: &mut [u32]) {
    row.sort_unstable();
}

fn main() {}
