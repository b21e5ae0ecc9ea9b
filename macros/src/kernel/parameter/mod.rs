//! A kernel's parameters. Only this folder knows what kinds there are.
//!
//! `syntax` tells a parameter's kind, and `lower` gives each kind its [`Meaning`]. The rest of the macro
//! reads only that.
//!
//! A kind is told by spelling, so the macro can be misled: `Scatter` may be a user's alias for another
//! type. Two checks keep that safe. The entry builds Warpfit's real types and passes them to the user's
//! function, so another type is a compile error. And each launch compares the types of its arguments with
//! those that the entry was compiled for.

mod lower;
mod meaning;
mod syntax;

pub(super) use lower::tile_constant;
pub(super) use meaning::{InWide, Length, Meaning, Packed, Passed, Scope, Team};

use proc_macro2::Span;
use quote::format_ident;
use syn::{Attribute, Ident, Pat, PatType, Result, Type};

const LINT_LEVELS: [&str; 5] = ["allow", "expect", "warn", "deny", "forbid"];

pub(super) struct Parameter {
    /// Its name in the wrapper.
    pub name: Ident,
    /// As it is declared.
    pub ty: Type,
    /// From 0.
    pub position: usize,
    pub meaning: Meaning,
}

impl Parameter {
    /// Takes Warpfit's attribute off the parameter, which is number `position`.
    pub(super) fn parse(typed: &mut PatType, position: usize) -> Result<Self> {
        Self::parse_as(typed, position, None)
    }

    /// The same, with `data` in place of the type of its data.
    pub(super) fn parse_as(
        typed: &mut PatType,
        position: usize,
        data: Option<&Type>,
    ) -> Result<Self> {
        let is_lint = |attribute: &Attribute| {
            LINT_LEVELS.iter().any(|level| attribute.path().is_ident(level))
        };
        let (lints, own): (Vec<_>, Vec<_>) = typed.attrs.drain(..).partition(is_lint);
        typed.attrs = lints;
        let meaning = match (syntax::kind(&own, &typed.ty)?, data) {
            (kind, Some(data)) => lower::meaning(kind.with_data(data), data, position),
            (kind, None) => lower::meaning(kind, &typed.ty, position),
        };
        let name = binding(&typed.pat)
            .unwrap_or_else(|| format_ident!("argument_{position}", span = Span::mixed_site()));
        Ok(Self { name, ty: (*typed.ty).clone(), position, meaning })
    }

    /// Whether the caller passes something for it.
    pub(super) fn is_passed(&self) -> bool {
        !matches!(self.meaning.passed, Passed::Nothing)
    }

    /// Whether the caller passes device memory for it.
    pub(super) fn is_view(&self) -> bool {
        matches!(self.meaning.passed, Passed::View { .. } | Passed::Texture)
    }

    /// Whether it is a value that stays in constant memory.
    pub(super) fn is_table(&self) -> bool {
        matches!(self.meaning.passed, Passed::Table)
    }

    /// Whether that is memory which the kernel writes.
    pub(super) fn is_written(&self) -> bool {
        matches!(self.meaning.passed, Passed::View { is_written: true, .. })
    }

    /// Whether it is a view of which each item gets one element.
    pub(super) fn is_element(&self) -> bool {
        self.meaning.in_wide == InWide::Element
    }

    /// The entry's variable for its value, pointer or region.
    pub(super) fn data(&self) -> Ident {
        lower::data(self.position)
    }

    /// The variable of a GPU's entry for its tensor map.
    pub(super) fn map(&self) -> Ident {
        lower::map(self.position)
    }

    /// The entry's variable for a view's shape.
    pub(super) fn shape(&self) -> Ident {
        lower::shape(self.position)
    }
}

fn binding(pattern: &Pat) -> Option<Ident> {
    match pattern {
        Pat::Ident(binding) => Some(binding.ident.clone()),
        Pat::Reference(reference) => binding(&reference.pat),
        _ => None,
    }
}
