//! The sorts that users call.

use super::kernels::{CountDigitsInstance, SortByDigitInstance, SortFewInstance};
use super::kernels::{count_digits, sort_by_digit, sort_few, sort_joined_by_digit};
use super::key::{Bits, Flip, Joined};
use crate::sequence::bins::{self, BINS};
use crate::sequence::tuning::sort::{JOINED_TILE, JOINING_GPUS, ONE_BLOCK, tile};
use warpfit::{AsViewMut, Buffer, Pod, Result, Target, ViewMut, gpu_kernel};

/// A key or a value of a sort: `u32`, `i32`, `u64`, `i64`, `usize`, `f32` or `f64`.
#[expect(private_bounds, reason = "it seals it")]
pub trait Sortable: Pod + Key {}

/// Types of one size share their kernels.
trait Key {
    type Bits: Carries<()> + Carries<u32> + Carries<u64>;
    const FLIP: Flip;
}

trait Carries<V>: Bits + CountDigitsInstance + SortByDigitInstance<V> + SortFewInstance<V> {}

impl<K, V> Carries<V> for K where
    K: Bits + CountDigitsInstance + SortByDigitInstance<V> + SortFewInstance<V>
{
}

macro_rules! sortable {
    ($($key:ty: $bits:ty = $if_set:expr, $if_clear:expr;)*) => {$(
        impl Sortable for $key {}

        impl Key for $key {
            type Bits = $bits;
            const FLIP: Flip = Flip { if_set: $if_set, if_clear: $if_clear };
        }
    )*};
}
sortable! {
    u32: u32 = 0, 0;
    u64: u64 = 0, 0;
    usize: u64 = 0, 0;
    i32: u32 = 1 << 31, 1 << 31;
    i64: u64 = 1 << 63, 1 << 63;
    f32: u32 = u64::MAX, 1 << 31;
    f64: u64 = u64::MAX, 1 << 63;
}

/// Sorts the keys, the least first. Floats take the order of `total_cmp`.
///
/// It needs scratch memory of a little more than their size.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let mut keys = gpu.upload(&[2.5f32, -1.0, 0.5])?;
/// warpfit_kernels::sort(&gpu, &mut keys)?;
/// assert_eq!(keys.to_vec()?, [-1.0, 0.5, 2.5]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn sort<K: Sortable>(on: &impl Target, keys: &mut impl AsViewMut<K>) -> Result<()> {
    let mut none = on.device().allocate::<()>(0)?;
    sort_bits::<K::Bits, ()>(on, K::FLIP, keys.view_mut().cast()?, none.view_mut())
}

/// As [`sort`], and moves each value with its key. Equal keys keep their order.
///
/// There is a value for each key. It needs scratch memory of a little more than their size. Where keys and
/// values have four bytes and there is room, it takes twice that to be quicker.
pub fn sort_pairs<K: Sortable, V: Sortable>(
    on: &impl Target,
    keys: &mut impl AsViewMut<K>,
    values: &mut impl AsViewMut<V>,
) -> Result<()> {
    /// Never launched. It gives the error.
    #[gpu_kernel(domain = 0, requires(values == keys))]
    fn sort_pairs(keys: usize, values: usize) {
        let _ = (keys, values);
    }

    let (keys, values) = (keys.view_mut().cast()?, values.view_mut());
    if keys.len() != values.len() {
        sort_pairs(on, keys.len(), values.len())
    } else if let Some(joined) = room_to_join::<K, V>(on, keys.len()) {
        sort_joined(on, K::FLIP, keys.cast()?, values.cast()?, joined)
    } else if size_of::<V>() == 4 {
        sort_bits::<K::Bits, u32>(on, K::FLIP, keys, values.cast()?)
    } else {
        sort_bits::<K::Bits, u64>(on, K::FLIP, keys, values.cast()?)
    }
}

