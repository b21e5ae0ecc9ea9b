//! Whether a module's values fit its registers, which only NVIDIA's assembler knows.

use super::Image;
use std::io::Write;
use std::process::{Command, Stdio};

/// The variable that names the assembler, where that is not on the `PATH`.
pub const PTXAS_VARIABLE: &str = "WARPFIT_PTXAS";
/// The oldest generation that the assembler of CUDA 13 knows.
const OLDEST_ASSEMBLED: u32 = 75;

impl Image {
    /// The bytes that its threads spill. `None` if no `ptxas` is at hand that knows its target.
    pub fn spilled_bytes(&self) -> Result<Option<usize>, String> {
        let named = std::env::var_os(PTXAS_VARIABLE).filter(|program| !program.is_empty());
        let target = self.target.max(super::Target::from(OLDEST_ASSEMBLED));
        let mut ptxas = Command::new(named.as_deref().unwrap_or("ptxas".as_ref()));
        ptxas.args(["-v", "-o", "/dev/null", &format!("-arch={target}"), "-"]);
        let started =
            ptxas.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut child = match (started, named) {
            (Ok(child), _) => child,
            (Err(_), None) => return Ok(None),
            (Err(error), Some(program)) => {
                return Err(format!("{PTXAS_VARIABLE} is `{}`: {error}", program.display()));
            }
        };
        // One that stops reading has refused the module, and then reports no spills.
        let _ = child.stdin.take().map(|mut input| input.write_all(self.ptx.as_bytes()));
        let log = child.wait_with_output().map_err(|error| format!("cannot run ptxas: {error}"))?;
        let log = String::from_utf8_lossy(&log.stderr);
        let counts = log.match_indices(" bytes spill stores").map(|(end, _)| &log[..end]);
        Ok(counts.filter_map(|before| before.rsplit(' ').next()?.parse().ok()).max())
    }
}
