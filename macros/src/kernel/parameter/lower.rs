//! The meaning of each kind of parameter. One arm here is all that the macro knows of a kind.

use super::meaning::{InWide, Length, Meaning, Packed, Passed, Scope, Team};
use super::syntax::{Kind, Part, View};
use crate::private;
use quote::{format_ident, quote};
use syn::{Ident, Type};

/// For parameter number `position`, which is declared as `ty`.
pub(super) fn meaning(kind: Kind, ty: &Type, position: usize) -> Meaning {
    let (data, nothing) = (data(position), Meaning::default());
    match kind {
        Kind::Value => Meaning {
            passed: Passed::Value,
            data_type: Some(ty.clone()),
            packed: Some((quote!(Value), Packed::Value)),
            bound: quote!(#data.get()),
            ..nothing
        },
        Kind::Table(table) => Meaning {
            passed: Passed::Table,
            data_type: Some(table),
            packed: Some((quote!(Value), Packed::Value)),
            bound: quote!(#data.in_place()),
            ..nothing
        },
        Kind::Index(axes) => Meaning {
            bound: match axes {
                1 => quote!(__at.index[0]),
                2 => quote!((__at.index[0], __at.index[1])),
                _ => quote!((__at.index[0], __at.index[1], __at.index[2])),
            },
            in_wide: InWide::Index,
            axes: Some((axes, "the index")),
            scope: Scope::Item,
            only_one: Some("index"),
            ..nothing
        },
        Kind::Block => Meaning {
            bound: quote!(__at.thread_block()),
            team: Some(Team::Block),
            only_one: Some("block"),
            ..nothing
        },
        Kind::Grid => Meaning {
            packed: Some((quote!(GridBarrier), Packed::Word)),
            bound: quote!(__at.thread_grid(#data)),
            axes: Some((1, "a `ThreadGrid`")),
            team: Some(Team::Grid),
            only_one: Some("grid"),
            ..nothing
        },
        Kind::Shared(contents, None) => Meaning {
            packed: Some((quote!(StaticShared), Packed::Region)),
            bound: quote!(__at.shared::<#contents>(__at.region(#data))),
            bound_on_gpu: Some(quote!({
                #[unsafe(link_section = ".shared")]
                static mut __SHARED: ::core::mem::MaybeUninit<#contents> = ::core::mem::MaybeUninit::uninit();
                __at.shared::<#contents>((&raw mut __SHARED).cast())
            })),
            data_type: Some(contents),
            needs_team: true,
            ..nothing
        },
        Kind::Shared(element, Some(len)) => Meaning {
            length: Some(Length::OfSharedMemory(len)),
            packed: Some((quote!(DynamicShared), Packed::Region)),
            bound: quote!(__at.shared_slice::<#element>(#data)),
            data_type: Some(element),
            needs_team: true,
            ..nothing
        },
        Kind::Roles => Meaning {
            bound: quote!(__member.roles()),
            team: Some(Team::Roles),
            only_one: Some("roles"),
            ..nothing
        },
        Kind::Tiles(contents) => {
            Meaning { bound: quote!(__member.tiles::<#contents>(#data)), ..of_tiles(contents) }
        }
        Kind::Pipeline(stages) => Meaning {
            bound: quote!(__member.pipeline::<#stages>(#data)),
            has_barriers: true,
            ..of_tiles(stages)
        },
        Kind::View(view) => of_view(view, position),
    }
}

/// Tiles are too large for static shared memory, so the launch provides one of them.
fn of_tiles(contents: Type) -> Meaning {
    Meaning {
        length: Some(Length::OfSharedMemory(syn::parse_quote!(1))),
        packed: Some((quote!(DynamicShared), Packed::Region)),
        data_type: Some(contents),
        needs_roles: true,
        ..Meaning::default()
    }
}

fn of_view(View { element, is_written, part }: View, position: usize) -> Meaning {
    let (private, data, shape) = (private(), data(position), shape(position));
    let (owned, common) =
        (quote!(#private::Type::<#element>::OWNED), quote!(#private::Aliasing::Common));
    let if_written =
        |aliasing| if is_written { aliasing } else { quote!(#private::Aliasing::ReadOnly) };
    let view = |role, axes, aliasing| Meaning {
        passed: Passed::View { is_written, axes },
        data_type: Some(element.clone()),
        packed: Some((role, Packed::View(aliasing))),
        ..Meaning::default()
    };
    let items_own = |role, axes, method: &str, is_optional| {
        let method = format_ident!("{method}{}", if is_written { "_mut" } else { "" });
        let own = quote!(__at.#method(#data, &#shape));
        Meaning {
            bound: match is_optional {
                true => {
                    quote!(if __at.in_domain() { ::core::option::Option::Some(#own) } else { ::core::option::Option::None })
                }
                false => own,
            },
            sets_domain: true,
            scope: Scope::Item,
            is_optional: Some(is_optional),
            ..view(role, axes, if_written(owned.clone()))
        }
    };
    match part {
        Part::Element { is_optional } => Meaning {
            in_wide: InWide::Element,
            ..items_own(quote!(Element), None, "element", is_optional)
        },
        Part::Chunk { len, is_optional } => {
            let axes = if len.is_some() { 1 } else { 2 };
            Meaning {
                length: len.map(Length::OfChunks),
                in_wide: InWide::Impossible,
                axes: Some((1, "a domain of chunks or rows")),
                ..items_own(quote!(Chunk), Some(axes), "chunk", is_optional)
            }
        }
        Part::PerWarp => Meaning {
            bound: quote!(__at.per_warp(#data)),
            axes: Some((1, "a domain with `#[per_warp]`")),
            scope: Scope::Item,
            needs_team: true,
            ..view(quote!(PerWarp), Some(1), owned)
        },
        Part::PerBlock => Meaning {
            bound: quote!(__at.per_block(#data)),
            scope: Scope::Block,
            needs_team: true,
            ..view(quote!(PerBlock), Some(1), owned)
        },
        Part::Pointer => Meaning {
            bound: quote!(#data),
            is_unchecked: true,
            ..view(quote!(Whole), Some(1), common)
        },
        Part::Texture => Meaning {
            passed: Passed::Texture,
            bound: quote!(__at.sampler(#data, &#shape)),
            ..view(quote!(Texture), Some(2), if_written(common))
        },
        Part::Bulk { axes } => {
            let (method, map) = (
                format_ident!("{}{axes}", if is_written { "sink" } else { "source" }),
                map(position),
            );
            let bound = |map| quote!(__member.#method::<#element>(#data, &#shape, #map));
            Meaning {
                bound: bound(quote!(0)),
                bound_on_gpu: Some(bound(quote!(#map))),
                needs_roles: true,
                has_map: true,
                ..view(quote!(Bulk), Some(axes), if_written(common))
            }
        }
        Part::Whole { cell, axes, tile } => {
            let (slice, sizes) = (format_ident!("slice{axes}"), tile_constant(position));
            let cells = match is_written {
                true => quote!(#private::as_cells::<#element, #cell>(#data)),
                false => quote!(#data),
            };
            let all = quote!(__at.#slice(#cells, &#shape));
            match tile {
                None => Meaning {
                    bound: quote!({ #all }),
                    ..view(quote!(Whole), Some(axes), if_written(common))
                },
                Some(tile) => Meaning {
                    bound: quote!({ let (#data, #shape) = __at.tile(#data, &#shape, #sizes); #all }),
                    tile: Some(tile),
                    axes: Some((axes, "the tile")),
                    sets_domain: true,
                    scope: Scope::Block,
                    needs_team: true,
                    ..view(quote!(Tile(#sizes)), Some(axes), if_written(common))
                },
            }
        }
    }
}

pub(super) fn data(position: usize) -> Ident {
    format_ident!("__data_{position}")
}

pub(super) fn shape(position: usize) -> Ident {
    format_ident!("__shape_{position}")
}

pub(super) fn map(position: usize) -> Ident {
    format_ident!("__map_{position}")
}

/// The constant that holds the sizes of a parameter's tile.
pub(in crate::kernel) fn tile_constant(position: usize) -> Ident {
    format_ident!("__TILE_{position}")
}
