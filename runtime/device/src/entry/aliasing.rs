//! What an entry may assume of the memory behind each of its parameters.

use crate::data::Type;
use crate::{Bf16, F8E4M3, F8E5M2, F16, Pair};

/// What an entry may assume of one parameter.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aliasing {
    /// Nothing.
    Unknown,
    /// It points at memory that any thread may write.
    Common,
    /// It points at memory that nothing writes during the launch.
    ReadOnly,
    /// What a thread reaches through it, nothing else reaches.
    Exclusive,
    /// As `Exclusive`, for a type such as an enum, whose value is invalid if half of it is written.
    Indivisible,
}

impl Aliasing {
    /// The one that is stored as this byte.
    pub fn of_byte(byte: u8) -> Self {
        let known = [Self::Common, Self::ReadOnly, Self::Exclusive, Self::Indivisible];
        known.into_iter().find(|&known| known as u8 == byte).unwrap_or(Self::Unknown)
    }
}

/// Any mix of an old and a new value's bytes is a value.
pub trait Numbers {}

macro_rules! numbers {
    ($($number:ty)*) => { $(impl Numbers for $number {})* };
}
numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 F16 Bf16 F8E4M3 F8E5M2 Pair<F16> Pair<Bf16>);

impl<T: Numbers, const N: usize> Numbers for [T; N] {}

impl<T: Numbers> Type<T> {
    /// For elements that each thread writes its own of.
    pub const OWNED: Aliasing = Aliasing::Exclusive;
}
