use warpfit::prelude::*;

#[gpu_kernel(targets(sm_90), block = 256, domain = 256)]
fn fill(_block: ThreadBlock, #[shared] _tile: &warpfit::pipeline::Tile<u32, 32, 64>) {}

fn main() {}
