//! Matrices that lie inside larger buffers, so that strides, alignment and stray writes are tested.

use warpfit::prelude::*;
use warpfit::{Bf16, F16, Pod, View, ViewMut};

pub(crate) trait Number: Pod {
    /// The relative error of one rounding, with room for those of a sum.
    const TOLERANCE: f64;

    fn of(value: f64) -> Self;
    fn value(self) -> f64;
}

macro_rules! numbers {
    ($($number:ty: $tolerance:expr, $of:expr, $value:expr;)*) => {$(
        impl Number for $number {
            const TOLERANCE: f64 = $tolerance;

            fn of(value: f64) -> Self {
                $of(value)
            }

            fn value(self) -> f64 {
                $value(self).into()
            }
        }
    )*};
}
numbers! {
    u8: 0.0, |x| x as u8, u8::from;
    u32: 0.0, |x| x as i32 as u32, u32::from;
    i32: 0.0, |x| x as i32, i32::from;
    f32: 1e-5, |x| x as f32, f32::from;
    f64: 1e-13, f64::from, f64::from;
    F16: 1e-3, |x| F16::from_f32(x as f32), F16::to_f32;
    Bf16: 8e-3, |x| Bf16::from_f32(x as f32), Bf16::to_f32;
}

/// Margins that leave rows adjacent, apart and aligned, and unaligned.
pub(crate) const MARGINS: [usize; 3] = [0, 8, 1];
const IN_MARGIN: f64 = 77.0;

pub(crate) struct Matrix<T> {
    buffer: Buffer<T>,
    size: (usize, usize),
    margin: usize,
}

impl<T: Number> Matrix<T> {
    /// It has `margin` more elements before each row, and as many more rows after the last.
    pub(crate) fn new(
        gpu: &Device,
        size: (usize, usize),
        margin: usize,
        mut element: impl FnMut() -> f64,
    ) -> Self {
        let pitch = size.0 + margin;
        let values: Vec<_> = (0..pitch * (size.1 + margin))
            .map(|at| {
                T::of(if at % pitch >= margin && at / pitch < size.1 {
                    element()
                } else {
                    IN_MARGIN
                })
            })
            .collect();
        Self { buffer: gpu.upload(&values).unwrap(), size, margin }
    }

    fn whole(&self) -> (usize, usize) {
        (self.size.0 + self.margin, self.size.1 + self.margin)
    }

    pub(crate) fn view(&self) -> View<'_, T, 2> {
        self.buffer.shaped(self.whole()).unwrap().window((self.margin, 0), self.size).unwrap()
    }

    pub(crate) fn view_mut(&mut self) -> ViewMut<'_, T, 2> {
        let whole = self.whole();
        self.buffer.shaped_mut(whole).unwrap().window((self.margin, 0), self.size).unwrap()
    }

    /// Fails if anything has written to the margin.
    pub(crate) fn rows(&self) -> Vec<Vec<f64>> {
        let (pitch, mut rows) = (self.whole().0, vec![Vec::new(); self.size.1]);
        for (at, value) in self.buffer.to_vec().unwrap().into_iter().enumerate() {
            match rows.get_mut(at / pitch).filter(|_| at % pitch >= self.margin) {
                Some(row) => row.push(value.value()),
                None => assert_eq!(value.value(), IN_MARGIN, "beside a matrix of {:?}", self.size),
            }
        }
        rows
    }
}
