//! `gpu_map!`.

use crate::kernel::{self, Passing};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::{Error, Expr, ExprClosure, Ident, Pat, PatType, Result, Token};

const USAGE: &str =
    "`gpu_map!` takes a device, then a closure\nhelp: write `gpu_map!(&gpu, |x: &mut f32| ..)`";

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream| {
        let target: Expr = input.parse()?;
        input.parse::<Token![,]>().map_err(|_| Error::new_spanned(&target, USAGE))?;
        let closure = match input.parse()? {
            Expr::Closure(closure) => closure,
            Expr::Group(group) => syn::parse2(group.expr.into_token_stream())?,
            other => return Err(Error::new_spanned(other, USAGE)),
        };
        input.parse::<Option<Token![,]>>().map(|_| (target, closure))
    };
    let (target, closure) = parse.parse2(input)?;
    let typed = |input: &Pat| match input {
        Pat::Type(typed) => Ok(typed.clone()),
        _ => Err(Error::new_spanned(
            input,
            "each parameter needs its type, which says how it is passed\nhelp: write `x: &f32`, `y: &mut f32` or `a: f32`",
        )),
    };
    let parameters = closure.inputs.iter().map(typed).collect::<Result<Vec<PatType>>>()?;
    if let Some(name) = capture(&closure) {
        return Err(Error::new(
            name.span(),
            format!(
                "a kernel cannot capture `{name}`\nhelp: list it among the closure's parameters, with its type; for an item, write its path"
            ),
        ));
    }
    let (runtime, mut arguments) = (crate::runtime(), Vec::new());
    for (name, passing) in
        parameters.iter().map(kernel::passing).collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        arguments.push(match passing {
            Passing::Value => quote!(#name),
            Passing::Reference => quote!(&#name),
            // A method call borrows a buffer and a `&mut` to one alike.
            Passing::MutableReference => {
                quote!(&mut { use #runtime::AsViewMut as _; #name.view_mut() })
            }
        });
    }
    let body = &closure.body;
    let wrapper =
        kernel::expand(TokenStream::new(), quote!(fn gpu_map(#(#parameters),*) { #body }));
    Ok(quote!({
        #wrapper
        gpu_map(#target, #(#arguments),*)
    }))
}

/// A variable from outside the closure. rustc would advise writing a closure, which this already is.
///
/// Only operands are looked at, since any other name may be a function's.
fn capture(closure: &ExprClosure) -> Option<&Ident> {
    #[derive(Default)]
    struct Names<'a> {
        bound: Vec<&'a Ident>,
        operands: Vec<&'a Expr>,
        may_hide_bindings: bool,
    }
    impl<'a> Visit<'a> for Names<'a> {
        fn visit_pat(&mut self, pattern: &'a Pat) {
            match pattern {
                Pat::Ident(binding) => self.bound.push(&binding.ident),
                Pat::Macro(_) => self.may_hide_bindings = true,
                _ => {}
            }
            visit::visit_pat(self, pattern);
        }

        fn visit_stmt_macro(&mut self, _: &'a syn::StmtMacro) {
            self.may_hide_bindings = true;
        }

        fn visit_expr(&mut self, expression: &'a Expr) {
            match expression {
                Expr::Binary(binary) => self.operands.extend([&*binary.left, &*binary.right]),
                Expr::Index(index) => self.operands.extend([&*index.expr, &*index.index]),
                Expr::Field(field) => self.operands.push(&field.base),
                _ => {}
            }
            visit::visit_expr(self, expression);
        }
    }
    let mut names = Names::default();
    names.visit_expr_closure(closure);
    let mut used = names.operands.iter().filter_map(|operand| match operand {
        Expr::Path(path) if !names.may_hide_bindings => path.path.get_ident(),
        _ => None,
    });
    used.find(|name| {
        name.to_string().starts_with(char::is_lowercase) && !names.bound.contains(name)
    })
}
