//! An expression, as a tree of pieces of text.

use crate::types::Type;
use std::fmt::{self, Display};

#[derive(Clone)]
pub(crate) struct Expression {
    pub ty: Type,
    /// Rust, in which `$0`, `$1` and so on stand for the operands.
    pub text: String,
    pub operands: Vec<Operand>,
    pub nans: Nans,
    pub is_variable: bool,
}

#[derive(Clone)]
pub(crate) struct Operand {
    pub value: Expression,
    pub scope: Scope,
}

/// The variables that an operand can see.
#[derive(Clone)]
pub(crate) enum Scope {
    /// Those around the expression, and these.
    Wider(Vec<String>),
    /// Only these, since it is a function's body.
    Only(Vec<String>),
}

/// What an operation makes of a NaN. Rust leaves open the sign and payload of one that arithmetic
/// gives, so no result may depend on them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nans {
    /// It may look at its operands' bits, so gets a fixed NaN in place of an open one.
    Seen,
    /// It ignores those bits, and leaves its own open.
    Arithmetic,
    /// It hands those bits on.
    Passed,
}

impl From<Expression> for Operand {
    fn from(value: Expression) -> Self {
        Self { value, scope: Scope::Wider(Vec::new()) }
    }
}

impl Expression {
    pub(crate) fn new(ty: &Type, text: impl Into<String>, operands: Vec<Operand>) -> Self {
        Self { ty: ty.clone(), text: text.into(), operands, nans: Nans::Seen, is_variable: false }
    }

    pub(crate) fn variable(name: &str, ty: &Type) -> Self {
        Self { is_variable: true, ..Self::new(ty, name, Vec::new()) }
    }

    /// Whether it may be a NaN whose bits Rust leaves open.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.ty, Type::Float(_))
            && match self.nans {
                Nans::Seen => false,
                Nans::Arithmetic => true,
                Nans::Passed => self.operands.iter().any(|operand| operand.value.is_open()),
            }
    }

    /// It and all that is in it, each before its operands.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        let inner = self.operands.iter().flat_map(|operand| operand.value.parts());
        std::iter::once(self).chain(inner).collect()
    }

    /// The variables that it needs from outside. `None` if a function in it needs one.
    pub(crate) fn unbound(&self) -> Option<Vec<&Self>> {
        let mut all = Vec::from_iter(self.is_variable.then_some(self));
        for Operand { value, scope } in &self.operands {
            let (Scope::Wider(own) | Scope::Only(own)) = scope;
            for variable in
                value.unbound()?.into_iter().filter(|variable| !own.contains(&variable.text))
            {
                all.push(matches!(scope, Scope::Wider(_)).then_some(variable)?);
            }
        }
        Some(all)
    }

    fn operand_text(&self, operand: &Self) -> String {
        if self.nans == Nans::Seen && operand.is_open() {
            let ty = &operand.ty;
            format!("(match {operand} {{ x if x.is_nan() => {ty}::NAN, x => x }})")
        } else if operand.is_variable {
            operand.to_string()
        } else {
            format!("({operand})")
        }
    }
}

impl Display for Expression {
    /// An operand that is used twice is computed once, first.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut text, mut names, mut values) = (self.text.clone(), Vec::new(), Vec::new());
        for (at, Operand { value, .. }) in self.operands.iter().enumerate().rev() {
            let (mark, mut operand) = (format!("${at}"), self.operand_text(value));
            if text.matches(&mark).count() > 1 && !value.is_variable {
                names.push(format!("p{at}"));
                values.push(std::mem::replace(&mut operand, format!("p{at}")));
            }
            text = text.replace(&mark, &operand);
        }
        match names.len() {
            0 => f.write_str(&text),
            1 => write!(f, "{{ let {} = {}; {text} }}", names[0], values[0]),
            _ => write!(f, "{{ let ({}) = ({}); {text} }}", names.join(", "), values.join(", ")),
        }
    }
}
