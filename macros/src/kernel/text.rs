//! Tokens as source text, for the GPU's build.

use proc_macro2::{Delimiter, Group, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Expr, ItemFn, Type};
use warpfit_compiler::{MappedText, Place, Written};

struct Piece {
    text: String,
    span: Span,
    /// Whether the next piece must follow with no space, as in `->` and `'a`.
    is_joint: bool,
}

/// The tokens on one line.
pub(crate) fn plain(tokens: impl ToTokens) -> String {
    let text: String = pieces(tokens.into_token_stream())
        .iter()
        .flat_map(|piece| [&*piece.text, if piece.is_joint { "" } else { " " }])
        .collect();
    text.trim_end().to_owned()
}

/// As [`plain`], but on any number of lines. rustc prints many tokens sooner than this crate can.
pub(super) fn printed(tokens: TokenStream) -> String {
    Some(tokens.to_string()).filter(|text| !text.contains('$')).unwrap_or_else(|| plain(tokens))
}

/// The function, with each token on the line and column that it was written on.
pub(crate) fn mapped(function: &ItemFn, out: &mut MappedText) {
    let mut pieces = pieces(function.to_token_stream());
    keep_hygiene(function, &mut pieces);
    let (mut last, mut last_end): (Option<&Piece>, _) = (None, None);
    for piece in &pieces {
        // syn does not keep where a bracket closes, and nothing is reported there.
        let is_closing = matches!(&*piece.text, ")" | "]" | "}");
        let place = last_end.clone().filter(|_| is_closing).unwrap_or_else(|| place(piece.span));
        let touches = last_end.as_ref() == Some(&place)
            && last.is_some_and(|last| !would_merge(&last.text, &piece.text));
        if touches || last.is_some_and(|last| last.is_joint) {
            out.append(&piece.text)
        } else {
            out.push(&piece.text, &place)
        }
        (last, last_end) = (
            Some(piece),
            Some(Place { column: place.column + piece.text.chars().count(), ..place }),
        );
    }
}

/// The span of the function's token at `wanted`.
pub(super) fn span_at(function: &ItemFn, wanted: &Place) -> Option<Span> {
    pieces(function.to_token_stream())
        .into_iter()
        .map(|piece| piece.span)
        .find(|&span| place(span) == *wanted)
}

/// The span of the first token that `is_wanted`.
pub(crate) fn find(tokens: impl ToTokens, is_wanted: impl Fn(&str) -> bool) -> Option<Span> {
    pieces(tokens.into_token_stream())
        .into_iter()
        .find(|piece| is_wanted(&piece.text))
        .map(|piece| piece.span)
}

/// Where the function was written: one token for each macro that had a hand in it.
pub(crate) fn origins(function: &ItemFn) -> Vec<Written> {
    let (mut contexts, body) = (HashSet::new(), pieces(function.to_token_stream()));
    let spans =
        std::iter::once(function.sig.ident.span()).chain(body.iter().map(|piece| piece.span));
    spans.filter(|&span| contexts.insert(context(span))).map(written).collect()
}

pub(crate) fn written(span: Span) -> Written {
    let span = span.unwrap();
    Written { file: span.local_file(), line: span.line(), column: span.column() }
}

fn place(span: Span) -> Place {
    let span = span.unwrap();
    Place { file: Arc::from(span.file()), line: span.line(), column: span.column().max(1) }
}

fn would_merge(left: &str, right: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '"' | '\'');
    left.ends_with(is_word) && right.starts_with(is_word)
}

fn pieces(tokens: TokenStream) -> Vec<Piece> {
    let mut out = Vec::new();
    add_pieces(tokens, &mut out);
    out
}

fn add_pieces(tokens: TokenStream, out: &mut Vec<Piece>) {
    let piece = |text: String, span| Piece { text, span, is_joint: false };
    for token in tokens {
        match token {
            TokenTree::Group(group) => {
                let brackets = match group.delimiter() {
                    Delimiter::Brace => Some(["{", "}"]),
                    Delimiter::Bracket => Some(["[", "]"]),
                    Delimiter::Parenthesis => Some(["(", ")"]),
                    Delimiter::None => None,
                };
                out.extend(brackets.map(|[open, _]| piece(open.into(), group.span_open())));
                add_pieces(group.stream(), out);
                out.extend(brackets.map(|[_, close]| piece(close.into(), group.span_close())));
            }
            TokenTree::Punct(punct) => out.push(Piece {
                is_joint: punct.spacing() == Spacing::Joint,
                ..piece(punct.to_string(), punct.span())
            }),
            TokenTree::Ident(name) if name == "$crate" => out
                .push(piece(warpfit_compiler::crate_of_macro(&written(name.span())), name.span())),
            other => out.push(piece(other.to_string(), other.span())),
        }
    }
}

