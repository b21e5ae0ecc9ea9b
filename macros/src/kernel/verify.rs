//! The rules that can be checked only once the kernel has been compiled.

use super::device::Facts;
use super::parameter::{Packed, Parameter};
use super::{Definition, entry, text};
use syn::{Error, Expr, Result};
use warpfit_compiler::{CompiledInstance, Feature, Image, Outline, PTXAS_VARIABLE, Target};

const MOST_PARAMETER_BYTES: usize = 32_764;
const MOST_PARAMETER_BYTES_BEFORE_SM_70: usize = 4096;
const MOST_SHARED_ALIGNMENT: u64 = 128;
const WARPGROUP: u64 = 128;

/// The environment variable that these rules go by, if they do.
pub(super) fn variable(kernel: &Definition) -> Option<String> {
    kernel.options.denied.iter().any(|denied| denied == "spills").then(|| PTXAS_VARIABLE.into())
}

pub(super) fn instance(kernel: &Definition, name: &str, compiled: &CompiledInstance) -> Result<()> {
    let facts = Facts(&compiled.facts);
    block(kernel, &facts.outline())?;
    limits(kernel, &facts.outline(), compiled.images[0].target)?;
    parameter_bytes(kernel, name, &compiled.images[0])?;
    for parameter in &kernel.parameters {
        let facts = facts.parameter(parameter.position);
        let is_shared = matches!(parameter.meaning.packed, Some((_, Packed::Region)));
        if facts.tile == 0 {
            return Err(Error::new_spanned(
                &parameter.ty,
                "a tile cannot be empty\nhelp: make each of its sizes at least 1",
            ));
        } else if is_shared && !parameter.meaning.needs_roles && facts.align > MOST_SHARED_ALIGNMENT
        {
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

fn block(kernel: &Definition, outline: &Outline) -> Result<()> {
    let Some(declared) = &kernel.options.block else { return Ok(()) };
    let [x, y, z] = outline.block;
    let message = match x.saturating_mul(y).saturating_mul(z) {
        threads @ (0 | 1025..) => {
            format!("no GPU runs a block of {threads} threads\nhelp: use from 1 to 1024")
        }
        _ if z > 64 => {
            format!("no GPU runs a block that is {z} threads deep\nhelp: use at most 64 along z")
        }
        threads
            if outline.has_roles
                && (!threads.is_multiple_of(WARPGROUP) || threads == WARPGROUP) =>
        {
            format!(
                "a block with `Roles` is a producer's warpgroup and at least one more, and {threads} threads are not\nhelp: use 128 threads for each, as in `block = 384`"
            )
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

/// `oldest` is the kernel's oldest target.
fn limits(kernel: &Definition, outline: &Outline, oldest: Target) -> Result<()> {
    let refuse = |declared: &Option<Expr>, is_wrong: bool, message: String| match declared {
        Some(declared) if is_wrong => Err(Error::new_spanned(declared, message)),
        _ => Ok(()),
    };
    let (options, Outline { cluster, max_registers, min_blocks, .. }) = (&kernel.options, *outline);
    let threads = outline.block.iter().product::<u64>().saturating_mul(min_blocks);
    let message = format!("a cluster cannot have {cluster} blocks\nhelp: use from 1 to 8");
    refuse(&options.cluster, !(1..=8).contains(&cluster), message)?;
    let message = format!(
        "{oldest} has no clusters\nhelp: write `#[gpu_kernel(targets(sm_90))]`, with no older target"
    );
    refuse(&options.cluster, cluster > 1 && oldest.capability < 90, message)?;
    let message =
        format!("a thread cannot be held to {max_registers} registers\nhelp: use from 24 to 255");
    refuse(&options.max_registers, !(24..=255).contains(&max_registers), message)?;
    let message = format!(
        "no multiprocessor holds {min_blocks} such blocks\nhelp: use from 1 to 32, with at most 2048 threads in all"
    );
    refuse(&options.min_blocks, !(1..=32).contains(&min_blocks) || threads > 2048, message)
}

/// `oldest` is the image for the kernel's oldest target.
fn parameter_bytes(kernel: &Definition, name: &str, oldest: &Image) -> Result<()> {
    let (places, total) = (&oldest.entries[0].parameters, oldest.entries[0].parameter_bytes());
    let [domain, others @ ..] = &places[..] else { return Ok(()) };
    let (domain, mut sizes) = (domain.len(), others.iter().map(std::ops::Range::len));
    let most = match oldest.target.capability {
        ..70 => MOST_PARAMETER_BYTES_BEFORE_SM_70,
        _ => MOST_PARAMETER_BYTES,
    };
    let size = |parameter: &Parameter| sizes.by_ref().take(entry::on_gpu(parameter).len()).sum();
    let sizes: Vec<usize> = kernel.parameters.iter().map(size).collect();
    let each = || kernel.parameters.iter().zip(&sizes).filter(|(_, size)| **size > 0);
    let Some((largest, _)) = each().max_by_key(|(_, size)| **size).filter(|_| total > most) else {
        return Ok(());
    };
    let list: String =
        each().map(|(parameter, size)| format!("`{}` {size}, ", parameter.name)).collect();
    let message = format!(
        "the parameters of `{name}` take {total} bytes, and a launch carries {most}\n\
         note: {list}the domain {domain}\nhelp: pass `{}` in a buffer, and take it as `&[T]`",
        largest.name
    );
    Err(Error::new_spanned(&largest.ty, message))
}

fn code(kernel: &Definition, name: &str, image: &Image) -> Result<()> {
    let (target, uses) = (image.target, |feature| image.features.contains(&feature));
    let (body, own_name) = (&kernel.function.block, kernel.function.sig.ident.span());
    if target.capability < 70 && uses(Feature::WarpMatch) {
        let span = text::find(body, |word| word.starts_with("match_a")).unwrap_or(own_name);
        return Err(Error::new(
            span,
            format!(
                "`{name}` matches values across a warp, which {target} cannot\nhelp: use `ballot`, or drop that target"
            ),
        ));
    }
    if let Some(recent) = image.recent.iter().find(|recent| !target.includes(recent.target)) {
        // What loads tiles on sm_75 goes on to multiply them.
        let first = if recent.target.capability == 75 { Target::from(80) } else { recent.target };
        let deed = recent.deed;
        let others = if first.is_specific { "other" } else { "older" };
        return Err(Error::new(
            own_name,
            format!(
                "`{name}` {deed}, which {target} cannot\nhelp: write `#[gpu_kernel(targets({first}))]`, with no {others} target"
            ),
        ));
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
        } else if denied == "spills"
            && let Some(bytes @ 1..) =
                image.spilled_bytes().map_err(|why| Error::new(denied.span(), why))?
        {
            let help = "keep fewer values alive at once, or leave a thread more registers through `block`, `max_registers` or `min_blocks`";
            return Err(Error::new(
                denied.span(),
                format!(
                    "`{name}` spills {bytes} bytes a thread on {target}, which it denies\nhelp: {help}"
                ),
            ));
        }
    }
    Ok(())
}
