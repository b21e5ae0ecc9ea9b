//! `#[derive(DeviceCopy)]`.

use crate::layout::{fingerprint, named};
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Error, Fields, Ident, Result, Type, parse_quote};

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let (mut input, runtime): (DeriveInput, _) = (syn::parse2(input)?, crate::runtime());
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a type that borrows points into host memory, so cannot be copied to a GPU\nhelp: hold the data itself, or an index into a buffer",
        ));
    }
    refuse_collections(&input.data)?;
    let reprs = reprs(&input.attrs);
    let is_integer = |word: &&Ident| word.to_string().starts_with(['i', 'u']);
    let tag = reprs.iter().find(is_integer).map_or(quote!(isize), ToTokens::to_token_stream);
    let facts = match &input.data {
        Data::Struct(data) => {
            let offsets = data
                .fields
                .members()
                .map(|member| quote!(::core::mem::offset_of!(Self, #member) as u64));
            field_facts(&data.fields).chain(offsets).collect::<Vec<_>>()
        }
        Data::Enum(data) => data
            .variants
            .iter()
            .flat_map(|variant| {
                let discriminant = variant
                    .discriminant
                    .as_ref()
                    .map(|(_, value)| quote!({ let value: #tag = #value; value as u64 }));
                field_facts(&variant.fields).chain([name_fact(&variant.ident)]).chain(discriminant)
            })
            .chain(reprs.iter().map(name_fact))
            .collect(),
        Data::Union(data) => {
            return Err(Error::new(
                data.union_token.span,
                "`DeviceCopy` cannot be derived for a union\nhelp: use an enum, or implement `bytemuck::Pod`",
            ));
        }
    };
    let description = crate::describe::derived(&input.ident, &input.data);
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#runtime::DeviceCopy));
    }
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    Ok(quote! {
        impl #generics #runtime::__private::Fields for #name #arguments #bounds {
            const LAYOUT_OF_FIELDS: u64 = #runtime::__private::Fingerprint::of::<Self>() #(.with(#facts))*.finish();
        }

        // SAFETY: the constant above names every field's type as `DeviceCopy`.
        #[cfg(not(target_arch = "nvptx64"))]
        #[diagnostic::do_not_recommend]
        unsafe impl #generics #runtime::DeviceCopy for #name #arguments #bounds {
            const LAYOUT: u64 = <Self as #runtime::__private::Fields>::LAYOUT_OF_FIELDS;

            fn __describe(__value: &Self, _: #runtime::__private::Debugger, __out: &mut #runtime::__private::Description) {
                #description
            }
        }
    })
}

/// rustc would say twice that these are wrong: they are neither `Copy` nor plain data.
fn refuse_collections(data: &Data) -> Result<()> {
    let fields: Vec<_> = match data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    let is_collection = |ty: &&Type| {
        named(ty)
            .is_some_and(|(name, of)| matches!((&*name, of), ("Vec", Some(_)) | ("String", None)))
    };
    let message = "this points into host memory, which a GPU cannot read\nhelp: hold an array, or an index into a buffer that the kernel takes as `&[T]`";
    let found = fields.iter().map(|field| &field.ty).find(is_collection);
    found.map_or(Ok(()), |ty| Err(Error::new_spanned(ty, message)))
}

/// The bare words in `#[repr(..)]`, which decide where an enum's tag is and how wide.
fn reprs(attributes: &[Attribute]) -> Vec<Ident> {
    let lists = attributes.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let tokens =
        lists.filter_map(|repr| Some(repr.meta.require_list().ok()?.tokens.clone())).flatten();
    tokens
        .filter_map(|token| if let TokenTree::Ident(word) = token { Some(word) } else { None })
        .collect()
}

fn field_facts(fields: &Fields) -> impl Iterator<Item = TokenStream> {
    fields
        .iter()
        .flat_map(|field| field.ident.iter().map(name_fact).chain([fingerprint(&field.ty)]))
}

fn name_fact(name: &Ident) -> TokenStream {
    let hash = name
        .to_string()
        .bytes()
        .fold(0u64, |hash, byte| hash.wrapping_mul(131).wrapping_add(byte.into()));
    quote!(#hash)
}
