//! The launch wrapper, the kernel's description for the runtime, and its CPU entry.

use super::device::{self, Facts};
use super::entry::{self, EntryParameter, private};
use super::instances::{self, Instance, InstanceTrait};
use super::parameter::{Kind, Parameter, Part, View};
use super::{Kernel, text};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, ItemFn, Safety};
use warpfit_compiler::Compiled;

/// With nothing `compiled`, the kernel runs only on the CPU device.
pub(super) fn expand(kernel: &Kernel, compiled: Option<&Compiled>) -> TokenStream {
    let ItemFn { attrs, vis, sig, block, .. } = &kernel.function;
    let (runtime, private, target) =
        (crate::runtime(), private(), Ident::new("gpu", Span::mixed_site()));
    let (name, safety, count) = (&sig.ident, &sig.safety, kernel.instances.len());
    let attributes = attrs.iter().filter(|attribute| !attribute.path().is_ident("inline"));

    let instance_trait = InstanceTrait::of(kernel);
    let definition = instance_trait.as_ref().map(InstanceTrait::definition);
    let bound = instance_trait.as_ref().map(InstanceTrait::for_wrapper);
    let number = bound
        .as_ref()
        .map_or(quote!(0), |(subject, applied)| quote!(<#subject as #applied>::NUMBER));
    let bounds = sig
        .generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates)
        .map(ToTokens::to_token_stream);
    let bounds = bounds.chain(bound.iter().map(|(subject, applied)| quote!(#subject: #applied)));
    let generics = instances::parameters(&sig.generics).map(|(_, parameter)| parameter);

    let passed = kernel.parameters.iter().filter_map(|parameter| declaration(kernel, parameter));
    let (descriptions, agreements): (Vec<_>, Vec<_>) = (kernel.instances.iter().enumerate())
        .map(|(number, instance)| {
            let compiled = compiled.map(|all| &all.instances[number]);
            (description(kernel, instance, compiled), agreement(kernel, instance, compiled))
        })
        .unzip();
    let (lines, inputs) = (lines(compiled), compiled.map(inputs));
    let (settings, arguments) = (
        settings(kernel),
        kernel
            .parameters
            .iter()
            .enumerate()
            .filter_map(|(position, parameter)| argument(position, parameter)),
    );
    let choices = kernel.instances.iter().flat_map(|instance| instance.choices(sig));
    let (tracking, target_bound, launch) = match safety {
        Safety::Unsafe(_) => {
            (Some(quote!(#[track_caller])), quote!(#private::TargetOfUnsafe), quote!(launch_unsafe))
        }
        _ => (None, quote!(#runtime::Target), quote!(launch)),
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
            #(#bounds),*
        {
            // In a block of its own, or the function would hide a parameter of the same name.
            let __kernel = {
                #[inline]
                #sig #block

                #inputs
                #(#agreements)*
                static __LINES: &[#private::LineRun] = &[#(#lines),*];
                static __KERNELS: [#private::Kernel; #count] = [#(#descriptions),*];
                &__KERNELS[#number]
            };
            #settings
            let __arguments = [#(#arguments),*];
            // SAFETY: the description and the arguments come from one list of parameters.
            unsafe { #private::#launch(#target, __kernel, __domain, &__arguments) }
        }
    }
}

/// A parameter as the wrapper declares it.
fn declaration(kernel: &Kernel, parameter: &Parameter) -> Option<TokenStream> {
    let (runtime, name, ty) = (crate::runtime(), &parameter.name, &parameter.ty);
    let Some(View { element, is_written, part }) = parameter.view() else {
        return parameter.is_passed().then(|| quote!(#name: #ty));
    };
    let axes = match part {
        // With a declared domain, elements come in a plain buffer, row by row.
        Part::Element { .. } if kernel.options.domain.is_none() => kernel.axes,
        Part::Chunk { len: None, .. } => 2,
        Part::Whole { axes, .. } => *axes,
        _ => 1,
    };
    let axes = (axes > 1).then(|| proc_macro2::Literal::usize_unsuffixed(axes)).into_iter();
    Some(match is_written {
        true => quote!(#name: &mut impl #runtime::AsViewMut<#element #(, #axes)*>),
        false => quote!(#name: &impl #runtime::AsView<#element #(, #axes)*>),
    })
}

fn length(position: usize) -> Ident {
    quote::format_ident!("__length_{position}")
}

/// Evaluates the attributes' expressions, in which a buffer stands for its measures.
fn settings(kernel: &Kernel) -> TokenStream {
    let (runtime, private, axes) = (crate::runtime(), private(), kernel.axes);
    let passed = || kernel.parameters.iter().filter(|parameter| parameter.is_passed());
    let named_in = |expression: &Expr| {
        passed()
            .filter(|parameter| text::find(expression, |word| parameter.name == word).is_some())
            .collect::<Vec<_>>()
    };
    let scope = |expression: &Expr| {
        let views = named_in(expression)
            .into_iter()
            .filter(|parameter| parameter.view().is_some())
            .map(|parameter| &parameter.name);
        quote!(#(#[allow(unused_variables)] let #views = #private::Measures::of(#runtime::AsView::view(&*#views));)*)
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
    let lengths = kernel.parameters.iter().enumerate().filter_map(|(position, parameter)| {
        let (name, len) = (length(position), parameter_length(parameter)?);
        let (scope, block_size) = (
            scope(len),
            text::find(len, |word| word == "block_size")
                .map_or(quote!(_), |span| quote_spanned!(span=> block_size)),
        );
        Some(match parameter.kind {
            Kind::Shared(..) => {
                quote!(let #name = { #scope move |#block_size: usize| -> usize { #len } };)
            }
            _ => quote!(let #name: usize = { #scope #len };),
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

pub(super) fn parameter_length(parameter: &Parameter) -> Option<&Expr> {
    match (&parameter.kind, parameter.part()) {
        (Kind::Shared(_, len), _) | (_, Some(Part::Chunk { len, .. })) => len.as_ref(),
        _ => None,
    }
}

fn argument(position: usize, parameter: &Parameter) -> Option<TokenStream> {
    let (runtime, private, name, length) =
        (crate::runtime(), private(), &parameter.name, length(position));
    let ty = &parameter.ty;
    let in_chunks = parameter_length(parameter).map(|_| quote!(.in_chunks(#length)));
    Some(match &parameter.kind {
        Kind::Index(_) | Kind::Block => return None,
        Kind::Value => quote!(#private::Argument::value::<#ty>(&#name)),
        Kind::Grid | Kind::Shared(_, None) => quote!(#private::Argument::NOTHING),
        Kind::Shared(_, Some(_)) => quote!(#private::Argument::shared(&#length)),
        Kind::View(View { is_written: true, .. }) => {
            quote!(#private::Argument::view_mut(#runtime::AsViewMut::view_mut(#name)) #in_chunks)
        }
        Kind::View(_) => quote!(#private::Argument::view(#runtime::AsView::view(#name)) #in_chunks),
    })
}

/// A `Parameter` for the runtime.
fn parameter_description(position: usize, parameter: &Parameter) -> Option<TokenStream> {
    let (private, tile) = (private(), entry::tile(position));
    let role = match (&parameter.kind, parameter.part()) {
        (Kind::Index(_) | Kind::Block, _) => return None,
        (Kind::Grid, _) => quote!(GridBarrier),
        (Kind::Shared(_, None), _) => quote!(StaticShared),
        (Kind::Shared(_, Some(_)), _) => quote!(DynamicShared),
        (_, None) => quote!(Value),
        (_, Some(Part::Element { .. })) => quote!(Element),
        (_, Some(Part::Chunk { .. })) => quote!(Chunk),
        (_, Some(Part::PerWarp)) => quote!(PerWarp),
        (_, Some(Part::PerBlock)) => quote!(PerBlock),
        (_, Some(Part::Whole { tile: Some(_), .. })) => quote!(Tile(#tile)),
        (_, Some(Part::Whole { .. } | Part::Pointer)) => quote!(Whole),
    };
    let (name, ty) = (
        parameter.name.unraw().to_string(),
        parameter.data_type().map_or(quote!(u32), ToTokens::to_token_stream),
    );
    let written = parameter.view().filter(|view| view.is_written).map(|_| {
        let describer = crate::describe::describer(&ty);
        quote!(.written(#describer))
    });
    Some(quote!(#private::Parameter::of::<#ty>(#name, #private::Role::#role) #written))
}

/// A `Kernel` for the runtime, in a block with the instance's CPU entry.
fn description(
    kernel: &Kernel,
    instance: &Instance,
    compiled: Option<&warpfit_compiler::Instance>,
) -> TokenStream {
    let (private, signature, axes) = (private(), &kernel.function.sig, kernel.axes);
    let constants = entry::constants(kernel);
    let (name, entry_name) =
        (instance.name(&signature.ident), instance.entry_name(&signature.ident));
    let (is_unsafe, is_cooperative) =
        (matches!(signature.safety, Safety::Unsafe(_)), kernel.is_cooperative());
    let block = if kernel.options.block.is_some() { quote!(Some(__BLOCK)) } else { quote!(None) };
    let parameters = kernel
        .parameters
        .iter()
        .enumerate()
        .filter_map(|(position, parameter)| parameter_description(position, parameter));
    let images =
        kernel.options.targets.iter().zip(compiled.iter().flat_map(|compiled| &compiled.ptx));
    let images = images.map(|(target, ptx)| {
        // The first and last lines let tools find the module in a built program.
        let ptx = format!("// warpfit-image 1 {name}\n{ptx}// warpfit-image end\n");
        quote!(#private::Image { target: #target, ptx: #ptx })
    });
    let (lanes, is_heavy) = (
        compiled.map_or(0, |compiled| Facts(&compiled.facts).lanes()),
        compiled.is_some_and(|compiled| compiled.is_heavy),
    );
    let taken = entry::parameters(kernel)
        .into_iter()
        .map(|EntryParameter { name, ty, .. }| quote!(let #name: #ty = __arguments.take();));
    let prints = compiled.is_some_and(|compiled| compiled.ptx[0].contains("__warpfit_prints"));
    let call = entry::call(kernel, |_, _| None);
    let code = quote! {
        #constants
        unsafe fn __on_cpu(mut __arguments: #private::Arguments<'_>, __work: &mut #private::Work<'_>) {
            // SAFETY: the runtime packed these parameters, and has checked the launch.
            unsafe {
                #(#taken)*
                __work.run(|__at| #call);
            }
        }
        #private::Kernel {
            name: #name,
            entry: #entry_name,
            file: ::core::file!(),
            line: ::core::line!(),
            is_unsafe: #is_unsafe,
            axes: #axes,
            is_cooperative: #is_cooperative,
            block: ::core::option::Option::#block,
            parameters: &[#(#parameters),*],
            images: &[#(#images),*],
            lanes: #lanes,
            is_heavy: #is_heavy,
            prints: #prints,
            lines: __LINES,
            on_cpu: __on_cpu,
            id: #private::KernelId::new(),
        }
    };
    instance.scope(signature, code)
}

/// Requires each parameter to be plain data, and the host to agree with the GPU's facts.
fn agreement(
    kernel: &Kernel,
    instance: &Instance,
    compiled: Option<&warpfit_compiler::Instance>,
) -> TokenStream {
    let facts = compiled.map(|compiled| Facts(&compiled.facts));
    let constants = entry::constants(kernel);
    let mut seen = std::collections::HashSet::new();
    let layouts = kernel.parameters.iter().enumerate().filter_map(|(position, parameter)| {
        let (ty, layout) = (parameter.data_type()?, device::layout(parameter));
        if !seen.insert(layout.to_string()) {
            return None;
        }
        let Some(device::ParameterFacts { size, align, layout: expected, .. }) = facts.as_ref().map(|facts| facts.parameter(position)) else {
            return Some(quote!(let _: u64 = #layout;));
        };
        let message = format!(
            "`{}` is laid out differently on the GPU, where its size is {size} and its alignment {align}\nhelp: give it the same fields, discriminants, `cfg`s and crate features on both",
            text::plain(ty).replace(' ', "").replace('{', "{{").replace('}', "}}")
        );
        let fail = quote_spanned!(ty.span()=> ::core::panic!(#message));
        Some(quote!(if #layout != #expected { #fail }))
    });
    let block = kernel.options.block.as_ref().zip(facts.as_ref()).map(|(declared, facts)| {
        let ([x, y, z], fail) = (facts.block().map(|threads| threads as usize), quote_spanned!(declared.span()=> ::core::panic!("the block has another size on the GPU")));
        quote!(if !::core::matches!(__BLOCK, [#x, #y, #z]) { #fail })
    });
    let checks = instance.scope(&kernel.function.sig, quote!(#constants #(#layouts)* #block));
    quote!(#[allow(dead_code)] const _: () = #checks;)
}

fn lines(compiled: Option<&Compiled>) -> Vec<TokenStream> {
    let private = private();
    let run = |run: &warpfit_compiler::LineRun| {
        let (slice, slice_line, file, line) =
            (run.slice, run.slice_line as u32, &*run.file, run.line as u32);
        quote!(#private::LineRun { slice: #slice, slice_line: #slice_line, file: #file, line: #line })
    };
    compiled.iter().flat_map(|compiled| &compiled.lines).map(run).collect()
}

/// Has cargo rebuild the crate when something changes that only the GPU's build read.
fn inputs(compiled: &Compiled) -> TokenStream {
    let (files, variables) =
        (compiled.files.iter().filter_map(|file| file.to_str()), &compiled.variables);
    quote! {
        #(const _: &[u8] = ::core::include_bytes!(#files);)*
        #(const _: ::core::option::Option<&str> = ::core::option_env!(#variables);)*
    }
}
