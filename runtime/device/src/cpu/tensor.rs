//! The tensor cores' instructions, with each value in the lane where a GPU keeps it.

use super::Peers;
use crate::mma::Format;
use crate::subwarp::Group;
use crate::{Bf16, F8E4M3, F8E5M2, F16, Pod, Slot};
use std::array::from_fn;

impl Peers<'_> {
    /// Word `n` comes from the 8 by 8 matrix whose rows lanes `8 * n..` pass.
    #[track_caller]
    pub(crate) fn load_tile<P: Pod, const TRANSPOSED: bool>(self, piece: &Slot<P>) -> [u32; 4] {
        let (lane, words) = self.gather::<4>(bytemuck::cast(piece.get()));
        let (y, x) = (lane / 4, lane % 4 * 2);
        from_fn(|matrix| {
            let element = |x: usize| {
                let (x, y) = if TRANSPOSED { (y, x) } else { (x, y) };
                u32::from(half(words[x / 2][8 * matrix + y], x))
            };
            element(x) | element(x + 1) << 16
        })
    }

    #[track_caller]
    pub(crate) fn multiply_add(
        self,
        format: Format,
        left: [u32; 4],
        right: [u32; 2],
        sums: [f32; 4],
    ) -> [f32; 4] {
        let products = self.products(format, left, right);
        from_fn(|at| (f64::from(sums[at]) + products[at]) as f32)
    }

    #[track_caller]
    pub(crate) fn multiply_add_bytes(
        self,
        left: [u32; 4],
        right: [u32; 2],
        sums: [i32; 4],
    ) -> [i32; 4] {
        let products = self.products(Format::I8, left, right);
        from_fn(|at| sums[at].wrapping_add(products[at] as i32))
    }

    /// What is to be added to each of this lane's sums. A row of a factor is eight words.
    #[track_caller]
    fn products(self, format: Format, left: [u32; 4], right: [u32; 2]) -> [f64; 4] {
        let ((lane, left), (_, right)) = (self.gather(left), self.gather(right));
        from_fn(|at| {
            let (x, y) = (lane % 4 * 2 + at % 2, lane / 4 + at / 2 * 8);
            let of_words = |k: usize| {
                dot(format, left[y / 8 + k / 4 * 2][y % 8 * 4 + k % 4], right[k / 4][x * 4 + k % 4])
            };
            (0..8).map(of_words).sum()
        })
    }

    /// This thread's lane, and for each word what every lane passed.
    #[track_caller]
    pub(super) fn gather<const N: usize>(self, words: [u32; N]) -> (usize, [[u32; 32]; N]) {
        let (mut lane, mut all) = (0, [[0; 32]; N]);
        for (word, all) in words.into_iter().zip(&mut all) {
            let passed;
            (lane, passed) = self.exchange(Group::WARP, word);
            *all = passed.map(Option::unwrap_or_default);
        }
        (lane, all)
    }
}

/// Of the two elements in a word, the one that has this index in its row.
pub(super) fn half(word: u32, index: usize) -> u16 {
    (word >> (index % 2 * 16)) as u16
}

/// The value in a word's lowest bits.
pub(super) fn element(format: Format, bits: u32) -> f32 {
    match format {
        Format::F16 => F16::from_bits(bits as u16).to_f32(),
        Format::Bf16 => Bf16::from_bits(bits as u16).to_f32(),
        Format::Tf32 => f32::from_bits(bits),
        Format::E4m3 => F8E4M3::from_bits(bits as u8).to_f32(),
        Format::E5m2 => F8E5M2::from_bits(bits as u8).to_f32(),
        Format::I8 => f32::from(bits as i8),
    }
}

/// The sum of the products of the elements in two words.
fn dot(format: Format, a: u32, b: u32) -> f64 {
    let bits = match format {
        Format::Tf32 => 32,
        Format::F16 | Format::Bf16 => 16,
        Format::E4m3 | Format::E5m2 | Format::I8 => 8,
    };
    let value = |word| f64::from(element(format, word));
    (0..32).step_by(bits).map(|at| value(a >> at) * value(b >> at)).sum()
}
