//! The product of 16-bit floats in Hopper's pipelines.
//!
//! A block stays for many tiles of 128 rows, of which each of two consumers takes 64. A cluster's blocks
//! take tiles that lie one above the other, and share their columns of `b`.

use super::epilogue::{Place, finishing};
use super::tuning::BAND;
use crate::float::Float;
use warpfit::mma::{Half, Sums};
use warpfit::pipeline::{Filling, Pipeline, Producer, Roles, Sink3, Source3, Tile, Warpgroup};
use warpfit::prelude::*;
use warpfit::{Bf16, F16};

const THREADS: usize = 3 * Warpgroup::SIZE;
pub(super) const HEIGHT: usize = 128;
/// How far a step goes along the shared axis.
const DEPTH: usize = 64;
/// The columns that a consumer stores at a time.
const CHUNK: usize = 128;

/// Each consumer's part of `a`, and the part of `b` that they share.
type Stage<T, const WIDTH: usize> = ([Tile<T, DEPTH, 64>; 2], Tile<T, WIDTH, DEPTH>);
type Outputs<T> = [Tile<T, CHUNK, 64>; 2];

/// Which factors are stored with their rows as columns.
#[derive(Clone, Copy, Default, DeviceCopy)]
pub(super) struct Transposed {
    pub a: bool,
    pub b: bool,
}

macro_rules! kernels {
    ($($name:ident and $batch:ident: $width:literal wide, $stages:literal stages, $cluster:literal to a cluster;)*) => {$(
        #[gpu_kernel(
            instances(T = [F16, Bf16]),
            targets(sm_90a),
            block = THREADS,
            cluster = $cluster,
            persistent,
            domain = Schedule::<$width, $cluster>::of(c.shape()).blocks(multiprocessors) * THREADS,
            deny(local_memory)
        )]
        pub(super) fn $name<T: Half>(
            block: ThreadBlock,
            #[roles] roles: Roles,
            multiprocessors: usize,
            #[bulk] a: Source3<T>,
            #[bulk] b: Source3<T>,
            #[bulk] c: Sink3<T>,
            #[shared] stages: Pipeline<[Stage<T, $width>; $stages]>,
            #[shared] outputs: &Outputs<T>,
        ) {
            let work = Work::<T, $width, $stages, $cluster> { block, transposed: Transposed::default(), a, b, c, stages: &stages };
            roles.split(
                |producer| work.produce(producer),
                |group| work.consume_plainly::<{ $width / 16 }>(group, outputs),
            );
        }

        #[gpu_kernel(
            targets(sm_90a),
            block = THREADS,
            cluster = $cluster,
            persistent,
            domain = Schedule::<$width, $cluster>::of(c.shape()).blocks(multiprocessors) * THREADS
        )]
        pub(super) fn $batch<T: Half + Float<Wide = f32>>(
            block: ThreadBlock,
            #[roles] roles: Roles,
            multiprocessors: usize,
            transposed: Transposed,
            #[bulk] a: Source3<T>,
            #[bulk] b: Source3<T>,
            #[bulk] c: Sink3<T>,
            bias: &[T],
            epilogue: impl Fn(f32, Place) -> f32,
            #[shared] stages: Pipeline<[Stage<T, $width>; $stages]>,
            #[shared] outputs: &Outputs<T>,
        ) {
            let work = Work::<T, $width, $stages, $cluster> { block, transposed, a, b, c, stages: &stages };
            let finish = |sum, (x, y, z)| finishing(c.shape(), z, bias, &epilogue)(sum, (x, y));
            roles.split(
                |producer| work.produce(producer),
                |group| work.consume::<{ $width / 16 }>(group, outputs, finish),
            );
        }
    )*};
}
kernels! {
    matmul_wide and batch_wide: 256 wide, 4 stages, 2 to a cluster;
    matmul_narrow and batch_narrow: 128 wide, 6 stages, 1 to a cluster;
}

struct Work<'a, T, const WIDTH: usize, const STAGES: usize, const CLUSTER: usize> {
    block: ThreadBlock<'a>,
    transposed: Transposed,
    a: Source3<'a, T>,
    b: Source3<'a, T>,
    c: Sink3<'a, T>,
    stages: &'a Pipeline<'a, [Stage<T, WIDTH>; STAGES]>,
}

