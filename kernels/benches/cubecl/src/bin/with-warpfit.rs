use beside_cubecl::{Outcome, Saxpy};
use warpfit::prelude::*;

#[gpu_kernel]
fn saxpy(a: f32, x: &f32, y: &mut f32) {
    *y += a * x;
}

struct Vectors {
    gpu: Device,
    x: Buffer<f32>,
    y: Buffer<f32>,
}

impl Saxpy for Vectors {
    fn upload(x: &[f32], y: &[f32]) -> Outcome<Self> {
        let gpu = Device::cuda(0)?;
        Ok(Self { x: gpu.upload(x)?, y: gpu.upload(y)?, gpu })
    }

    fn launch(&mut self, a: f32) -> Outcome {
        Ok(saxpy(&self.gpu, a, &self.x, &mut self.y)?)
    }

    fn sync(&self) -> Outcome {
        Ok(self.gpu.sync()?)
    }

    fn download(self) -> Outcome<Vec<f32>> {
        Ok(self.y.to_vec()?)
    }
}

fn main() -> Outcome {
    beside_cubecl::main::<Vectors>()
}
