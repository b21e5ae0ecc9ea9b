//! Compiles the instances of open kernels that a crate calls, and lists them for the launches.

use super::device::{self, Facts};
use super::parameter::{Packed, Parameter};
use super::{Definition, description, entry, host, text, verify};
use crate::{private, tokens};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use std::cell::Cell;
use syn::{Error, FnArg, ItemFn, Result};
use warpfit_compiler::{Compiled, Failure, MappedText, Request, Wanted};

thread_local! {
    static IS_MADE: Cell<bool> = const { Cell::new(false) };
}

/// One item with all of the crate's instances, for the first macro that asks. Later ones get nothing.
pub(crate) fn registry() -> TokenStream {
    let private = private();
    let contents = match IS_MADE.replace(true) {
        true => return TokenStream::new(),
        // This tells the census which of the symbols' crates is its own.
        false if warpfit_compiler::is_survey() => quote! {
            struct Own;
            #[used]
            static MARK: fn() = #private::__warpfit_marks_crate::<Own>;
        },
        false => instances(),
    };
    quote!(#[cfg(not(target_arch = "nvptx64"))] const _: () = { #contents };)
}

fn instances() -> TokenStream {
    let (private, mut others, mut instances) = (private(), TokenStream::new(), Vec::new());
    let wanted = warpfit_compiler::wanted().unwrap_or_else(|failure| vec![Err(failure)]);
    let pending = Vec::from_iter(wanted.into_iter().map(|wanted| {
        let wanted = wanted.map_err(error)?;
        let (kernel, layouts) = made_concrete(&wanted)?;
        Ok((request(&kernel, &wanted, &layouts), kernel, wanted))
    }));
    warpfit_compiler::announce(pending.iter().flatten().map(|(request, ..)| request));
    for each in pending {
        match each.and_then(|(request, kernel, wanted)| Ok(compile(&request, &kernel, &wanted)?)) {
            Ok(Some((instance, compiled))) => {
                let warnings = compiled.warnings.iter();
                others.extend(warnings.map(|each| host::warning(&each.message, Span::call_site())));
                others.extend(host::inputs(&compiled));
                instances.push(instance);
            }
            Ok(None) | Err(None) => {}
            Err(Some(error)) => others.extend(error.into_compile_error()),
        }
    }
    let count = instances.len();
    others.extend((count > 0).then(|| {
        quote! {
            static INSTANCES: [#private::Instance; #count] = [#(#instances),*];
            #private::submit!(#private::Instances(&INSTANCES));
        }
    }));
    others
}

/// The macro that happens to make the list may be far from the code, so the message has the place.
fn error(Failure { message, place, is_news, .. }: Failure) -> Option<Error> {
    let place = place.map(|place| format!("\nnote: that is at {place}")).unwrap_or_default();
    let (what, rest) = message.split_at(message.find('\n').unwrap_or(message.len()));
    is_news.then(|| Error::new(Span::call_site(), format!("{what}{place}{rest}")))
}

/// The runtime's `Instance`.
fn compile(
    request: &Request,
    kernel: &Definition,
    wanted: &Wanted,
) -> Result<Option<(TokenStream, Compiled)>> {
    let mut compiled = match warpfit_compiler::compile(|| request.clone()) {
        Ok(Some(compiled)) => compiled,
        Ok(None) => return Ok(None),
        Err(failure) => return error(failure).map_or(Ok(None), Err),
    };
    compiled.variables.extend(verify::variable(kernel));
    let (private, instance, [low, high]) = (private(), &compiled.instances[0], wanted.type_id);
    verify::instance(kernel, &wanted.name, instance)?;
    let (fields, lines) =
        (description::compiled_fields(&wanted.name, Some(instance)), host::lines(Some(&compiled)));
    let places = &instance.images[0].entries[0].parameters;
    let (starts, end) =
        (places.iter().map(|place| place.start), places.last().map_or(0, |it| it.end));
    let packed = kernel.parameters.iter().filter(|parameter| parameter.meaning.packed.is_some());
    let layouts = packed.map(|parameter| {
        let facts = Facts(&instance.facts).parameter(parameter.position);
        let [size, align] = [facts.size, facts.align].map(|bytes| bytes as usize);
        // A barrier is a word.
        parameter.meaning.data_type.as_ref().map_or(quote!([4, 4]), |_| quote!([#size, #align]))
    });
    let instance = quote!(#private::Instance {
        type_id: [#low, #high],
        #fields
        lines: &[#(#lines),*],
        offsets: (&[#(#starts),*], #end),
        layouts: &[#(#layouts),*],
        kernel: ::std::sync::OnceLock::new(),
    });
    Ok(Some((instance, compiled)))
}

/// The kernel's definition with the instance's types of data, and each parameter's fingerprint.
fn made_concrete(wanted: &Wanted) -> Result<(Definition, Vec<TokenStream>)> {
    let mut source = tokens(&wanted.source).into_iter();
    let options = match source.next() {
        Some(TokenTree::Group(options)) => options.stream(),
        _ => TokenStream::new(),
    };
    let mut function: ItemFn = syn::parse2(source.collect())?;
    let mut kernel = Definition::parse(options, function.clone())?;
    let (mut data, mut layouts) = (wanted.data.iter(), Vec::new());
    for (parameter, input) in kernel.parameters.iter_mut().zip(&mut function.sig.inputs) {
        let own = parameter.meaning.data_type.as_ref().and_then(|_| data.next());
        let (Some((ty, layout)), FnArg::Typed(typed)) = (own, input) else {
            layouts.push(device::layout(parameter));
            continue;
        };
        *parameter = Parameter::parse_as(typed, parameter.position, Some(&syn::parse_str(ty)?))?;
        layouts.push(match (&parameter.meaning.packed, layout) {
            (Some((_, Packed::Region)), _) => device::layout(parameter),
            (_, Ok(layout)) => tokens(layout),
            (_, Err(reason)) => {
                let message = format!("kernel `{}` cannot run on a GPU: {reason}", wanted.name);
                return Err(Error::new(Span::call_site(), message));
            }
        });
    }
    Ok((kernel, layouts))
}

fn request(kernel: &Definition, wanted: &Wanted, layouts: &[TokenStream]) -> Request {
    let (site, mut source) = (tokens(&wanted.site), MappedText::default());
    let sizes = entry::sizes(kernel).into_iter().enumerate();
    let sizes = sizes.map(|(at, (name, _))| quote!(const #name: [usize; 3] = __Site::SIZES[#at];));
    let (facts, entries) = (
        device::facts(kernel, 0, layouts),
        super::gpu_entries::entries(kernel, &quote!(__Site::call), 0),
    );
    let root = device::exported_root("0", quote!(__Site::ROOT));
    source.push_generated(&text::printed(quote! {
        type __Site = #site;
        #(#sizes)*
        #facts
        #[cfg(not(target_arch = "nvptx64"))] #root
        #[cfg(target_arch = "nvptx64")] const _: () = { #entries };
    }));
    Request {
        name: wanted.name.clone(),
        id: format!("{:?}_0", wanted.type_id),
        text: source,
        entries: Vec::new(),
        attribute: text::written(Span::call_site()),
        tokens: Vec::new(),
        uses: Vec::new(),
        options: device::options(kernel, [wanted.name.clone()].into_iter()),
        assembly: Some(wanted.assembly.clone()),
    }
}
