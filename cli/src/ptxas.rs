//! NVIDIA's assembler, found where the library finds it.

use crate::Result;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::process::{Command, Stdio};
use warpfit_compiler::{PTXAS_VARIABLE, Target};

pub(crate) struct Ptxas {
    program: OsString,
    /// The CUDA release that it is from, such as `13.0`.
    pub release: String,
}

impl Ptxas {
    pub(crate) fn find() -> Result<Self> {
        let program = std::env::var_os(PTXAS_VARIABLE).unwrap_or("ptxas".into());
        match release_of(&program) {
            Ok(release) => Ok(Self { program, release }),
            Err(why) => Err(format!(
                "cannot run `{}`: {why}\n\
                 help: put ptxas on the PATH or set WARPFIT_PTXAS; it is in the CUDA toolkit, and in conda-forge's `cuda-nvcc-tools`",
                program.display()
            )),
        }
    }

    /// Assembles a module for a target. The error is what the assembler said.
    pub(crate) fn assemble(&self, ptx: &str, target: Target) -> Result<()> {
        let run = || {
            let mut child = Command::new(&self.program)
                .args(["-o", "/dev/null", &format!("-arch={target}"), "-"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()?;
            let input = child.stdin.take();
            // It may fill its error pipe before it has read everything.
            std::thread::scope(|scope| {
                scope.spawn(|| input.map(|mut input| input.write_all(ptx.as_bytes())));
                child.wait_with_output()
            })
        };
        let output = run().map_err(|error| error.to_string())?;
        let said = String::from_utf8_lossy(&output.stderr);
        match said.lines().take(10).collect::<Vec<_>>().join("\n") {
            _ if output.status.success() => Ok(()),
            said if said.is_empty() => Err(output.status.to_string()),
            said => Err(said),
        }
    }
}

/// The CUDA release that one of the toolkit's programs is from.
pub(crate) fn release_of(program: &OsStr) -> Result<String> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output();
    let said =
        String::from_utf8_lossy(&output.map_err(|error| error.to_string())?.stdout).into_owned();
    let release = said.split_once("release ").and_then(|(_, rest)| rest.split(',').next());
    release.map(str::to_owned).ok_or("it names no CUDA release".into())
}
