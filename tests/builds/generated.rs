//! Generated crates, in which names hide each other and macros hide items. Each kernel stores one
//! constant, so its PTX shows what the GPU would give.

use crate::project::Project;
use fastrand::Rng;

const MACROS: &str = "
#![allow(unused)]
macro_rules! unseen { ($keyword:tt [$($rest:tt)*]) => { relay!($keyword, $($rest)*); }; }
macro_rules! relay { ($keyword:tt, $($rest:tt)*) => { $keyword $($rest)* }; }
";

/// An item as it is written, or as a macro puts it together.
fn item(random: &mut Rng, keyword: &str, rest: &str) -> String {
    match random.u8(..5) {
        0 | 1 => format!("{keyword} {rest}\n"),
        2 | 3 => format!("unseen!({keyword} [{rest}]);\n"),
        _ if keyword == "impl" => format!("fn aside_{}() {{ impl {rest} }}\n", random.u32(..)),
        _ => format!("#[cfg(any())] {keyword} {rest}\n"),
    }
}

/// A module with a kernel, in which each item may have a rival.
fn case(random: &mut Rng, number: usize) -> String {
    let mut value = || random.u32(100_000..1_000_000);
    let [a, b, c, d, e, f, g, h] = [(); 8].map(|()| value());
    let mut text = format!(
        "pub mod case_{number} {{
        use warpfit::prelude::*;
        mod far {{
            pub const LIMIT: u32 = {a};
            pub fn helper() -> u32 {{ {b} }}
            pub trait Near {{ fn get(&self) -> u32 {{ {c} }} }}
            impl Near for super::Outer {{}}
        }}
        mod some {{ pub use super::far::{{LIMIT, helper}}; }}
        use some::*;
        pub struct Inner;
        impl Inner {{ fn get(&self) -> u32 {{ {d} }} }}
        pub struct Outer;
        impl std::ops::Deref for Outer {{ type Target = Inner; fn deref(&self) -> &Inner {{ &Inner }} }}
        trait Sum {{ fn sum() -> u32 {{ {e} }} }}
        impl Sum for Outer {{}}
        struct Guard<'a>(&'a mut u32);
        #[gpu_kernel]
        pub fn kernel(x: &mut u32) {{
            *x = LIMIT + helper() + Outer.get() + Outer::sum();
            Guard(x);
        }}\n"
    );
    let rivals = [
        ("const", format!("LIMIT: u32 = {f};")),
        ("fn", format!("helper() -> u32 {{ {g} }}")),
        ("use", "far::Near;".into()),
        ("impl", format!("Outer {{ fn sum() -> u32 {{ {h} }} }}")),
        ("impl", "Drop for Guard<'_> { fn drop(&mut self) { *self.0 *= 3 } }".into()),
    ];
    for (keyword, rest) in rivals {
        if random.bool() {
            text += &item(random, keyword, &rest);
        }
    }
    text + "}\n"
}

#[test]
fn the_gpu_gives_what_the_host_does() {
    const CASES: usize = 6;
    let (project, mut random) = (Project::new("generated"), Rng::with_seed(13));
    let cases = String::from_iter((0..CASES).map(|number| case(&mut random, number)));
    let checks = String::from_iter((0..CASES).map(|number| {
        format!(
            "case_{number}::kernel(&gpu, &mut x)?;
            let ptx = gpu.explain(|on| case_{number}::kernel(on, &mut x))?.ptx;
            println!(\"{{}}\", ptx.contains(&format!(\" {{}};\", x.to_vec()?[0])));"
        )
    }));
    let main = format!(
        "fn main() -> warpfit::Result<()> {{
            let gpu = warpfit::Device::best()?;
            let mut x = gpu.zeros(1)?;
            {checks}
            Ok(())
        }}"
    );
    project.write("src/main.rs", &format!("{MACROS}{cases}{main}"));
    assert_eq!(project.run("run"), "true\n".repeat(CASES), "{cases}");
}
