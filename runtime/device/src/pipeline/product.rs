//! Products of a warpgroup, which the tensor cores compute while its threads go on.

use super::roles::next;
use super::stages::release;
use super::tile::Tiles;
use super::{Pipeline, Tile, Warpgroup};
use crate::mma::{Half, Left, Sums};
use core::marker::PhantomData;
use core::mem::ManuallyDrop;

/// A matrix in shared memory that is `W` wide and `H` high: a `&Tile`, by `into`, or one that is
/// [`transposed`](Tile::transposed).
#[derive(Clone, Copy)]
pub struct Factor<'a, T, const W: usize, const H: usize> {
    start: *mut u8,
    is_transposed: bool,
    borrow: PhantomData<&'a Tile<T, W, H>>,
}

/// A factor as the tensor cores take it.
#[derive(Clone, Copy)]
pub struct Operand {
    pub(crate) start: *mut u8,
    /// The height of its tile.
    pub(crate) rows: usize,
    /// Whether its tile's rows run along the axis that both factors share.
    pub(crate) rows_are_shared: bool,
    /// How far along that axis this step of 16 starts.
    pub(crate) depth: usize,
}

/// A step of a left factor.
#[derive(Clone, Copy)]
pub enum LeftStep {
    InMemory(Operand),
    InRegisters([u32; 4]),
}

impl<T, const W: usize, const H: usize> Factor<'_, T, W, H> {
    #[inline(always)]
    pub(super) fn new(start: *mut u8, is_transposed: bool) -> Self {
        Self { start, is_transposed, borrow: PhantomData }
    }

    #[inline(always)]
    fn operand(&self, rows_are_shared: bool, step: usize) -> Operand {
        Operand {
            start: self.start,
            rows: if self.is_transposed { W } else { H },
            rows_are_shared,
            depth: 16 * step,
        }
    }
}

impl<'a, T: Half, const W: usize, const H: usize> From<&'a Tile<T, W, H>> for Factor<'a, T, W, H> {
    #[inline(always)]
    fn from(tile: &'a Tile<T, W, H>) -> Self {
        Self::new(tile.start(), false)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a left factor of `{T}`",
    note = "that is a `&Tile` or a `Factor` of 64 rows, or a `&[Left<{T}>; N]` from `Sums::to_left`"
)]
pub trait LeftFactor<'a, T>: Copy {
    const DEPTH: usize;

    fn step(self, number: usize) -> LeftStep;
}

impl<'a, 'f: 'a, T: Half, const K: usize> LeftFactor<'a, T> for Factor<'f, T, K, 64> {
    const DEPTH: usize = K;

    #[inline(always)]
    fn step(self, number: usize) -> LeftStep {
        LeftStep::InMemory(self.operand(!self.is_transposed, number))
    }
}

impl<'a, 'f: 'a, T: Half, const K: usize> LeftFactor<'a, T> for &'f Tile<T, K, 64> {
    const DEPTH: usize = K;

    #[inline(always)]
    fn step(self, number: usize) -> LeftStep {
        Factor::from(self).step(number)
    }
}

impl<'a, 'f: 'a, T: Half, const STEPS: usize> LeftFactor<'a, T> for &'f [Left<T>; STEPS] {
    const DEPTH: usize = 16 * STEPS;

    #[inline(always)]
    fn step(self, number: usize) -> LeftStep {
        LeftStep::InRegisters(self[number].0)
    }
}

/// Sums that the tensor cores are still adding to. It borrows both factors until it is waited for.
#[must_use = "only `wait` gives the sums back"]
pub struct Pending<'a, const N: usize> {
    sums: [Sums; N],
    group: Warpgroup<'a>,
    /// How many products the warpgroup had started before this one.
    number: u32,
}

impl<const N: usize> Pending<'_, N> {
    /// Waits for this product and those before it. Up to two later ones go on.
    #[inline(always)]
    #[track_caller]
    pub fn wait(mut self) -> [Sums; N] {
        let peers = self.group.member.peers();
        peers.keep_next_wait_here();
        match self.group.member.products.get().wrapping_sub(self.number) {
            0 | 1 => peers.wait_for_products::<0>(),
            2 => peers.wait_for_products::<1>(),
            _ => peers.wait_for_products::<2>(),
        }
        peers.settle(&mut self.sums);
        self.sums
    }
}

