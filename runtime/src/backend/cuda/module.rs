//! Loads PTX, and asks what its entries take of the GPU.

use super::discover::up_to_zero;
use super::early::Original;
use super::{Gpu, Handle, driver, lock};
use crate::backend::Function;
use crate::error::{Error, Result};
use crate::kernel::{Declared, Image, Kernel};
use crate::plan::{Config, Resources};
use cudarc::driver::sys::{self, CUfunction_attribute::*, CUjit_option::*, CUresult};
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use warpfit_device::__private::LINK_SYMBOL;

const LOADING: &str = "load a kernel";

/// The driver's handle for one of a GPU's functions.
#[inline]
pub(super) fn raw(function: Function) -> sys::CUfunction {
    std::ptr::with_exposed_provenance_mut(function.0)
}

/// `None` means that there is no memory for it.
pub(super) fn load(
    gpu: &Gpu,
    kernel: &'static Kernel,
    image: &'static Image,
) -> Result<Option<Vec<(Function, Resources)>>> {
    let loaded = load_text(gpu, kernel, image.ptx, image.entries)?;
    let named = loaded.iter().flatten().zip(image.entries);
    lock(&gpu.originals).extend(named.map(|(&(function, resources), entry)| Original {
        function,
        resources,
        kernel,
        entry,
        early_ptx: image.early_ptx,
        early: None,
    }));
    Ok(loaded)
}

pub(super) fn load_text(
    gpu: &Gpu,
    kernel: &'static Kernel,
    ptx: &str,
    entries: &[Declared],
) -> Result<Option<Vec<(Function, Resources)>>> {
    let mut log = vec![0u8; 16 * 1024];
    let loaded = compile(gpu, ptx, &mut log).and_then(|module| {
        let number = {
            let mut modules = lock(&gpu.modules);
            modules.push((Handle(module), kernel));
            modules.len() - 1
        };
        link(gpu, module, number)?;
        entries.iter().map(|declared| entry(gpu, module, declared)).collect()
    });
    match loaded {
        Ok(entries) => Ok(Some(entries)),
        Err(CUresult::CUDA_ERROR_OUT_OF_MEMORY) => Ok(None),
        // The codes for an image that cannot be compiled or linked.
        Err(code) if matches!(code as u32, 200 | 209 | 218 | 221..=223 | 300..=303) => {
            let log = format!(
                "{}\n{}",
                up_to_zero(&log).to_string_lossy().trim_end(),
                driver::describe(code)
            );
            Err(Error::Jit { kernel: kernel.name, device: gpu.profile.name.clone(), log })
        }
        Err(code) => gpu.check(code, LOADING).map(|()| None),
    }
}

pub(super) fn compile(gpu: &Gpu, ptx: &str, log: &mut [u8]) -> Result<sys::CUmodule, CUresult> {
    let (mut module, ptx) = (null_mut(), CString::new(ptx).unwrap_or_default());
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] =
        [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len() - 1)];
    // SAFETY: the text ends in a zero, and the log is as long as the driver is told.
    succeeded(gpu.bound(|| unsafe {
        sys::cuModuleLoadDataEx(
            &mut module,
            ptx.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    }))?;
    Ok(module)
}

/// Tells a module where to leave its panics and its lines.
fn link(gpu: &Gpu, module: sys::CUmodule, number: usize) -> Result<(), CUresult> {
    let variable = |name: &CStr| {
        let mut address = 0;
        // SAFETY: the module is loaded, and the context is current.
        match unsafe { sys::cuModuleGetGlobal_v2(&mut address, null_mut(), module, name.as_ptr()) }
        {
            CUresult::CUDA_ERROR_NOT_FOUND => Ok(None),
            code => succeeded(code).map(|()| Some(address)),
        }
    };
    let Some(place) = variable(LINK_SYMBOL)? else { return Ok(()) };
    let link = gpu.mailbox.link(number, variable(c"__warpfit_prints")?.is_some())?;
    let from = (&raw const link).expose_provenance() as u64;
    // SAFETY: the variable is a `Link`, and the copy is waited for.
    at_once(|stream| unsafe { sys::cuMemcpyAsync(place, from, size_of_val(&link), stream) })
}

/// Puts work on a stream of its own, and waits for it. The legacy stream would wait for others, and end a capture.
pub(super) fn at_once(work: impl FnOnce(sys::CUstream) -> CUresult) -> Result<(), CUresult> {
    let (mut stream, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
    // SAFETY: the context is current, and the stream is destroyed last.
    unsafe {
        succeeded(sys::cuStreamCreate(&mut stream, flags))?;
        let done = succeeded(work(stream)).and(succeeded(sys::cuStreamSynchronize(stream)));
        sys::cuStreamDestroy_v2(stream);
        done
    }
}

fn entry(
    gpu: &Gpu,
    module: sys::CUmodule,
    declared: &Declared,
) -> Result<(Function, Resources), CUresult> {
    let (mut function, symbol) = (null_mut(), CString::new(declared.name).unwrap_or_default());
    // SAFETY: the module is loaded, and the context is current.
    succeeded(unsafe { sys::cuModuleGetFunction(&mut function, module, symbol.as_ptr()) })?;
    let attribute = |attribute| {
        let mut value = 0;
        // SAFETY: it writes one number.
        succeeded(unsafe { sys::cuFuncGetAttribute(&mut value, attribute, function) })
            .map(|()| value as usize)
    };
    let local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?;
    let resources = Resources {
        registers: attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
        static_shared_bytes: attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
        local_bytes,
        spilled_bytes: local_bytes.saturating_sub(declared.local_bytes.next_multiple_of(8)),
        max_threads: attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
    };
    // Opting in once, to the most, leaves nothing for launches on several threads to race over.
    let most = gpu.profile.limits.shared_per_block.saturating_sub(resources.static_shared_bytes);
    // SAFETY: the function is loaded.
    succeeded(unsafe {
        sys::cuFuncSetAttribute(
            function,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            most as i32,
        )
    })?;
    Ok((Function(function.expose_provenance()), resources))
}

/// How many such blocks a multiprocessor holds, if the driver will say.
pub(super) fn resident_blocks(
    gpu: &Gpu,
    function: Function,
    threads: usize,
    shared_bytes: usize,
) -> Option<usize> {
    let mut blocks = 0;
    // SAFETY: the function is loaded, and one number is written.
    let code = gpu.bound(|| unsafe {
        sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &mut blocks,
            raw(function),
            threads as i32,
            shared_bytes,
        )
    });
    succeeded(code).ok().map(|()| blocks as usize)
}

/// How many clusters of so many blocks the GPU holds, if the driver will say.
pub(super) fn resident_clusters(
    gpu: &Gpu,
    function: Function,
    config: &Config,
    blocks: usize,
) -> Option<usize> {
    let (ask, mut clusters) = (gpu.driver.resident_clusters?, 0);
    // The function declares its cluster, so no attribute has to.
    let launch = driver::LaunchConfig {
        grid: [blocks as u32, 1, 1],
        block: config.block.map(|threads| threads as u32),
        shared_bytes: config.shared_bytes as u32,
        stream: null_mut(),
        attributes: null_mut(),
        attribute_count: 0,
    };
    // SAFETY: the function is loaded, and one number is written.
    let code = gpu.bound(|| unsafe { ask(&mut clusters, raw(function), &launch) });
    succeeded(code).ok().map(|()| clusters as usize)
}

pub(super) fn succeeded(code: CUresult) -> Result<(), CUresult> {
    if code == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(code) }
}
