use warpfit::prelude::*;

#[gpu_kernel]
fn look_up(#[constant] table: &[f32], x: &mut f32) {
    *x = table[*x as usize];
}

fn main() {}
