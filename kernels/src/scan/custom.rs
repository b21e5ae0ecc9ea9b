//! Scans with a user's own operation.

/// Declares a function that scans a sequence with your own type and operation.
///
/// The type is `Pod`, of at most 48 bytes. The operation is associative, and need not commute: elements are combined in
/// their order, and grouped in the same way on every run. The scan is `Inclusive` or `Exclusive`,
/// and the function is called like [`inclusive_scan`](crate::inclusive_scan).
///
/// ```
/// warpfit_kernels::define_scan!(
///     fn fill_gaps(u32),
///     kind = Inclusive,
///     identity = 0,
///     combine = |earlier, later| if later == 0 { earlier } else { later },
/// );
///
/// fn main() -> warpfit::Result<()> {
///     let gpu = warpfit::Device::best()?;
///     let (x, mut filled) = (gpu.upload(&[7, 0, 0, 2, 0])?, gpu.zeros(5)?);
///     fill_gaps(&gpu, &x, &mut filled)?;
///     assert_eq!(filled.to_vec()?, [7, 7, 7, 2, 2]);
///     Ok(())
/// }
/// ```
#[macro_export]
macro_rules! define_scan {
    (
        $(#[$attribute:meta])* $visibility:vis fn $name:ident($element:ty),
        kind = $kind:ident, identity = $identity:expr, combine = $combine:expr $(,)?
    ) => {
        $(#[$attribute])*
        #[cfg(not(target_arch = "nvptx64"))]
        $visibility fn $name(
            on: &impl ::warpfit::Target,
            x: &impl ::warpfit::AsView<$element>,
            results: &mut impl ::warpfit::AsViewMut<$element>,
        ) -> ::warpfit::Result<()> {
            #[::warpfit::gpu_kernel(
                block = ::warpfit_kernels::__scan::THREADS,
                domain = ::warpfit_kernels::__scan::tiles::<$element>(x.len())
                    * ::warpfit_kernels::__scan::THREADS,
                requires(results.len() == x.len())
            )]
            fn $name(
                block: ::warpfit::ThreadBlock,
                ahead: usize,
                x: &[$element],
                results: ::warpfit::Scatter<$element>,
                tree: &[::warpfit::atomic::AtomicU64],
                #[shared] totals: ::warpfit::Shared<::warpfit_kernels::__scan::Totals<$element>>,
                #[shared(len = ::warpfit_kernels::__scan::tile::<$element>())]
                held: ::warpfit::Shared<[$element]>,
            ) {
                let kind = ::warpfit_kernels::__scan::Kind::$kind;
                ::warpfit_kernels::__scan::scan_tile(
                    block, (kind, ahead), (x, results), (tree, totals, held), $identity, $combine,
                );
            }

            let tiles = $crate::__scan::tiles::<$element>(x.view().len());
            let ahead = $crate::__scan::ahead(on);
            $name(on, ahead, x, results, &mut $crate::__scan::tree::<$element>(on, tiles)?)
        }
    };
}
