//! Strided copies, which the driver has no call for.

use super::capture::beside_captures;
use super::driver::KernelNode;
use super::module::{self, succeeded};
use super::{Gpu, Handle, lock};
use crate::backend::StridedCopy;
use cudarc::driver::sys::{self, CUresult};
use std::ptr::null_mut;

const THREADS: usize = 256;
/// Threads loop over what is left.
const MOST_BLOCKS: usize = 1 << 20;

/// The module of `copy.ptx`, and its entry.
pub(super) type Copier = (Handle<sys::CUmod_st>, Handle<sys::CUfunc_st>);

/// Describes the launch that makes a copy to `start`. The context is current.
pub(super) fn with_launch(
    gpu: &Gpu,
    copy: &StridedCopy,
    start: impl FnOnce(&KernelNode) -> CUresult,
) -> CUresult {
    let mut parameters = [std::ptr::from_ref(copy).cast_mut().cast()];
    entry(gpu).map_or_else(
        |code| code,
        |function| {
            start(&KernelNode {
                function,
                grid: [copy.end.div_ceil(THREADS).min(MOST_BLOCKS) as u32, 1, 1],
                block: [THREADS as u32, 1, 1],
                shared_bytes: 0,
                parameters: parameters.as_mut_ptr(),
                extra: null_mut(),
            })
        },
    )
}

fn entry(gpu: &Gpu) -> Result<sys::CUfunction, CUresult> {
    let mut copier = lock(&gpu.copier);
    if let Some((_, entry)) = *copier {
        return Ok(entry.0);
    }
    let (module, mut entry) = (
        beside_captures(|| module::compile(gpu, include_str!("copy.ptx"), &mut [0; 2]))?,
        null_mut(),
    );
    // SAFETY: the module is loaded, and one handle is written.
    let find = || unsafe { sys::cuModuleGetFunction(&mut entry, module, c"warpfit_copy".as_ptr()) };
    succeeded(beside_captures(find))?;
    *copier = Some((Handle(module), Handle(entry)));
    Ok(entry)
}
