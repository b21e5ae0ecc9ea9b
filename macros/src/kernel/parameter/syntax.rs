//! Tells a parameter's kind from its attribute and from how its type is written.

use crate::kernel::options::{Axes, value};
use crate::layout::{bare, named};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Ident, Meta, PointerMutability, Result, Type, parse_quote};

const ATTRIBUTES: [&str; 11] = [
    "index",
    "roles",
    "bulk",
    "shared",
    "chunk",
    "row",
    "per_warp",
    "per_block",
    "tile",
    "constant",
    "texture",
];

const WHOLE_MUTABLE: &str = "`&mut [T]` would give every thread the same memory to write\n\
    help: take `&mut T` for this item's element, `#[chunk(len = n)]` or `#[row]` for its own part, \
    `Scatter<T>` to write anywhere, or `&[AtomicU32]` for atomics";

#[allow(clippy::large_enum_variant)] // A kernel has only a few.
pub(super) enum Kind {
    Value,
    /// A value that stays in constant memory.
    Table(Type),
    /// With the number of axes.
    Index(usize),
    Block,
    Grid,
    Roles,
    /// What it holds, or with a length, its element.
    Shared(Type, Option<Expr>),
    /// With what the shared memory holds.
    Tiles(Type),
    Pipeline(Type),
    View(View),
}

/// A parameter for which the caller passes device memory.
pub(super) struct View {
    /// The element of the caller's buffer.
    pub element: Type,
    pub is_written: bool,
    pub part: Part,
}

/// What a thread gets of a view.
#[allow(clippy::large_enum_variant)] // A kernel has only a few.
pub(super) enum Part {
    Element {
        is_optional: bool,
    },
    /// With no length, a row.
    Chunk {
        len: Option<Expr>,
        is_optional: bool,
    },
    /// All of it, or the block's tile, as elements of type `cell`.
    Whole {
        cell: Type,
        axes: usize,
        tile: Option<Axes>,
    },
    PerWarp,
    PerBlock,
    Pointer,
    Texture,
    /// All of it, for the copy engine.
    Bulk {
        axes: usize,
    },
}

