//! What stands in the brackets of `#[gpu_kernel(..)]`.

use crate::unknown_word;
use proc_macro2::Span;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, GenericArgument, Ident, Path, Result, Token, bracketed, parenthesized};
use warpfit_compiler::{Floats, Target};

const OPTIONS: [&str; 14] = [
    "requires",
    "domain",
    "block",
    "instances",
    "uses",
    "fast_math",
    "no_fma",
    "targets",
    "deny",
    "cluster",
    "max_registers",
    "min_blocks",
    "persistent",
    "ptx",
];
const TARGETS: [&str; 21] = [
    "sm_61", "sm_62", "sm_70", "sm_72", "sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90",
    "sm_100", "sm_103", "sm_110", "sm_120", "sm_121", "sm_90a", "sm_100a", "sm_103a", "sm_110a",
    "sm_120a", "sm_121a",
];

pub(super) struct Options {
    pub requires: Vec<Expr>,
    pub domain: Option<Axes>,
    pub block: Option<Axes>,
    pub instances: Vec<(Ident, Vec<GenericArgument>)>,
    pub uses: Vec<Path>,
    pub floats: Floats,
    /// Oldest first. With none, the compiler chooses.
    pub targets: Vec<Target>,
    /// Such as 84, or zero.
    pub ptx_version: u32,
    pub cluster: Option<Expr>,
    pub max_registers: Option<Expr>,
    pub min_blocks: Option<Expr>,
    pub is_persistent: bool,
    pub denied: Vec<Ident>,
}

/// An expression for each axis, or one for all of them.
#[derive(Clone)]
pub(super) struct Axes {
    pub whole: Expr,
    pub parts: Vec<Expr>,
}

impl Axes {
    pub(super) fn new(whole: Expr) -> Result<Self> {
        let parts = match &whole {
            Expr::Group(group) => Self::new((*group.expr).clone())?.parts,
            Expr::Tuple(tuple) => tuple.elems.iter().cloned().collect(),
            Expr::Array(array) => array.elems.iter().cloned().collect(),
            single => vec![single.clone()],
        };
        if (1..=3).contains(&parts.len()) {
            Ok(Self { whole, parts })
        } else {
            Err(Error::new_spanned(whole, "a launch has one, two or three axes"))
        }
    }

    pub(super) fn span(&self) -> Span {
        self.whole.span()
    }

