//! What the CPU's and the GPU's entries share: their parameters, and the call of the user's
//! function. Every name here starts with `__`, so as to hide none of the user's.

use super::Kernel;
use super::instances;
use super::parameter::{Kind, Parameter, Part, View};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

/// One parameter of an entry, after the domain.
pub(super) struct EntryParameter {
    pub name: Ident,
    pub ty: TokenStream,
    /// A constant expression for its `Aliasing`.
    pub aliasing: TokenStream,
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
    let (mut all, unknown) = (Vec::new(), || quote!(#private::Aliasing::Unknown));
    for (position, parameter) in kernel.parameters.iter().enumerate() {
        let mut add = |name, ty, aliasing| all.push(EntryParameter { name, ty, aliasing });
        match &parameter.kind {
            Kind::Index(_) | Kind::Block => {}
            Kind::Value => {
                let ty = &parameter.ty;
                add(data(position), quote!(#private::Value<#ty>), unknown());
            }
            Kind::Grid => add(data(position), quote!(*mut u32), unknown()),
            Kind::Shared(..) => add(data(position), quote!(#private::Region), unknown()),
            Kind::View(View { element, is_written, part }) => {
                let aliasing = match part {
                    Part::Pointer => quote!(#private::Aliasing::Shared),
                    _ if !is_written => quote!(#private::Aliasing::ReadOnly),
                    Part::Whole { .. } => quote!(#private::Aliasing::Shared),
                    _ => quote!(#private::Type::<#element>::OWNED),
                };
                add(data(position), quote!(*mut #element), aliasing);
                add(shape(position), quote!(#private::Shape), unknown());
            }
        }
    }
    all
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
