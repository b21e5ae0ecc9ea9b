use warpfit::prelude::*;

#[gpu_kernel(instances(N = [1, 2]))]
fn add<const N: u32>(x: &mut u32) {
    *x += N;
}

pub fn run(gpu: &Device, x: &mut Buffer<u32>) -> warpfit::Result<()> {
    launch!(add::<1>(gpu, x), tune(N = [1, 2]))
}

fn main() {}
