//! The threads that share rows, and which elements each takes.

use super::RUN;
use crate::float::{Float, Real};
use warpfit::prelude::*;

/// What a thread takes in one turn along its rows.
pub(super) type Runs<T, const RUNS: usize> = [[T; RUN]; RUNS];

/// A thread's place among the `1 << log_size` that share `ROWS` rows. Run `n` is from row
/// `n % ROWS`. A team with several rows lies within a warp, and takes them in one turn.
#[derive(Clone, Copy)]
pub(super) struct Team<'a, const ROWS: usize, const RUNS: usize> {
    block: ThreadBlock<'a>,
    size: u32,
    member: u32,
    first_row: usize,
    teams: u32,
}

impl<'a, const ROWS: usize, const RUNS: usize> Team<'a, ROWS, RUNS> {
    #[inline(always)]
    pub(super) fn new(block: ThreadBlock<'a>, log_size: u32) -> Self {
        let (rank, size) = (block.rank() as u32, 1 << log_size);
        let teams = block.thread_count() as u32 >> log_size;
        let first_row = block.index().x * ROWS * teams as usize + (rank >> log_size) as usize;
        Self { block, size, member: rank & (size - 1), first_row, teams }
    }

    #[inline(always)]
    pub(super) fn is_leader(self) -> bool {
        self.member == 0
    }

    #[inline(always)]
    pub(super) fn row(self, row: usize) -> usize {
        self.first_row + row * self.teams as usize
    }

    /// Calls `turn` with the first column of each turn after the first.
    #[inline(always)]
    pub(super) fn later_turns(self, width: usize, mut turn: impl FnMut(usize)) {
        let step = self.size as usize * RUN * RUNS;
        let mut start = step;
        while ROWS == 1 && start < width {
            turn(start);
            start += step;
        }
    }

    #[inline(always)]
    fn place(self, start: usize, run: usize) -> (usize, usize) {
        (
            start + (self.member + (run / ROWS) as u32 * self.size) as usize * RUN,
            self.row(run % ROWS),
        )
    }

    #[inline(always)]
    pub(super) fn read<T: Float>(
        self,
        from: Slice2<T>,
        start: usize,
        outside: T::Wide,
    ) -> Runs<T::Wide, RUNS> {
        let mut runs = [[T::default(); RUN]; RUNS];
        for (at, run) in runs.iter_mut().enumerate() {
            *run = from.get_run(self.place(start, at), T::narrow(outside));
        }
        map(runs, |_, value| value.widen())
    }

    #[inline(always)]
    pub(super) fn write<T: Float>(self, to: Scatter2<T>, start: usize, runs: Runs<T::Wide, RUNS>) {
        for (at, run) in map(runs, |_, value| T::narrow(value)).iter().enumerate() {
            to.set_run(self.place(start, at), *run);
        }
    }

    /// For each row, `start` combined with this thread's values.
    #[inline(always)]
    pub(super) fn fold<R: Real>(
        self,
        mut start: [R; ROWS],
        runs: Runs<R, RUNS>,
        combine: impl Fn(R, R) -> R,
    ) -> [R; ROWS] {
        for (at, run) in runs.iter().enumerate() {
            for &value in run {
                start[at % ROWS] = combine(start[at % ROWS], value);
            }
        }
        start
    }

    /// For each row, the members' values combined. The whole block calls it, with fresh `scratch`.
    #[inline(always)]
    pub(super) fn reduce<R: Real>(
        self,
        values: [R; ROWS],
        scratch: Shared<[R; 32]>,
        combine: impl Fn(R, R) -> R,
    ) -> [R; ROWS] {
        let warp = self.block.warp();
        let among = |lanes: u32, mut values: [R; ROWS]| {
            for step in 0..5 {
                if 1 << step < lanes {
                    for value in &mut values {
                        *value = combine(*value, warp.shuffle_xor(*value, 1 << step));
                    }
                }
            }
            values
        };
        let (values, warps) = (among(self.size, values), self.size / 32);
        if ROWS > 1 || warps < 2 {
            return values;
        }
        if warp.lane() == 0 {
            scratch[warp.index() % 32].set(values[0]);
        }
        self.block.sync();
        let other = warp.index() ^ (warp.lane() & (warps as usize - 1));
        among(warps, [scratch[other % 32].get(); ROWS])
    }
}

/// `change` takes the number of the run, and a value in it.
#[inline(always)]
pub(super) fn map<T: Copy, U: Copy + Default, const RUNS: usize>(
    runs: Runs<T, RUNS>,
    change: impl Fn(usize, T) -> U,
) -> Runs<U, RUNS> {
    let mut changed = [[U::default(); RUN]; RUNS];
    for (at, run) in runs.iter().enumerate() {
        for (place, &value) in run.iter().enumerate() {
            changed[at][place] = change(at, value);
        }
    }
    changed
}
