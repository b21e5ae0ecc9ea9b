//! LLVM's code generator for one generation of GPU.

use super::api::{self, Ref};
use super::{c_string, call, checked, contents};
use crate::image::Target;
use std::ptr::{null, null_mut};

// LLVM only takes these two, and gives them nowhere, so they cannot be learnt like the others. The
// output is checked to be PTX, and the level bears only on speed.
const ASSEMBLY: i32 = 0;
const AGGRESSIVE: i32 = 3;

pub(crate) struct Machine(pub(super) Ref);

impl Machine {
    /// Unless a version of PTX is named, such as 71, LLVM picks
    /// the oldest that knows the GPU.
    pub(crate) fn new(gpu: Target, ptx: Option<u32>) -> Self {
        let triple = c_string(crate::rustc::TARGET);
        let (mut target, mut message) = (null_mut(), null());
        let failed = call!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message));
        checked(failed, message).expect("an LLVM with NVPTX's functions has its target");
        let cpu = c_string(&gpu.to_string());
        let features = c_string(&ptx.map_or_else(String::new, |version| format!("+ptx{version}")));
        let options = call!(LLVMCreateTargetMachineOptions());
        call!(LLVMTargetMachineOptionsSetCPU(options, cpu.as_ptr()));
        call!(LLVMTargetMachineOptionsSetFeatures(options, features.as_ptr()));
        call!(LLVMTargetMachineOptionsSetCodeGenOptLevel(options, AGGRESSIVE));
        let machine = call!(LLVMCreateTargetMachineWithOptions(target, triple.as_ptr(), options));
        call!(LLVMDisposeTargetMachineOptions(options));
        Self(machine)
    }

    /// It is the same for every generation. The caller frees it.
    pub(super) fn data_layout() -> Ref {
        let machine = Self::new(Target::from(70), None);
        call!(LLVMCreateTargetDataLayout(machine.0))
    }

    pub(super) fn emit(&self, module: Ref) -> Result<String, String> {
        let (mut message, mut buffer) = (null(), null_mut());
        let failed = call!(LLVMTargetMachineEmitToMemoryBuffer(
            self.0,
            module,
            ASSEMBLY,
            &mut message,
            &mut buffer
        ));
        checked(failed, message)?;
        let text = String::from_utf8_lossy(&contents(buffer)).into_owned();
        if text.contains("\n.version ") { Ok(text) } else { Err("its output is not PTX".into()) }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        call!(LLVMDisposeTargetMachine(self.0));
    }
}
