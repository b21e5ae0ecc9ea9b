use warpfit::prelude::*;

#[gpu_kernel(block = 32, cluster = 2, domain = 64)]
fn meet(block: ThreadBlock) {
    block.sync();
}

fn main() {}
