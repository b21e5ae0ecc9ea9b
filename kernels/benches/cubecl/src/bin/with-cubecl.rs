use beside_cubecl::{Outcome, Saxpy};
use cubecl::cuda::{CudaDevice, CudaRuntime};
use cubecl::prelude::*;
use cubecl::server::Handle;

/// As in Warpfit's launch: 16 bytes a thread, and 256 threads a block.
const LANES: usize = 4;
const THREADS: u32 = 256;

#[cube(launch)]
fn saxpy<N: Size>(a: f32, x: &Array<Vector<f32, N>>, y: &mut Array<Vector<f32, N>>) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] += Vector::new(a) * x[ABSOLUTE_POS];
    }
}

struct Vectors {
    client: ComputeClient<CudaRuntime>,
    x: Handle,
    y: Handle,
    len: usize,
}

impl Saxpy for Vectors {
    fn upload(x: &[f32], y: &[f32]) -> Outcome<Self> {
        let (client, len) = (CudaRuntime::client(&CudaDevice::default()), x.len().min(y.len()));
        let [x, y] = [x, y].map(|values| client.create_from_slice(f32::as_bytes(values)));
        Ok(Self { client, x, y, len })
    }

    fn launch(&mut self, a: f32) -> Outcome {
        let blocks = CubeCount::Static(((self.len / LANES) as u32).div_ceil(THREADS), 1, 1);
        // SAFETY: both vectors have that length.
        let [x, y] = [&self.x, &self.y]
            .map(|handle| unsafe { ArrayArg::from_raw_parts(handle.clone(), self.len) });
        saxpy::launch(&self.client, blocks, CubeDim::new_1d(THREADS), LANES, a, x, y);
        Ok(())
    }

    fn sync(&self) -> Outcome {
        Ok(cubecl::future::block_on(self.client.sync())?)
    }

    fn download(self) -> Outcome<Vec<f32>> {
        Ok(f32::from_bytes(&self.client.read_one(self.y)?).to_vec())
    }
}

fn main() -> Outcome {
    beside_cubecl::main::<Vectors>()
}
