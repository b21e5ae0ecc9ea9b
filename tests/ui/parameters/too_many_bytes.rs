use warpfit::prelude::*;

#[gpu_kernel]
fn look_up(table: [f32; 8200], x: &mut f32) {
    *x = table[*x as usize];
}

fn main() {}