    /// As a `[usize; 3]`.
    pub(super) fn padded(&self) -> proc_macro2::TokenStream {
        let (parts, ones) = (&self.parts, vec![1usize; 3 - self.parts.len()]);
        quote::quote!([#(#parts,)* #(#ones),*])
    }
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self {
            requires: Vec::new(),
            domain: None,
            block: None,
            instances: Vec::new(),
            uses: Vec::new(),
            floats: Floats::Fused,
            targets: Vec::new(),
            ptx_version: 0,
            cluster: None,
            max_registers: None,
            min_blocks: None,
            is_persistent: false,
            denied: Vec::new(),
        };
        let mut seen = Vec::new();
        while !input.is_empty() {
            let name: Ident = input.parse()?;
            if seen.contains(&name) && name != "requires" {
                return Err(crate::given_twice(&name));
            }
            options.parse_one(&name, input)?;
            seen.push(name);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

impl Options {
    /// The cluster, the most registers and the fewest blocks as a `[usize; 3]`, if any is declared.
    pub(super) fn limits(&self) -> Option<proc_macro2::TokenStream> {
        let all = [&self.cluster, &self.max_registers, &self.min_blocks];
        let each =
            all.map(|limit| limit.as_ref().map_or(quote::quote!(0), |limit| quote::quote!(#limit)));
        all.iter().any(|limit| limit.is_some()).then(|| quote::quote!([#(#each),*]))
    }

    fn parse_one(&mut self, name: &Ident, input: ParseStream) -> Result<()> {
        match &*name.to_string() {
            "requires" => self.requires.extend(list(name, input, Expr::parse)?),
            "domain" => self.domain = Some(Axes::new(value(name, input)?)?),
            "block" => self.block = Some(Axes::new(value(name, input)?)?),
            "cluster" => self.cluster = Some(value(name, input)?),
            "max_registers" => self.max_registers = Some(value(name, input)?),
            "min_blocks" => self.min_blocks = Some(value(name, input)?),
            "persistent" => self.is_persistent = true,
            "ptx" => self.ptx_version = version(&value(name, input)?)?,
            "instances" => self.instances = list(name, input, instance_list)?,
            "uses" => self.uses = list(name, input, Path::parse_mod_style)?,
            "fast_math" | "no_fma" if self.floats != Floats::Fused => {
                return Err(Error::new(
                    name.span(),
                    "`fast_math` and `no_fma` ask for opposite things\nhelp: keep one of them",
                ));
            }
            "fast_math" => self.floats = Floats::Fast,
            "no_fma" => self.floats = Floats::Exact,
            "targets" => {
                let targets = list(name, input, |input| one_of(input, "target", &TARGETS))?;
                self.targets = targets
                    .iter()
                    .filter_map(|target| Target::named(&target.to_string()))
                    .collect();
                self.targets.sort_unstable();
                self.targets.dedup();
            }
            "deny" => {
                self.denied = list(name, input, |input| {
                    one_of(input, "thing to deny", &["local_memory", "f64", "spills"])
                })?
            }
            _ => return Err(unknown_word(name, "option", &OPTIONS)),
        }
        Ok(())
    }
}

pub(crate) fn value(name: &Ident, input: ParseStream) -> Result<Expr> {
    input.parse::<Token![=]>().map_err(|_| {
        Error::new(name.span(), format!("`{name}` takes a value\nhelp: write `{name} = ..`"))
    })?;
    input.parse()
}

fn version(written: &Expr) -> Result<u32> {
    let text = quote::ToTokens::to_token_stream(written).to_string();
    let number = text
        .split_once('.')
        .filter(|(_, minor)| minor.len() == 1)
        .and_then(|(major, minor)| format!("{major}{minor}").parse().ok());
    number.filter(|version| (60..1000).contains(version)).ok_or_else(|| {
        Error::new_spanned(
            written,
            "that is no version of PTX from 6.0 on\nhelp: write it as in `ptx = 8.4`",
        )
    })
}

fn list<T>(name: &Ident, input: ParseStream, item: fn(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let usage = || {
        Error::new(
            name.span(),
            format!("`{name}` takes a list in round brackets\nhelp: write `{name}(..)`"),
        )
    };
    if !input.peek(syn::token::Paren) {
        return Err(usage());
    }
    let inside;
    parenthesized!(inside in input);
    let items = Punctuated::<T, Token![,]>::parse_terminated_with(&inside, item)?;
    if items.is_empty() { Err(usage()) } else { Ok(items.into_iter().collect()) }
}

fn one_of(input: ParseStream, kind: &str, known: &[&str]) -> Result<Ident> {
    let word: Ident = input.parse()?;
    if known.iter().any(|known| word == known) {
        Ok(word)
    } else {
        Err(unknown_word(&word, kind, known))
    }
}

fn instance_list(input: ParseStream) -> Result<(Ident, Vec<GenericArgument>)> {
    let name: Ident = input.parse()?;
    let usage = || {
        Error::new(
            name.span(),
            format!(
                "`{name}` needs a list of what it may be\nhelp: write `{name} = [f32, f64]`, or `{name} = [4, 8]`"
            ),
        )
    };
    if input.parse::<Token![=]>().is_err() || !input.peek(syn::token::Bracket) {
        return Err(usage());
    }
    let inside;
    bracketed!(inside in input);
    let choices = Punctuated::<GenericArgument, Token![,]>::parse_terminated(&inside)?;
    if choices.is_empty() { Err(usage()) } else { Ok((name, choices.into_iter().collect())) }
}
