//! Makes users' crates outside the checkout, and builds them with plain cargo.
//!
//! Every build has spaces in its paths, a target folder elsewhere, `RUSTFLAGS` and a compiler
//! wrapper. Each of those alone would cost another build of Warpfit.

mod ahead;
mod back_end;
mod cache;
mod dependencies;
mod edits;
mod generated;
mod install;
mod layouts;
mod line_info;
mod open;
mod project;
mod proofs;
mod targets;
mod tools;

/// The kernels of the front page.
const KERNELS: &str = "
use warpfit::prelude::*;

#[gpu_kernel]
fn saxpy(a: f32, x: &f32, y: &mut f32) {
    *y += a * x;
}

#[gpu_kernel(requires(src.len() == dst.len()))]
fn smooth(#[index] i: usize, src: &[f32], dst: &mut f32) {
    *dst = (src[i.saturating_sub(1)] + src[i] + src[(i + 1).min(src.len() - 1)]) / 3.0;
}
";

/// The CPU device runs kernels that have no PTX too, so this looks for it.
const RUN: &str = r#"
    let gpu = Device::best()?;
    let mut x = gpu.upload(&[1.0f32; 1000])?;
    let mut y = gpu.zeros::<f32>(1000)?;
    assert!(gpu.explain(|on| saxpy(on, 2.0, &x, &mut y))?.ptx.contains("fma.rn.f32"));
    assert!(gpu.explain(|on| smooth(on, &y, &mut x))?.ptx.contains(".entry smooth"));
    saxpy(&gpu, 2.0, &x, &mut y)?;
    gpu.sync()?;
    assert_eq!(y.to_vec()?, [2.0; 1000]);
    println!("it ran");
    Ok(())
"#;

/// The front-page program, with `function` in place of `fn main`.
fn front_page_in(function: &str) -> String {
    format!("#![forbid(unsafe_code)]\n{KERNELS}\n{function}() -> warpfit::Result<()> {{{RUN}}}\n")
}

fn front_page() -> String {
    front_page_in("fn main")
}

/// A `main` that prints the PTX of `kernel`, which takes one buffer.
fn printing(kernel: &str) -> String {
    format!(
        r#"
fn main() -> warpfit::Result<()> {{
    let gpu = Device::best()?;
    let mut x = gpu.zeros(64)?;
    println!("{{}}", gpu.explain(|on| {kernel}(on, &mut x))?.ptx);
    Ok(())
}}
"#
    )
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
