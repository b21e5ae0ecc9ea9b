use warpfit::prelude::*;

fn main() {
    let table = vec![1u32, 2];
    let _look_up = gpu_fn!(|i: usize| table[i]);
}
