//! What the tensor cores multiply, and the pieces of 16 bytes that it is loaded in.

use crate::{Bf16, F8E4M3, F8E5M2, F16, Pod};

/// A 16-bit float: [`F16`] or [`Bf16`].
pub trait Half: Pod + Default + sealed::Narrow {}

pub(crate) mod sealed {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Format {
        F16,
        Bf16,
        Tf32,
        E4m3,
        E5m2,
        I8,
    }

    pub trait Element: Sized {
        const TENSOR_FORMAT: Format;
    }

    #[diagnostic::on_unimplemented(
        message = "the tensor cores have no `f32` sums of `{Self}`",
        note = "they take `F16`, `Bf16`, `f32`, `F8E4M3` and `F8E5M2`; `IntSums` takes `i8`"
    )]
    pub trait Float: Element {}

    pub trait Narrow: Float {
        fn narrow_to_half(value: f32) -> Self;
        fn widen_half(self) -> f32;
    }

    /// Half of a row of a tile of `T`.
    #[diagnostic::on_unimplemented(
        message = "a tile of `{T}` is not loaded from `{Self}`",
        note = "its rows are `Octet`s of halves, or `Packet`s of four `f32`s or sixteen bytes"
    )]
    pub trait Piece<T>: crate::Pod {}
}

use sealed::{Element, Float, Format, Narrow, Piece};

/// Eight neighbours in a row, aligned so that they move in one access.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Octet<T>(pub [T; 8]);

/// As an [`Octet`], for four `f32`s, or sixteen `i8`s or 8-bit floats.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Packet<T, const N: usize>(pub [T; N]);

// SAFETY: it is eight `Pod`s of two bytes, which leave no padding.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<T: Half> bytemuck::Zeroable for Octet<T> {}

// SAFETY: as for `Zeroable`.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<T: Half> bytemuck::Pod for Octet<T> {}

impl<T: Half> Piece<T> for Octet<T> {}

macro_rules! halves {
    ($($half:ident)*) => {$(
        impl Half for $half {}

        impl Element for $half {
            const TENSOR_FORMAT: Format = Format::$half;
        }

        impl Float for $half {}

        impl Narrow for $half {
            #[inline(always)]
            fn narrow_to_half(value: f32) -> Self {
                Self::from_f32(value)
            }

            #[inline(always)]
            fn widen_half(self) -> f32 {
                self.to_f32()
            }
        }
    )*};
}
halves!(F16 Bf16);

macro_rules! in_packets {
    ($($element:ident as $format:ident by $count:literal),*) => {$(
        impl Element for $element {
            const TENSOR_FORMAT: Format = Format::$format;
        }

        impl Piece<$element> for Packet<$element, $count> {}

        // SAFETY: it is sixteen bytes of `Pod`s, which leave no padding.
        #[cfg(not(target_arch = "nvptx64"))]
        unsafe impl bytemuck::Zeroable for Packet<$element, $count> {}

        // SAFETY: as for `Zeroable`.
        #[cfg(not(target_arch = "nvptx64"))]
        unsafe impl bytemuck::Pod for Packet<$element, $count> {}
    )*};
}
in_packets!(f32 as Tf32 by 4, F8E4M3 as E4m3 by 16, F8E5M2 as E5m2 by 16, i8 as I8 by 16);

impl Float for f32 {}
impl Float for F8E4M3 {}
impl Float for F8E5M2 {}