/// Puts real brackets around the expressions that a `macro_rules!` has passed in. Neither text nor
/// rustc, once tokens have been through a procedural macro, keeps the invisible ones.
pub(crate) fn with_brackets(tokens: TokenStream) -> TokenStream {
    let bracket = |token| {
        let TokenTree::Group(group) = token else { return token };
        let is_needed = group.delimiter() == Delimiter::None && needs_brackets(group.stream());
        let mut new = Group::new(
            if is_needed { Delimiter::Parenthesis } else { group.delimiter() },
            with_brackets(group.stream()),
        );
        new.set_span(group.span());
        new.into()
    };
    tokens.into_iter().map(bracket).collect()
}

/// Whether operators around the expression could tear it apart.
fn needs_brackets(tokens: TokenStream) -> bool {
    match syn::parse2::<Expr>(tokens.clone()) {
        Ok(
            Expr::Binary(_)
            | Expr::Cast(_)
            | Expr::Unary(_)
            | Expr::Range(_)
            | Expr::Closure(_)
            | Expr::Assign(_)
            | Expr::Struct(_),
        ) => true,
        Ok(Expr::Reference(_)) => syn::parse2::<Type>(tokens).is_err(),
        _ => false,
    }
}

/// Which macro expansion a token belongs to. Only `Debug` tells.
fn context(span: Span) -> String {
    format!("{:?}", span.unwrap()).split(' ').next().unwrap_or_default().to_owned()
}

/// Text has no hygiene, so a macro's own variable is renamed if others have its name too.
fn keep_hygiene(function: &ItemFn, pieces: &mut [Piece]) {
    /// Variables and labels with their contexts, and where one stands for a field of its name.
    #[derive(Default)]
    struct Variables(HashSet<(String, String)>, HashSet<String>);
    impl Visit<'_> for Variables {
        fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
            self.0.insert((binding.ident.to_string(), context(binding.ident.span())));
            syn::visit::visit_pat_ident(self, binding);
        }

        fn visit_label(&mut self, label: &syn::Label) {
            self.0.insert((label.name.ident.to_string(), context(label.name.ident.span())));
        }

        fn visit_field_value(&mut self, field: &syn::FieldValue) {
            self.1
                .extend(field.colon_token.is_none().then(|| format!("{:?}", field.member.span())));
            syn::visit::visit_field_value(self, field);
        }

        fn visit_field_pat(&mut self, field: &syn::FieldPat) {
            let is_bare = matches!(&*field.pat, syn::Pat::Ident(own) if own.mutability.is_none() && own.by_ref.is_none());
            self.1.extend(
                (field.colon_token.is_none() && is_bare)
                    .then(|| format!("{:?}", field.member.span())),
            );
            syn::visit::visit_field_pat(self, field);
        }
    }
    let mut variables = Variables::default();
    variables.visit_item_fn(function);
    let names: HashSet<_> = variables
        .0
        .iter()
        .map(|(name, _)| name)
        .filter(|name| !name.starts_with(char::is_uppercase))
        .collect();
    let is_member = |at: usize| {
        at > 1
            && matches!(&*pieces[at - 1].text, "." | ":")
            && (pieces[at - 1].text == ":") == pieces[at - 2].is_joint
    };
    let uses: Vec<_> = (0..pieces.len())
        .filter(|&at| names.contains(&pieces[at].text) && !is_member(at))
        .map(|at| (at, context(pieces[at].span)))
        .collect();
    let mut contexts = HashMap::<String, Vec<&String>>::new();
    for (at, context) in &uses {
        let known = contexts.entry(pieces[*at].text.clone()).or_default();
        known.extend((!known.contains(&context)).then_some(context));
    }
    for (at, context) in &uses {
        let (name, known) = (pieces[*at].text.clone(), &contexts[&pieces[*at].text]);
        if known.len() > 1 && variables.0.contains(&(name.clone(), context.clone())) {
            let number = known.iter().take_while(|known| **known != context).count();
            let is_shorthand = variables.1.contains(&format!("{:?}", pieces[*at].span));
            let field = if is_shorthand { format!("{name}: ") } else { String::new() };
            pieces[*at].text = format!("{field}{name}__warpfit_{number}");
        }
    }
}
