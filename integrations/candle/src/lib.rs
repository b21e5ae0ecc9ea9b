//! Runs Warpfit's kernels as operations on candle's tensors, on candle's CPU and CUDA devices, with no copy.
//!
//! ```
//! use candle_core::{Device, Tensor};
//! use warpfit::gpu_kernel;
//!
//! #[gpu_kernel]
//! fn gated(gate: &f32, up: &f32, out: &mut f32) {
//!     *out = gate.max(0.0) * up;
//! }
//!
//! let gate = Tensor::new(&[[1.0f32, -1.0], [2.0, 3.0]], &Device::cuda_if_available(0)?)?;
//! let out = warpfit_candle::apply([&gate, &gate.t()?], gate.shape(), |on, [gate, up], mut out| {
//!     gated(on, &gate.view()?, &up.view()?, &mut out)
//! })?;
//! assert_eq!(out.to_vec2::<f32>()?, [[1.0, 0.0], [-2.0, 9.0]]);
//! # Ok::<(), candle_core::Error>(())
//! ```

mod streams;

pub use streams::stream;

use candle_core::op::BackpropOp;
use candle_core::{DType, Device, Error, Layout, Result, Shape, Storage, Tensor, WithDType, bail};
use warpfit::{Importer, Pod, Stream, View, ViewMut};

/// Every view has this many axes. Those that its tensor lacks are one element long.
const AXES: usize = 6;

/// A type that both a tensor and a kernel can hold, such as `f32`, `u32`, or `half`'s `bf16`.
#[expect(private_bounds, reason = "it differs with the `cuda` feature")]
pub trait Element: WithDType + Pod + OnCuda {}

impl<T: WithDType + Pod + OnCuda> Element for T {}

#[cfg(feature = "cuda")]
trait OnCuda: candle_core::cuda::CudaDType + warpfit::cudarc::driver::DeviceRepr {}
#[cfg(feature = "cuda")]
impl<T: candle_core::cuda::CudaDType + warpfit::cudarc::driver::DeviceRepr> OnCuda for T {}

#[cfg(not(feature = "cuda"))]
trait OnCuda {}
#[cfg(not(feature = "cuda"))]
impl<T> OnCuda for T {}

/// One of the inputs of [`apply`].
pub struct Input<'a, 'b> {
    import: &'b Importer<'a>,
    storage: &'a Storage,
    layout: &'a Layout,
}

impl<'b> Input<'_, 'b> {
    /// The tensor's elements, with its own strides. Its axes are backwards, so that x is its last.
    ///
    /// A kernel that takes a `Slice2` needs a view of two axes, which [`View::shaped`] makes of this one.
    pub fn view<T: Element>(&self) -> warpfit::Result<View<'b, T, AXES>> {
        let wrong_type = |_| other_type(self.storage.dtype(), T::DTYPE);
        let all = match self.storage {
            Storage::Cpu(storage) => {
                self.import.view(storage.as_slice::<T>().map_err(wrong_type)?)?
            }
            #[cfg(feature = "cuda")]
            Storage::Cuda(storage) => {
                self.import.view(T::as_cuda_slice(storage).map_err(wrong_type)?)?
            }
            _ => {
                return Err(warpfit::Error::unsupported(
                    "Warpfit runs only on candle's CPU and CUDA devices",
                ));
            }
        };
        let start = self.layout.start_offset().min(all.len());
        all.slice(start..)?
            .strided(backwards(self.layout.dims())?, backwards(self.layout.stride())?)
    }
}

/// A new tensor of `shape`, all of whose elements `work` must write.
///
/// `work` is given candle's own stream to launch kernels on, the `inputs`, and the output. The inputs are on one
/// device, and there is at least one. The operation has no gradient, so none of them may be tracking one.
///
/// On a GPU it does not wait. A kernel's panic is then the error of a later call, or of [`Stream::sync`].
pub fn apply<T: Element, const N: usize>(
    inputs: [&Tensor; N],
    shape: impl Into<Shape>,
    work: impl FnOnce(&Stream, [Input; N], ViewMut<T, AXES>) -> warpfit::Result<()>,
) -> Result<Tensor> {
    const { assert!(N > 0, "an input must say which device to run on") };
    let (device, shape) = (inputs[0].device(), shape.into());
    if let Some(other) = inputs.iter().find(|input| !input.device().same_device(device)) {
        bail!(
            "a Warpfit operation has inputs on both {:?} and {:?}",
            device.location(),
            other.device().location()
        );
    } else if inputs.iter().any(|input| input.track_op()) {
        bail!(
            "a Warpfit operation has no gradient, and an input tracks one\n  help: pass `input.detach()`"
        );
    }
    let (on, held) = (stream(device)?, inputs.map(Tensor::storage_and_layout));
    let (axes, len) = (backwards(shape.dims()).map_err(Error::wrap)?, shape.elem_count());
    macro_rules! fill {
        ($output:ident) => {
            on.importing(|import| {
                let inputs =
                    held.each_ref().map(|(storage, layout)| Input { import, storage, layout });
                work(&on, inputs, import.view_mut(&mut $output)?.shaped(axes)?)
            })
            .map_err(Error::wrap)?
        };
    }
    let storage = match device {
        #[cfg(feature = "cuda")]
        Device::Cuda(device) => {
            // SAFETY: any bytes are a `T`.
            let mut output = unsafe { device.alloc::<T>(len) }?;
            fill!(output);
            Storage::Cuda(T::wrap_cuda_slice(output, device.clone()))
        }
        Device::Cpu => {
            let mut output = vec![T::zeroed(); len];
            fill!(output);
            Storage::Cpu(T::to_cpu_storage_owned(output))
        }
        _ => unreachable!("no other device has a stream"),
    };
    Ok(Tensor::from_storage(storage, shape, BackpropOp::none(), false))
}

fn backwards(numbers: &[usize]) -> warpfit::Result<[usize; AXES]> {
    if numbers.len() > AXES {
        let reason =
            format!("a view has at most {AXES} axes, and this tensor has {}", numbers.len());
        return Err(warpfit::Error::unsupported(reason));
    }
    Ok(std::array::from_fn(|axis| numbers.iter().rev().nth(axis).copied().unwrap_or(1)))
}

fn other_type(found: DType, wanted: DType) -> warpfit::Error {
    warpfit::Error::unsupported(format!(
        "a tensor of {found:?} cannot be viewed as {wanted:?}\n  help: convert it with `to_dtype`"
    ))
}
