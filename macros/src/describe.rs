//! The code that describes a value part by part, so that two devices' results can be compared.

use crate::layout::{bare, named};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, Fields, Type};

/// A constant `Describer` for a type.
pub(crate) fn describer(ty: &impl ToTokens) -> TokenStream {
    let runtime = crate::runtime();
    quote!({
        #[allow(unused_imports)]
        use #runtime::__private::AnyType as _;
        #runtime::__private::Describer::new(#runtime::__private::Type::<#ty>::DESCRIBE, #runtime::__private::Type::<#ty>::DEBUG)
    })
}

/// The statement that describes `*__value` to `__out`, for a type with `#[derive(DeviceCopy)]`.
pub(crate) fn derived(name: &syn::Ident, data: &Data) -> TokenStream {
    let arms = match data {
        Data::Struct(data) => vec![arm(quote!(Self), name, &data.fields)],
        Data::Enum(data) => {
            let variants = data.variants.iter().map(|variant| (&variant.ident, &variant.fields));
            variants.map(|(name, fields)| arm(quote!(Self::#name), name, fields)).collect()
        }
        Data::Union(_) => Vec::new(),
    };
    quote!(match *__value { #(#arms)* })
}

fn arm(path: TokenStream, name: &syn::Ident, fields: &Fields) -> TokenStream {
    let (name, members) = (name.to_string(), fields.members());
    let (variables, parts) = parts(fields.iter().map(|field| &field.ty));
    let (open, close) = match fields {
        Fields::Named(_) => (" { ", " }"),
        Fields::Unnamed(_) => ("(", ")"),
        Fields::Unit => ("", ""),
    };
    let labels = fields
        .iter()
        .map(|field| field.ident.as_ref().map_or_else(String::new, |name| format!("{name}: ")));
    quote!(#path { #(#members: #variables),* } => {
        __out.open(::core::concat!(#name, #open));
        #(__out.next(#labels); #parts)*
        __out.close(#close);
    })
}

/// A variable for each type, and the statement that describes it.
fn parts<'a>(types: impl Iterator<Item = &'a Type>) -> (Vec<syn::Ident>, Vec<TokenStream>) {
    let part = |(at, ty)| {
        let (variable, statement) = (format_ident!("__part_{at}"), statement(ty));
        (variable.clone(), quote!({ let __part = #variable; #statement }))
    };
    types.enumerate().map(part).unzip()
}

/// Describes `__part`. Arrays, tuples and options are looked into, as for a layout's fingerprint.
fn statement(ty: &Type) -> TokenStream {
    match (bare(ty), named(ty)) {
        (Type::Array(array), _) => {
            let element = statement(&array.elem);
            quote!(__out.open("["); for __part in __part { __out.next(""); #element } __out.close("]");)
        }
        (Type::Tuple(tuple), _) => {
            let (variables, parts) = parts(tuple.elems.iter());
            quote!(let (#(#variables,)*) = __part; __out.open("("); #(__out.next(""); #parts)* __out.close(")");)
        }
        (_, Some((name, Some(inner)))) if name == "Option" => {
            let inner = statement(inner);
            quote!(match __part {
                ::core::option::Option::Some(__part) => { __out.open("Some("); #inner __out.close(")"); }
                ::core::option::Option::None => __out.close("None"),
            })
        }
        _ => {
            let describer = describer(ty);
            // SAFETY: the describer is for this type.
            quote!(unsafe { #describer.describe((&raw const __part).cast(), __out) };)
        }
    }
}
