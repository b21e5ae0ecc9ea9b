//! In a program of its own, since on a GPU a panic is reported to the first thread that looks.

use candle_core::{Device, Result, Tensor};
use warpfit::{Slice2, gpu_kernel};
use warpfit_candle::{apply, stream};

#[gpu_kernel]
fn pick(table: Slice2<f32>, #[index] y: usize, x: &u32, out: &mut f32) {
    *out = table[y][*x as usize];
}

#[test]
fn a_kernel_takes_whole_tensors_of_several_types_and_its_panic_is_an_error() -> Result<()> {
    let device = Device::cuda_if_available(0)?;
    let table = Tensor::new(&[[1.0f32, 2.0], [3.0, 4.0]], &device)?;
    let picked = |places: &[u32]| {
        apply([&table, &Tensor::new(places, &device)?], 2, |on, [table, places], mut out| {
            pick(on, &table.view()?.shaped((2, 2))?, &places.view()?, &mut out)
                .and_then(|()| on.sync())
        })
    };
    assert_eq!(picked(&[1, 0])?.to_vec1::<f32>()?, [2.0, 3.0]);
    assert!(picked(&[1, 2]).unwrap_err().to_string().contains("index out of bounds"));
    assert_eq!(stream(&device)?.device().is_gpu(), device.is_cuda());
    Ok(())
}
