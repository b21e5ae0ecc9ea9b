//! `launch!`.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprCall, Ident, Result, Token, parse_quote};

const OVERRIDES: [&str; 7] =
    ["block", "grid", "shared_bytes", "domain", "stream", "tune", "replayable"];
const USAGE: &str = "`launch!` starts with a call of a kernel\nhelp: write `launch!(kernel(&gpu, ..), block = 256)`";
/// Each is compiled and timed.
const MOST_VARIANTS: usize = 64;

/// A value for each name in `tune(..)`.
type Variant = Vec<(Ident, Expr)>;

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    parse.parse2(input)
}

fn parse(input: ParseStream) -> Result<TokenStream> {
    let mut call = match input.parse()? {
        Expr::Call(call) if !call.args.is_empty() => call,
        other => return Err(Error::new_spanned(other, USAGE)),
    };
    let (mut names, mut values, mut variants) = (Vec::<Ident>::new(), Vec::<Expr>::new(), None);
    while !input.is_empty() && input.parse::<Token![,]>().map(|_| !input.is_empty())? {
        let name: Ident = input.parse()?;
        if !OVERRIDES.iter().any(|known| name == known) {
            return Err(crate::unknown_word(&name, "override", &OVERRIDES));
        } else if names.contains(&name) {
            return Err(crate::given_twice(&name));
        } else if name == "tune" && input.peek(syn::token::Paren) {
            variants = Some(parse_variants(input, &call.func)?);
        }
        let is_bare = (name == "tune" || name == "replayable") && !input.peek(Token![=]);
        values.push(if is_bare { parse_quote!(true) } else { crate::kernel::value(&name, input)? });
        names.push(name);
    }
    let overrides = quote!(#(.#names(#values))*);
    if let Some(variants) = variants {
        return Ok(among(&variants, &call, &overrides));
    }
    call.args[0] = overridden(&call.args[0], &overrides);
    Ok(quote!(#call))
}

fn overridden(target: &impl ToTokens, overrides: &TokenStream) -> Expr {
    let private = crate::private();
    // The literal has no suffix, because `Overridden` learns from its type what is being called.
    parse_quote!(&#private::Overridden::new(#target, 0) #overrides)
}

/// Every combination of the values in `(NAME = [..], ..)`.
fn parse_variants(input: ParseStream, callee: &Expr) -> Result<Vec<Variant>> {
    const HELP: &str = "help: write `launch!(kernel::<TILE>(&gpu, ..), tune(TILE = [16, 32]))`";
    let lists;
    let span = syn::parenthesized!(lists in input).span.join();
    let mut variants = vec![Variant::new()];
    for list in Punctuated::<Expr, Token![,]>::parse_terminated(&lists)? {
        let (name, values) = match &list {
            Expr::Assign(list) => {
                match (syn::parse2::<Ident>(list.left.to_token_stream()), &*list.right) {
                    (Ok(name), Expr::Array(values)) if !values.elems.is_empty() => {
                        Some((name, &values.elems))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
        .ok_or_else(|| {
            Error::new_spanned(&list, format!("that is no name with a list of values\n{HELP}"))
        })?;
        let callee = callee.to_token_stream();
        if variants[0].iter().any(|(earlier, _)| *earlier == name) {
            return Err(crate::given_twice(&name));
        } else if substituted(callee.clone(), &vec![(name.clone(), parse_quote!(0))]).to_string()
            == callee.to_string()
        {
            return Err(Error::new(
                name.span(),
                format!("`{name}` is not among the call's generic arguments\n{HELP}"),
            ));
        } else if variants.len() * values.len() > MOST_VARIANTS {
            return Err(Error::new(
                span,
                format!("that makes more than {MOST_VARIANTS} variants\nhelp: list fewer values"),
            ));
        }
        let with_each = |variant: &Variant| {
            Vec::from_iter(
                values
                    .iter()
                    .map(|value| [&variant[..], &[(name.clone(), value.clone())]].concat()),
            )
        };
        variants = variants.iter().flat_map(with_each).collect();
    }
    Ok(variants)
}

/// The arguments are evaluated once. The callee and the overrides are written out for each variant.
fn among(variants: &[Variant], call: &ExprCall, overrides: &TokenStream) -> TokenStream {
    let own = |name: &str| format_ident!("__{name}", span = Span::mixed_site());
    let (private, on, number) = (crate::private(), own("on"), own("number"));
    let (values, count) = (call.args.iter(), variants.len());
    let names = Vec::from_iter((0..call.args.len()).map(|at| own(&format!("argument_{at}"))));
    let (target, arguments) = (&names[0], &names[1..]);
    let arms = variants.iter().enumerate().map(|(at, variant)| {
        let callee = substituted(call.func.to_token_stream(), variant);
        let target = overridden(&on, &substituted(overrides.clone(), variant));
        let pattern = if at + 1 < count { quote!(#at) } else { quote!(_) };
        quote!(#pattern => #callee(#target, #(#arguments),*),)
    });
    quote!(match (#(#values,)*) {
        (#(#names,)*) => #private::launch_fastest(#target, #count, |#on, #number| match #number { #(#arms)* }),
    })
}

fn substituted(tokens: TokenStream, variant: &Variant) -> TokenStream {
    let each = tokens.into_iter().map(|token| match token {
        TokenTree::Ident(ident) => match variant.iter().find(|(name, _)| *name == ident) {
            Some((_, value @ (Expr::Lit(_) | Expr::Path(_)))) => quote!(#value),
            Some((_, value)) => quote!({ #value }),
            None => quote!(#ident),
        },
        TokenTree::Group(group) => {
            let mut new = Group::new(group.delimiter(), substituted(group.stream(), variant));
            new.set_span(group.span());
            quote!(#new)
        }
        other => quote!(#other),
    });
    each.collect()
}
