//! Images that a GPU's texture units sample, with filtering and a rule for their edges.
//!
//! The host makes a `Texture` from a 2-D view, and a kernel takes it as `#[texture] image: Sampler<T>`.
//!
//! ```
//! use warpfit::prelude::*;
//! use warpfit::texture::{Edge, Filter, Sampler};
//!
//! #[gpu_kernel]
//! fn stretch(#[index] (x, y): (usize, usize), #[texture] image: Sampler<f32>, out: &mut f32) {
//!     *out = image.sample((x as f32 + 0.5) / 2.0, y as f32 + 0.5);
//! }
//!
//! let gpu = Device::best()?;
//! let (pixels, mut out) = (gpu.upload(&[0.0, 8.0])?, gpu.zeros(4)?);
//! let image = gpu.texture(&pixels.shaped((2, 1))?, Filter::Linear, Edge::Clamp)?;
//! stretch(&gpu, &image, &mut out.shaped_mut((4, 1))?)?;
//! assert_eq!(out.to_vec()?, [0.0, 2.0, 6.0, 8.0]);
//! # Ok::<(), warpfit::Error>(())
//! ```

use crate::entry::{Position, Shape};
use crate::target::texture;
use crate::{F16, Pod, Slice2};

/// What a sample between the centres of texels gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// The texel that the point lies in.
    Nearest,
    /// A blend of the four nearest texels, whose weights are rounded to multiples of 1/256. A blend of integers is
    /// rounded to 16 bits, and one of `F16`s to an `F16`.
    Linear,
}

/// What lies outside a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edge {
    /// The nearest texel on its edge.
    Clamp,
    /// Zeros.
    Zero,
    /// The texture again.
    Repeat,
    /// The texture again, reflected at each edge.
    Mirror,
}

/// What a texture can hold: a `u8`, `u16`, `F16` or `f32`, or an array of two or four of them.
///
/// A sample has an `f32` for each. Integers are scaled to lie between 0 and 1.
#[diagnostic::on_unimplemented(
    message = "a texture cannot hold `{Self}`",
    note = "a texel is a `u8`, `u16`, `F16` or `f32`, or an array of two or four of them"
)]
pub trait Texel: Pod + Channels {
    /// An `f32`, or an array of as many as the texel has.
    type Sample;

    #[doc(hidden)]
    fn __first(channels: [f32; 4]) -> Self::Sample;
}

pub(crate) mod format {
    /// A texel's numbers.
    pub trait Channels {
        /// What each is.
        const CHANNEL: Channel;
        /// How many there are.
        const COUNT: usize;

        /// Their values, filled up with zeros. An integer is scaled to 16 bits.
        fn widened(&self) -> [f32; 4];
    }

    /// One of a texel's numbers.
    #[derive(Clone, Copy)]
    #[allow(missing_docs)]
    pub enum Channel {
        U8,
        U16,
        F16,
        F32,
    }

    /// How a texture is sampled.
    #[derive(Clone, Copy)]
    #[allow(missing_docs)]
    pub struct Sampling {
        pub filter: super::Filter,
        pub edge: super::Edge,
    }
}
use format::{Channel, Channels, Sampling};

macro_rules! texels {
    ($($number:ty: $channel:ident, $widen:expr;)*) => {$(
        impl Channels for $number {
            const CHANNEL: Channel = Channel::$channel;
            const COUNT: usize = 1;

            fn widened(&self) -> [f32; 4] {
                [$widen(*self), 0.0, 0.0, 0.0]
            }
        }

        #[diagnostic::do_not_recommend]
        impl Texel for $number {
            type Sample = f32;

            #[inline(always)]
            fn __first(channels: [f32; 4]) -> f32 {
                channels[0]
            }
        }

        texels!(@ $number, 2: 0 1);
        texels!(@ $number, 4: 0 1 2 3);
    )*};
    (@ $number:ty, $count:literal: $($at:literal)*) => {
        impl Channels for [$number; $count] {
            const CHANNEL: Channel = <$number>::CHANNEL;
            const COUNT: usize = $count;

            fn widened(&self) -> [f32; 4] {
                core::array::from_fn(|at| self.get(at).map_or(0.0, |own| own.widened()[0]))
            }
        }

        #[diagnostic::do_not_recommend]
        impl Texel for [$number; $count] {
            type Sample = [f32; $count];

            #[inline(always)]
            fn __first(channels: [f32; 4]) -> Self::Sample {
                [$(channels[$at]),*]
            }
        }
    };
}
texels! {
    u8: U8, |number| f32::from(number) * 257.0;
    u16: U16, f32::from;
    F16: F16, F16::to_f32;
    f32: F32, f32::from;
}

impl Sampling {
    /// As the one number that a launch passes.
    pub fn packed(self) -> usize {
        (self.edge as usize) << 1 | self.filter as usize
    }

    #[inline(always)]
    fn unpacked(number: usize) -> Self {
        let filter =
            if number & 1 == Filter::Linear as usize { Filter::Linear } else { Filter::Nearest };
        let edge = match number >> 1 & 3 {
            0 => Edge::Clamp,
            1 => Edge::Zero,
            2 => Edge::Repeat,
            _ => Edge::Mirror,
        };
        Self { filter, edge }
    }

    /// Whether the hardware takes coordinates as shares of the texture's size. Only then can it repeat.
    #[inline(always)]
    pub fn is_normalised(self) -> bool {
        matches!(self.edge, Edge::Repeat | Edge::Mirror)
    }
}

/// A texture, as a kernel sees it. The parameter has the attribute `#[texture]`, and the caller passes `&texture`.
#[derive(Clone, Copy)]
pub struct Sampler<'a, T> {
    pub(crate) texels: Slice2<'a, T>,
    pub(crate) sampling: Sampling,
    #[cfg(target_arch = "nvptx64")]
    pub(crate) handle: usize,
}

impl<T: Texel> Sampler<'_, T> {
    /// Texels in a row.
    #[inline(always)]
    pub fn width(self) -> usize {
        self.texels.width()
    }

    /// The number of rows.
    #[inline(always)]
    pub fn height(self) -> usize {
        self.texels.height()
    }

    /// The value at a point, which may lie outside. Coordinates count texels, so the first texel's centre is at `(0.5, 0.5)`.
    ///
    /// It costs one fetch and six plain instructions. Where the texture repeats or is mirrored, coordinates past 8,192 lose precision on a GPU.
    #[inline(always)]
    pub fn sample(self, x: f32, y: f32) -> T::Sample {
        T::__first(texture::sample(self, x, y))
    }
}

impl Position<'_> {
    /// A `#[texture]` parameter.
    ///
    /// # Safety
    ///
    /// The launch packed these for a texture, and borrows that.
    #[inline(always)]
    pub unsafe fn sampler<T>(&self, data: *mut T, shape: &Shape) -> Sampler<'_, T> {
        Sampler {
            // SAFETY: by this function's contract.
            texels: unsafe { self.slice2(data, shape) },
            sampling: Sampling::unpacked(shape.extent[2]),
            #[cfg(target_arch = "nvptx64")]
            handle: shape.pitch[1],
        }
    }
}
