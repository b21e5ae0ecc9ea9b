//! `gpu_map!`.

use crate::closure::Closure;
use crate::kernel::{self, Passing};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Pat, PatType, Result, Token};

const USAGE: &str =
    "`gpu_map!` takes a device, then a closure\nhelp: write `gpu_map!(&gpu, |x: &mut f32| ..)`";

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream| {
        let target: Expr = input.parse()?;
        input.parse::<Token![,]>().map_err(|_| Error::new_spanned(&target, USAGE))?;
        let closure = match input.parse()? {
            Expr::Closure(closure) => closure,
            Expr::Group(syn::ExprGroup { expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) => {
                syn::parse2(expr.into_token_stream())?
            }
            other => return Err(Error::new_spanned(other, USAGE)),
        };
        input.parse::<Option<Token![,]>>().map(|_| (target, closure))
    };
    let (target, closure) = parse.parse2(kernel::text::with_brackets(input))?;
    let typed = |input: &Pat| match input {
        Pat::Type(typed) => Ok(typed.clone()),
        _ => Err(Error::new_spanned(
            input,
            "each parameter needs its type, which says how it is passed\nhelp: write `x: &f32`, `y: &mut f32` or `a: f32`",
        )),
    };
    let parameters = closure.inputs.iter().map(typed).collect::<Result<Vec<PatType>>>()?;
    let (runtime, mut arguments) = (crate::runtime(), Vec::new());
    for (name, passing) in
        parameters.iter().map(kernel::passing).collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        arguments.push(match passing {
            Passing::Value => quote!(#name),
            Passing::Reference => quote!(&#name),
            // A method call borrows a buffer and a `&mut` to one alike.
            Passing::MutableReference => {
                quote!(&mut { use #runtime::AsViewMut as _; #name.view_mut() })
            }
        });
    }
    let (mut plain, body) = (closure.clone(), &closure.body);
    for input in &mut plain.inputs {
        if let Pat::Type(typed) = input {
            typed.attrs.clear();
        }
    }
    let plain = Closure::of(plain)?;
    let (function, generics) = match plain.depends_on_function() {
        true => forwarding(&plain, &parameters),
        false => (quote!(fn gpu_map(#(#parameters),*) { #body }), TokenStream::new()),
    };
    let wrapper = kernel::expand(TokenStream::new(), function);
    arguments.extend(plain.depends_on_function().then(|| plain.expand()).transpose()?);
    Ok(quote!({
        #wrapper
        gpu_map #generics(#target, #(#arguments),*)
    }))
}

/// A closure that needs its surroundings is passed to an open kernel, which only calls it.
fn forwarding(closure: &Closure, parameters: &[PatType]) -> (TokenStream, TokenStream) {
    let names =
        Vec::from_iter(parameters.iter().enumerate().map(|(at, typed)| match &*typed.pat {
            Pat::Ident(binding) => binding.ident.clone(),
            _ => format_ident!("argument_{at}"),
        }));
    let attributes = parameters.iter().map(|typed| &typed.attrs);
    let types =
        Vec::from_iter(parameters.iter().map(|it| closure.outside_impl(it.ty.to_token_stream())));
    let declared = quote!(#(#(#attributes)* #names: #types,)*);
    let used = closure.generics.used_by(&declared.to_string());
    let [generics, arguments, clause] =
        [used.declared(""), used.names(), used.clause()].map(|text| crate::tokens(&text));
    let kernel = quote! {
        fn gpu_map<#generics TheClosure: Fn(#(#types),*)>(#declared the_closure: TheClosure) where #clause {
            the_closure(#(#names),*)
        }
    };
    (kernel, quote!(::<#arguments _>))
}
