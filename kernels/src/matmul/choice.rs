//! Which kernel suits a product, for each type of element.

use super::epilogue::Place;
use super::hopper::{self, Transposed};
use super::plain::{batch_large, batch_small, has_whole_steps, matmul_large, matmul_small};
use super::tensor::{batch_tensor, matmul_tensor};
use super::transposed::transpose_planes;
use super::tuning::{
    HOPPER, MULTIPROCESSORS_PER_LARGE_TILE, MULTIPROCESSORS_PER_NARROW_TILE, Plain, ROOMY_GPUS,
    TENSOR, Tensor,
};
use crate::tiles::suits_the_copy_engine;
use warpfit::mma::Half;
use warpfit::{AsView, Bf16, Buffer, F16, Pod, Result, Target, View, ViewMut};

/// Products whose shapes are known to fit, and whose result is not empty.
pub struct Batch<'a, T> {
    pub(super) transposed: Transposed,
    pub(super) a: View<'a, T, 3>,
    pub(super) b: View<'a, T, 3>,
    pub(super) c: ViewMut<'a, T, 3>,
    pub(super) bias: View<'a, T>,
}

pub trait Multiply: Sized {
    type Sum;

    fn multiply(
        on: &impl Target,
        a: View<Self, 2>,
        b: View<Self, 2>,
        c: ViewMut<Self, 2>,
    ) -> Result<()>;

    fn multiply_batch(
        on: &impl Target,
        batch: Batch<Self>,
        epilogue: impl Fn(Self::Sum, Place) -> Self::Sum + Copy + 'static,
    ) -> Result<()>;
}

impl Multiply for f32 {
    type Sum = f32;

    fn multiply(
        on: &impl Target,
        a: View<f32, 2>,
        b: View<f32, 2>,
        mut c: ViewMut<f32, 2>,
    ) -> Result<()> {
        if suits_large_tiles(on, c.view().in_3d().shape(), [Plain::LARGE.side; 2]) {
            match has_whole_steps([a.in_3d(), b.in_3d()]) {
                true => matmul_large::<true>(on, 1.0, &a, &b, &mut c),
                false => matmul_large::<false>(on, 1.0, &a, &b, &mut c),
            }
        } else {
            matmul_small(on, &a, &b, &mut c)
        }
    }

    fn multiply_batch(
        on: &impl Target,
        batch: Batch<f32>,
        epilogue: impl Fn(f32, Place) -> f32 + Copy + 'static,
    ) -> Result<()> {
        upright(on, batch, |Batch { a, b, mut c, bias, .. }| {
            if suits_large_tiles(on, c.shape(), [Plain::LARGE.side; 2]) {
                match has_whole_steps([a, b]) {
                    true => batch_large::<true, _>(on, 1.0, &a, &b, &mut c, &bias, epilogue),
                    false => batch_large::<false, _>(on, 1.0, &a, &b, &mut c, &bias, epilogue),
                }
            } else {
                batch_small(on, &a, &b, &mut c, &bias, epilogue)
            }
        })
    }
}

impl Multiply for f64 {
    type Sum = f64;

    fn multiply(
        on: &impl Target,
        a: View<f64, 2>,
        b: View<f64, 2>,
        mut c: ViewMut<f64, 2>,
    ) -> Result<()> {
        matmul_small(on, &a, &b, &mut c)
    }

    fn multiply_batch(
        on: &impl Target,
        batch: Batch<f64>,
        epilogue: impl Fn(f64, Place) -> f64 + Copy + 'static,
    ) -> Result<()> {
        upright(on, batch, |Batch { a, b, mut c, bias, .. }| {
            batch_small(on, &a, &b, &mut c, &bias, epilogue)
        })
    }
}

