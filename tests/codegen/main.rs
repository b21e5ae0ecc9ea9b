//! What the PTX looks like. Each hazard's test fails if its remedy is taken out of the compiler.

mod answers;
mod everyday;
mod hazards;
mod hopper;
mod quality;

use warpfit::plan::{GpuModel, Resources};
use warpfit::{Device, Explainer};

/// The PTX of the kernel that `call` launches.
struct Ptx(&'static str);

impl Ptx {
    fn of(call: impl FnOnce(&Explainer, &Device) -> warpfit::Result<()>) -> Self {
        let cpu = Device::cpu().unwrap();
        // LLVM 23 spells out what an atomic's ordering and scope are by default.
        let ptx = cpu.explain(|on| call(on, &cpu)).unwrap().ptx;
        Self(ptx.replace("atom.relaxed.gpu.", "atom.").leak())
    }

    /// The body of one entry.
    fn entry(&self, name: &str) -> Self {
        let (_, rest) = self.0.split_once(&format!(".entry {name}(")).unwrap();
        Self(rest.split("\n}\n").next().unwrap())
    }

    /// How many instructions start like this.
    fn count(&self, start: &str) -> usize {
        self.0.lines().filter(|line| line.trim_start().starts_with(start)).count()
    }

    #[track_caller]
    fn assert_counts(&self, expected: &[(&str, usize)]) {
        let found: Vec<_> = expected.iter().map(|&(start, _)| (start, self.count(start))).collect();
        assert_eq!(found, expected, "{}", self.0);
    }

    /// What `ptxas` makes of an entry.
    fn resources(&self, entry: &str) -> Resources {
        let resources = Resources::of_ptx(self.0, entry, &GpuModel::H100);
        assert!(resources.registers > 0, "ptxas is missing, or refused:\n{}", self.0);
        resources
    }
}
