//! A Python module of kernels. `pip install .` builds it.

use pyo3::prelude::*;
use warpfit::gpu_kernel;
use warpfit_python::{Tensor, run};

#[gpu_kernel]
fn swiglu_kernel(gate: &f32, up: &f32, out: &mut f32) {
    *out = gate / (1.0 + (-gate).exp()) * up;
}

/// Sets `out` to `silu(gate) * up`.
#[pyfunction]
fn swiglu(gate: Tensor, up: Tensor, out: Tensor) -> PyResult<()> {
    run([gate, up, out], |on, [gate, up, out]| {
        swiglu_kernel(on, &gate.view()?, &up.view()?, &mut out.view_mut()?)
    })
}

#[gpu_kernel(instances(T = [f32, warpfit::Bf16]))]
fn take_kernel<T: Copy>(table: &[T], place: &i64, out: &mut T) {
    *out = table[*place as usize];
}

/// Sets `out` to `table[places]`, for a table of `float32` or `bfloat16`.
#[pyfunction]
fn take(table: Tensor, places: Tensor, out: Tensor) -> PyResult<()> {
    run([table, places, out], |on, [table, places, out]| {
        if table.holds::<f32>() {
            let table = table.view::<f32>()?;
            take_kernel(on, &table.shaped(table.len())?, &places.view()?, &mut out.view_mut()?)
        } else {
            let table = table.view::<warpfit::Bf16>()?;
            take_kernel(on, &table.shaped(table.len())?, &places.view()?, &mut out.view_mut()?)
        }
    })
}

#[pymodule]
mod fused {
    #[pymodule_export]
    use super::{swiglu, take};
    #[pymodule_export]
    use warpfit_python::synchronize;
}
