//! What `cuda:compared` reports.

use super::show::Count;
use std::fmt;

/// A launch whose results on the GPU and on the CPU device are not the same. The GPU's are in the buffers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// The kernel.
    pub kernel: &'static str,
    /// The argument that differs. `None` if the kernel panicked on just one of the devices.
    pub argument: Option<&'static str>,
    /// The first element that differs, x first.
    pub index: [usize; 3],
    /// What the GPU made of it.
    pub on_gpu: String,
    /// What the CPU made of it.
    pub on_cpu: String,
    /// How many of the argument's elements differ.
    pub count: usize,
    pub(crate) axes: usize,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, on_gpu, on_cpu, .. } = self;
        write!(f, "kernel `{kernel}` gives another result on the GPU than on the CPU")?;
        if let Some(argument) = self.argument {
            let index = self.index.map(|at| at.to_string())[..self.axes].join(", ");
            write!(f, ", in `{argument}[{index}]` ({} differing in all)", Count(self.count))?;
        }
        write!(
            f,
            ":\n  GPU: {on_gpu}\n  CPU: {on_cpu}\n  \
             help: look for a race with `WARPFIT_DEVICE=cpu:checked`, for code under a `cfg`, and for \
             floats whose rounding decides something, which `no_fma` may mend; otherwise this is a bug in Warpfit"
        )
    }
}
