//! The names that a closure uses and does not bind.

use proc_macro2::{TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure, Ident, Token};

/// It may be a variable from outside, or an item.
pub(super) struct Free {
    pub name: Ident,
    /// How many arguments it is called with, if it is called.
    pub arguments: Option<usize>,
}

/// Each once, in the order of their first uses.
pub(super) fn names(closure: &ExprClosure) -> Vec<Free> {
    let mut names = Names::default();
    names.visit_expr_closure(closure);
    names.free
}

#[derive(Default)]
struct Names {
    bound: Vec<Ident>,
    free: Vec<Free>,
}

impl Names {
    fn used(&mut self, name: &Ident, arguments: Option<usize>) {
        match self.free.iter_mut().find(|known| known.name == *name) {
            _ if self.bound.contains(name) => {}
            Some(known) => known.arguments = known.arguments.or(arguments),
            None => self.free.push(Free { name: name.clone(), arguments }),
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        visit(self);
        self.bound.truncate(outer);
    }

    /// In a macro's input that is not a list of expressions, any name may be a variable.
    fn in_tokens(&mut self, tokens: TokenStream) {
        // One dot comes before a member, and two in a range.
        let mut dots = 0;
        for token in tokens {
            match &token {
                TokenTree::Ident(name) if dots != 1 => self.used(name, None),
                TokenTree::Group(group) => self.in_tokens(group.stream()),
                _ => {}
            }
            dots = if matches!(token, TokenTree::Punct(mark) if mark.as_char() == '.') {
                dots + 1
            } else {
                0
            };
        }
    }

    fn in_format(&mut self, format: &syn::LitStr) {
        for rest in format.value().replace("{{", "").split('{').skip(1) {
            if let Some(Ok(mut name)) = rest.split([':', '}']).next().map(syn::parse_str::<Ident>) {
                name.set_span(format.span());
                self.used(&name, None);
            }
        }
    }
}

impl Visit<'_> for Names {
    fn visit_expr(&mut self, expression: &Expr) {
        let lone = |expression: &Expr| match expression {
            Expr::Path(path) if path.qself.is_none() => path.path.get_ident().cloned(),
            _ => None,
        };
        match expression {
            _ if let Some(name) = lone(expression) => self.used(&name, None),
            Expr::Call(call) if let Some(name) = lone(&call.func) => {
                self.used(&name, Some(call.args.len()));
                call.args.iter().for_each(|argument| self.visit_expr(argument));
            }
            Expr::Let(binding) => {
                self.visit_expr(&binding.expr);
                self.visit_pat(&binding.pat);
            }
            Expr::If(choice) => {
                self.scoped(|names| {
                    names.visit_expr(&choice.cond);
                    names.visit_block(&choice.then_branch);
                });
                choice.else_branch.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
            }
            Expr::ForLoop(each) => self.scoped(|names| {
                names.visit_expr(&each.expr);
                names.visit_pat(&each.pat);
                names.visit_block(&each.body);
            }),
            Expr::While(_) | Expr::Closure(_) => {
                self.scoped(|names| visit::visit_expr(names, expression))
            }
            _ => visit::visit_expr(self, expression),
        }
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.scoped(|names| {
            names.bound.extend(block.stmts.iter().filter_map(|statement| match statement {
                syn::Stmt::Item(syn::Item::Fn(function)) => Some(function.sig.ident.clone()),
                _ => None,
            }));
            visit::visit_block(names, block);
        });
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.scoped(|names| visit::visit_arm(names, arm));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|value| self.visit_local_init(value));
        self.visit_pat(&local.pat);
    }

    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.bound.push(binding.ident.clone());
        visit::visit_pat_ident(self, binding);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if call.path.segments.last().is_some_and(|last| last.ident == "matches")
            && let Ok(same) = call.parse_body_with(as_match)
        {
            return self.visit_expr(&same);
        }
        let Ok(arguments) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        else {
            return self.in_tokens(call.tokens.clone());
        };
        for argument in &arguments {
            match argument {
                Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(format), .. }) => {
                    self.in_format(format)
                }
                _ => self.visit_expr(argument),
            }
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

/// The `match` that the input of `matches!` stands for.
fn as_match(input: syn::parse::ParseStream) -> syn::Result<Expr> {
    let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
    let mut pattern = Vec::from_iter(input.parse::<TokenStream>()?);
    pattern.pop_if(|last| matches!(last, TokenTree::Punct(mark) if mark.as_char() == ','));
    syn::parse2(quote::quote!(match #value { #(#pattern)* => () }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_free_until_it_is_bound_and_after_its_scope() {
        let closure = "|x, (y, _)| { let a = a + x; { let b = 1; b + a; } for i in i { c(i, y.m) }
            if let Some(d) = e { d } else { d }; match f { g if g > h => g, _ => b }; assert!(j, \"{k}\");
            fn l() {} l(); matches!(m, Some(n) if n > o); vec![0; ..p.q] }";
        let free = super::names(&syn::parse_str(closure).unwrap());
        assert_eq!(
            String::from_iter(free.iter().map(|free| free.name.to_string())),
            "aicedfhbjkmop"
        );
        assert_eq!(free[2].arguments, Some(2));
    }
}
