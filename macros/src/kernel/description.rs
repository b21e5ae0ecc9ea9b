//! An instance's description for the runtime, its CPU entry, and the checks that both sides agree.

use super::device::{self, Facts, ParameterFacts};
use super::instances::{self, Instance};
use super::parameter::{InWide, Parameter};
use super::{Definition, entry, text};
use crate::private;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Safety;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use warpfit_compiler::{CompiledInstance, DeclaredEntry, Image, Target};

/// An expression for the runtime's `&'static Kernel`.
pub(super) fn of(
    kernel: &Definition,
    instance: &Instance,
    compiled: Option<&CompiledInstance>,
) -> TokenStream {
    let (private, signature) = (private(), &kernel.function.sig);
    let (constants, agreement) = (entry::constants(kernel), agreement(kernel, compiled));
    let (name, parameters) = (instance.name(&signature.ident), parameters(kernel));
    let count = kernel.parameters.iter().filter(|it| it.meaning.packed.is_some()).count();
    let (on_cpu, outline) =
        (on_cpu(kernel, quote!(__PARAMETERS)), outline(kernel, quote!(__PARAMETERS)));
    let compiled = compiled_fields(&name, compiled);
    let code = quote! {
        #constants
        #[allow(dead_code)]
        const _: () = { #agreement };
        const __PARAMETERS: &[#private::Parameter; #count] = #parameters;
        unsafe fn __on_cpu(__arguments: #private::Arguments<'_>, __work: &mut #private::Work<'_>) {
            #on_cpu
        }
        static __KERNEL: #private::Kernel =
            #private::Kernel { #outline #compiled lines: __LINES, on_cpu: __on_cpu };
        &__KERNEL
    };
    instance.scope(signature, code)
}

/// The fields of the runtime's `Kernel` that the definition alone decides.
pub(super) fn outline(kernel: &Definition, parameters: TokenStream) -> TokenStream {
    let (private, axes, is_cooperative) = (private(), kernel.axes, kernel.is_cooperative());
    let is_unsafe = matches!(kernel.function.sig.safety, Safety::Unsafe(_));
    let (cluster, is_persistent) = (entry::cluster(kernel), kernel.options.is_persistent);
    let block = option(&kernel.options.block.as_ref().map(|_| quote!(__BLOCK)));
    let counts_items = kernel
        .parameters
        .iter()
        .any(|it| matches!(it.meaning.in_wide, InWide::Index | InWide::Impossible));
    quote! {
        counts_items: #counts_items,
        file: ::core::file!(),
        line: ::core::line!(),
        is_unsafe: #is_unsafe,
        is_unproved: false,
        axes: #axes,
        is_cooperative: #is_cooperative,
        block: #block,
        cluster: #cluster,
        is_persistent: #is_persistent,
        parameters: #parameters,
        id: #private::KernelId::new(),
    }
}

/// Those that come of compiling the instance `name`.
pub(super) fn compiled_fields(name: &str, compiled: Option<&CompiledInstance>) -> TokenStream {
    let images =
        compiled.iter().flat_map(|compiled| &compiled.images).map(|each| image(Some(name), each));
    let (lanes, is_heavy, prints) = compiled.map_or((0, false, false), |compiled| {
        (
            Facts(&compiled.facts).outline().lanes as usize,
            compiled.is_heavy,
            compiled.images[0].prints,
        )
    });
    let entry = instances::entry_name(name);
    quote!(name: #name, entry: #entry, images: &[#(#images),*], lanes: #lanes, is_heavy: #is_heavy, prints: #prints,)
}

/// The body of the CPU's entry, which finds its offsets in the constant `parameters`.
pub(super) fn on_cpu(kernel: &Definition, parameters: TokenStream) -> TokenStream {
    let taken = kernel.parameters.iter().filter_map(entry::on_cpu).enumerate().map(
        |(at, (pattern, ty))| quote!(let #pattern: #ty = __arguments.at(#parameters[#at].offset);),
    );
    let call = entry::call(kernel, &entry::function(kernel), |_| None);
    quote! {
        // SAFETY: the runtime packed these parameters, and has checked the launch.
        unsafe {
            #(#taken)*
            __work.run(|__at| #call);
        }
    }
}

/// A constant reference to the runtime's `Parameter`s.
pub(super) fn parameters(kernel: &Definition) -> TokenStream {
    let (private, parameters) = (private(), kernel.parameters.iter().filter_map(parameter));
    quote!(&#private::laid_out([#(#parameters),*]))
}

/// The runtime's `Parameter`, if the launch supplies anything.
fn parameter(parameter: &Parameter) -> Option<TokenStream> {
    let ((role, _), (_, packed)) = (parameter.meaning.packed.as_ref()?, entry::on_cpu(parameter)?);
    let (private, name) = (private(), parameter.name.unraw().to_string());
    let ty = parameter.meaning.data_type.as_ref().map_or(quote!(u32), ToTokens::to_token_stream);
    let written = parameter.is_written().then(|| {
        let describer = crate::describe::describer(&ty);
        quote!(.written(#describer.or_plain::<#ty>()))
    });
    Some(quote!(#private::Parameter::of::<#ty, #packed>(#name, #private::Role::#role) #written))
}

/// The runtime's `Image`. Tools find it in a program if it has the name of its `kernel`.
fn image(kernel: Option<&str>, image: &Image) -> TokenStream {
    let (private, Image { target: Target { capability, is_specific }, ptx_version, ptx, .. }) =
        (private(), image);
    let ptx = kernel.map_or(quote!(#ptx), |kernel| {
        let (embedded, start) = image.embedded(kernel);
        quote!(#embedded.split_at(#start).1)
    });
    let strided = image.strided.as_ref().map(|strided| self::image(None, strided));
    let (early_ptx, strided) = (option(&image.early_ptx), option(&strided.map(|it| quote!(&#it))));
    let entries = image.entries.iter().map(|entry| {
        let DeclaredEntry { name, local_bytes, static_shared_bytes, threads, .. } = entry;
        let threads = option(threads);
        quote!(#private::Declared { name: #name, local_bytes: #local_bytes, static_shared_bytes: #static_shared_bytes, threads: #threads })
    });
    quote!(#private::Image {
        target: #capability,
        is_specific: #is_specific,
        ptx_version: #ptx_version,
        ptx: #ptx,
        entries: &[#(#entries),*],
        early_ptx: #early_ptx,
        strided: #strided,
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
        let ([x, y, z], fail) = (facts.outline().block.map(|threads| threads as usize), quote_spanned!(declared.span()=> ::core::panic!("the block has another size on the GPU")));
        quote!(if !::core::matches!(__BLOCK, [#x, #y, #z]) { #fail })
    });
    let cluster = kernel.options.cluster.as_ref().zip(facts.as_ref()).map(|(declared, facts)| {
        let (blocks, fail) = (facts.outline().cluster as usize, quote_spanned!(declared.span()=> ::core::panic!("the cluster has another size on the GPU")));
        quote!(if __LIMITS[0] != #blocks { #fail })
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
    let strided = compiled.and_then(|compiled| compiled.images[0].strided.as_ref());
    let walk = strided.and_then(|image| image.entries[0].parameters.last()).map(|place| {
        let (start, end) = (place.start, place.end);
        quote!(if !#private::has_walk_at(__PARAMETERS, #start, #end) {
            ::core::panic!("the GPU's entry takes its strides at another offset than the launch gives them\nhelp: this is a bug in Warpfit")
        })
    });
    quote!(#(#layouts)* #block #cluster #(#offsets)* #walk)
}
