//! An instance's description for the runtime, its CPU entry, and the checks that both sides agree.

use super::device::{self, Facts, ParameterFacts};
use super::instances::Instance;
use super::parameter::Parameter;
use super::{Definition, entry, text};
use crate::private;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Safety;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use warpfit_compiler::{CompiledInstance, DeclaredEntry, Image};

/// An expression for the runtime's `&'static Kernel`.
pub(super) fn of(
    kernel: &Definition,
    instance: &Instance,
    compiled: Option<&CompiledInstance>,
) -> TokenStream {
    let (private, signature, axes) = (private(), &kernel.function.sig, kernel.axes);
    let (constants, agreement) = (entry::constants(kernel), agreement(kernel, compiled));
    let (name, entry_name) =
        (instance.name(&signature.ident), instance.entry_name(&signature.ident));
    let (is_unsafe, is_cooperative) =
        (matches!(signature.safety, Safety::Unsafe(_)), kernel.is_cooperative());
    let block = if kernel.options.block.is_some() { quote!(Some(__BLOCK)) } else { quote!(None) };
    let parameters: Vec<_> = kernel.parameters.iter().filter_map(parameter).collect();
    let count = parameters.len();
    let images =
        compiled.iter().flat_map(|compiled| &compiled.images).map(|each| image(&name, each));
    let (lanes, is_heavy, prints) = compiled.map_or((0, false, false), |compiled| {
        (Facts(&compiled.facts).lanes(), compiled.is_heavy, compiled.images[0].prints)
    });
    let taken = kernel.parameters.iter().filter_map(entry::on_cpu).enumerate().map(
        |(at, (pattern, ty))| quote!(let #pattern: #ty = __arguments.at(__PARAMETERS[#at].offset);),
    );
    let call = entry::call(kernel, |_| None);
    let code = quote! {
        #constants
        #[allow(dead_code)]
        const _: () = { #agreement };
        const __PARAMETERS: &[#private::Parameter; #count] = &#private::laid_out([#(#parameters),*]);
        unsafe fn __on_cpu(__arguments: #private::Arguments<'_>, __work: &mut #private::Work<'_>) {
            // SAFETY: the runtime packed these parameters, and has checked the launch.
            unsafe {
                #(#taken)*
                __work.run(|__at| #call);
            }
        }
        static __KERNEL: #private::Kernel = #private::Kernel {
            name: #name,
            entry: #entry_name,
            file: ::core::file!(),
            line: ::core::line!(),
            is_unsafe: #is_unsafe,
            axes: #axes,
            is_cooperative: #is_cooperative,
            block: ::core::option::Option::#block,
            parameters: __PARAMETERS,
            images: &[#(#images),*],
            lanes: #lanes,
            is_heavy: #is_heavy,
            prints: #prints,
            lines: __LINES,
            on_cpu: __on_cpu,
            id: #private::KernelId::new(),
        };
        &__KERNEL
    };
    instance.scope(signature, code)
}

/// The runtime's `Parameter`, if the launch supplies anything.
fn parameter(parameter: &Parameter) -> Option<TokenStream> {
    let ((role, _), (_, packed)) = (parameter.meaning.packed.as_ref()?, entry::on_cpu(parameter)?);
    let (private, name) = (private(), parameter.name.unraw().to_string());
    let ty = parameter.meaning.data_type.as_ref().map_or(quote!(u32), ToTokens::to_token_stream);
    let written = parameter.is_written().then(|| {
        let describer = crate::describe::describer(&ty);
        quote!(.written(#describer))
    });
    Some(quote!(#private::Parameter::of::<#ty, #packed>(#name, #private::Role::#role) #written))
}

/// The runtime's `Image`.
fn image(kernel: &str, image: &Image) -> TokenStream {
    let (private, Image { target, ptx_version, .. }) = (private(), image);
    let ((embedded, start), early_ptx) = (image.embedded(kernel), option(&image.early_ptx));
    let entries = image.entries.iter().map(|entry| {
        let DeclaredEntry { name, local_bytes, static_shared_bytes, threads, .. } = entry;
        let threads = option(threads);
        quote!(#private::Declared { name: #name, local_bytes: #local_bytes, static_shared_bytes: #static_shared_bytes, threads: #threads })
    });
    quote!(#private::Image {
        target: #target,
        ptx_version: #ptx_version,
        ptx: #embedded.split_at(#start).1,
        entries: &[#(#entries),*],
        early_ptx: #early_ptx,
    })
}

fn option(value: &Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// Requires each parameter to be plain data, and the host to agree with the GPU's facts.
fn agreement(kernel: &Definition, compiled: Option<&CompiledInstance>) -> TokenStream {
    let (private, facts) = (private(), compiled.map(|compiled| Facts(&compiled.facts)));
    let mut seen = std::collections::HashSet::new();
    let layouts = kernel.parameters.iter().filter_map(|parameter| {
        let (ty, layout) = (parameter.meaning.data_type.as_ref()?, device::layout(parameter));
        if !seen.insert(layout.to_string()) {
            return None;
        }
        let Some(ParameterFacts { size, align, layout: expected, .. }) = facts.as_ref().map(|facts| facts.parameter(parameter.position)) else {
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
    // Last, since a type that differs moves the parameters too, and has the better message.
    let entries =
        compiled.iter().flat_map(|compiled| &compiled.images).flat_map(|image| &image.entries);
    let mut places: Vec<_> = entries.map(|entry| &entry.parameters).collect();
    places.dedup();
    let offsets = places.into_iter().map(|places| {
        let (starts, end) = (places.iter().map(|place| place.start), places.last().map_or(0, |place| place.end));
        quote!(if !#private::has_offsets(__PARAMETERS, &[#(#starts),*], #end) {
            ::core::panic!("the GPU's entry takes its parameters at other offsets than the launch gives them\nhelp: this is a bug in Warpfit")
        })
    });
    quote!(#(#layouts)* #block #(#offsets)*)
}