/// Sorts elements of any plain type by what `key` makes of each. Equal keys keep their order.
///
/// It takes fewer than 2^32 elements, and scratch memory for a copy of them and for two of their keys
/// and indices.
///
/// ```
/// let gpu = warpfit::Device::best()?;
/// let mut points = gpu.upload(&[[3.0f32, 4.0], [-1.0, 0.0], [0.0, 2.0]])?;
/// warpfit_kernels::sort_by_key(&gpu, &mut points, warpfit::gpu_fn!(|&[x, y]| x * x + y * y))?;
/// assert_eq!(points.to_vec()?, [[-1.0, 0.0], [0.0, 2.0], [3.0, 4.0]]);
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn sort_by_key<T: Copy + 'static, K: Sortable>(
    on: &impl Target,
    x: &mut impl AsViewMut<T>,
    key: impl Fn(&T) -> K + Copy + 'static,
) -> Result<()> {
    #[gpu_kernel(requires(x.len() <= u32::MAX as usize))]
    fn sort_by_key<T: Copy, K>(
        #[index] i: usize,
        key_of: impl Fn(&T) -> K,
        x: &T,
        copy: &mut T,
        key: &mut K,
        origin: &mut u32,
    ) {
        (*copy, *key, *origin) = (*x, key_of(x), i as u32);
    }

    #[gpu_kernel]
    fn gather<T: Copy>(from: &[T], origin: &u32, to: &mut T) {
        *to = from[*origin as usize];
    }

    // Only a copy can make a buffer of any type. The kernel copies again, for a graph's replays.
    let (device, mut x) = (on.device(), x.view_mut());
    let (mut copy, mut keys, mut origins) =
        (device.transfer(&x)?, device.allocate(x.len())?, device.allocate(x.len())?);
    sort_by_key(on, key, &x, &mut copy, &mut keys, &mut origins)?;
    sort_pairs(on, &mut keys, &mut origins)?;
    gather(on, &copy, &origins, &mut x)
}

fn sort_bits<K: Carries<V>, V: Pod + Default>(
    on: &impl Target,
    flip: Flip,
    mut keys: ViewMut<K>,
    mut values: ViewMut<V>,
) -> Result<()> {
    if keys.len() <= ONE_BLOCK {
        return sort_few(on, flip, &mut keys, &mut values);
    }
    let (mut other_keys, mut other_values) =
        (on.device().allocate(keys.len())?, on.device().allocate(values.len())?);
    let mut scratch = scratch::<K>(on, keys.len().div_ceil(tile::<K, V>()))?;
    count(on, flip, &keys, &mut scratch)?;

    // The number of passes is even, so the last one writes where the first one read.
    let mut from = (keys.view_mut(), values.view_mut());
    let mut to = (other_keys.view_mut(), other_values.view_mut());
    for pass in 0..K::DIGITS {
        sort_by_digit(on, pass, flip, &from.0, &from.1, &mut to.0, &mut to.1, &mut scratch)?;
        (from, to) = (to, from);
    }
    Ok(())
}

/// Two buffers of joined pairs, and the words of their tiles.
type Room = ([Buffer<Joined>; 2], Buffer<u64>);

/// `None` also if memory is short, since the other way needs less.
fn room_to_join<K, V>(on: &impl Target, len: usize) -> Option<Room> {
    let (device, is_narrow) = (on.device(), size_of::<K>() == 4 && size_of::<V>() == 4);
    if !is_narrow || len <= ONE_BLOCK || !JOINING_GPUS.contains(&device.capability()) {
        return None;
    }
    let pairs = [device.allocate(len).ok()?, device.allocate(len).ok()?];
    Some((pairs, scratch::<Joined>(on, len.div_ceil(JOINED_TILE)).ok()?))
}

fn sort_joined(
    on: &impl Target,
    flip: Flip,
    mut keys: ViewMut<u32>,
    mut values: ViewMut<u32>,
    ([mut from, mut to], mut scratch): Room,
) -> Result<()> {
    count(on, flip, &keys, &mut scratch)?;
    let passes = [
        sort_joined_by_digit::<0>,
        sort_joined_by_digit::<1>,
        sort_joined_by_digit::<2>,
        sort_joined_by_digit::<3>,
    ];
    for pass in passes {
        pass(on, flip, &mut keys, &mut values, &from, &mut to, &mut scratch)?;
        (from, to) = (to, from);
    }
    Ok(())
}

/// For the count of each digit in each pass, and then for the words of each tile.
fn scratch<K: Bits>(on: &impl Target, tiles: usize) -> Result<Buffer<u64>> {
    crate::sequence::zeros(on, (K::DIGITS + tiles) * BINS)
}

fn count<K: Bits + CountDigitsInstance>(
    on: &impl Target,
    flip: Flip,
    keys: &ViewMut<K>,
    scratch: &mut Buffer<u64>,
) -> Result<()> {
    count_digits(on, bins::blocks(on, keys.len() * size_of::<K>()), flip, keys, scratch)
}
