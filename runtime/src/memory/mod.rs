//! Owned blocks of memory, views of them, and copies.

mod arithmetic;
mod block;
mod extent;
pub(crate) mod fill;
mod pinned;
mod raw;
mod texture;
mod traits;
pub(crate) mod transfer;
mod unified;
mod view;

pub(crate) use arithmetic::checked;
pub(crate) use block::Memory;
pub use extent::Extent;
pub use pinned::Pinned;
pub(crate) use raw::{RawView, check_same_shape};
pub use texture::Texture;
pub(crate) use traits::sealed::{self, Elements};
pub use traits::{AsElements, AsElementsMut, AsView, AsViewMut};
pub use unified::Unified;
pub use view::{View, ViewMut};
