//! A kernel with a generic parameter that has no list. Its wrapper finds the PTX at run time.

use super::parameter::{Packed, Parameter};
use super::{Definition, description, device, entry, host, instances, registry, text};
use crate::layout::bare;
use crate::private;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, GenericParam, ItemFn, Signature, Type, TypeParamBound, WherePredicate};
use warpfit_compiler::{Generics, SITE_MARK, Site, SiteKind};

/// Gives each parameter of type `impl Trait` a generic parameter, which the generated code can name.
pub(super) fn name_impl_traits(signature: &mut Signature) {
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        if let FnArg::Typed(typed) = input
            && let Type::ImplTrait(unnamed) = bare(&typed.ty)
        {
            let (name, bounds) =
                (format_ident!("Argument{position}", span = unnamed.span()), &unnamed.bounds);
            signature.generics.params.push(syn::parse_quote!(#name: #bounds));
            *typed.ty = syn::parse_quote!(#name);
        }
    }
}

/// `source` is the kernel as the user wrote it.
pub(super) fn expand(kernel: &Definition, source: TokenStream) -> TokenStream {
    let (private, ItemFn { sig, block, .. }) = (private(), &kernel.function);
    let (generics, name) = (generics(kernel), sig.ident.unraw().to_string());
    let record = warpfit_compiler::record(|| site(kernel, &source));
    let marker = crate::tokens(&generics.marker("__Site"));
    let (names, bounds) = (crate::tokens(&generics.names()), bounds(kernel));
    let declared = Vec::from_iter(instances::parameters(&sig.generics).map(|(_, it)| it));
    let predicates = sig.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let subject = quote!(__Site<#names> where #(#predicates,)* #bounds);

    // Constants that depend on generic parameters cannot be items.
    let (size_names, sizes): (Vec<_>, Vec<_>) = entry::sizes(kernel).into_iter().unzip();
    let sizes = quote!(#(#[allow(non_snake_case, unused_variables)] let #size_names: [usize; 3] = const { #sizes };)*);
    let (parameters, root) = (description::parameters(kernel), device::root_value(kernel));
    let on_cpu = description::on_cpu(kernel, quote!(Self::PARAMETERS));
    let outline = description::outline(kernel, quote!(Self::PARAMETERS));
    let (compiled, registry) = (description::compiled_fields(&name, None), registry());
    let data =
        kernel.parameters.iter().filter_map(|parameter| parameter.meaning.data_type.as_ref());
    let plain = kernel.parameters.iter().filter(|it| !is_generic(kernel, it)).map(device::layout);
    let calls = calls(sig);
    let find = quote! {
        #[inline]
        #sig #block

        #registry
        #[allow(dead_code)]
        const _: () = { #(let _: u64 = #plain;)* };
        #marker
        impl<#(#declared),*> #subject {
            const PARAMETERS: &'static [#private::Parameter] = { #sizes #parameters };

            unsafe fn on_cpu(__arguments: #private::Arguments<'_>, __work: &mut #private::Work<'_>) {
                #sizes
                #on_cpu
            }
        }
        impl<#(#declared),*> #private::Site for #subject {
            const RECORD: &'static str = #record;
        }
        // SAFETY: the outline is made from the same definition as the entry.
        unsafe impl<#(#declared),*> #private::OpenKernel for #subject {
            const ROOT: &'static #private::Root = #root;

            fn outline() -> #private::Kernel {
                #sizes
                #private::Kernel { #outline #compiled lines: &[], on_cpu: Self::on_cpu }
            }
        }
        #(#calls)*
        #private::instance::<__Site<#names>, (#(#data,)*)>()?
    };
    host::launcher(kernel, find, bounds)
}

fn is_generic(kernel: &Definition, parameter: &Parameter) -> bool {
    let names = || instances::parameters(&kernel.function.sig.generics);
    text::find(&parameter.meaning.data_type, |word| names().any(|(name, _)| name == word)).is_some()
}

/// That its data is plain is proved for each instance, since closures can have no trait that says so.
fn bounds(kernel: &Definition) -> TokenStream {
    let types = kernel.function.sig.generics.type_params().map(|parameter| &parameter.ident);
    let copied = kernel.parameters.iter().filter(|parameter| {
        is_generic(kernel, parameter)
            && !matches!(parameter.meaning.packed, Some((_, Packed::Region)))
    });
    let copied = copied.map(|parameter| &parameter.meaning.data_type);
    quote!(#(#types: 'static,)* #(#copied: ::core::marker::Copy + 'static,)*)
}

/// A named function's type does not say how it is called, so each `Fn` bound is marked.
fn calls(signature: &Signature) -> Vec<TokenStream> {
    let own = signature.generics.type_params().map(|it| (it.ident.clone(), &it.bounds));
    let own = own.map(|(name, bounds)| (quote!(#name), bounds));
    let clauses = signature.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = clauses.filter_map(|predicate| match predicate {
        WherePredicate::Type(syn::PredicateType {
            bounded_ty, bounds, lifetimes: None, ..
        }) => Some((quote!(#bounded_ty), bounds)),
        _ => None,
    });
    let mark = |function: &TokenStream, bound: &TypeParamBound| {
        let TypeParamBound::Trait(syn::TraitBound { path, lifetimes: None, .. }) = bound else {
            return None;
        };
        let syn::PathArguments::Parenthesized(call) = &path.segments.last()?.arguments else {
            return None;
        };
        let (private, inputs) = (private(), call.inputs.iter());
        let output = match &call.output {
            syn::ReturnType::Type(_, ty) => quote!(#ty),
            syn::ReturnType::Default => quote!(()),
        };
        Some(quote!(#private::mark_call::<#function, (#(#inputs,)*), #output>();))
    };
    let each = own
        .chain(later)
        .map(|(ty, bounds)| Vec::from_iter(bounds.iter().filter_map(|it| mark(&ty, it))));
    each.flatten().collect()
}

/// With no bounds, which the impls get from the signature.
fn generics(kernel: &Definition) -> Generics {
    let parameter = |(name, parameter): (&syn::Ident, &GenericParam)| match parameter {
        GenericParam::Const(constant) => (name.to_string(), Some(text::plain(&constant.ty))),
        _ => (name.to_string(), None),
    };
    let parameters = instances::parameters(&kernel.function.sig.generics).map(parameter).collect();
    Generics { parameters, predicates: Vec::new() }
}

/// In a slice, the site's struct is at the crate's root, and leads to the function from there.
fn site(kernel: &Definition, source: &TokenStream) -> Site {
    let (signature, generics) = (&kernel.function.sig, generics(kernel));
    let (site, names) = (format_ident!("{SITE_MARK}"), crate::tokens(&generics.names()));
    let declared = instances::parameters(&signature.generics).map(|(_, parameter)| parameter);
    let predicates = signature.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let (lifetimes, bounds) = (signature.generics.lifetimes(), bounds(kernel));
    let arguments = Vec::from_iter(kernel.parameters.iter().map(Parameter::data));
    let types = kernel.parameters.iter().map(|parameter| &parameter.ty);
    let sizes = entry::sizes(kernel).into_iter().map(|(_, value)| value);
    let (function, root) = (entry::function(kernel), device::root_value(kernel));
    let mut text = device::own_text(kernel);
    text.push_generated(&text::printed(quote! {
        impl<#(#declared),*> crate::#site<#names> where #(#predicates,)* #bounds {
            pub const SIZES: &'static [[usize; 3]] = &[#(#sizes),*];
            pub const ROOT: &'static (*const (), &'static [[usize; 3]]) = #root;

            #[inline(always)]
            pub unsafe fn call<#(#lifetimes),*>(#(#arguments: #types),*) {
                unsafe { #function(#(#arguments),*) }
            }
        }
    }));
    let kind =
        SiteKind::Kernel { name: signature.ident.unraw().to_string(), source: text::plain(source) };
    Site {
        written: (text::written(Span::call_site()), kernel.origins.clone()),
        generics,
        text,
        kind,
    }
}
