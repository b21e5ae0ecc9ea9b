//! The functions that a GPU calls: the scalar entry, the wide one and the strided one.

use super::Definition;
use super::entry::{self, OnGpu};
use super::parameter::{InWide, Parameter, Passed};
use crate::private;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use warpfit_compiler::{ALIASING_SYMBOL, ENTRY_SYMBOL, STRIDED_SYMBOL, WIDE_SYMBOL};

/// Of a value's bytes. A larger one needs sm_70 anyway, as reading it in place may.
const MOST_COPIED: usize = 4096;

/// An instance's entries, which call `function`, and what they may assume.
pub(super) fn entries(kernel: &Definition, function: &TokenStream, number: usize) -> TokenStream {
    let parameters = Vec::from_iter(kernel.parameters.iter().flat_map(entry::on_gpu));
    let scalar = scalar_entry(kernel, function, &parameters, number);
    let (wide, aliasing) =
        (wide_entry(kernel, function, &parameters, number), aliasing(&parameters, number));
    let strided = strided_entry(kernel, function, parameters, number);
    quote!(#aliasing #scalar #wide #strided)
}

/// rustc works it out, since a type's name does not say what it is.
fn aliasing(parameters: &[OnGpu], number: usize) -> TokenStream {
    let (symbol, count) = (format!("{ALIASING_SYMBOL}{number}"), 1 + parameters.len());
    let (name, private) = (format_ident!("{symbol}"), private());
    let each = parameters.iter().map(|parameter| &parameter.aliasing);
    quote! {
        #[unsafe(export_name = #symbol)]
        static #name: [#private::Aliasing; #count] = {
            use #private::AnyType as _;
            [#private::Aliasing::Unknown, #(#each),*]
        };
    }
}

/// The elements that a thread moves in packs. There are none if it cannot take several items.
pub(super) fn wide_parameters(kernel: &Definition) -> impl Iterator<Item = &Parameter> {
    let can_go_wide = !kernel.is_cooperative()
        && kernel
            .parameters
            .iter()
            .all(|parameter| parameter.meaning.in_wide != InWide::Impossible)
        && kernel.options.block.is_none();
    (kernel.parameters.iter()).filter(move |parameter| can_go_wide && parameter.is_element())
}

fn entry_function(
    symbol: &str,
    kernel: &Definition,
    parameters: &[OnGpu],
    body: TokenStream,
) -> TokenStream {
    let (name, private, axes) = (format_ident!("{symbol}"), private(), kernel.axes);
    // Using the parameter itself copies it to each thread's local memory, element by element. LLVM takes
    // minutes over that if it is large. The domain is number 0.
    let tables = (1usize..).zip(parameters).filter_map(|(number, OnGpu { name, ty, .. })| {
        let in_place = quote!(&*#private::table::<#ty, #number>());
        match kernel.parameters.iter().find(|it| it.data() == *name)?.meaning.passed {
            Passed::Table => Some(quote!(let #name = #in_place;)),
            Passed::Value => Some(quote! {
                let #name = if const { ::core::mem::size_of::<#ty>() > #MOST_COPIED } { #in_place } else { &#name };
            }),
            Passed::Nothing | Passed::Texture | Passed::View { .. } => None,
        }
    });
    let parameters = parameters.iter().map(|OnGpu { name, ty, .. }| quote!(#name: #ty));
    quote! {
        #[unsafe(export_name = #symbol)]
        unsafe extern "ptx-kernel" fn #name(__domain: #private::Domain, #(#parameters),*) {
            unsafe {
                let mut __at = #private::Position::current::<#axes>(&__domain, __BLOCK);
                #(#tables)*
                #body
            }
        }
    }
}

fn scalar_entry(
    kernel: &Definition,
    function: &TokenStream,
    parameters: &[OnGpu],
    number: usize,
) -> TokenStream {
    let call = entry::call(kernel, function, |parameter| parameter.meaning.bound_on_gpu.clone());
    let maps = kernel.parameters.iter().filter(|it| it.meaning.has_map).enumerate();
    let maps = maps.map(|(number, parameter)| {
        let (map, private) = (parameter.map(), private());
        quote!(let #map = #private::tensor_map::<#number>();)
    });
    let call = quote!(#(#maps)* #call);
    // A cooperative kernel's threads must all reach its barriers, so none returns early.
    let body = if kernel.is_cooperative() { call } else { quote!(if __at.in_domain() { #call }) };
    entry_function(&format!("{ENTRY_SYMBOL}{number}"), kernel, parameters, body)
}

fn wide_entry(
    kernel: &Definition,
    function: &TokenStream,
    parameters: &[OnGpu],
    number: usize,
) -> TokenStream {
    let private = private();
    let (mut loads, mut stores) = (Vec::new(), Vec::new());
    for parameter in wide_parameters(kernel) {
        let (pack, data) = (pack(parameter.position), parameter.data());
        loads.push(quote!(let mut #pack = #private::load_pack::<_, __LANES>(#data, __first);));
        stores.extend(
            parameter
                .is_written()
                .then(|| quote!(#private::store_pack::<_, __LANES>(#data, __first, #pack);)),
        );
    }
    if loads.is_empty() || kernel.axes > 1 {
        return TokenStream::new();
    }
    let in_pack = in_pack(kernel, function, quote!(__first.wrapping_add(__lane)));
    let single = entry::call(kernel, function, |_| None);
    let body = quote! {
        if #private::has_pack::<__LANES>(&__at) {
            let __first = __at.index[0].wrapping_mul(__LANES);
            #(#loads)*
            #private::each_lane::<__LANES>(#[inline(always)] |__lane| #in_pack);
            #(#stores)*
        } else {
            __at.index[0] = #private::leftover::<__LANES>(&__at);
            if __at.in_domain() { #single }
        }
    };
    entry_function(&format!("{WIDE_SYMBOL}{number}"), kernel, parameters, body)
}

fn strided_entry(
    kernel: &Definition,
    function: &TokenStream,
    mut parameters: Vec<OnGpu>,
    number: usize,
) -> TokenStream {
    let (private, axes, own) =
        (private(), kernel.axes, |position| format_ident!("__own_{position}"));
    let (mut finds, mut loads, mut stores) = (Vec::new(), Vec::new(), Vec::new());
    for (view, parameter) in kernel.parameters.iter().filter(|it| it.is_element()).enumerate() {
        let (own, pack, data) =
            (own(parameter.position), pack(parameter.position), parameter.data());
        finds.push(quote!(let #own = __strided.own::<_, #view>(#data, &__place);));
        loads.push(quote!(let mut #pack = #own.load::<__LANES>();));
        stores.extend(parameter.is_written().then(|| quote!(#own.store(#pack);)));
    }
    if finds.is_empty() || kernel.is_cooperative() {
        return TokenStream::new();
    }
    let x = quote!(__at.index[0].wrapping_add(__lane.wrapping_mul(__strided.walk.spacing)));
    let index = match axes {
        1 => x,
        2 => quote!((#x, __at.index[1])),
        _ => quote!((#x, __at.index[1], __at.index[2])),
    };
    let in_packs = wide_parameters(kernel).next().map(|_| {
        let in_pack = in_pack(kernel, function, index);
        quote!(if __LANES > 0 && !#private::is_heavy() && __place.has_pack {
            #(#loads)*
            #private::each_lane::<__LANES>(#[inline(always)] |__lane| #in_pack);
            #(#stores)*
            return;
        })
    });
    let single = entry::call(kernel, function, |parameter| {
        let (borrow, own) = (borrow(parameter), own(parameter.position));
        parameter.is_element().then(|| quote!(#borrow *#own.first))
    });
    let body = quote! {
        if let ::core::option::Option::Some(__place) = __strided.walk.enter::<#axes, __LANES>(&mut __at) {
            #(#finds)*
            #in_packs
            #single
        }
    };
    let (name, views) = (format_ident!("__strided"), finds.len());
    parameters.push(OnGpu {
        name,
        ty: quote!(#private::Strided<#views>),
        aliasing: TokenStream::new(),
    });
    entry_function(&format!("{STRIDED_SYMBOL}{number}"), kernel, &parameters, body)
}

/// The call for item `__lane` of the thread's packs, which has this `index`.
fn in_pack(kernel: &Definition, function: &TokenStream, index: TokenStream) -> TokenStream {
    entry::call(kernel, function, |parameter| {
        let (borrow, pack) = (borrow(parameter), pack(parameter.position));
        match parameter.meaning.in_wide {
            InWide::Index => Some(index.clone()),
            InWide::Element => Some(quote!(#borrow #pack[__lane])),
            InWide::Same | InWide::Impossible => None,
        }
    })
}

fn pack(position: usize) -> syn::Ident {
    format_ident!("__pack_{position}")
}

fn borrow(parameter: &Parameter) -> TokenStream {
    if parameter.is_written() { quote!(&mut) } else { quote!(&) }
}
