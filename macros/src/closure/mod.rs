//! `gpu_fn!`.
//!
//! It expands to the closure itself, so that rustc infers its types as for any other. Beside that go
//! the marks from which the compiler learns those types, and the closure's text.

mod free;

use crate::kernel::{registry, text};
use crate::{private, tokens};
use free::Free;
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Error, Expr, ExprClosure, Ident, ItemFn, Pat, Result, ReturnType};
use warpfit_compiler::{Enclosing, Generics, MappedText, Site, SiteKind, TAG_MARK, capture_mark};

const USAGE: &str =
    "`gpu_fn!` takes a closure, or the name of a function\nhelp: write `gpu_fn!(|x| x * scale)`";
/// As many as `marks.rs` has functions for.
const MOST_ARGUMENTS: usize = 8;

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let mut expression = syn::parse2(text::with_brackets(input))?;
    while let Expr::Group(syn::ExprGroup { expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) =
        expression
    {
        expression = *expr;
    }
    match expression {
        Expr::Closure(closure) if closure.asyncness.is_none() => Closure::of(closure)?.expand(),
        Expr::Path(function) => {
            let registry = registry();
            Ok(quote!({ #registry #function }))
        }
        other => Err(Error::new_spanned(other, USAGE)),
    }
}

/// A closure, and what it takes from the function around it.
pub(crate) struct Closure {
    syntax: ExprClosure,
    captures: Vec<Free>,
    pub generics: Generics,
    self_type: Option<TokenStream>,
}

impl Closure {
    pub(crate) fn of(syntax: ExprClosure) -> Result<Self> {
        let is_variable = |Free { name, arguments }: &Free| {
            let word = name.unraw().to_string();
            match Enclosing::of(&text::written(name.span()), "") {
                _ if word == "self" => true,
                Some(around) => around.has_variable(&word),
                None => arguments.is_none() && word.starts_with(char::is_lowercase),
            }
        };
        let captures = Vec::from_iter(free::names(&syntax).into_iter().filter(is_variable));
        if let Some(Free { name, .. }) = captures.iter().find(|free| free.name == "self") {
            return Err(Error::new(
                name.span(),
                "a GPU's closure cannot capture `self`\nhelp: copy what it needs into a variable first",
            ));
        }
        // A macro that the closure has passed through may be in another function, or in none.
        let first = syntax.inputs_begin.span;
        let around = Enclosing::of(&text::written(first), "|");
        let generics = around.as_ref().map(Enclosing::generics).unwrap_or_default();
        let self_type = around.and_then(|around| around.self_type()).map(|ty| tokens(&ty));
        Ok(Self { syntax, captures, generics, self_type })
    }

    /// Whether it would mean something else, or nothing, outside that function.
    pub(crate) fn depends_on_function(&self) -> bool {
        let is_generic = |word: &str| self.generics.parameters.iter().any(|own| own.0 == word);
        !self.captures.is_empty()
            || text::find(&self.syntax, |word| {
                is_generic(word) || (word == "Self" && self.self_type.is_some())
            })
            .is_some()
    }

    /// The code with `Self` spelt out.
    pub(crate) fn outside_impl(&self, code: TokenStream) -> TokenStream {
        let spelt = |token| match (token, &self.self_type) {
            (TokenTree::Ident(word), Some(ty)) if word == "Self" => ty.clone(),
            (TokenTree::Group(group), _) => {
                let mut new = Group::new(group.delimiter(), self.outside_impl(group.stream()));
                new.set_span(group.span());
                new.into_token_stream()
            }
            (other, _) => other.into(),
        };
        code.into_iter().map(spelt).collect()
    }

    pub(crate) fn expand(&self) -> Result<TokenStream> {
        let (private, at) = (private(), text::written(Span::call_site()));
        let (made, registry) = (self.maker()?, registry());
        let origins = text::origins(&made);
        let id = warpfit_compiler::kernel_id("closure", &at, &origins);
        let tag =
            id.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(131).wrapping_add(byte.into()));
        let record = warpfit_compiler::record(|| {
            let (captures, arity) = (self.captures.len(), self.syntax.inputs.len());
            let mut text = MappedText::default();
            text::mapped(&made, &mut text);
            let (written, generics) = ((at.clone(), origins.clone()), self.generics.clone());
            Site { written, generics, text, kind: SiteKind::Closure { tag, captures, arity } }
        });
        let tag = quote!(#tag);
        let captures =
            self.captures.iter().enumerate().map(|(at, free)| self.capture(free, at, &tag));
        let captures = captures.collect::<Result<Vec<_>>>()?;
        let names = self.captures.iter().map(|free| &free.name);
        let [marker, declared, arguments] = [
            self.generics.marker("__Site"),
            self.generics.declared(": ?::core::marker::Sized"),
            self.generics.names(),
        ]
        .map(|text| tokens(&text));
        let closure = self.probed(&tag);
        Ok(quote!({
            #registry
            #marker
            impl<#declared> #private::Site for __Site<#arguments> {
                const RECORD: &'static str = #record;
            }
            #(#captures)*
            #private::mark_closure::<__Site<#arguments>, _, _>(|| (), (#(&#names,)*));
            #closure
        }))
    }

    /// Binding it anew has the closure capture all of it, and just it, whatever the edition.
    fn capture(
        &self,
        Free { name, arguments }: &Free,
        at: usize,
        tag: &TokenStream,
    ) -> Result<TokenStream> {
        let private = respanned(private(), name.span());
        let check = match arguments {
            None => quote_spanned!(name.span()=> #private::captured(#private::type_of(&#name));),
            Some(count @ ..=MOST_ARGUMENTS) => {
                let (called, signature) =
                    (format_ident!("called_with_{count}"), format_ident!("__signature"));
                let probe = self.probe(tag, 2 * at + 1, &signature);
                quote_spanned!(name.span()=> let #signature = #private::#called(&#name); #probe)
            }
            Some(_) => {
                let message = format!(
                    "a captured function takes at most {MOST_ARGUMENTS} arguments\nhelp: pass some as a tuple"
                );
                return Err(Error::new(name.span(), message));
            }
        };
        let probe = self.probe(tag, 2 * at, name);
        Ok(
            quote!(#[allow(clippy::redundant_locals, non_snake_case)] let #name = #name; #check #probe),
        )
    }

    /// Has the census's lint show the type of a variable. rustc shows none in another crate's macro,
    /// so this takes the closure's place.
    fn probe(&self, tag: &TokenStream, number: usize, variable: &Ident) -> TokenStream {
        let span = self.syntax.inputs_begin.span;
        let private = respanned(private(), span);
        let dropped = quote_spanned!(span=> ::core::mem::drop(&#private::probe::<#tag, #number, _>(&#variable)));
        quote!(#[allow(dropping_references, unreachable_code)] if false { #dropped; })
    }

    /// The closure, with a probe for each parameter and for the result.
    fn probed(&self, tag: &TokenStream) -> TokenStream {
        let ExprClosure { inputs, output, body, .. } = &self.syntax;
        let (first, mut parameters, mut statements) =
            (2 * self.captures.len(), Vec::new(), Vec::new());
        for (at, input) in inputs.iter().enumerate() {
            let (pattern, ty) = match input {
                Pat::Type(typed) => (&*typed.pat, Some(&typed.ty)),
                pattern => (pattern, None),
            };
            let (name, ty) = (format_ident!("__argument_{at}"), ty.into_iter());
            match pattern {
                Pat::Ident(own) if own.by_ref.is_none() && own.subpat.is_none() => {
                    parameters.push(quote!(#own #(: #ty)*));
                    statements.push(self.probe(tag, first + at, &own.ident));
                }
                _ => {
                    let probe = self.probe(tag, first + at, &name);
                    parameters.push(quote!(#name #(: #ty)*));
                    statements.push(quote!(#probe let #pattern = #name;));
                }
            }
        }
        let result = format_ident!("__result");
        let (probe, ty) = (
            self.probe(tag, first + inputs.len(), &result),
            match output {
                ReturnType::Type(_, ty) => Some(quote!(: #ty)),
                ReturnType::Default => None,
            },
        );
        quote!(move |#(#parameters),*| #output {
            #(#statements)*
            let #result #ty = #body;
            #probe
            #result
        })
    }

    /// The function that makes the same closure in a slice.
    fn maker(&self) -> Result<ItemFn> {
        let (private, tag) = (private(), format_ident!("{TAG_MARK}"));
        let names = self.captures.iter().map(|free| &free.name);
        let types = (0..self.captures.len()).map(|at| format_ident!("{}", capture_mark(at)));
        let closure = self.outside_impl(self.probed(&quote!(#tag)));
        syn::parse2(
            quote!(fn make() -> Self::Value { #(let #names: #types = #private::any();)* #closure }),
        )
    }
}

fn respanned(code: TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: TokenTree| {
        token.set_span(span);
        token
    };
    code.into_iter().map(respan).collect()
}
