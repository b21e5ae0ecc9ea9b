//! The launch wrapper, which takes the kernel's name.

use super::instances::{self, InstanceTrait};
use super::parameter::{Length, Parameter, Passed};
use super::{Definition, description, device, text};
use crate::private;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Ident, ItemFn, Safety};
use warpfit_compiler::Compiled;

/// With nothing `compiled`, the kernel runs only on the CPU device.
pub(super) fn expand(kernel: &Definition, compiled: Option<&Compiled>) -> TokenStream {
    let ItemFn { sig, block, .. } = &kernel.function;
    let (private, count) = (private(), kernel.instances.len());
    let bound = InstanceTrait::of(kernel).as_ref().map(InstanceTrait::for_wrapper);
    let number =
        bound.map_or(quote!(0), |(subject, applied)| quote!(<#subject as #applied>::NUMBER));
    let descriptions = kernel.instances.iter().enumerate().map(|(number, instance)| {
        let pattern = if number + 1 == count { quote!(_) } else { quote!(#number) };
        let found = description::of(kernel, instance, compiled.map(|all| &all.instances[number]));
        quote!(#pattern => #found)
    });
    let (lines, inputs) = (lines(compiled), compiled.map(inputs));
    let warnings = compiled.iter().flat_map(|all| &all.warnings).map(|each| {
        let span = each.place.as_ref().and_then(|place| text::span_at(&kernel.function, place));
        warning(&each.message, span.unwrap_or(sig.ident.span()))
    });
    let find = quote! {
        #[inline]
        #sig #block

        #inputs
        #(#warnings)*
        static __LINES: &[#private::LineRun] = &[#(#lines),*];
        match #number { #(#descriptions)* }
    };
    launcher(kernel, find, TokenStream::new())
}

/// The wrapper, given statements that `find` the runtime's `Kernel`. It has `bounds` beside the user's.
pub(super) fn launcher(kernel: &Definition, find: TokenStream, bounds: TokenStream) -> TokenStream {
    let (private, target) = (private(), target());
    let (settings, arguments) =
        (settings(kernel), kernel.parameters.iter().filter_map(|it| argument(kernel, it)));
    let launch = match kernel.function.sig.safety {
        Safety::Unsafe(_) => quote!(launch_unsafe),
        _ => quote!(launch),
    };
    let body = quote! {
        // In a block of its own, or the function would hide a parameter of the same name.
        let __kernel = { #find };
        #settings
        let __arguments = [#(#arguments),*];
        // SAFETY: the description and the arguments come from one list of parameters.
        unsafe { #private::#launch(#target, __kernel, __domain, &__arguments) }
    };
    wrapper(kernel, body, bounds)
}

/// A wrapper that launches nothing, and has a root for each instance.
pub(super) fn for_survey(kernel: &Definition) -> TokenStream {
    let ItemFn { sig, block, .. } = &kernel.function;
    let roots = kernel.instances.iter().map(|instance| {
        let root = device::root(kernel, &format!("{}_{}", kernel.id, instance.number));
        instance.scope(sig, root)
    });
    wrapper(kernel, quote!({ #[inline] #sig #block #(#roots)* } loop {}), TokenStream::new())
}

fn target() -> Ident {
    Ident::new("gpu", Span::mixed_site())
}

fn wrapper(kernel: &Definition, body: TokenStream, more_bounds: TokenStream) -> TokenStream {
    let ItemFn { attrs, vis, sig, .. } = &kernel.function;
    let (runtime, private, target) = (crate::runtime(), private(), target());
    let (name, safety) = (&sig.ident, &sig.safety);
    let attributes = attrs.iter().filter(|attribute| !attribute.path().is_ident("inline"));

    let instance_trait = InstanceTrait::of(kernel);
    let definition = instance_trait.as_ref().map(InstanceTrait::definition);
    let bound = instance_trait.as_ref().map(InstanceTrait::for_wrapper);
    let bounds = sig
        .generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates)
        .map(ToTokens::to_token_stream);
    let bounds = bounds.chain(bound.iter().map(|(subject, applied)| quote!(#subject: #applied)));
    let generics = instances::parameters(&sig.generics).map(|(_, parameter)| parameter);

    let passed = kernel.parameters.iter().filter_map(|parameter| declaration(kernel, parameter));
    let choices = kernel
        .instances
        .iter()
        .filter(|_| !kernel.is_open())
        .flat_map(|instance| instance.choices(sig));
    let (tracking, target_bound) = match safety {
        Safety::Unsafe(_) => (Some(quote!(#[track_caller])), quote!(#private::TargetOfUnsafe)),
        _ => (None, quote!(#runtime::Target)),
    };
    quote! {
        #definition
        #(#[cfg(not(target_arch = "nvptx64"))] #choices)*

        #(#attributes)*
        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
        #tracking
        #vis #safety fn #name<#(#generics),*>(#target: &(impl #target_bound + ?::core::marker::Sized), #(#passed),*) -> #runtime::Result<()>
        where
            #(#bounds,)* #more_bounds
        {
            #body
        }
    }
}

/// A macro has no other way to warn on stable Rust than to use something deprecated.
pub(super) fn warning(message: &str, span: Span) -> TokenStream {
    let used = Ident::new("on_gpu", span);
    quote!(const _: () = {
        #[deprecated(note = #message)]
        macro_rules! on_gpu { () => {} }
        #used!();
    };)
}

/// A parameter as the wrapper declares it.
fn declaration(kernel: &Definition, parameter: &Parameter) -> Option<TokenStream> {
    let (runtime, name, ty) = (crate::runtime(), &parameter.name, &parameter.ty);
    let element = &parameter.meaning.data_type;
    let (is_written, axes) = match parameter.meaning.passed {
        Passed::Nothing => return None,
        Passed::Value => return Some(quote!(#name: #ty)),
        Passed::Table => return Some(quote!(#name: &#element)),
        Passed::Texture => return Some(quote!(#name: &#runtime::Texture<#element>)),
        Passed::View { is_written, axes } => (is_written, axes),
    };
    if has_any_shape(kernel, parameter) {
        return Some(match is_written {
            true => quote!(#name: &mut impl #runtime::AsElementsMut<#element>),
            false => quote!(#name: &impl #runtime::AsElements<#element>),
        });
    }
    // With a declared domain, elements come in a plain buffer, row by row.
    let axes = axes.unwrap_or(if kernel.options.domain.is_none() { kernel.axes } else { 1 });
    let axes = (axes > 1).then(|| proc_macro2::Literal::usize_unsuffixed(axes)).into_iter();
    Some(match is_written {
        true => quote!(#name: &mut impl #runtime::AsViewMut<#element #(, #axes)*>),
        false => quote!(#name: &impl #runtime::AsView<#element #(, #axes)*>),
    })
}

/// Whether it takes a view of any number of axes, whose elements are the items in turn.
fn has_any_shape(kernel: &Definition, parameter: &Parameter) -> bool {
    parameter.is_element() && kernel.axes == 1 && !kernel.is_cooperative()
}

fn length(position: usize) -> Ident {
    quote::format_ident!("__length_{position}")
}

/// Evaluates the attributes' expressions, in which a buffer stands for its measures.
fn settings(kernel: &Definition) -> TokenStream {
    let (runtime, private, axes) = (crate::runtime(), private(), kernel.axes);
    let passed = || kernel.parameters.iter().filter(|parameter| parameter.is_passed());
    let named_in = |expression: &Expr| {
        passed()
            .filter(|parameter| text::find(expression, |word| parameter.name == word).is_some())
            .collect::<Vec<_>>()
    };
    let scope = |expression: &Expr| {
        let views = named_in(expression).into_iter().filter(|parameter| parameter.is_view());
        let measures = views.map(|parameter| {
            let name = &parameter.name;
            let measures = match has_any_shape(kernel, parameter) {
                true => quote!(#private::Measures::of_elements(&*#name)),
                false => quote!(#private::Measures::of(#runtime::AsView::view(&*#name))),
            };
            quote!(#[allow(unused_variables)] let #name = #measures;)
        });
        quote!(#(#measures)*)
    };
    let requirements = kernel.options.requires.iter().map(|condition| {
        let (scope, written) = (scope(condition), written(condition));
        let (names, texts): (Vec<_>, Vec<_>) = named_in(condition).iter().map(|parameter| (&parameter.name, parameter.name.unraw().to_string())).unzip();
        quote!({
            #scope
            let __holds: bool = #condition;
            if !__holds {
                #[allow(unused_imports)]
                use #private::{ShowAny as _, ShowDebug as _};
                let __values = [#((#texts, (&#private::Shown(&#names)).show())),*];
                return ::core::result::Result::Err(#private::failed_requirement(__kernel.name, #written, &__values));
            }
        })
    });
    let lengths = kernel.parameters.iter().filter_map(|parameter| {
        let (name, kind) = (length(parameter.position), parameter.meaning.length.as_ref()?);
        let len = kind.expression();
        let (scope, block_size) = (
            scope(len),
            text::find(len, |word| word == "block_size")
                .map_or(quote!(_), |span| quote_spanned!(span=> block_size)),
        );
        Some(match kind {
            Length::OfSharedMemory(_) => {
                quote!(let #name = { #scope move |#block_size: usize| -> usize { #len } };)
            }
            Length::OfChunks(_) => quote!(let #name: usize = { #scope #len };),
        })
    });
    let domain = kernel.options.domain.as_ref().map_or(quote!(::core::option::Option::None), |domain| {
        let (scope, whole) = (scope(&domain.whole), &domain.whole);
        quote!(::core::option::Option::Some({ #scope #runtime::Extent::<#axes>::padded(#whole, 1) }))
    });
    quote! {
        #(#requirements)*
        #(#lengths)*
        let __domain = #domain;
    }
}

/// An expression as the user wrote it.
fn written(expression: &Expr) -> String {
    let tokens = expression.to_token_stream().into_iter().collect::<Vec<_>>();
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        let (start, last_end) =
            (token.span().unwrap(), tokens[at.saturating_sub(1)].span().unwrap().end());
        text += if at == 0 || (start.line(), start.column()) == (last_end.line(), last_end.column())
        {
            ""
        } else {
            " "
        };
        text += &token.to_string();
    }
    text
}

/// What the wrapper hands the launch for a parameter.
fn argument(kernel: &Definition, parameter: &Parameter) -> Option<TokenStream> {
    let (runtime, private, length) = (crate::runtime(), private(), length(parameter.position));
    let Parameter { name, ty, meaning, .. } = parameter;
    let in_chunks = meaning.length.as_ref().map(|_| quote!(.in_chunks(#length)));
    meaning.packed.as_ref().map(|_| match (&meaning.passed, &meaning.length) {
        (Passed::Value, _) => quote!(#private::Argument::value::<#ty>(&#name)),
        (Passed::Table, _) => quote!(#private::Argument::value(#name)),
        (Passed::Texture, _) => quote!(#private::Argument::texture(#name)),
        (Passed::View { .. }, _) if has_any_shape(kernel, parameter) => {
            quote!(#private::Argument::elements(&*#name))
        }
        (Passed::View { is_written: true, .. }, _) => {
            quote!(#private::Argument::view_mut(#runtime::AsViewMut::view_mut(#name)) #in_chunks)
        }
        (Passed::View { .. }, _) => {
            quote!(#private::Argument::view(#runtime::AsView::view(#name)) #in_chunks)
        }
        (Passed::Nothing, Some(_)) => quote!(#private::Argument::shared(&#length)),
        (Passed::Nothing, None) => quote!(#private::Argument::NOTHING),
    })
}

pub(super) fn lines(compiled: Option<&Compiled>) -> Vec<TokenStream> {
    let private = private();
    let run = |run: &warpfit_compiler::LineRun| {
        let (slice, slice_line, file, line) =
            (&run.slice, run.slice_line as u32, &*run.file, run.line as u32);
        quote!(#private::LineRun { slice: #slice, slice_line: #slice_line, file: #file, line: #line })
    };
    compiled.iter().flat_map(|compiled| &compiled.lines).map(run).collect()
}

/// Has cargo rebuild the crate when something changes that only the GPU's build read.
pub(super) fn inputs(compiled: &Compiled) -> TokenStream {
    let (files, variables) =
        (compiled.files.iter().filter_map(|file| file.to_str()), &compiled.variables);
    quote! {
        #(const _: &[u8] = ::core::include_bytes!(#files);)*
        #(const _: ::core::option::Option<&str> = ::core::option_env!(#variables);)*
    }
}
