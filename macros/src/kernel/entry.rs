//! What the CPU's and the GPU's entries share: their parameters, and the call of the user's
//! function. Every name here starts with `__`, so as to hide none of the user's.

use super::Kernel;
use super::instances;
use super::parameter::{Kind, Parameter, Part, View};
use crate::layout::bare;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{GenericArgument, Ident, Type};
use warpfit_compiler::Aliasing;

/// One parameter of an entry, after the domain.
pub(super) struct EntryParameter {
    pub name: Ident,
    pub ty: TokenStream,
    pub aliasing: Aliasing,
}

pub(super) fn data(position: usize) -> Ident {
    format_ident!("__data_{position}")
}

fn shape(position: usize) -> Ident {
    format_ident!("__shape_{position}")
}

pub(super) fn tile(position: usize) -> Ident {
    format_ident!("__TILE_{position}")
}

/// In the order in which the runtime packs them.
pub(super) fn parameters(kernel: &Kernel) -> Vec<EntryParameter> {
    let private = private();
    let mut all = Vec::new();
    for (position, parameter) in kernel.parameters.iter().enumerate() {
        let mut add = |name, ty, aliasing| all.push(EntryParameter { name, ty, aliasing });
        match &parameter.kind {
            Kind::Index(_) | Kind::Block => {}
            Kind::Value => {
                let ty = &parameter.ty;
                add(data(position), quote!(#private::Value<#ty>), Aliasing::Unknown);
            }
            Kind::Grid => add(data(position), quote!(*mut u32), Aliasing::Unknown),
            Kind::Shared(..) => add(data(position), quote!(#private::Region), Aliasing::Unknown),
            Kind::View(View { element, is_written, part }) => {
                let aliasing = match part {
                    Part::Pointer => Aliasing::Shared,
                    _ if !is_written => Aliasing::ReadOnly,
                    Part::Whole { .. } => Aliasing::Shared,
                    _ if is_numbers(kernel, element) => Aliasing::Exclusive,
                    _ => Aliasing::Whole,
                };
                add(data(position), quote!(*mut #element), aliasing);
                add(shape(position), quote!(#private::Shape), Aliasing::Unknown);
            }
        }
    }
    all
}

/// Whether a type is written as numbers alone, in every instance, so that any mix of an old and a
/// new value is valid.
fn is_numbers(kernel: &Kernel, ty: &Type) -> bool {
    let name_of = |ty: &Type| match bare(ty) {
        Type::Path(path) if path.qself.is_none() => path.path.get_ident().map(Ident::to_string),
        _ => None,
    };
    let is_number = |ty: &Type| {
        name_of(ty).is_some_and(|name| {
            name.strip_prefix(['u', 'i', 'f'])
                .is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok())
        })
    };
    let choices = kernel
        .options
        .instances
        .iter()
        .find(|(name, _)| name_of(ty).is_some_and(|own| *name == own));
    match (bare(ty), choices) {
        (Type::Array(array), _) => is_numbers(kernel, &array.elem),
        (_, Some((_, choices))) => choices
            .iter()
            .all(|choice| matches!(choice, GenericArgument::Type(ty) if is_number(ty))),
        _ => is_number(ty),
    }
}

/// The constants for a declared block and tiles, which [`call`] and the descriptions use.
pub(super) fn constants(kernel: &Kernel) -> TokenStream {
    let block = kernel.options.block.iter().map(|block| block.padded());
    let tiles = kernel.parameters.iter().enumerate().filter_map(|(position, parameter)| {
        let Part::Whole { tile: Some(sizes), .. } = parameter.part()? else { return None };
        let (name, sizes) = (tile(position), sizes.padded());
        Some(quote!(const #name: [usize; 3] = #sizes;))
    });
    quote! {
        #(const __BLOCK: [usize; 3] = #block;)*
        #(#tiles)*
    }
}

/// The call for the thread at `__at`. `instead` may supply an argument of its own.
pub(super) fn call(
    kernel: &Kernel,
    instead: impl Fn(usize, &Parameter) -> Option<TokenStream>,
) -> TokenStream {
    let arguments = kernel.parameters.iter().enumerate().map(|(position, parameter)| {
        instead(position, parameter).unwrap_or_else(|| argument(position, parameter))
    });
    let (name, generics) = (
        &kernel.function.sig.ident,
        instances::parameters(&kernel.function.sig.generics).map(|(name, _)| name),
    );
    quote!(#name::<#(#generics),*>(#(#arguments),*))
}

fn argument(position: usize, parameter: &Parameter) -> TokenStream {
    let (data, shape) = (data(position), shape(position));
    let View { element, is_written, part } = match &parameter.kind {
        Kind::Value => return quote!(#data.get()),
        Kind::Index(1) => return quote!(__at.index[0]),
        Kind::Index(2) => return quote!((__at.index[0], __at.index[1])),
        Kind::Index(_) => return quote!((__at.index[0], __at.index[1], __at.index[2])),
        Kind::Block => return quote!(__at.thread_block()),
        Kind::Grid => return quote!(__at.thread_grid(#data)),
        Kind::Shared(contents, None) => return quote!(__at.shared::<#contents>(__at.region(#data))),
        Kind::Shared(element, Some(_)) => return quote!(__at.shared_slice::<#element>(#data)),
        Kind::View(view) => view,
    };
    let owned = |method: &str, is_optional: bool| {
        let method = format_ident!("{method}{}", if *is_written { "_mut" } else { "" });
        let own = quote!(__at.#method(#data, &#shape));
        if is_optional {
            quote!(if __at.in_domain() { ::core::option::Option::Some(#own) } else { ::core::option::Option::None })
        } else {
            own
        }
    };
    match part {
        Part::Element { is_optional } => owned("element", *is_optional),
        Part::Chunk { is_optional, .. } => owned("chunk", *is_optional),
        Part::PerWarp => quote!(__at.per_warp(#data)),
        Part::PerBlock => quote!(__at.per_block(#data)),
        Part::Pointer => quote!(#data),
        Part::Whole { cell, axes, tile: sizes } => {
            let (private, slice, tile) = (private(), format_ident!("slice{axes}"), tile(position));
            let narrowed = sizes
                .as_ref()
                .map(|_| quote!(let (#data, #shape) = __at.tile(#data, &#shape, #tile);));
            let cells = if *is_written {
                quote!(#private::as_cells::<#element, #cell>(#data))
            } else {
                quote!(#data)
            };
            quote!({ #narrowed __at.#slice(#cells, &#shape) })
        }
    }
}

pub(super) fn private() -> TokenStream {
    let runtime = crate::runtime();
    quote!(#runtime::__private)
}
