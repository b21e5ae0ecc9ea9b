//! A kernel's PTX, loaded and launched by the driver alone.

use crate::harness::Outcome;
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use warpfit::cudarc::driver::sys::{self, CUfunction_attribute::*, CUresult};
use warpfit::{Device, Report};

pub(crate) struct RawKernel {
    pub function: sys::CUfunction,
    stream: sys::CUstream,
    /// All zero at first, which is an empty domain.
    parameters: Vec<[u64; 8]>,
    addresses: Vec<*mut c_void>,
}

impl RawKernel {
    /// The entry that a report is about.
    pub(crate) fn of(gpu: &Device, report: &Report) -> Outcome<Self> {
        let mut entries =
            report.ptx.split(".entry ").skip(1).filter_map(|rest| rest.split('(').next());
        // The strided entry is alone in its module, and takes several items too.
        let entry = entries.find(|name| {
            name.ends_with("_strided") || name.ends_with("_wide") == report.wide_items.is_some()
        });
        Self::load(gpu, report.ptx, entry.ok_or("the PTX has no such entry")?)
    }

    /// The module stays loaded until the process ends.
    pub(crate) fn load(gpu: &Device, ptx: &str, entry: &str) -> Outcome<Self> {
        let stream = gpu.cuda_stream()?;
        stream.context().bind_to_thread()?;
        let (mut module, mut function) = (null_mut(), null_mut());
        let mut parameters = vec![
            [0; 8];
            ptx.lines()
                .filter(|line| line.starts_with("\t.param")
                    && line.contains(&format!(" {entry}_param")))
                .count()
        ];
        let addresses =
            parameters.iter_mut().map(|parameter| parameter.as_mut_ptr().cast()).collect();
        // SAFETY: both texts end in a zero, and each call writes one handle.
        unsafe {
            sys::cuModuleLoadData(&mut module, CString::new(ptx)?.as_ptr().cast()).result()?;
            sys::cuModuleGetFunction(&mut function, module, CString::new(entry)?.as_ptr())
                .result()?;
        }
        let kernel = Self { function, stream: stream.cu_stream(), parameters, addresses };
        let opt_in = stream.context().attribute(
            sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        )?;
        let most = opt_in - kernel.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as i32;
        // SAFETY: the function is loaded.
        unsafe {
            sys::cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most)
        }
        .result()?;
        Ok(kernel)
    }

    pub(crate) fn attribute(&self, attribute: sys::CUfunction_attribute) -> Outcome<usize> {
        let mut value = 0;
        // SAFETY: the function is loaded, and one number is written.
        unsafe { sys::cuFuncGetAttribute(&mut value, attribute, self.function) }.result()?;
        Ok(value as usize)
    }

    /// Sets the first word of a parameter.
    pub(crate) fn set(&mut self, parameter: usize, word: u64) {
        self.parameters[parameter][0] = word;
        self.addresses[parameter] = self.parameters[parameter].as_mut_ptr().cast();
    }

    /// # Safety
    ///
    /// The kernel touches only valid memory with the parameters as they are.
    #[inline]
    pub(crate) unsafe fn launch(
        &mut self,
        [gx, gy, gz]: [u32; 3],
        [x, y, z]: [u32; 3],
        shared_bytes: u32,
    ) -> CUresult {
        // SAFETY: by this function's contract.
        unsafe {
            sys::cuLaunchKernel(
                self.function,
                gx,
                gy,
                gz,
                x,
                y,
                z,
                shared_bytes,
                self.stream,
                self.addresses.as_mut_ptr(),
                null_mut(),
            )
        }
    }
}