impl<T: Half, const WIDTH: usize, const STAGES: usize, const CLUSTER: usize>
    Work<'_, T, WIDTH, STAGES, CLUSTER>
{
    #[inline(always)]
    fn produce(&self, mut producer: Producer) {
        for tile in self.tiles() {
            for step in 0..self.steps() {
                self.fetch(&self.stages.acquire(&mut producer), tile, step as usize * DEPTH);
            }
        }
    }

    #[inline(always)]
    fn fetch(&self, stage: &Filling<Stage<T, WIDTH>, STAGES>, (x, y, z): Place, k: usize) {
        let plane = |factor: Source3<T>| if factor.shape()[2] == 1 { 0 } else { z };
        if self.transposed.b {
            stage.load_for_cluster(
                stage.1.reshaped::<DEPTH, WIDTH>(),
                self.b,
                (k, x, plane(self.b)),
            );
        } else {
            stage.load_for_cluster(&stage.1, self.b, (x, k, plane(self.b)));
        }
        for (tile, y) in stage.0.iter().zip([y, y + 64]) {
            let (x, y) = if self.transposed.a { (y, k) } else { (k, y) };
            stage.load(tile, self.a, (x, y, plane(self.a)));
        }
    }

    /// `TILES` is a sixteenth of `WIDTH`.
    #[inline(always)]
    fn consume<const TILES: usize>(
        &self,
        group: Warpgroup,
        outputs: &Outputs<T>,
        finish: impl Fn(f32, Place) -> f32,
    ) {
        let own = group.index() % 2;
        for (left, top, z) in self.tiles() {
            let mut sums: [Sums; TILES] = match self.transposed {
                Transposed { a: false, b: false } => self.multiply::<TILES, false, false>(group),
                Transposed { a: false, b: true } => self.multiply::<TILES, false, true>(group),
                Transposed { a: true, b: false } => self.multiply::<TILES, true, false>(group),
                Transposed { a: true, b: true } => self.multiply::<TILES, true, true>(group),
            };
            let top = top + 64 * own;
            for chunk in 0..WIDTH / CHUNK {
                let (left, sums) =
                    (left + chunk * CHUNK, &mut sums[chunk * CHUNK / 16..][..CHUNK / 16]);
                for (at, sums) in sums.iter_mut().enumerate() {
                    let (left, top) = (left + 16 * at, top + group.first_row());
                    *sums =
                        sums.map(group.warp(), |(x, y), sum| finish(sum, (left + x, top + y, z)));
                }
                self.store(group, outputs, sums, (left, top, z));
            }
        }
    }

    /// For upright factors and no epilogue. A tile's last chunk is stored while the next tile's first product runs.
    #[inline(always)]
    fn consume_plainly<const TILES: usize>(&self, group: Warpgroup, outputs: &Outputs<T>) {
        let own = group.index() % 2;
        let (mut held, mut place) = ([Sums::default(); CHUNK / 16], None);
        for (left, top, z) in self.tiles() {
            let stage = self.stages.wait(group);
            let first = group.product::<T, WIDTH, DEPTH, TILES>(&stage.0[own], &stage.1);
            if let Some(place) = place {
                self.store(group, outputs, &held, place);
            }
            let sums = first.wait();
            drop(stage);
            let later = self.steps() as usize - 1;
            let sums =
                self.stages.add_products(group, sums, later, |(a, b)| ((&a[own]).into(), b.into()));
            let ((early, last), top) = (sums.split_at(TILES - CHUNK / 16), top + 64 * own);
            if WIDTH > CHUNK {
                self.store(group, outputs, early, (left, top, z));
            }
            // The addition moves them to other registers, since `ptxas` needs these for the next product.
            held = core::array::from_fn(|at| last[at].map(group.warp(), |_, sum| sum + 0.0));
            place = Some((left + WIDTH - CHUNK, top, z));
        }
        if let Some(place) = place {
            self.store(group, outputs, &held, place);
        }
    }

    #[inline(always)]
    fn store(&self, group: Warpgroup, outputs: &Outputs<T>, chunk: &[Sums], place: Place) {
        let own = &outputs[group.index() % 2];
        group.wait_for_stores::<0>();
        own.set_sums(group, chunk);
        self.c.store(group, own, place);
    }

    #[inline(always)]
    fn multiply<const TILES: usize, const A: bool, const B: bool>(
        &self,
        group: Warpgroup,
    ) -> [Sums; TILES] {
        self.stages.add_products(
            group,
            [Sums::default(); TILES],
            self.steps() as usize,
            |(a, b)| {
                let a = &a[group.index() % 2];
                (
                    if A { a.transposed() } else { a.into() },
                    if B { b.reshaped::<DEPTH, WIDTH>().transposed() } else { b.into() },
                )
            },
        )
    }

    #[inline(always)]
    fn steps(&self) -> u32 {
        self.a.shape()[usize::from(self.transposed.a)].div_ceil(DEPTH) as u32
    }

    /// Where each of this block's tiles starts. A cluster's lower ones may lie past the result's edge.
    #[inline(always)]
    fn tiles(&self) -> impl Iterator<Item = Place> {
        let schedule = Schedule::<WIDTH, CLUSTER>::of(self.c.shape());
        let (own, clusters) = (self.block.index().x, (self.block.grid_size().x / CLUSTER) as u32);
        let mut next = (own / CLUSTER) as u32;
        core::iter::from_fn(move || {
            let number = Some(next).filter(|&next| next < schedule.len)?;
            next = next.saturating_add(clusters);
            let (column, row, z) = schedule.place(number);
            Some((column * WIDTH, (row * CLUSTER + own % CLUSTER) * HEIGHT, z))
        })
    }
}

/// The order of the clusters' tiles. No GPU has memory for 2^32 of them.
#[derive(Clone, Copy)]
struct Schedule<const WIDTH: usize, const CLUSTER: usize> {
    columns: u32,
    rows: u32,
    len: u32,
}

impl<const WIDTH: usize, const CLUSTER: usize> Schedule<WIDTH, CLUSTER> {
    #[inline(always)]
    fn of([width, height, depth]: [usize; 3]) -> Self {
        let (columns, rows) =
            (width.div_ceil(WIDTH) as u32, height.div_ceil(CLUSTER * HEIGHT) as u32);
        Self { columns, rows, len: columns * rows * depth as u32 }
    }

    /// The fewest that take no more rounds than all multiprocessors would. They run a little faster than more.
    #[cfg(not(target_arch = "nvptx64"))]
    fn blocks(self, multiprocessors: usize) -> usize {
        let rounds = (self.len as usize).div_ceil((multiprocessors / CLUSTER).max(1));
        (self.len as usize).div_ceil(rounds.max(1)) * CLUSTER
    }

    /// A tile's column, row and plane. Each band of rows is done column by column.
    #[inline(always)]
    fn place(self, number: u32) -> Place {
        let (z, in_plane) =
            (number / (self.columns * self.rows), number % (self.columns * self.rows));
        let (band, in_band) = (in_plane / (BAND * self.columns), in_plane % (BAND * self.columns));
        let rows = (self.rows - band * BAND).min(BAND);
        ((in_band / rows) as usize, (band * BAND + in_band % rows) as usize, z as usize)
    }
}
