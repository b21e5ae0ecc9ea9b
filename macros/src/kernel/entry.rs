//! What the CPU's and the GPU's entries share: how each takes a parameter, and the call of the user's
//! function. Every name here starts with `__`, so as to hide none of the user's.

use super::parameter::{Packed, Parameter, tile_constant};
use super::{Definition, instances};
use crate::private;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

/// One parameter of a GPU's entry, after the domain.
pub(super) struct OnGpu {
    pub name: Ident,
    pub ty: TokenStream,
    /// A constant expression for its `Aliasing`.
    pub aliasing: TokenStream,
}

/// What a GPU's entry takes for one of the kernel's parameters.
pub(super) fn on_gpu(parameter: &Parameter) -> Vec<OnGpu> {
    let (private, ty) = (private(), &parameter.meaning.data_type);
    let plain = |name, ty| OnGpu { name, ty, aliasing: quote!(#private::Aliasing::Unknown) };
    match (&parameter.meaning.packed, on_cpu(parameter)) {
        (Some((_, Packed::View(aliasing))), _) => vec![
            OnGpu { name: parameter.data(), ty: quote!(*mut #ty), aliasing: aliasing.clone() },
            plain(parameter.shape(), quote!(#private::Shape)),
        ],
        (_, taken) => Vec::from_iter(taken.map(|(_, ty)| plain(parameter.data(), ty))),
    }
}

/// What the launch packs for a parameter: a pattern that gives the entry's variables, and its type.
pub(super) fn on_cpu(parameter: &Parameter) -> Option<(TokenStream, TokenStream)> {
    let (private, ty) = (private(), &parameter.meaning.data_type);
    let (data, shape) = (parameter.data(), parameter.shape());
    Some(match parameter.meaning.packed.as_ref()?.1 {
        Packed::Value => (quote!(#data), quote!(#private::Value<#ty>)),
        Packed::View(_) => (
            quote!(#private::PackedView { data: #data, shape: #shape }),
            quote!(#private::PackedView<#ty>),
        ),
        Packed::Region => (quote!(#data), quote!(#private::Region)),
        Packed::Word => (quote!(#data), quote!(*mut u32)),
    })
}

/// The constants for a declared block and tiles, which [`call`] and the descriptions use.
pub(super) fn constants(kernel: &Definition) -> TokenStream {
    let block = kernel.options.block.iter().map(|block| block.padded());
    let tiles = kernel.parameters.iter().filter_map(|parameter| {
        let sizes = parameter.meaning.tile.as_ref()?.padded();
        let name = tile_constant(parameter.position);
        Some(quote!(const #name: [usize; 3] = #sizes;))
    });
    quote! {
        #(const __BLOCK: [usize; 3] = #block;)*
        #(#tiles)*
    }
}

/// The call for the thread at `__at`. `instead` may supply an argument of its own.
pub(super) fn call(
    kernel: &Definition,
    instead: impl Fn(&Parameter) -> Option<TokenStream>,
) -> TokenStream {
    let arguments = (kernel.parameters.iter())
        .map(|parameter| instead(parameter).unwrap_or_else(|| parameter.meaning.bound.clone()));
    let function = function(kernel);
    quote!(#function(#(#arguments),*))
}

/// The user's function, with the generic arguments that are in scope.
pub(super) fn function(kernel: &Definition) -> TokenStream {
    let (name, generics) = (
        &kernel.function.sig.ident,
        instances::parameters(&kernel.function.sig.generics).map(|(name, _)| name),
    );
    quote!(#name::<#(#generics),*>)
}
