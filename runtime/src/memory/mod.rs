//! Owned blocks of memory, views of them, and copies.

mod block;
mod extent;
mod pinned;
mod raw;
pub(crate) mod transfer;
mod view;

pub(crate) use block::Memory;
pub use extent::Extent;
pub use pinned::Pinned;
pub(crate) use raw::RawView;
pub(crate) use view::sealed;
pub use view::{AsView, AsViewMut, View, ViewMut};
