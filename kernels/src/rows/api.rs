//! The public functions, and the choice of a team for a width.

use super::{LARGEST_TEAM, MOST_RUNS, NARROW, RUN, SMALLEST_BLOCK, SOFTMAX_BYTES, kernel};
use warpfit::{AsView, AsViewMut, Bf16, F16, Pod, Result, Target, View, ViewMut, launch};

/// Writes the Euclidean length of each row. The squares are summed as they are, so they may overflow.
///
/// ```
/// # let gpu = warpfit::Device::best()?;
/// let (matrix, mut norms) = (gpu.upload(&[3.0f32, 4.0, 5.0, 12.0])?, gpu.zeros(2)?);
/// warpfit_kernels::row_norms(&gpu, &matrix.shaped((2, 2))?, &mut norms)?;
/// assert_eq!(norms.to_vec()?, [5.0, 13.0]);
/// # Ok::<(), warpfit::Error>(())
/// ```
///
/// # Errors
///
/// If `norms` does not have an element for each row.
pub fn row_norms<T: RowElement>(
    on: &impl Target,
    matrix: &impl AsView<T, 2>,
    norms: &mut impl AsViewMut<T>,
) -> Result<()> {
    T::norms(on, matrix.view(), norms.view_mut())
}

/// Writes `exp(x)` for each element, scaled so that each row sums to 1.
///
/// Large elements do not overflow, and minus infinity gives zero. A row becomes NaN if it holds
/// NaN or plus infinity, or only minus infinity.
///
/// # Errors
///
/// If the two shapes differ.
pub fn row_softmax<T: RowElement>(
    on: &impl Target,
    from: &impl AsView<T, 2>,
    to: &mut impl AsViewMut<T, 2>,
) -> Result<()> {
    T::softmax(on, from.view(), to.view_mut())
}

/// What [`row_norms`] and [`row_softmax`] take: `f32`, `f64`, and [`F16`] and [`Bf16`], which are
/// computed in `f32`.
pub trait RowElement: Pod + sealed::Rows {}

mod sealed {
    use super::{Result, Target, View, ViewMut};

    pub trait Rows: Sized {
        fn norms(on: &impl Target, from: View<Self, 2>, to: ViewMut<Self>) -> Result<()>;
        fn softmax(on: &impl Target, from: View<Self, 2>, to: ViewMut<Self, 2>) -> Result<()>;
    }
}

/// Launches a kernel whose threads each hold `$runs` runs of `$rows` rows.
macro_rules! launch_teams {
    ($kernel:expr, $rows:expr, $runs:expr, $on:ident, $from:ident, $to:ident) => {{
        let (kernel, each) = ($kernel, RUN * $runs / $rows);
        let team = $from.shape()[0].div_ceil(each).min(LARGEST_TEAM).next_power_of_two();
        launch!(kernel($on, team.ilog2(), &$from, &mut $to), block = team.max(SMALLEST_BLOCK))
    }};
}

macro_rules! elements {
    ($($element:ty)*) => {$(
        impl RowElement for $element {}

        impl sealed::Rows for $element {
            fn norms(on: &impl Target, from: View<Self, 2>, mut to: ViewMut<Self>) -> Result<()> {
                match from.shape()[0] {
                    ..=NARROW => launch_teams!(kernel::row_norms::<Self, 4>, 4, MOST_RUNS, on, from, to),
                    _ => launch_teams!(kernel::row_norms::<Self, 1>, 1, MOST_RUNS, on, from, to),
                }
            }

            fn softmax(on: &impl Target, from: View<Self, 2>, mut to: ViewMut<Self, 2>) -> Result<()> {
                const RUNS: usize = if 2 * RUN * size_of::<$element>() < SOFTMAX_BYTES { 4 } else { 2 };
                let width = from.shape()[0];
                if width <= NARROW {
                    launch_teams!(kernel::row_softmax::<Self, 2, RUNS>, 2, RUNS, on, from, to)
                } else if width <= LARGEST_TEAM * RUN * RUNS {
                    launch_teams!(kernel::row_softmax::<Self, 1, RUNS>, 1, RUNS, on, from, to)
                } else if width <= LARGEST_TEAM * RUN * MOST_RUNS {
                    launch_teams!(kernel::row_softmax::<Self, 1, MOST_RUNS>, 1, MOST_RUNS, on, from, to)
                } else {
                    kernel::row_softmax_long(on, &from, &mut to)
                }
            }
        }
    )*};
}
elements!(f32 f64 F16 Bf16);
