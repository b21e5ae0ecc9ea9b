use warpfit::pipeline::*;
use warpfit::prelude::*;
use warpfit::{F16, mma::Sums};

#[gpu_kernel(targets(sm_90a), block = 256, domain = 256)]
fn square(#[roles] roles: Roles, #[shared] stages: Pipeline<[Tile<F16, 64, 64>; 2]>) {
    roles.split(|_| (), |group| {
        let stage = stages.wait(group);
        let product = group.product(&*stage, &*stage);
        drop(stage);
        let _: [Sums; 4] = product.wait();
    });
}

fn main() {}
