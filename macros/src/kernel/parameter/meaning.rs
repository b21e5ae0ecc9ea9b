//! What a parameter means to the wrapper, the launch, the entries and the rules.

use crate::kernel::options::Axes;
use proc_macro2::TokenStream;
use syn::{Expr, Type};

#[derive(Default)]
pub(in crate::kernel) struct Meaning {
    pub passed: Passed,
    /// The type whose layout both sides must agree on: the value's, or one element's.
    pub data_type: Option<Type>,
    /// A length that the wrapper works out at each launch.
    pub length: Option<Length>,
    pub tile: Option<Axes>,
    /// The runtime's `Role` for it and what the entry takes, if the launch supplies anything.
    pub packed: Option<(TokenStream, Packed)>,
    /// The argument for the user's function, made from the entry's variables and the position `__at`.
    pub bound: TokenStream,
    /// The same on a GPU, where that differs.
    pub bound_on_gpu: Option<TokenStream>,
    pub in_wide: InWide,

    /// How many axes it gives the kernel, and what a message calls it then.
    pub axes: Option<(usize, &'static str)>,
    /// Whether its argument's length tells how many items there are.
    pub sets_domain: bool,
    pub scope: Scope,
    /// The threads that it lets work together.
    pub team: Option<Team>,
    /// Whether it is only for threads that work together.
    pub needs_team: bool,
    /// Whether it is only for a kernel that takes `Roles`.
    pub needs_roles: bool,
    /// Whether a GPU's entry takes a tensor map for it too.
    pub has_map: bool,
    /// Whether it is a pipeline, which takes some of the block's barriers.
    pub has_barriers: bool,
    /// For what an item has of its own: whether it is an `Option`, for threads that have no item.
    pub is_optional: Option<bool>,
    /// Whether it is only for `unsafe` kernels.
    pub is_unchecked: bool,
    /// A name that no other parameter of the kernel may have here.
    pub only_one: Option<&'static str>,
}

/// What the caller passes.
#[derive(Default)]
pub(in crate::kernel) enum Passed {
    #[default]
    Nothing,
    Value,
    /// A value, by reference.
    Table,
    Texture,
    /// With no `axes` of its own, it has an element for each item.
    View {
        is_written: bool,
        axes: Option<usize>,
    },
}

pub(in crate::kernel) enum Length {
    OfChunks(Expr),
    /// It may depend on `block_size`.
    OfSharedMemory(Expr),
}

/// What an entry takes. These are the runtime's `Form`s, and the build fails if a role has another.
pub(in crate::kernel) enum Packed {
    Value,
    /// With a constant expression for its pointer's `Aliasing`.
    View(TokenStream),
    Region,
    Word,
}

/// What becomes of it in the wide entry, where a thread takes several items.
#[derive(Default, PartialEq)]
pub(in crate::kernel) enum InWide {
    #[default]
    Same,
    /// It counts through those items.
    Index,
    /// They are loaded and stored together.
    Element,
    /// The kernel cannot have that entry.
    Impossible,
}

/// Whose it is.
#[derive(Default, PartialEq)]
pub(in crate::kernel) enum Scope {
    /// It does not depend on which items a thread takes.
    #[default]
    Any,
    Item,
    Block,
}

#[derive(PartialEq)]
pub(in crate::kernel) enum Team {
    Block,
    Grid,
    Roles,
}

impl Length {
    pub(in crate::kernel) fn expression(&self) -> &Expr {
        let (Self::OfChunks(len) | Self::OfSharedMemory(len)) = self;
        len
    }
}
