//! Inputs for the algorithms on sequences.

use crate::has_time;
use fastrand::Rng;
use std::cmp::Ordering;
use std::fmt::Debug;
use warpfit::{Buffer, Device, Pod, Result};

/// More elements than 32 bits can count.
pub(crate) const LARGE: usize = (1 << 32) + 12_345;

pub(crate) trait Element: Pod + PartialEq + Debug {
    /// Any bits at all.
    fn arbitrary(rng: &mut Rng) -> Self;
    /// A value whose sums and products are exact, or wrap, in any order.
    fn exact(rng: &mut Rng) -> Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn order(&self, other: &Self) -> Ordering;
}

macro_rules! elements {
    ($($element:ty: $arbitrary:expr, $exact:expr, $plus:path, $times:path, $order:path;)*) => {$(
        impl Element for $element {
            fn arbitrary(rng: &mut Rng) -> Self {
                $arbitrary(rng.u64(..) as _)
            }

            fn exact(rng: &mut Rng) -> Self {
                $exact(rng.i64(..)) as Self
            }

            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            fn times(self, other: Self) -> Self {
                $times(self, other)
            }

            fn order(&self, other: &Self) -> Ordering {
                $order(self, other)
            }
        }
    )*};
}
elements! {
    u32: u32::to_le, i64::to_le, u32::wrapping_add, u32::wrapping_mul, u32::cmp;
    i32: i32::to_le, i64::to_le, i32::wrapping_add, i32::wrapping_mul, i32::cmp;
    u64: u64::to_le, i64::to_le, u64::wrapping_add, u64::wrapping_mul, u64::cmp;
    i64: i64::to_le, i64::to_le, i64::wrapping_add, i64::wrapping_mul, i64::cmp;
    f32: f32::from_bits, |n| n % 8, std::ops::Add::add, std::ops::Mul::mul, f32::total_cmp;
    f64: f64::from_bits, |n| n % 999, std::ops::Add::add, std::ops::Mul::mul, f64::total_cmp;
}

/// A test that calls a generic function, for each element type.
macro_rules! for_each_element {
    ($check:ident) => {
        for_each_element!($check: u32 i32 u64 i64 f32 f64);
    };
    ($check:ident: $($element:ident)*) => {
        mod $check {$(
            #[test]
            fn $element() -> warpfit::Result<()> {
                super::$check::<$element>(&warpfit::Device::best()?)
            }
        )*}
    };
}
pub(crate) use for_each_element;

/// A length, and how far from an aligned address the elements start.
pub(crate) struct Case {
    pub len: usize,
    pub offset: usize,
    pub rng: Rng,
}

impl Case {
    pub(crate) fn draw<T>(&mut self, element: impl Fn(&mut Rng) -> T) -> Vec<T> {
        (0..self.len).map(|_| element(&mut self.rng)).collect()
    }

    /// A buffer that holds `values` from `self.offset` on.
    pub(crate) fn upload<T: Pod>(&self, gpu: &Device, values: &[T]) -> Result<Buffer<T>> {
        gpu.upload(&[&vec![T::zeroed(); self.offset], values].concat())
    }
}

/// The lengths, aligned and not by turns. A GPU has time for many more, both ways.
pub(crate) fn cases(gpu: &Device, lens: &[usize]) -> Vec<Case> {
    let mut cases: Vec<_> = lens.iter().copied().zip([0, 1, 0, 3].into_iter().cycle()).collect();
    if has_time(gpu) {
        let mut rng = Rng::with_seed(1);
        let more = (2..=21).flat_map(|power| [1 << power, rng.usize(1 << power..2 << power)]);
        cases.extend(lens.iter().copied().chain(more).flat_map(|len| [(len, 0), (len, 1)]));
    } else if gpu.is_gpu() {
        // Every algorithm takes several blocks for this.
        cases.push((70_001, 0));
    }
    let case = |(len, offset)| Case { len, offset, rng: Rng::with_seed((len + offset) as u64) };
    cases.into_iter().map(case).collect()
}

/// Compares bits, and names the first difference, not the whole sequences.
#[track_caller]
pub(crate) fn assert_same<T: Element>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if let Some(i) = found.iter().zip(expected).position(|(a, b)| a.order(b).is_ne()) {
        panic!("element {i} of {} is {:?}, not {:?}", found.len(), found[i], expected[i]);
    }
}

#[track_caller]
pub(crate) fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

/// The map `x -> a * x + b`. Composing them does not commute.
pub(crate) type Affine = [u32; 2];

pub(crate) fn then([a, b]: Affine, [c, d]: Affine) -> Affine {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

/// Its factor is odd, so it forgets nothing that came before.
pub(crate) fn affine(rng: &mut Rng) -> Affine {
    [rng.u32(..) | 1, rng.u32(..)]
}
