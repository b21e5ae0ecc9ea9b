//! `launch!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Ident, Result, Token, parse_quote};

const OVERRIDES: [&str; 7] =
    ["block", "grid", "shared_bytes", "domain", "stream", "tune", "replayable"];
const USAGE: &str = "`launch!` starts with a call of a kernel\nhelp: write `launch!(kernel(&gpu, ..), block = 256)`";

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    parse.parse2(input)
}

fn parse(input: ParseStream) -> Result<TokenStream> {
    let mut call = match input.parse()? {
        Expr::Call(call) if !call.args.is_empty() => call,
        other => return Err(Error::new_spanned(other, USAGE)),
    };
    let (mut names, mut values) = (Vec::<Ident>::new(), Vec::<Expr>::new());
    while !input.is_empty() && input.parse::<Token![,]>().map(|_| !input.is_empty())? {
        let name: Ident = input.parse()?;
        if !OVERRIDES.iter().any(|known| name == known) {
            return Err(crate::unknown_word(&name, "override", &OVERRIDES));
        } else if names.contains(&name) {
            return Err(crate::given_twice(&name));
        }
        let is_bare = (name == "tune" || name == "replayable") && !input.peek(Token![=]);
        values.push(if is_bare { parse_quote!(true) } else { crate::kernel::value(&name, input)? });
        names.push(name);
    }
    let (runtime, target) = (crate::runtime(), &call.args[0]);
    // The literal has no suffix, because `Overridden` learns from its type what is being called.
    call.args[0] =
        parse_quote!(&#runtime::__private::Overridden::new(#target, 0) #(.#names(#values))*);
    Ok(quote!(#call))
}
