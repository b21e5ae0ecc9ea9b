//! Warpfit's buffers in cuBLAS, and cudarc's memory and stream in a kernel, with no copies.
//!
//! It needs a GPU and the cuBLAS library. What is `unsafe` here is the call of cuBLAS.

use cudarc::cublas::{self, CudaBlas, Gemv, GemvConfig};
use cudarc::driver::CudaContext;
use std::process::ExitCode;
use warpfit::prelude::*;
use warpfit_examples::{Result, exit_code};

const N: usize = 512;

#[gpu_kernel]
fn count(#[index] i: usize, x: &mut f32) {
    *x = i as f32;
}

#[gpu_kernel]
fn negate(x: &mut f32) {
    *x = -*x;
}

/// A kernel, cuBLAS and another kernel follow each other, with no synchronising. Then a graph repeats all three.
fn buffers_into_cublas(gpu: &Device) -> Result {
    // SAFETY: it only tries to load the library. cudarc panics later on if there is none.
    if !unsafe { cublas::sys::is_culib_present() } {
        return Err("libcublas.so cannot be loaded\n  help: install cuBLAS, or put its folder on LD_LIBRARY_PATH".into());
    }
    let blas = CudaBlas::new(gpu.cuda_stream()?)?;
    let (mut matrix, ones, mut sums) = (gpu.allocate(N * N)?, gpu.filled(N, 1.0)?, gpu.zeros(N)?);
    count(gpu, &mut matrix)?;

    // cuBLAS goes by columns, so the transpose sums each run of `N` elements.
    let (trans, n) = (cublas::sys::cublasOperation_t::CUBLAS_OP_T, N as i32);
    let config = GemvConfig { trans, m: n, n, alpha: 1.0, lda: n, incx: 1, beta: 0.0, incy: 1 };
    let multiply = |matrix: &Buffer<f32>, sums: &mut Buffer<f32>| -> Result {
        let (matrix, ones, mut sums) =
            (gpu.export(matrix)?, gpu.export(&ones)?, gpu.export_mut(sums)?);
        // SAFETY: the matrix is `N` by `N`, and both vectors have `N` elements.
        Ok(unsafe { blas.gemv(config, &matrix, &ones, &mut sums) }?)
    };
    multiply(&matrix, &mut sums)?;
    negate(gpu, &mut sums)?;
    let direct = sums.to_vec()?;

    let mut multiplied = Ok(());
    let graph = gpu.record(|on| {
        count(on, &mut matrix)?;
        // SAFETY: the handle outlives the graph, and no other thread has the stream.
        multiplied = unsafe { on.capture(gpu, || multiply(&matrix, &mut sums)) }?;
        negate(on, &mut sums)
    })?;
    multiplied?;
    gpu.fill(&mut sums, 0.0)?;
    graph.launch(gpu)?;
    assert_eq!(sums.to_vec()?, direct);

    for (run, sum) in sums.to_vec()?.into_iter().enumerate() {
        let expected = -((run * N..(run + 1) * N).sum::<usize>() as f32);
        assert!((sum / expected - 1.0).abs() < 1e-4, "sum {run} is {sum}, not {expected}");
    }
    println!("cuBLAS multiplied Warpfit's buffers");
    Ok(())
}

/// A program that is built on cudarc keeps its own stream and memory.
fn slice_into_kernel(gpu: &Device) -> Result {
    let own_stream = CudaContext::new(0)?.new_stream()?;
    let mut slice = own_stream.clone_htod(&[1.0f32, -2.0, 3.0])?;

    let stream = gpu.adopt_stream(own_stream.clone())?;
    stream.importing(|import| negate(&stream, &mut import.view_mut(&mut slice)?))?;
    stream.sync()?;

    assert_eq!(own_stream.clone_dtoh(&slice)?, [-1.0, 2.0, -3.0]);
    println!("a kernel changed cudarc's slice, on cudarc's stream");
    Ok(())
}

fn run() -> Result {
    let gpu = Device::cuda(0).map_err(|error| format!("this example needs a GPU: {error}"))?;
    println!("device: {gpu}");
    slice_into_kernel(&gpu)?;
    buffers_into_cublas(&gpu)
}

fn main() -> ExitCode {
    exit_code(run())
}

#[test]
#[ignore = "needs a GPU"]
fn runs() {
    run().unwrap();
}