impl Kind {
    /// The same kind, for data of another type. It then names nothing of the user's.
    pub(super) fn with_data(self, data: &Type) -> Self {
        let runtime = crate::runtime();
        match self {
            Self::Shared(_, len) => Self::Shared(data.clone(), len),
            Self::Table(_) => Self::Table(data.clone()),
            Self::Tiles(_) => Self::Tiles(data.clone()),
            Self::Pipeline(_) => Self::Pipeline(data.clone()),
            Self::View(View { is_written, mut part, .. }) => {
                if let Part::Whole { cell, .. } = &mut part {
                    *cell = match named(cell).filter(|_| is_atomic(cell)) {
                        Some((name, _)) => {
                            let name = quote::format_ident!("{name}");
                            parse_quote!(#runtime::atomic::#name)
                        }
                        None => parse_quote!(#runtime::Slot<#data>),
                    };
                }
                Self::View(View { element: data.clone(), is_written, part })
            }
            other => other,
        }
    }
}

/// The kind of a parameter that has these attributes of Warpfit's.
pub(super) fn kind(attributes: &[Attribute], ty: &Type) -> Result<Kind> {
    match attributes {
        [] => plain(ty),
        [attribute] => marked(attribute, ty),
        [_, second, ..] => Err(Error::new_spanned(second, "a parameter takes one attribute")),
    }
}

fn view(element: &Type, is_written: bool, part: Part) -> Result<Kind> {
    refuse_host_types(element)?;
    Ok(Kind::View(View { element: element.clone(), is_written, part }))
}

/// What a reference points at, and whether it is `&mut`.
fn reference(ty: &Type) -> Option<(&Type, bool)> {
    let Type::Reference(reference) = bare(ty) else { return None };
    Some((bare(&reference.elem), reference.mutability.is_some()))
}

/// A reference, or an `Option` of one, and which of the two.
fn optional_reference(ty: &Type) -> Option<((&Type, bool), bool)> {
    match named(ty) {
        Some((name, Some(inner))) if name == "Option" => Some((reference(inner)?, true)),
        _ => Some((reference(ty)?, false)),
    }
}

fn plain(ty: &Type) -> Result<Kind> {
    let runtime = crate::runtime();
    let whole = |element: &Type, is_written, cell, axes| {
        view(element, is_written, Part::Whole { cell, axes, tile: None })
    };
    match (optional_reference(ty), named(ty)) {
        (Some(((Type::Slice(_), true), _)), _) => Err(Error::new_spanned(ty, WHOLE_MUTABLE)),
        (Some(((Type::Slice(_), false), true)), _) => Err(Error::new_spanned(
            ty,
            "a whole buffer is always there\nhelp: take `&[T]`, and pass an empty buffer for none",
        )),
        (Some(((Type::Slice(slice), false), false)), _) => match atomic_value(&slice.elem)? {
            Some(value) => whole(&value, true, (*slice.elem).clone(), 1),
            None => whole(&slice.elem, false, (*slice.elem).clone(), 1),
        },
        (Some(((element, is_written), is_optional)), _) => {
            view(element, is_written, Part::Element { is_optional })
        }
        (_, Some((name, None))) if name == "ThreadBlock" => Ok(Kind::Block),
        (_, Some((name, None))) if name == "ThreadGrid" => Ok(Kind::Grid),
        (_, Some((name, Some(element))))
            if matches!(&*name, "Slice2" | "Slice3" | "Scatter" | "Scatter2" | "Scatter3") =>
        {
            let (is_written, axes) =
                (name.starts_with("Scatter"), name[name.len() - 1..].parse().unwrap_or(1));
            match atomic_value(element)? {
                Some(value) if !is_written => whole(&value, true, element.clone(), axes),
                _ => whole(
                    element,
                    is_written,
                    if is_written {
                        parse_quote!(#runtime::Slot<#element>)
                    } else {
                        element.clone()
                    },
                    axes,
                ),
            }
        }
        (_, Some((name, Some(_)))) if name == "Shared" => Err(Error::new_spanned(
            ty,
            "shared memory needs its attribute\nhelp: write `#[shared]` before the parameter",
        )),
        _ => match bare(ty) {
            Type::Ptr(pointer) => view(
                &pointer.elem,
                matches!(pointer.mutability, PointerMutability::Mut(_)),
                Part::Pointer,
            ),
            _ => refuse_host_types(ty).map(|()| Kind::Value),
        },
    }
}

fn marked(attribute: &Attribute, ty: &Type) -> Result<Kind> {
    let name = attribute
        .path()
        .segments
        .last()
        .map(|segment| &segment.ident)
        .ok_or_else(|| Error::new_spanned(attribute, "expected a name"))?;
    let wrong_type = |types: &str| {
        Err(Error::new_spanned(
            ty,
            format!("`#[{name}]` does not go with this type\nhelp: make it {types}"),
        ))
    };
    let length = || {
        attribute.parse_args_with(|input: syn::parse::ParseStream| {
            match input.parse::<Ident>()? {
                key if key == "len" => value(&key, input),
                key => Err(crate::unknown_word(&key, "setting", &["len"])),
            }
        })
    };
    match (&*name.to_string(), matches!(attribute.meta, Meta::Path(_))) {
        ("index", true) => match bare(ty) {
            Type::Tuple(tuple)
                if (2..=3).contains(&tuple.elems.len()) && tuple.elems.iter().all(is_usize) =>
            {
                Ok(Kind::Index(tuple.elems.len()))
            }
            ty if is_usize(ty) => Ok(Kind::Index(1)),
            _ => wrong_type("a `usize`, or a tuple of two or three"),
        },
        ("bulk", true) => match named(ty) {
            Some((name, Some(element)))
                if matches!(&*name, "Source2" | "Source3" | "Sink2" | "Sink3") =>
            {
                let axes = if name.ends_with('2') { 2 } else { 3 };
                view(element, name.starts_with("Sink"), Part::Bulk { axes })
            }
            _ => wrong_type("a `Source2<T>`, a `Sink2<T>` or one of their 3-D forms"),
        },
        ("constant", true) => match reference(ty) {
            Some((table, false)) if !matches!(table, Type::Slice(_)) => {
                refuse_host_types(table).map(|()| Kind::Table(table.clone()))
            }
            _ => wrong_type("a reference to something of fixed size, such as `&[f32; 256]`"),
        },
        ("texture", true) => match named(ty) {
            Some((name, Some(texel))) if name == "Sampler" => view(texel, false, Part::Texture),
            _ => wrong_type("a `warpfit::texture::Sampler<T>`"),
        },
        ("roles", true) => Ok(Kind::Roles),
        ("shared", true) if let Some((contents, false)) = reference(ty) => {
            Ok(Kind::Tiles(contents.clone()))
        }
        ("shared", is_bare) => match named(ty) {
            Some((name, Some(stages))) if name == "Pipeline" && is_bare => {
                Ok(Kind::Pipeline(stages.clone()))
            }
            Some((name, Some(contents))) if name == "Shared" => {
                shared(attribute, contents, (!is_bare).then(length).transpose()?)
            }
            _ => wrong_type("a `Shared<[T; N]>`, or a `Shared<[T]>` with `len = ..`"),
        },
        ("chunk", true) => Err(Error::new_spanned(
            attribute,
            "a chunk needs its length\nhelp: write `#[chunk(len = ..)]`",
        )),
        ("chunk", false) | ("row", true) => match optional_reference(ty) {
            Some(((Type::Slice(slice), is_written), is_optional)) => view(
                &slice.elem,
                is_written,
                Part::Chunk { len: (name == "chunk").then(length).transpose()?, is_optional },
            ),
            _ => wrong_type("a `&[T]` or a `&mut [T]`"),
        },
        ("per_warp" | "per_block", true) => match optional_reference(ty) {
            Some(((element, true), true)) => {
                view(element, true, if name == "per_warp" { Part::PerWarp } else { Part::PerBlock })
            }
            _ => wrong_type("an `Option<&mut T>`, which is `Some` for the first thread alone"),
        },
        ("tile", _) => match (plain(ty)?, &attribute.meta) {
            (
                Kind::View(View { element, is_written, part: Part::Whole { cell, axes, .. } }),
                Meta::List(list),
            ) => {
                let sizes = &list.tokens;
                let tile = Axes::new(syn::parse2(quote::quote_spanned!(sizes.span()=> [#sizes]))?)?;
                if tile.parts.len() != axes {
                    return Err(Error::new_spanned(
                        attribute,
                        format!("a tile of a {axes}-D view has a size for each of its axes"),
                    ));
                }
                Ok(Kind::View(View {
                    element,
                    is_written,
                    part: Part::Whole { cell, axes, tile: Some(tile) },
                }))
            }
            _ => wrong_type(
                "a `Scatter`, a slice or one of their 2-D and 3-D forms, as in `#[tile(32, 32)] out: Scatter2<f32>`",
            ),
        },
        ("cfg" | "cfg_attr", _) => Err(Error::new_spanned(
            attribute,
            "a kernel's parameters cannot depend on `cfg`\nhelp: put the `cfg` on the whole kernel",
        )),
        (known, _) if ATTRIBUTES.contains(&known) => {
            Err(Error::new_spanned(attribute, format!("`#[{known}]` takes no arguments")))
        }
        _ => Err(crate::unknown_word(name, "attribute", &ATTRIBUTES)),
    }
}

fn shared(attribute: &Attribute, contents: &Type, len: Option<Expr>) -> Result<Kind> {
    let innermost = std::iter::successors(Some(bare(contents)), |ty| match ty {
        Type::Array(array) => Some(bare(&array.elem)),
        Type::Slice(slice) => Some(bare(&slice.elem)),
        _ => None,
    });
    if let Some(atomic) = innermost.last().filter(|ty| is_atomic(ty)) {
        return Err(Error::new_spanned(
            atomic,
            "shared memory holds plain numbers\nhelp: declare it as `u32` or the like, and use `slot.fetch_add(n)` or `slot.atomic()`",
        ));
    }
    match (bare(contents), len) {
        (Type::Slice(slice), Some(len)) => Ok(Kind::Shared((*slice.elem).clone(), Some(len))),
        (Type::Slice(_), None) => Err(Error::new_spanned(
            attribute,
            "a shared slice needs its length\nhelp: write `#[shared(len = ..)]`, in which `block_size` is the threads in a block",
        )),
        (_, Some(len)) => Err(Error::new_spanned(
            len,
            "this shared memory already has a size\nhelp: leave `len` out, or declare it as `Shared<[T]>`",
        )),
        (_, None) => Ok(Kind::Shared(contents.clone(), None)),
    }
}

fn is_usize(ty: &Type) -> bool {
    named(ty).is_some_and(|(name, _)| name == "usize")
}

/// Whether it is named like one of the standard library's atomics, or like ours.
fn is_atomic(ty: &Type) -> bool {
    let is_number = |name: &str| {
        name.strip_prefix(['U', 'I', 'F'])
            .is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok())
    };
    named(ty).is_some_and(|(name, _)| {
        name.strip_prefix("Atomic")
            .is_some_and(|value| matches!(value, "Bool" | "Bf16") || is_number(value))
    })
}

/// The number behind an atomic type. The entry's types check that it really is that.
fn atomic_value(ty: &Type) -> Result<Option<Type>> {
    let Some((name, _)) = named(ty).filter(|_| is_atomic(ty)) else { return Ok(None) };
    match &*name["Atomic".len()..].to_lowercase() {
        value @ ("u16" | "i16" | "u32" | "i32" | "u64" | "i64" | "usize" | "f32" | "f64") => {
            let value = Ident::new(value, ty.span());
            Ok(Some(parse_quote!(#value)))
        }
        "f16" | "bf16" => {
            let (runtime, half) =
                (crate::runtime(), Ident::new(&name["Atomic".len()..], ty.span()));
            Ok(Some(parse_quote!(#runtime::#half)))
        }
        _ => Err(Error::new_spanned(
            ty,
            format!(
                "a kernel cannot take `{name}`\nhelp: a GPU's atomics have 16, 32 or 64 bits; use `AtomicU32`"
            ),
        )),
    }
}

/// Explains the commonest types that are not plain data. The trait bound catches the rest.
fn refuse_host_types(ty: &Type) -> Result<()> {
    let message = match named(ty).as_ref().map(|(name, argument)| (&**name, argument.is_some())) {
        _ if matches!(bare(ty), Type::ImplTrait(_)) => {
            "a kernel's elements cannot be `impl Trait`\nhelp: name a type parameter"
        }
        _ if matches!(bare(ty), Type::TraitObject(_)) => {
            "a trait object points at the host's code\nhelp: use an enum, or a generic kernel"
        }
        _ if is_atomic(ty) => {
            "an atomic is shared by all items, so is not one item's own\nhelp: take a slice such as `&[AtomicU32]`, and pass `&mut buffer`"
        }
        Some(("Vec" | "Box", true)) => {
            "this points into host memory, which a GPU cannot read\nhelp: take `&[T]`, and pass a buffer from `gpu.upload(&data)?`"
        }
        Some(("String" | "str", false)) => {
            "text is in host memory, which a GPU cannot read\nhelp: take `&[u8]`, and pass a buffer from `gpu.upload(text.as_bytes())?`"
        }
        Some(("Buffer", true)) => {
            "a `Buffer` is what the caller passes, and not what the kernel takes\nhelp: take `&T` or `&mut T` for this item's element, or `&[T]` for all of it"
        }
        _ => return Ok(()),
    };
    Err(Error::new_spanned(ty, message))
}
