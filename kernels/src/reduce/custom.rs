//! Reductions with a user's own operation, which need not commute.

use super::ordered::{RUN, WARPS, rows_of_run};
use warpfit::{Pod, ThreadBlock};

/// Declares a function that reduces a sequence with your own type and operation.
///
/// The type is `Pod`. The operation is associative, and need not commute: elements are combined in
/// their order, and grouped in a way that depends on their number alone. The function is called
/// like [`sum`](crate::sum), and gives `identity` for no elements.
///
/// ```
/// /// The map `x -> a * x + b`.
/// type Affine = [f32; 2];
///
/// fn then([a, b]: Affine, [c, d]: Affine) -> Affine {
///     [a * c, b * c + d]
/// }
///
/// warpfit_kernels::define_reduce!(fn compose(Affine), identity = [1.0, 0.0], combine = then);
///
/// fn main() -> warpfit::Result<()> {
///     let gpu = warpfit::Device::best()?;
///     let maps = gpu.upload(&[[2.0, 1.0], [3.0, 0.5]])?;
///     assert_eq!(compose(&gpu, &maps)?, [6.0, 3.5]);
///     Ok(())
/// }
/// ```
#[macro_export]
macro_rules! define_reduce {
    (
        $(#[$attribute:meta])* $visibility:vis fn $name:ident($element:ty),
        identity = $identity:expr, combine = $combine:expr $(,)?
    ) => {
        $(#[$attribute])*
        #[cfg(not(target_arch = "nvptx64"))]
        $visibility fn $name(
            stream: &::warpfit::Stream,
            x: &impl ::warpfit::AsView<$element>,
        ) -> ::warpfit::Result<$element> {
            #[::warpfit::gpu_kernel(
                block = ::warpfit_kernels::__reduce::THREADS,
                domain = x.len().div_ceil(share).max(1) * ::warpfit_kernels::__reduce::THREADS
            )]
            fn $name(
                block: ::warpfit::ThreadBlock,
                share: usize,
                x: &[$element],
                #[per_block] result: Option<&mut $element>,
            ) {
                let total = ::warpfit_kernels::__reduce::in_order(block, share, x, $identity, $combine);
                if let Some(result) = result {
                    *result = total;
                }
            }

            $crate::__reduce::download(stream, |result| {
                $crate::__reduce::in_stages(stream, x.view(), result.view_mut(), |share, x, mut result| {
                    $name(stream, share, &x, &mut result)
                })
            })
        }
    };
}

/// This block's `share` of `x`, combined in order. Every thread calls it, and gets the result.
#[inline(always)]
pub fn in_order<T: Pod>(
    block: ThreadBlock,
    share: usize,
    x: &[T],
    identity: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> T {
    let (warp, of_warp) = (block.warp(), share / WARPS);
    let start = block.index().x * share + warp.index() * of_warp;
    let mut total = identity;
    for run in 0..of_warp.min(x.len().saturating_sub(start)).div_ceil(RUN) {
        let rows = rows_of_run(warp, (x, start + run * RUN, |it| it), identity, combine, |it| it);
        total = rows.into_iter().fold(total, combine);
    }
    block.reduce(if warp.lane() == 0 { total } else { identity }, combine)
}
