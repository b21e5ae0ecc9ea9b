use warpfit::prelude::*;

#[gpu_kernel]
fn widen(x: &impl Into<f32>, y: &mut f32) {
    *y = 0.0;
}

fn main() {}
