//! What the compiler is given, and what it reports back.

use super::associated::Associated;
use super::gpu_entries::{entries, wide_parameters};
use super::parameter::{Packed, Parameter, tile_constant};
use super::{Definition, entry, instances, text};
use crate::layout::fingerprint;
use crate::private;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse_quote;
use warpfit_compiler::{
    ENTRIES_MARK, FACTS_SYMBOL, MappedText, Options, Outline, ROOT_SYMBOL, Request,
};

/// What the compiler is given.
pub(super) fn request(kernel: &Definition) -> Request {
    let (signature, function) = (&kernel.function.sig, entry::function(kernel));
    let (mut source, mut texts) = (own_text(kernel), Vec::new());
    for (number, instance) in kernel.instances.iter().enumerate() {
        let mut on_gpu = entries(kernel, &function, number);
        let printed = text::printed(Associated::of(signature).resolve(on_gpu.clone()));
        // The slicer must see a macro in a type, which may be one that it rewrites.
        if !printed.contains('!') {
            texts.push(printed);
            on_gpu = format_ident!("{ENTRIES_MARK}").into_token_stream();
        }
        let facts = facts(kernel, number, &Vec::from_iter(kernel.parameters.iter().map(layout)));
        let (constants, root) = (entry::constants(kernel), root(kernel, &number.to_string()));
        let code = quote! {
            #constants
            #[cfg(not(target_arch = "nvptx64"))] #root
            #[cfg(target_arch = "nvptx64")] const _: () = { #facts #on_gpu };
        };
        let (choices, block) = (instance.choices(signature), instance.scope(signature, code));
        source.push_generated(&text::printed(quote!(const _: () = { #(#choices)* #block };)));
    }
    let segments = |path: &syn::Path| {
        let names = path.segments.iter().map(|segment| segment.ident.unraw().to_string());
        path.leading_colon.iter().map(|_| String::new()).chain(names).collect()
    };
    let names = kernel.instances.iter().map(|instance| instance.name(&signature.ident));
    Request {
        name: signature.ident.unraw().to_string(),
        id: kernel.id.clone(),
        text: source,
        entries: texts,
        attribute: text::written(Span::call_site()),
        tokens: kernel.origins.clone(),
        uses: kernel.options.uses.iter().map(segments).collect(),
        options: options(kernel, names),
        assembly: None,
    }
}

/// The user's function, as a slice has it.
pub(super) fn own_text(kernel: &Definition) -> MappedText {
    let (mut function, mut source) = (kernel.function.clone(), MappedText::default());
    (function.attrs, function.vis) = (Vec::new(), syn::Visibility::Inherited);
    source.push_generated("#[inline(always)]");
    text::mapped(&function, &mut source);
    source
}

/// For the instances with these names.
pub(super) fn options(kernel: &Definition, names: impl Iterator<Item = String>) -> Options {
    Options {
        entry_names: names.map(|name| instances::entry_name(&name)).collect(),
        floats: kernel.options.floats,
        targets: kernel.options.targets.clone(),
        ptx_version: kernel.options.ptx_version,
    }
}

/// What leads to all of an instance's code and constants, for the host's rustc to follow.
pub(super) fn root_value(kernel: &Definition) -> TokenStream {
    let (function, sizes) = (entry::function(kernel), entry::sizes(kernel));
    let sizes = sizes.iter().map(|(_, value)| value);
    quote!(&(#function as *const (), &[#(#sizes),*]))
}

pub(super) fn root(kernel: &Definition, tag: &str) -> TokenStream {
    exported_root(tag, root_value(kernel))
}

pub(super) fn exported_root(tag: &str, value: TokenStream) -> TokenStream {
    let symbol = format!("{ROOT_SYMBOL}{tag}");
    quote! {
        #[unsafe(export_name = #symbol)]
        static mut __ROOT: &(*const (), &[[usize; 3]]) = #value;
    }
}

/// The GPU's values of an instance's constants.
pub(super) struct Facts<'a>(pub &'a [u64]);

/// What the GPU makes of one parameter.
#[derive(Clone, Copy)]
pub(super) struct ParameterFacts {
    pub size: u64,
    pub align: u64,
    pub layout: u64,
    /// The elements in its tile, or 1.
    pub tile: u64,
}

impl Facts<'_> {
    pub(super) fn outline(&self) -> Outline {
        Outline::of(self.0).expect("the back end has read it")
    }

    pub(super) fn parameter(&self, position: usize) -> ParameterFacts {
        let [size, align, layout, tile] = self.0[Outline::WORDS..].as_chunks().0[position];
        ParameterFacts { size, align, layout, tile }
    }
}

/// The fingerprint of a parameter's data. Shared memory is never copied, so need not be plain.
pub(super) fn layout(parameter: &Parameter) -> TokenStream {
    let private = private();
    match (&parameter.meaning.packed, &parameter.meaning.data_type) {
        (Some((_, Packed::Region)), contents) => {
            quote!(#private::Fingerprint::of::<#contents>().finish())
        }
        (_, data) => data.as_ref().map_or(quote!(0u64), fingerprint),
    }
}

/// `layouts` has each parameter's fingerprint.
pub(super) fn facts(kernel: &Definition, number: usize, layouts: &[TokenStream]) -> TokenStream {
    let (symbol, count) =
        (format!("{FACTS_SYMBOL}{number}"), Outline::WORDS + 4 * kernel.parameters.len());
    let (name, private) = (format_ident!("{symbol}"), private());
    let elements = wide_parameters(kernel).map(|parameter| &parameter.meaning.data_type);
    let of_parameters = kernel.parameters.iter().map(|parameter| {
        let ty = parameter.meaning.data_type.clone().unwrap_or(parse_quote!(()));
        let (layout, tile) = (&layouts[parameter.position], tile_constant(parameter.position));
        let tile = parameter.meaning.tile.as_ref().map_or(quote!(1), |_| quote!(#tile[0] * #tile[1] * #tile[2]));
        quote!(::core::mem::size_of::<#ty>() as u64, ::core::mem::align_of::<#ty>() as u64, #layout, (#tile) as u64)
    });
    let no_block = kernel.options.block.is_none().then(|| {
        quote!(
            const __BLOCK: [usize; 3] = [0; 3];
        )
    });
    let limits = kernel.options.limits().map_or(quote!([0; 3]), |_| quote!(__LIMITS));
    let has_roles = u64::from(kernel.has_roles());
    let maps = kernel.parameters.iter().filter(|it| it.meaning.has_map).count() as u64;
    quote! {
        #no_block
        const __LANES: usize = #private::lanes(&[#(::core::mem::size_of::<#elements>()),*]);
        #[unsafe(export_name = #symbol)]
        static #name: [u64; #count] = [__BLOCK[0] as u64, __BLOCK[1] as u64, __BLOCK[2] as u64,
            #limits[0] as u64, #limits[1] as u64, #limits[2] as u64, __LANES as u64, #has_roles, #maps, #(#of_parameters),*];
    }
}
