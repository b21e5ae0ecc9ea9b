//! The rules that hold between a kernel's parts. Once they pass, expansion cannot fail.

use super::parameter::{Parameter, Scope, Team};
use super::{Definition, text};
use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Result, ReturnType, Safety, Signature};

/// Each becomes at most two of the entry's.
const MOST_PARAMETERS: usize = 64;
/// The device crate has barriers for so many.
const MOST_PIPELINES: usize = 6;

pub(super) fn signature(signature: &Signature) -> Result<()> {
    let plain = "a kernel is a plain function";
    match signature {
        Signature { asyncness: Some(token), .. } => Err(Error::new(
            token.span,
            format!(
                "{plain}, and cannot be `async`\nhelp: its launch returns at once; await `gpu.event()?` for the end"
            ),
        )),
        Signature { constness: Some(token), .. } => Err(Error::new(
            token.span,
            format!(
                "{plain}, and cannot be `const`\nhelp: move what is `const` to a function that it calls"
            ),
        )),
        Signature { abi: Some(abi), .. } => Err(Error::new_spanned(
            abi,
            format!("{plain}, and Warpfit chooses its ABI\nhelp: remove `extern`"),
        )),
        Signature { output: ReturnType::Type(_, ty), .. } if !matches!(&**ty, syn::Type::Tuple(unit) if unit.elems.is_empty()) => {
            Err(Error::new_spanned(
                ty,
                "a kernel cannot return a value\nhelp: take `out: &mut T`, and write the result there",
            ))
        }
        Signature { inputs, .. } if inputs.len() > MOST_PARAMETERS => Err(Error::new(
            signature.ident.span(),
            format!(
                "a kernel takes at most {MOST_PARAMETERS} parameters\nhelp: group the values in a struct"
            ),
        )),
        _ => Ok(()),
    }
}

/// How many axes the kernel has. All that say must agree.
pub(super) fn axes(parameters: &[Parameter], options: &super::options::Options) -> Result<usize> {
    let of_parameters = parameters.iter().filter_map(|parameter| {
        parameter.meaning.axes.map(|(axes, what)| (axes, parameter.ty.span(), what))
    });
    // A lone expression may be a whole shape, so it says nothing.
    let domain = options
        .domain
        .iter()
        .filter(|domain| domain.parts.len() > 1)
        .map(|domain| (domain.parts.len(), domain.span(), "the domain"));
    let mut claims = of_parameters
        .chain(domain)
        .chain(options.block.iter().map(|block| (block.parts.len(), block.span(), "the block")));
    let Some((axes, _, first)) = claims.next() else { return Ok(1) };
    claims.find(|claim| claim.0 != axes).map_or(Ok(axes), |(other, span, second)| {
        Err(Error::new(span, format!("{second} is {other}-D, but {first} is {axes}-D\nhelp: give both the same number of axes")))
    })
}

pub(super) fn kernel(kernel: &Definition) -> Result<()> {
    let mut errors = kernel.parameters.iter().enumerate().filter_map(|(at, parameter)| {
        if parameter.name.unraw().to_string().starts_with("__") {
            let message = "names that start with two underscores are the launch wrapper's own\nhelp: rename this parameter";
            return Some(Error::new(parameter.name.span(), message));
        }
        let message = repeats(parameter, &kernel.parameters[..at])
            .or_else(|| outlives_launch(parameter))
            .or_else(|| misfits(kernel, parameter))?;
        Some(Error::new_spanned(&parameter.ty, message))
    });
    if let Some(mut first) = errors.next() {
        first.extend(errors);
        return Err(first);
    }
    options(kernel)?;
    let sets_domain = |parameter: &Parameter| parameter.meaning.sets_domain;
    if kernel.options.domain.is_none() && !kernel.parameters.iter().any(sets_domain) {
        let example = kernel.parameters.iter().find(|parameter| parameter.is_view());
        let example = example.map_or("n".into(), |parameter| {
            format!("{}.{}()", parameter.name, if kernel.axes == 1 { "len" } else { "shape" })
        });
        let message = format!(
            "nothing says how many items this kernel has\nhelp: take `&T` or `&mut T`, or declare it: `#[gpu_kernel(domain = {example})]`"
        );
        return Err(Error::new(name_span(kernel), message));
    }
    Ok(())
}

