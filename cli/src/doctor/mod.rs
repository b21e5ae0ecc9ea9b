//! `warpfit doctor`.

mod cudarc;

use crate::ptxas::Ptxas;
use crate::{Result, Verdict, cache, show};
use warpfit::cudarc::driver::sys::{self, CUdevice_attribute::*};
use warpfit::cudarc::driver::{CudaContext, DriverError};
use warpfit::{Device, Error, GpuInfo};
use warpfit_compiler::{Toolchain, check_cache};

enum Finding {
    Fine(String),
    /// Something is missing that programs can do without.
    Note(String),
    Fault(String),
}

impl From<Result<String>> for Finding {
    fn from(checked: Result<String>) -> Self {
        checked.map_or_else(Self::Fault, Self::Fine)
    }
}

type Findings = Vec<(String, Finding)>;

pub(crate) fn run() -> Result<Verdict> {
    let mut findings = toolchain();
    findings.extend([("cache".into(), build_cache().into()), ("ptxas".into(), assembler())]);
    findings.push(("cudarc".into(), cudarc::check()));
    findings.extend(gpus());
    let best = Device::best().map(|device| format!("`Device::best()` is {device}"));
    findings.push(("device".into(), best.map_err(|error| error.to_string()).into()));

    let mut verdict = Verdict::Passed;
    for (subject, finding) in findings {
        let (mark, text) = match finding {
            Finding::Fine(text) => ("ok", text),
            Finding::Note(text) => ("note", text),
            Finding::Fault(text) => {
                verdict = Verdict::Failed;
                ("error", text)
            }
        };
        show::print(&format!("{mark:<6} {subject:<10} {}", show::indented(&text, 18)))?;
    }
    Ok(verdict)
}

fn toolchain() -> Findings {
    let rustc = std::env::var_os("RUSTC").filter(|rustc| !rustc.is_empty());
    match Toolchain::of(rustc.unwrap_or("rustc".into()).as_ref()) {
        Ok(toolchain) => {
            let source = toolchain.rust_src().map(|library| library.display().to_string());
            let rust = match toolchain.untested(None) {
                Some(untested) => Finding::Note(untested),
                None => Finding::Fine(format!("Rust {}", toolchain.release)),
            };
            vec![
                ("toolchain".into(), rust),
                ("rust-src".into(), source.map_err(|failure| failure.message).into()),
            ]
        }
        Err(failure) => {
            let mut text = failure.message;
            if !text.contains("help:") {
                text +=
                    "\nhelp: install Rust from https://rustup.rs; a built program runs without it";
            }
            vec![("toolchain".into(), Finding::Fault(text))]
        }
    }
}

fn build_cache() -> Result<String> {
    check_cache().map_err(|failure| failure.message)?;
    Ok(cache::summary(&cache::usage()?))
}

fn assembler() -> Finding {
    match Ptxas::find() {
        Ok(ptxas) => Finding::Fine(format!("from CUDA {}", ptxas.release)),
        Err(why) => Finding::Note(format!(
            "{why}\nnote: only `warpfit inspect` and `Device::cpu_like` use it, to count registers"
        )),
    }
}

fn gpus() -> Findings {
    match Device::list() {
        Ok(gpus) => {
            let each =
                gpus.iter().map(|gpu| (format!("cuda:{}", gpu.ordinal), describe(gpu).into()));
            [("driver".into(), driver())].into_iter().chain(each).collect()
        }
        Err(error @ (Error::NoDriver | Error::NoDevice)) => {
            vec![("driver".into(), Finding::Note(error.to_string()))]
        }
        Err(error) => vec![("driver".into(), Finding::Fault(error.to_string()))],
    }
}

/// Only for a driver that has listed its GPUs: cudarc panics if there is none.
fn driver() -> Finding {
    let mut version = 0;
    // SAFETY: it writes one number.
    unsafe { sys::cuDriverGetVersion(&mut version) };
    Finding::Fine(format!("supports CUDA {}.{}", version / 1000, version % 1000 / 10))
}

fn describe(gpu: &GpuInfo) -> Result<String> {
    let GpuInfo { name, capability, .. } = gpu;
    let (free, total) = (show::bytes(gpu.free_bytes), show::bytes(gpu.total_bytes));
    let card = format!("{name}, sm_{capability}, {free} free of {total}");
    let _open = Device::cuda(gpu.ordinal).map_err(|error| format!("{card}\n{error}"))?;
    let limits = limits(gpu.ordinal).map_err(|error| format!("{card}\n{error}"))?;
    let remedy = match capability {
        ..70 => format!("\nhelp: kernels need sm_70 unless they say `targets(sm_{capability})`"),
        _ => String::new(),
    };
    Ok(format!("{card}\n{limits}{remedy}"))
}

fn limits(ordinal: usize) -> std::result::Result<String, DriverError> {
    let context = CudaContext::new(ordinal)?;
    let get = |attribute| context.attribute(attribute).map(|value| value as u64);
    Ok(format!(
        "{} multiprocessors, each with up to {} threads, {} blocks and {} of shared memory\n\
         a block has up to {} threads, {} registers and {} of shared memory",
        get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
        show::bytes(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?),
        get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?,
        show::bytes(
            get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?)
        ),
    ))
}
