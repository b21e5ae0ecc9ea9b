//! The concrete forms of a generic kernel, and the trait that tells a caller which there are.

use super::Definition;
use super::associated::Associated;
use super::text::{find, plain};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, GenericArgument, GenericParam, Generics, Ident, Result, Signature};

/// Past this, a mistake in the lists is likelier than a need.
const MOST_INSTANCES: usize = 256;

/// An argument for each type and const parameter. A kernel with none has one empty instance.
pub(super) struct Instance {
    /// Its place among the kernel's instances.
    pub number: usize,
    arguments: Vec<GenericArgument>,
}

/// The type and const parameters, with their names.
pub(super) fn parameters(generics: &Generics) -> impl Iterator<Item = (&Ident, &GenericParam)> {
    generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(ty) => Some((&ty.ident, parameter)),
        GenericParam::Const(constant) => Some((&constant.ident, parameter)),
        GenericParam::Lifetime(_) => None,
    })
}

/// Those parameters that have a list, with no bounds.
pub(super) fn listed(generics: &Generics, declared: &[(Ident, Vec<GenericArgument>)]) -> Generics {
    let has_list = |(name, _): &(&Ident, _)| declared.iter().any(|(own, _)| own == *name);
    let params = parameters(generics).filter(has_list).map(|(_, parameter)| parameter.clone());
    Generics { params: params.collect(), ..Generics::default() }
}

/// Every combination of the declared choices.
pub(super) fn all(
    generics: &Generics,
    declared: &[(Ident, Vec<GenericArgument>)],
) -> Result<Vec<Instance>> {
    for (at, (name, choices)) in declared.iter().enumerate() {
        if !parameters(generics).any(|(known, _)| known == name) {
            return Err(Error::new(
                name.span(),
                format!(
                    "the kernel has no generic parameter `{name}`\nhelp: declare it after the kernel's name, or remove this list"
                ),
            ));
        } else if declared[..at].iter().any(|(earlier, _)| earlier == name) {
            return Err(crate::given_twice(name));
        }
        // Such a name would mean a type outside, which is unlikely to be what was meant.
        let is_parameter = |word: &str| parameters(generics).any(|(known, _)| known == word);
        if let Some(span) = choices.iter().find_map(|choice| find(choice, is_parameter)) {
            return Err(Error::new(
                span,
                "an instance cannot name a generic parameter of the kernel\nhelp: write the type or the number out, or rename the parameter",
            ));
        }
        let texts: Vec<_> = choices.iter().map(plain).collect();
        if let Some(again) = (0..texts.len()).find(|&at| texts[..at].contains(&texts[at])) {
            return Err(Error::new_spanned(&choices[again], "this instance is listed twice"));
        }
    }
    let mut instances = vec![Vec::new()];
    for (name, _) in parameters(generics) {
        let Some((_, choices)) = declared.iter().find(|(declared, _)| declared == name) else {
            continue;
        };
        instances = instances
            .iter()
            .flat_map(|start| {
                choices.iter().map(|choice| [&start[..], std::slice::from_ref(choice)].concat())
            })
            .collect();
        if instances.len() > MOST_INSTANCES {
            return Err(Error::new(
                name.span(),
                format!(
                    "the lists make more than {MOST_INSTANCES} instances\nhelp: pass some of these as values"
                ),
            ));
        }
    }
    Ok(instances
        .into_iter()
        .enumerate()
        .map(|(number, arguments)| Instance { number, arguments })
        .collect())
}

