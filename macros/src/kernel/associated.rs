//! Associated types in a generic kernel's signature, such as `M::State`.
//!
//! An instance's code has `M` as an alias, on which that short form does not resolve. So it gets an
//! alias of its own, through a generic one that has `M`'s bounds.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{format_ident, quote};
use std::collections::BTreeSet;
use syn::visit::Visit;
use syn::{Ident, Signature, TypePath, WherePredicate};

/// Each generic parameter with the name of one of its associated types.
pub(super) struct Associated<'a>(&'a Signature, BTreeSet<(Ident, Ident)>);

impl Visit<'_> for Associated<'_> {
    fn visit_type_path(&mut self, ty: &TypePath) {
        let is_generic = |name| self.0.generics.type_params().any(|known| known.ident == name);
        if let ([owner, member], None) = (&Vec::from_iter(&ty.path.segments)[..], &ty.qself)
            && is_generic(owner.ident.to_string())
            && member.arguments.is_none()
        {
            self.1.insert((owner.ident.clone(), member.ident.clone()));
        }
        syn::visit::visit_type_path(self, ty);
    }
}

impl<'a> Associated<'a> {
    pub(super) fn of(signature: &'a Signature) -> Self {
        let mut found = Self(signature, BTreeSet::new());
        found.visit_generics(&signature.generics);
        signature.inputs.iter().for_each(|input| found.visit_fn_arg(input));
        found
    }

    /// They go beside the aliases of the generic parameters.
    pub(super) fn aliases(&self) -> TokenStream {
        let generics = &self.0.generics;
        let alias = |(owner, member): &(Ident, Ident)| {
            let own = generics.type_params().filter(|known| known.ident == *owner);
            let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            let later = clauses.filter_map(|predicate| match predicate {
                WherePredicate::Type(bounded) => {
                    let ty = &bounded.bounded_ty;
                    (*owner == quote!(#ty).to_string()).then_some(&bounded.bounds)
                }
                _ => None,
            });
            let bounds = own.map(|known| &known.bounds).chain(later).flatten();
            let bounds = self.resolve(quote!(#(#bounds)+*));
            let name = alias_name(owner, member);
            let generic = format_ident!("{name}_Of");
            quote! {
                #[allow(type_alias_bounds, non_camel_case_types)]
                type #generic<#owner: #bounds> = #owner::#member;
                #[allow(non_camel_case_types)]
                type #name = #generic<#owner>;
            }
        };
        self.1.iter().map(alias).collect()
    }

    /// The code, with the aliases in place of the short forms.
    pub(super) fn resolve(&self, code: TokenStream) -> TokenStream {
        if self.1.is_empty() {
            return code;
        }
        let mut out = Vec::new();
        for token in code {
            out.push(match token {
                TokenTree::Group(group) => {
                    let mut new = Group::new(group.delimiter(), self.resolve(group.stream()));
                    new.set_span(group.span());
                    new.into()
                }
                other => other,
            });
            if let [
                ..,
                TokenTree::Ident(owner),
                TokenTree::Punct(a),
                TokenTree::Punct(b),
                TokenTree::Ident(member),
            ] = &out[..]
                && [a.as_char(), b.as_char()] == [':'; 2]
                && self.1.contains(&(owner.clone(), member.clone()))
            {
                let name = alias_name(owner, member);
                out.splice(out.len() - 4.., [name.into()]);
            }
        }
        out.into_iter().collect()
    }
}

fn alias_name(owner: &Ident, member: &Ident) -> Ident {
    format_ident!("__{}_{}", owner, member, span = member.span())
}