/// The options that need another, or some parameter.
fn options(kernel: &Definition) -> Result<()> {
    let (options, name) = (&kernel.options, name_span(kernel));
    let has_grid = kernel.parameters.iter().any(|other| other.meaning.team == Some(Team::Grid));
    let has_blocks = kernel.is_cooperative() && !has_grid;
    let pipelines = kernel.parameters.iter().filter(|it| it.meaning.has_barriers).count();
    let (span, message) = match (&options.cluster, &options.min_blocks) {
        (Some(cluster), _) if !has_blocks => (
            cluster.span(),
            "a cluster is made of blocks that work together\nhelp: take a `ThreadBlock` or `Roles`, and no `ThreadGrid`",
        ),
        (Some(limit), _) | (_, Some(limit)) if options.block.is_none() => (
            limit.span(),
            "this depends on the size of a block\nhelp: declare that too, as in `block = 256`",
        ),
        _ if options.is_persistent && !(has_blocks && kernel.axes == 1) => (
            name,
            "a `persistent` kernel's blocks step through a 1-D domain by themselves\nhelp: give it one axis and a `ThreadBlock`, and no `ThreadGrid`",
        ),
        _ if kernel.has_roles() && (has_grid || options.block.is_none()) => (
            name,
            "a kernel with `Roles` has a declared block, and no `ThreadGrid`\nhelp: write `block = 384` for a producer and two consumers",
        ),
        _ if pipelines > MOST_PIPELINES => (
            name,
            "a kernel has at most 6 pipelines\nhelp: put tiles that are used together in one stage",
        ),
        _ => return Ok(()),
    };
    Err(Error::new(span, message))
}

fn name_span(kernel: &Definition) -> Span {
    kernel.function.sig.ident.span()
}

fn repeats(parameter: &Parameter, earlier: &[Parameter]) -> Option<&'static str> {
    let own = parameter.meaning.only_one?;
    (earlier.iter().any(|earlier| earlier.meaning.only_one == Some(own)))
        .then_some("a kernel takes this once\nhelp: remove one of the two")
}

/// The entry's types refuse this too, but in terms of generated code.
fn outlives_launch(parameter: &Parameter) -> Option<&'static str> {
    let is_static = |ty| text::find(ty, |word| word == "static").is_some();
    (is_static(&parameter.ty) && !parameter.meaning.data_type.as_ref().is_some_and(is_static))
        .then_some("a kernel has this only while it runs, so it cannot be `'static`\nhelp: leave the lifetime out")
}

/// Why the parameter does not go with the rest of the kernel, if it does not.
fn misfits(kernel: &Definition, parameter: &Parameter) -> Option<&'static str> {
    let (is_cooperative, meaning) = (kernel.is_cooperative(), &parameter.meaning);
    let has_grid = kernel.parameters.iter().any(|other| other.meaning.team == Some(Team::Grid));
    Some(match meaning.is_optional {
        _ if has_grid && meaning.scope != Scope::Any => {
            "with a `ThreadGrid` each thread takes several items, so has no index or element of its own\nhelp: loop over `grid.items()`, and take `&[T]` or `Scatter<T>`"
        }
        _ if kernel.options.is_persistent && meaning.scope != Scope::Any => {
            "a `persistent` kernel's blocks each take several parts of the domain, so have none of their own\nhelp: take `&[T]` or `Scatter<T>`, and step by `block.grid_size()`"
        }
        _ if meaning.needs_roles && !kernel.has_roles() => {
            "this is for a block that splits into a producer and consumers\nhelp: add a parameter `#[roles] roles: Roles`"
        }
        _ if meaning.needs_team && !is_cooperative => {
            "this is for threads that work together\nhelp: add a parameter `block: ThreadBlock`"
        }
        _ if meaning.scope == Scope::Block && kernel.options.block.is_none() => {
            "the caller must know how many blocks there are to size this\nhelp: declare the block: `#[gpu_kernel(block = 256)]`"
        }
        Some(false) if is_cooperative => {
            "in a cooperative kernel, threads past the end of the domain run too, and have no element\nhelp: take an `Option` of this, which is `None` for them"
        }
        Some(true) if !is_cooperative => {
            "every item of this kernel has its element\nhelp: remove the `Option`, or take a `ThreadBlock` to make the kernel cooperative"
        }
        _ if meaning.is_unchecked && !matches!(kernel.function.sig.safety, Safety::Unsafe(_)) => {
            "nothing checks what a kernel does with a raw pointer\nhelp: declare it as an `unsafe fn`, or take `&[T]` or `Scatter<T>`"
        }
        _ => return None,
    })
}