impl Instance {
    /// Items that name its arguments. They go beside the kernel, where a name in an argument, even
    /// one that a macro makes, cannot mean a generic parameter.
    pub(super) fn choices(&self, signature: &Signature) -> Vec<TokenStream> {
        let choice = |((name, parameter), argument)| {
            let item = alias(&self.choice_name(signature, name), parameter, argument);
            quote!(#[allow(non_camel_case_types, non_upper_case_globals, dead_code)] #item)
        };
        parameters(&signature.generics).zip(&self.arguments).map(choice).collect()
    }

    fn choice_name(&self, signature: &Signature, parameter: &Ident) -> Ident {
        format_ident!(
            "__{}_{}_{}",
            signature.ident,
            self.number,
            parameter,
            span = Span::call_site()
        )
    }

    /// `code` after items that give the generic parameters' names the values of its [`choices`](Self::choices).
    pub(super) fn scope(&self, signature: &Signature, code: TokenStream) -> TokenStream {
        let aliases = parameters(&signature.generics)
            .map(|(name, parameter)| alias(name, parameter, self.choice_name(signature, name)));
        let associated = Associated::of(signature);
        let (more, code) = (associated.aliases(), associated.resolve(code));
        quote!({ #(#aliases)* #more #code })
    }

    /// Such as `scale::<f32, 4>`.
    pub(super) fn name(&self, kernel: &Ident) -> String {
        let arguments: Vec<_> =
            self.arguments.iter().map(|argument| plain(argument).replace(' ', "")).collect();
        if arguments.is_empty() {
            kernel.unraw().to_string()
        } else {
            format!("{}::<{}>", kernel.unraw(), arguments.join(", "))
        }
    }
}

/// Such as `scale_f32_4` for `scale::<f32, 4>`: what PTX allows, and profilers show.
pub(super) fn entry_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    match Vec::from_iter(words.filter(|word| !word.is_empty())).join("_") {
        name if name.starts_with(|c: char| c.is_ascii_alphabetic())
            && !["WARP_SZ", "function_name", "inlined_at"].contains(&&*name) =>
        {
            name
        }
        name => format!("kernel_{name}"),
    }
}

fn alias(name: &Ident, parameter: &GenericParam, value: impl ToTokens) -> TokenStream {
    match parameter {
        GenericParam::Const(syn::ConstParam { ty, .. }) => quote!(const #name: #ty = #value;),
        _ => quote!(type #name = #value;),
    }
}

/// The trait of a generic kernel's instances, such as `ScaleInstance`. Its first type parameter is
/// the one that implements it, and the other parameters are the trait's.
pub(super) struct InstanceTrait<'a> {
    kernel: &'a Definition,
    name: Ident,
    /// The position of the first type parameter.
    subject: Option<usize>,
}

impl<'a> InstanceTrait<'a> {
    pub(super) fn of(kernel: &'a Definition) -> Option<Self> {
        let generics = &kernel.listed;
        let snake = kernel.function.sig.ident.unraw().to_string();
        let capitalised = |word: &str| {
            word.chars()
                .take(1)
                .flat_map(char::to_uppercase)
                .chain(word.chars().skip(1))
                .collect::<String>()
        };
        let name =
            format_ident!("{}Instance", snake.split('_').map(capitalised).collect::<String>());
        let subject = parameters(generics)
            .position(|(_, parameter)| matches!(parameter, GenericParam::Type(_)));
        parameters(generics).next().map(|_| Self { kernel, name, subject })
    }

    /// The implementing type and the trait, for these arguments.
    fn applied<T: ToTokens>(&self, mut arguments: Vec<T>) -> (TokenStream, TokenStream) {
        let (name, subject) = (
            &self.name,
            self.subject.map_or(quote!(()), |at| arguments.remove(at).into_token_stream()),
        );
        (subject, quote!(#name<#(#arguments),*>))
    }

    /// As the wrapper's own parameters have it.
    pub(super) fn for_wrapper(&self) -> (TokenStream, TokenStream) {
        self.applied(parameters(&self.kernel.listed).map(|(name, _)| name).collect())
    }

    pub(super) fn definition(&self) -> TokenStream {
        let Definition { function, instances, .. } = self.kernel;
        let (name, visibility, kernel) = (&self.name, &function.vis, function.sig.ident.unraw());
        let others =
            parameters(&self.kernel.listed).enumerate().filter(|(at, _)| Some(*at) != self.subject);
        let others = others.map(|(_, (name, parameter))| match parameter {
            GenericParam::Const(syn::ConstParam { ty, .. }) => quote!(const #name: #ty),
            _ => quote!(#name),
        });
        let names: Vec<_> =
            instances.iter().map(|instance| instance.name(&function.sig.ident)).collect();
        let listed = format!("it is compiled for `{}`", names.join("`, `"));
        let doc = format!(
            "The instances of [`{kernel}`]: {listed}. Generic code that calls it needs this bound.\n\n# Safety\n\nOnly `#[gpu_kernel]` implements it."
        );
        let (message, note) = (
            format!("kernel `{kernel}` has no instance for these generic arguments"),
            listed.replace('{', "{{").replace('}', "}}"),
        );
        let help =
            format!("add them to its `instances(..)`; in generic code, add the bound `{name}`");
        let impls = instances.iter().map(|Instance { number, arguments }| {
            let (subject, applied) = self.applied(arguments.iter().collect());
            quote! {
                #[cfg(not(target_arch = "nvptx64"))]
                #[diagnostic::do_not_recommend]
                // SAFETY: that is this instance's place in the wrapper's list.
                unsafe impl #applied for #subject {
                    const NUMBER: usize = #number;
                }
            }
        });
        quote! {
            #[doc = #doc]
            #[allow(clippy::missing_safety_doc)]
            #[diagnostic::on_unimplemented(message = #message, label = "not a declared instance", note = #note, note = #help)]
            #visibility unsafe trait #name<#(#others),*> {
                #[doc(hidden)]
                const NUMBER: usize;
            }
            #(#impls)*
        }
    }
}
