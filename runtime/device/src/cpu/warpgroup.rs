//! The product of a whole warpgroup. Each thread computes its own sums at once.

use super::Peers;
use super::memory::{Event, Queue, note_event};
use super::tensor::{element, half};
use crate::mma::{Format, Half, Sums};
use crate::pipeline::exported::PIECE_ROWS;
use crate::pipeline::{LeftStep, Operand, PIECE_BYTES, Warpgroup, swizzled};
use std::array::from_fn;

impl Operand {
    /// Where this step's element `k` is, of a left factor's row or a right factor's column.
    fn offset(&self, line: usize, k: usize) -> usize {
        let (x, y) =
            if self.rows_are_shared { (self.depth + k, line) } else { (line, self.depth + k) };
        swizzled(2 * x, y, self.rows)
    }

    /// # Safety
    ///
    /// The factor has that line and this step.
    unsafe fn line(&self, format: Format, line: usize) -> [f32; 16] {
        // SAFETY: by this function's contract. Shared memory is initialised here.
        let bits = |k| unsafe { *self.start.add(self.offset(line, k)).cast::<u16>() };
        from_fn(|k| element(format, bits(k).into()))
    }

    #[track_caller]
    fn note_read(&self, lines: usize) {
        for line in (0..lines).step_by(PIECE_ROWS) {
            let piece = self.start.addr() + self.offset(line, 0) / PIECE_BYTES * PIECE_BYTES;
            note_event(Event::Read { piece, by: Queue::Products });
        }
    }
}

impl Peers<'_> {
    pub(crate) fn begin_product<const N: usize>(self, _: &mut [Sums; N]) {}

    /// # Safety
    ///
    /// Both factors have that step.
    #[track_caller]
    pub(crate) unsafe fn multiply<T: Half, const N: usize>(
        self,
        group: Warpgroup,
        sums: &mut [Sums; N],
        adds: bool,
        left: LeftStep,
        right: Operand,
    ) {
        // SAFETY: by this function's contract.
        unsafe { self.multiply_any(T::TENSOR_FORMAT, group, sums, adds, left, right) }
    }

    /// It is not generic, so that it is compiled once, with this crate's settings.
    #[track_caller]
    unsafe fn multiply_any(
        self,
        format: Format,
        group: Warpgroup,
        sums: &mut [Sums],
        adds: bool,
        left: LeftStep,
        right: Operand,
    ) {
        let lane = group.warp().lane();
        if lane == 0 {
            right.note_read(16 * sums.len());
            if let LeftStep::InMemory(left) = left {
                left.note_read(64);
            }
        }
        let rows: [[f32; 16]; 2] = match left {
            LeftStep::InMemory(left) => {
                // SAFETY: a left factor has 64 rows.
                from_fn(|row| unsafe { left.line(format, group.first_row() + lane / 4 + 8 * row) })
            }
            LeftStep::InRegisters(words) => {
                let (_, words) = self.gather(words);
                let bits = |row: usize, k: usize| {
                    half(words[row + k / 8 * 2][lane / 4 * 4 + k % 8 / 2], k)
                };
                from_fn(|row| from_fn(|k| element(format, bits(row, k).into())))
            }
        };
        for (eighth, sums) in sums.iter_mut().flat_map(|tile| &mut tile.0).enumerate() {
            for x in 0..2 {
                // SAFETY: the right factor is as wide as the sums.
                let column = unsafe { right.line(format, 8 * eighth + lane % 4 * 2 + x) };
                for (sum, row) in sums[x..].iter_mut().step_by(2).zip(&rows) {
                    let product: f64 =
                        row.iter().zip(column).map(|(&a, b)| f64::from(a) * f64::from(b)).sum();
                    *sum = (product + if adds { f64::from(*sum) } else { 0.0 }) as f32;
                }
            }
        }
    }

    pub(crate) fn commit_product(self) {
        note_event(Event::Commit(Queue::Products));
    }

    #[track_caller]
    pub(crate) fn wait_for_products<const PENDING: usize>(self) {
        // No lane's product ends before another has got here.
        self.sync_warp();
        note_event(Event::Wait { queue: Queue::Products, pending: PENDING });
    }

    pub(crate) fn keep_next_wait_here(self) {}

    pub(crate) fn settle<const N: usize>(self, _: &mut [Sums; N]) {}
}
