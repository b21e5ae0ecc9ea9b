//! A function applied to each element.

use warpfit::{AsElements, AsElementsMut, Result, Target, gpu_kernel};

/// Sets each element of `results` to `f` of that element of `x`. The two have the same shape, and any strides.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let (x, mut rounded, scale) = (gpu.upload(&[0.26f32, 1.5])?, gpu.zeros(2)?, 10.0);
/// warpfit_kernels::map(&gpu, &x, &mut rounded, warpfit::gpu_fn!(|x| (x * scale).round() as u8))?;
/// assert_eq!(rounded.to_vec()?, [3, 15]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn map<T: Copy + 'static, U: Copy + 'static>(
    on: &impl Target,
    x: &impl AsElements<T>,
    results: &mut impl AsElementsMut<U>,
    f: impl Fn(T) -> U + Copy + 'static,
) -> Result<()> {
    #[gpu_kernel]
    fn map<T: Copy, U>(x: &T, results: &mut U, f: impl Fn(T) -> U) {
        *results = f(*x);
    }
    map(on, x, results, f)
}

/// As [`map`], of the elements of two views. All three have the same shape, and any strides.
pub fn zip_map<A: Copy + 'static, B: Copy + 'static, U: Copy + 'static>(
    on: &impl Target,
    x: &impl AsElements<A>,
    y: &impl AsElements<B>,
    results: &mut impl AsElementsMut<U>,
    f: impl Fn(A, B) -> U + Copy + 'static,
) -> Result<()> {
    #[gpu_kernel]
    fn zip_map<A: Copy, B: Copy, U>(x: &A, y: &B, results: &mut U, f: impl Fn(A, B) -> U) {
        *results = f(*x, *y);
    }
    zip_map(on, x, y, results, f)
}
