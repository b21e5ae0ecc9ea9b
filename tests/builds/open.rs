//! A library's generic kernel is compiled in the crate that chooses its types.

use crate::assert_has;
use crate::project::{Project, manifest, warpfit};

const LIBRARY: &str = "
use warpfit::prelude::*;

pub trait Step: Copy + 'static { fn next(self) -> Self; }
impl Step for u8 { fn next(self) -> Self { self + 1 } }

#[inline(never)]
fn count() -> usize { below::TIMES }

#[gpu_kernel]
pub fn step<T: Step>(x: &mut T) {
    (0..count()).for_each(|_| *x = x.next());
}

mod private {
    #[derive(Clone, Copy, warpfit::DeviceCopy)]
    pub struct Wrapped<T>(pub T);
}

#[gpu_kernel]
pub fn add<T: Step>(amount: private::Wrapped<u8>, x: &mut u8, _other: &T) { *x += amount.0 }

pub fn add_none<T: Step>(gpu: &Device, x: &mut Buffer<u8>, other: &Buffer<T>) -> warpfit::Result<()> {
    add(gpu, private::Wrapped(0), x, other)
}

#[gpu_kernel]
pub fn apply<T: Copy>(f: impl Fn(T) -> T, x: &mut T) { *x = f(*x) }

pub fn step_bytes(gpu: &Device, x: &mut Buffer<u8>) -> warpfit::Result<()> { step(gpu, x) }
";

const MAIN: &str = r#"
use warpfit::prelude::*;

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Own(u32);
impl steps::Step for Own { fn next(self) -> Self { Own(self.0 + 35001) } }
// line

fn main() -> warpfit::Result<()> {
    let gpu = Device::best()?;
    let (mut bytes, mut own) = (gpu.zeros(1)?, gpu.upload(&[Own(0)])?);
    steps::step_bytes(&gpu, &mut bytes)?;
    print!("{:?} {:?} ", bytes.to_vec()?, steps::step(&gpu, &mut own));
    let _ = steps::add_none(&gpu, &mut bytes, &own);
    // closure
    println!("{:?} {:?}", own.to_vec()?, gpu.explain(|on| steps::step(on, &mut own)).map(|it| it.ptx));
    Ok(())
}
"#;

#[test]
fn one_line_compiles_a_librarys_kernel_for_the_callers_type() {
    let renamed = format!("{}\nsteps = {{ path = 'step per', package = 'stepper' }}", warpfit());
    let project = Project::with_manifest(&manifest("caller", 2021, &renamed));
    let below = format!("{}\nbelow.path = '../below'", warpfit());
    project.write("step per/Cargo.toml", &manifest("stepper", 2024, &below));
    project.write("step per/src/lib.rs", LIBRARY);
    project.write("below/Cargo.toml", &manifest("below", 2024, ""));
    project.write("below/src/lib.rs", "pub const TIMES: usize = 2;");
    project.write("src/main.rs", MAIN);
    let printed = project.run("run");
    assert_has(&printed, "[2] Err(kernel `step::<caller::Own>` has not been compiled");
    assert_has(&printed, "add the line `warpfit::instantiate!();`");

    project.edit("src/main.rs", "// line", "warpfit::instantiate!();");
    let printed = project.run("run");
    assert_has(&printed, "[2] Ok(()) [Own(70002)]");
    assert_has(&printed, ", 70002;");

    for (argument, words) in [
        ("|x| x", "write the closure as `gpu_fn!(|x| ..)`"),
        ("u8::reverse_bits as fn(u8) -> u8", "`fn(u8) -> u8` points into host memory"),
        ("gpu_fn!(|x: u8| x + vec![1u8; x.into()][0])", "it allocates memory"),
    ] {
        let call = format!("steps::apply(&gpu, {argument}, &mut bytes)?;");
        project.edit("src/main.rs", "// closure", &call);
        let (said, passed) = project.said("build");
        assert!(!passed, "{said}");
        assert_has(&said, words);
        project.edit("src/main.rs", &call, "// closure");
    }
}
