//! Kernels beside candle's own operations, on a GPU if the `cuda` feature is on.

use candle_core::{DType, Device, Result, Tensor, Var};
use half::bf16;
use warpfit::gpu_kernel;
use warpfit_candle::apply;

fn device() -> Result<Device> {
    Device::cuda_if_available(0)
}

#[gpu_kernel]
fn difference(a: &bf16, b: &bf16, out: &mut f32) {
    *out = (*a - *b).to_f32();
}

fn subtract(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    apply([a, b], a.shape(), |on, [a, b], mut out| difference(on, &a.view()?, &b.view()?, &mut out))
}

fn counting(shape: &[usize], device: &Device) -> Result<Tensor> {
    let len = shape.iter().product::<usize>() as f32;
    Tensor::arange(0.0, len, device)?.sin()?.reshape(shape)?.to_dtype(DType::BF16)
}

fn values(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.to_dtype(DType::F32)?.flatten_all()?.to_vec1()
}

#[test]
fn offsets_transposes_and_broadcasts_give_what_candle_gives_on_each_thread() -> Result<()> {
    let device = device()?;
    let check = || -> Result<()> {
        let (x, row) = (counting(&[3, 5, 64], &device)?, counting(&[5, 1], &device)?);
        for (a, b) in [
            (x.narrow(2, 32, 32)?, x.narrow(2, 1, 32)?),
            (x.transpose(0, 2)?, x.transpose(0, 2)?.contiguous()?.neg()?),
            (x.clone(), row.broadcast_as(x.shape())?),
            (x.get(2)?.get(4)?.get(63)?, row.get(1)?.get(0)?),
        ] {
            let found = subtract(&a, &b)?;
            assert_eq!((found.shape(), values(&found)?), (a.shape(), values(&(&a - &b)?)?));
        }
        Ok(())
    };
    std::thread::scope(|threads| threads.spawn(check).join().unwrap())?;
    check()
}

#[test]
fn wrong_inputs_are_refused_in_words() -> Result<()> {
    let x = counting(&[2, 3], &device()?)?;
    let deep = x.reshape(&[1, 1, 1, 1, 1, 2, 3][..])?;
    for (result, words) in [
        (subtract(&x, &x.t()?), "which is 3 x 2, and it has 2 x 3"),
        (subtract(&x, &x.to_dtype(DType::F32)?), "F32 cannot be viewed as BF16"),
        (subtract(&x, Var::from_tensor(&x)?.as_tensor()), "no gradient"),
        (subtract(&deep, &deep), "at most 6 axes"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}