/// A kernel that uses these needs `targets(sm_90a)`.
impl<'a> Warpgroup<'a> {
    /// Starts the product of `left`, which has 64 rows, and `right`, which is 64, 128 or 256 wide.
    ///
    /// `left` is a `&Tile`, a [`Factor`], or a `&[Left<T>; _]` of which each warp holds its own 16 rows. Each
    /// warp gets [its 16 rows](Self::first_row) of the result, as `N` tiles side by side. It includes a
    /// [`sync`](Self::sync).
    #[inline(always)]
    #[track_caller]
    pub fn product<T: Half, const W: usize, const K: usize, const N: usize>(
        self,
        left: impl LeftFactor<'a, T>,
        right: impl Into<Factor<'a, T, W, K>>,
    ) -> Pending<'a, N> {
        self.start(None, left, right.into())
    }

    /// As [`product`](Self::product), and adds it to `sums`.
    #[inline(always)]
    #[track_caller]
    pub fn add_product<T: Half, const W: usize, const K: usize, const N: usize>(
        self,
        sums: [Sums; N],
        left: impl LeftFactor<'a, T>,
        right: impl Into<Factor<'a, T, W, K>>,
    ) -> Pending<'a, N> {
        self.start(Some(sums), left, right.into())
    }

    #[inline(always)]
    #[track_caller]
    fn start<'f, T: Half, L: LeftFactor<'f, T>, const W: usize, const K: usize, const N: usize>(
        self,
        earlier: Option<[Sums; N]>,
        left: L,
        right: Factor<T, W, K>,
    ) -> Pending<'a, N> {
        const {
            assert!(L::DEPTH == K, "the left factor must be as wide as the right one is high");
            assert!(matches!(W, 64 | 128 | 256), "a right factor is 64, 128 or 256 wide");
            assert!(W == 16 * N, "there is one `Sums` for each 16 columns of the right factor");
        }
        let peers = self.member.peers();
        // The instruction is defined only for a whole warpgroup.
        self.sync();
        let mut sums = earlier.unwrap_or([Sums::default(); N]);
        peers.begin_product(&mut sums);
        for step in 0..K / 16 {
            let (left, right) = (left.step(step), right.operand(right.is_transposed, step));
            // SAFETY: both factors have that step, and the sums are not looked at before a wait.
            unsafe {
                peers.multiply::<T, N>(self, &mut sums, earlier.is_some() || step > 0, left, right)
            };
        }
        peers.commit_product();
        Pending { sums, group: self, number: next(&self.member.products) }
    }
}

impl<S: Tiles, const STAGES: usize> Pipeline<'_, [S; STAGES]> {
    /// Takes the next `steps` stages, and adds the products of the `factors` in each to `sums`.
    ///
    /// Each product starts before the last has ended, which a loop of your own cannot do: a [`Pending`]
    /// borrows its stage. It needs two stages or more, and `targets(sm_90a)`.
    ///
    /// ```
    /// # use warpfit::{F16, mma::Sums, pipeline::*};
    /// type Square = Tile<F16, 64, 64>;
    ///
    /// fn consume(group: Warpgroup, stages: &Pipeline<[(Square, Square); 4]>, steps: usize) -> [Sums; 4] {
    ///     stages.add_products(group, Default::default(), steps, |(a, b)| (a.into(), b.into()))
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn add_products<T: Half, const W: usize, const K: usize, const N: usize>(
        &self,
        group: Warpgroup,
        mut sums: [Sums; N],
        steps: usize,
        factors: impl Fn(&S) -> (Factor<'_, T, K, 64>, Factor<'_, T, W, K>),
    ) -> [Sums; N] {
        const { assert!(STAGES > 1, "with one stage, a product cannot start before the last has ended") };
        let peers = group.member.peers();
        // A whole guard that went round the loop would keep the thread's state in local memory.
        let mut last = None;
        for _ in 0..steps {
            let stage = ManuallyDrop::new(self.wait(group));
            let (left, right) = factors(&stage);
            // Products of one shape may add to the same sums, with no wait between them.
            sums = group.start(Some(sums), left, right).sums;
            peers.wait_for_products::<1>();
            if let Some(empty) = last.replace(stage.empty) {
                release(group, empty);
            }
        }
        peers.wait_for_products::<0>();
        peers.settle(&mut sums);
        if let Some(empty) = last {
            release(group, empty);
        }
        sums
    }
}