macro_rules! halves {
    ($($half:ty)*) => {$(
        impl Multiply for $half {
            type Sum = f32;

            fn multiply(on: &impl Target, a: View<Self, 2>, b: View<Self, 2>, mut c: ViewMut<Self, 2>) -> Result<()> {
                let ([k, m], [n, depth]) = (a.shape(), b.shape());
                // The other kernels' `requires` say what is wrong.
                let fits = k == depth && c.shape() == [n, m];
                let views = [a.in_3d(), b.in_3d(), c.view().in_3d()];
                match Path::of(on, views, fits) {
                    Path::Wide => hopper::matmul_wide(on, on.device().multiprocessors(), &a.in_3d(), &b.in_3d(), &mut c.in_3d()),
                    Path::Narrow => hopper::matmul_narrow(on, on.device().multiprocessors(), &a.in_3d(), &b.in_3d(), &mut c.in_3d()),
                    Path::Large if ROOMY_GPUS.contains(&on.device().capability()) => matmul_tensor::<Self, 2>(on, &a, &b, &mut c),
                    Path::Large => matmul_tensor::<Self, 1>(on, &a, &b, &mut c),
                    Path::Small => matmul_tensor::<Self, 0>(on, &a, &b, &mut c),
                    Path::Plain => matmul_small(on, &a, &b, &mut c),
                }
            }

            fn multiply_batch(on: &impl Target, mut batch: Batch<Self>, epilogue: impl Fn(f32, Place) -> f32 + Copy + 'static) -> Result<()> {
                let Batch { transposed, a, b, bias, .. } = batch;
                match Path::of(on, [a, b, batch.c.view()], true) {
                    Path::Wide => hopper::batch_wide(on, on.device().multiprocessors(), transposed, &a, &b, &mut batch.c, &bias, epilogue),
                    Path::Narrow => hopper::batch_narrow(on, on.device().multiprocessors(), transposed, &a, &b, &mut batch.c, &bias, epilogue),
                    path => upright(on, batch, |Batch { a, b, mut c, .. }| match path {
                        Path::Large => batch_tensor::<Self, 1, _>(on, &a, &b, &mut c, &bias, epilogue),
                        Path::Small => batch_tensor::<Self, 0, _>(on, &a, &b, &mut c, &bias, epilogue),
                        _ => batch_small(on, &a, &b, &mut c, &bias, epilogue),
                    }),
                }
            }
        }
    )*};
}
halves!(F16 Bf16);

/// The ways to multiply halves: Hopper's pipelines, the warps' tensor cores, and none.
#[derive(Clone, Copy)]
enum Path {
    Wide,
    Narrow,
    Large,
    Small,
    Plain,
}

impl Path {
    fn of<T: Half>(on: &impl Target, views @ [.., c]: [View<T, 3>; 3], fits: bool) -> Self {
        let (device, [width, height, depth]) = (on.device(), c.shape());
        if device.capability() == HOPPER && fits && views.into_iter().all(suits_the_copy_engine) {
            let tiles = |own: usize| width.div_ceil(own) * height.div_ceil(hopper::HEIGHT) * depth;
            let rounds = |own| tiles(own).div_ceil(device.multiprocessors());
            // A wide tile takes about seven quarters of a narrow one's time.
            if height > hopper::HEIGHT && 7 * rounds(256) < 4 * rounds(128) {
                return Self::Wide;
            } else if tiles(128) > device.multiprocessors() / MULTIPROCESSORS_PER_NARROW_TILE {
                return Self::Narrow;
            }
        }
        match device.capability() {
            ..Tensor::OLDEST_GPU => Self::Plain,
            _ if suits_large_tiles(on, c.shape(), [TENSOR[1].width, TENSOR[1].height]) => {
                Self::Large
            }
            _ => Self::Small,
        }
    }
}

fn suits_large_tiles(
    on: &impl Target,
    [width, height, depth]: [usize; 3],
    tile: [usize; 2],
) -> bool {
    let whole_tiles = (width / tile[0]) * (height / tile[1]) * depth;
    whole_tiles > on.device().multiprocessors() / MULTIPROCESSORS_PER_LARGE_TILE
}

/// Calls `multiply` with a copy in place of each factor that is stored transposed.
fn upright<T: Pod>(
    on: &impl Target,
    batch: Batch<T>,
    multiply: impl FnOnce(Batch<T>) -> Result<()>,
) -> Result<()> {
    let turned = |factor: View<T, 3>| {
        let [width, height, depth] = factor.shape();
        (height, width, depth)
    };
    let copy = |factor: View<T, 3>| -> Result<Buffer<T>> {
        let mut copy = on.device().allocate(factor.len())?;
        transpose_planes(on, &factor, &mut copy.shaped_mut(turned(factor))?).map(|()| copy)
    };
    let Batch { transposed, a, b, .. } = batch;
    let (of_a, of_b) =
        (transposed.a.then(|| copy(a)).transpose()?, transposed.b.then(|| copy(b)).transpose()?);
    let a = of_a.as_ref().map_or(Ok(a), |copy| copy.shaped(turned(a)))?;
    let b = of_b.as_ref().map_or(Ok(b), |copy| copy.shaped(turned(b)))?;
    multiply(Batch { transposed: Transposed::default(), a, b, ..batch })
}
