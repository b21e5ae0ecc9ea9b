//! The types that kernels take and give.

use super::Edges;
use std::fmt::Debug;
use std::num::NonZero;

/// A type that can be drawn at random, and compared bit for bit.
pub trait Value: Copy + Debug + 'static {
    /// A value, most likely an edge case.
    fn draw(edges: &mut Edges) -> Self;

    /// Adds its numbers' bits and its variants, which leaves padding out.
    fn read(self, words: &mut Vec<u128>);
}

macro_rules! scalars {
    ($($scalar:ty: |$edges:ident| $draw:expr, |$value:ident| $word:expr;)*) => {$(
        impl Value for $scalar {
            fn draw($edges: &mut Edges) -> Self {
                $draw
            }

            fn read(self, words: &mut Vec<u128>) {
                let $value = self;
                words.push($word as u128);
            }
        }
    )*};
}
scalars! {
    bool: |edges| edges.random.bool(), |value| value;
    char: |edges| edges.character(), |value| value;
    f32: |edges| f32::from_bits(edges.float(32) as u32), |value| value.to_bits();
    f64: |edges| f64::from_bits(edges.float(64)), |value| value.to_bits();
}

macro_rules! integers {
    ($($integer:ty)*) => {scalars! {$(
        $integer: |edges| edges.integer(Self::BITS) as Self, |value| value;
        NonZero<$integer>: |edges| Self::new(Value::draw(edges)).unwrap_or(Self::MAX), |value| value.get();
    )*}};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl<T: Value, const N: usize> Value for [T; N] {
    fn draw(edges: &mut Edges) -> Self {
        std::array::from_fn(|_| T::draw(edges))
    }

    fn read(self, words: &mut Vec<u128>) {
        self.into_iter().for_each(|element| element.read(words));
    }
}

impl<T: Value> Value for Option<T> {
    fn draw(edges: &mut Edges) -> Self {
        (edges.random.u32(..3) > 0).then(|| T::draw(edges))
    }

    fn read(self, words: &mut Vec<u128>) {
        words.push(self.is_some().into());
        self.into_iter().for_each(|inner| inner.read(words));
    }
}

impl<T: Value, U: Value> Value for (T, U) {
    fn draw(edges: &mut Edges) -> Self {
        (T::draw(edges), U::draw(edges))
    }

    fn read(self, words: &mut Vec<u128>) {
        self.0.read(words);
        self.1.read(words);
    }
}
