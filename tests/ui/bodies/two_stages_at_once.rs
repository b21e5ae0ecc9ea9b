use warpfit::pipeline::*;
use warpfit::prelude::*;

#[gpu_kernel(targets(sm_90), block = 256, domain = 256)]
fn fill(#[roles] roles: Roles, #[shared] stages: Pipeline<[Tile<u32, 32, 64>; 2]>) {
    roles.split(|mut producer| drop((stages.acquire(&mut producer), stages.acquire(&mut producer))), |_| ());
}

fn main() {}
