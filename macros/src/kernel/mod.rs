//! `#[gpu_kernel]`: parse, check, compile, verify, expand.

mod associated;
mod check;
mod description;
mod device;
mod entry;
mod gpu_entries;
mod host;
mod instances;
mod open;
mod options;
mod parameter;
mod registry;
mod stand_in;
pub(crate) mod text;
mod verify;

pub(crate) use options::value;
pub(crate) use registry::registry;

use instances::Instance;
use options::Options;
use parameter::{Parameter, Team};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, FnArg, Generics, Ident, Item, ItemFn, PatType, Result};
use warpfit_compiler::{Compiled, Written};

/// A kernel as the user has defined it.
struct Definition {
    /// Without Warpfit's attributes on its parameters.
    function: ItemFn,
    options: Options,
    parameters: Vec<Parameter>,
    axes: usize,
    /// The generic parameters that `instances(..)` has lists for, and every combination of those.
    listed: Generics,
    instances: Vec<Instance>,
    /// Where it was written, and the name that the compiler knows it by.
    origins: Vec<Written>,
    id: String,
}

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let (options, item) = (text::with_brackets(options), text::with_brackets(item));
    let mut function = match syn::parse2(item.clone()) {
        Ok(Item::Fn(function)) => function,
        // rustc has reported the syntax error already.
        Err(_) => return item,
        Ok(_) => {
            return Error::new(
                Span::call_site(),
                "`#[gpu_kernel]` goes on a function\nhelp: what a kernel uses needs no attribute",
            )
            .into_compile_error()
            .into_iter()
            .chain(item)
            .collect();
        }
    };
    open::name_impl_traits(&mut function.sig);
    match Definition::parse(options.clone(), function.clone()) {
        Err(error) => stand_in::expand(&function, error),
        Ok(kernel) if kernel.is_open() => open::expand(&kernel, quote!((#options) #function)),
        Ok(kernel) if warpfit_compiler::is_survey() => host::for_survey(&kernel),
        Ok(kernel) => match kernel.compile() {
            Ok(compiled) => host::expand(&kernel, compiled.as_ref()),
            Err(error) => {
                error.into_compile_error().into_iter().chain(host::expand(&kernel, None)).collect()
            }
        },
    }
}

impl Definition {
    fn parse(options: TokenStream, mut function: ItemFn) -> Result<Self> {
        let options: Options = syn::parse2(options)?;
        check::signature(&function.sig)?;
        let (mut parameters, mut errors) = (Vec::new(), None::<Error>);
        for (position, input) in function.sig.inputs.iter_mut().enumerate() {
            let parsed = match input {
                FnArg::Typed(typed) => Parameter::parse(typed, position),
                FnArg::Receiver(own) => Err(Error::new_spanned(
                    own,
                    "a kernel cannot take `self`\nhelp: make it a free function, which may call methods",
                )),
            };
            match (parsed, &mut errors) {
                (Ok(parameter), _) => parameters.push(parameter),
                (Err(error), Some(errors)) => errors.combine(error),
                (Err(error), None) => errors = Some(error),
            }
        }
        errors.map_or(Ok(()), Err)?;
        let (axes, instances) = (
            check::axes(&parameters, &options)?,
            instances::all(&function.sig.generics, &options.instances)?,
        );
        let listed = instances::listed(&function.sig.generics, &options.instances);
        let (origins, attribute) = (text::origins(&function), text::written(Span::call_site()));
        let id = warpfit_compiler::kernel_id(&function.sig.ident.to_string(), &attribute, &origins);
        let kernel = Self { function, options, parameters, axes, listed, instances, origins, id };
        check::kernel(&kernel).map(|()| kernel.with_settings_counted_as_uses())
    }

    /// Keeps rustc from calling a parameter unused if only an attribute's expression uses it.
    fn with_settings_counted_as_uses(mut self) -> Self {
        let lengths = self.parameters.iter().flat_map(|parameter| &parameter.meaning.length);
        let settings = self
            .options
            .requires
            .iter()
            .chain(self.options.domain.iter().map(|domain| &domain.whole))
            .chain(lengths.map(parameter::Length::expression));
        let settings = quote!(#(#settings)*);
        for (parameter, input) in self.parameters.iter().zip(&mut self.function.sig.inputs) {
            if let (FnArg::Typed(typed), Some(_)) =
                (input, text::find(&settings, |word| parameter.name == word))
            {
                typed.attrs.push(syn::parse_quote!(#[allow(unused_variables)]));
            }
        }
        self
    }

    /// Whether some generic parameter has no list, so that its callers decide its instances.
    fn is_open(&self) -> bool {
        instances::parameters(&self.function.sig.generics).count() > self.listed.params.len()
    }

    fn is_cooperative(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.meaning.team.is_some())
    }

    fn has_roles(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.meaning.team == Some(Team::Roles))
    }

    /// `None` if this build makes no program, or is about to fail for a reason that rustc gives.
    fn compile(&self) -> Result<Option<Compiled>> {
        let mut compiled = match warpfit_compiler::compile(|| device::request(self)) {
            Ok(compiled) => compiled,
            Err(failure) if failure.is_news => {
                let span = failure.place.and_then(|place| text::span_at(&self.function, &place));
                return Err(Error::new(
                    span.unwrap_or(self.function.sig.ident.span()),
                    failure.message,
                ));
            }
            Err(_) => None,
        };
        if let Some(compiled) = &mut compiled {
            compiled.variables.extend(verify::variable(self));
        }
        let instances =
            self.instances.iter().zip(compiled.iter().flat_map(|compiled| &compiled.instances));
        instances
            .into_iter()
            .try_for_each(|(instance, compiled)| {
                verify::instance(self, &instance.name(&self.function.sig.ident), compiled)
            })
            .map(|()| compiled)
    }
}

/// How a variable is handed to a wrapper.
pub(crate) enum Passing {
    Value,
    Reference,
    MutableReference,
}

/// The name and manner of the argument for a parameter, if the caller passes one.
pub(crate) fn passing(typed: &PatType) -> Result<Option<(Ident, Passing)>> {
    let parameter = Parameter::parse(&mut typed.clone(), 0)?;
    let passing = match (parameter.is_view() || parameter.is_table(), parameter.is_written()) {
        (false, _) => Passing::Value,
        (true, false) => Passing::Reference,
        (true, true) => Passing::MutableReference,
    };
    Ok(parameter.is_passed().then_some((parameter.name, passing)))
}
