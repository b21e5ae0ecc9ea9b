//! All that the runtime knows of each kind of parameter: what it asks of a launch, and how it is packed.
//!
//! Every `match` here names all the roles, so a new one does not compile until each has an answer.

use super::Layout;
use warpfit_device::__private::Shape;

/// It has no `==`, so that no other file can ask for one role and forget a new one.
#[derive(Clone, Copy)]
pub enum Role {
    Value,
    /// One element to an item.
    Element,
    /// One chunk or row to an item.
    Chunk,
    /// The whole view to every item.
    Whole,
    /// The whole view, to be moved in tiles by the copy engine.
    Bulk,
    /// The whole view, to be sampled. The strides of its third and fourth axes, which it does not use, say how.
    Texture,
    PerWarp,
    PerBlock,
    Tile([usize; 3]),
    StaticShared,
    DynamicShared,
    /// The word behind `ThreadGrid::sync`.
    GridBarrier,
}

/// What a launch packs for a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The argument's bytes.
    Value,
    /// An address and a shape.
    View,
    /// A place in the block's shared memory.
    Region,
    /// The address of a word that the launch provides, at which all its blocks can meet.
    Word,
}

/// A view as the caller has passed it.
#[derive(Clone, Copy)]
pub(crate) struct Offer {
    pub layout: Layout,
    pub axes: usize,
    /// The length of its chunks, if it is to be cut into them.
    pub chunk_len: Option<usize>,
}

/// How much of a launch a view has room for. The launch must be exactly that.
pub(crate) enum Demand {
    Items([usize; 3]),
    /// In a plain buffer, row by row, for a domain of more axes.
    FlatItems([usize; 3]),
    Chunks(usize),
    Warps([usize; 3]),
    Blocks([usize; 3]),
    Tiles([usize; 3]),
    Nothing,
}

impl Role {
    pub(crate) const fn form(self) -> Form {
        match self {
            Self::Value => Form::Value,
            Self::Element
            | Self::Chunk
            | Self::Whole
            | Self::Bulk
            | Self::Texture
            | Self::PerWarp
            | Self::PerBlock
            | Self::Tile(_) => Form::View,
            Self::StaticShared | Self::DynamicShared => Form::Region,
            Self::GridBarrier => Form::Word,
        }
    }

    /// Whether each item gets one element of it. Only those can have any strides, and are moved in packs.
    pub(crate) const fn is_element(self) -> bool {
        match self {
            Self::Element => true,
            Self::Chunk
            | Self::Whole
            | Self::Bulk
            | Self::Texture
            | Self::PerWarp
            | Self::PerBlock
            | Self::Tile(_) => false,
            Self::Value | Self::StaticShared | Self::DynamicShared | Self::GridBarrier => false,
        }
    }

    /// Whether it is shared memory whose length the wrapper works out at each launch.
    pub(crate) fn is_dynamic_shared(self) -> bool {
        match self {
            Self::DynamicShared => true,
            Self::Element | Self::Chunk | Self::Whole | Self::PerWarp | Self::PerBlock => false,
            Self::Tile(_)
            | Self::Bulk
            | Self::Texture
            | Self::Value
            | Self::StaticShared
            | Self::GridBarrier => false,
        }
    }

    /// Whether a GPU's entry takes a tensor map for it, after all the packed parameters.
    pub(crate) fn has_map(self) -> bool {
        match self {
            Self::Bulk => true,
            Self::Texture => false,
            Self::Element | Self::Chunk | Self::Whole | Self::PerWarp | Self::PerBlock => false,
            Self::Tile(_)
            | Self::Value
            | Self::StaticShared
            | Self::DynamicShared
            | Self::GridBarrier => false,
        }
    }

    /// In a kernel whose domain has so many `axes`. A chunk has at least one element.
    pub(crate) fn demand(self, offer: &Offer, axes: usize) -> Demand {
        let [width, height, depth, ..] = offer.layout.extent;
        let extent = [width, height, depth];
        match self {
            Self::Element if axes == 1 => Demand::Items([offer.layout.len(), 1, 1]),
            Self::Element if offer.axes < axes => Demand::FlatItems(extent),
            Self::Element => Demand::Items(extent),
            Self::Chunk => {
                Demand::Chunks(offer.chunk_len.map_or(extent[1], |len| extent[0].div_ceil(len)))
            }
            Self::PerWarp => Demand::Warps(extent),
            Self::PerBlock => Demand::Blocks(extent),
            Self::Tile(tile) => {
                Demand::Tiles([0, 1, 2].map(|axis| extent[axis].div_ceil(tile[axis])))
            }
            Self::Whole
            | Self::Bulk
            | Self::Texture
            | Self::Value
            | Self::StaticShared
            | Self::DynamicShared
            | Self::GridBarrier => Demand::Nothing,
        }
    }

    /// The shape that the entry gets for a view whose demand is met.
    pub(crate) fn packed_shape(self, offer: &Offer, axes: usize, domain: [usize; 3]) -> Shape {
        let shape = offer.layout.shape();
        match self.demand(offer, axes) {
            _ if matches!(self, Self::Texture) => {
                let ([width, height, ..], [_, row, sampling, handle, ..]) =
                    (shape.extent, offer.layout.stride);
                Shape { extent: [width, height, sampling], pitch: [row, handle] }
            }
            Demand::Items([len, ..]) if axes == 1 => Shape::flat(len),
            Demand::FlatItems(_) => {
                Shape { extent: domain, pitch: [domain[0], domain[0] * domain[1]] }
            }
            Demand::Chunks(count) => match offer.chunk_len {
                Some(len) => Shape { extent: [len, count, shape.span()], pitch: [len, 0] },
                None => Shape { extent: [shape.extent[0], count, shape.span()], ..shape },
            },
            Demand::Items(_)
            | Demand::Warps(_)
            | Demand::Blocks(_)
            | Demand::Tiles(_)
            | Demand::Nothing => shape,
        }
    }

    /// The box of elements that a packed shape stands for.
    pub(crate) fn elements(self, packed: Shape) -> Shape {
        match (self, packed) {
            (Self::Texture, Shape { extent: [width, height, _], pitch: [row, _] }) => {
                Shape { extent: [width, height, 1], pitch: [row, 0] }
            }
            (Self::Chunk, Shape { pitch: [_, 0], extent: [.., span] }) => Shape::flat(span),
            (Self::Chunk, Shape { extent: [len, rows, _], pitch }) => {
                Shape { extent: [len, rows, 1], pitch }
            }
            (
                Self::Element
                | Self::Whole
                | Self::Bulk
                | Self::PerWarp
                | Self::PerBlock
                | Self::Tile(_)
                | Self::Value
                | Self::StaticShared
                | Self::DynamicShared
                | Self::GridBarrier,
                shape,
            ) => shape,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_chunks_and_rows_stand_for_the_view_that_they_were_cut_from() {
        let chunks = Offer { layout: Layout::flat(10), axes: 1, chunk_len: Some(4) };
        let layout = Layout::of(Shape { extent: [5, 3, 1], pitch: [8, 24] });
        let rows = Offer { layout, axes: 2, chunk_len: None };
        for offer in [chunks, rows] {
            assert!(matches!(Role::Chunk.demand(&offer, 1), Demand::Chunks(3)));
            let packed = Role::Chunk.packed_shape(&offer, 1, [3, 1, 1]);
            assert_eq!(Role::Chunk.elements(packed), offer.layout.shape());
        }
    }
}
