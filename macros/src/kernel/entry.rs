//! What the CPU's and the GPU's entries share: how each takes a parameter, and the call of the user's
//! function. Every name here starts with `__`, so as to hide none of the user's.

use super::parameter::{Packed, Parameter, tile_constant};
use super::{Definition, instances};
use crate::private;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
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

/// The name and value of each constant for a declared block, limit or tile, which [`call`] and the descriptions use.
pub(super) fn sizes(kernel: &Definition) -> Vec<(Ident, TokenStream)> {
    let block = kernel.options.block.iter().map(|block| (format_ident!("__BLOCK"), block.padded()));
    let tiles = kernel.parameters.iter().filter_map(|parameter| {
        Some((tile_constant(parameter.position), parameter.meaning.tile.as_ref()?.padded()))
    });
    let limits = kernel.options.limits().map(|limits| (format_ident!("__LIMITS"), limits));
    block.chain(limits).chain(tiles).collect()
}

/// Those as items.
pub(super) fn constants(kernel: &Definition) -> TokenStream {
    let (names, values): (Vec<_>, Vec<_>) = sizes(kernel).into_iter().unzip();
    quote!(#(const #names: [usize; 3] = #values;)*)
}

/// The call of `function` for the thread at `__at`. `instead` may supply an argument of its own.
pub(super) fn call(
    kernel: &Definition,
    function: &TokenStream,
    instead: impl Fn(&Parameter) -> Option<TokenStream>,
) -> TokenStream {
    let arguments = (kernel.parameters.iter())
        .map(|parameter| instead(parameter).unwrap_or_else(|| parameter.meaning.bound.clone()));
    let call = quote!(#function(#(#arguments),*));
    if !kernel.has_roles() {
        return call;
    }
    let (private, cluster) = (private(), cluster(kernel));
    let pipelines = kernel.parameters.iter().filter(|it| it.meaning.has_barriers).count();
    quote!({
        let __member = #private::Member::join(&__at, #cluster, #pipelines);
        #call;
        __member.leave();
    })
}

/// The blocks in a cluster, where [`constants`] are in scope.
pub(super) fn cluster(kernel: &Definition) -> TokenStream {
    kernel.options.cluster.as_ref().map_or(quote!(1), |_| quote!(__LIMITS[0]))
}

/// The user's function, with the generic arguments that are in scope.
pub(super) fn function(kernel: &Definition) -> TokenStream {
    let signature = &kernel.function.sig;
    let (name, generics) = (&signature.ident, instances::parameters(&signature.generics));
    let generics = generics.map(|(name, _)| name);
    quote!(#name::<#(#generics),*>)
}
