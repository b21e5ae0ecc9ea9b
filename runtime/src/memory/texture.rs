//! An image in a device's memory, and how kernels sample it.

use super::sealed::{self, Elements};
use super::{AsElements, AsElementsMut, AsView, AsViewMut, Memory, RawView, View, ViewMut};
use crate::backend::{Side, TextureLayout};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::kernel::Layout;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use warpfit_device::__private::{Sampling, Shape};
use warpfit_device::texture::Texel;

/// An image that kernels [sample](crate::texture), from [`Stream::texture`](crate::Stream::texture).
///
/// It is also a 2-D view of its texels. So a copy or another kernel can give it new contents, and it can be downloaded.
pub struct Texture<T> {
    memory: Arc<Memory>,
    offset: u64,
    layout: Layout,
    sampling: Sampling,
    handle: u64,
    element: PhantomData<fn(T) -> T>,
}

impl<T: Texel> Texture<T> {
    /// The caller writes every texel before anything reads it.
    pub(crate) fn unwritten(
        context: &Arc<Context>,
        [width, height]: [usize; 2],
        sampling: Sampling,
    ) -> Result<Self> {
        const LONGEST: usize = TextureLayout::LONGEST_AXIS;
        if ![width, height].iter().all(|len| (1..=LONGEST).contains(len)) {
            return Err(Error::BadView {
                reason: format!(
                    "a texture has from 1 to {LONGEST} texels along each axis, and this view is {width} x {height}"
                ),
            });
        }
        let row_bytes = (width * size_of::<T>()).next_multiple_of(TextureLayout::ROW_ALIGNMENT);
        let memory = Memory::allocate::<u8>(
            context,
            Side::Device,
            row_bytes * height + TextureLayout::ALIGNMENT,
        )?;
        let (offset, handle) = context.with(|state| {
            let start = state.address(memory.block);
            let address = start.next_multiple_of(TextureLayout::ALIGNMENT as u64);
            let (channel, channels) = (T::CHANNEL, T::COUNT);
            let layout =
                TextureLayout { address, width, height, row_bytes, channel, channels, sampling };
            let (handle, object) = context.backend.clone().texture(&layout)?;
            state.accompany(memory.block, object);
            Ok((address - start, handle))
        })?;
        let layout = Layout::of(Shape {
            extent: [width, height, 1],
            pitch: [row_bytes / size_of::<T>(), 0],
        });
        Ok(Self { memory, offset, layout, sampling, handle, element: PhantomData })
    }
}

impl<T> Texture<T> {
    fn raw(&self) -> RawView<'_> {
        RawView { memory: &self.memory, offset: self.offset, layout: self.layout }
    }

    /// As the role of a texture takes it.
    pub(crate) fn sampled(&self) -> RawView<'_> {
        let mut raw = self.raw();
        (raw.layout.stride[2], raw.layout.stride[3]) =
            (self.sampling.packed(), self.handle as usize);
        raw
    }
}

super::traits::views_of_owner!(Texture, 2);

impl<T> fmt::Debug for Texture<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([width, height, ..], texel) = (self.layout.extent, std::any::type_name::<T>());
        write!(f, "Texture<{texel}>({width} x {height} on {})", self.memory.context.name())
    }
}
