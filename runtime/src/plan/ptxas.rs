//! A kernel's resources without a GPU, from NVIDIA's assembler where it is installed.

use super::{GpuModel, Resources};
use std::io::Write;
use std::process::{Command, Stdio};

impl Resources {
    /// What `entry` of a PTX module would take on a GPU, going by `ptxas` on the `PATH` or at
    /// `WARPFIT_PTXAS`. Without it, the registers are zero and the rest is what the PTX declares.
    pub fn of_ptx(ptx: &str, entry: &str, gpu: &GpuModel) -> Self {
        Self::declared(ptx, entry).assembled(ptx, entry, gpu)
    }

    /// These, which the entry declares, with what `ptxas` adds to them.
    pub(crate) fn assembled(self, ptx: &str, entry: &str, gpu: &GpuModel) -> Self {
        let capability = gpu.capability();
        let suffix = if ptx.contains(&format!(".target sm_{capability}a")) { "a" } else { "" };
        let log = [capability, stand_in(capability)]
            .into_iter()
            .find_map(|target| assemble(ptx, entry, &format!("sm_{target}{suffix}")));
        log.and_then(|log| parse(&log))
            .map_or(self, |found| Self { max_threads: self.max_threads, ..found })
    }

    /// What PTX says of an entry. [`of_ptx`](Self::of_ptx) takes any module, so has no record to go by.
    fn declared(ptx: &str, entry: &str) -> Self {
        let (mut declared, mut is_other_entry) = (Self::new(0, 0), false);
        for line in ptx.lines() {
            if let Some((_, name)) = line.split_once(".entry ") {
                is_other_entry = name.trim_end_matches('(') != entry;
            }
            is_other_entry &= line != "}";
            let bytes =
                || line.split(['[', ']']).nth(1).and_then(|bytes| bytes.parse().ok()).unwrap_or(0);
            match line.trim().split_once(' ').filter(|_| !is_other_entry) {
                Some((".local", _)) => declared.local_bytes += bytes(),
                Some((".shared", _)) => declared.static_shared_bytes += bytes(),
                Some((".reqntid", sizes)) => {
                    declared.max_threads =
                        sizes.split(", ").filter_map(|size| size.parse::<usize>().ok()).product()
                }
                _ => {}
            }
        }
        declared
    }
}

fn named_assembler() -> Option<std::ffi::OsString> {
    std::env::var_os("WARPFIT_PTXAS").filter(|program| !program.is_empty())
}

/// Why the assembler that `WARPFIT_PTXAS` names cannot be run, if it names one that cannot.
pub(crate) fn named_assemblers_fault() -> Option<String> {
    let program = named_assembler()?;
    let error = Command::new(&program).arg("--version").stdin(Stdio::null()).output().err()?;
    Some(format!("WARPFIT_PTXAS is `{}`: {error}", program.display()))
}

/// The nearest generation that the assemblers of both CUDA 12.8 and 13 know.
fn stand_in(capability: u32) -> u32 {
    match capability {
        ..75 => 75,
        103 | 110 => 100,
        121 => 120,
        known => known,
    }
}

fn assemble(ptx: &str, entry: &str, target: &str) -> Option<String> {
    let mut ptxas = Command::new(named_assembler().unwrap_or("ptxas".into()));
    ptxas.args(["-v", "-o", "/dev/null", "-e", entry, &format!("-arch={target}"), "-"]);
    let mut child =
        ptxas.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().ok()?;
    let written = child.stdin.take()?.write_all(ptx.as_bytes());
    let output = child
        .wait_with_output()
        .ok()
        .filter(|output| written.is_ok() && output.status.success())?;
    String::from_utf8(output.stderr).ok()
}

fn parse(log: &str) -> Option<Resources> {
    let log = &log[log.find("Compiling entry")?..];
    let before = |unit: &str| log[..log.find(unit)?].rsplit(' ').next()?.parse::<usize>().ok();
    let frame = before(" bytes stack frame")?;
    Some(Resources {
        local_bytes: before(" bytes cumulative stack size").unwrap_or(frame),
        spilled_bytes: before(" bytes spill stores")?.min(frame),
        ..Resources::new(before(" registers")?, before(" bytes smem").unwrap_or(0))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_entry_has_its_own_declarations() {
        let ptx = ".shared .align 16 .b8 s[512];\n.visible .entry k(\n)\n.reqntid 32, 4, 1\n{\n\t.local .align 4 .b8 d[40];\n}\n\
                   .visible .entry k_wide(\n)\n{\n\t.local .align 4 .b8 d[160];\n}\n";
        let found = ["k", "k_wide"].map(|entry| super::Resources::declared(ptx, entry));
        assert_eq!(
            found.map(|found| [found.local_bytes, found.static_shared_bytes, found.max_threads]),
            [[40, 512, 128], [160, 512, 1024]]
        );
    }

    #[test]
    fn the_assemblers_report_is_read() {
        let log = "ptxas info    : Compiling entry function 'k' for 'sm_75'\n    24 bytes stack frame, 16 bytes spill stores, 16 bytes spill loads\n\
                   ptxas info    : Used 72 registers, used 1 barriers, 4096 bytes smem, 368 bytes cmem[0]";
        let found = super::parse(log).unwrap();
        assert_eq!(
            [found.registers, found.static_shared_bytes, found.local_bytes, found.spilled_bytes],
            [72, 4096, 24, 16]
        );
    }
}
