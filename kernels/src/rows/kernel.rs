//! What a team computes for its rows.

use super::team::{Team, map};
use super::{LARGEST_TEAM, MOST_RUNS};
use crate::float::{Float, Real};
use core::array::from_fn;
use warpfit::prelude::*;
use warpfit::{Bf16, F16};

#[gpu_kernel(
    instances(T = [f32, f64, F16, Bf16], ROWS = [1, 4]),
    domain = matrix.height().div_ceil(ROWS) << log_team,
    requires(norms.len() == matrix.height())
)]
pub(super) fn row_norms<T: Float, const ROWS: usize>(
    block: ThreadBlock,
    log_team: u32,
    matrix: Slice2<T>,
    norms: Scatter<T>,
    #[shared] scratch: Shared<[<T as Float>::Wide; 32]>,
) {
    let (team, zero) = (Team::<ROWS, MOST_RUNS>::new(block, log_team), T::Wide::default());
    let add_square = |sum, value| sum + value * value;
    let mut sums = team.fold([zero; ROWS], team.read(matrix, 0, zero), add_square);
    team.later_turns(matrix.width(), |start| {
        // Each turn's sum apart, so that a long row loses fewer digits.
        sums[0] = sums[0] + team.fold([zero; ROWS], team.read(matrix, start, zero), add_square)[0];
    });
    for (row, sum) in team.reduce(sums, scratch, |a, b| a + b).iter().enumerate() {
        if let Some(norm) = norms.get(team.row(row)).filter(|_| team.is_leader()) {
            norm.set(T::narrow(sum.sqrt()));
        }
    }
}

/// For rows that a team takes in one turn.
#[gpu_kernel(
    instances(T = [f32, f64, F16, Bf16], ROWS = [1, 2], RUNS = [2, 4]),
    domain = from.height().div_ceil(ROWS) << log_team,
    requires(to.shape() == from.shape())
)]
pub(super) fn row_softmax<T: Float, const ROWS: usize, const RUNS: usize>(
    block: ThreadBlock,
    log_team: u32,
    from: Slice2<T>,
    to: Scatter2<T>,
    #[shared] scratch: Shared<[[<T as Float>::Wide; 32]; 2]>,
) {
    softmax(Team::<ROWS, RUNS>::new(block, log_team), 0, from, to, scratch);
}

/// For longer rows. It is apart because it needs more registers.
#[gpu_kernel(
    instances(T = [f32, f64, F16, Bf16]),
    block = LARGEST_TEAM,
    domain = from.height() * LARGEST_TEAM,
    requires(to.shape() == from.shape())
)]
pub(super) fn row_softmax_long<T: Float>(
    block: ThreadBlock,
    from: Slice2<T>,
    to: Scatter2<T>,
    #[shared] scratch: Shared<[[<T as Float>::Wide; 32]; 2]>,
) {
    softmax(
        Team::<1, MOST_RUNS>::new(block, LARGEST_TEAM.ilog2()),
        from.width(),
        from,
        to,
        scratch,
    );
}

/// The first turn stays in registers. Later ones, up to column `end`, are read twice.
#[inline(always)]
fn softmax<T: Float, const ROWS: usize, const RUNS: usize>(
    team: Team<ROWS, RUNS>,
    end: usize,
    from: Slice2<T>,
    to: Scatter2<T>,
    scratch: Shared<[[T::Wide; 32]; 2]>,
) {
    let zeros = [T::Wide::default(); ROWS];
    let read = |start| team.read(from, start, T::Wide::NEG_INFINITY);
    let powers = |runs, peaks: [T::Wide; ROWS]| {
        map(runs, |run, value: T::Wide| (value - peaks[run % ROWS]).exp())
    };
    let add = |a, b| a + b;

    // The peak starts finite, so that a thread with only minus infinities has a sum of zero.
    let (mut own_peaks, mut later_sums) = ([T::Wide::MIN; ROWS], zeros);
    team.later_turns(end, |start| {
        let runs = read(start);
        let peaks = team.fold(own_peaks, runs, Real::max);
        let earlier = later_sums[0] * (own_peaks[0] - peaks[0]).exp();
        later_sums[0] = earlier + team.fold(zeros, powers(runs, peaks), add)[0];
        own_peaks = peaks;
    });

    let first = read(0);
    let peaks = team.reduce(team.fold(own_peaks, first, Real::max), &scratch[0], Real::max);
    if end > 0 {
        later_sums[0] = later_sums[0] * (own_peaks[0] - peaks[0]).exp();
    }
    let first = powers(first, peaks);
    let sums = team.reduce(team.fold(later_sums, first, add), &scratch[1], add);
    let scales: [_; ROWS] = from_fn(|row| T::Wide::ONE / sums[row]);
    let scaled = |runs| map(runs, |run, power: T::Wide| power * scales[run % ROWS]);
    team.write(to, 0, scaled(first));
    team.later_turns(end, |start| team.write(to, start, scaled(powers(read(start), peaks))));
}
