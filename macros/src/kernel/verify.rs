//! The rules that can be checked only once the kernel has been compiled.

use super::device::Facts;
use super::parameter::{Packed, Parameter};
use super::{Definition, entry, text};
use std::ops::Range;
use syn::{Error, Result};
use warpfit_compiler::{CompiledInstance, Feature, Image};

const MOST_PARAMETER_BYTES: usize = 4096;
const MOST_SHARED_ALIGNMENT: u64 = 128;
/// What older GPUs lack: the first target with each, and what a kernel does with it.
const RECENT: [(Feature, u32, &str); 3] = [
    (Feature::TileProduct, 80, "multiplies tiles with `warpfit::mma`"),
    (Feature::TileLoad, 75, "loads tiles with `warpfit::mma`"),
    (Feature::AsyncCopy, 80, "copies asynchronously"),
];

pub(super) fn instance(kernel: &Definition, name: &str, compiled: &CompiledInstance) -> Result<()> {
    let facts = Facts(&compiled.facts);
    block(kernel, &facts)?;
    parameter_bytes(kernel, name, &compiled.images[0].entries[0].parameters)?;
    for parameter in &kernel.parameters {
        let facts = facts.parameter(parameter.position);
        let is_shared = matches!(parameter.meaning.packed, Some((_, Packed::Region)));
        if facts.tile == 0 {
            return Err(Error::new_spanned(
                &parameter.ty,
                "a tile cannot be empty\nhelp: make each of its sizes at least 1",
            ));
        } else if is_shared && facts.align > MOST_SHARED_ALIGNMENT {
            return Err(Error::new_spanned(
                &parameter.ty,
                format!(
                    "shared memory is aligned to at most {MOST_SHARED_ALIGNMENT} bytes\nhelp: lower the type's `align`"
                ),
            ));
        }
    }
    compiled.images.iter().try_for_each(|image| code(kernel, name, image))
}

fn block(kernel: &Definition, facts: &Facts) -> Result<()> {
    let Some(declared) = &kernel.options.block else { return Ok(()) };
    let [x, y, z] = facts.block();
    let message = match x.saturating_mul(y).saturating_mul(z) {
        threads @ (0 | 1025..) => {
            format!("no GPU runs a block of {threads} threads\nhelp: use from 1 to 1024")
        }
        _ if z > 64 => {
            format!("no GPU runs a block that is {z} threads deep\nhelp: use at most 64 along z")
        }
        threads if kernel.is_cooperative() && !threads.is_multiple_of(32) => {
            format!(
                "a cooperative kernel's block is whole warps, and {threads} threads are not\nhelp: use a multiple of 32"
            )
        }
        _ => return Ok(()),
    };
    Err(Error::new_spanned(&declared.whole, message))
}

/// `places` are those of the entry's own parameters, of which the domain is the first.
fn parameter_bytes(kernel: &Definition, name: &str, places: &[Range<usize>]) -> Result<()> {
    let [domain, .., last] = places else { return Ok(()) };
    let (domain, total, mut sizes) = (domain.len(), last.end, places[1..].iter().map(Range::len));
    let size = |parameter: &Parameter| sizes.by_ref().take(entry::on_gpu(parameter).len()).sum();
    let sizes: Vec<usize> = kernel.parameters.iter().map(size).collect();
    let each = || kernel.parameters.iter().zip(&sizes).filter(|(_, size)| **size > 0);
    let Some((largest, _)) =
        each().max_by_key(|(_, size)| **size).filter(|_| total > MOST_PARAMETER_BYTES)
    else {
        return Ok(());
    };
    let list: String =
        each().map(|(parameter, size)| format!("`{}` {size}, ", parameter.name)).collect();
    let message = format!(
        "the parameters of `{name}` take {total} bytes, and a launch carries {MOST_PARAMETER_BYTES}\n\
         note: {list}the domain {domain}\nhelp: pass `{}` in a buffer, and take it as `&[T]`",
        largest.name
    );
    Err(Error::new_spanned(&largest.ty, message))
}

fn code(kernel: &Definition, name: &str, image: &Image) -> Result<()> {
    let (target, uses) = (image.target, |feature| image.features.contains(&feature));
    let (body, own_name) = (&kernel.function.block, kernel.function.sig.ident.span());
    if target < 70 && uses(Feature::WarpMatch) {
        let span = text::find(body, |word| word.starts_with("match_a")).unwrap_or(own_name);
        return Err(Error::new(
            span,
            format!(
                "`{name}` matches values across a warp, which sm_{target} cannot\nhelp: use `ballot`, or drop that target"
            ),
        ));
    }
    for (feature, first, deed) in RECENT {
        if target < first && uses(feature) {
            return Err(Error::new(
                own_name,
                format!(
                    "`{name}` {deed}, which sm_{target} cannot\nhelp: write `#[gpu_kernel(targets(sm_80))]`, with no older target"
                ),
            ));
        }
    }
    for denied in &kernel.options.denied {
        if denied == "f64" && uses(Feature::F64) {
            let span = text::find(body, |word| word.ends_with("f64")).unwrap_or(denied.span());
            let help = "a float literal is an `f64` unless something makes it `f32`, as in `0.5f32`; some of the rarer `f32` functions use `f64` too";
            return Err(Error::new(
                span,
                format!("`{name}` computes in `f64`, which it denies\nhelp: {help}"),
            ));
        } else if denied == "local_memory" && uses(Feature::LocalMemory) {
            let help = "index arrays by constants, or in loops of a fixed length, or keep them in shared memory";
            return Err(Error::new(
                denied.span(),
                format!("`{name}` keeps data in local memory, which it denies\nhelp: {help}"),
            ));
        }
    }
    Ok(())
}
