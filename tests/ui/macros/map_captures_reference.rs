use warpfit::prelude::*;

fn main() -> warpfit::Result<()> {
    let gpu = Device::cpu()?;
    let (offset, mut x) = (&1.0f32, gpu.zeros::<f32>(8)?);
    gpu_map!(&gpu, |x: &mut f32| *x += offset)
}
