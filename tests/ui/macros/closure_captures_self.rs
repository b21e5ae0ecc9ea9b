use warpfit::prelude::*;

pub struct Gain(f32);

impl Gain {
    pub fn function(&self) -> impl Fn(f32) -> f32 {
        gpu_fn!(|x: f32| x * self.0)
    }
}

fn main() {}
