//! What the kernels on the tensor cores have in common.

use warpfit::mma::{Half, Sums};
use warpfit::{Pair, Scatter2, Warp};

/// Writes a tile of sums, rounded. Neighbouring lanes trade pairs, so that each writes runs of four.
#[inline(always)]
pub(crate) fn store<T: Half>(warp: Warp, sums: Sums, to: Scatter2<T>, (left, top): (usize, usize)) {
    let is_odd = warp.lane() % 2 == 1;
    for &[((x, y), near), (_, far)] in sums.pairs(warp).as_chunks().0 {
        let (near, far) = (Pair::from_f32(near), Pair::from_f32(far));
        let traded = warp.shuffle_xor(if is_odd { near } else { far }, 1);
        let (x, Pair([p, q]), Pair([r, s])) =
            if is_odd { (x + 6, traded, far) } else { (x, near, traded) };
        to.set_run((left + x, top + y), [p, q, r, s]);
    }
}

/// Whether a view can be both a `Source3` and a `Sink3`.
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) fn suits_the_copy_engine<T: Half>(view: warpfit::View<T, 3>) -> bool {
    view.shape().iter().all(|len| (1..=1 << 30).contains(len))
        && view.cast::<warpfit::mma::Octet<T>>().is_ok()
}
