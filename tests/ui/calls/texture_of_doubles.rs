use warpfit::prelude::*;
use warpfit::texture::{Edge, Filter};

fn main() -> warpfit::Result<()> {
    let gpu = Device::cpu()?;
    let texels = gpu.zeros::<f64>(4)?;
    gpu.texture(&texels.shaped((2, 2))?, Filter::Linear, Edge::Clamp)?;
    Ok(())
}
